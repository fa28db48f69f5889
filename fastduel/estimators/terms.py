"""What each cell adds to the least-squares sums, laid out for the passes that read it.

A cell's counts are doubles. Its terms are worked out from them afresh at each vote, so they can be
singles without their rounding building up. They come in twins, and a sheet holds one twin for
every cell. With d = 2p̄ − 1, and a presence of 1 if the cell has votes, the sheets hold

    SHARES: (d, presence)        COUNTS: (wins − losses, n)        SPREADS: (n^(−½), presence)

Once a cell has faded to less than one vote, its SHARES and SPREADS are multiplied by n.

The dense layout holds every cell, in blocks of 16 pairs, and sums with vectors. The sparse one
holds only cells that have votes, and sums a twin at a time.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastduel.estimators.cells import (
    LEAD,
    PLANES,
    VOTES,
    SparseCells,
    clear_cells,
    fade_cell,
    fade_cells,
    locate,
    sparse_cells,
)
from fastduel.kernels.filling import fill, fill_lanes
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import (
    LANES,
    add,
    known_index,
    load,
    multiply_add,
    padded,
    splat,
    splat_like,
    store,
)
from fastduel.kernels.scalars import larger, smaller
from fastduel.kernels.twins import add_product, add_totals, firsts, repeated, seconds
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes

SHARES, COUNTS, SPREADS = range(3)
_SHEETS = 3
_TILE_BYTES = 24_000
_ROW = 2 * LANES  # the terms of one group in one block


class DenseTerms(NamedTuple):
    planes: Floats  # [plane, (block, group, lane)]
    sheets: Floats  # [sheet, cell], of twins
    groups: int  # made even
    tile: int  # so many pairs' twins stay in the nearest cache


class SparseTerms(NamedTuple):
    planes: Floats  # those of `cells`
    sheets: Floats  # [sheet, cell], of twins
    cells: SparseCells
    tile: int  # all pairs, since their cells are mixed
    by_pair: Floats  # twins of sums, which are zero between passes
    latest: Ints  # by pair: its newest cell, or −1
    earlier: Ints  # by cell: the one before it on its pair, or −1


def dense_terms(sizes: Sizes, dtype: DTypeLike) -> DenseTerms:
    groups = sizes.evaluators + sizes.evaluators % 2
    cells = groups * padded(sizes.pairs)
    sheets = buffer((_SHEETS, cells, 2), dtype)
    blocks = max(2, _TILE_BYTES // (groups * _ROW * sheets.itemsize))
    return DenseTerms(buffer((PLANES, cells)), sheets, groups, blocks * LANES)


def sparse_terms(sizes: Sizes, dtype: DTypeLike) -> SparseTerms:
    cells = sparse_cells(sizes)
    return SparseTerms(
        planes=cells.planes,
        sheets=buffer((_SHEETS, cells.group.size, 2), dtype),
        cells=cells,
        tile=padded(sizes.pairs),
        by_pair=buffer((padded(sizes.pairs), 2), dtype),
        latest=np.full(sizes.pairs, -1),
        earlier=buffer(cells.group.size, np.int64),
    )


def is_sparse(sizes: Sizes) -> bool:
    """Say whether most cells must stay empty, or their number may grow."""
    return sizes.growing or sizes.evaluators * sizes.pairs > max(4096, 3 * sizes.votes)


def fastest_terms(sizes: Sizes, dtype: DTypeLike) -> DenseTerms | SparseTerms:
    return (sparse_terms if is_sparse(sizes) else dense_terms)(sizes, dtype)


@method
def clear_terms(terms: Any) -> None:
    """Forget all votes."""


@method
def fade_terms(terms: Any, factor: float) -> None:
    """Multiply every cell's votes by `factor`. Sparse cells may move."""


@method
def find_cell(terms: Any, group: int, pair: int) -> int:
    """Return a cell's place in the planes, making the cell if it is new."""
    raise NotImplementedError


@method
def begin_pair_sums(terms: Any, sheet: Floats, by_group: Floats) -> None:
    """Prepare for `pair_sums`, which must then be called once for every block."""


