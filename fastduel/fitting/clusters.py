"""Columns, such as the prompt, that group votes which share their errors."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fastduel.fitting.design import Design, cells_of
from fastduel.fitting.tastes import shared_by_arm
from fastduel.readers.votes.log import Votes, groupings_of
from fastduel.readers.votes.table import BLANK
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown

_FEWEST_VALUES = 10
_SHOWN = 0.02  # the p-value at which errors count as shared, divided among the columns


class Clusters(NamedTuple):
    name: str
    of_row: Any  # for each of the design's rows
    was_found: bool  # whether the log showed it, and no user named it

    def size(self) -> int:
        return int(np.count_nonzero(np.bincount(self.of_row)))


def named_clusters(votes: Votes, design: Design, name: str) -> Clusters:
    clusters = Clusters(name, votes.codes(name)[design.rows], False)
    if clusters.size() == 1:
        raise InputError(f"the column {shown(name)} has one value; cluster= needs two or more")
    return clusters


def _with_blanks_apart(codes: Any) -> Any:
    is_blank = codes == BLANK
    return np.where(is_blank, codes.max() + np.cumsum(is_blank, dtype=np.int32), codes)


def find_clusters(
    votes: Votes, design: Design, q: Floats, taken: Collection[Any]
) -> Clusters | None:
    """Find the unused column whose groups share the most error, if any shows that it does."""
    columns = {
        name: codes[design.rows]
        for name, codes, _, is_time in groupings_of(votes)
        if name not in taken
        and not is_time
        and np.count_nonzero(np.bincount(codes[codes != BLANK])) >= _FEWEST_VALUES
    }
    best, most = None, 0.0
    for name, codes in columns.items():
        groups = _with_blanks_apart(codes)
        cells = cells_of(groups, design.low[design.pair], design.high[design.pair])
        found, sizes = shared_by_arm(design, cells, q), cells.members @ design.weight
        shared = found.variance * (sizes @ (sizes - 1))
        if found.p_value < _SHOWN / len(columns) and shared > most:
            best, most = Clusters(name, groups, True), shared
    return best


def design_effects(design: Design, residual: Floats) -> Floats:
    """Return how many times clustering multiplies the variance of each evaluator's Σ residual."""
    if design.cluster is None:
        return np.ones(design.evaluators)
    centred = residual - design.evaluator_means(residual)[design.evaluator]
    cells = cells_of(design.evaluator, design.cluster)
    sums = cells.members @ (design.weight * centred)
    groups = np.bincount(cells.owner, minlength=design.evaluators)
    together = np.bincount(cells.owner, sums**2, design.evaluators) * groups / (groups - 1).clip(1)
    return np.maximum(1, together / (design.by_evaluator(centred**2) + 1e-12))
