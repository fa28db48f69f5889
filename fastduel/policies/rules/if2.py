"""Interleaved Filter 2 (Yue, Broder, Kleinberg and Joachims, JCSS 2012), for a total order.

An incumbent meets each other live arm in turn. After each sweep, with r = sqrt(α·ln(T·K²)/N), the
arms that it surely beats are deleted. If one surely beats it, that one takes over, and all that
the incumbent was ahead of are deleted with it. It commits to the last arm.

>>> agent = fd.Agent("if2:horizon=100000", arms=5)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.policies.accessors import preference, width
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import next_set
from fastduel.policies.rules.parts.survivors import idle_if_last, rate_survivors
from fastduel.support.arrays import Flags, Ints


class Filter(NamedTuple):
    alive: Flags
    match: Ints  # the incumbent and its last opponent, or −1
    scale: float


def start(arms: int, horizon: int) -> Filter:
    return Filter(np.ones(arms, bool), np.full(2, -1), math.sqrt(math.log(horizon * arms**2)))


@inlined
def _after_sweep(estimates: Estimates, state: Filter, incumbent: int) -> int:
    """The next incumbent."""
    alive, successor = state.alive, incumbent
    for arm in range(estimates.arms - 1, -1, -1):
        lead = preference(estimates, incumbent, arm) - 0.5
        if alive[arm] and abs(lead) > width(estimates, incumbent, arm) * state.scale:
            alive[arm], successor = (False, successor) if lead > 0.0 else (True, arm)
    if successor != incumbent:
        for arm in range(estimates.arms):
            alive[arm] &= arm != incumbent and preference(estimates, incumbent, arm) <= 0.5
    return successor


@inlined
def _next_rival(state: Filter, after: int) -> int:
    rival = next_set(state.alive, after)
    return next_set(state.alive, rival) if rival == state.match[0] else rival


@inlined
def select(
    estimates: Estimates, state: Filter, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    match = state.match
    if match[0] < 0:
        match[0] = below(rng, estimates.arms)
    match[1] = _next_rival(state, match[1])
    if match[1] < 0:
        match[0] = _after_sweep(estimates, state, match[0])
        match[1] = _next_rival(state, -1)
    return match[0], match[0] if match[1] < 0 else match[1]


RULE = function_rule(
    Filter,
    start,
    Steps(select, recommend=rate_survivors, idle=idle_if_last),
    restarts=True,
    nanoseconds=(25, 0),
    duels=(15, 0),
)
