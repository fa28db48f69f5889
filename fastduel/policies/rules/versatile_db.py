"""Versatile-DB (Saha and Gaillard, ICML 2022), for Condorcet regret, also under corrupted votes.

Each seat is a Tsallis-INF learner. With summed loss estimates G, it plays arm i with chance

    w[i] = 4 / (η·(G[i] − x))²,    where x < min G makes them add up to 1

The played arm's estimate is B + (loss − B)/w, and any other's B. With `low_variance`, η = 4/√t, and
B = ½ where w ≥ η². Otherwise η = 2/√t and B = 0. An arm that meets itself tosses a fair coin.

>>> results = fd.simulate(fd.BradleyTerry(5), "versatile-db:shared=true", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import smaller
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import choice
from fastduel.support.arrays import Floats
from fastduel.support.checks import flag
from fastduel.support.settings import Setting

LOW_VARIANCE = Setting("low_variance", True, flag, "centre the loss estimates on ½", takes=bool)
SHARED = Setting("shared", False, flag, "both seats keep one sum of losses", takes=bool)


class Versatile(NamedTuple):
    losses: Floats  # G: [seat, arm]
    chances: Floats  # w
    level: Floats  # x, by seat: where the next search starts
    rate: Floats  # η
    low_variance: bool
    shared: bool


def start(arms: int, low_variance: bool, shared: bool) -> Versatile:
    chances = np.full((2, arms), 1 / arms)
    return Versatile(np.zeros((2, arms)), chances, np.zeros(2), np.ones(1), low_variance, shared)


@inlined
def _solve(state: Versatile, seat: int) -> None:
    """Find x, and so `chances`, by Newton's method on (Σw)^−½, which is nearly straight in x."""
    losses, chances, reach = state.losses[seat], state.chances[seat], 2.0 / state.rate[0]
    highest = math.inf
    for loss in losses:
        highest = smaller(loss - reach, highest)
    for _ in range(50):
        level, total, slope = smaller(state.level[seat], highest), 0.0, 0.0
        for arm in range(losses.size):
            root = reach / (losses[arm] - level)
            chances[arm] = root * root
            total, slope = total + root * root, slope + root * root * root
        state.level[seat] = level - reach * total * (math.sqrt(total) - 1.0) / slope
        if abs(total - 1.0) < 1e-6:
            return


@inlined
def observe(
    estimates: Estimates, state: Versatile, evaluator: int, first: int, second: int, outcome: float
) -> None:
    for seat, played, loss in ((0, first, 1.0 - outcome), (1, second, outcome)):
        chances, losses = state.chances[seat], state.losses[seat]
        least = state.rate[0] ** 2 if state.low_variance else math.inf
        baseline = 0.5 if chances[played] >= least else 0.0
        losses[played] += (loss - baseline) / chances[played]
        if state.low_variance:  # add B − ½, since a shift of all the losses changes nothing
            for arm in range(losses.size):
                losses[arm] -= 0.5 if chances[arm] < least else 0.0
    if state.shared:
        for arm in range(estimates.arms):
            mean = 0.5 * (state.losses[0, arm] + state.losses[1, arm])
            state.losses[0, arm] = state.losses[1, arm] = mean


@inlined
def select(
    estimates: Estimates, state: Versatile, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    state.rate[0] = (4.0 if state.low_variance else 2.0) / math.sqrt(t)
    for seat in range(2):
        _solve(state, seat)
    first, second = choice(rng, state.chances[0]), choice(rng, state.chances[1])
    if first == second:
        observe(estimates, state, evaluator, first, second, float(below(rng, 2)))
    return first, second


@inlined
def recommend(estimates: Estimates, state: Versatile, merit: Floats) -> None:
    for arm in range(estimates.arms):
        merit[arm] = -state.losses[0, arm] - state.losses[1, arm]


RULE = function_rule(
    Versatile,
    start,
    Steps(select, observe, recommend, as_asked=True),
    (LOW_VARIANCE, SHARED),
    restarts=True,
    nanoseconds=(100, 14),
)
