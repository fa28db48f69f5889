"""The one loop that owns the rounds."""

from typing import Any, NamedTuple

from fastduel.engine.metrics import Recording
from fastduel.estimators.estimates import Estimates, count_vote, refit, reset_estimator
from fastduel.kernels.calls import call
from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.lanes import is_raised, known_index, rarely
from fastduel.kernels.random import ASKS, POLICY, Stream, seed_stream
from fastduel.kernels.vote import Vote, read_vote
from fastduel.policies.rule import (
    IdleStretch,
    Menu,
    can_idle,
    choose,
    count_raw,
    idle_rounds,
    notice,
    rate_arms,
    reset_rule,
)
from fastduel.policies.stopping import awaits_judgement
from fastduel.support.arrays import Flags, Floats, Ints, Record
from fastduel.world.budget import can_pay, recommended_arm
from fastduel.world.state import (
    World,
    add_plays,
    begin_round,
    cast_vote,
    has_budget,
    reset_world,
    settle,
)


class Rounds(NamedTuple):
    """The rounds that a batch of replicates must play, and how far it has come."""

    seed: int
    replicates: Ints
    checkpoints: Ints
    done: Record  # a stage is the stretch up to one checkpoint of one replicate
    stop: Flags
    menu: Menu
    choices: Stream
    merit: Floats  # room to rate the arms, once a budget is spent
    asks: bool  # the policy names the evaluator
    ask: Ints  # prepared calls: for a round that it plays, and for an idle one in a trace
    ask_streams: Stream
    judge: Ints  # a prepared call, for the moment at which a policy stops
    fade: Ints  # a prepared call, made whenever a multiple of `fading_period` rounds has ended
    fading_period: int
    skips: bool  # the rule is asked how long it will idle
    visits_idle: bool  # a trace wants every round


@inlined
def take_vote(estimator: Any, rule: Any, vote: Vote) -> None:
    """Update the estimates with a vote, and tell the rule what changed."""
    count_raw(rule, estimator.estimates, vote)
    count_vote(estimator, vote)
    notice(rule, estimator.estimates, vote, refit(estimator))


@inlined
def _skip_idle_rounds(world: World, rounds: Rounds, t: int, stop: int) -> int:
    """Count the idle rounds from t on as played, until the world changes. Return the last."""
    done, now = rounds.done[0], world.now[0]
    last = min(done["idle_until"], stop, now["next_change"] - 1)
    add_plays(world, done["idle_arm"], done["idle_arm"], last - t + 1)
    now["t"] = last
    return last


@inlined
def _last_quiet_round(world: World, rounds: Rounds) -> int:
    """Return the last round before a delayed vote or a fading may change the rule's mind."""
    return min(world.now[0]["next_due"] - 1, rounds.done[0]["next_fading"])


@inlined
def _plan_idle_rounds(
    world: World, estimates: Estimates, rule: Any, rounds: Rounds, duel: Vote, heard: int
) -> None:
    """Ask the rule how long it will play one arm against itself, if it has lately done so."""
    done, t, is_self_duel = rounds.done[0], duel.round, duel.first == duel.second
    if is_self_duel:
        done["idle_arm"] = duel.first
    if done["idle_arm"] < 0:
        return
    most = _last_quiet_round(world, rounds) - t
    stretch = IdleStretch(known_index(done["idle_arm"]), t, most, is_self_duel and heard == 0)
    idle = idle_rounds(rule, estimates, rounds.menu, stretch, rounds.choices)
    done["idle_until"] = t + idle
    if idle < 0:
        done["idle_arm"] = -1


@inlined
def _idle_on_recommendation(world: World, estimates: Estimates, rule: Any, rounds: Rounds) -> int:
    """Return the recommended arm, and plan to play it against itself until that may change."""
    done = rounds.done[0]
    rate_arms(rule, estimates, rounds.merit)
    done["idle_arm"] = arm = recommended_arm(world, rounds.merit)
    done["idle_until"] = _last_quiet_round(world, rounds)
    return arm


@inlined
def _choose_duel(
    estimates: Estimates, rule: Any, rounds: Rounds, evaluator: int, t: int, is_idle: bool
) -> tuple[int, int, int]:
    """Return the evaluator, who is the one that arrived unless the policy asks, and two arms."""
    if rarely(rounds.asks):
        evaluator = known_index(int(call(rounds.ask[int(is_idle)])))
    first = second = rounds.done[0]["idle_arm"]
    if not is_idle:
        first, second = choose(rule, estimates, rounds.menu, evaluator, t, rounds.choices)
    return evaluator, known_index(first), known_index(second)


@inlined
def _update(world: World, estimator: Any, rule: Any, vote: Vote, heard: int) -> None:
    """Take in the round's votes: a basic world's own `vote`, or those in `world.heard`."""
    index = 0
    while index < heard:
        if rarely(not world.is_basic):
            vote = read_vote(world.heard[index])
        take_vote(estimator, rule, vote)
        if world.is_basic:  # this tells the compiler that the usual path is no loop
            break
        index += 1


@inlined
def _play_rounds(world: World, estimator: Any, rule: Any, rounds: Rounds, stop: int) -> None:
    """Play up to round `stop`, unless told to stop before."""
    estimates, t = estimator.estimates, world.now[0]["t"]
    skips = can_idle(rule) and rounds.skips
    while t < stop and not rarely(is_raised(rounds.stop) != 0):
        t += 1
        evaluator = begin_round(world, t)
        is_idle = (skips or has_budget(world)) and t <= rounds.done[0]["idle_until"]
        if is_idle and not rounds.visits_idle:
            t = _skip_idle_rounds(world, rounds, t, stop)
            continue

        evaluator, first, second = _choose_duel(estimates, rule, rounds, evaluator, t, is_idle)
        if has_budget(world) and not is_idle and not can_pay(world, evaluator, first, second):
            first = second = _idle_on_recommendation(world, estimates, rule, rounds)
        heard, vote = cast_vote(world, evaluator, first, second, t)
        _update(world, estimator, rule, vote, heard)
        add_plays(world, first, second, 1)

        if rarely(awaits_judgement(rule)):
            call(rounds.judge)
        if skips and not is_idle and not world.now[0]["is_spent"]:
            _plan_idle_rounds(world, estimates, rule, rounds, vote, heard)


@inlined
def _play_and_fade(world: World, estimator: Any, rule: Any, rounds: Rounds, stop: int) -> None:
    """Play up to round `stop`, with a pause for each fading of the policy's counts."""
    done, now = rounds.done[0], world.now[0]
    while now["t"] < stop and not is_raised(rounds.stop):
        if now["t"] == done["next_fading"]:
            call(rounds.fade)
            done["next_fading"] += rounds.fading_period
        _play_rounds(world, estimator, rule, rounds, min(stop, done["next_fading"]))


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
            done["next_fading"] = rounds.fading_period
        _play_and_fade(world, estimator, rule, rounds, checkpoints[checkpoint])
        if is_raised(rounds.stop):
            return
        settle(world)
        rate_arms(rule, estimates, recording.merit)
        for column in range(len(recording.calls)):
            recording.values[column, slot, checkpoint] = call(recording.calls[column])
        done["stages"] = stage + 1