@method
def pair_sums(terms: Any, sheet: Floats, by_group: Floats, start: int) -> tuple[Floats, Floats]:
    """Return both sides of Σ by_group[g]·sheet[g, p] over groups g, for the block's pairs p."""
    raise NotImplementedError


@method
def add_group_sums(
    terms: Any, sheet: Floats, by_pair: Floats, start: int, stop: int, sums: Floats
) -> None:
    """Add Σ by_pair[p]·sheet[g, p] to each twin sums[g], over the pairs p of some whole tiles."""


@method
def add_one_pair(terms: Any, sheet: Floats, pair: int, factor: Floats, sums: Floats) -> None:
    """Add factor[0]·sheet[g, pair] to each twin sums[g]."""


@inlined
def _replace(twin: Floats, side: int, value: float) -> float:
    """Return the change as it was stored, so that a sum of changes gathers no rounding."""
    before = np.float64(twin[side])
    twin[side] = value
    return twin[side] - before


@inlined
def derive_terms(terms: Any, cell: int, is_fading: bool) -> tuple[float, float, float]:
    """Work out a cell's terms from its counts. Return the changes in its d, presence and spread."""
    votes, lead = terms.planes[VOTES, cell], terms.planes[LEAD, cell]
    shares, spreads = terms.sheets[SHARES, cell], terms.sheets[SPREADS, cell]
    # The one division need not wait for the outcome, nor for the root.
    inverse = 1.0 / (larger(votes, 1.0) if is_fading else votes)
    terms.sheets[COUNTS, cell, 0], terms.sheets[COUNTS, cell, 1] = lead, votes
    spreads[1] = presence = smaller(votes, 1.0) if is_fading else 1.0
    share, spread = lead * inverse, math.sqrt(votes) * inverse
    return _replace(shares, 0, share), _replace(shares, 1, presence), _replace(spreads, 0, spread)


@inlined
def sum_by_group(terms: Any, sheet: Floats, by_pair: Floats, sums: Floats) -> None:
    fill_lanes(sums, 0.0)
    add_group_sums(terms, sheet, by_pair, 0, len(by_pair), sums)


@implements(clear_terms, DenseTerms)
def _clear_dense(terms: DenseTerms) -> None:
    fill_lanes(terms.planes, 0.0)
    fill_lanes(terms.sheets, 0.0)


@implements(fade_terms, DenseTerms)
def _fade_dense(terms: DenseTerms, factor: float) -> None:
    for cell in range(terms.planes.shape[1]):
        fade_cell(terms.planes, cell, cell, factor)
        derive_terms(terms, cell, True)


@implements(find_cell, DenseTerms)
def _find_dense(terms: DenseTerms, group: int, pair: int) -> int:
    return known_index((pair & -LANES) * terms.groups + group * LANES + (pair & (LANES - 1)))


@implements(pair_sums, DenseTerms)
def _dense_pair_sums(
    terms: DenseTerms, sheet: Floats, by_group: Floats, start: int
) -> tuple[Floats, Floats]:
    """Sum the even and the odd groups apart, so that an addition need not wait for the last."""
    low = high = next_low = next_high = splat_like(sheet, 0.0)
    for couple in range(terms.groups >> 1):
        row = 2 * (start * terms.groups + couple * _ROW)
        even, odd = repeated(by_group, 2 * couple), repeated(by_group, 2 * couple + 1)
        low = multiply_add(even, load(sheet, row), low)
        high = multiply_add(even, load(sheet, row + LANES), high)
        next_low = multiply_add(odd, load(sheet, row + _ROW), next_low)
        next_high = multiply_add(odd, load(sheet, row + _ROW + LANES), next_high)
    low, high = add(low, next_low), add(high, next_high)
    return firsts(low, high), seconds(low, high)


