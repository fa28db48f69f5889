"""The part of a Beta distribution that lies above ½."""

import math

from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANE_NUMBERS,
    LANES,
    add,
    divide,
    last,
    load,
    multiply_add,
    running_products,
    splat,
    total,
)
from fastduel.kernels.random import Stream, beta, uniform
from fastduel.kernels.scalars import larger, smaller


@inlined
def chance_above_half(a: float, b: float) -> float:
    """Return P(Beta(a ≥ 1, b ≥ 1) > ½). With s = min(a, b) and l = max(a, b), the lesser tail is

    2^−(s+l) / (l·B(s, l)) · Σ over n ≥ 0 of  Π over i < n of  (s + l + i) / (2·(l + 1 + i))
    """
    small, large = smaller(a, b), larger(a, b)
    both, term, sums, steps = a + b, 1.0, splat(0.0), load(LANE_NUMBERS, 0)
    while term > 1e-12:
        bottoms = multiply_add(steps, splat(2.0), splat(2.0 * (large + 1.0)))
        products = running_products(divide(add(steps, splat(both)), bottoms))
        sums, steps = multiply_add(splat(term), products, sums), add(steps, splat(float(LANES)))
        term *= last(products)
    series = 1.0 + total(sums)
    log_front = math.lgamma(both) - math.lgamma(small) - math.lgamma(large + 1.0)
    tail = math.exp(log_front - both * math.log(2.0)) * series
    return tail if a < b else 1.0 - tail


@inlined
def beta_above_half(stream: Stream, a: float, b: float) -> float:
    """Draw from Beta(a ≥ 1, b ≥ 1), given that the draw is above ½.

    In a tail, the log-density lies below its tangent, which gives an exponential envelope.
    """
    up, down = a - 1.0, b - 1.0
    if down - up < 0.5 * math.sqrt(a + b):
        x = 0.0
        while x <= 0.5:
            x = beta(stream, a, b)
        return x
    mode, variance = up / (up + down), 0.25 / (a + b)
    touch = 0.5 * (0.5 + mode + math.sqrt((0.5 - mode) ** 2 + 4.0 * variance))
    slope = up / touch - down / (1.0 - touch)
    while True:
        step = 0.5 + math.log(1.0 - uniform(stream)) / slope - touch
        if step + touch < 1.0:
            rise = up * math.log1p(step / touch) + down * math.log1p(-step / (1.0 - touch))
            shortfall, u = rise - slope * step, uniform(stream)
            if u < 1.0 + shortfall or u < math.exp(shortfall):
                return touch + step
