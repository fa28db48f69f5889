"""Kernels for each evaluator's likelihood as a function of w = 2η − 1.

A vote y = ±1 on a duel with margin q has chance (1 + y·w·q)/2. A y in between is (1 + y)/2 of a
win and the rest of a loss, and a row of weight n is n votes. The likelihood is taken at 32 evenly
spaced nodes from −1 to 1, so one vector holds the hostile nodes and another the honest ones.
"""

import math
from typing import Any, NamedTuple

from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.lanes import LANES, divide, load, multiply, multiply_add, splat, store, total
from fastduel.kernels.scalars import larger
from fastduel.support.arrays import Floats, Ints

NODES = 2 * LANES
_VOTES_PER_PRODUCT = 24  # so few factors cannot underflow


class Rows(NamedTuple):
    """The votes, sorted by evaluator."""

    starts: Ints  # each evaluator's first row
    place: Any  # each row's index in `margins`
    lead: Floats
    weight: Floats
    margins: Floats


@inlined
def _multiply_votes(
    rows: Rows, start: int, stop: int, nodes: Floats, products: Floats, logs: Floats
) -> bool:
    """Store Π (1 + y·w·q) for the single, whole votes, and add the other rows' logs to `logs`.

    Returns whether there were any other rows.
    """
    one, used_logs = splat(1.0), False
    hostile, honest = one, one
    for row in range(start, stop):
        q, y, n = rows.margins[rows.place[row]], rows.lead[row], rows.weight[row]
        if n == 1.0 and abs(y) == 1.0:
            hostile = multiply(hostile, multiply_add(load(nodes, 0), splat(q * y), one))
            honest = multiply(honest, multiply_add(load(nodes, LANES), splat(q * y), one))
        elif n > 0.0:
            used_logs = True
            for node in range(NODES):
                # The nodes are symmetric, so a win at w is as likely as a loss at −w.
                won = 0.5 * n * math.log(1.0 + nodes[node] * q)
                logs[node] += (1.0 + y) * won
                logs[NODES - 1 - node] += (1.0 - y) * won
    store(products, 0, hostile)
    store(products, LANES, honest)
    return used_logs


@Kernel
def find_heights(
    rows: Rows, nodes: Floats, tempering: Floats, logs: Floats, height: Floats, log_scales: Floats
) -> None:
    """Fill in `height` so that height·exp(log_scale) = likelihood^(1/tempering).

    `logs` is scratch space. An evaluator with few votes needs no logarithms, which are slow.
    """
    for m in range(tempering.size):
        start, stop = rows.starts[m], rows.starts[m + 1]
        store(logs, 0, splat(0.0))
        store(logs, LANES, splat(0.0))
        end = min(start + _VOTES_PER_PRODUCT, stop)
        used_logs = _multiply_votes(rows, start, end, nodes, height[m], logs)
        log_scales[m] = 0.0
        if end == stop and tempering[m] == 1.0 and not used_logs:
            continue
        while True:
            for node in range(NODES):
                logs[node] += math.log(height[m, node])
            if end == stop:
                break
            start, end = end, min(end + _VOTES_PER_PRODUCT, stop)
            _multiply_votes(rows, start, end, nodes, height[m], logs)
        top = -math.inf
        for node in range(NODES):
            top = larger(logs[node], top)
        for node in range(NODES):
            height[m, node] = math.exp((logs[node] - top) / tempering[m])
        log_scales[m] = top / tempering[m]


@inlined
def _mean_ratio(nodes: Floats, mass: Floats, a: float, start: int) -> float:
    """Return Σ mass·w/(1 + a·w) over the half of the nodes that begins at `start`."""
    w = load(nodes, start)
    return total(divide(multiply(w, load(mass, start)), multiply_add(w, splat(a), splat(1.0))))


@Kernel
def add_judgements(rows: Rows, nodes: Floats, mass: Floats, votes: Floats, leads: Floats) -> None:
    """Add, by place, the expected number of judgements behind the votes, and their total lead.

    An evaluator judges the duel with chance |w|, reverses that judgement if w < 0, and otherwise
    tosses a coin. `mass[m]` is the distribution of evaluator m's w over the nodes.
    """
    for m in range(len(mass)):
        for row in range(rows.starts[m], rows.starts[m + 1]):
            place = rows.place[row]
            for side in (1.0, -1.0):
                count = 0.5 * rows.weight[row] * (1.0 + side * rows.lead[row])
                if count > 0.0:
                    agreement = side * rows.margins[place]
                    true = (1.0 + agreement) * _mean_ratio(nodes, mass[m], agreement, LANES)
                    lie = (agreement - 1.0) * _mean_ratio(nodes, mass[m], agreement, 0)
                    votes[place] += count * (true + lie)
                    leads[place] += count * side * (true - lie)


@Kernel
def find_held_out_weights(
    rows: Rows, nodes: Floats, mass: Floats, tempering: Floats, weights: Floats
) -> None:
    """Fill in, for each row, its evaluator's mean w by their other votes alone.

    The vote gave `mass` a factor 1 + a·w. With S = E[w/(1 + a·w)], the mean without it is
    S/(1 − a·S).
    """
    for m in range(len(mass)):
        for row in range(rows.starts[m], rows.starts[m + 1]):
            share = min(rows.weight[row], 1.0) / tempering[m]
            a = share * rows.lead[row] * rows.margins[rows.place[row]]
            honest = _mean_ratio(nodes, mass[m], a, LANES)
            mean = honest + _mean_ratio(nodes, mass[m], a, 0)
            weights[row] = mean / (1.0 - a * mean)
