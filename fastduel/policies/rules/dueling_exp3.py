"""Dueling-EXP3 (Saha, Koren and Mansour, ICML 2021), for Borda regret against an adversary.

Both arms x and y are drawn from q = (1 − γ)·exp(η·S)/Σ exp(η·S) + γ/K. If x wins, S[x] gains
1/(K·q[x]·q[y]). An arm that meets itself tosses a fair coin. For a horizon T,

    η = (ln K / (T·√K))^(2/3),    γ = sqrt(η·K)

>>> results = fd.simulate(fd.Intransitive(5), "dueling-exp3", 200, replicates=2, gap="borda")
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rule import rate_by_estimates
from fastduel.policies.rules.parts.picking import choice, exponential_weights
from fastduel.support.arrays import Floats


class Exp3(NamedTuple):
    scores: Floats  # η·S
    chances: Floats  # q
    rate: float  # η
    mixing: float  # γ


def start(arms: int, horizon: int) -> Exp3:
    rate = (math.log(arms) / (horizon * math.sqrt(arms))) ** (2 / 3)
    mixing = min(1.0, math.sqrt(rate * arms))
    return Exp3(np.zeros(arms), np.full(arms, 1 / arms), rate, mixing)


@inlined
def observe(
    estimates: Estimates, state: Exp3, evaluator: int, first: int, second: int, outcome: float
) -> None:
    if outcome > 0.0:
        both = state.chances[first] * state.chances[second]
        state.scores[first] += state.rate * outcome / (estimates.arms * both)
        exponential_weights(state.chances, state.scores, state.mixing)


@inlined
def select(
    estimates: Estimates, state: Exp3, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    first, second = choice(rng, state.chances), choice(rng, state.chances)
    if first == second:
        observe(estimates, state, evaluator, first, second, float(below(rng, 2)))
    return first, second


@inlined
def recommend(estimates: Estimates, state: Exp3, merit: Floats) -> None:
    rate_by_estimates(estimates, 0.0, merit)


RULE = function_rule(
    Exp3,
    start,
    Steps(select, observe, recommend, as_asked=True),
    restarts=True,
    nanoseconds=(40, 7),
)
