"""Arrivals as a kernel reads them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastduel.kernels.filling import copy_into
from fastduel.kernels.jit import inlined
from fastduel.problems.arrivals import Arrivals, arrival_shares
from fastduel.support.arrays import Floats, Ints

_ORDER, _KEEP = range(2)  # places in `ArrivalTable.used`


class ArrivalTable(NamedTuple):
    """Evaluators come in `order`, or by weights, or uniformly if neither is used."""

    evaluators: int
    used: Ints  # how much of `order`, and of `keep`, holds in this phase
    order: Ints
    keep: Floats  # Walker's alias method: keep a uniform pick with this chance, else its alias
    alias: Ints


@lru_cache(maxsize=4)
def arrival_table(arrivals: Arrivals, evaluators: int) -> ArrivalTable:
    order, keep, alias = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64)
    if arrivals.kind == "round-robin":
        order = np.arange(evaluators, dtype=np.int64)
    elif arrivals.kind == "sequence":
        order = np.array(arrivals.values, np.int64)
    elif arrivals.kind in ("weights", "zipf"):
        keep, alias = _alias_table(arrival_shares(arrivals, evaluators))
    return ArrivalTable(evaluators, np.array([order.size, keep.size], np.int64), order, keep, alias)


def _alias_table(shares: Floats) -> tuple[Floats, Ints]:
    keep, alias = (shares * len(shares)).tolist(), list(range(len(shares)))
    light = [index for index in alias if keep[index] < 1]
    heavy = [index for index in alias if keep[index] >= 1]
    while light and heavy:
        short, donor = light.pop(), heavy[-1]
        alias[short] = donor
        keep[donor] -= 1 - keep[short]
        if keep[donor] < 1:
            light.append(heavy.pop())
    return np.array(keep), np.array(alias, np.int64)


def room_for(tables: Sequence[ArrivalTable]) -> ArrivalTable:
    """Allocate a table that any of these can be copied into."""
    evaluators, *arrays = zip(*tables, strict=True)
    return ArrivalTable(evaluators[0], *(np.zeros_like(max(same, key=len)) for same in arrays))


@inlined
def copy_arrivals(source: ArrivalTable, target: ArrivalTable) -> None:
    copy_into(target.used, source.used)
    copy_into(target.order, source.order)
    copy_into(target.keep, source.keep)
    copy_into(target.alias, source.alias)


@inlined
def arrive(table: ArrivalTable, t: int, luck: float) -> int:
    if table.used[_ORDER]:
        return table.order[(t - 1) % table.used[_ORDER]]
    point = luck * table.evaluators
    evaluator = int(point)
    if table.used[_KEEP] and point - evaluator >= table.keep[evaluator]:
        return table.alias[evaluator]
    return evaluator
