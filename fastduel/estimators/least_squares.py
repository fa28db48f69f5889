"""The weighted least-squares preference and its radius, given each group's weight w = 2η − 1.

A group is one evaluator, or several with the same η. Its cell on a pair has n votes, of which the
lower arm won the share p̄. With q = 2p̂ − 1 and d = 2p̄ − 1, and sums over the cells that have votes:

    q = Σ w·d / Σ w²                  each term times n if weighting="counts"
    r = Σ |w|·sqrt(α·ln t / n) / Σ w²

The adaptive α = α₀·(Σ w² / Σ |w|)² turns the radius into sqrt(α₀·ln t)·Σ |w|·n^(−½) / Σ |w|.
A cell that has faded to n < 1 has its terms multiplied by n, so that it leaves the sums gradually.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.cells import add_votes
from fastduel.estimators.estimates import Estimates
from fastduel.estimators.terms import (
    COUNTS,
    SHARES,
    SPREADS,
    add_group_sums,
    begin_pair_sums,
    derive_terms,
    pair_sums,
)
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    absolute,
    divide,
    if_greater,
    like,
    load,
    maximum,
    minimum,
    multiply,
    padded,
    splat,
    splat_like,
    square_root,
    store,
)
from fastduel.kernels.scalars import larger, smaller
from fastduel.kernels.twins import firsts, store_twins
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes

_TOP, _BOTTOM, _RADIUS_TOP, _RADIUS_BOTTOM = range(4)


class Single(NamedTuple):
    """A precision for terms and their sums. Each has a class, since kernels are found by class."""

    noise: float = 1e-6  # a w or a q below this is the rounding error of an exact zero


class Double(NamedTuple):
    noise: float = 1e-12


DTYPES = {Single: np.float32, Double: np.float64}


class LeastSquares(NamedTuple):
    precision: Single | Double
    sums: Floats  # by pair: the top and bottom of q and of r, for `update_one_pair`
    keeps_sums: bool
    # Twins in the precision of the terms, which multiply a sheet's.
    weights: Floats  # by group: w and w²
    sizes: Floats  # by group: |w|, and what the bottom of r sums
    margins: Floats  # by pair: q and q²
    sheet: int  # the one whose twins w and w² multiply in q
    root_alpha: float
    adaptive: bool
    pooled_radius: bool
    limit: float  # q is clipped to ±limit


def new_least_squares(
    sizes: Sizes,
    options: Mapping[str, Any],
    precision: Single | Double,
    keeps_sums: bool,
    clip: bool = True,
) -> LeastSquares:
    dtype = DTYPES[type(precision)]
    return LeastSquares(
        precision=precision,
        sums=buffer((4, padded(sizes.pairs))),
        keeps_sums=keeps_sums,
        weights=buffer((padded(sizes.evaluators), 2), dtype),
        sizes=buffer((padded(sizes.evaluators), 2), dtype),
        margins=buffer((padded(sizes.pairs), 2), dtype),
        sheet=COUNTS if options["weighting"] == "counts" else SHARES,
        root_alpha=math.sqrt(options["alpha"]),
        adaptive=options["alpha_rule"] == "adaptive",
        pooled_radius=options["radius"] == "pooled",
        limit=1.0 if clip else math.inf,
    )


@inlined
def clipped(lanes: Floats, limit: float) -> Floats:
    return maximum(minimum(lanes, splat_like(lanes, limit)), splat_like(lanes, -limit))


@inlined
def count_in_cell(
    fit: LeastSquares, terms: Any, cell: int, lead: float
) -> tuple[float, float, float, float]:
    """Add a vote to a cell, and return the changes in the twins that q and r sum."""
    add_votes(terms.planes, cell, 1.0, lead)
    share, presence, spread = derive_terms(terms, cell, False)
    if fit.sheet == COUNTS:
        return lead, 1.0, spread, presence
    return share, presence, spread, presence


@inlined
def update_one_pair(
    fit: LeastSquares,
    estimates: Estimates,
    pair: int,
    weight: float,
    changes: tuple[float, float, float, float],
) -> None:
    """Move a pair's sums and estimates by the `changes` that `count_in_cell` returned."""
    signal, mass, spread, presence = changes
    square, size, sums, noise = weight * weight, abs(weight), fit.sums, fit.precision.noise
    top = sums[_TOP, pair] + weight * signal
    bottom = sums[_BOTTOM, pair] + square * mass
    radius_top = sums[_RADIUS_TOP, pair] + size * spread
    radius_bottom = sums[_RADIUS_BOTTOM, pair] + (size if fit.adaptive else square) * presence
    sums[_TOP, pair], sums[_BOTTOM, pair] = top, bottom
    sums[_RADIUS_TOP, pair], sums[_RADIUS_BOTTOM, pair] = radius_top, radius_bottom
    estimates.evidence[pair] += square
    if bottom > noise * noise:
        margin = larger(smaller(top * (1.0 / bottom), fit.limit), -fit.limit)
        # Rules ask who is ahead, so a tie must not drift off zero.
        estimates.margin[pair] = margin if abs(margin) > noise else 0.0
        if fit.pooled_radius:
            estimates.width[pair] = fit.root_alpha / math.sqrt(estimates.votes[pair])
        else:
            estimates.width[pair] = radius_top * (fit.root_alpha / radius_bottom)


