"""Votes counted in cells, one for each group of evaluators and pair of arms.

The dense layout holds every cell and sums with vectors. The sparse one holds only cells that have
votes, so its size and its sums grow with the votes and not with the crowd.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.fading import faded
from fastduel.kernels.filling import fill, fill_lanes
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import (
    LANES,
    add_products,
    known_index,
    load,
    multiply,
    multiply_add,
    padded,
    splat,
    store,
    take_four,
)
from fastduel.kernels.random import scramble
from fastduel.kernels.scalars import larger, smaller
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes

# A plane holds one number for every cell.
# The planes are n, wins − losses, d = 2p̄ − 1, 1 if n > 0, and n^(−½).
# Once a cell has faded to less than one vote, its last three planes are multiplied by n.
VOTES, LEAD, MARGIN, SEEN, WIDTH = range(5)
_PLANES = 5
# Rows of sums by group: Σ q·d and Σ q².
AGREEMENT, INFORMATION = range(2)


class DenseCells(NamedTuple):
    planes: Floats  # [plane, (block of LANES pairs, group, lane)]
    partial: Floats  # [group, (a, b), 4]: `sum_by_group` before its last sum
    groups: int
    pairs: int  # padded


class SparseCells(NamedTuple):
    planes: Floats  # [plane, cell], in order of first vote
    group: Any
    pair: Any
    table: Any  # open addressing: a cell's number plus 1, or 0 if free
    used: Ints
    pairs: int
    hashed: bool  # false if the table has a slot for every possible cell


def dense_cells(sizes: Sizes) -> DenseCells:
    groups, pairs = sizes.evaluators, padded(sizes.pairs)
    return DenseCells(buffer((_PLANES, groups * pairs)), buffer(padded(8 * groups)), groups, pairs)


def sparse_table(groups: int, pairs: int, most: int, planes: int) -> SparseCells:
    """Return room for `most` of the cells. With no planes, it only numbers them."""
    possible = groups * pairs
    capacity = max(1, min(possible, most))
    slots = 1 << (2 * capacity - 1).bit_length()
    return SparseCells(
        planes=buffer((planes, capacity)),
        group=buffer(capacity, np.uint32),
        pair=buffer(capacity, np.uint32),
        table=buffer(min(slots, possible), np.uint32),
        used=buffer(1, np.int64),
        pairs=pairs,
        hashed=slots < possible,
    )


def sparse_cells(sizes: Sizes) -> SparseCells:
    return sparse_table(sizes.evaluators, sizes.pairs, sizes.votes, _PLANES)


def is_sparse(sizes: Sizes) -> bool:
    """Say whether most cells must stay empty, or their number may grow."""
    return sizes.growing or sizes.evaluators * sizes.pairs > max(4096, 3 * sizes.votes)


def fastest_cells(sizes: Sizes) -> DenseCells | SparseCells:
    return sparse_cells(sizes) if is_sparse(sizes) else dense_cells(sizes)


@method
def clear_cells(cells: Any) -> None:
    """Forget all votes."""


@method
def fade_cells(cells: Any, factor: float) -> None:
    """Multiply every cell's votes by `factor`. Sparse cells may move."""


@method
def locate(cells: Any, group: int, pair: int) -> int:
    """Return a cell's place in the planes, making the cell if it is new."""
    raise NotImplementedError


@method
def sum_by_pair(
    cells: Any, plane_a: int, x: Floats, out_a: Floats, plane_b: int, y: Floats, out_b: Floats
) -> None:
    """Set out_a[p] = Σ x[g]·a[g,p] and out_b[p] = Σ y[g]·b[g,p], over groups g."""


@method
def sum_by_group(
    cells: Any, plane_a: int, plane_b: int, q: Floats, out_a: Floats, out_b: Floats
) -> None:
    """Set out_a[g] = Σ q[p]·a[g,p] and out_b[g] = Σ q[p]²·b[g,p], over pairs p."""


@method
def add_pair_terms(
    cells: Any, plane_a: int, plane_b: int, pair: int, q: float, sign: float, out: Floats
) -> bool:
    """Add `sign` times one pair's terms of `sum_by_group` to the rows of `out`, if it is cheap."""
    raise NotImplementedError


