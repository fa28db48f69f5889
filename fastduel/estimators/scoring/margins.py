"""From Normal log-odds x with variance V, to the margin q = tanh(x/2) that rules read."""

import math

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.gaussian import half_tanh
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    divide,
    load,
    maximum,
    multiply,
    multiply_add,
    splat,
    square_root,
    store,
)
from fastduel.support.arrays import Floats


@inlined
def margins_either_side(log_odds: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Return tanh((x ± √V)/2) for some lanes."""
    sd = square_root(variance)
    return half_tanh(add(log_odds, sd)), half_tanh(multiply_add(sd, splat(-1.0), log_odds))


@inlined
def mean_and_square(up: Floats, down: Floats) -> tuple[Floats, Floats]:
    """Return q and Q: the mean and the mean square of those two."""
    half = splat(0.5)
    return multiply(half, add(up, down)), multiply(half, multiply_add(up, up, multiply(down, down)))


@inlined
def publish_margins(
    estimates: Estimates, log_odds: Floats, variance: Floats, alpha: float, mean_squares: Floats
) -> None:
    """Set every pair's q, width and evidence, and put its Q in `mean_squares`."""
    for start in range(0, estimates.margin.size, LANES):
        up, down = margins_either_side(load(log_odds, start), load(variance, start))
        mean, square = mean_and_square(up, down)
        store(estimates.margin, start, mean)
        store(mean_squares, start, square)
        # On the scale of the other estimators, where N perfect votes give sqrt(α/N).
        spread = maximum(multiply_add(down, splat(-0.5), multiply(up, splat(0.5))), splat(1e-6))
        store(estimates.width, start, multiply(spread, splat(math.sqrt(alpha))))
        store(estimates.evidence, start, divide(splat(1.0), multiply(spread, spread)))
