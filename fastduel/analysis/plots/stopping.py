"""The votes that policies needed before they stopped, against how often they were wrong."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fastduel.analysis.plots.lines import Lines, panels_of
from fastduel.analysis.selection import options_among, varying_axes
from fastduel.analysis.series import Series, sample_of
from fastduel.analysis.statistics import STOPPING_TIMES, mean_of
from fastduel.display.canvas import Canvas
from fastduel.display.looks import Look
from fastduel.display.scales import set_scale
from fastduel.support.arrays import Z_95


def _wilson(share: float, count: float) -> tuple[float, float]:
    """A 95% interval that keeps its width at a share of 0."""
    pad = Z_95**2 / count
    reach = math.sqrt(pad * share * (1 - share) + pad**2 / 4)
    return (share + pad / 2 - reach) / (1 + pad), (share + pad / 2 + reach) / (1 + pad)


def _draw(panel: Any, series: Series, metric: str, look: Look) -> None:
    """Where most runs are unfinished, an arrow says that the median lies further on."""
    values = np.nan_to_num(sample_of([series], metric).values, nan=np.inf)
    median = float(np.quantile(values, 0.5, method="inverted_cdf"))
    wrong = mean_of(sample_of([series], "wrong_answer"), "wrong_answer")
    if is_unfinished := median == math.inf:
        median = series.settings["horizon"]
    point = median, wrong.value if wrong.replicates else 0
    panel.plot(
        *point,
        **look | {"linestyle": "none", "clip_on": False, "markersize": 1.3 * look["markersize"]},
    )
    if wrong.replicates:
        panel.vlines(median, *_wilson(wrong.value, wrong.replicates), look["color"], linewidth=1)
    if is_unfinished:
        panel.annotate("→", point, (5, 0), textcoords="offset points", va="center")


def plot_stopping(
    canvas: Canvas,
    group: Sequence[Series],
    family: Sequence[Series],
    metric: str = STOPPING_TIMES[1],
) -> Figure:
    axes = varying_axes(group)
    options = options_among(group, axes)
    lines = Lines(canvas, group, family, options)
    parts = panels_of(group, [axis for axis in axes if axis not in options])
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
    canvas.heading(
        "With 95% intervals" + "; → most runs had not stopped" * any(p.texts for p in panels)
    )
    return canvas.figure
