"""The series of a run or a sweep, and the tables that follow from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.analysis.series import REGRETS, Series
from fastduel.analysis.statistics import grouped, summarise, summary_columns
from fastduel.engine.answers import STOPPING_COLUMNS
from fastduel.problems.stored import decode_problem
from fastduel.support.tables import display_table, format_table, with_error
from fastduel.versions import FIRST_METRICS

_AVERAGE, _WEAK = REGRETS


class Dataset:
    """`every` has all the series, and `series` those with a finished run."""

    def __init__(
        self, every: list[Series], settings: dict[str, Any], keys: pa.Schema, folder: Path | None
    ) -> None:
        self.every, self.settings, self.keys, self.folder = every, settings, keys, folder
        self.series = [one for one in every if one.chunks]
        self.is_sweep, self.metrics = "axes" in settings, settings["metrics"]

    def values(self, name: str) -> list[Any]:
        return [value for (value,) in grouped(self.every, [name]) if value is not None]

    def axes(self) -> dict[str, list[Any]]:
        return {axis: self.values(axis) for axis in self.keys.names[1:]}

    def table(
        self, rows: list[dict[str, Any]], keys: Sequence[str], counts: list[str], numbers: list[str]
    ) -> pa.Table:
        fields = [*((name, pa.int64()) for name in counts), *((n, pa.float64()) for n in numbers)]
        return pa.Table.from_pylist(rows, pa.schema([*map(self.keys.field, keys), *fields]))

    def missing(self) -> pa.Table:
        short = [s for s in self.every if s.done < s.wanted]
        rows = [{**s.keys, "done": s.done, "missing": s.wanted - s.done} for s in short]
        return self.table(rows, self.keys.names, ["done", "missing"], [])

    def summary(self, names: Sequence[str], most: int | None = None) -> pa.Table:
        groups = grouped(self.series[:most], names)
        found = zip(groups, summarise(list(groups.values()), self.metrics), strict=True)
        rows = [dict(zip(names, place, strict=True)) | row for place, row in found]
        return self.table(rows, names, ["round", "replicates"], summary_columns(self.metrics))

    def formatted(self, format: str) -> str:
        in_full = format in ("csv", "json")
        return format_table(self.summary(self.keys.names) if in_full else self.display(), format)

    def unfinished_note(self) -> str:
        done, wanted = (sum(getattr(s, name) for s in self.every) for name in ("done", "wanted"))
        if done == wanted:
            return ""
        return (
            f"This sweep is unfinished: {wanted - done:,} of {wanted:,} runs are missing, in "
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
        varies = len({id(series.settings["problem"]) for series in self.every}) > 1
        first = self.every[0].settings
        problem = first.get("about") or decode_problem(first["problem"])
        lines = [
            f"Sweep over {axes}." if axes else "",
            f"{'First problem' if varies else 'Problem'}: {problem}.",
            f"Cumulative regret{if_shared('horizon', ' after {:,} rounds')}"
            f"{if_shared('gap', ' ({} gap)').title().replace('Gap', 'gap')}: mean ± standard error"
            f"{f' of {counts.pop():,} replicates' if len(counts) == 1 else ''}, "
            f"seed {self.settings['seed']}.",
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
