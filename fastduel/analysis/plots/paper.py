"""Plots of our runs beside the paper's published figures and its bound."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from fastduel.analysis.bands import CONFIDENCE, around
from fastduel.analysis.plots.against_axes import draw_against
from fastduel.analysis.plots.lines import Lines, draw_band
from fastduel.analysis.series import MeanCurve
from fastduel.analysis.statistics import Group
from fastduel.display.canvas import Canvas
from fastduel.display.looks import Look, look_at
from fastduel.display.scales import set_scale, set_scales
from fastduel.support.arrays import Floats

# Each view passes through the centre of the grid of score_variance and a.
VIEWS = {
    "round": ({"score_variance": 2, "a": 2}, "round (σ² = 2, a = 2)"),
    "a": ({"score_variance": 2}, "a of Beta(a, 1): less bias →  (σ² = 2)"),
    "score_variance": ({"a": 2}, "σ²: arms further apart →  (a = 2)"),
}
_PUBLISHED = {"linestyle": "none", "markeredgecolor": "black", "markeredgewidth": 0.6, "label": ""}


def _as_published(look: Look) -> Look:
    """Return the look of a lone marker. A hollow one gets no black edge, to keep its colour."""
    edge = {"markeredgecolor": look["color"], "markeredgewidth": 1.2}
    return look | _PUBLISHED | (edge if look["fillstyle"] == "none" else {})


def _draw_published(panel: Any, own: Group, view: str, figures: Any, look: Look) -> None:
    """Mark the published figures just to the right of ours, so that neither hides the other."""
    for series in own:
        x = series.settings["horizon"] if view == "round" else series.keys[view]
        if (figure := figures.get(tuple(series.keys.values()))) is not None:
            aside = {"round": 400, "a": 0.08, "score_variance": 0.12}[view]
            panel.plot(x + aside, figure, **_as_published(look))


def plot_paper(
    canvas: Canvas,
    group: Group,
    published: Mapping[str, Mapping[tuple[Any, ...], float]],
    views: Sequence[str],
    title: str,
) -> Figure:
    """Draw each view of each metric in `published`, which holds figures by a series' keys."""
    cells = [(metric, view) for metric in published for view in views]
    panels, lines = canvas.panels(len(cells), 3.9, 3.5, len(views)), Lines(canvas, group, group)
    for panel, (metric, view) in zip(panels, cells, strict=True):
        centre, label = VIEWS[view]
        here = [one for one in group if centre.items() <= one.keys.items()]
        if view == "round":
            for look, (series,) in lines.of(here):
                draw_band(panel, series.rounds, CONFIDENCE.over_time(series, metric), look)
        else:
            values = sorted({series.keys[view] for series in here})
            draw_against(canvas, panel, lines, here, view, metric, values)
        for look, own in lines.of(here):
            _draw_published(panel, own, view, published[metric], look)
        if view == "round":
            set_scale([panel], "x", canvas.log or "")
        set_scale([panel], "y", canvas.log or "")
        panel.set(xlabel=canvas.text(canvas.naming.of(view, otherwise=label), 44))
        if view == views[0]:
            panel.set(ylabel=canvas.text(canvas.naming.metric(metric)))
    lines.legend({"lone marks: published": {**_PUBLISHED, "color": "grey", "marker": "o"}})
    canvas.heading(f"Mean regret with 95% bands: {title}")
    return canvas.figure


def plot_bound_over_regret(
    canvas: Canvas, label: str, bound: Floats, curves: dict[str, MeanCurve]
) -> Figure:
    (panel,) = canvas.panels(1, 4.8, 4.0)
    lines, rounds = {}, next(iter(curves.values())).rounds
    for slot, (metric, curve) in enumerate(curves.items()):
        name = canvas.naming.metric(metric).removeprefix("cumulative ")
        band = around(curve.mean, curve.reach) / rounds
        lines[name] = draw_band(panel, rounds, band, look_at(slot))
    (lines["the bound"],) = panel.plot(rounds, bound, color="black")
    (lines["the most possible"],) = panel.plot(rounds[[0, -1]], [1, 1], ":", color="grey")
    panel.set(xlabel="round", ylabel="regret per round")
    set_scales(panel, "xy" if canvas.log is None else canvas.log)
    canvas.legend(list(lines.values()), [canvas.text(canvas.naming.of(name)) for name in lines])
    canvas.heading(f"{canvas.naming.of(label)} and its bound")
    return canvas.figure
