"""Choosing option values on some replicates, and keeping the others to score them."""

import dataclasses
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.selection import axes_named, option_of, options_among
from fastduel.analysis.series import Sample, Series, samples_of
from fastduel.analysis.statistics import Group, Mean, grouped, mean_of, nan_as_none
from fastduel.display.text import text_of
from fastduel.policies.rule import SKIP
from fastduel.storage.policy_records import policy_from_record
from fastduel.support.checks import MAX_REPLICATES, InputError, whole
from fastduel.user_code.source import MissingCodeError


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _can_go_further(series: Series, option: str, side: int) -> bool:
    """Say whether the policy accepts a value beyond this series' own, on that side."""
    value = option_of(series, option)
    beyond = value + side if isinstance(value, int) else math.nextafter(value, side * math.inf)
    try:
        policy_from_record(series.policy).with_options(**{option: beyond})
    except MissingCodeError:
        return True
    except InputError:
        return False
    return True


def _shared_axes(data: Dataset, across: Any, swept: list[str]) -> list[str]:
    """Return the axes of the problem along which all points get the same value."""
    points = [axis for axis in data.keys.names[1:] if axis not in swept]
    if isinstance(across, bool):
        return points if across else []
    return axes_named("across", across, points)


class Tuning:
    """Choose on the first replicates, so that the rest give a fair score."""

    def __init__(
        self,
        data: Dataset,
        option: Any,
        across: Any,
        metric: str,
        sign: int,
        share: float,
        at: int | None,
    ) -> None:
        swept = options_among(data.planned, data.keys.names[1:])
        if not swept:
            raise InputError(
                "no option of a policy was swept; list its values in the spec, as in "
                "'options': {'alpha': [0.5, 1, 2]}"
            )
        self.data, self.metric = data, metric
        self.options = axes_named("option", option, swept) or swept
        self.across = _shared_axes(data, across, swept)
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
        self._sign = sign
        self._losses: dict[Series, float] = {}
        self._alike: dict[Series, Group] = {}  # the chosen series, at all points that share a value
        for pool in grouped(data.series, [a for a in self.axes if a not in self.across]).values():
            best = self._best(pool)
            self._alike |= dict.fromkeys(best, best)
        points = grouped(data.series, self.axes).values()
        self.chosen = {one: own for own in points for one in own if one in self._alike}
        self.cautions = list(self._cautions())
        for caution in self.cautions:
            warnings.warn(caution, stacklevel=4)

    def _mean(self, series: Series, *, held_out: bool) -> Mean:
        replicates, values = self.samples[series]
        kept = (replicates >= self.cut) == held_out
        return mean_of(Sample(replicates[kept], values[kept]), self.metric)

    def _loss(self, group: Group) -> float:
        """Return the plain mean of these series' means, with the sign by which less is better."""
        mean = sum(self._mean(series, held_out=False).value for series in group) / len(group)
        return math.inf if math.isnan(mean) else self._sign * mean

    def _best(self, pool: Group) -> Group:
        """Return the series of the best value, one for each point of the pool."""
        label, points = pool[0].keys["policy"], len(grouped(pool, self.across))
        candidates = list(grouped(pool, self.options).values())
        for own in candidates:
            if len(own) < points:
                values = ", ".join(f"{name}={text_of(own[0].keys[name])}" for name in self.options)
                raise InputError(
                    f"policy {label!r} has {values} at only {len(own)} of {points} points; run the "
                    "rest, or filter() down to the values that all points have"
                )
            self._losses |= dict.fromkeys(own, self._loss(own))
        best = min(candidates, key=lambda own: self._losses[own[0]])
        if len(candidates) > 1 and self._losses[best[0]] == math.inf:
            raise InputError(
                f"policy {label!r} has no mean {self.metric} at any value; tune on another "
                "metric, or filter() it out"
            )
        return best

    def _rivals(self, best: Series, option: str) -> Group:
        """Return the other candidates that differ from the chosen one in this option alone."""
        others = [name for name in self.options if name != option]
        alike = grouped(self.chosen[best], others)[tuple(best.keys[name] for name in others)]
        return [series for series in alike if series is not best]

    def _is_moot(self, best: Series, option: str) -> bool:
        return all(self._runs_alike(series, option) for series in self._alike[best])

    def _runs_alike(self, best: Series, option: str) -> bool:
        """Say whether every value gave the same runs, as those of an option that nothing reads do.

        Series share their random numbers, so this holds for users' code too, and for an option that
        another one, or the problem, turns off.
        """
        rivals = self._rivals(best, option)
        if rivals and option == SKIP.name and isinstance(best.keys[option], bool):
            return True  # it draws other random numbers, from the same distribution
        own = self.samples[best].values
        for theirs in (self.samples[series].values for series in rivals):
            count = min(len(own), len(theirs))
            if not np.allclose(own[:count], theirs[:count], rtol=1e-9, atol=0, equal_nan=True):
                return False
        return bool(rivals)

    def _edge(self, best: Series, option: str) -> int:
        """Return 1 if a larger value might be better still, −1 if a smaller one, and else 0."""
        value = option_of(best, option)
        rivals = [one for one in self._rivals(best, option) if _is_number(option_of(one, option))]
        if not _is_number(value) or not rivals:
            return 0
        sides = {1 if value > option_of(series, option) else -1 for series in rivals}
        if len(sides) > 1 or min(self._losses[one] for one in rivals) == self._losses[best]:
            return 0
        (side,) = sides
        return side if _can_go_further(best, option, side) else 0

    def _cautions(self) -> Iterator[str]:
        points = Counter(best.keys["policy"] for best in self.chosen)

        def policies(found: Iterable[Series]) -> str:
            return ", ".join(
                repr(label) if n == points[label] else f"{label!r} at {n} of {points[label]} points"
                for label, n in Counter(best.keys["policy"] for best in found).items()
            )

        for option in self.options:
            moot = [best for best in self.chosen if self._is_moot(best, option)]
            if moot:
                yield (
                    f"{option} makes no difference to the {self.metric} of {policies(moot)}, so no "
                    "value is named as best. The policy may never read it."
                )
            edges = {best: self._edge(best, option) for best in self.chosen}
            for side, end, cure in ((-1, "smallest", "smaller"), (1, "largest", "larger")):
                if found := [best for best in edges if edges[best] == side]:
                    values = " or ".join(dict.fromkeys(text_of(s.keys[option]) for s in found))
                    yield (
                        f"The best {option} for {policies(found)} is {values}, the {end} that was "
                        f"tried. It is at the edge of the grid, so add {cure} values."
                    )

    def _moot_options(self, best: Series) -> tuple[str, ...]:
        return tuple(option for option in self.options if self._is_moot(best, option))

    def table(self) -> pa.Table:
        rows, names = [], [self.metric, f"{self.metric}_se", f"{self.metric}_in_tuning"]
        for series in self.chosen:
            score, trial = self._mean(series, held_out=True), self._mean(series, held_out=False)
            numbers = map(nan_as_none, [score.value, score.error, trial.value])
            row = dict(zip(names, numbers, strict=True))
            keys = series.keys | dict.fromkeys(self._moot_options(series))
            rows.append({**keys, "replicates": score.replicates, **row})
        return self.data.table(rows, [*self.axes, *self.options], ["replicates"], names)

    def held_out(self, call: str) -> Dataset:
        """Return the chosen series, without the tuned axes or the replicates that chose them."""
        group = [
            dataclasses.replace(
                series,
                keys={axis: series.keys[axis] for axis in self.axes},
                chunks=[chunk for chunk in series.chunks if chunk.stop > self.cut],
                skipped=self.cut,
                moot=(*series.moot, *self._moot_options(series)),
            )
            for series in self.chosen
        ]
        note = (
            f"Tuned {', '.join(self.options)} for {self.metric} on replicates {self.first:,} to "
            f"{self.cut - 1:,}, which are left out."
        )
        if self.across:
            note += f" One value serves across {', '.join(self.across)}, by the points' plain mean."
        keys = pa.schema([self.data.keys.field(axis) for axis in self.axes])
        notes = (*self.data.notes, note, *self.cautions)
        tuned = (*self.data.tuned, *self.options)
        found = dataclasses.replace(self.data, planned=group, keys=keys, notes=notes, tuned=tuned)
        return dataclasses.replace(found, tuned_by=(*self.data.tuned_by, call))
