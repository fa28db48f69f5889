"""Self-Sparring with independent Betas (Sui, Zhuang, Burdick and Yue, UAI 2017).

Each seat goes to the arm with the largest fresh draw from Beta(1 + wins, 1 + losses). A vote counts
`rate` times. An arm that meets itself gains a win and a loss, however its coin falls.

>>> results = fd.simulate(fd.BradleyTerry(5), "self-sparring:rate=3", horizon=200, replicates=2)
"""

from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, beta
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.support.arrays import Floats
from fastduel.support.settings import Setting, real_number

RATE = Setting("rate", 1.0, real_number(0, 1e6, above=True), "the weight of a vote; > 0")


class Betas(NamedTuple):
    wins: Floats
    losses: Floats
    rate: float


def start(arms: int, rate: float) -> Betas:
    return Betas(np.zeros(arms), np.zeros(arms), rate)


@inlined
def _best_draw(state: Betas, rng: Stream) -> int:
    best, most = 0, -1.0
    for arm in range(state.wins.size):
        value = beta(rng, 1.0 + state.wins[arm], 1.0 + state.losses[arm])
        if value > most:
            best, most = arm, value
    return best


@inlined
def observe(
    estimates: Estimates, state: Betas, evaluator: int, first: int, second: int, outcome: float
) -> None:
    for arm, share in ((first, outcome), (second, 1.0 - outcome)):
        state.wins[arm] += state.rate * share
        state.losses[arm] += state.rate * (1.0 - share)


@inlined
def select(
    estimates: Estimates, state: Betas, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    first, second = _best_draw(state, rng), _best_draw(state, rng)
    if first == second:
        observe(estimates, state, evaluator, first, second, 1.0)
    return first, second


@inlined
def recommend(estimates: Estimates, state: Betas, merit: Floats) -> None:
    for arm in range(estimates.arms):
        merit[arm] = (1.0 + state.wins[arm]) / (2.0 + state.wins[arm] + state.losses[arm])


RULE = function_rule(Betas, start, Steps(select, observe, recommend), (RATE,), nanoseconds=(20, 40))
