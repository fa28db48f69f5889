"""Knockout (Falahatgar, Orlitsky, Pichapati and Suresh, ICML 2017), for an unbeaten arm.

In stage m the live arms meet in random pairs, with e = (2^⅓ − 1)·ε/(γ·2^(m/3)) and δₘ = δ/2^m,
where γ is `relaxation`. With α = ½, a match goes on while

    |p̂ − ½| ≤ sqrt(α·ln(4N²/δₘ)/N) − e    and    N ≤ ln(2/δₘ)/(2e²)

>>> results = fd.simulate(fd.BradleyTerry(4), "knockout:epsilon=0.2", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import copy_into, fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import larger
from fastduel.policies.accessors import evidence, preference, width
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import choice, count_set
from fastduel.policies.rules.parts.survivors import rate_survivors
from fastduel.policies.tolerances import DELTA, EPSILON
from fastduel.support.arrays import Flags, Floats, Ints
from fastduel.support.settings import Setting, real_number

RELAXATION = Setting(
    "relaxation", 1.0, real_number(1), "the γ of relaxed transitivity; 1 is strong"
)
_SLACK, _RISK = range(2)  # the places of `Knockout.limits`


class Knockout(NamedTuple):
    alive: Flags
    waiting: Flags  # for a match in this stage
    match: Ints  # its two arms, or −1
    limits: Floats  # e and δₘ


def start(arms: int, epsilon: float, delta: float, relaxation: float) -> Knockout:
    limits = np.array([(2 ** (1 / 3) - 1) * epsilon / relaxation, delta])
    return Knockout(np.ones(arms, bool), np.zeros(arms, bool), np.full(2, -1), limits)


@inlined
def select(
    estimates: Estimates, state: Knockout, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    if state.match[0] < 0:
        if count_set(state.waiting) < 2:
            copy_into(state.waiting, state.alive)
            state.limits[_SLACK] /= 2.0 ** (1 / 3)
            state.limits[_RISK] /= 2.0
        for seat in range(2):
            state.match[seat] = choice(rng, state.waiting)
            state.waiting[state.match[seat]] = False
    return state.match[0], max(state.match[1], 0)


@inlined
def observe(
    estimates: Estimates, state: Knockout, evaluator: int, first: int, second: int, outcome: float
) -> None:
    one, other = state.match[0], state.match[1]
    if min(first, second) != min(one, other) or max(first, second) != max(one, other):
        return
    slack, risk = state.limits[_SLACK], state.limits[_RISK]
    lead, n = preference(estimates, one, other) - 0.5, evidence(estimates, one, other)
    scale = math.sqrt(math.log(4.0 * larger(n * n, 1.0) / risk))
    is_long = 2.0 * slack**2 * n > math.log(2.0 / risk)
    if is_long or abs(lead) > width(estimates, one, other) * scale - slack:
        state.alive[other if lead > 0.0 else one] = False
        fill(state.match, -1)


@inlined
def stop(estimates: Estimates, state: Knockout, t: int) -> bool:
    return count_set(state.alive) == 1


RULE = function_rule(
    Knockout,
    start,
    Steps(select, observe, rate_survivors, stop=stop),
    (EPSILON, DELTA, RELAXATION),
    goal="unbeaten",
    restarts=True,
    reads_evidence=True,
    nanoseconds=(40, 1),
    duels=(2, 0),
)
