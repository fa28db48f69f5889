"""The plots that `Results` offers. Matplotlib is imported only when one is drawn."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fastduel.analysis.bands import as_band
from fastduel.analysis.dataset import Dataset
from fastduel.analysis.selection import axes_named, selected
from fastduel.analysis.series import REGRETS
from fastduel.analysis.statistics import AVERAGE
from fastduel.display.plot_settings import PLOT, POLICY_PLOT
from fastduel.support.checks import InputError, flag, one_of, whole
from fastduel.support.settings import taking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Axes = str | Iterable[str] | None  # of a sweep


def _drawing(keywords: dict[str, Any], settings: Any = POLICY_PLOT) -> Any:
    from fastduel.display.canvas import drawing

    return drawing(keywords, settings)


class Plotting:
    _data: Dataset

    def _axes(self, name: str, given: Axes) -> list[str]:
        return axes_named(name, given, self._data.keys.names[1:])

    def _check_axes(self, *axes: str) -> None:
        if len(self._data.keys) <= len(axes) or len(set(axes)) < len(axes):
            needed = "an axis of a sweep" if len(axes) == 1 else f"{len(axes)} different axes"
            found = ", ".join(self._data.keys.names[1:]) or "none"
            raise InputError(f"this plot needs {needed}, and these results have {found}")
        for axis in axes:
            one_of("axis", axis, self._data.keys.names[1:])

    @taking(POLICY_PLOT)
    def plot(
        self,
        per_round: bool = False,
        *,
        metric: str | None = None,
        x: str = "round",
        overlay: Axes = None,
        lower_bound: bool = False,
        band: str | tuple[float, float] = "confidence",
        **keywords: Any,
    ) -> "Figure":
        """Draw means or medians against time with bands, in a panel for each point of a sweep.

        The rounds in which the problem changes its phase are marked.

        Parameters
        ----------
        per_round
            Divide by the round.
        metric
            A column of `curves`. By default both regrets are drawn, or with `ax` or `style` only
            average regret.
        x
            Another column to go across in place of the round, such as "cumulative_cost". Each
            checkpoint then gives one point: the means, or the medians, of both columns.
        overlay
            Axes whose values become lines and not panels. With `ax` or `style`, it is by default
            the policies' options.
        lower_bound
            Add `theory.lower_bound` to average regret.
        band
            "confidence" is the mean's 95% interval, and "sd" is the mean ± one standard deviation
            of the runs. "quartiles", or two quantiles such as `(0.05, 0.95)`, draw the median with
            a band between those.

        Returns
        -------
        The Matplotlib figure, which `savefig` writes as PNG, SVG or PDF.

        Examples
        --------
        >>> results.plot(log="x", style="paper").savefig("regret.pdf")
        >>> figure = results.plot(band="quartiles")
        >>> figure = grid.filter(arms=4).plot(metric="recommended_is_best", overlay="gamma")
        >>> figure = results.plot(metric="recommended_is_best", x="cumulative_average_regret")
        """
        from fastduel.analysis.plots.over_time import plot_curves

        if flag("lower_bound", lower_bound):
            metric = one_of("metric for the lower bound:", metric or AVERAGE, [AVERAGE])
        per_round, family = flag("per_round", per_round), self._data.family
        group = self._data.with_metric(AVERAGE if metric is None else metric)
        if not isinstance(x, str) or x != "round":
            group = self._data.with_metric(x, among=group)
            if lower_bound:
                raise InputError("the lower bound is drawn against the round; leave out x=")
        lines = None if overlay is None else self._axes("overlay", overlay)
        shown = as_band(band)
        with _drawing(keywords) as canvas:
            metrics = [metric or AVERAGE] if metric or canvas.is_small else list(REGRETS)
            return plot_curves(
                canvas, group, family, metrics, lines, per_round, lower_bound, x, shown
            )

    @taking(POLICY_PLOT)
    def plot_against(
        self,
        axis: str,
        metric: str = AVERAGE,
        facet: str | None = None,
        *,
        overlay: Axes = None,
        average: Axes = None,
        band: str | tuple[float, float] = "confidence",
        **keywords: Any,
    ) -> "Figure":
        """Draw the means or medians at the horizon against an axis, with bands or bars.

        Numbers are joined by lines, and names are not. Each value of a policy's option has its own
        line. Other axes of the problem are averaged over, and the label says so.

        Parameters
        ----------
        axis
            An axis of the sweep. If its numbers span a factor of 16, it is logarithmic by default.
        metric
            A column of `curves`.
        facet
            An axis whose values become panels.
        overlay
            Axes of the problem whose values become lines.
        average
            Options to average over.
        band
            As for `plot`. A deviation or a quantile is of all the runs that were averaged over.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> figure = grid.plot_against("arms", names={"gamma": r"$\\gamma$"}, math=True)
        >>> figure = grid.plot_against("gamma", facet="arms")
        """
        from fastduel.analysis.plots.against_axes import plot_against

        facets = [facet] if facet else []
        self._check_axes(axis, *facets)
        group, family = self._data.with_metric(metric), self._data.family
        lines, averaged = self._axes("overlay", overlay), self._axes("average", average)
        shown = as_band(band)
        with _drawing(keywords) as canvas:
            return plot_against(canvas, group, family, axis, metric, facets, lines, averaged, shown)

    @taking(PLOT)
    def plot_heatmap(
        self, x: str, y: str, metric: str = AVERAGE, *, average: Axes = None, **keywords: Any
    ) -> "Figure":
        """Draw final means over two axes, in a panel for each policy and value of its options.

        Parameters
        ----------
        x, y
            Axes of the sweep. Other axes of the problem are averaged over.
        metric
            A column of `curves`.
        average
            Options to average over.
        log
            Any of "x", "y" and "xy" makes the colours logarithmic. Cells are always evenly spaced.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> figure = grid.filter(policy="bs-un").plot_heatmap("arms", "gamma")
        """
        from fastduel.analysis.plots.against_axes import plot_heatmap

        self._check_axes(x, y)
        group, averaged = self._data.with_metric(metric), self._axes("average", average)
        with _drawing(keywords, PLOT) as canvas:
            return plot_heatmap(canvas, group, x, y, metric, averaged)

    @taking(POLICY_PLOT)
    def plot_distribution(
        self, metric: str = AVERAGE, *, overlay: Axes = None, **keywords: Any
    ) -> "Figure":
        """Draw the share of runs that end at or below each value.

        Parameters
        ----------
        metric
            A column of `curves`.
        overlay
            As for `plot`.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> figure = results.plot_distribution(log="x")
        """
        from fastduel.analysis.plots.over_time import plot_distribution

        group = self._data.with_metric(metric)
        lines = None if overlay is None else self._axes("overlay", overlay)
        with _drawing(keywords) as canvas:
            return plot_distribution(canvas, group, self._data.family, metric, lines)

    @taking(POLICY_PLOT)
    def plot_stopping(self, metric: str = "votes_to_stop", **keywords: Any) -> "Figure":
        """Draw each stopping policy's share of wrong answers against what its answers cost.

        Parameters
        ----------
        metric
            The column whose median is the cost, such as "stopped_at" or "cumulative_cost". Its
            scale is logarithmic by default.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> figure = fd.simulate(problem, "bs-find:epsilon=0.2", 200, 4).plot_stopping()
        """
        from fastduel.analysis.plots.stopping import plot_stopping

        if "stopped" not in self._data.metrics:
            raise InputError("none of these policies can stop; add one such as bs-find")
        group = self._data.with_metric("stopped")
        metric = self._data.checked_metric(metric)
        with _drawing(keywords) as canvas:
            return plot_stopping(canvas, group, self._data.family, metric)

    @taking(POLICY_PLOT)
    def plot_reliability(
        self,
        policy: str | None = None,
        replicates: int = 30,
        *,
        metric: str | None = None,
        **keywords: Any,
    ) -> "Figure":
        """Draw each evaluator's final estimated reliability against the true one.

        Parameters
        ----------
        policy
            A label. By default there is a panel for each policy that estimates reliabilities.
        replicates
            How many runs to play again, since results do not store the estimates.
        metric
            A column of `curves`, whose final value in each run colours that run's points.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> figure = results.plot_reliability("bs-un", 2, metric="cumulative_average_regret")
        """
        from fastduel.analysis.plots.reliability import plot_reliability

        group = self._data.with_metric(AVERAGE if metric is None else metric)
        if policy is not None:
            group = selected(group, {"policy": policy})
        replicates = whole("replicates", replicates, 1, 10_000)
        with _drawing(keywords) as canvas:
            return plot_reliability(canvas, group, self._data.family, replicates, metric)
