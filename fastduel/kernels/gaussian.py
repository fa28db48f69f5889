"""Normal distributions: tails, truncated moments, and the factor of a covariance."""

import math

import numpy as np

from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    divide,
    load,
    maximum,
    minimum,
    multiply,
    multiply_add,
    splat,
    store,
    total,
)
from fastduel.kernels.scalars import larger, smaller
from fastduel.support.arrays import Floats

_INVERSE_FACTORIALS = np.array([1 / math.factorial(n) for n in range(11)])


@inlined
def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z * math.sqrt(0.5))


@inlined
def truncated_moments(mean: float, sd: float, low: float, high: float) -> tuple[float, float]:
    """Return the mean and mean square of N(mean, sd²) cut to [low, high]."""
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
    """Add factor·source to target, in the vectors that cover [start, stop)."""
    for place in range(start & -LANES, stop, LANES):
        store(target, place, multiply_add(splat(factor), load(source, place), load(target, place)))


@inlined
def weighted_rows(weights: Floats, rows: Floats, start: int) -> Floats:
    """Return Σ weights[k]·rows[k] over all the padded rows, in the lanes from `start`."""
    count, length = len(rows), rows.shape[1]
    even = odd = splat(0.0)  # two sums, so that an addition need not wait for the last
    for couple in range(count >> 1):
        k = 2 * couple
        even = multiply_add(splat(weights[k]), load(rows, k * length + start), even)
        odd = multiply_add(splat(weights[k + 1]), load(rows, (k + 1) * length + start), odd)
    if count & 1:
        even = multiply_add(splat(weights[count - 1]), load(rows[count - 1], start), even)
    return add(even, odd)


@inlined
def dot(x: Floats, y: Floats) -> float:
    """Return the inner product of two padded arrays."""
    found = splat(0.0)
    for start in range(0, x.size, LANES):
        found = multiply_add(load(x, start), load(y, start), found)
    return total(found)


@inlined
def times_covariance(root: Floats, vector: Floats, out: Floats) -> None:
    """Set `out` to rootᵀ·root·vector, for the `root` that `invert` found."""
    fill_lanes(out, 0.0)
    for row in range(len(root)):
        along = 0.0
        for column in range(row + 1):
            along += root[row, column] * vector[column]
        add_multiple(out, along, root[row], 0, row + 1)


@inlined
def _combination(
    weights: Floats, column: int, rows: Floats, start: int, first: int, stop: int
) -> Floats:
    """Return Σ weights[k, column]·rows[k] over first ≤ k < stop, in the lanes from `start`."""
    even = odd = splat(0.0)
    for k in range(first, stop - 1, 2):
        even = multiply_add(splat(weights[k, column]), load(rows[k], start), even)
        odd = multiply_add(splat(weights[k + 1, column]), load(rows[k + 1], start), odd)
    if (stop - first) & 1:
        even = multiply_add(splat(weights[stop - 1, column]), load(rows[stop - 1], start), even)
    return add(even, odd)


@inlined
def invert(precision: Floats, root: Floats, covariance: Floats) -> None:
    """Find the lower triangles of `root` and of covariance = rootᵀ·root = precision⁻¹.

    Rows are padded. The upper triangle of `precision` is read, and becomes its Cholesky factor.
    Each step works down one block of columns, which stays in the cache.
    """
    size, upper, minus = len(precision), precision, splat(-1.0)
    for start in range(0, size, LANES):
        for i in range(min(size, start + LANES)):
            known = _combination(upper, i, upper, start, 0, i)
            row = multiply_add(minus, known, load(upper[i], start))
            store(upper[i], start, row)
            pivot = upper[i, i] if i < start else math.sqrt(upper[i, i])
            store(upper[i], start, multiply(row, splat(1.0 / pivot)))
    for start in range(0, size, LANES):
        for i in range(start, size):
            known = _combination(upper, i, root, start, start, i)
            store(root[i], start, multiply(known, splat(-1.0 / upper[i, i])))
            if i < start + LANES:
                root[i, i] = 1.0 / upper[i, i]
    for start in range(0, size, LANES):
        for i in range(start, size):
            store(covariance[i], start, _combination(root, i, root, start, i, size))


@inlined
def half_tanh(x: Floats) -> Floats:
    """Return tanh(x/2) = m/(m + 2), where m = eˣ − 1 comes from a series and 8 doublings."""
    two, y = splat(2.0), multiply(maximum(minimum(x, splat(40.0)), splat(-40.0)), splat(1 / 256))
    m = splat(0.0)
    for power in range(10, 0, -1):
        m = multiply(add(m, splat(_INVERSE_FACTORIALS[power])), y)
    for _ in range(8):
        m = multiply(m, add(m, two))
    return divide(m, add(m, two))


@inlined
def exponential(x: Floats) -> Floats:
    """Return eˣ for x ≤ 0, from a series and 8 squarings. It is good to 10⁻⁵ down to x = −20."""
    y = multiply(maximum(x, splat(-250.0)), splat(1 / 256))
    found = splat(_INVERSE_FACTORIALS[4])
    for power in range(3, -1, -1):
        found = multiply_add(found, y, splat(_INVERSE_FACTORIALS[power]))
    for _ in range(8):
        found = multiply(found, found)
    return found


@inlined
def normalised(weights: Floats) -> Floats:
    """Scale weights to a sum of 1. None becomes 0, from which no later evidence could raise it."""
    return multiply_add(weights, splat(1.0 / total(weights)), splat(1e-150))
