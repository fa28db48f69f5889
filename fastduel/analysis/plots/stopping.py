"""The votes that policies needed before they stopped, against how often they were wrong."""

import math
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fastduel.analysis.plots.lines import Lines, panels_of
from fastduel.analysis.selection import options_and_points
from fastduel.analysis.series import Series, sample_of
from fastduel.analysis.statistics import Group, mean_of, stopping_quantiles
from fastduel.display.canvas import Canvas
from fastduel.display.looks import Look
from fastduel.display.scales import set_scale
from fastduel.support.arrays import Z_95


def _wilson(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share, which keeps its width at a share of 0."""
    pad = Z_95**2 / count
    reach = math.sqrt(pad * share * (1 - share) + pad**2 / 4)
    return (share + pad / 2 - reach) / (1 + pad), (share + pad / 2 + reach) / (1 + pad)


def _draw(panel: Any, series: Series, metric: str, look: Look) -> None:
    """Draw one policy. If most runs are unfinished, an arrow says that the median is further on."""
    median = stopping_quantiles(sample_of([series], metric).values, 0.5)
    wrong = mean_of(sample_of([series], "wrong_answer"), "wrong_answer")
    if is_unfinished := median == math.inf:
        median = series.settings["horizon"]
    point = median, wrong.value if wrong.replicates else 0
    marker = {"linestyle": "none", "clip_on": False, "markersize": 1.3 * look["markersize"]}
    panel.plot(*point, **look | marker)
    if wrong.replicates:
        panel.vlines(median, *_wilson(wrong.value, wrong.replicates), look["color"], linewidth=1)
    if is_unfinished:
        panel.annotate("→", point, (5, 0), textcoords="offset points", va="center")


def plot_stopping(canvas: Canvas, group: Group, family: Group, metric: str) -> Figure:
    options, points = options_and_points(group)
    lines, parts = Lines(canvas, group, family, options), panels_of(group, points)
    panels, log = canvas.panels(len(parts)), "x" if canvas.log is None else canvas.log
    for panel, (_, here) in zip(panels, parts, strict=True):
        for look, (series,) in lines.of(here):
            _draw(panel, series, metric, look)
        label = canvas.text(f"median {canvas.naming.metric(metric)}", 44)
        panel.set(xlabel=label, ylabel="wrong answers")
        set_scale([panel], "x", log)
        set_scale([panel], "y", log, keep_zero=True)
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    canvas.titles(panels, [place for place, _ in parts])
    lines.legend(joined=False)
    arrows = "; → most runs had not stopped" if any(panel.texts for panel in panels) else ""
    canvas.heading(f"With 95% intervals{arrows}")
    return canvas.figure
