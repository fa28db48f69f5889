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
    scale: float  # sqrt(ln(T·K²))


def start(arms: int, horizon: int) -> Filter:
    return Filter(np.ones(arms, bool), np.full(2, -1), math.sqrt(math.log(horizon * arms**2)))


@inlined
def _after_sweep(estimates: Estimates, state: Filter, incumbent: int) -> int:
    """Delete the beaten arms, and return the next incumbent."""
    alive, successor = state.alive, incumbent
    for arm in range(estimates.arms - 1, -1, -1):
        lead = preference(estimates, incumbent, arm) - 0.5
        if alive[arm] and abs(lead) > width(estimates, incumbent, arm) * state.scale:
            if lead > 0.0:
                alive[arm] = False
            else:
                successor = arm
    if successor != incumbent:
        for arm in range(estimates.arms):
            if arm == incumbent or preference(estimates, incumbent, arm) > 0.5:
                alive[arm] = False
    return successor


@inlined
def _next_rival(alive: Flags, incumbent: int, after: int) -> int:
    rival = next_set(alive, after)
    return next_set(alive, rival) if rival == incumbent else rival


@inlined
def select(
    estimates: Estimates, state: Filter, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    incumbent, rival = state.match[0], state.match[1]
    if incumbent < 0:
        incumbent = below(rng, estimates.arms)
    rival = _next_rival(state.alive, incumbent, rival)
    if rival < 0:
        incumbent = _after_sweep(estimates, state, incumbent)
        rival = _next_rival(state.alive, incumbent, -1)
    state.match[0], state.match[1] = incumbent, rival
    return incumbent, (incumbent if rival < 0 else rival)


RULE = function_rule(
    Filter,
    start,
    Steps(select, recommend=rate_survivors, idle=idle_if_last),
    restarts=True,
    nanoseconds=(25, 0),
    duels=(15, 0),
)
