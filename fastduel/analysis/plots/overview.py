"""The figures that suit a run or a sweep, as its report shows them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.plots.against_axes import plot_against, plot_heatmap
from fastduel.analysis.plots.lines import MOST_PANELS
from fastduel.analysis.plots.over_time import plot_curves, plot_distribution
from fastduel.analysis.plots.stopping import plot_stopping
from fastduel.analysis.selection import options_and_points, varying_axes
from fastduel.analysis.series import REGRETS, samples_of
from fastduel.analysis.statistics import AVERAGE, Group, grouped
from fastduel.display.canvas import drawing
from fastduel.support.checks import InputError


def _some_points(group: Group, axes: list[str]) -> tuple[Group, str]:
    """Keep as many points as a figure has panels for, evenly spread, and say so for a title."""
    points = list(grouped(group, axes).values())
    if len(points) <= MOST_PANELS:
        return group, ""
    kept = (points[n * (len(points) - 1) // (MOST_PANELS - 1)] for n in range(MOST_PANELS))
    return [one for own in kept for one in own], f" at {MOST_PANELS} of {len(points):,} points"


def _draw(plot: Callable[..., Any], *arguments: Any, log: str | None = None) -> Any:
    try:
        with drawing({"log": log}) as canvas:
            return plot(canvas, *arguments)
    except InputError as error:
        return error


def _with_costs(data: Dataset, group: Group) -> Group:
    if "cumulative_cost" not in data.metrics:
        return []
    costs = samples_of(group, "cumulative_cost")  # NaN for a series that did not record them
    return [series for series in group if costs[series].values.max() >= 0]


def figures(data: Dataset) -> Iterator[tuple[str, Any]]:
    """Yield each title with its figure, or with an InputError if that is too crowded to read."""
    group, family = data.series, data.family
    if not group:
        return
    axes = varying_axes(group)
    options, points = options_and_points(group)
    some, cut = _some_points(group, points)
    metrics = [AVERAGE] if points else REGRETS
    yield f"Regret over time{cut}", _draw(plot_curves, some, family, metrics, options)
    if priced := _with_costs(data, some):
        plot = partial(plot_curves, x="cumulative_cost")
        figure = _draw(plot, priced, family, ["recommended_is_best"], options)
        yield f"Accuracy against cost{cut}", figure
    for axis in axes:
        facet = [other for other in points if other != axis and len(data.axes()[other]) <= 6][:1]
        for kind, metric in zip(("Average", "Weak"), REGRETS, strict=True):
            figure = _draw(plot_against, group, family, axis, metric, facet)
            yield f"{kind} regret against {axis}", figure
    if len(axes) > 1:
        x, y = axes[:2]
        yield f"Average regret over {x} and {y}", _draw(plot_heatmap, group, x, y, AVERAGE)
    figure = _draw(plot_distribution, some, family, AVERAGE, options)
    yield f"Distribution of final regret{cut}", figure
    if "stopped" not in data.metrics:
        return
    stops = samples_of(some, "stopped")  # NaN for a policy that cannot stop
    if can_stop := [series for series in some if stops[series].values.max() >= 0]:
        figure = _draw(plot_distribution, can_stop, family, "votes_to_stop", options, log="x")
        yield f"Stopping times{cut}", figure
        figure = _draw(plot_stopping, can_stop, family, "votes_to_stop")
        yield f"Stopping times against errors{cut}", figure
