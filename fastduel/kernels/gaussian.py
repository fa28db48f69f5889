"""Normal distributions: tails, truncated moments, and the factor of a covariance."""

import math

from fastduel.kernels.choice import fill_lanes, larger, smaller
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import LANES, load, multiply_add, splat, store
from fastduel.support.arrays import Floats


@inlined
def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z * math.sqrt(0.5))


@inlined
def truncated_moments(mean: float, sd: float, low: float, high: float) -> tuple[float, float]:
    """The mean and mean square of N(mean, sd²) cut to [low, high]."""
    a, b = (low - mean) / sd, (high - mean) / sd
    # The mass is a difference of small numbers only on the left, so a right tail is mirrored.
    side = -1.0 if a + b > 0.0 else 1.0
    mass = side * (normal_cdf(side * b) - normal_cdf(side * a))
    if mass < 1e-250:
        edge = larger(smaller(mean, high), low)
        return edge, edge * edge
    scale = 1.0 / (mass * math.sqrt(2.0 * math.pi))
    at_a, at_b = math.exp(-0.5 * a * a) * scale, math.exp(-0.5 * b * b) * scale
    shift = at_a - at_b
    variance = sd * sd * larger(1.0 + a * at_a - b * at_b - shift * shift, 0.0)
    centre = larger(smaller(mean + sd * shift, high), low)
    return centre, centre * centre + variance


@inlined
def add_multiple(target: Floats, factor: float, source: Floats, start: int, stop: int) -> None:
    """target += factor·source, over the vectors that cover [start, stop)."""
    for place in range(start & -LANES, stop, LANES):
        store(target, place, multiply_add(splat(factor), load(source, place), load(target, place)))


@inlined
def invert(precision: Floats, root: Floats, covariance: Floats) -> None:
    """Find the lower triangular `root` with rootᵀ·root = covariance = precision⁻¹.

    Rows are padded. Elimination uses up `precision`, of which only the upper triangle is read.
    """
    size = len(precision)
    fill_lanes(root, 0.0)
    fill_lanes(covariance, 0.0)
    for k in range(size):
        root[k, k], pivot = 1.0, precision[k, k]
        for i in range(k + 1, size):
            factor = -precision[k, i] / pivot
            add_multiple(precision[i], factor, precision[k], i, size)
            add_multiple(root[i], factor, root[k], 0, k + 1)
        add_multiple(root[k], 1.0 / math.sqrt(pivot) - 1.0, root[k], 0, k + 1)
        for i in range(k + 1):
            add_multiple(covariance[i], root[k, i], root[k], 0, k + 1)