@inlined
def set_weights(fit: LeastSquares, weight: Floats, start: int, w: Floats) -> None:
    """Store some lanes of w. The sums below rely on the twins that this keeps."""
    store(weight, start, w)
    square, size = multiply(w, w), absolute(w)
    store_twins(fit.weights, start, w, square)
    store_twins(fit.sizes, start, size, size if fit.adaptive else square)


@inlined
def set_all_weights(fit: LeastSquares, weight: Floats) -> None:
    for start in range(0, weight.size, LANES):
        set_weights(fit, weight, start, like(fit.weights, load(weight, start)))


@inlined
def sum_margins(fit: LeastSquares, terms: Any) -> None:
    """Set the top and bottom of every q, from which `update_one_pair` goes on."""
    sheet = terms.sheets[fit.sheet]
    begin_pair_sums(terms, sheet, fit.weights)
    for start in range(0, len(fit.margins), LANES):
        top, bottom = pair_sums(terms, sheet, fit.weights, start)
        store(fit.sums[_TOP], start, top)
        store(fit.sums[_BOTTOM], start, bottom)


@inlined
def _set_margins(fit: LeastSquares, start: int, top: Floats, bottom: Floats) -> None:
    """Store some lanes of q = top/bottom."""
    zero, noise = splat_like(top, 0.0), splat_like(top, fit.precision.noise)
    q = if_greater(bottom, multiply(noise, noise), clipped(divide(top, bottom), fit.limit), zero)
    store_twins(fit.margins, start, q, multiply(q, q))


@inlined
def publish_margins(fit: LeastSquares, margin: Floats, sign: float) -> None:
    """Copy `sign` times q to where rules read it. They ask who is ahead, so a tie stays a tie."""
    zero, noise = splat_like(fit.margins, 0.0), splat_like(fit.margins, fit.precision.noise)
    for start in range(0, margin.size, LANES):
        q = firsts(load(fit.margins, 2 * start), load(fit.margins, 2 * start + LANES))
        store(margin, start, if_greater(absolute(q), noise, multiply(q, splat_like(q, sign)), zero))


@inlined
def fit_margins(fit: LeastSquares, terms: Any, margin: Floats) -> None:
    """Fit every pair's q, and keep its sums. The terms must be doubles, as those are."""
    sum_margins(fit, terms)
    for start in range(0, margin.size, LANES):
        _set_margins(fit, start, load(fit.sums[_TOP], start), load(fit.sums[_BOTTOM], start))
    publish_margins(fit, margin, 1.0)


@inlined
def sweep(fit: LeastSquares, terms: Any, sums: Floats) -> None:
    """Fit every pair's q, and put each group's Σ q·d and Σ q² in `sums`, a tile at a time."""
    sheet, pairs, stop = terms.sheets[fit.sheet], len(fit.margins), 0
    fill_lanes(sums, 0.0)
    begin_pair_sums(terms, sheet, fit.weights)
    while stop < pairs:
        first, stop = stop, min(stop + terms.tile, pairs)
        for start in range(first, stop, LANES):
            top, bottom = pair_sums(terms, sheet, fit.weights, start)
            _set_margins(fit, start, top, bottom)
        add_group_sums(terms, sheet, fit.margins, first, stop, sums)


@inlined
def fit_widths(fit: LeastSquares, terms: Any, estimates: Estimates, with_evidence: bool) -> None:
    """Set every pair's radius over sqrt(ln t), and Σ n·w² if it is wanted."""
    noise = fit.precision.noise
    if with_evidence or fit.pooled_radius:
        sheet, floor = terms.sheets[COUNTS], splat_like(fit.weights, noise * noise)
        begin_pair_sums(terms, sheet, fit.weights)
        for start in range(0, len(fit.margins), LANES):
            evidence = pair_sums(terms, sheet, fit.weights, start)[1]
            store(estimates.evidence, start, evidence)
            if fit.pooled_radius:
                width = divide(splat(fit.root_alpha), square_root(load(estimates.votes, start)))
                store(estimates.width, start, if_greater(evidence, floor, width, splat(math.inf)))
    if fit.pooled_radius:
        return
    sheet = terms.sheets[SPREADS]
    floor = splat_like(sheet, noise if fit.adaptive else noise * noise)
    begin_pair_sums(terms, sheet, fit.sizes)
    for start in range(0, len(fit.margins), LANES):
        top, bottom = pair_sums(terms, sheet, fit.sizes, start)
        # Dividing first keeps pairs tied whose cells have one vote each, whatever their weights.
        width = multiply(divide(top, bottom), splat_like(top, fit.root_alpha))
        store(estimates.width, start, if_greater(bottom, floor, width, splat_like(top, math.inf)))
        if fit.keeps_sums:
            store(fit.sums[_RADIUS_TOP], start, top)
            store(fit.sums[_RADIUS_BOTTOM], start, bottom)
