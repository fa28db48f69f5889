"""Plots of a fitted vote log."""

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from fastduel.support.style import COLOURS, add_legend, new_figure, plain_log_ticks
from fastduel.support.text import for_plot, tick_of

_MOST_ARMS, _MOST_BARS, _MOST_NAMES = 60, 300, 12
_MARKS = {
    "reliable": (COLOURS[0], "o"),
    "trusted": (COLOURS[2], "s"),
    "spammer": (COLOURS[4], "D"),
    "attacker": (COLOURS[1], "X"),
    "fan": (COLOURS[3], "*"),
    "dissenter": (COLOURS[5], "v"),
    "always picks first": ("black", "<"),
    "always picks second": ("black", ">"),
}


def plot_arms(arms: pa.Table) -> Figure:
    rows, grouped = arms[:_MOST_ARMS].to_pylist(), arms["group"][-1].as_py() > 1
    figure, panels = new_figure(1, 1, 7, 1.2 + 0.2 * len(rows))
    panel = panels[0, 0]
    for place, row in enumerate(rows):
        colour = COLOURS[(row["group"] - 1) % len(COLOURS)]
        panel.plot([row["low"], row["high"]], [place, place], color=colour, linewidth=1.5)
        panel.plot(row["score"], place, "o", color=colour, markersize=4)
    names = [tick_of(row["arm"]) + f" (group {row['group']})" * grouped for row in rows]
    panel.set_yticks(range(len(rows)), list(map(for_plot, names)), fontsize=9)
    shown = f", for the first {len(rows)} of {len(arms):,} arms" * (len(arms) > len(rows))
    panel.set(xlabel=f"score, with its 95% interval{shown}", ylim=(len(rows) - 0.4, -0.6))
    return figure


def plot_evaluators(evaluators: pa.Table) -> Figure:
    """Votes go on the x axis, unless the evaluators are few enough to name."""
    columns = {name: evaluators[name].to_numpy() for name in evaluators.column_names}
    views = [("reliability", "low", "high", 0.5)]
    if evaluators["position_bias"].null_count < len(evaluators):
        views.append(("position_bias", "position_low", "position_high", 0.0))
    figure, panels = new_figure(1, len(views), 4.8, 4)
    named = len(evaluators) <= _MOST_NAMES
    x = np.arange(len(evaluators)) if named else columns["votes"].clip(1)
    verdicts = sorted(set(columns["verdict"]), key=lambda verdict: (verdict in _MARKS, verdict))
    for panel, (middle, low, high, neutral) in zip(panels[0], views, strict=True):
        marks = []
        for verdict in verdicts:
            own, (colour, marker) = (
                columns["verdict"] == verdict,
                _MARKS.get(verdict, ("grey", ".")),
            )
            if len(evaluators) <= _MOST_BARS:
                panel.vlines(
                    x[own], columns[low][own], columns[high][own], colour, alpha=0.35, lw=1
                )
            size = 22 if len(evaluators) <= _MOST_BARS else 5
            marks.append(
                panel.scatter(
                    x[own], columns[middle][own], size, colour, marker=marker, rasterized=True
                )
            )
        panel.axhline(neutral, color="black", linewidth=0.8)
        panel.set(ylabel=middle.replace("_", " "), ylim=(2 * neutral - 1.03, 1.03))
        if named:
            names = [for_plot(tick_of(name)) for name in columns["evaluator"]]
            panel.set_xticks(x, names, rotation=30, ha="right")
        else:
            panel.set(xlabel="votes cast", xscale="log")
            plain_log_ticks(panel.xaxis)
    add_legend(figure, marks, verdicts)
    return figure
