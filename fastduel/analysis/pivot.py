"""A table for a paper: policies down, an axis or some metrics across, and the best marked."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from fastduel.analysis.comparisons import Standing, signs_of, standings
from fastduel.analysis.selection import Place, options_and_points, split
from fastduel.analysis.series import samples_of
from fastduel.analysis.statistics import Group, grouped, nan_as_none
from fastduel.display.naming import Naming
from fastduel.display.tables import FOR_PROGRAMS, NUMERIC, Markup, format_with_markup
from fastduel.support.checks import InputError

_MOST_COLUMNS = 200
Row = tuple[Any, ...]  # its point, its label and its options


class Column(NamedTuple):
    metric: str
    place: Place
    cells: dict[Row, Standing]


class Pivot:
    """Lay out a comparison. Each point of the other axes is a block of rows, with its own best."""

    def __init__(
        self,
        group: Group,
        across: Sequence[str],
        metrics: Sequence[str],
        at: int | None,
        level: float,
        higher_is_better: Any,
    ) -> None:
        options, self.points = options_and_points(group, without=across)
        self.keys, self.level = [*self.points, "policy", *options], level
        blocks = grouped(group, self.points).values()
        self.rows = [row for block in blocks for row in grouped(block, self.keys)]
        parts = split(group, across)
        if len(parts) * len(metrics) > _MOST_COLUMNS:
            raise InputError(
                f"this table would have {len(parts) * len(metrics):,} columns, and the limit is "
                f"{_MOST_COLUMNS}; narrow {', '.join(across)} with filter()"
            )
        self.columns = []
        self.counts = sorted({series.done for series in group})
        for metric, sign in signs_of(metrics, higher_is_better).items():
            samples = samples_of(group, metric, at)
            for place, own in parts:
                cells: dict[Row, Standing] = {}
                for block in grouped(own, self.points).values():
                    found = standings([samples[one] for one in block], metric, sign, level)
                    rows = (tuple(one.keys[key] for key in self.keys) for one in block)
                    cells |= zip(rows, found, strict=True)
                self.columns.append(Column(metric, place, cells))

    def _headers(self, naming: Naming) -> list[str]:
        """Name each column. A number is shown with its axis, and a name is shown alone."""
        several = len({column.metric for column in self.columns}) > 1
        headers = []
        for metric, place, _ in self.columns:
            parts = naming.place(place)
            if len(place) == 1 and all(isinstance(value, str) for value in place.values()):
                parts = [naming.of(value, axis) for axis, value in place.items()]
            if several or not parts:
                parts.insert(0, naming.metric(metric))
            headers.append(", ".join(parts))
        return headers

    def _cell(self, found: Standing | None, digits: int, errors: bool) -> str:
        if found is None or math.isnan(found.mean.value):
            return "–"
        text = f"{found.mean.value:z,.{digits}f}".replace("-", "−")
        if errors and found.mean.error is not None:
            text += f" ± {found.mean.error:,.{digits}f}"
        is_worse = found.test.get("p_adjusted", 1) < 1 - self.level
        return text if found.is_best or is_worse else f"†{text}"

    def _digits(self, metric: str) -> int:
        """Return the decimals that show two figures of a typical error, or else three of a mean."""
        means = [c.mean for own in self.columns if own.metric == metric for c in own.cells.values()]
        sizes = [mean.error for mean in means if mean.error]
        if not sizes:
            sizes = [abs(mean.value) / 10 for mean in means if abs(mean.value) > 0]
        if not sizes:
            return 0
        return min(8, max(0, 1 - math.floor(math.log10(statistics.median(sizes)))))

    def _for_programs(self) -> pa.Table:
        columns = {key: [row[place] for row in self.rows] for place, key in enumerate(self.keys)}
        for metric, place, cells in self.columns:
            name = ",".join([metric, *(f"{axis}={value}" for axis, value in place.items())])
            means = [cells[row].mean if row in cells else (math.nan, None) for row in self.rows]
            columns[name] = [nan_as_none(mean[0]) for mean in means]
            columns[f"{name},se"] = [mean[1] for mean in means]
        return pa.table(columns)

    def _row_names(self, key: str, naming: Naming, block_starts: set[int]) -> list[str]:
        """Name each row's value of this key. A point is named only in its block's first row."""
        names = []
        for number, row in enumerate(self.rows):
            value = row[self.keys.index(key)]
            is_repeat = key in self.points and number not in block_starts
            names.append("" if value is None or is_repeat else naming.of(value, key))
        return names

    def formatted(self, format: str, naming: Naming, digits: int | None, errors: bool) -> str:
        if format in FOR_PROGRAMS:
            return format_with_markup(self._for_programs(), format, Markup())
        points = [row[: len(self.points)] for row in self.rows]
        rules = [n for n in range(1, len(points)) if points[n] != points[n - 1]]
        fields = [pa.field(naming.of(key), pa.string()) for key in self.keys]
        arrays = [self._row_names(key, naming, {0, *rules}) for key in self.keys]
        bold = []
        shown = {metric: self._digits(metric) for metric in {one.metric for one in self.columns}}
        for header, (metric, _, cells) in zip(self._headers(naming), self.columns, strict=True):
            found = [cells.get(row) for row in self.rows]
            bold += [(row, len(arrays)) for row, one in enumerate(found) if one and one.is_best]
            fields.append(pa.field(header, pa.string(), metadata=NUMERIC))
            decimals = shown[metric] if digits is None else digits
            arrays.append([self._cell(one, decimals, errors) for one in found])
        fewest, most = self.counts[0], self.counts[-1]
        counts = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        cells_hold = "Means ± standard errors" if errors else "Means"
        note = (
            f"{cells_hold} of {counts} replicates. Bold: the best. †: not significantly worse "
            f"(paired t-tests at {100 * (1 - self.level):.3g}%, with Holm's correction)."
        )
        table = pa.Table.from_arrays(arrays, schema=pa.schema(fields))
        return format_with_markup(table, format, Markup(naming.math, bold, rules, note))
