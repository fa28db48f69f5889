"""Winner Stays, for weak regret (Chen and Frazier, ICML 2017).

The two arms with the most wins less losses meet. In a tie, the last round's arms stay.

>>> results = fd.simulate(fd.BradleyTerry(5), "ws-w", horizon=200, replicates=2)
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import copy_into
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import argmax
from fastduel.support.arrays import Floats, Ints


class Standings(NamedTuple):
    score: Floats  # wins less losses
    match: Ints  # the last pair, or −1
    values: Floats  # working space


def start(arms: int) -> Standings:
    return Standings(np.zeros(arms), np.full(2, -1), np.zeros(arms))


@inlined
def select(
    estimates: Estimates, state: Any, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    match, values = state.match, state.values
    copy_into(values, state.score)
    for arm, bonus in ((match[0], 2e-4), (match[1], 1e-4)):  # so that they win ties, in this order
        if arm >= 0:
            values[arm] += bonus
    match[0] = argmax(rng, values)
    values[match[0]] = -math.inf
    match[1] = argmax(rng, values)
    return match[0], match[1]


@inlined
def observe(
    estimates: Estimates, state: Any, evaluator: int, first: int, second: int, outcome: float
) -> None:
    state.score[first] += 2.0 * outcome - 1.0
    state.score[second] -= 2.0 * outcome - 1.0


@inlined
def recommend(estimates: Estimates, state: Any, merit: Floats) -> None:
    copy_into(merit, state.score)


RULE = function_rule(
    Standings, start, Steps(select, observe, recommend), scratch=("values",), nanoseconds=(30, 5)
)
