"""What the published rules for features share: β, and the optimistic opponent of an arm."""

import math
from collections.abc import Mapping
from typing import Any

from fastduel.estimators.estimates import Estimates
from fastduel.estimators.linear.utilities import utilities, widths_from
from fastduel.kernels.choice import pick_best, shut_place
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import LANES, multiply_add, splat, store
from fastduel.kernels.random import Stream
from fastduel.policies.rule import Menu
from fastduel.support.arrays import Floats
from fastduel.support.settings import Setting, real_number
from fastduel.support.sizes import Sizes

BETA = Setting(
    "beta",
    None,
    real_number(0),
    "the factor β on a pair's width; by default √d, and 3√d for rcdb; >= 0",
)
LINEAR_ESTIMATORS = ("linear", "linear-scores", "known-linear-scores")


def beta_for(sizes: Sizes, options: Mapping[str, Any], multiple: float = 1.0) -> float:
    """Return the option, or else this multiple of √d."""
    if options["beta"] is None:
        return multiple * math.sqrt(sizes.dimension)
    return options["beta"]


@inlined
def hopes_against(estimates: Estimates, arm: int, beta: float, start: int) -> Floats:
    """Return û[j] + β·w[arm, j] for the arms j in the lanes from `start`."""
    widths = widths_from(estimates, arm, start)
    return multiply_add(splat(beta), widths, utilities(estimates, start))


@inlined
def most_hopeful_against(
    estimates: Estimates, menu: Menu, arm: int, beta: float, scratch: Floats, stream: Stream
) -> int:
    """Return the arm j with the most û[j] + β·w[arm, j], which may be `arm` if the menu allows."""
    for start in range(0, scratch.size, LANES):
        store(scratch, start, hopes_against(estimates, arm, beta, start))
    if menu.distinct:
        shut_place(scratch, arm)
    return pick_best(scratch, menu.penalty, stream)
