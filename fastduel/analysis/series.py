"""The replicates of one policy at one point, read a piece at a time."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import InputError
from fastduel.support.formats import MANIFEST_FILE
from fastduel.sweeps.parts import Chunk, read_row_groups

REGRETS = ("cumulative_average_regret", "cumulative_weak_regret")
_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Series:
    keys: dict[str, Any]  # the policy's label, and a sweep's axes
    settings: dict[str, Any]  # of the experiment
    policy: dict[str, Any]  # its record
    wanted: int  # replicates
    chunks: list[Chunk]

    @property
    def done(self) -> int:
        return sum(chunk.stop - chunk.start for chunk in self.chunks)

    @property
    def rounds(self) -> Ints:
        return np.array(self.settings["checkpoints"], np.int64)


class Piece(NamedTuple):
    series: Series
    replicates: range
    grids: dict[str, Floats]  # each [replicate, checkpoint], with NaN for null


def pieces(group: Iterable[Series], columns: Sequence[str]) -> Iterator[Piece]:
    """Every chunk in order. Many are read at once, since opening a part is slow."""
    batch, rows = [], 0
    for series in group:
        for chunk in series.chunks:
            batch.append((series, chunk))
            rows += (chunk.stop - chunk.start) * len(series.settings["checkpoints"])
            if rows >= _ROWS_AT_ONCE:
                yield from _read(batch, columns)
                batch, rows = [], 0
    yield from _read(batch, columns)


def _read(batch: list[tuple[Series, Chunk]], columns: Sequence[str]) -> Iterator[Piece]:
    by_source: dict[int, list[int]] = {}
    for place, (_, chunk) in enumerate(batch):
        by_source.setdefault(id(chunk.source), []).append(place)
    found = {}
    for places in by_source.values():
        table, row = batch[places[0]][1].source, 0
        if isinstance(table, Path):
            table = read_row_groups(table, [batch[place][1].row_group for place in places], columns)
        present, absent = table.column_names, np.broadcast_to(np.nan, len(table))
        arrays = {name: table[name].to_numpy() if name in present else absent for name in columns}
        for place in places:
            series, chunk = batch[place]
            shape = chunk.stop - chunk.start, len(series.settings["checkpoints"])
            if (end := row + shape[0] * shape[1]) > len(table):
                raise InputError(
                    f"the checkpoints in {MANIFEST_FILE} do not match its parts; restore it"
                )
            grids = {name: values[row:end].reshape(shape) for name, values in arrays.items()}
            found[place], row = Piece(series, range(chunk.start, chunk.stop), grids), end
    return (found[place] for place in range(len(batch)))


def final_values(
    groups: Sequence[Sequence[Series]], columns: Sequence[str]
) -> Iterator[tuple[Ints, Floats]]:
    """For each group: the replicates, and their values at the horizon as [column, replicate]."""
    stream = pieces(itertools.chain(*groups), columns)
    for group in groups:
        replicates, values = [], []
        for _, own, grids in itertools.islice(stream, sum(len(series.chunks) for series in group)):
            replicates.append(np.arange(own.start, own.stop))
            values.append(np.array([grid[:, -1] for grid in grids.values()]))
        yield np.concatenate(replicates), np.concatenate(values, axis=1)


def finals_of(group: Sequence[Series], metric: str) -> tuple[Ints, Floats]:
    ((replicates, values),) = final_values([group], [metric])
    return replicates, values[0]


def standard_error(values: Floats) -> float | None:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


class MeanCurve(NamedTuple):
    rounds: Ints
    mean: Floats
    error: Floats  # standard error; 0 for a single replicate


def mean_curve(series: Series, metric: str) -> MeanCurve:
    """Pieces are merged by Chan's formula, which keeps the variance exact."""
    rounds, count = series.rounds, 0
    mean, squares = np.zeros(len(rounds)), np.zeros(len(rounds))
    for piece in pieces([series], [metric]):
        grid = piece.grids[metric]
        shift, total = grid.mean(axis=0) - mean, count + len(grid)
        squares += len(grid) * (grid.var(axis=0) + shift**2 * count / total)
        mean += shift * len(grid) / total
        count = total
    return MeanCurve(rounds, mean, np.sqrt(squares / max(1, count * (count - 1))))
