"""The one loop that owns the rounds."""

from typing import Any, NamedTuple

from fastduel.engine.metrics import Recording
from fastduel.estimators.estimates import count_vote, refit, reset_estimator
from fastduel.kernels.calls import call
from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.lanes import is_raised, known_index, rarely
from fastduel.kernels.random import ASKS, POLICY, Stream, seed_stream
from fastduel.policies.rule import (
    IdleStretch,
    Menu,
    Vote,
    can_idle,
    choose,
    count_raw,
    idle_rounds,
    notice,
    rate_arms,
    reset_rule,
)
from fastduel.support.arrays import Flags, Ints, Record
from fastduel.world.state import World, add_plays, begin_round, end_round, reset_world


class Rounds(NamedTuple):
    """The rounds that a batch of replicates must play, and how far it has come."""

    seed: int
    replicates: Ints
    checkpoints: Ints
    done: Record  # a stage is the stretch up to one checkpoint of one replicate
    stop: Flags
    menu: Menu
    choices: Stream
    asks: bool  # the policy names the evaluator
    ask: Ints  # prepared calls: for a round that it plays, and for an idle one in a trace
    ask_streams: Stream
    skips: bool  # the rule is asked how long it will idle
    visits_idle: bool  # a trace wants every round


@inlined
def take_vote(
    estimator: Any, rule: Any, evaluator: int, first: int, second: int, outcome: float
) -> None:
    vote = Vote(evaluator, first, second, outcome)
    count_raw(rule, estimator.estimates, vote)
    count_vote(estimator, evaluator, first, second, outcome)
    notice(rule, estimator.estimates, vote, refit(estimator))


@inlined
def _play_rounds(world: World, estimator: Any, rule: Any, rounds: Rounds, stop: int) -> None:
    """Up to round `stop`, unless told to stop before. An idle stretch may reach past it."""
    done, now, estimates = rounds.done[0], world.now[0], estimator.estimates
    t, skips = now["t"], can_idle(rule) and rounds.skips
    while t < stop and not rarely(is_raised(rounds.stop) != 0):
        t += 1
        evaluator, is_idle = begin_round(world, t), skips and t <= done["idle_until"]
        if is_idle and not rounds.visits_idle:
            last = min(done["idle_until"], stop, now["next_change"] - 1)
            add_plays(world, done["idle_arm"], done["idle_arm"], last - t + 1)
            now["t"] = t = last
            continue
        if rarely(rounds.asks):
            evaluator = known_index(int(call(rounds.ask[int(is_idle)])))
        first = second = done["idle_arm"]
        if not is_idle:
            first, second = choose(rule, estimates, rounds.menu, evaluator, t, rounds.choices)
        first, second = known_index(first), known_index(second)
        played = first, second
        count, outcome = end_round(world, evaluator, first, second, t)
        if skips and first == second:
            done["idle_arm"] = first
        repeats = first == second and count == 0
        index = 0
        while index < count:
            if rarely(not world.is_basic):
                vote = world.heard[index]
                evaluator, outcome = known_index(vote["evaluator"]), vote["outcome"]
                first, second = known_index(vote["first"]), known_index(vote["second"])
            take_vote(estimator, rule, evaluator, first, second, outcome)
            if world.is_basic:
                break
            index += 1
        add_plays(world, played[0], played[1], 1)  # here, where no load waits on its addresses
        if skips and not is_idle and done["idle_arm"] >= 0:
            # A delayed vote may change the rule's mind, so its round is played.
            stretch = IdleStretch(
                known_index(done["idle_arm"]), t, now["next_due"] - 1 - t, repeats
            )
            idle = idle_rounds(rule, estimates, rounds.menu, stretch, rounds.choices)
            done["idle_until"], done["idle_arm"] = t + idle, stretch.arm if idle >= 0 else -1


@Kernel
def play(
    world: World, estimator: Any, rule: Any, recording: Recording, rounds: Rounds, stages: int
) -> None:
    """Play on through `stages` checkpoints, replicate after replicate, unless told to stop."""
    done, estimates, checkpoints = rounds.done[0], estimator.estimates, rounds.checkpoints
    for stage in range(done["stages"], done["stages"] + stages):
        slot = stage // checkpoints.size
        checkpoint = stage - slot * checkpoints.size
        if checkpoint == 0:
            seed_stream(rounds.choices, rounds.seed, rounds.replicates[slot], POLICY)
            seed_stream(rounds.ask_streams[0], rounds.seed, rounds.replicates[slot], ASKS)
            reset_world(world, slot)
            reset_estimator(estimator, world.reliability)
            reset_rule(rule, estimates, rounds.choices)
            done["idle_until"], done["idle_arm"] = 0, -1
        _play_rounds(world, estimator, rule, rounds, checkpoints[checkpoint])
        if is_raised(rounds.stop):
            return
        rate_arms(rule, estimates, recording.merit)
        for column in range(len(recording.calls)):
            recording.values[column, slot, checkpoint] = call(recording.calls[column])
        done["stages"] = stage + 1
