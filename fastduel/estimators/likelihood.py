"""Each evaluator's likelihood as a function of w = 2η − 1, given the pairs' margins q.

A vote y = ±1 has chance (1 + y·w·q)/2. A tie, y = 0, is half of each. The likelihood is taken at
32 Gauss-Legendre nodes, on a window that narrows as the evaluator's evidence grows.
"""

import math
from typing import Any

from fastduel.kernels.choice import larger, smaller
from fastduel.kernels.jit import Kernel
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

NODES = 2 * LANES
_VOTES_PER_LOG = 32  # so few factors cannot underflow


@Kernel
def find_peaks(
    starts: Ints, pair: Any, lead: Any, margins: Floats, peak: Floats, least: Floats
) -> None:
    """Fill in about the likeliest w, by Fisher scoring, and Σ q², the least information."""
    for evaluator in range(starts.size - 1):
        w = 0.0
        for step in range(3):
            slope, information = 0.0, 1e-12
            for vote in range(starts[evaluator], starts[evaluator + 1]):
                q = margins[pair[vote]]
                scaled = q / (1.0 - w * w * q * q)
                slope += scaled * (lead[vote] - w * q)
                information += scaled * q
            if step == 0:
                least[evaluator] = information
            w = larger(smaller(w + slope / information, 0.999), -0.999)
        peak[evaluator] = w


@Kernel
def log_likelihoods(
    starts: Ints,
    pair: Any,
    lead: Any,
    margins: Floats,
    nodes: Floats,
    products: Floats,
    out: Floats,
) -> None:
    """Add Σ ln(1 + y·w·q) to out[evaluator, node]."""
    one = splat(1.0)
    for evaluator in range(starts.size - 1):
        stop = starts[evaluator + 1]
        for first in range(starts[evaluator], stop, _VOTES_PER_LOG):
            for half in range(0, NODES, LANES):
                w, product = load(nodes[evaluator], half), one
                for vote in range(first, min(first + _VOTES_PER_LOG, stop)):
                    # The square of the factor, which needs no branch for a tie.
                    q, y = margins[pair[vote]], lead[vote]
                    up = multiply_add(w, splat(q * (y + (y == 0))), one)
                    down = multiply_add(w, splat(q * (y - (y == 0))), one)
                    product = multiply(product, square_root(multiply(up, down)))
                store(products, half, product)
            for node in range(NODES):
                out[evaluator, node] += math.log(products[node] + 1e-300)


@Kernel
def expected_slopes(
    starts: Ints, pair: Any, lead: Any, margins: Floats, nodes: Floats, mass: Floats, out: Floats
) -> None:
    """Add each vote's E[w·(y − w·q) / (1 − w²q²)], the slope in q, to out[pair]."""
    one = splat(1.0)
    for evaluator in range(starts.size - 1):
        for vote in range(starts[evaluator], starts[evaluator + 1]):
            q, y, sums = margins[pair[vote]], splat(float(lead[vote])), splat(0.0)
            for half in range(0, NODES, LANES):
                w = load(nodes[evaluator], half)
                top = multiply(
                    multiply(w, load(mass[evaluator], half)), multiply_add(w, splat(-q), y)
                )
                sums = add(sums, divide(top, multiply_add(multiply(w, w), splat(-q * q), one)))
            out[pair[vote]] += total(sums)
