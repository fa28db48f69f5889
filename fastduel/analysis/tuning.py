"""Choosing option values on some replicates, and keeping the others to score them."""

import dataclasses
import math
import warnings
from typing import Any

import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.selection import axes_named, options_among
from fastduel.analysis.series import Sample, Series, samples_of
from fastduel.analysis.statistics import Group, Mean, grouped, mean_of, nan_as_none
from fastduel.support.checks import MAX_REPLICATES, InputError, whole


class Tuning:
    """Choose on the first replicates, so that the rest give a fair score."""

    def __init__(
        self, data: Dataset, option: Any, metric: str, sign: int, share: float, at: int | None
    ) -> None:
        swept = options_among(data.planned, data.keys.names[1:])
        if not swept:
            raise InputError(
                "no option of a policy was swept; list its values in the spec, as in "
                "'options': {'alpha': [0.5, 1, 2]}"
            )
        self.data, self.metric = data, metric
        self.options = axes_named("option", option, swept) or swept
        if data.unfinished_note():
            raise InputError("tuning needs every run; finish the sweep, or filter() what is whole")
        self.first = max(series.skipped for series in data.series)
        fewest = min(series.wanted for series in data.series)
        count = whole("the replicates to tune on", fewest - self.first, 2, MAX_REPLICATES)
        self.cut = self.first + min(count - 1, max(1, round(share * count)))
        if count < (most := max(series.done for series in data.series)):
            warnings.warn(
                f"some series have only {count:,} replicates and others {most:,}, so all are tuned "
                f"on the first {self.cut - self.first:,}; run the same number of each",
                stacklevel=4,
            )
        self.axes = [key for key in data.keys.names if key not in self.options]
        self.samples = samples_of(data.series, metric, at)
        self.chosen = [self._best(own, sign) for own in grouped(data.series, self.axes).values()]

    def _mean(self, series: Series, *, held_out: bool) -> Mean:
        replicates, values = self.samples[series]
        kept = (replicates >= self.cut) == held_out
        return mean_of(Sample(replicates[kept], values[kept]), self.metric)

    def _best(self, candidates: Group, sign: int) -> Series:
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
        rows, names = [], [self.metric, f"{self.metric}_se", f"{self.metric}_in_tuning"]
        for series in self.chosen:
            score, trial = self._mean(series, held_out=True), self._mean(series, held_out=False)
            numbers = map(nan_as_none, [score.value, score.error, trial.value])
            row = dict(zip(names, numbers, strict=True))
            rows.append({**series.keys, "replicates": score.replicates, **row})
        return self.data.table(rows, [*self.axes, *self.options], ["replicates"], names)

    def held_out(self) -> Dataset:
        """Return the chosen series, without the tuned axes or the replicates that chose them."""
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
        return dataclasses.replace(self.data, planned=group, keys=keys, notes=notes, tuned=tuned)
