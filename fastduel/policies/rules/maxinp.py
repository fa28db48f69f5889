"""MaxInP: play the widest pair among the arms that may still be best. A lone one plays itself.

Arm i may be best if û[i] − û[j] + β·w[i,j] ≥ 0 for every j.

Source: Saha, "Optimal algorithms for stochastic contextual preference bandits", NeurIPS 2021. This
is the form in uclaml/VACDB, with a fixed β and no rounds of random play at first.

>>> results = fd.simulate(fd.Linear(5), "maxinp:beta=1", horizon=200, replicates=2)
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.estimators.linear.utilities import rate_by_utility, utilities, widths_from
from fastduel.kernels.choice import pick_best, shut_place
from fastduel.kernels.filling import copy_lanes
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    if_greater,
    load,
    maximum,
    multiply_add,
    padded,
    splat,
    store,
)
from fastduel.kernels.random import Stream
from fastduel.policies.rule import Menu, Rule, choose, rate_arms
from fastduel.policies.rules.parts.optimism import (
    BETA,
    LINEAR_ESTIMATORS,
    beta_for,
    most_hopeful_against,
)
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes


class MaxInP(NamedTuple):
    beta: float
    widths: Floats  # these three are scratch
    penalty: Floats  # by arm: 0 if it may be best, and otherwise −∞
    values: Floats


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> MaxInP:
    room = padded(sizes.arms)
    return MaxInP(beta_for(sizes, options), buffer((sizes.arms, room)), buffer(room), buffer(room))


@inlined
def _find_candidates(rule: MaxInP, estimates: Estimates, menu: Menu) -> None:
    for start in range(0, rule.values.size, LANES):
        bar = splat(-math.inf)  # the most û[j] − β·w[i,j]
        for arm in menu.arms:
            widths, own = widths_from(estimates, arm, start), estimates.context.utilities[arm]
            store(rule.widths[arm], start, widths)
            bar = maximum(multiply_add(splat(-rule.beta), widths, splat(own)), bar)
        shut, offered = splat(-math.inf), load(menu.penalty, start)
        store(rule.penalty, start, if_greater(bar, utilities(estimates, start), shut, offered))


@implements(choose, MaxInP)
def _choose(
    rule: MaxInP, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    _find_candidates(rule, estimates, menu)
    for start in range(0, rule.values.size, LANES):
        widest = splat(0.0)
        for arm in menu.arms:
            widest = maximum(add(load(rule.widths[arm], start), splat(rule.penalty[arm])), widest)
        store(rule.values, start, widest)
    first = pick_best(rule.values, rule.penalty, stream)
    copy_lanes(rule.values, rule.widths[first])
    shut_place(rule.values, first)
    second = pick_best(rule.values, rule.penalty, stream)
    if menu.distinct and second == first:
        second = most_hopeful_against(estimates, menu, first, rule.beta, rule.values, stream)
    return first, second


implements(rate_arms, MaxInP)(rate_by_utility)

RULE = Rule(_build, (BETA,), nanoseconds=(60, 20), forgets=True, needs_estimator=LINEAR_ESTIMATORS)
