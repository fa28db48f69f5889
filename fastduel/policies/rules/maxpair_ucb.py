"""MaxPairUCB: play the pair, perhaps one arm twice, with the most û[i] + û[j] + β·w[i,j].

Source: Di, Jin, Wu, Zhao, Farnoud and Gu, "Variance-aware regret bounds for stochastic contextual
dueling bandits", ICLR 2024. This is the form in its authors' code, uclaml/VACDB, with a fixed β.

>>> results = fd.simulate(fd.Linear(5), "maxpair-ucb:beta=1", horizon=200, replicates=2)
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.estimators.linear.utilities import rate_by_utility
from fastduel.kernels.choice import SHUT, pick_best, shut_lane
from fastduel.kernels.jit import implements
from fastduel.kernels.lanes import LANES, add, maximum, padded, splat, store
from fastduel.kernels.random import Stream
from fastduel.policies.rule import Menu, Rule, choose, rate_arms
from fastduel.policies.rules.parts.optimism import (
    BETA,
    LINEAR_ESTIMATORS,
    beta_for,
    hopes_against,
    most_hopeful_against,
)
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes


class MaxPair(NamedTuple):
    beta: float
    values: Floats  # scratch, by arm


def new_max_pair(sizes: Sizes, beta: float) -> MaxPair:
    return MaxPair(beta, buffer(padded(sizes.arms)))


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> MaxPair:
    return new_max_pair(sizes, beta_for(sizes, options))


@implements(choose, MaxPair)
def _choose(
    rule: MaxPair, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    """Find each arm's best pair, pick either arm of the best one, and then find its partner."""
    for start in range(0, rule.values.size, LANES):
        best = splat(SHUT)
        for arm in menu.arms:
            own = splat(estimates.context.utilities[arm])
            pairs = add(own, hopes_against(estimates, arm, rule.beta, start))
            best = maximum(shut_lane(pairs, arm - start) if menu.distinct else pairs, best)
        store(rule.values, start, best)
    first = pick_best(rule.values, menu.penalty, stream)
    return first, most_hopeful_against(estimates, menu, first, rule.beta, rule.values, stream)


implements(rate_arms, MaxPair)(rate_by_utility)

RULE = Rule(_build, (BETA,), nanoseconds=(50, 15), forgets=True, needs_estimator=LINEAR_ESTIMATORS)
