"""The votes that a refit goes over, each cell of them with its z: the difference in features.

While the arms keep one set of features, a cell holds a group's votes on a pair. Otherwise it holds
one vote.
"""

from typing import NamedTuple

import numpy as np

from fastduel.estimators.cells import (
    PLANES,
    SparseCells,
    add_votes,
    clear_cells,
    locate,
    sparse_table,
)
from fastduel.estimators.estimates import Estimates
from fastduel.estimators.linear.utilities import find_difference
from fastduel.kernels.gaussian import add_multiple, dot
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import padded
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.vote import Vote, lead_of
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes


class Duels(NamedTuple):
    cells: SparseCells  # a cell's `pair` is its row of `differences`
    differences: Floats  # padded rows
    by_pair: bool  # the rows are those of pairs, and not of votes
    heard: Ints


class NormalEquations(NamedTuple):
    """The precision of θ, and that times its mean. Rows are padded."""

    precision: Floats  # its upper triangle
    force: Floats
    covariance: Floats  # scratch


def _sizes_of(sizes: Sizes, groups: int) -> tuple[int, int]:
    """Return the most rows and the most cells."""
    if sizes.has_one_set:
        return sizes.pairs, min(sizes.votes, groups * sizes.pairs)
    return sizes.votes, sizes.votes


def most_cells(sizes: Sizes, groups: int) -> int:
    return _sizes_of(sizes, groups)[1]


def new_duels(sizes: Sizes, groups: int) -> Duels:
    rows, cells = _sizes_of(sizes, groups)
    differences = buffer((rows, padded(sizes.dimension)))
    table = sparse_table(groups, rows, cells, PLANES)
    return Duels(table, differences, sizes.has_one_set, buffer(1, np.int64))


def new_equations(dimension: int) -> NormalEquations:
    square = dimension, padded(dimension)
    return NormalEquations(buffer(square), buffer(square[1]), buffer(square))


def bytes_of_duels(sizes: Sizes, groups: int) -> int:
    rows, cells = _sizes_of(sizes, groups)
    return 8 * rows * padded(sizes.dimension) + 72 * cells


@inlined
def clear_duels(duels: Duels) -> None:
    clear_cells(duels.cells)
    duels.heard[0] = 0


@inlined
def add_duel(duels: Duels, estimates: Estimates, vote: Vote, group: int, weight: float) -> None:
    row = pair_index(vote.first, vote.second) if duels.by_pair else duels.heard[0]
    duels.heard[0] += 1
    find_difference(estimates, vote, duels.differences[row])
    add_votes(duels.cells.planes, locate(duels.cells, group, row), weight, weight * lead_of(vote))


@inlined
def find_log_odds(duels: Duels, theta: Floats, out: Floats) -> None:
    """Set each cell's z·θ."""
    for cell in range(duels.cells.used[0]):
        out[cell] = dot(duels.differences[duels.cells.pair[cell]], theta)


@inlined
def add_observation(equations: NormalEquations, z: Floats, h: float, b: float) -> None:
    """Add h·z·zᵀ to the precision, and b·z to the force."""
    dimension = len(equations.precision)
    for row in range(dimension):
        add_multiple(equations.precision[row], h * z[row], z, row, dimension)
    add_multiple(equations.force, b, z, 0, dimension)
