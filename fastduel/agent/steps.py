"""The compiled steps of a live agent, which join the functions that the simulator's loop calls."""

from typing import Any

from fastduel.estimators.estimates import (
    Estimates,
    count_vote,
    publish_pairs,
    refit,
    reset_estimator,
    see_features,
)
from fastduel.kernels.calls import call
from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.random import ASKS, POLICY, SIDES, Stream, seed_stream, uniform
from fastduel.kernels.vote import Vote, logged_vote
from fastduel.policies.forgetting import fade_votes
from fastduel.policies.rule import (
    Menu,
    choose,
    count_raw,
    notice,
    notice_fading,
    rate_arms,
    reset_rule,
)
from fastduel.support.arrays import Floats, Ints


@Kernel
def start(
    estimator: Any,
    rule: Any,
    estimates: Estimates,
    reliability: Floats,
    seed: int,
    choices: Stream,
    sides: Stream,
    asks: Stream,
) -> None:
    seed_stream(choices, seed, 0, POLICY)
    seed_stream(sides, seed, 0, SIDES)
    seed_stream(asks, seed, 0, ASKS)
    reset_estimator(estimator, reliability)
    reset_rule(rule, estimates, choices)


@inlined
def _show(estimates: Estimates, table: Floats, start: int, arms: int) -> None:
    """Show so many arms' features from a table's rows. Arms that were added later get zeros."""
    context = estimates.context
    context.shown[0] = arms
    for feature in range(estimates.dimension):
        for arm in range(estimates.arms):
            context.features[feature, arm] = table[start + arm, feature] if arm < arms else 0.0


@Kernel
def show(estimates: Estimates, features: Floats) -> None:
    _show(estimates, features, 0, len(features))


@Kernel
def look_at(estimator: Any, features: Floats, with_pairs: bool) -> None:
    _show(estimator.estimates, features, 0, len(features))
    if with_pairs:
        publish_pairs(estimator)
    else:
        see_features(estimator)


@Kernel
def count(estimator: Any, rule: Any, votes: Floats, earlier: int, table: Floats) -> None:
    for row in range(len(votes)):
        if len(table):  # then a vote's row ends with the span of its features
            _show(estimator.estimates, table, int(votes[row, 4]), int(votes[row, 5]))
        vote = logged_vote(votes, row, earlier)
        count_raw(rule, estimator.estimates, vote)
        count_vote(estimator, vote)


@Kernel
def select(
    rule: Any,
    estimates: Estimates,
    choices: Stream,
    sides: Stream,
    arms: Ints,
    penalty: Floats,
    distinct: bool,
    evaluator: int,
    t: int,
) -> tuple[int, int, bool]:
    """The menu comes in parts, since turning a new one into a state would take longer."""
    first, second = choose(rule, estimates, Menu(arms, penalty, distinct), evaluator, t, choices)
    return first, second, uniform(sides) >= 0.5


@Kernel
def count_wins(
    rule: Any, estimates: Estimates, evaluator: int, first: int, second: int, outcome: float
) -> None:
    count_raw(rule, estimates, Vote(evaluator, first, second, outcome, 0))


@Kernel
def observe(estimator: Any, evaluator: int, first: int, second: int, outcome: float, t: int) -> int:
    """Take in a vote, and return what it changed."""
    count_vote(estimator, Vote(evaluator, first, second, outcome, t))
    return refit(estimator)


@Kernel
def tell_vote(
    rule: Any,
    estimates: Estimates,
    evaluator: int,
    first: int,
    second: int,
    outcome: float,
    t: int,
    changed: int,
) -> None:
    notice(rule, estimates, Vote(evaluator, first, second, outcome, t), changed)


@Kernel
def tell_fading(rule: Any, estimates: Estimates, factor: float) -> None:
    notice_fading(rule, estimates, factor)


@Kernel
def fade_counts(estimator: Any, factor: float) -> None:
    fade_votes(estimator, factor)


@Kernel
def fade_and_refit(estimator: Any, factor: float) -> None:
    fade_votes(estimator, factor)
    refit(estimator)


@Kernel
def run_prepared(handle: Ints) -> float:
    return call(handle)


@Kernel
def rate(rule: Any, estimates: Estimates, merit: Floats) -> None:
    rate_arms(rule, estimates, merit)
