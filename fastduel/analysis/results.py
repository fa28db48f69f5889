"""The results of a simulation or a sweep."""

import copy
import dataclasses
import functools
import warnings
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.analysis import comparisons
from fastduel.analysis.dataset import Dataset
from fastduel.analysis.engines import replay_note
from fastduel.analysis.pivot import Pivot
from fastduel.analysis.plots.methods import Axes, Plotting
from fastduel.analysis.selection import as_list, options_and_points, selected, warn_if_uneven
from fastduel.analysis.series import Piece, pieces
from fastduel.analysis.statistics import AVERAGE
from fastduel.analysis.tuning import Tuning
from fastduel.display.naming import NAMING, Naming
from fastduel.display.tables import check_table_format, format_table
from fastduel.display.text import for_html, for_terminal
from fastduel.engine.curves import constant_column, curves_table
from fastduel.problems.instance import Instance, instance_of
from fastduel.problems.problem import AnyProblem
from fastduel.problems.stored import decode_problem
from fastduel.storage.run_file import save_run
from fastduel.support.checks import InputError, flag, number, one_of, whole
from fastduel.support.files import PathLike, as_path
from fastduel.support.memory import BYTES_PER_ROW, check_memory
from fastduel.support.settings import taking, with_defaults

_MOST_PRINTED = 200


