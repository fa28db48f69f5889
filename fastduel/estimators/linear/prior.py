"""The prior of bs-lin, whose scale for each feature comes from the features themselves."""

import math
from typing import NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import inlined
from fastduel.support.arrays import Flags, Floats, buffer

_ROUNDING = 1e-24  # a variance below this share of a feature's square is not real
_PINNED = 1e200  # the precision that holds a θ[k] at 0


class Spreads(NamedTuple):
    variances: Floats  # by feature: its variance across the arms, summed over the votes' rounds
    rounds: Floats
    is_fitted: Flags  # by feature: it had varied by the last refit


def new_spreads(dimension: int) -> Spreads:
    return Spreads(buffer(dimension), buffer(1), buffer(dimension, bool))


@inlined
def clear_spreads(spreads: Spreads) -> None:
    fill(spreads.variances, 0.0)
    fill(spreads.is_fitted, False)
    spreads.rounds[0] = 0.0


@inlined
def _variance_now(estimates: Estimates, feature: int) -> float:
    values, arms = estimates.context.features[feature], estimates.context.shown[0]
    first, sums, squares = values[0], 0.0, 0.0
    for arm in range(1, arms):
        apart = values[arm] - first  # so that a large common part does not cancel
        sums += apart
        squares += apart * apart
    variance = (squares - sums * sums / arms) / (arms - 1)
    return variance if variance > _ROUNDING * first * first else 0.0


@inlined
def add_spreads(spreads: Spreads, estimates: Estimates) -> None:
    spreads.rounds[0] += 1.0
    for feature in range(estimates.dimension):
        spreads.variances[feature] += _variance_now(estimates, feature)


@inlined
def fade_spreads(spreads: Spreads, factor: float) -> None:
    """Weigh later rounds more. Once all have faded away, the old scale is still the best known."""
    if spreads.rounds[0] > 1.0:
        spreads.rounds[0] *= factor
        for feature in range(spreads.variances.size):
            spreads.variances[feature] *= factor


@inlined
def add_prior(spreads: Spreads, precision: Floats) -> None:
    """Add d·s[k]² to the diagonal. A feature that has never varied gets the weight 0."""
    varying = 0
    for feature in range(len(precision)):
        spreads.is_fitted[feature] = spreads.variances[feature] > 0.0
        varying += spreads.is_fitted[feature]
    for feature in range(len(precision)):
        if spreads.is_fitted[feature]:
            precision[feature, feature] += varying * spreads.variances[feature] / spreads.rounds[0]
        else:
            precision[feature, feature] = _PINNED


@inlined
def open_new_features(spreads: Spreads, estimates: Estimates) -> None:
    """Give each feature that varies for the first time its prior doubt, so that it is explored."""
    context = estimates.context
    for feature in range(estimates.dimension):
        if not spreads.is_fitted[feature]:
            variance = estimates.dimension * _variance_now(estimates, feature)
            scale = 1.0 / math.sqrt(variance) if variance > 0.0 else 0.0
            for arm in range(estimates.arms):
                context.whitened[feature, arm] = scale * context.features[feature, arm]
