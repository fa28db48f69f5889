"""Plots of a metric over time and over runs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from fastduel.analysis.bands import CONFIDENCE, Band
from fastduel.analysis.plots.lines import Lines, draw_band, panels_of, spaced_markers
from fastduel.analysis.plots.phases import changes_in, mark_changes
from fastduel.analysis.selection import options_among, varying_axes
from fastduel.analysis.series import Series, sample_of
from fastduel.analysis.statistics import Group
from fastduel.display.canvas import Canvas
from fastduel.display.looks import Look
from fastduel.display.naming import gap_name
from fastduel.display.scales import set_scales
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
    canvas: Canvas, group: Group, overlay: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """Sort the varying axes into those that become lines and those that become panels."""
    axes = varying_axes(group)
    if overlay is None:
        overlay = options_among(group, axes) if canvas.is_small else []
    return [a for a in axes if a in overlay], [a for a in axes if a not in overlay]


def _cure(axes: Sequence[str]) -> str:
    return f"fix {', '.join(axes)} with filter(), or draw lines with overlay={list(axes)!r}"


def plot_curves(
    canvas: Canvas,
    group: Group,
    family: Group,
    metrics: Sequence[str],
    overlay: Sequence[str] | None = None,
    per_round: bool = False,
    lower_bound: bool = False,
    x: str = "round",
    band: Band = CONFIDENCE,
) -> Figure:
    """Draw the curves against the round or another column, for each point and metric."""
    overlay, apart = _overlay_and_rest(canvas, group, overlay)
    lines = Lines(canvas, group, family, overlay)
    cells = [(*part, metric) for part in panels_of(group, apart) for metric in metrics]
    columns = len(metrics) if len(metrics) > 1 else None
    panels = canvas.panels(len(cells), 4.4, 3.5 if len(cells) < 4 else 2.9, columns, _cure(apart))
    for panel, (_, here, metric) in zip(panels, cells, strict=True):
        for look, (series,) in lines.of(here):
            divisor = series.rounds if per_round else 1
            across = series.rounds if x == "round" else band.over_time(series, x)[1]
            draw_band(panel, across, band.over_time(series, metric) / divisor, look)
        if lower_bound:
            points = {(id(one.settings["problem"]), one.settings["horizon"]): one for one in here}
            for series in points.values():
                divisor = series.rounds if per_round else 1
                panel.plot(series.rounds, _lower_bound(series) / divisor, **_BOUND)
        label = canvas.naming.metric(metric)
        label = f"{label.removeprefix('cumulative ')} per round" if per_round else label
        below = canvas.naming.metric(x) if x == "round" else band.label(canvas.naming.metric(x))
        panel.set(xlabel=canvas.text(below), ylabel=canvas.text(band.label(label)))
        set_scales(panel, canvas.log or "")
    canvas.titles(panels, [place for place, _, _ in cells])
    more = {"lower bound": _BOUND} if lower_bound else {}
    if x == "round" and (mark := mark_changes(panels, [changes_in(here) for _, here, _ in cells])):
        more["change of phase"] = mark
    lines.legend({canvas.text(canvas.naming.of(name)): look for name, look in more.items()})
    gaps = " or ".join(sorted({gap_name(series.settings["gap"]) for series in group}))
    where = "" if x == "round" else " at each checkpoint,"
    canvas.heading(f"{band.heading(where=where)} ({gaps} gap)")
    return canvas.figure


def plot_distribution(
    canvas: Canvas, group: Group, family: Group, metric: str, overlay: Sequence[str] | None = None
) -> Figure:
    """Draw the distributions. Runs with no value, such as unstopped ones, keep a line below 1."""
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
        set_scales(panel, canvas.log or "")
    canvas.titles(panels, [place for place, _ in parts])
    lines.legend()
    return canvas.figure
