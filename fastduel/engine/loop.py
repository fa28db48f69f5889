"""The one loop that owns the rounds."""

from typing import Any

from fastduel.engine.rounds import Rounds, last_quiet_round
from fastduel.estimators.estimates import Estimates, count_vote, refit, see_features
from fastduel.kernels.calls import call
from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.lanes import is_raised, known_index, rarely
from fastduel.kernels.vote import Vote, read_vote
from fastduel.policies.rule import IdleStretch, can_idle, choose, count_raw, idle_rounds, notice
from fastduel.policies.stopping import awaits_judgement
from fastduel.world.state import World, add_plays, begin_round, cast_vote, has_budget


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
def _plan_idle_rounds(
    world: World, estimates: Estimates, rule: Any, rounds: Rounds, duel: Vote, heard: int
) -> None:
    """Ask the rule how long it will play one arm against itself, if it has lately done so."""
    done, t, is_self_duel = rounds.done[0], duel.round, duel.first == duel.second
    if is_self_duel:
        done["idle_arm"] = duel.first
    if done["idle_arm"] < 0:
        return
    most = last_quiet_round(world, rounds) - t
    stretch = IdleStretch(known_index(done["idle_arm"]), t, most, is_self_duel and heard == 0)
    idle = idle_rounds(rule, estimates, rounds.menu, stretch, rounds.choices)
    done["idle_until"] = t + idle
    if idle < 0:
        done["idle_arm"] = -1


@inlined
def _choose_duel(
    estimator: Any, rule: Any, rounds: Rounds, evaluator: int, t: int, is_idle: bool
) -> tuple[int, int, int]:
    """Return the evaluator, who is the one that arrived unless the policy asks, and two arms."""
    see_features(estimator)
    if rarely(rounds.asks):
        evaluator = known_index(int(call(rounds.ask[int(is_idle)])))
    first = second = rounds.done[0]["idle_arm"]
    if not is_idle:
        first, second = choose(rule, estimator.estimates, rounds.menu, evaluator, t, rounds.choices)
    return evaluator, known_index(first), known_index(second)


@inlined
def _update(
    world: World, estimator: Any, rule: Any, rounds: Rounds, vote: Vote, heard: int
) -> None:
    """Take in the round's votes: a basic world's own `vote`, or those in `world.heard`."""
    index = 0
    while index < heard:
        if rarely(not world.is_basic):
            vote = read_vote(world.heard[index])
            if rounds.recalls:
                call(rounds.show, vote.round)
        take_vote(estimator, rule, vote)
        if world.is_basic:  # this tells the compiler that the usual path is no loop
            break
        index += 1
        if rounds.recalls and index == heard:
            call(rounds.show, world.now[0]["t"])


@inlined
def _play_rounds(world: World, estimator: Any, rule: Any, rounds: Rounds, stop: int) -> None:
    """Play up to round `stop`, unless told to stop before."""
    estimates, t = estimator.estimates, world.now[0]["t"]
    skips = can_idle(rule) and rounds.skips
    while t < stop and not rarely(is_raised(rounds.stop) != 0):
        t += 1
        evaluator = begin_round(world, t)
        is_idle = t <= rounds.done[0]["idle_until"]
        if is_idle and not rounds.visits_idle:
            t = _skip_idle_rounds(world, rounds, t, stop)
            continue

        evaluator, first, second = _choose_duel(estimator, rule, rounds, evaluator, t, is_idle)
        if has_budget(world) and not is_idle and not call(rounds.pay, evaluator, first, second):
            first = second = known_index(rounds.done[0]["idle_arm"])
        heard, vote = cast_vote(world, evaluator, first, second, t)
        _update(world, estimator, rule, rounds, vote, heard)
        add_plays(world, first, second, 1)

        if rarely(awaits_judgement(rule)):
            call(rounds.judge)
        if skips and not is_idle and not world.now[0]["is_spent"]:
            _plan_idle_rounds(world, estimates, rule, rounds, vote, heard)


@inlined
def _fade_if_due(world: World, rounds: Rounds) -> None:
    if world.now[0]["t"] == rounds.done[0]["next_fading"]:
        call(rounds.fade)
        rounds.done[0]["next_fading"] += rounds.fading_period


@inlined
def _play_and_fade(world: World, estimator: Any, rule: Any, rounds: Rounds, stop: int) -> None:
    """Play up to round `stop`, with a pause for each fading of the policy's counts."""
    done, now = rounds.done[0], world.now[0]
    while now["t"] < stop and not is_raised(rounds.stop):
        _fade_if_due(world, rounds)
        _play_rounds(world, estimator, rule, rounds, min(stop, done["next_fading"]))


@Kernel
def play(world: World, estimator: Any, rule: Any, rounds: Rounds, stages: int) -> None:
    """Play on through `stages` checkpoints, replicate after replicate, unless told to stop."""
    done, checkpoints = rounds.done[0], rounds.checkpoints
    for stage in range(done["stages"], done["stages"] + stages):
        slot = stage // checkpoints.size
        checkpoint = stage - slot * checkpoints.size
        if checkpoint == 0:
            call(rounds.start, slot)
        _play_and_fade(world, estimator, rule, rounds, checkpoints[checkpoint])
        if is_raised(rounds.stop):
            return
        call(rounds.record, slot, checkpoint)
        done["stages"] = stage + 1


@Kernel
def look_ahead(world: World, rule: Any, rounds: Rounds) -> None:
    """Make the estimates what the rule will see in the next round. It changes no later number.

    It takes the rule so that it runs as Python if that does.
    """
    _fade_if_due(world, rounds)
    if world.theta.size:
        call(rounds.show, world.now[0]["t"] + 1)
        call(rounds.publish)
