"""The one loop that owns the rounds."""

from typing import Any, NamedTuple

from fastduel.engine.metrics import Gauges, add_round, reset_totals
from fastduel.estimators.estimates import count_vote, refit, reset_estimator
from fastduel.kernels.calls import call
from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.lanes import is_raised, known_index
from fastduel.kernels.random import POLICY, Stream, seed_stream
from fastduel.policies.rule import Menu, Vote, choose, count_raw, notice, rate_arms, reset_rule
from fastduel.problems.world import World, begin_round, end_round, reset_world
from fastduel.support.arrays import Flags, Ints, Record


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
    ask: Ints  # with this prepared call


@inlined
def take_vote(
    estimator: Any, rule: Any, evaluator: int, first: int, second: int, outcome: float
) -> None:
    vote = Vote(evaluator, first, second, outcome)
    count_raw(rule, estimator.estimates, vote)
    count_vote(estimator, evaluator, first, second, outcome)
    notice(rule, estimator.estimates, vote, refit(estimator))


@Kernel
def play(
    world: World, estimator: Any, rule: Any, gauges: Gauges, rounds: Rounds, stages: int
) -> None:
    """Play on through `stages` checkpoints, replicate after replicate, unless told to stop."""
    done, estimates, checkpoints = rounds.done[0], estimator.estimates, rounds.checkpoints
    for stage in range(done["stages"], done["stages"] + stages):
        slot = stage // checkpoints.size
        checkpoint = stage - slot * checkpoints.size
        if checkpoint == 0:
            seed_stream(rounds.choices, rounds.seed, rounds.replicates[slot], POLICY)
            reset_world(world, slot)
            reset_estimator(estimator, world.reliability)
            reset_rule(rule, estimates, rounds.choices)
            reset_totals(gauges)
        start = checkpoints[checkpoint - 1] if checkpoint else 0
        for t in range(start + 1, checkpoints[checkpoint] + 1):
            if is_raised(rounds.stop):
                return
            done["rounds"] += 1
            evaluator = begin_round(world, t)
            if rounds.asks:
                evaluator = known_index(int(call(rounds.ask)))
            first, second = choose(rule, estimates, rounds.menu, evaluator, t, rounds.choices)
            first, second = known_index(first), known_index(second)
            add_round(gauges, world, first, second)
            count, outcome = end_round(world, evaluator, first, second)
            for index in range(count):
                if not world.is_plain:
                    vote = world.heard[index]
                    evaluator, outcome = known_index(vote["evaluator"]), vote["outcome"]
                    first, second = known_index(vote["first"]), known_index(vote["second"])
                take_vote(estimator, rule, evaluator, first, second, outcome)
        rate_arms(rule, estimates, gauges.merit)
        for column in range(len(gauges.calls)):
            gauges.values[column, slot, checkpoint] = call(gauges.calls[column])
        done["stages"] = stage + 1
