"""Each evaluator's likelihood as a function of w = 2η − 1, given the pairs' margins q.

A vote y = ±1 has chance (1 + y·w·q)/2. A y in between, such as a tie's 0, is (1 + y)/2 of a win
and the rest of a loss, and a row of weight n is n votes. The likelihood is taken at 32
Gauss-Legendre nodes, on a window that narrows as the evaluator's evidence grows.
"""

import math
from typing import Any, NamedTuple

from fastduel.kernels.choice import larger, smaller
from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    divide,
    load,
    multiply,
    multiply_add,
    splat,
    square_root,
    store,
    total,
)
from fastduel.support.arrays import Floats, Ints

NODES, DEGREE = 2 * LANES, 16
_VOTES_PER_LOG = 32  # so few factors cannot underflow


class Rows(NamedTuple):
    """The votes, by evaluator."""

    starts: Ints
    place: Any  # in `margins`
    lead: Floats
    weight: Floats
    margins: Floats


@Kernel
def find_peaks(rows: Rows, peak: Floats, least: Floats) -> None:
    """Fill in about the likeliest w, by Fisher scoring, and Σ q², the least information."""
    starts, pair, lead, weight, margins = rows
    for evaluator in range(starts.size - 1):
        w = 0.0
        for step in range(3):
            slope, information = 0.0, 1e-12
            for vote in range(starts[evaluator], starts[evaluator + 1]):
                q = margins[pair[vote]]
                scaled = weight[vote] * q / (1.0 - w * w * q * q)
                slope += scaled * (lead[vote] - w * q)
                information += scaled * q
            if step == 0:
                least[evaluator] = information
            w = larger(smaller(w + slope / information, 0.999), -0.999)
        peak[evaluator] = w


@inlined
def _multiply_votes(
    rows: Rows, start: int, stop: int, nodes: Floats, products: Floats, logs: Floats
) -> bool:
    """Π (1 + y·w·q) at each node. Rows that are not whole votes go into `logs`; says if any did."""
    one, any_logs = splat(1.0), False
    low_w, high_w, low, high = load(nodes, 0), load(nodes, LANES), one, one
    for row in range(start, stop):
        q, y, n = rows.margins[rows.place[row]], rows.lead[row], rows.weight[row]
        if n == 1.0 and abs(y) == 1.0:
            low = multiply(low, multiply_add(low_w, splat(q * y), one))
            high = multiply(high, multiply_add(high_w, splat(q * y), one))
        elif n == 1.0 and y == 0.0:
            low = multiply(
                low, square_root(multiply_add(multiply(low_w, low_w), splat(-q * q), one))
            )
            high = multiply(
                high, square_root(multiply_add(multiply(high_w, high_w), splat(-q * q), one))
            )
        else:
            any_logs = True
            for node in range(NODES):
                won, lost = math.log(1.0 + nodes[node] * q), math.log(1.0 - nodes[node] * q)
                logs[node] += 0.5 * n * (won + lost + y * (won - lost))
    store(products, 0, low)
    store(products, LANES, high)
    return any_logs


@Kernel
def find_heights(
    rows: Rows,
    low: Floats,
    high: Floats,
    tempering: Floats,
    rule: Floats,
    logs: Floats,
    nodes: Floats,
    height: Floats,
    log_scales: Floats,
) -> None:
    """Fill in the nodes, and likelihood^(1/tempering)·width, over exp(`log_scales`).

    `rule` holds the points and widths on [0, 2]. An evaluator with few votes needs no logarithms.
    """
    for m in range(low.size):
        start, stop, half = rows.starts[m], rows.starts[m + 1], 0.5 * (high[m] - low[m])
        for at in range(0, NODES, LANES):
            store(nodes[m], at, multiply_add(load(rule[0], at), splat(half), splat(low[m])))
            store(logs, at, splat(0.0))
        end, top = min(start + _VOTES_PER_LOG, stop), 0.0
        if (
            _multiply_votes(rows, start, end, nodes[m], height[m], logs)
            or end < stop
            or tempering[m] != 1.0
        ):
            for first in range(end, stop + _VOTES_PER_LOG, _VOTES_PER_LOG):
                for node in range(NODES):
                    logs[node] += math.log(height[m, node] + 1e-300)
                if first >= stop:
                    break
                _multiply_votes(
                    rows, first, min(first + _VOTES_PER_LOG, stop), nodes[m], height[m], logs
                )
            top = -math.inf
            for node in range(NODES):
                top = larger(logs[node], top)
            for node in range(NODES):
                height[m, node] = math.exp((logs[node] - top) / tempering[m])
        for at in range(0, NODES, LANES):
            store(height[m], at, multiply(load(height[m], at), load(rule[1], at)))
        log_scales[m] = top / tempering[m] + math.log(half)


