"""The results of a simulation or a sweep."""

import copy
import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.saved_run import save_run
from fastduel.analysis.series import REGRETS, Piece, Series, final_values, pieces
from fastduel.analysis.statistics import matched, paired_difference
from fastduel.engine.curves import constant_column, curves_table
from fastduel.problems.phases import instance_of
from fastduel.problems.problem import AnyProblem, Instance
from fastduel.problems.stored import decode_problem
from fastduel.support.checks import InputError, flag, number, one_of, shown, whole
from fastduel.support.files import PathLike, as_path
from fastduel.support.memory import BYTES_PER_ROW, check_memory
from fastduel.support.tables import format_table
from fastduel.support.text import for_html, for_terminal
from fastduel.sweeps.keys import PROBLEM_KEYS, plain_value
from fastduel.versions import FIRST_METRICS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AVERAGE = REGRETS[0]
_MOST_PRINTED = 200


class Results:
    """What `simulate`, `sweep` and `load` return. A sweep's rows are read only when needed."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    @functools.cached_property
    def curves(self) -> pa.Table:
        """A row for each policy, point, replicate and checkpoint."""
        data, axes = self._data, list(self._data.keys)[1:]
        if not data.is_sweep:
            return pa.concat_tables(series.chunks[0].source for series in data.series)
        rows = sum(series.done * len(series.rounds) for series in data.series)
        check_memory(rows * BYTES_PER_ROW, "use filter() first, or summary(), which streams")
        nothing = Piece(data.every[0], range(0), dict.fromkeys(data.metrics, np.zeros(0)))
        tables = []
        for series, replicates, grids in pieces(data.series, data.metrics) if rows else [nothing]:
            table = curves_table(series.keys["policy"], replicates, series.rounds, grids)
            for axis in axes:
                table = table.append_column(
                    axis, constant_column(series.keys[axis.name], axis.type, len(table))
                )
            tables.append(table)
        return pa.concat_tables(tables)

    @property
    def settings(self) -> dict[str, Any]:
        """What was simulated, and by which versions, as plain data."""
        return copy.deepcopy(self._data.settings)

    @property
    def axes(self) -> dict[str, list[Any]]:
        """Each axis of a sweep, with its values."""
        return self._data.axes()

    @property
    def missing(self) -> pa.Table:
        """A row for each series that an unfinished sweep has not completed."""
        return self._data.missing()

    @property
    def problem(self) -> AnyProblem:
        problems = [series.settings["problem"] for series in self._data.every]
        if any(problem != problems[0] for problem in problems):
            raise InputError("this sweep has several problems; choose one with filter() first")
        return decode_problem(problems[0])

    def instance(self, replicate: int) -> Instance:
        """The instance that a replicate played. For `Phases`, it is `Phases` of instances."""
        replicate = whole("replicate", replicate, 0, max(s.wanted for s in self._data.every) - 1)
        return instance_of(self.problem, self._data.settings["seed"], replicate)

    def filter(self, **wanted: Any) -> "Results":
        """Keep these values, as in `filter(arms=10, policy=["ucb", "dts"])`.

        A policy stays when the axis is an option that it does not take.
        """
        kept = self._data.every
        for name, choice in wanted.items():
            present = self._data.values(one_of("axis", name, self._data.keys.names))
            several = isinstance(choice, Iterable) and not isinstance(choice, str | pa.Scalar)
            choices = choice if several else [choice]
            chosen = [_among(name, value, present) for value in choices]
            kept = [series for series in kept if series.keys[name] in (*chosen, None)]
        if not kept:
            raise InputError(f"no series has {shown(wanted)}; loosen the filter")
        settings = self._data.settings
        if not self._data.is_sweep:
            settings = {**settings, "policies": [series.policy for series in kept]}
        return Results(Dataset(kept, settings, self._data.keys, self._data.folder))

    def summary(self, by: str | Iterable[str] | None = None) -> pa.Table:
        """Means at the horizon, with standard errors and quantiles.

        There is a row for each policy and point, or for each policy and value of the axes in `by`.
        """
        names = self._data.keys.names
        if by is not None:
            chosen = [one_of("axis", name, names) for name in ([by] if isinstance(by, str) else by)]
            names = list(dict.fromkeys(["policy", *chosen]))
        return self._data.summary(names)

    def compare(
        self, one: str, other: str, metric: str = _AVERAGE, level: float = 0.95
    ) -> pa.Table:
        """At each point, the paired difference `one` − `other` at the horizon, with an interval."""
        metric, level = self._metric(metric), number("level", level, 0.5, 1 - 1e-9)
        sides = [self.filter(policy=label)._data.series for label in (one, other)]
        axes = self._data.keys.names[1:]
        rows = [
            {**keys, **paired_difference(a, b, metric, level)}
            for keys, a, b in matched(sides[0], sides[1], axes)
        ]
        return self._data.table(
            rows, axes, ["replicates"], ["difference", "se", "low", "high", "share_lower"]
        )

    def table(self, format: str = "text") -> str:
        """The summary as "text", "markdown", "latex" or "html"; or in full as "csv" or "json"."""
        return self._data.formatted(format)

    def plot(
        self,
        per_round: bool = False,
        *,
        metric: str | None = None,
        log: str | None = None,
        lower_bound: bool = False,
    ) -> "Figure":
        """Both regrets, or one metric, against time with 95% bands. `per_round` divides by t.

        `log` is "x", "y" or "xy". `lower_bound` adds `theory.lower_bound` to average regret.
        """
        from fastduel.analysis.plots import plot_curves

        if flag("lower_bound", lower_bound):
            metric = one_of("metric for the lower bound:", metric or _AVERAGE, [_AVERAGE])
        metrics = REGRETS if metric is None else [self._metric(metric)]
        log = one_of("log", log, ("x", "y", "xy")) if log else ""
        group, per_round = self._plottable(metric), flag("per_round", per_round)
        return plot_curves(group, per_round, metrics, log, lower_bound)

    def plot_stopping(self) -> "Figure":
        """For each policy that can stop: its median votes against its share of wrong answers."""
        from fastduel.analysis.stopping_plot import plot_stopping

        if "stopped" not in self._data.metrics:
            raise InputError("none of these policies can stop; add one such as bs-find")
        return plot_stopping(self._plottable("stopped"))

    def plot_against(self, axis: str, metric: str = _AVERAGE, facet: str | None = None) -> "Figure":
        """A metric at the horizon against an axis, with a panel for each value of `facet`."""
        from fastduel.analysis.sweep_plots import plot_against

        self._check_axes(axis, *([facet] if facet else []))
        return plot_against(self._plottable(metric), axis, self._metric(metric), facet)

    def plot_heatmap(self, x: str, y: str, metric: str = _AVERAGE) -> "Figure":
        """A metric at the horizon over two axes, with a panel for each policy."""
        from fastduel.analysis.sweep_plots import plot_heatmap

        self._check_axes(x, y)
        return plot_heatmap(self._plottable(metric), x, y, self._metric(metric))

    def plot_distribution(self, metric: str = _AVERAGE) -> "Figure":
        """The share of runs that end at or below each value."""
        from fastduel.analysis.plots import plot_distribution

        return plot_distribution(self._plottable(metric), self._metric(metric))

    def plot_reliability(self, policy: str | None = None, replicates: int = 30) -> "Figure":
        """The final η̂ against the true η. The first `replicates` are played again to get it."""
        from fastduel.analysis.plots import plot_reliability

        group = (self if policy is None else self.filter(policy=policy))._plottable()
        replicates = whole("replicates", replicates, 1, 10_000)
        return plot_reliability(group, replicates)

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page."""
        from fastduel.analysis.report import write_report

        write_report(self._data, as_path(path))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write `curves.parquet` in this folder, atomically."""
        if self._data.is_sweep:
            raise InputError(f"a sweep is saved as it runs; copy the folder {self._data.folder}")
        save_run(as_path(path), self.curves, self._data.settings, flag("overwrite", overwrite))

    def _metric(self, name: str) -> str:
        return one_of("metric", name, self._data.metrics)

    def _check_axes(self, *axes: str) -> None:
        if len(self._data.keys) <= len(axes) or len(set(axes)) < len(axes):
            raise InputError(
                f"this plot needs {len(axes)} different axes; there are {list(self.axes)}"
            )
        for axis in axes:
            one_of("axis", axis, self.axes)

    def _plottable(self, metric: str | None = None) -> list[Series]:
        """Without the series that did not record the metric."""
        if not self._data.series:
            raise InputError("no run has finished yet; let the sweep go on, and load it again")
        if metric is None or metric in FIRST_METRICS:
            return self._data.series
        finals = final_values([[series] for series in self._data.series], [self._metric(metric)])
        found = [
            s
            for s, (_, own) in zip(self._data.series, finals, strict=True)
            if np.isfinite(own).any()
        ]
        if not found:
            raise InputError(f"none of these series has a value of {metric}; loosen the filter")
        return found

    def _shown_heading(self) -> list[str]:
        count = len(self._data.series)
        cut = f"The first {_MOST_PRINTED} of {count:,} rows follow."
        return self._data.heading() + [cut] * (count > _MOST_PRINTED)

    def __repr__(self) -> str:
        heading = map(for_terminal, self._shown_heading())
        return "\n".join([*heading, "", format_table(self._data.display(_MOST_PRINTED))])

    def _repr_html_(self) -> str:
        heading = "<br>".join(map(for_html, self._shown_heading()))
        return f"<p>{heading}</p>\n{format_table(self._data.display(_MOST_PRINTED), 'html')}"


def dataset_of(results: Results) -> Dataset:
    return results._data


def _among(name: str, value: Any, present: list[Any]) -> Any:
    """The value as the axis holds it, so that Beta(2, 1) finds "beta(2,1)"."""
    value = value.as_py() if isinstance(value, pa.Scalar) else getattr(value, "label", value)
    standard = value
    if name in PROBLEM_KEYS and not (
        isinstance(value, str) and (value in present or name in ("problem", "voter"))
    ):
        standard = plain_value(name, PROBLEM_KEYS[name](value))
    for form in (standard, str(standard)):
        if form in present:
            return form
    return one_of(name, str(value), map(str, present))
