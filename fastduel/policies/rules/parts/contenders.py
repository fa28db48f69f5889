"""Keep the arms that upper bounds have not ruled out, for RUCB and double Thompson sampling.

With the scale s = sqrt(ln t), U[c,j] = p̂ + width·s reaches ½ at s = (½ − p̂)/width, its **release**.
Until then c has a sure loss to j. Those change only at a vote or a release, so in few rounds.
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import ALL_PAIRS, Estimates, preference, width
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    if_greater,
    largest,
    load,
    minimum,
    multiply,
    padded,
    splat,
    total,
)
from fastduel.kernels.scalars import smaller
from fastduel.policies.rule import Menu
from fastduel.support.arrays import Floats, Ints, Record, buffer, record
from fastduel.support.sizes import Sizes


class Contenders(NamedTuple):
    release: Floats  # [c, j]
    losses: Ints  # by arm: its sure losses
    earliest: Floats  # by arm: no release comes before this
    arms: Ints  # those with the fewest sure losses
    status: Record  # `fresh` if the releases are up to date, and `listed` if `arms` is


def new_contenders(sizes: Sizes) -> Contenders:
    return Contenders(
        buffer((sizes.arms, padded(sizes.arms))),
        buffer(sizes.arms, np.int64),
        buffer(sizes.arms),
        buffer(sizes.arms, np.int64),
        record(scale=float, earliest=float, count=int, fewest=int, fresh=bool, listed=bool),
    )


@inlined
def reset_contenders(contenders: Contenders) -> None:
    contenders.status[0]["fresh"] = False


@inlined
def _release(estimates: Estimates, c: int, j: int) -> float:
    return (0.5 - preference(estimates, c, j)) / width(estimates, c, j)


@inlined
def _move_release(contenders: Contenders, c: int, j: int, release: float) -> None:
    status = contenders.status[0]
    before, after = contenders.release[c, j] > status["scale"], release > status["scale"]
    contenders.release[c, j] = release
    if before != after:
        contenders.losses[c] += 1 if after else -1
        status["listed"] = False
    if after:
        contenders.earliest[c] = smaller(release, contenders.earliest[c])
        status["earliest"] = smaller(release, status["earliest"])


@inlined
def update_contenders(
    contenders: Contenders, estimates: Estimates, first: int, second: int, changed: int
) -> None:
    if changed == ALL_PAIRS:
        contenders.status[0]["fresh"] = False
    elif contenders.status[0]["fresh"]:
        release = _release(estimates, first, second)
        _move_release(contenders, first, second, release)
        _move_release(contenders, second, first, -release)


@inlined
def _count_losses(contenders: Contenders, menu: Menu, c: int, scale: float) -> None:
    losses, earliest = splat(0.0), splat(math.inf)
    for start in range(0, menu.penalty.size, LANES):
        release = add(load(contenders.release[c], start), load(menu.penalty, start))
        losses = add(losses, if_greater(release, splat(scale), splat(1.0), splat(0.0)))
        earliest = minimum(if_greater(release, splat(scale), release, splat(math.inf)), earliest)
    contenders.losses[c] = total(losses)
    contenders.earliest[c] = -largest(multiply(earliest, splat(-1.0)))


@inlined
def list_contenders(contenders: Contenders, estimates: Estimates, menu: Menu, scale: float) -> int:
    """List the arms on the menu with the fewest sure losses to others on it, and count them."""
    status, whole_menu = contenders.status[0], menu.arms.size == estimates.arms
    stale = not (status["fresh"] and whole_menu)
    if stale:
        for high in range(1, estimates.arms):
            for low in range(high):
                release = _release(estimates, low, high)
                contenders.release[low, high], contenders.release[high, low] = release, -release
    if stale or scale >= status["earliest"]:
        status["earliest"], status["listed"] = math.inf, False
        for c in menu.arms:
            if stale or scale >= contenders.earliest[c]:
                _count_losses(contenders, menu, c, scale)
            status["earliest"] = smaller(contenders.earliest[c], status["earliest"])
    if not status["listed"]:
        fewest, count = estimates.arms, 0
        for c in menu.arms:
            if contenders.losses[c] < fewest:
                fewest, count = contenders.losses[c], 0
            if contenders.losses[c] == fewest:
                contenders.arms[count] = c
                count += 1
        status["fewest"], status["count"], status["listed"] = fewest, count, True
    status["scale"], status["fresh"] = scale, whole_menu
    return status["count"]
