"""A table for a paper: policies down, an axis or some metrics across, and the best marked."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from fastduel.analysis.comparisons import median_standings, signs_of, standings
from fastduel.analysis.selection import Place, options_and_points, split
from fastduel.analysis.series import Sample, samples_of
from fastduel.analysis.statistics import Group, grouped
from fastduel.display.naming import Naming
from fastduel.display.stacked import is_too_wide, stacked_latex
from fastduel.display.tables import FOR_PROGRAMS, NUMERIC, Markup, format_with_markup
from fastduel.support.checks import InputError

_MOST_COLUMNS = 200
Row = tuple[Any, ...]  # its point, its label and its options


class Cell(NamedTuple):
    value: float  # a mean or a median; not finite if there is none
    spread: tuple[Any, ...]  # the mean's standard error, or the two quartiles
    is_best: bool
    test: dict[str, Any]


class Column(NamedTuple):
    metric: str
    place: Place
    cells: dict[Row, Cell]


def _number(value: float, digits: int) -> str:
    return f"{value:z,.{digits}f}".replace("-", "−").replace("inf", "∞")


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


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
        of_medians: bool,
    ) -> None:
        self.of_medians = of_medians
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
                cells: dict[Row, Cell] = {}
                for block in grouped(own, self.points).values():
                    found = self._cells([samples[one] for one in block], metric, sign)
                    rows = (tuple(one.keys[key] for key in self.keys) for one in block)
                    cells |= zip(rows, found, strict=True)
                self.columns.append(Column(metric, place, cells))

    def _cells(self, samples: Sequence[Sample], metric: str, sign: int) -> list[Cell]:
        if self.of_medians:
            medians = median_standings(samples, metric, sign)
            return [
                Cell(median, (low, high), best, test) for (low, median, high), best, test in medians
            ]
        means = standings(samples, metric, sign, self.level)
        return [Cell(one.mean.value, (one.mean.error,), one.is_best, one.test) for one in means]

    def _headers(self, naming: Naming, stacked: bool) -> tuple[str, list[str]]:
        """Return a title for all the columns, which only a stacked table has, and each one's name.

        A number is shown with its axis, and a name is shown alone.
        """
        several = len({column.metric for column in self.columns}) > 1
        axes = list(self.columns[0].place)
        title = [naming.of(axes[0])] if stacked and len(axes) == 1 else []
        headers = []
        for metric, place, _ in self.columns:
            parts = naming.place(place)
            if len(place) == 1 and (title or isinstance(place[axes[0]], str)):
                parts = [
                    naming.of(value, axis) for axis, value in place.items() if value is not None
                ]
            if several or not parts:
                name = naming.metric(metric)
                parts.insert(0, name.removeprefix("cumulative ") if stacked else name)
            if self.of_medians and not stacked:
                parts.insert(0, "median")
            headers.append(", ".join(parts))
        if self.of_medians and stacked:
            title.insert(0, "median")
        return ", by ".join(title), headers

    def _value(self, cell: Cell | None, digits: int) -> str:
        if cell is None or not math.isfinite(cell.value):
            return "–"
        is_worse = cell.test.get("p_adjusted", 1) < 1 - self.level
        return ("" if cell.is_best or is_worse else "†") + _number(cell.value, digits)

    def _spread(self, cell: Cell | None, digits: int, stacked: bool) -> str:
        if cell is None or not math.isfinite(cell.value) or None in cell.spread:
            return ""
        numbers = [_number(value, digits) for value in cell.spread]
        if not self.of_medians:
            return f"± {numbers[0]}"
        quartiles = (" to " if cell.spread[0] < 0 else "–").join(numbers)
        return quartiles.replace(",", "") if stacked else f"({quartiles})"

    def _digits(self, metric: str) -> int:
        """Return the decimals that show two figures of a typical spread, or three of a value."""
        cells = [c for own in self.columns if own.metric == metric for c in own.cells.values()]
        spreads = (c.spread[1] - c.spread[0] if self.of_medians else c.spread[0] for c in cells)
        sizes = [size for size in spreads if _finite(size)]
        if not sizes:
            sizes = [abs(cell.value) / 10 for cell in cells if _finite(cell.value)]
        if not sizes:
            return 0
        return min(8, max(0, 1 - math.floor(math.log10(statistics.median(sizes)))))

    def _for_programs(self) -> pa.Table:
        columns = {key: [row[place] for row in self.rows] for place, key in enumerate(self.keys)}
        suffixes = (",median", ",q25", ",q75") if self.of_medians else ("", ",se")
        for metric, place, cells in self.columns:
            name = ",".join([metric, *(f"{axis}={value}" for axis, value in place.items())])
            numbers = {row: (cell.value, *cell.spread) for row, cell in cells.items()}
            for index, suffix in enumerate(suffixes):
                found = (numbers[row][index] if row in numbers else None for row in self.rows)
                columns[name + suffix] = list(map(_finite, found))
        return pa.table(columns)

    def _row_names(self, key: str, naming: Naming, block_starts: set[int]) -> list[str]:
        """Name each row's value of this key. A point is named only in its block's first row."""
        names = []
        for number, row in enumerate(self.rows):
            value = row[self.keys.index(key)]
            is_repeat = key in self.points and number not in block_starts
            names.append("" if value is None or is_repeat else naming.of(value, key))
        return names

    def _note(self, errors: bool) -> str:
        fewest, most = self.counts[0], self.counts[-1]
        counts = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        values, spreads, tests = "Means", " ± standard errors", "t-tests"
        if self.of_medians:
            values, spreads, tests = "Medians", " (lower–upper quartiles)", "sign tests"
        return (
            f"{values}{spreads if errors else ''} of {counts} replicates. Bold: the best. †: not "
            f"significantly worse (paired {tests} at {100 * (1 - self.level):.3g}%, with Holm's "
            "correction)."
        )

    def formatted(
        self, format: str, naming: Naming, digits: int | None, errors: bool, stacked: bool | None
    ) -> str:
        """Write the table. In LaTeX, `stacked=None` stacks it only if it would be too wide."""
        if format in FOR_PROGRAMS:
            return format_with_markup(self._for_programs(), format, Markup())
        points = [row[: len(self.points)] for row in self.rows]
        rules = [n for n in range(1, len(points)) if points[n] != points[n - 1]]
        fields = [pa.field(naming.of(key), pa.string()) for key in self.keys]
        arrays = [self._row_names(key, naming, {0, *rules}) for key in self.keys]
        bold, beneath = [], []
        shown = {metric: self._digits(metric) for metric in {one.metric for one in self.columns}}
        title, headers = self._headers(naming, bool(stacked))
        for header, (metric, _, cells) in zip(headers, self.columns, strict=True):
            found = [cells.get(row) for row in self.rows]
            bold += [(row, len(arrays)) for row, one in enumerate(found) if one and one.is_best]
            fields.append(pa.field(header, pa.string(), metadata=NUMERIC))
            decimals = shown[metric] if digits is None else digits
            values = [self._value(one, decimals) for one in found]
            spreads = [
                self._spread(one, decimals, bool(stacked)) if errors else "" for one in found
            ]
            beside = (" ".join(pair).rstrip() for pair in zip(values, spreads, strict=True))
            arrays.append(values if stacked else list(beside))
            beneath.append(spreads)
        table = pa.Table.from_arrays(arrays, schema=pa.schema(fields))
        markup = Markup(naming.math, bold, rules, self._note(errors))
        if stacked:
            return stacked_latex(table, beneath, title, markup)
        if stacked is None and format == "latex" and is_too_wide(table):
            return self.formatted(format, naming, digits, errors, stacked=True)
        return format_with_markup(table, format, markup)
