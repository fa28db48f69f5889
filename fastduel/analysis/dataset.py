"""The series of a run or a sweep, and the tables that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.analysis.aims import notes_on_aims
from fastduel.analysis.engines import outdated_note
from fastduel.analysis.selection import values_of
from fastduel.analysis.series import REGRETS, Series, samples_of
from fastduel.analysis.statistics import grouped, summarise, summary_columns
from fastduel.display.naming import METRIC_NAMES, gap_name
from fastduel.display.tables import (
    FOR_PROGRAMS,
    check_table_format,
    display_table,
    format_table,
    with_error,
)
from fastduel.engine.answers import STOPPING_COLUMNS
from fastduel.engine.columns import columns_for
from fastduel.engine.metrics import DEFAULT_METRICS
from fastduel.problems.stored import decode_problem
from fastduel.support.checks import InputError, one_of

_AVERAGE, _WEAK = REGRETS


@dataclass(eq=False)
class Dataset:
    """`every` has all the series, and `series` those with a finished run."""

    planned: list[Series]  # `series` holds those of them that have any rows
    settings: dict[str, Any]
    keys: pa.Schema
    folder: Path | None
    family: Sequence[Series] = ()  # before any filter, so that lines keep their looks
    notes: tuple[str, ...] = ()
    tuned: tuple[str, ...] = ()  # options that were axes, and now differ from point to point
    tuned_by: tuple[str, ...] = ()  # the calls that did that, as a user would write them
    parts: tuple["Dataset", ...] = ()  # if it was joined

    def __post_init__(self) -> None:
        self.series = [one for one in self.planned if one.chunks]
        self.is_sweep, self.metrics = "axes" in self.settings, self.settings["metrics"]
        self.family = self.family or self.planned

    def axes(self) -> dict[str, list[Any]]:
        return {axis: values_of(self.planned, axis) for axis in self.keys.names[1:]}

    def finished(self) -> list[Series]:
        if not self.series:
            raise InputError("no run has finished yet; let the sweep go on, and load it again")
        return self.series

    def checked_metric(self, metric: Any) -> str:
        if isinstance(metric, str) and metric not in self.metrics and _can_be_recorded(metric):
            raise InputError(
                f"these results did not record the metric {metric!r}; run again with "
                f"metrics=[{metric!r}] (--metrics on the command line)"
            )
        return one_of("metric", metric, self.metrics)

    def with_metric(self, metric: str, among: list[Series] | None = None) -> list[Series]:
        """Return those of the finished series, or of the given ones, that recorded the metric."""
        metric, group = self.checked_metric(metric), among or self.finished()
        if metric in DEFAULT_METRICS:
            return group
        samples = samples_of(group, metric)
        found = [series for series, own in samples.items() if np.isfinite(own.values).any()]
        if not found:
            raise InputError(f"none of these series has a value of {metric}; loosen the filter")
        return found

    def metric_hashes(self) -> dict[str, str | None]:
        """Return the metrics that were asked for, with the hash of each that is a user's."""
        found = dict(self.settings.get("more_metrics") or {})
        for entry in self.settings.get("series", ()):
            found |= entry["more_metrics"]
        for part in self.parts:
            found |= part.metric_hashes()
        return found

    def table(
        self, rows: list[dict[str, Any]], keys: Sequence[str], counts: list[str], numbers: list[str]
    ) -> pa.Table:
        fields = [*((name, pa.int64()) for name in counts), *((n, pa.float64()) for n in numbers)]
        return pa.Table.from_pylist(rows, pa.schema([*map(self.keys.field, keys), *fields]))

    def missing(self) -> pa.Table:
        rows = [{**s.keys, "done": s.done, "missing": s.missing} for s in self.planned if s.missing]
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
        done, missing = sum(s.done for s in self.planned), sum(s.missing for s in self.planned)
        if not missing:
            return ""
        return (
            f"This sweep is unfinished: {missing:,} of {done + missing:,} runs are missing, in "
            f"{len(self.missing()):,} of {len(self.planned):,} series (see .missing)."
        )

    def heading(self) -> list[str]:
        """Return the lines above the table. They name a setting only if all series share it."""

        def if_shared(text: str, values: Iterable[Any]) -> str:
            distinct = set(values)
            return text.format(*distinct) if len(distinct) == 1 else ""

        settings, axes = [series.settings for series in self.planned], ", ".join(self.axes())
        rounds = if_shared(" after {:,} rounds", (one["horizon"] for one in settings))
        gap = if_shared(" ({} gap)", (gap_name(one["gap"]) for one in settings))
        count = if_shared(" of {:,} replicates", (series.done for series in self.series))
        seed = if_shared(", seed {}", (one["seed"] for one in settings))
        varies = any(one["problem"] != settings[0]["problem"] for one in settings)
        problem = settings[0]["about"] or decode_problem(settings[0]["problem"])
        lines = [
            f"Sweep over {axes}." if axes else "",
            f"{'First problem' if varies else 'Problem'}: {problem}.",
            f"Cumulative regret{rounds}{gap}: mean ± standard error{count}{seed}.",
            *self.notes,
            *notes_on_aims(self.series),
            outdated_note(self.series),
            self.unfinished_note(),
        ]
        return [line for line in lines if line]

    def display(self, most: int | None = None) -> pa.Table:
        summary = self.summary(self.keys.names, most)
        rows, names = summary.to_pylist(), [*self.keys.names[1:], "policy"]
        if len(set(summary["replicates"].to_pylist())) > 1:
            names.append("replicates")

        def means(name: str) -> list[str]:
            return [with_error(row[name], row[f"{name}_se"]) for row in rows]

        cells = {
            "average regret": means(_AVERAGE),
            "median": [with_error(row[f"{_AVERAGE}_median"], None) for row in rows],
            "95th pct": [with_error(row[f"{_AVERAGE}_q95"], None) for row in rows],
            "weak regret": means(_WEAK),
            "ends on best": [f"{row['recommended_is_best']:.1%}" for row in rows],
        }
        usual = (*DEFAULT_METRICS, *STOPPING_COLUMNS)
        more = [name for name in self.metrics if name not in usual]
        cells |= {METRIC_NAMES.get(name, name): means(name) for name in more}
        if "stopped" in self.metrics:
            cells |= _stopping_cells(rows)
        return display_table({name: _in_full(summary[name]) for name in names}, cells)


def _can_be_recorded(metric: str) -> bool:
    try:
        return metric in columns_for([metric])
    except InputError:
        return False


def _in_full(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn an axis of floats into text, so that it is not rounded as a measurement would be."""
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