class Results(Plotting):
    """This holds what `simulate`, `sweep`, `load` or `join` gave, and prints the final regrets.

    A **point** is one combination of the values of a sweep's axes, and a **series** is one policy
    at one point. A sweep's rows are read from disk only when they are needed.

    Examples
    --------
    >>> grid.axes
    {'arms': [3, 4], 'gamma': [1.0, 50.0]}
    """

    def __init__(self, data: Dataset) -> None:
        self._data = data

    @functools.cached_property
    def curves(self) -> pa.Table:
        """This Arrow table has a row for each policy, point, replicate and checkpoint."""
        data, axes = self._data, list(self._data.keys)[1:]
        if not data.is_sweep:
            return pa.concat_tables(series.chunks[0].source for series in data.series)
        rows = sum(series.done * len(series.rounds) for series in data.series)
        check_memory(rows * BYTES_PER_ROW, "use filter() first, or summary(), which streams")
        found = pieces(data.series, data.metrics)
        if not rows:  # an empty piece gives the table its columns
            found = iter(
                [Piece(data.planned[0], range(0), dict.fromkeys(data.metrics, np.zeros(0)))]
            )
        tables = []
        for series, replicates, grids in found:
            table = curves_table(series.keys["policy"], replicates, series.rounds, grids)
            for axis in axes:
                column = constant_column(series.keys[axis.name], axis.type, len(table))
                table = table.append_column(axis, column)
            tables.append(table)
        return pa.concat_tables(tables)

    @property
    def settings(self) -> dict[str, Any]:
        """This dict of JSON data says what was simulated, and by which versions."""
        return copy.deepcopy(self._data.settings)

    @property
    def axes(self) -> dict[str, list[Any]]:
        """This dict gives the values of each axis of a sweep."""
        return self._data.axes()

    @property
    def missing(self) -> pa.Table:
        """This Arrow table has a row for each series that a sweep has not completed."""
        return self._data.missing()

    @property
    def problem(self) -> AnyProblem:
        """This is the problem that was played. Filter a sweep down to one first."""
        problem = self._only_problem()
        if note := replay_note(self._data.series):
            message = f"{note} So trace and simulate do not repeat those runs on this problem."
            warnings.warn(message, stacklevel=2)
        return problem

    def _only_problem(self) -> AnyProblem:
        problems = [series.settings["problem"] for series in self._data.planned]
        if any(problem != problems[0] for problem in problems):
            raise InputError("this sweep has several problems; choose one with filter() first")
        return decode_problem(problems[0])

    def instance(self, replicate: int) -> Instance:
        """Return the arms and the crowd that one replicate drew.

        Parameters
        ----------
        replicate
            Its index, from 0.

        Returns
        -------
        An `Instance`, or for `Phases` the `Phases` of instances. For arms with features it is a
        `Linear` with this replicate's θ, and with its features unless they are fresh.

        Examples
        --------
        >>> results.instance(2).preferences.shape
        (4, 4)
        """
        replicate = whole("replicate", replicate, 0, max(s.wanted for s in self._data.planned) - 1)
        seed, *others = {series.settings["seed"] for series in self._data.planned}
        if others:
            raise InputError("these results have several seeds; choose one with filter() first")
        return instance_of(self._only_problem(), seed, replicate)

    def filter(self, **wanted: Any) -> "Results":
        """Keep some of the series. A policy stays when the axis is an option that it lacks.

        Parameters
        ----------
        **wanted
            For `policy` or any axis, a value or a list of values.

        Returns
        -------
        `Results` with those series only.

        Examples
        --------
        >>> grid.filter(arms=4, gamma=1).summary()["policy"].to_pylist()
        ['ucb', 'bs-un']
        """
        kept, settings = selected(self._data.planned, wanted), self._data.settings
        if not self._data.is_sweep:
            settings = {**settings, "policies": [series.policy for series in kept]}
        return Results(dataclasses.replace(self._data, planned=kept, settings=settings))

    def summary(self, by: Axes = None, *, average: Axes = None) -> pa.Table:
        """Return each metric's mean at the horizon, and its standard error with the suffix `_se`.

        Regrets and stopping times also have quantiles, from `_q05` to `_q95`. Points share their
        random numbers, so a mean over several counts each replicate once in its standard error.

        Parameters
        ----------
        by
            Axes to keep, while the problem's other axes are averaged over. The values of a policy's
            options stay apart all the same.
        average
            Axes to average over, options included.

        Returns
        -------
        An Arrow table, with a row for each policy and each value of the axes that are left.

        Examples
        --------
        >>> grid.summary(by="arms", average="gamma").column_names[:5]
        ['policy', 'arms', 'round', 'replicates', 'cumulative_average_regret']
        """
        names = self._data.keys.names
        if by is not None:
            chosen = [one_of("axis", name, names) for name in as_list(by)]
            options, _ = options_and_points(self._data.planned)
            names = list(dict.fromkeys(["policy", *chosen, *options]))
        names = [name for name in names if name not in self._axes("average", average)]
        if self._data.series:
            warn_if_uneven(self._data.series, [a for a in self._data.keys.names if a not in names])
        return self._data.summary(names)

    def compare(
        self,
        one: str | dict[str, Any],
        other: str | dict[str, Any],
        metric: str = AVERAGE,
        level: float = 0.95,
        *,
        at: int | None = None,
    ) -> pa.Table:
        """Run a paired t-test of `one` − `other` at each point.

        Parameters
        ----------
        one, other
            A label; a label with a value of a swept option, as in "bs-un:gamma=10"; or a dict of
            axes, as in `{"policy": "bs-un", "gamma": 10}`.
        metric
            A column of `curves`.
        level
            The confidence of the interval.
        at
            A checkpoint, in place of the horizon.

        Returns
        -------
        An Arrow table with the mean `difference`, its `se`, the interval `low` to `high`, the
        `share_lower` of replicates in which `one` had less, and the two-sided `p_value`.

        Examples
        --------
        >>> len(results.compare("bs-un", "ucb", at=50))
        1
        >>> grid.compare("bs-un:gamma=1", "bs-un:gamma=50")["arms"].to_pylist()
        [3, 4]
        """
        question = comparisons.Question(self._metric(metric), _level(level), at)
        return comparisons.compare(self._data, one, other, question)

    def compare_all(
        self,
        reference: str | dict[str, Any],
        metric: str = AVERAGE,
        level: float = 0.95,
        *,
        at: int | None = None,
    ) -> pa.Table:
        """Run paired t-tests of `reference` − each other policy, with Holm's correction.

        Parameters
        ----------
        reference
            As for `compare`. Where it has less regret than the other, the difference is negative.
        metric, level, at
            As for `compare`.

        Returns
        -------
        An Arrow table with the other `policy`, the columns of `compare`, and `p_adjusted`. The
        correction is over all of its rows; it does not widen the intervals.

        Examples
        --------
        >>> grid.filter(gamma=1).compare_all("bs-un").select(["arms", "policy"]).to_pylist()
        [{'arms': 3, 'policy': 'ucb'}, {'arms': 4, 'policy': 'ucb'}]
        """
        question = comparisons.Question(self._metric(metric), _level(level), at)
        return comparisons.compare_all(self._data, reference, question)

    def tune(
        self,
        option: Axes = None,
        metric: str = AVERAGE,
        *,
        across: Axes | bool = False,
        share: float = 0.5,
        at: int | None = None,
        higher_is_better: bool | None = None,
    ) -> pa.Table:
        """Pick each policy's best option value on the first replicates, and score it on the rest.

        The lowest of several means is low partly by luck. Replicates that had no say in the choice
        give a fair score. A policy that lacks the option is scored on those same replicates.

        It warns if the best value is at the edge of the grid. It also warns, and names no value,
        if all values gave the same runs, as they do when the policy never reads the option.

        Parameters
        ----------
        option
            A swept option, or a list to tune together. By default, all that were swept.
        metric
            A column of `curves`.
        across
            True picks one value for all points, and axes of the problem pick one along those axes.
            It is the best in the plain mean of the points' means, so a point with large regrets
            has more say. By default each point gets its own value.
        share
            Of the replicates, to spend on choosing.
        at
            A checkpoint, in place of the horizon.
        higher_is_better
            By default, only for `recommended_is_best`, `top_k_recall` and `stopped`.

        Returns
        -------
        An Arrow table with a row for each policy and point. It has the chosen value under the
        option's name, and the fair score under the metric's name. The suffix `_se` gives its
        standard error, and `_in_tuning` the mean that won.

        Examples
        --------
        >>> grid.tune("gamma").column_names[:5]
        ['policy', 'arms', 'gamma', 'replicates', 'cumulative_average_regret']
        >>> len(set(grid.filter(policy="bs-un").tune(across=True)["gamma"].to_pylist()))
        1
        """
        return self._tuning(option, across, metric, share, at, higher_is_better).table()

    def tuned(
        self,
        option: Axes = None,
        metric: str = AVERAGE,
        *,
        across: Axes | bool = False,
        share: float = 0.5,
        at: int | None = None,
        higher_is_better: bool | None = None,
    ) -> "Results":
        """Keep the values that `tune` picks, and only the replicates that it scores them on.

        Parameters
        ----------
        option, metric, across, share, at, higher_is_better
            As for `tune`.

        Returns
        -------
        `Results` without the tuned axes, from which every plot, table and test is fair.

        Examples
        --------
        >>> grid.tuned("gamma").axes
        {'arms': [3, 4]}
        """
        tuning = self._tuning(option, across, metric, share, at, higher_is_better)
        keywords = {
            "across": across,
            "share": share,
            "at": at,
            "higher_is_better": higher_is_better,
        }
        written = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
        return Results(tuning.held_out(f"tuned({list(tuning.options)!r}, {metric!r}, {written})"))

    def _tuning(
        self, option: Axes, across: Any, metric: str, share: float, at: Any, higher: Any
    ) -> Tuning:
        sign = comparisons.signs_of([self._metric(metric)], higher)[metric]
        share = number("share", share, 0.01, 0.99)
        return Tuning(self._data, option, across, metric, sign, share, at)

    @taking(NAMING)
    def table(
        self,
        format: str = "text",
        *,
        columns: Axes = None,
        metric: str | list[str] | None = None,
        at: int | None = None,
        level: float = 0.95,
        digits: int | None = None,
        errors: bool = True,
        statistic: str | None = None,
        stacked: bool | None = None,
        higher_is_better: bool | list[str] | None = None,
        **keywords: Any,
    ) -> str:
        """Return the summary as text or, given any keyword but `level`, a comparison for a paper.

        The comparison has policies down and `columns` across. In each column the best mean is bold,
        and a † marks those that are not significantly worse, by paired t-tests with Holm's
        correction within the column. Axes that are left over make further rows.

        Parameters
        ----------
        format
            "text", "markdown", "latex" or "html"; or "csv" or "json" for unrounded numbers.
        columns
            The axis, or the axes, to go across.
        metric
            A column of `curves`, or a list to stand side by side. By default, average regret.
        at
            A checkpoint, in place of the horizon.
        level
            A difference is significant if its corrected p-value is below 1 − `level`.
        digits
            The decimals. By default, enough for two figures of a typical standard error.
        errors
            Whether to print the standard errors, or the quartiles.
        statistic
            "mean", or "median" for medians with their quartiles. The best median is then bold, and
            the tests are paired sign tests.
        stacked
            In LaTeX, whether each error goes beneath its number, in smaller type. By default it
            does if the table would otherwise overflow one column of a two-column page.
        higher_is_better
            As for `tune`. With several metrics, a list of those for which it is.

        Returns
        -------
        The table. In LaTeX it is a `tabular` that needs the package booktabs, for you to caption.

        Examples
        --------
        >>> print(grid.tuned().table("latex", columns="arms"))
        \\begin{tabular}{lrr}
        ...
        policy & arms = 3 & arms = 4 \\\\
        ...
        >>> print(results.table(statistic="median"))
        policy  median, cumulative average regret
        ...
        """
        naming = Naming(**with_defaults(keywords, NAMING))
        asked = columns, metric, at, digits, higher_is_better, statistic, stacked
        if all(one is None for one in asked) and errors and not keywords:
            if _level(level) != 0.95:
                message = f"the summary has no tests for level={level}; add metric= or columns="
                warnings.warn(message, stacklevel=2)
            return self._data.formatted(format)
        check_table_format(format)
        metrics = list(dict.fromkeys(map(self._metric, as_list(metric or AVERAGE))))
        across, group = self._axes("columns", columns), self._data.finished()
        digits = None if digits is None else whole("digits", digits, 0, 15)
        if stacked is not None and flag("stacked", stacked) and format != "latex":
            raise InputError(
                f"stacked=True is for the format 'latex', not {format!r}; leave it out"
            )
        of_medians = one_of("statistic", statistic or "mean", ("mean", "median")) == "median"
        pivot = Pivot(group, across, metrics, at, _level(level), higher_is_better, of_medians)
        return pivot.formatted(format, naming, digits, flag("errors", errors), stacked)

    def report(self, path: PathLike) -> None:
        """Write one HTML page with tables, tests, plots and settings. It needs no network.

        Parameters
        ----------
        path
            The file to write or replace.

        Examples
        --------
        >>> results.report("report.html")
        """
        from fastduel.analysis.report import write_report

        write_report(self._data, as_path(path))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a run's `curves.parquet`, atomically. A sweep needs no saving.

        Parameters
        ----------
        path
            A folder.
        overwrite
            Replace the results that it holds.

        Examples
        --------
        >>> results.save("runs/first")
        """
        if self._data.parts:
            raise InputError("these joined results are not one run; save each, and join after load")
        if self._data.is_sweep:
            raise InputError(f"a sweep is saved as it runs; copy the folder {self._data.folder}")
        save_run(as_path(path), self.curves, self._data.settings, flag("overwrite", overwrite))

    def _metric(self, name: str) -> str:
        return self._data.checked_metric(name)

    def _shown_heading(self) -> list[str]:
        heading, count = self._data.heading(), len(self._data.series)
        if count > _MOST_PRINTED:
            heading.append(f"The first {_MOST_PRINTED} of {count:,} rows follow.")
        return heading

    def __repr__(self) -> str:
        heading = map(for_terminal, self._shown_heading())
        return "\n".join([*heading, "", format_table(self._data.display(_MOST_PRINTED))])

    def _repr_html_(self) -> str:
        heading = "<br>".join(map(for_html, self._shown_heading()))
        return f"<p>{heading}</p>\n{format_table(self._data.display(_MOST_PRINTED), 'html')}"


def dataset_of(results: Results) -> Dataset:
    return results._data


def _level(level: float) -> float:
    return number("level", level, 0.5, 1 - 1e-9)
