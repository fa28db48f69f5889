"""The rule of bs-lin: the greedy arm meets the best arm of a posterior draw, narrowed by κ.

In a sign duel it meets the worst arm instead. `parts/narrowing.py` has κ and the chance of that.

>>> results = fd.simulate(fd.Linear(5), "bs-lin:trusted=0", horizon=200, replicates=2)
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import ALL_PAIRS, Estimates
from fastduel.estimators.linear.utilities import rate_by_utility, utilities
from fastduel.estimators.linear.weighted import LinearPosterior
from fastduel.kernels.choice import pick_best, shut_place
from fastduel.kernels.gaussian import weighted_rows
from fastduel.kernels.jit import implements
from fastduel.kernels.lanes import LANES, add, multiply, padded, splat, store
from fastduel.kernels.random import Stream, normal, uniform
from fastduel.policies.rule import (
    Menu,
    Rule,
    Vote,
    choose,
    notice,
    notice_fading,
    rate_arms,
    reset_rule,
)
from fastduel.policies.rules.parts.narrowing import (
    STATUS,
    clear_arrivals,
    narrowing_for,
    refresh,
    sign_chance_of,
)
from fastduel.support.arrays import Floats, Record, buffer, record
from fastduel.support.sizes import Sizes


class LinearThompson(NamedTuple):
    posterior: LinearPosterior
    arrivals: Floats
    status: Record
    noise: Floats  # these two are scratch, by feature and by arm
    values: Floats


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> LinearThompson:
    return LinearThompson(
        posterior=estimator.posterior,
        arrivals=buffer(padded(sizes.evaluators)),
        status=record(**STATUS),
        noise=buffer(sizes.dimension),
        values=buffer(padded(sizes.arms)),
    )


@implements(reset_rule, LinearThompson)
def _reset(rule: LinearThompson, estimates: Estimates, stream: Stream) -> None:
    clear_arrivals(rule)


@implements(choose, LinearThompson)
def _choose(
    rule: LinearThompson, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    context, values = estimates.context, rule.values
    refresh(rule)
    narrowing = narrowing_for(rule, evaluator, t)
    leader = pick_best(context.utilities, menu.penalty, stream)
    tests_sign = uniform(stream) < sign_chance_of(rule, evaluator)
    if tests_sign:
        for start in range(0, values.size, LANES):
            store(values, start, multiply(utilities(estimates, start), splat(-1.0)))
    else:
        for feature in range(estimates.dimension):
            rule.noise[feature] = narrowing * normal(stream)
        for start in range(0, values.size, LANES):
            noise = weighted_rows(rule.noise, context.whitened, start)
            store(values, start, add(utilities(estimates, start), noise))
    if tests_sign or menu.distinct:
        shut_place(values, leader)
    return leader, pick_best(values, menu.penalty, stream)


@implements(notice, LinearThompson)
def _notice(rule: LinearThompson, estimates: Estimates, vote: Vote, changed: int) -> None:
    if changed == ALL_PAIRS:
        rule.status[0]["fresh"] = False


@implements(notice_fading, LinearThompson)
def _notice_fading(rule: LinearThompson, estimates: Estimates, factor: float) -> None:
    rule.status[0]["fresh"] = False


implements(rate_arms, LinearThompson)(rate_by_utility)

RULE = Rule(
    _build,
    saved=("arrivals",),
    nanoseconds=(120, 3),
    forgets=True,
    needs_estimator=("linear-scores", "known-linear-scores"),
)