@inlined
def add_votes(planes: Floats, cell: int, votes: float, lead: float) -> tuple[float, float]:
    """Add votes to a cell, and return the changes in its margin and width."""
    votes += planes[VOTES, cell]
    lead += planes[LEAD, cell]
    inverse = 1.0 / votes  # the one division need not wait for the outcome, nor for the root
    margin, width = lead * inverse, math.sqrt(votes) * inverse
    changes = margin - planes[MARGIN, cell], width - planes[WIDTH, cell]
    planes[VOTES, cell], planes[LEAD, cell], planes[SEEN, cell] = votes, lead, 1.0
    planes[MARGIN, cell], planes[WIDTH, cell] = margin, width
    return changes


@inlined
def _fade_cell(planes: Floats, source: int, target: int, factor: float) -> None:
    votes = faded(planes[VOTES, source], factor)
    lead = factor * planes[LEAD, source] if votes > 0.0 else 0.0
    inverse = 1.0 / larger(votes, 1.0)
    planes[VOTES, target], planes[LEAD, target] = votes, lead
    planes[SEEN, target] = smaller(votes, 1.0)
    planes[MARGIN, target], planes[WIDTH, target] = lead * inverse, math.sqrt(votes) * inverse


@implements(fade_cells, DenseCells)
def _fade_dense(cells: DenseCells, factor: float) -> None:
    for cell in range(cells.planes.shape[1]):
        _fade_cell(cells.planes, cell, cell, factor)


@implements(clear_cells, DenseCells)
def _clear_dense(cells: DenseCells) -> None:
    fill_lanes(cells.planes, 0.0)


@implements(locate, DenseCells)
def _locate_dense(cells: DenseCells, group: int, pair: int) -> int:
    return known_index((pair & -LANES) * cells.groups + group * LANES + (pair & (LANES - 1)))


@inlined
def sum_block(
    a: Floats, x: Floats, b: Floats, y: Floats, start: int, groups: int
) -> tuple[Floats, Floats]:
    """Return `sum_by_pair` for the block of pairs that begins at `start`."""
    sum_a = sum_b = splat(0.0)
    for group in range(groups):
        offset = start * groups + group * LANES
        sum_a = multiply_add(splat(x[group]), load(a, offset), sum_a)
        sum_b = multiply_add(splat(y[group]), load(b, offset), sum_b)
    return sum_a, sum_b


@inlined
def spread_block(a: Floats, b: Floats, q: Floats, start: int, groups: int, partial: Floats) -> None:
    """Add one block's terms of `sum_by_group` to `partial`, which `collect_groups` totals."""
    squares = multiply(q, q)
    for group in range(groups):
        offset = start * groups + group * LANES
        add_products(partial, 8 * group, q, load(a, offset))
        add_products(partial, 8 * group + 4, squares, load(b, offset))


@inlined
def collect_groups(partial: Floats, groups: int, out_a: Floats, out_b: Floats) -> None:
    for group in range(groups):
        out_a[group] = take_four(partial, 8 * group)
        out_b[group] = take_four(partial, 8 * group + 4)


@implements(sum_by_pair, DenseCells)
def _sum_dense_by_pair(
    cells: DenseCells,
    plane_a: int,
    x: Floats,
    out_a: Floats,
    plane_b: int,
    y: Floats,
    out_b: Floats,
) -> None:
    a, b = cells.planes[plane_a], cells.planes[plane_b]
    for start in range(0, cells.pairs, LANES):
        sum_a, sum_b = sum_block(a, x, b, y, start, cells.groups)
        store(out_a, start, sum_a)
        store(out_b, start, sum_b)


@implements(sum_by_group, DenseCells)
def _sum_dense_by_group(
    cells: DenseCells, plane_a: int, plane_b: int, q: Floats, out_a: Floats, out_b: Floats
) -> None:
    a, b = cells.planes[plane_a], cells.planes[plane_b]
    for start in range(0, cells.pairs, LANES):
        spread_block(a, b, load(q, start), start, cells.groups, cells.partial)
    collect_groups(cells.partial, cells.groups, out_a, out_b)


