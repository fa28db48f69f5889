"""The one rule and the one estimator that stand for all users', and call their code by address.

So their loops are cached like any other, and an edit compiles only the user's own functions.
"""

from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import (
    Estimates,
    clear_estimates,
    count_vote,
    refit,
    reset_estimator,
)
from fastduel.kernels.calls import call
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import known_index
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream
from fastduel.kernels.vote import Vote
from fastduel.policies.function_rule import Steps, implement_steps, reset_function_rule, state_of
from fastduel.policies.rule import count_raw, rate_by_copeland, reset_rule
from fastduel.support.arrays import Floats, Ints
from fastduel.user_code.state import Backup, restore


class UserRule(NamedTuple):
    backup: Backup
    ledger: Floats
    duel: Ints  # `select` puts its two arms here
    observes: bool
    recommends: bool
    select: Any  # these five are prepared calls, which hold the user's state
    observe: Any
    recommend: Any
    idle: Any
    stop: Any

    @property
    def state(self) -> Any:
        return self.select.args[0]


class UserEstimator(NamedTuple):
    estimates: Estimates
    backup: Backup
    update: Any  # a prepared call, which holds the user's state
    changed: int  # by each vote

    @property
    def state(self) -> Any:
        return self.update.args[0]


@inlined
def _select(
    estimates: Estimates, rule: UserRule, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    call(rule.select, estimates, evaluator, t, stream)
    return known_index(rule.duel[0]), known_index(rule.duel[1])


@inlined
def _observe(estimates: Estimates, rule: UserRule, *vote: Any) -> None:
    if rule.observes:
        call(rule.observe, estimates, *vote)


@inlined
def _recommend(estimates: Estimates, rule: UserRule, merit: Floats) -> None:
    if rule.recommends:
        call(rule.recommend, estimates, merit)
    else:
        rate_by_copeland(estimates, merit)


@inlined
def _idle(estimates: Estimates, rule: UserRule, arm: int, t: int, stream: Stream) -> float:
    return call(rule.idle, estimates, arm, t, stream)


@inlined
def _stop(estimates: Estimates, rule: UserRule, t: int) -> float:
    return call(rule.stop, estimates, t)


implement_steps(UserRule, Steps(_select, _observe, _recommend, _idle, _stop, as_asked=True))
implements(state_of, UserRule)(lambda rule: rule)


@implements(reset_rule, UserRule)
def _reset_rule(rule: UserRule, estimates: Estimates, stream: Stream) -> None:
    reset_function_rule(rule, estimates, stream)
    for place in np.ndindex(estimates.raw_wins.shape):
        estimates.raw_wins[place] = 0.0


@inlined
def _add_wins(wins: Floats, vote: Vote) -> None:
    wins[vote.first, vote.second] += vote.outcome
    wins[vote.second, vote.first] += 1.0 - vote.outcome


@implements(count_raw, UserRule)
def _count_raw(rule: UserRule, estimates: Estimates, vote: Vote) -> None:
    planes = len(estimates.raw_wins)
    if planes > 0:
        _add_wins(estimates.raw_wins[planes - 1], vote)
    if planes > 1:
        _add_wins(estimates.raw_wins[vote.evaluator], vote)


@implements(reset_estimator, UserEstimator)
def _reset_estimator(estimator: UserEstimator, reliability: Floats) -> None:
    clear_estimates(estimator.estimates)
    restore(estimator.backup)


@implements(count_vote, UserEstimator)
def _count(estimator: UserEstimator, vote: Vote) -> None:
    estimator.estimates.votes[pair_index(vote.first, vote.second)] += 1.0
    call(estimator.update, estimator.estimates, *vote[:])


@implements(refit, UserEstimator)
def _refit(estimator: UserEstimator) -> int:
    return estimator.changed
