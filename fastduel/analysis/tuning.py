"""Choosing option values on some replicates, and keeping the others to score them."""

import dataclasses
import math
import warnings
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.selection import axes_named, options_among
from fastduel.analysis.series import Sample, Series, samples_of
from fastduel.analysis.statistics import grouped, mean_of
from fastduel.support.checks import InputError, whole


def _options(data: Dataset, given: Any) -> list[str]:
    options = options_among(data.every, data.keys.names[1:])
    if not options:
        raise InputError(
            "no option of a policy was swept; list its values in the spec, as in "
            "'options': {'alpha': [0.5, 1, 2]}"
        )
    return axes_named("option", given, options) or options


class Tuning:
    """The first replicates choose, so the rest have had no say in what they score."""

    def __init__(
        self, data: Dataset, option: Any, metric: str, sign: int, share: float, at: int | None
    ) -> None:
        self.data, self.options, self.metric = data, _options(data, option), metric
        if data.unfinished_note():
            raise InputError("tuning needs every run; finish the sweep, or filter() what is whole")
        self.first = max(series.skipped for series in data.series)
        count = whole(
            "the replicates to tune on", min(s.wanted for s in data.series) - self.first, 2, 10**9
        )
        self.cut = self.first + min(count - 1, max(1, round(share * count)))
        if count < (most := max(series.done for series in data.series)):
            warnings.warn(
                f"some series have only {count:,} replicates and others {most:,}, so all are tuned "
                f"on the first {self.cut - self.first:,}; run the same number of each",
                stacklevel=4,
            )
        self.axes = [key for key in data.keys.names if key not in self.options]
        self.samples = samples_of(data.series, metric, at)
        self.chosen = [
            self._best(candidates, sign) for candidates in grouped(data.series, self.axes).values()
        ]

    def _mean(self, series: Series, *, held_out: bool) -> Any:
        replicates, values = self.samples[series]
        kept = (replicates >= self.cut) == held_out
        return mean_of(Sample(replicates[kept], values[kept]), self.metric)

    def _best(self, candidates: Sequence[Series], sign: int) -> Series:
        def loss(series: Series) -> float:
            mean = self._mean(series, held_out=False).value
            return math.inf if math.isnan(mean) else sign * mean

        best = min(candidates, key=loss)
        if len(candidates) > 1 and loss(best) == math.inf:
            raise InputError(
                f"policy {best.keys['policy']!r} has no mean {self.metric} at any value; tune on "
                "another metric, or filter() it out"
            )
        return best

    def table(self) -> pa.Table:
        rows = []
        for series in self.chosen:
            score, trial = (self._mean(series, held_out=side) for side in (True, False))
            numbers = {
                self.metric: score.value,
                f"{self.metric}_se": score.error,
                f"{self.metric}_in_tuning": trial.value,
            }
            known = {name: None if x != x else x for name, x in numbers.items()}
            rows.append({**series.keys, "replicates": score.replicates, **known})
        return self.data.table(rows, [*self.axes, *self.options], ["replicates"], list(numbers))

    def held_out(self) -> Dataset:
        """The chosen series without the replicates that chose them, or the tuned axes."""
        group = [
            dataclasses.replace(
                series,
                keys={axis: series.keys[axis] for axis in self.axes},
                chunks=[chunk for chunk in series.chunks if chunk.stop > self.cut],
                skipped=self.cut,
            )
            for series in self.chosen
        ]
        note = (
            f"Tuned {', '.join(self.options)} for {self.metric} on replicates {self.first:,} to "
            f"{self.cut - 1:,}, which are left out."
        )
        keys = pa.schema([self.data.keys.field(axis) for axis in self.axes])
        notes = (*self.data.notes, note)
        tuned = (*self.data.tuned, *self.options)
        return dataclasses.replace(self.data, every=group, keys=keys, notes=notes, tuned=tuned)
