"""Condorcet SAVAGE (Urvoy, Clérot, Féraud and Naamane, ICML 2013).

The pairs of live arms take turns. An arm is deleted once p̂ + r < ½ against one, and it commits to
the last. With α = ½, and δ = 1/T unless `delta` sets it,

    r = sqrt(α·ln(K·(K − 1)·T/δ) / N)

>>> results = fd.simulate(fd.BradleyTerry(5), "savage:delta=0.1", horizon=200, replicates=2)
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream
from fastduel.policies.accessors import preference, width
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import next_set
from fastduel.policies.rules.parts.survivors import idle_if_last, rate_survivors
from fastduel.policies.tolerances import DELTA
from fastduel.support.arrays import Flags, Ints


class Savage(NamedTuple):
    alive: Flags
    match: Ints  # the last pair, the lower arm first
    scale: float  # sqrt(ln(K·(K − 1)·T/δ))


def start(arms: int, horizon: int, delta: float | None) -> Savage:
    log_risk = math.log(arms * (arms - 1) * horizon) - math.log(delta or 1 / horizon)
    return Savage(np.ones(arms, bool), np.zeros(2, np.int64), math.sqrt(log_risk))


@inlined
def select(
    estimates: Estimates, state: Savage, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    alive, first = state.alive, state.match[0]
    second = next_set(alive, state.match[1]) if alive[first] else -1
    for after in (first, -1):  # try the next first arm, and then start again from the lowest
        if second < 0:
            first = max(next_set(alive, after), 0)
            second = next_set(alive, first) if first > after else -1
    state.match[0], state.match[1] = first, max(first, second)
    return first, max(first, second)


@inlined
def observe(
    estimates: Estimates, state: Savage, evaluator: int, first: int, second: int, outcome: float
) -> None:
    lead = preference(estimates, first, second) - 0.5
    is_sure = abs(lead) > width(estimates, first, second) * state.scale
    if is_sure and state.alive[first] and state.alive[second]:
        state.alive[second if lead > 0.0 else first] = False


RULE = function_rule(
    Savage,
    start,
    Steps(select, observe, rate_survivors, idle_if_last),
    (dataclasses.replace(DELTA, default=None, help=f"{DELTA.help}; by default 1/T"),),
    restarts=True,
    nanoseconds=(25, 0),
    duels=(6, 0),
)
