"""CoLSTIM: the arm with the most û[i] + ε[i]·|y[i]| meets the one with the most û[j] + β·w[i,j].

|y[i]|² is x[i]ᵀV⁻¹x[i], and ε is Gumbel noise that is cut at ±c. With chance min(1, d·ln(dT)/√t)
each arm has its own ε, and otherwise all share one.

Source: Bengs, Saha and Hüllermeier, "Stochastic contextual dueling bandits under linear stochastic
transitivity models", ICML 2022. This is the form in uclaml/VACDB, except that that code has the
coin the other way round. It has no rounds of random play at first.

>>> results = fd.simulate(fd.Linear(5), "colstim:cutoff=1", horizon=200, replicates=2)
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.estimators.linear.utilities import own_widths, rate_by_utility, utilities
from fastduel.kernels.choice import pick_best
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import LANES, load, multiply_add, padded, store
from fastduel.kernels.random import Stream, uniform
from fastduel.kernels.scalars import larger, smaller
from fastduel.policies.rule import Menu, Rule, choose, rate_arms
from fastduel.policies.rules.parts.optimism import (
    BETA,
    LINEAR_ESTIMATORS,
    beta_for,
    most_hopeful_against,
)
from fastduel.support.arrays import Floats, buffer
from fastduel.support.settings import Setting, real_number
from fastduel.support.sizes import PLANNED_HORIZON, Sizes, horizon_for

CUTOFF = Setting(
    "cutoff", None, real_number(0), "where its noise is cut; by default sqrt(d·ln T); >= 0"
)


class Colstim(NamedTuple):
    beta: float
    cutoff: float
    boldness: float  # d·ln(dT)
    values: Floats  # scratch, by arm


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Colstim:
    dimension, horizon, cutoff = sizes.dimension, horizon_for(sizes, options), options["cutoff"]
    if cutoff is None:
        cutoff = math.sqrt(dimension * math.log(horizon))
    boldness = dimension * math.log(dimension * horizon)
    return Colstim(beta_for(sizes, options), cutoff, boldness, buffer(padded(sizes.arms)))


@inlined
def _cut_gumbel(stream: Stream, cutoff: float) -> float:
    return larger(smaller(-math.log(-math.log(uniform(stream) + 1e-300)), cutoff), -cutoff)


@implements(choose, Colstim)
def _choose(
    rule: Colstim, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    values = rule.values
    if uniform(stream) * math.sqrt(t) < rule.boldness:
        for arm in menu.arms:
            values[arm] = _cut_gumbel(stream, rule.cutoff)
    else:
        fill_lanes(values, _cut_gumbel(stream, rule.cutoff))
    for start in range(0, values.size, LANES):
        noise, widths = load(values, start), own_widths(estimates, start)
        store(values, start, multiply_add(noise, widths, utilities(estimates, start)))
    first = pick_best(values, menu.penalty, stream)
    return first, most_hopeful_against(estimates, menu, first, rule.beta, values, stream)


implements(rate_arms, Colstim)(rate_by_utility)

RULE = Rule(
    _build,
    (BETA, CUTOFF, PLANNED_HORIZON),
    nanoseconds=(60, 20),
    forgets=True,
    needs_estimator=LINEAR_ESTIMATORS,
)
