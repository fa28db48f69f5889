"""The replicates of one policy at one point, read a piece at a time."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastduel.storage.headers import PolicyRecord
from fastduel.storage.migrations.engines import behaves_differently
from fastduel.storage.parts import Chunk, read_row_groups
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import MAX_HORIZON, InputError, whole
from fastduel.support.formats import MANIFEST_FILE

REGRETS = ("cumulative_average_regret", "cumulative_weak_regret")
_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Series:
    keys: dict[str, Any]  # the policy's label, and a sweep's axes
    settings: dict[str, Any]  # of the experiment
    policy: PolicyRecord
    wanted: int  # replicates
    chunks: list[Chunk]
    skipped: int = 0  # the first replicates, which were spent on tuning
    moot: tuple[str, ...] = ()  # tuned options whose values all gave it the same runs

    @property
    def done(self) -> int:
        return sum(chunk.stop - max(chunk.start, self.skipped) for chunk in self.chunks)

    @property
    def missing(self) -> int:
        return self.wanted - self.skipped - self.done

    @property
    def engines(self) -> set[int]:
        return {chunk.engine_version for chunk in self.chunks}

    @property
    def is_outdated(self) -> bool:
        """Whether its policy now behaves differently than when these runs were made."""
        return any(behaves_differently(self.policy, engine) for engine in self.engines)

    @property
    def rounds(self) -> Ints:
        return np.array(self.settings["checkpoints"], np.int64)


class Piece(NamedTuple):
    series: Series
    replicates: range
    grids: dict[str, Floats]  # each [replicate, checkpoint], with NaN for null


def pieces(group: Iterable[Series], columns: Sequence[str]) -> Iterator[Piece]:
    """Yield every chunk in order. Many are read at once, since opening a part is slow."""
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
    by_source: dict[Path | int, list[int]] = {}
    for place, (_, chunk) in enumerate(batch):
        source = chunk.source if isinstance(chunk.source, Path) else place
        by_source.setdefault(source, []).append(place)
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
            kept = range(max(chunk.start, series.skipped), chunk.stop)
            grids = {
                name: own[row:end].reshape(shape)[-len(kept) :] for name, own in arrays.items()
            }
            found[place], row = Piece(series, kept, grids), end
    return (found[place] for place in range(len(batch)))


def _checkpoint(series: Series, at: int | None) -> int:
    if at is None:
        return -1
    rounds = series.rounds
    nearest = np.argsort(abs(rounds - whole("at", at, 1, MAX_HORIZON)), kind="stable")[:2]
    if rounds[nearest[0]] != at:
        known = " or ".join(map(str, sorted(rounds[nearest])))
        raise InputError(
            f"round {at:,.0f} was not recorded; use a checkpoint such as {known}, or run again "
            f"with checkpoints=[{at:.0f}]"
        )
    return int(nearest[0])


def final_values(
    groups: Sequence[Sequence[Series]], columns: Sequence[str], at: int | None = None
) -> Iterator[tuple[Ints, Floats]]:
    """Yield each group's replicates, and their values[column, replicate] at `at` or the horizon."""
    stream = pieces(itertools.chain(*groups), columns)
    for group in groups:
        replicates, values = [], []
        for series, own, grids in itertools.islice(stream, sum(len(one.chunks) for one in group)):
            replicates.append(np.arange(own.start, own.stop))
            values.append(np.array([grid[:, _checkpoint(series, at)] for grid in grids.values()]))
        yield np.concatenate(replicates), np.concatenate(values, axis=1)


class Sample(NamedTuple):
    """One metric at one round."""

    replicates: Ints
    values: Floats


def sample_of(group: Sequence[Series], metric: str) -> Sample:
    ((replicates, values),) = final_values([group], [metric])
    return Sample(replicates, values[0])


def samples_of(group: Sequence[Series], metric: str, at: int | None = None) -> dict[Series, Sample]:
    found = final_values([[series] for series in group], [metric], at)
    return {one: Sample(own, rows[0]) for one, (own, rows) in zip(group, found, strict=True)}


def standard_error(values: Floats) -> float | None:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def student(count: int, level: float = 0.95) -> float:
    """Return the half-width of Student's interval for a mean of `count`, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + level) / 2)) if count > 1 else 0.0


class MeanCurve(NamedTuple):
    rounds: Ints
    mean: Floats
    reach: Floats  # of the 95% interval; 0 for a single replicate
    deviation: Floats  # the standard deviation of the runs


def mean_curve(series: Series, metric: str) -> MeanCurve:
    """Return the mean over replicates. Pieces merge by Chan's formula, so the variance is exact."""
    rounds, count = series.rounds, 0
    mean, squares = np.zeros(len(rounds)), np.zeros(len(rounds))
    for piece in pieces([series], [metric]):
        grid = piece.grids[metric]
        shift, total = grid.mean(axis=0) - mean, count + len(grid)
        squares += len(grid) * (grid.var(axis=0) + shift**2 * count / total)
        mean += shift * len(grid) / total
        count = total
    deviation = np.sqrt(squares / max(1, count - 1))
    return MeanCurve(rounds, mean, student(count) * deviation / math.sqrt(count), deviation)
