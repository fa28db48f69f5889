"""Votes counted in cells, one for each group of evaluators and pair of arms.

Only cells that have votes are held, so their number grows with the votes and not with the crowd.
"""

from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.fading import faded
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index
from fastduel.kernels.random import scramble
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes

# A plane holds one number for every cell: its votes n, or its wins − losses.
VOTES, LEAD = range(2)
PLANES = 2
# Sums by group: Σ q·d and Σ q².
AGREEMENT, INFORMATION = range(2)


class SparseCells(NamedTuple):
    planes: Floats  # [plane, cell], in order of first vote
    group: Any
    pair: Any
    table: Any  # open addressing: a cell's number plus 1, or 0 if free
    used: Ints
    pairs: int
    hashed: bool  # false if the table has a slot for every possible cell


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
    return sparse_table(sizes.evaluators, sizes.pairs, sizes.votes, PLANES)


@inlined
def add_votes(planes: Floats, cell: int, votes: float, lead: float) -> None:
    planes[VOTES, cell] += votes
    planes[LEAD, cell] += lead


@inlined
def fade_cell(planes: Floats, source: int, target: int, factor: float) -> None:
    planes[VOTES, target] = votes = faded(planes[VOTES, source], factor)
    planes[LEAD, target] = factor * planes[LEAD, source] if votes > 0.0 else 0.0


@inlined
def clear_cells(cells: SparseCells) -> None:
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


@inlined
def fade_cells(cells: SparseCells, factor: float) -> None:
    """Multiply the votes by `factor`. Cells that vanish are given up, so the others may move."""
    for cell in range(cells.used[0]):  # the table may be far too large to clear as a whole
        slot = _first_slot(cells, int(cells.group[cell]), int(cells.pair[cell]))
        while cells.table[slot]:
            cells.table[slot] = 0
            slot = slot + 1 if slot + 1 < cells.table.size else 0
    kept = 0
    for cell in range(cells.used[0]):
        fade_cell(cells.planes, cell, kept, factor)
        if cells.planes[VOTES, kept] > 0.0:
            group, pair = int(cells.group[cell]), int(cells.pair[cell])
            cells.group[kept], cells.pair[kept] = group, pair
            cells.table[_slot_of(cells, group, pair)] = kept + 1
            kept += 1
    cells.used[0] = kept


@inlined
def locate(cells: SparseCells, group: int, pair: int) -> int:
    """Return a cell's place in the planes, making the cell if it is new."""
    slot = _slot_of(cells, group, pair)
    if not cells.table[slot]:
        cell = cells.used[0]
        cells.used[0] = cells.table[slot] = cell + 1
        cells.group[cell], cells.pair[cell] = group, pair
        for plane in range(len(cells.planes)):
            cells.planes[plane, cell] = 0.0
    return known_index(int(np.int64(cells.table[slot])) - 1)