@implements(add_pair_terms, DenseCells)
def _add_dense_pair_terms(
    cells: DenseCells, plane_a: int, plane_b: int, pair: int, q: float, sign: float, out: Floats
) -> bool:
    a, b, first = cells.planes[plane_a], cells.planes[plane_b], locate(cells, 0, pair)
    for group in range(cells.groups):
        cell = known_index(first + group * LANES)
        out[AGREEMENT, group] += sign * q * a[cell]
        out[INFORMATION, group] += sign * q * q * b[cell]
    return True


@implements(clear_cells, SparseCells)
def _clear_sparse(cells: SparseCells) -> None:
    fill(cells.table, 0)
    cells.used[0] = 0


@inlined
def _first_slot(cells: SparseCells, group: int, pair: int) -> int:
    slot = known_index(group * cells.pairs + pair)
    if cells.hashed:
        return int(np.int64(scramble(np.uint64(slot)) & np.uint64(cells.table.size - 1)))
    return slot


@inlined
def _slot_of(cells: SparseCells, group: int, pair: int) -> int:
    """Return the slot of the table that holds this cell, or else the free one where it belongs."""
    slot = _first_slot(cells, group, pair)
    if cells.hashed:
        while cells.table[slot]:
            cell = cells.table[slot] - 1
            if cells.group[cell] == group and cells.pair[cell] == pair:
                break
            slot = (slot + 1) & (cells.table.size - 1)
    return slot


@implements(fade_cells, SparseCells)
def _fade_sparse(cells: SparseCells, factor: float) -> None:
    """Give up the cells that vanish, so that the work follows the half-life, not the run."""
    for cell in range(cells.used[0]):  # the table may be far too large to clear as a whole
        slot = _first_slot(cells, int(cells.group[cell]), int(cells.pair[cell]))
        while cells.table[slot]:
            cells.table[slot] = 0
            slot = slot + 1 if slot + 1 < cells.table.size else 0
    kept = 0
    for cell in range(cells.used[0]):
        _fade_cell(cells.planes, cell, kept, factor)
        if cells.planes[VOTES, kept] > 0.0:
            group, pair = int(cells.group[cell]), int(cells.pair[cell])
            cells.group[kept], cells.pair[kept] = group, pair
            cells.table[_slot_of(cells, group, pair)] = kept + 1
            kept += 1
    cells.used[0] = kept


@implements(locate, SparseCells)
def _locate_sparse(cells: SparseCells, group: int, pair: int) -> int:
    slot = _slot_of(cells, group, pair)
    if not cells.table[slot]:
        cell = cells.used[0]
        cells.used[0] = cells.table[slot] = cell + 1
        cells.group[cell], cells.pair[cell] = group, pair
        for plane in range(len(cells.planes)):
            cells.planes[plane, cell] = 0.0
    return known_index(int(np.int64(cells.table[slot])) - 1)


@implements(sum_by_pair, SparseCells)
def _sum_sparse_by_pair(
    cells: SparseCells,
    plane_a: int,
    x: Floats,
    out_a: Floats,
    plane_b: int,
    y: Floats,
    out_b: Floats,
) -> None:
    a, b = cells.planes[plane_a], cells.planes[plane_b]
    fill_lanes(out_a, 0.0)
    fill_lanes(out_b, 0.0)
    for cell in range(cells.used[0]):
        group, pair = cells.group[cell], cells.pair[cell]
        out_a[pair] += x[group] * a[cell]
        out_b[pair] += y[group] * b[cell]


@implements(sum_by_group, SparseCells)
def _sum_sparse_by_group(
    cells: SparseCells, plane_a: int, plane_b: int, q: Floats, out_a: Floats, out_b: Floats
) -> None:
    a, b = cells.planes[plane_a], cells.planes[plane_b]
    fill_lanes(out_a, 0.0)
    fill_lanes(out_b, 0.0)
    for cell in range(cells.used[0]):
        group, margin = cells.group[cell], q[cells.pair[cell]]
        out_a[group] += margin * a[cell]
        out_b[group] += margin * margin * b[cell]


@implements(add_pair_terms, SparseCells)
def _skip_sparse_pair_terms(
    cells: SparseCells, plane_a: int, plane_b: int, pair: int, q: float, sign: float, out: Floats
) -> bool:
    return False
