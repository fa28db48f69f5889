"""The optimistic opponent of RUCB and RCS: the j with the largest U[j,c]."""

from typing import NamedTuple

from fastduel.estimators.estimates import ALL_PAIRS, Estimates, preference, width
from fastduel.kernels.choice import TIE, pick_best, shut_place
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import LANES, load, minimum, multiply_add, padded, splat, store
from fastduel.kernels.random import Stream
from fastduel.policies.rule import Menu, Vote
from fastduel.support.arrays import Flags, Floats, buffer
from fastduel.support.sizes import Sizes


class Opponents(NamedTuple):
    """The estimates again, as rows that vectors can read."""

    threat: Floats  # [c, j] = p̂[j,c]
    width: Floats
    bounds: Floats
    fresh: Flags
    cap: float


def new_opponents(sizes: Sizes, cap: float) -> Opponents:
    shape = sizes.arms, padded(sizes.arms)
    return Opponents(buffer(shape), buffer(shape), buffer(shape[1]), buffer(1, bool), cap)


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
def pick_opponent(
    opponents: Opponents, estimates: Estimates, menu: Menu, arm: int, scale: float, stream: Stream
) -> int:
    if not opponents.fresh[0]:
        for high in range(estimates.arms):
            opponents.threat[high, high] = 0.5 - 2.0 * TIE  # an arm may meet itself, but loses ties
            for low in range(high):
                _copy_pair(opponents, estimates, low, high)
        opponents.fresh[0] = True
    threat, widths, bounds = opponents.threat[arm], opponents.width[arm], opponents.bounds
    for start in range(0, bounds.size, LANES):
        bound = multiply_add(load(widths, start), splat(scale), load(threat, start))
        store(bounds, start, minimum(bound, splat(opponents.cap)))
    if menu.distinct:
        shut_place(bounds, arm)
    return pick_best(bounds, menu.penalty, stream)
