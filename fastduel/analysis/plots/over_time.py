"""Plots of a metric over time and over runs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from fastduel.analysis.plots.lines import Lines, draw_band, panels_of, spaced_markers
from fastduel.analysis.selection import options_among, varying_axes
from fastduel.analysis.series import MeanCurve, Series, mean_curve, sample_of
from fastduel.display.canvas import Canvas
from fastduel.display.looks import Look, look_at
from fastduel.display.scales import set_scale
from fastduel.problems.lower_bound import regret_per_log_round
from fastduel.problems.stored import decode_problem
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError

_BOUND: Look = {"color": "grey", "linewidth": 3, "alpha": 0.6}


def _lower_bound(series: Series) -> Floats:
    rate = regret_per_log_round(decode_problem(series.settings["problem"]))
    if series.settings["gap"] != "condorcet":
        raise InputError("the lower bound is for Condorcet gaps; run again with gap='condorcet'")
    return rate * np.log(series.rounds)


def _overlay_and_rest(
    canvas: Canvas, group: Sequence[Series], overlay: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    axes = varying_axes(group)
    if overlay is None:
        overlay = options_among(group, axes) if canvas.is_small else []
    return [a for a in axes if a in overlay], [a for a in axes if a not in overlay]


def _cure(axes: Sequence[str]) -> str:
    return f"fix {', '.join(axes)} with filter(), or draw lines with overlay={list(axes)!r}"


def plot_curves(
    canvas: Canvas,
    group: Sequence[Series],
    family: Sequence[Series],
    metrics: Sequence[str],
    overlay: Sequence[str] | None = None,
    per_round: bool = False,
    lower_bound: bool = False,
) -> Figure:
    """A panel for each point and metric."""
    overlay, apart = _overlay_and_rest(canvas, group, overlay)
    lines, log = Lines(canvas, group, family, overlay), canvas.log or ""
    cells = [(*part, metric) for part in panels_of(group, apart) for metric in metrics]
    columns = len(metrics) if len(metrics) > 1 else None
    panels = canvas.panels(len(cells), 4.4, 3.5 if len(cells) < 4 else 2.9, columns, _cure(apart))
    for panel, (_, here, metric) in zip(panels, cells, strict=True):
        for look, (series,) in lines.of(here):
            rounds, mean, reach = mean_curve(series, metric)
            divisor = rounds if per_round else 1
            draw_band(panel, rounds, mean / divisor, reach / divisor, look)
        points = {(id(one.settings["problem"]), one.settings["horizon"]): one for one in here}
        for series in points.values() if lower_bound else ():
            divisor = series.rounds if per_round else 1
            panel.plot(series.rounds, _lower_bound(series) / divisor, **_BOUND)
        label = canvas.naming.metric(metric)
        label = f"{label.removeprefix('cumulative ')} per round" if per_round else label
        panel.set(xlabel=canvas.text(canvas.naming.of("round")), ylabel=canvas.text(label))
        set_scale([panel], "x", log)
        set_scale([panel], "y", log)
    canvas.titles(panels, [place for place, _, _ in cells])
    lines.legend({canvas.text(canvas.naming.of("lower bound")): _BOUND} if lower_bound else {})
    gaps = " or ".join(sorted({series.settings["gap"].capitalize() for series in group}))
    canvas.heading(f"Means with 95% confidence bands ({gaps} gap)")
    return canvas.figure


def plot_distribution(
    canvas: Canvas,
    group: Sequence[Series],
    family: Sequence[Series],
    metric: str,
    overlay: Sequence[str] | None = None,
) -> Figure:
    """A run with no value, such as one that has not stopped, keeps its line below 1."""
    overlay, apart = _overlay_and_rest(canvas, group, overlay)
    lines, parts = Lines(canvas, group, family, overlay), panels_of(group, apart)
    panels, label = canvas.panels(len(parts), cure=_cure(apart)), canvas.naming.metric(metric)
    for panel, (_, here) in zip(panels, parts, strict=True):
        for look, (series,) in lines.of(here):
            values = np.sort(sample_of([series], metric).values)
            last = max(0, np.isfinite(values).sum() - 1)
            ranks = np.unique(np.linspace(0, last, 1000).astype(int))
            # The corners of the steps, since Matplotlib cannot space markers along its own.
            x = np.repeat(values[ranks], 2)
            y = np.repeat([0, *(ranks + 1) / len(values)], 2)[1:-1]
            panel.plot(x, y, **{"markevery": spaced_markers(panel, len(x)), **look})
        panel.set(xlabel=canvas.text(f"final {label}", 44), ylabel="share of runs at or below")
        set_scale([panel], "x", canvas.log or "")
        set_scale([panel], "y", canvas.log or "")
    canvas.titles(panels, [place for place, _ in parts])
    lines.legend()
    return canvas.figure


def plot_bound_over_regret(
    canvas: Canvas, label: str, bound: Floats, curves: dict[str, MeanCurve]
) -> Figure:
    (panel,) = canvas.panels(1, 4.8, 4.0)
    lines, rounds = {}, next(iter(curves.values())).rounds
    for slot, (metric, (_, mean, reach)) in enumerate(curves.items()):
        name = canvas.naming.metric(metric).removeprefix("cumulative ")
        lines[name] = draw_band(panel, rounds, mean / rounds, reach / rounds, look_at(slot))
    (lines["the bound"],) = panel.plot(rounds, bound, color="black")
    (lines["the most possible"],) = panel.plot(rounds[[0, -1]], [1, 1], ":", color="grey")
    panel.set(xlabel="round", ylabel="regret per round")
    for axis in "xy":
        set_scale([panel], axis, "xy" if canvas.log is None else canvas.log)
    canvas.legend(list(lines.values()), [canvas.text(canvas.naming.of(name)) for name in lines])
    canvas.heading(f"{canvas.naming.of(label)} and its bound")
    return canvas.figure
