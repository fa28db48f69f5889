"""The loop's own state, and its rare steps, which are prepared calls.

So a step that depends on only the estimator, only the rule or neither is compiled once for that.
"""

from typing import NamedTuple

from fastduel.engine.metrics import Recording
from fastduel.kernels.calls import call
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import ASKS, POLICY, Stream, seed_stream
from fastduel.policies.rule import Menu
from fastduel.support.arrays import Flags, Floats, Ints, Record
from fastduel.world.budget import can_pay, recommended_arm
from fastduel.world.state import World, reset_world, settle


class Rounds(NamedTuple):
    """The rounds that a batch of replicates must play, and how far it has come."""

    seed: int
    replicates: Ints
    checkpoints: Ints
    done: Record  # a stage is the stretch up to one checkpoint of one replicate
    stop: Flags
    menu: Menu
    choices: Stream
    merit: Floats  # the rule's rating of each arm
    asks: bool  # the policy names the evaluator
    ask_streams: Stream
    fading_period: int
    skips: bool  # the rule is asked how long it will idle
    visits_idle: bool  # a trace wants every round
    recalls: bool  # a vote may be heard when other features are showing than its own
    # The rest are prepared calls.
    start: Ints
    reset_estimator: Ints
    reset_rule: Ints
    record: Ints
    publish: Ints  # if there are features
    rate: Ints
    show: Ints  # the features of a round
    pay: Ints  # if there is a budget
    ask: Ints  # one for a round that it plays, and one for an idle round in a trace
    judge: Ints  # for the moment at which a policy stops
    fade: Ints  # made whenever a multiple of `fading_period` rounds has ended


@inlined
def last_quiet_round(world: World, rounds: Rounds) -> int:
    """Return the last round before a vote, a fading or new features may change the rule's mind."""
    last = min(world.now[0]["next_due"] - 1, rounds.done[0]["next_fading"])
    if world.theta.size:
        return min(last, world.now[0]["next_change"] - 1)
    return last


@inlined
def _rate(world: World, rounds: Rounds) -> None:
    if world.theta.size:
        call(rounds.publish)
    call(rounds.rate)


@inlined
def start_replicate(world: World, rounds: Rounds, slot: int) -> None:
    seed_stream(rounds.choices, rounds.seed, rounds.replicates[slot], POLICY)
    seed_stream(rounds.ask_streams[0], rounds.seed, rounds.replicates[slot], ASKS)
    reset_world(world, slot)
    call(rounds.reset_estimator)
    call(rounds.reset_rule)
    done = rounds.done[0]
    done["idle_until"], done["idle_arm"], done["next_fading"] = 0, -1, rounds.fading_period


@inlined
def record_checkpoint(
    world: World, recording: Recording, rounds: Rounds, slot: int, checkpoint: int
) -> None:
    settle(world)
    _rate(world, rounds)
    for column in range(len(recording.calls)):
        recording.values[column, slot, checkpoint] = call(recording.calls[column])


@inlined
def pay_for_duel(
    world: World,
    rounds: Rounds,
    evaluator: int,
    first: int,
    second: int,
) -> float:
    """Return 1 if the budget allows the duel.

    Otherwise plan to play the recommended arm against itself, until the recommendation may change.
    """
    if can_pay(world, evaluator, first, second):
        return 1.0
    done = rounds.done[0]
    _rate(world, rounds)
    done["idle_arm"] = recommended_arm(world, rounds.merit)
    done["idle_until"] = last_quiet_round(world, rounds)
    return 0.0