@inlined
def _odds_and_base(nodes: Floats, height: Floats, half: int) -> tuple[Any, Any]:
    """η/(1 − η), and (1 − η)^16 times the height."""
    w = load(nodes, half)
    base = multiply_add(w, splat(-0.5), splat(0.5))
    odds = divide(multiply_add(w, splat(0.5), splat(0.5)), base)
    for _ in range(4):
        base = multiply(base, base)
    return odds, multiply(base, load(height, half))


@Kernel
def bernstein_sums(nodes: Floats, height: Floats, out: Floats) -> None:
    """out[evaluator, k] = Σ height·η^k·(1 − η)^(16 − k), over the nodes."""
    for m in range(len(nodes)):
        low_odds, low = _odds_and_base(nodes[m], height[m], 0)
        high_odds, high = _odds_and_base(nodes[m], height[m], LANES)
        for k in range(DEGREE + 1):
            out[m, k] = total(add(low, high))
            low, high = multiply(low, low_odds), multiply(high, high_odds)


@Kernel
def bernstein_mixture(nodes: Floats, height: Floats, shares: Floats, out: Floats) -> None:
    """out = height·Σ shares[k]·η^k·(1 − η)^(16 − k), scaled to add up to 1."""
    for m in range(len(nodes)):
        low_odds, low_base = _odds_and_base(nodes[m], height[m], 0)
        high_odds, high_base = _odds_and_base(nodes[m], height[m], LANES)
        low = high = splat(0.0)
        for k in range(DEGREE, -1, -1):
            low = multiply_add(low, low_odds, splat(shares[k]))
            high = multiply_add(high, high_odds, splat(shares[k]))
        low, high = multiply(low, low_base), multiply(high, high_base)
        scale = splat(1.0 / total(add(low, high)))
        store(out[m], 0, multiply(low, scale))
        store(out[m], LANES, multiply(high, scale))


@Kernel
def expected_slopes(rows: Rows, nodes: Floats, mass: Floats, out: Floats) -> None:
    """Add each vote's E[w·(y − w·q) / (1 − w²q²)], the slope in q, to out[place]."""
    one = splat(1.0)
    for m in range(len(nodes)):
        low, high = load(nodes[m], 0), load(nodes[m], LANES)
        low_top, high_top = multiply(low, load(mass[m], 0)), multiply(high, load(mass[m], LANES))
        for row in range(rows.starts[m], rows.starts[m + 1]):
            q, y = rows.margins[rows.place[row]], splat(rows.lead[row])
            low_mean, high_mean = multiply(low, splat(-q)), multiply(high, splat(-q))
            low_spread = multiply_add(low_mean, multiply(low, splat(q)), one)
            high_spread = multiply_add(high_mean, multiply(high, splat(q)), one)
            # Both halves over one denominator, since dividing is slow.
            top = multiply(multiply(low_top, add(y, low_mean)), high_spread)
            top = multiply_add(multiply(high_top, add(y, high_mean)), low_spread, top)
            out[rows.place[row]] += rows.weight[row] * total(
                divide(top, multiply(low_spread, high_spread))
            )
