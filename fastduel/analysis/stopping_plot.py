"""The votes that policies needed before they stopped, against how often they were wrong."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fastduel.analysis.facets import labels_of, name_of, panels_of, varying_axes
from fastduel.analysis.series import Series
from fastduel.analysis.statistics import grouped, summarise
from fastduel.engine.answers import STOPPING_COLUMNS
from fastduel.support.arrays import Z_95
from fastduel.support.style import add_policy_legend, line_style, panel_grid
from fastduel.support.text import for_plot


def _wilson(share: float, count: float) -> tuple[float, float]:
    """A 95% interval that keeps its width at a share of 0."""
    pad = Z_95**2 / count
    reach = math.sqrt(pad * share * (1 - share) + pad**2 / 4)
    return (share + pad / 2 - reach) / (1 + pad), (share + pad / 2 + reach) / (1 + pad)


def _draw_policy(panel: Any, own: Sequence[Series], index: int, options: Sequence[str]) -> None:
    """A point for each value of its options. Where most runs are unfinished, it is an arrow."""
    colour = line_style(index)["color"]
    for series, row in zip(own, summarise([[one] for one in own], STOPPING_COLUMNS), strict=True):
        votes, wrong = row["votes_to_stop_median"], row["wrong_answer"]
        point = votes or series.settings["horizon"], wrong or 0
        panel.plot(*point, "o" if votes else ">", color=colour, clip_on=False)
        if wrong is not None:
            ends = _wilson(wrong, row["stopped"] * row["replicates"])
            panel.plot([point[0]] * 2, ends, color=colour, linewidth=1)
        if name := for_plot(name_of(options, [series.keys[axis] for axis in options])):
            panel.annotate(
                name, point, (4, 4), textcoords="offset points", fontsize="x-small", rotation=50
            )


def plot_stopping(group: Sequence[Series]) -> Figure:
    axes, labels = varying_axes(group), labels_of(group)
    options = [a for a in axes if any(a in series.policy["options"] for series in group)]
    points = panels_of(group, [axis for axis in axes if axis not in options])
    figure, panels = panel_grid(len(points))
    for panel, (title, at_point) in zip(panels, points.items(), strict=True):
        for (label,), own in grouped(at_point, ["policy"]).items():
            _draw_policy(panel, own, labels.index(label), options)
        panel.set(
            xscale="log", xlabel="median votes to stop", ylabel="wrong answers", ylim=(0, None)
        )
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.set_title(title, fontsize="medium")
    add_policy_legend(figure, labels)
    figure.suptitle("With 95% intervals; ▶ most runs had not stopped by then", fontsize="medium")
    return figure
