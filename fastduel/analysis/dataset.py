"""The series of a run or a sweep, and the tables that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.analysis.selection import values_of
from fastduel.analysis.series import REGRETS, Series, samples_of
from fastduel.analysis.statistics import grouped, summarise, summary_columns
from fastduel.display.tables import (
    FOR_PROGRAMS,
    check_table_format,
    display_table,
    format_table,
    with_error,
)
from fastduel.engine.answers import STOPPING_COLUMNS
from fastduel.problems.stored import decode_problem
from fastduel.support.checks import InputError, one_of
from fastduel.versions import FIRST_METRICS

_AVERAGE, _WEAK = REGRETS


@dataclass(eq=False)
class Dataset:
    """`every` has all the series, and `series` those with a finished run."""

    every: list[Series]
    settings: dict[str, Any]
    keys: pa.Schema
    folder: Path | None
    family: Sequence[Series] = ()  # before any filter, so that lines keep their looks
    notes: tuple[str, ...] = ()
    tuned: tuple[str, ...] = ()  # options that were axes, and now differ from point to point
    parts: tuple["Dataset", ...] = ()  # if it was joined

    def __post_init__(self) -> None:
        self.series = [one for one in self.every if one.chunks]
        self.is_sweep, self.metrics = "axes" in self.settings, self.settings["metrics"]
        self.family = self.family or self.every

    def axes(self) -> dict[str, list[Any]]:
        return {axis: values_of(self.every, axis) for axis in self.keys.names[1:]}

    def finished(self) -> list[Series]:
        if not self.series:
            raise InputError("no run has finished yet; let the sweep go on, and load it again")
        return self.series

    def with_metric(self, metric: str) -> list[Series]:
        """Without the series that did not record it."""
        if one_of("metric", metric, self.metrics) in FIRST_METRICS:
            return self.finished()
        samples = samples_of(self.finished(), metric)
        found = [series for series, own in samples.items() if np.isfinite(own.values).any()]
        if not found:
            raise InputError(f"none of these series has a value of {metric}; loosen the filter")
        return found

    def metric_hashes(self) -> dict[str, str | None]:
        """Of the metrics that are a user's own."""
        found = dict(self.settings.get("more_metrics") or {})
        for entry in self.settings.get("series", ()):
            found |= entry["extras"]["metrics"]
        for part in self.parts:
            found |= part.metric_hashes()
        return found

    def table(
        self, rows: list[dict[str, Any]], keys: Sequence[str], counts: list[str], numbers: list[str]
    ) -> pa.Table:
        fields = [*((name, pa.int64()) for name in counts), *((n, pa.float64()) for n in numbers)]
        return pa.Table.from_pylist(rows, pa.schema([*map(self.keys.field, keys), *fields]))

    def missing(self) -> pa.Table:
        rows = [{**s.keys, "done": s.done, "missing": s.missing} for s in self.every if s.missing]
        return self.table(rows, self.keys.names, ["done", "missing"], [])

    def summary(self, names: Sequence[str], most: int | None = None) -> pa.Table:
        groups = grouped(self.series[:most], names)
        found = zip(groups, summarise(list(groups.values()), self.metrics), strict=True)
        rows = [dict(zip(names, place, strict=True)) | row for place, row in found]
        return self.table(rows, names, ["round", "replicates"], summary_columns(self.metrics))

    def formatted(self, format: str) -> str:
        in_full = check_table_format(format) in FOR_PROGRAMS
        return format_table(self.summary(self.keys.names) if in_full else self.display(), format)

    def unfinished_note(self) -> str:
        done, missing = (sum(getattr(s, name) for s in self.every) for name in ("done", "missing"))
        if not missing:
            return ""
        return (
            f"This sweep is unfinished: {missing:,} of {done + missing:,} runs are missing, in "
            f"{len(self.missing()):,} of {len(self.every):,} series (see .missing)."
        )

    def engines(self) -> str:
        """The versions that made its runs, in words."""
        versions = {chunk.engine_version for series in self.series for chunk in series.chunks}
        return " and ".join(map(str, sorted(versions or [self.settings["engine_version"]])))

    def heading(self) -> list[str]:
        def if_shared(name: str, text: str) -> str:
            values = {series.settings[name] for series in self.every}
            return text.format(values.pop()) if len(values) == 1 else ""

        counts = {series.done for series in self.series}
        axes = ", ".join(self.axes())
        first = self.every[0].settings
        varies = any(series.settings["problem"] != first["problem"] for series in self.every)
        problem = first.get("about") or decode_problem(first["problem"])
        lines = [
            f"Sweep over {axes}." if axes else "",
            f"{'First problem' if varies else 'Problem'}: {problem}.",
            f"Cumulative regret{if_shared('horizon', ' after {:,} rounds')}"
            f"{if_shared('gap', ' ({} gap)').title().replace('Gap', 'gap')}: mean ± standard error"
            f"{f' of {counts.pop():,} replicates' if len(counts) == 1 else ''}"
            f"{if_shared('seed', ', seed {}')}.",
            *self.notes,
            self.unfinished_note(),
        ]
        return list(filter(None, lines))

    def display(self, most: int | None = None) -> pa.Table:
        summary = self.summary(self.keys.names, most)
        rows, names = summary.to_pylist(), [*self.keys.names[1:], "policy"]
        if len(set(summary["replicates"].to_pylist())) > 1:
            names.append("replicates")
        return display_table(
            {name: _in_full(summary[name]) for name in names},
            {
                "average regret": [
                    with_error(row[_AVERAGE], row[f"{_AVERAGE}_se"]) for row in rows
                ],
                "median": [with_error(row[f"{_AVERAGE}_median"], None) for row in rows],
                "95th pct": [with_error(row[f"{_AVERAGE}_q95"], None) for row in rows],
                "weak regret": [with_error(row[_WEAK], row[f"{_WEAK}_se"]) for row in rows],
                "ends on best": [f"{row['recommended_is_best']:.1%}" for row in rows],
                **{
                    name: [with_error(row[name], row[f"{name}_se"]) for row in rows]
                    for name in self.metrics
                    if name not in (*FIRST_METRICS, *STOPPING_COLUMNS)
                },
                **(_stopping_cells(rows) if "stopped" in self.metrics else {}),
            },
        )


def _in_full(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """An axis value is a name, so it is not rounded as a measurement would be."""
    return column.cast(pa.string()) if pa.types.is_floating(column.type) else column


def _stopping_cells(rows: list[dict[str, Any]]) -> dict[str, list[str]]:
    def share(value: float | None) -> str:
        return "" if value is None else f"{value:.1%}"

    def votes(row: dict[str, Any], level: str) -> str:
        if (count := row[f"votes_to_stop_{level}"]) is None:
            return "" if row["stopped"] is None else "unfinished"
        return f"{count:,.0f}"

    return {
        "stopped": [share(row["stopped"]) for row in rows],
        "median votes": [votes(row, "median") for row in rows],
        "95th pct votes": [votes(row, "q95") for row in rows],
        "wrong": [share(row["wrong_answer"]) for row in rows],
    }
