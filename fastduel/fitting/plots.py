"""Plots of a fitted vote log."""

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from fastduel.display.canvas import Canvas
from fastduel.display.looks import COLOURS
from fastduel.display.scales import label_log_ticks, name_ticks
from fastduel.support.checks import InputError

_MOST_ARMS, _MOST_BARS, _MOST_NAMES = 60, 300, 12
_MARKS = {
    "reliable": (COLOURS[0], "o"),
    "trusted": (COLOURS[2], "s"),
    "spammer": (COLOURS[4], "D"),
    "attacker": (COLOURS[1], "X"),
    "fan": (COLOURS[3], "*"),
    "dissenter": (COLOURS[6], "v"),
    "always picks first": ("black", "<"),
    "always picks second": ("black", ">"),
}
ARM_VIEWS = {"score": ("low", "high"), "rank": ("rank_low", "rank_high")}
EVALUATOR_VIEWS = {
    "reliability": ("low", "high", 0.5),
    "position_bias": ("position_low", "position_high", 0.0),
}


def plot_arms(canvas: Canvas, arms: pa.Table, metric: str) -> Figure:
    rows, grouped = arms[:_MOST_ARMS].to_pylist(), arms["group"][-1].as_py() > 1
    if canvas.log and (metric, canvas.log) != ("rank", "x"):
        raise InputError("scores are logarithms already; leave out log, or use 'x' with ranks")
    names = [canvas.naming.of(row["arm"]) for row in rows]
    if grouped:
        names = [f"{name} (group {row['group']})" for name, row in zip(names, rows, strict=True)]
    texts = canvas.texts(names, 26 if canvas.is_paper else 44)
    height = 0.22 * sum(1 + text.count("\n") for text in texts)
    (panel,) = canvas.panels(1, 7, 1.5 + height)
    for place, row in enumerate(rows):
        colour = COLOURS[(row["group"] - 1) % len(COLOURS)]
        panel.plot([row[end] for end in ARM_VIEWS[metric]], [place, place], color=colour)
        panel.plot(row[metric], place, "o", color=colour, markersize=4)
    panel.set_yticks(range(len(rows)), texts)
    label = canvas.text(f"{canvas.naming.metric(metric)}, with its 95% interval")
    if len(arms) > len(rows):
        label += f"\n(the first {len(rows)} of {len(arms):,} arms)"
    panel.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))
    if canvas.log:
        panel.set_xscale("log")
        label_log_ticks(panel.xaxis)
    return canvas.figure


def plot_evaluators(canvas: Canvas, evaluators: pa.Table, metric: str | None) -> Figure:
    """Plot each evaluator. Votes go on the x axis, unless they are few enough to name."""
    columns = {name: evaluators[name].to_numpy() for name in evaluators.column_names}
    known = [name for name in EVALUATOR_VIEWS if evaluators[name].null_count < len(evaluators)]
    if metric not in (None, *known):
        raise InputError(f"this log does not show {metric}; plot {known[0]}")
    metrics = [metric] if metric else known[: 1 if canvas.is_small else 2]
    panels, votes = canvas.panels(len(metrics), 4.8, 4), columns["votes"].clip(1)
    # So too where all have about the same number of votes, which would put them in one column.
    alike = votes.max() < 1.5 * votes.min() and len(votes) <= 2 * _MOST_NAMES
    named, is_few = len(votes) <= _MOST_NAMES or alike, len(votes) <= _MOST_BARS
    x = np.arange(len(votes)) if named else votes
    verdicts = sorted(set(columns["verdict"]), key=lambda verdict: (verdict in _MARKS, verdict))
    log, taller = "x" if canvas.log is None else canvas.log, 0.0
    for panel, name in zip(panels, metrics, strict=True):
        (low, high, neutral), marks = EVALUATOR_VIEWS[name], []
        for verdict in verdicts:
            own = columns["verdict"] == verdict
            colour, marker = _MARKS.get(verdict, ("grey", "."))
            if is_few:
                panel.vlines(
                    x[own], columns[low][own], columns[high][own], colour, alpha=0.35, lw=1
                )
            dots = x[own], columns[name][own], 22 if is_few else 5, colour
            marks.append(panel.scatter(*dots, marker=marker, rasterized=not is_few))
        panel.axhline(neutral, color="black", linewidth=0.8)
        panel.set(ylabel=canvas.text(canvas.naming.metric(name)), ylim=(2 * neutral - 1.03, 1.03))
        if "y" in log:
            panel.set_yscale("symlog", linthresh=0.1)
        if named:
            names = list(map(canvas.naming.of, columns["evaluator"]))
            taller = name_ticks(canvas, panel.xaxis, x, names)
        else:
            panel.set(xlabel="votes cast")
            if "x" in log:
                panel.set_xscale("log")
                label_log_ticks(panel.xaxis)
    canvas.grow(height=taller)
    canvas.legend(marks, [canvas.text(canvas.naming.of(verdict)) for verdict in verdicts])
    return canvas.figure
