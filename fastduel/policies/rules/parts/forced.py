"""Force duels on the pairs whose estimates are too weak to trust."""

import math

from fastduel.estimators.estimates import Estimates, evidence, preference
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import smaller
from fastduel.support.arrays import Ints
from fastduel.support.settings import Setting, real_number

FORCED = Setting("forced", 3.0, real_number(0), "scales the duels that every pair must have")


@inlined
def forced_pair(
    estimates: Estimates, arms: Ints, least: float, closest: float, rng: Stream
) -> tuple[int, int]:
    """Return a pair with less evidence than `least` or with |p̂ − ½| < `closest`, or (−1, −1).

    It is a random one, so that a delayed vote holds up no other pair.
    """
    first, second, due = -1, -1, 0
    for pair in range(estimates.arms * (estimates.arms - 1) // 2):  # a quick look, for most rounds
        if estimates.evidence[pair] < least or abs(estimates.margin[pair]) < 2.0 * closest:
            due += 1
    if due:
        due = 0
        for place in range(arms.size):
            for other in arms[:place]:
                is_close = abs(preference(estimates, other, arms[place]) - 0.5) < closest
                if is_close or evidence(estimates, other, arms[place]) < least:
                    due += 1
                    if below(rng, due) == 0:
                        first, second = other, arms[place]
    return first, second


@inlined
def least_evidence(estimates: Estimates) -> float:
    least = math.inf
    for pair in range(estimates.arms * (estimates.arms - 1) // 2):
        least = smaller(estimates.evidence[pair], least)
    return least
