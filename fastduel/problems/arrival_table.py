"""Arrivals as a kernel reads them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, uniform
from fastduel.problems.arrivals import Arrivals, arrival_shares
from fastduel.support.arrays import Floats, Ints


class ArrivalTable(NamedTuple):
    """With no arrays, they are uniform."""

    evaluators: int
    order: Ints
    keep: Floats  # Walker's alias method: keep a uniform pick with this chance, else its alias
    alias: Ints


@lru_cache(maxsize=4)
def arrival_table(arrivals: Arrivals, evaluators: int) -> ArrivalTable:
    table = ArrivalTable(evaluators, np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64))
    if arrivals.kind == "uniform":
        return table
    if arrivals.kind == "round-robin":
        return table._replace(order=np.arange(evaluators, dtype=np.int64))
    if arrivals.kind == "sequence":
        return table._replace(order=np.array(arrivals.values, np.int64))
    keep = (arrival_shares(arrivals, evaluators) * evaluators).tolist()
    alias = list(range(evaluators))
    light = [index for index in alias if keep[index] < 1]
    heavy = [index for index in alias if keep[index] >= 1]
    while light and heavy:
        short, donor = light.pop(), heavy[-1]
        alias[short] = donor
        keep[donor] -= 1 - keep[short]
        if keep[donor] < 1:
            light.append(heavy.pop())
    return table._replace(keep=np.array(keep), alias=np.array(alias, np.int64))


@inlined
def arrive(table: ArrivalTable, t: int, stream: Stream) -> int:
    if table.order.size:
        return table.order[(t - 1) % table.order.size]
    point = uniform(stream) * table.evaluators
    evaluator = int(point)
    if table.keep.size and point - evaluator >= table.keep[evaluator]:
        return table.alias[evaluator]
    return evaluator
