"""What a linear estimator publishes of this round's arms, and how rules read it.

It has θ̂, and a root R of its uncertainty: RᵀR is V⁻¹, or the covariance of θ. Then

    û[i] = x[i]·θ̂,    y[i] = R·x[i],    w[i,j] = |y[i] − y[j]|
"""

import math
from typing import Any

from fastduel.estimators.estimates import Estimates
from fastduel.estimators.options import ALPHA
from fastduel.estimators.scoring.margins import publish_margins
from fastduel.kernels.gaussian import weighted_rows
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    load,
    multiply,
    multiply_add,
    splat,
    square_root,
    store,
)
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.vote import Vote
from fastduel.support.arrays import Floats
from fastduel.support.sizes import Sizes

_ALPHA = ALPHA.default


@inlined
def project(estimates: Estimates, root: Floats) -> None:
    """Set every û and y from this round's features."""
    context = estimates.context
    features, room = context.features, context.utilities.size
    for start in range(0, room, LANES):
        store(context.utilities, start, weighted_rows(context.theta, features, start))
        for row in range(estimates.dimension):
            store(context.whitened, row * room + start, weighted_rows(root[row], features, start))


@inlined
def utilities(estimates: Estimates, start: int) -> Floats:
    """Return û for the arms in the lanes from `start`."""
    return load(estimates.context.utilities, start)


@inlined
def widths_from(estimates: Estimates, arm: int, start: int) -> Floats:
    """Return w[arm, j] for the arms j in the lanes from `start`."""
    whitened, squares, minus = estimates.context.whitened, splat(0.0), splat(-1.0)
    for row in range(estimates.dimension):
        lanes = load(whitened, row * whitened.shape[1] + start)
        apart = multiply_add(splat(whitened[row, arm]), minus, lanes)
        squares = multiply_add(apart, apart, squares)
    return square_root(squares)


@inlined
def own_widths(estimates: Estimates, start: int) -> Floats:
    """Return |y[i]| for the arms i in the lanes from `start`."""
    whitened, squares = estimates.context.whitened, splat(0.0)
    for row in range(estimates.dimension):
        lanes = load(whitened, row * whitened.shape[1] + start)
        squares = multiply_add(lanes, lanes, squares)
    return square_root(squares)


@inlined
def width_between(estimates: Estimates, i: int, j: int) -> float:
    whitened, squares = estimates.context.whitened, 0.0
    for row in range(estimates.dimension):
        apart = whitened[row, i] - whitened[row, j]
        squares += apart * apart
    return math.sqrt(squares)


@inlined
def publish_pair_estimates(estimates: Estimates, variance_scale: float) -> None:
    """Set each pair's p̂ and radius from its log-odds, whose variance is `variance_scale`·w²."""
    log_odds, variance = estimates.shares[0], estimates.shares[1]
    for high in range(1, estimates.arms):
        own, row = splat(-estimates.context.utilities[high]), pair_index(0, high)
        for start in range(0, high, LANES):  # the next row overwrites the lanes past this one's end
            widths = widths_from(estimates, high, start)
            store(log_odds, row + start, add(utilities(estimates, start), own))
            store(variance, row + start, multiply(multiply(widths, widths), splat(variance_scale)))
    store(log_odds, pair_index(0, estimates.arms), splat(0.0))
    store(variance, pair_index(0, estimates.arms), splat(0.0))
    publish_margins(estimates, log_odds, variance, _ALPHA, variance)


@inlined
def find_difference(estimates: Estimates, vote: Vote, out: Floats) -> None:
    """Set `out` to z: the features of the vote's lower arm, less those of its higher."""
    features = estimates.context.features
    low, high = min(vote.first, vote.second), max(vote.first, vote.second)
    for feature in range(estimates.dimension):
        out[feature] = features[feature, low] - features[feature, high]


def rate_by_utility(rule: Any, estimates: Estimates, merit: Floats) -> None:
    for arm in range(estimates.arms):
        merit[arm] = estimates.context.utilities[arm]


def projecting_nanoseconds(sizes: Sizes) -> float:
    return 100 + 0.1 * max(sizes.arms, LANES) * sizes.dimension**2


def votes_within(rounds: float, onset: float, power: float) -> float:
    """Predict a run's votes. After the onset, ever more rounds play an arm against itself."""
    return min(rounds, onset * (rounds / onset) ** power)
