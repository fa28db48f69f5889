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

from fastduel.estimators.cells import (
    AGREEMENT,
    INFORMATION,
    LEAD,
    MARGIN,
    SEEN,
    VOTES,
    WIDTH,
    DenseCells,
    SparseCells,
    add_votes,
    collect_groups,
    spread_block,
    sum_block,
    sum_by_group,
    sum_by_pair,
)
from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import (
    LANES,
    divide,
    if_greater,
    load,
    maximum,
    minimum,
    multiply,
    padded,
    splat,
    square_root,
    store,
)
from fastduel.kernels.scalars import larger, smaller
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes

# A sum of squared weights below this is the rounding error of an exact zero.
NEGLIGIBLE = 1e-24
_TOP, _BOTTOM, _RADIUS_TOP, _RADIUS_BOTTOM = range(4)
SQUARE, SIZE = range(2)  # rows of `powers`


class LeastSquares(NamedTuple):
    sums: Floats  # by pair: the top and bottom of q and of r
    powers: Floats  # by group: w² and |w|
    signal: int  # the plane that w multiplies in q
    mass: int  # the plane that w² multiplies in q
    root_alpha: float
    adaptive: bool
    pooled_radius: bool
    limit: float  # q is clipped to ±limit


def new_least_squares(sizes: Sizes, options: Mapping[str, Any], clip: bool = True) -> LeastSquares:
    by_counts = options["weighting"] == "counts"
    return LeastSquares(
        sums=buffer((4, padded(sizes.pairs))),
        powers=buffer((2, padded(sizes.evaluators))),
        signal=LEAD if by_counts else MARGIN,
        mass=VOTES if by_counts else SEEN,
        root_alpha=math.sqrt(options["alpha"]),
        adaptive=options["alpha_rule"] == "adaptive",
        pooled_radius=options["radius"] == "pooled",
        limit=1.0 if clip else math.inf,
    )


@inlined
def clipped(lanes: Floats, limit: float) -> Floats:
    return maximum(minimum(lanes, splat(limit)), splat(-limit))


@inlined
def update_one_pair(
    fit: LeastSquares,
    estimates: Estimates,
    planes: Floats,
    cell: int,
    pair: int,
    weight: float,
    lead: float,
) -> None:
    """Add a vote to its cell, and move its pair's sums and estimates by the difference."""
    is_new, by_counts = 1.0 - planes[SEEN, cell], fit.mass == VOTES
    margin_change, width_change = add_votes(planes, cell, 1.0, lead)
    square, size, sums = weight * weight, abs(weight), fit.sums
    top = sums[_TOP, pair] + weight * (lead if by_counts else margin_change)
    bottom = sums[_BOTTOM, pair] + square * (1.0 if by_counts else is_new)
    radius_top = sums[_RADIUS_TOP, pair] + size * width_change
    radius_bottom = sums[_RADIUS_BOTTOM, pair] + (size if fit.adaptive else square) * is_new
    sums[_TOP, pair], sums[_BOTTOM, pair] = top, bottom
    sums[_RADIUS_TOP, pair], sums[_RADIUS_BOTTOM, pair] = radius_top, radius_bottom
    estimates.evidence[pair] += square
    if bottom > NEGLIGIBLE:
        margin = larger(smaller(top * (1.0 / bottom), fit.limit), -fit.limit)
        # Rules ask who is ahead, so a tie must not drift off zero.
        estimates.margin[pair] = margin if abs(margin) > 1e-13 else 0.0
        if fit.pooled_radius:
            estimates.width[pair] = fit.root_alpha / math.sqrt(estimates.votes[pair])
        else:
            estimates.width[pair] = radius_top * (fit.root_alpha / radius_bottom)


@inlined
def set_weights(fit: LeastSquares, weight: Floats, start: int, w: Floats) -> None:
    """Store some lanes of w. The sums below rely on the powers that this keeps."""
    store(weight, start, w)
    store(fit.powers[SQUARE], start, multiply(w, w))
    store(fit.powers[SIZE], start, maximum(w, multiply(w, splat(-1.0))))


@inlined
def sum_margins(fit: LeastSquares, cells: Any, weight: Floats) -> None:
    top, bottom = fit.sums[_TOP], fit.sums[_BOTTOM]
    sum_by_pair(cells, fit.signal, weight, top, fit.mass, fit.powers[SQUARE], bottom)


@inlined
def _margins(top: Floats, bottom: Floats, limit: float) -> Floats:
    return if_greater(bottom, splat(NEGLIGIBLE), clipped(divide(top, bottom), limit), splat(0.0))


@inlined
def fit_margins(fit: LeastSquares, cells: Any, weight: Floats, margin: Floats) -> None:
    sum_margins(fit, cells, weight)
    for start in range(0, margin.size, LANES):
        top, bottom = load(fit.sums[_TOP], start), load(fit.sums[_BOTTOM], start)
        store(margin, start, _margins(top, bottom, fit.limit))


@method
def sweep(cells: Any, fit: LeastSquares, weight: Floats, margin: Floats, sums: Floats) -> None:
    """Fit every pair's q, then put each group's Σ q·d and Σ q² in the rows of `sums`."""


@implements(sweep, SparseCells)
def _sweep_in_turn(
    cells: Any, fit: LeastSquares, weight: Floats, margin: Floats, sums: Floats
) -> None:
    fit_margins(fit, cells, weight, margin)
    sum_by_group(cells, fit.signal, fit.mass, margin, sums[AGREEMENT], sums[INFORMATION])


@implements(sweep, DenseCells)
def _sweep_fused(
    cells: DenseCells, fit: LeastSquares, weight: Floats, margin: Floats, sums: Floats
) -> None:
    """Use each block while it is in the cache, as the next block's division is still under way."""
    a, b, squares = cells.planes[fit.signal], cells.planes[fit.mass], fit.powers[SQUARE]
    for start in range(0, cells.pairs + LANES, LANES):
        if start < cells.pairs:
            top, bottom = sum_block(a, weight, b, squares, start, cells.groups)
            store(margin, start, _margins(top, bottom, fit.limit))
        if start > 0:
            done = start - LANES
            spread_block(a, b, load(margin, done), done, cells.groups, cells.partial)
    collect_groups(cells.partial, cells.groups, sums[AGREEMENT], sums[INFORMATION])


@inlined
def fit_widths(fit: LeastSquares, cells: Any, estimates: Estimates, with_evidence: bool) -> None:
    """Set every pair's radius over sqrt(ln t), and Σ n·w² if it is wanted."""
    squares, sizes = fit.powers[SQUARE], fit.powers[SIZE]
    top, bottom = fit.sums[_RADIUS_TOP], fit.sums[_RADIUS_BOTTOM]
    if with_evidence or fit.pooled_radius:
        sum_by_pair(cells, VOTES, squares, estimates.evidence, SEEN, squares, bottom)
    if fit.pooled_radius:
        for start in range(0, top.size, LANES):
            pooled = divide(splat(fit.root_alpha), square_root(load(estimates.votes, start)))
            informed = if_greater(load(bottom, start), splat(NEGLIGIBLE), pooled, splat(math.inf))
            store(estimates.width, start, informed)
        return
    sum_by_pair(cells, WIDTH, sizes, top, SEEN, sizes if fit.adaptive else squares, bottom)
    floor = splat(math.sqrt(NEGLIGIBLE) if fit.adaptive else NEGLIGIBLE)
    for start in range(0, top.size, LANES):
        below = load(bottom, start)
        ratio = divide(multiply(load(top, start), splat(fit.root_alpha)), below)
        store(estimates.width, start, if_greater(below, floor, ratio, splat(math.inf)))
