"""Find the opponent of c in RUCB and RCS, which is the j with the largest upper bound U[j,c]."""

import math
from typing import NamedTuple

from fastduel.estimators.estimates import ALL_PAIRS, Estimates, preference, width
from fastduel.kernels.choice import pick_best, shut_place
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    divide,
    if_greater,
    largest,
    load,
    maximum,
    minimum,
    multiply_add,
    padded,
    splat,
    store,
)
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import TIE
from fastduel.policies.rule import IdleStretch, Menu, Vote, rounds_before
from fastduel.support.arrays import Flags, Floats, buffer
from fastduel.support.sizes import Sizes


class Opponents(NamedTuple):
    """This copies the estimates into rows that vectors can read."""

    threat: Floats  # [c, j] = p̂[j,c]
    width: Floats  # [c, j]
    bounds: Floats  # by j: U[j,c] in this round
    fresh: Flags  # whether the copy is up to date
    cap: float


def new_opponents(sizes: Sizes, cap: float) -> Opponents:
    shape = sizes.arms, padded(sizes.arms)
    return Opponents(buffer(shape), buffer(shape), buffer(shape[1]), buffer(1, bool), cap)


@inlined
def reset_opponents(opponents: Opponents) -> None:
    opponents.fresh[0] = False


@inlined
def _copy_pair(opponents: Opponents, estimates: Estimates, i: int, j: int) -> None:
    p = preference(estimates, i, j)
    opponents.threat[j, i], opponents.threat[i, j] = p, 1.0 - p
    opponents.width[j, i] = opponents.width[i, j] = width(estimates, i, j)


@inlined
def update_opponents(opponents: Opponents, estimates: Estimates, vote: Vote, changed: int) -> None:
    if changed == ALL_PAIRS:
        opponents.fresh[0] = False
    else:
        _copy_pair(opponents, estimates, vote.first, vote.second)


@inlined
def _refresh(opponents: Opponents, estimates: Estimates) -> None:
    if not opponents.fresh[0]:
        for high in range(estimates.arms):
            opponents.threat[high, high] = 0.5 - 2.0 * TIE  # an arm may meet itself, but loses ties
            for low in range(high):
                _copy_pair(opponents, estimates, low, high)
        opponents.fresh[0] = True


@inlined
def rounds_unopposed(opponents: Opponents, estimates: Estimates, stretch: IdleStretch) -> int:
    """Count the rounds until some U[j,c] comes within a tie of ½. Until then c meets itself."""
    _refresh(opponents, estimates)
    threat, widths = opponents.threat[stretch.arm], opponents.width[stretch.arm]
    ceiling, zero, latest = splat(3.02 * TIE - 0.5), splat(0.0), splat(-math.inf)
    for start in range(0, threat.size, LANES):
        # Minus the scale at which a bound gets there. The arm's own place has no width.
        width, excess = load(widths, start), add(load(threat, start), ceiling)
        never = if_greater(excess, splat(2.0 * TIE), zero, splat(-math.inf))
        latest = maximum(if_greater(width, zero, divide(excess, width), never), latest)
    scale = -largest(latest)
    return rounds_before(stretch, scale * scale) if scale > 0.0 else -1


@inlined
def pick_opponent(
    opponents: Opponents, estimates: Estimates, menu: Menu, arm: int, scale: float, stream: Stream
) -> int:
    _refresh(opponents, estimates)
    threat, widths, bounds = opponents.threat[arm], opponents.width[arm], opponents.bounds
    for start in range(0, bounds.size, LANES):
        bound = multiply_add(load(widths, start), splat(scale), load(threat, start))
        store(bounds, start, minimum(bound, splat(opponents.cap)))
    if menu.distinct:
        shut_place(bounds, arm)
    return pick_best(bounds, menu.penalty, stream)
