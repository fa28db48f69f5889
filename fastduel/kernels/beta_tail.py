"""The chance that a Beta draw is above ½."""

import math

from fastduel.kernels.choice import larger, smaller
from fastduel.kernels.jit import inlined


@inlined
def chance_above_half(a: float, b: float) -> float:
    """For Beta(a ≥ 1, b ≥ 1). The smaller tail, with s = min(a, b) and l = max(a, b), is

    2^−(s+l) / (l·B(s, l)) · Σ over n ≥ 0 of  Π over i < n of  (s + l + i) / (2·(l + 1 + i))
    """
    small, large = smaller(a, b), larger(a, b)
    both, term, series, step = a + b, 1.0, 1.0, 0.0
    while term > 1e-12 * series:
        term *= (both + step) / (2.0 * (large + 1.0 + step))
        series += term
        step += 1.0
    log_front = math.lgamma(both) - math.lgamma(small) - math.lgamma(large + 1.0)
    tail = math.exp(log_front - both * math.log(2.0)) * series
    return tail if a < b else 1.0 - tail
