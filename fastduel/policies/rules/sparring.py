"""Sparring (Ailon, Karnin and Joachims, ICML 2014), with a UCB learner in each seat.

Each plays the arm with the largest mean + sqrt(`bonus`·ln t / n), by its own duels alone, and is
rewarded when its arm wins. An arm that meets itself tosses a fair coin.

>>> results = fd.simulate(fd.BradleyTerry(5), "sparring:bonus=2", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import argmax
from fastduel.support.arrays import Floats
from fastduel.support.settings import Setting, real_number

BONUS = Setting("bonus", 0.51, real_number(0), "scales each learner's squared radius")


class Sparring(NamedTuple):
    wins: Floats  # [seat, arm]
    plays: Floats
    values: Floats  # working space
    bonus: float


def start(arms: int, bonus: float) -> Sparring:
    return Sparring(np.zeros((2, arms)), np.zeros((2, arms)), np.zeros(arms), bonus)


@inlined
def _most_hopeful(state: Sparring, seat: int, reach: float, rng: Stream) -> int:
    for arm in range(state.values.size):
        n = state.plays[seat, arm]
        state.values[arm] = (state.wins[seat, arm] + math.sqrt(reach * n)) / n if n > 0.0 else 1e9
    return argmax(rng, state.values)


@inlined
def observe(
    estimates: Estimates, state: Sparring, evaluator: int, first: int, second: int, outcome: float
) -> None:
    for seat, arm, reward in ((0, first, outcome), (1, second, 1.0 - outcome)):
        state.wins[seat, arm] += reward
        state.plays[seat, arm] += 1.0


@inlined
def select(
    estimates: Estimates, state: Sparring, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    reach = state.bonus * math.log(t)
    first, second = _most_hopeful(state, 0, reach, rng), _most_hopeful(state, 1, reach, rng)
    if first == second:
        observe(estimates, state, evaluator, first, second, float(below(rng, 2)))
    return first, second


RULE = function_rule(
    Sparring,
    start,
    Steps(select, observe, as_asked=True),
    (BONUS,),
    scratch=("values",),
    nanoseconds=(40, 9),
)