@implements(add_group_sums, DenseTerms)
def _add_dense_sums(
    terms: DenseTerms, sheet: Floats, by_pair: Floats, start: int, stop: int, sums: Floats
) -> None:
    """Store the sums as whole vectors, since the next step's loads would stall on pieces."""
    found = splat_like(sheet, 0.0)
    for couple in range(terms.groups >> 1):
        place = (couple >> 2) * LANES
        if couple & 3 == 0:
            found = load(sums, place)
        even_low = even_high = odd_low = odd_high = splat_like(sheet, 0.0)
        for block in range(start >> 4, stop >> 4):
            row = (block * terms.groups + 2 * couple) * _ROW
            low, high = load(by_pair, block * _ROW), load(by_pair, block * _ROW + LANES)
            even_low = multiply_add(low, load(sheet, row), even_low)
            even_high = multiply_add(high, load(sheet, row + LANES), even_high)
            odd_low = multiply_add(low, load(sheet, row + _ROW), odd_low)
            odd_high = multiply_add(high, load(sheet, row + _ROW + LANES), odd_high)
        found = add_totals(found, couple & 3, add(even_low, even_high), add(odd_low, odd_high))
        store(sums, place, found)


@implements(add_one_pair, DenseTerms)
def _add_dense_pair(
    terms: DenseTerms, sheet: Floats, pair: int, factor: Floats, sums: Floats
) -> None:
    first = find_cell(terms, 0, pair)
    for group in range(terms.groups):
        add_product(sums, group, factor, 0, sheet, first + group * LANES)


@inlined
def _enlist(terms: SparseTerms, cell: int) -> None:
    pair = terms.cells.pair[cell]
    terms.earlier[cell], terms.latest[pair] = terms.latest[pair], cell


@implements(clear_terms, SparseTerms)
def _clear_sparse(terms: SparseTerms) -> None:
    clear_cells(terms.cells)
    fill(terms.latest, -1)


@implements(fade_terms, SparseTerms)
def _fade_sparse(terms: SparseTerms, factor: float) -> None:
    fade_cells(terms.cells, factor)
    fill(terms.latest, -1)
    for cell in range(terms.cells.used[0]):
        derive_terms(terms, cell, True)
        _enlist(terms, cell)


@implements(find_cell, SparseTerms)
def _find_sparse(terms: SparseTerms, group: int, pair: int) -> int:
    known = terms.cells.used[0]
    cell = locate(terms.cells, group, pair)
    if cell == known:
        _enlist(terms, cell)
        for sheet in range(_SHEETS):
            terms.sheets[sheet, cell, 0] = terms.sheets[sheet, cell, 1] = 0.0
    return cell


@implements(begin_pair_sums, SparseTerms)
def _begin_sparse_sums(terms: SparseTerms, sheet: Floats, by_group: Floats) -> None:
    cells = terms.cells
    for cell in range(cells.used[0]):
        add_product(terms.by_pair, cells.pair[cell], by_group, cells.group[cell], sheet, cell)


@implements(pair_sums, SparseTerms)
def _sparse_pair_sums(
    terms: SparseTerms, sheet: Floats, by_group: Floats, start: int
) -> tuple[Floats, Floats]:
    low, high = load(terms.by_pair, 2 * start), load(terms.by_pair, 2 * start + LANES)
    store(terms.by_pair, 2 * start, splat(0.0))
    store(terms.by_pair, 2 * start + LANES, splat(0.0))
    return firsts(low, high), seconds(low, high)


@implements(add_group_sums, SparseTerms)
def _add_sparse_sums(
    terms: SparseTerms, sheet: Floats, by_pair: Floats, start: int, stop: int, sums: Floats
) -> None:
    cells = terms.cells
    for cell in range(cells.used[0]):
        add_product(sums, cells.group[cell], by_pair, cells.pair[cell], sheet, cell)


@implements(add_one_pair, SparseTerms)
def _add_sparse_pair(
    terms: SparseTerms, sheet: Floats, pair: int, factor: Floats, sums: Floats
) -> None:
    cell = terms.latest[pair]
    while cell >= 0:
        add_product(sums, terms.cells.group[cell], factor, 0, sheet, cell)
        cell = terms.earlier[cell]
