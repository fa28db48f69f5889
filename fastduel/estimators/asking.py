"""Choosing whom to ask. A vote is worth w² of a perfect one, where w = 2η − 1.

The `ask_` functions are prepared calls, so they return their evaluator as a float.
"""

import math
from typing import Any, NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below, normal, uniform
from fastduel.kernels.scalars import larger, smaller
from fastduel.support.arrays import Floats, Ints, Record

_EXPLORING_VISITS = 10


class Asking(NamedTuple):
    now: Record  # its "t" is the round
    offered: Ints  # the evaluators who may be asked
    stream: Stream


@inlined
def anyone(asking: Asking) -> int:
    return asking.offered[below(asking.stream, asking.offered.size)]


@inlined
def best_value(
    estimates: Estimates, asking: Asking, squares: Floats, worth: Floats, is_drawn: bool
) -> int:
    """Return the offered evaluator with the largest w²/cost, breaking ties at random.

    If `is_drawn`, each w comes from a Normal whose mean square is in `squares`, and each value is
    multiplied by its `worth`. Otherwise neither is read.
    """
    best, most, tied = 0, -1.0, 0
    for evaluator in asking.offered:
        w, share = estimates.weight[evaluator], 1.0
        if is_drawn:
            w += math.sqrt(larger(squares[evaluator] - w * w, 0.0)) * normal(asking.stream)
            share = worth[evaluator]
        value = share * smaller(w * w, 1.0) / (estimates.cost[evaluator] + 1e-100)
        if value >= most * (1.0 - 1e-12):
            tied = 1 if value > most * (1.0 + 1e-12) else tied + 1
            if tied == 1 or below(asking.stream, tied) == 0:
                best, most = evaluator, value
    return best


@inlined
def ask_best_known(estimator: Any, asking: Asking) -> float:
    unread = estimator.estimates.weight
    return best_value(estimator.estimates, asking, unread, unread, False)


@inlined
def ask_best_estimated(estimator: Any, asking: Asking) -> float:
    """Ask the best, or with chance 10·M/t anyone, since only comparing shows who is good."""
    if uniform(asking.stream) * asking.now[0]["t"] < _EXPLORING_VISITS * asking.offered.size:
        return anyone(asking)
    return ask_best_known(estimator, asking)


@inlined
def ask_anyone(estimator: Any, asking: Asking) -> float:
    return anyone(asking)
