"""Beat the Mean (Yue and Joachims, ICML 2011), for a total order with relaxed transitivity.

The live arm with the fewest duels n meets a uniform live arm, and only the first is credited. The
arm with the worst share of wins is deleted once it is 2·κ·sqrt(ln(2TK)/n) behind the best, and the
duels against it stop counting. κ is 3γ² for transitivity relaxed by γ. An arm that meets itself
tosses a fair coin. It commits to the last arm.

>>> results = fd.simulate(fd.BradleyTerry(5), "btm:kappa=1", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import larger, smaller
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import argmax, choice
from fastduel.policies.rules.parts.survivors import idle_if_last, rate_survivors, share_won
from fastduel.support.arrays import Flags, Floats
from fastduel.support.settings import Setting, real_number

KAPPA = Setting("kappa", 3.0, real_number(0, above=True), "scales the radius; > 0")


class Mean(NamedTuple):
    alive: Flags
    wins_over: Floats  # [i, j]
    duels_with: Floats
    wins: Floats  # over live arms
    heard: Floats  # duels with live arms
    values: Floats  # working space
    reach: float  # the radius at n = 1


def start(arms: int, horizon: int, kappa: float) -> Mean:
    wins_over, duels_with = np.zeros((2, arms, arms))
    wins, heard, values = np.zeros((3, arms))
    reach = kappa * math.sqrt(math.log(2 * horizon * arms))
    return Mean(np.ones(arms, bool), wins_over, duels_with, wins, heard, values, reach)


@inlined
def observe(
    estimates: Estimates, state: Mean, evaluator: int, first: int, second: int, outcome: float
) -> None:
    if not (state.alive[first] and state.alive[second]):
        return
    state.wins_over[first, second] += outcome
    state.duels_with[first, second] += 1.0
    state.wins[first] += outcome
    state.heard[first] += 1.0
    worst, low, high, fewest = first, math.inf, 0.0, math.inf
    for arm in range(estimates.arms):
        if state.alive[arm]:
            share = share_won(state, arm)
            if share < low:
                worst, low = arm, share
            high, fewest = larger(share, high), smaller(state.heard[arm], fewest)
    if (high - low) * math.sqrt(fewest) >= 2.0 * state.reach:
        state.alive[worst] = False
        for arm in range(estimates.arms):
            state.wins[arm] -= state.wins_over[arm, worst]
            state.heard[arm] -= state.duels_with[arm, worst]


@inlined
def select(
    estimates: Estimates, state: Mean, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    for arm in range(estimates.arms):
        state.values[arm] = -state.heard[arm] if state.alive[arm] else -math.inf
    first, second = argmax(rng, state.values), choice(rng, state.alive)
    if first == second:
        observe(estimates, state, evaluator, first, second, float(below(rng, 2)))
    return first, second


RULE = function_rule(
    Mean,
    start,
    Steps(select, observe, rate_survivors, idle_if_last, as_asked=True),
    (KAPPA,),
    scratch=("values",),
    restarts=True,
    nanoseconds=(40, 7),
    duels=(100, 0),
)
