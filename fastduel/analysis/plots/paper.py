"""Our runs of the paper's experiments, with its published figures beside them."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from fastduel.analysis.plots.against_axes import draw_against
from fastduel.analysis.plots.lines import Lines, draw_band
from fastduel.analysis.series import Series, mean_curve
from fastduel.display.canvas import Canvas
from fastduel.display.looks import Look
from fastduel.display.scales import set_scale

# Each view passes through the centre of the grid of score_variance and a.
VIEWS = {
    "round": ({"score_variance": 2, "a": 2}, "round (σ² = 2, a = 2)"),
    "a": ({"score_variance": 2}, "a of Beta(a, 1): less bias →  (σ² = 2)"),
    "score_variance": ({"a": 2}, "σ²: arms further apart →  (a = 2)"),
}
_PUBLISHED = {"linestyle": "none", "markeredgecolor": "black", "markeredgewidth": 0.6, "label": ""}


def _as_built_in(series: Series) -> Series:
    """So that a policy looks the same in both settings, whatever its options."""
    return dataclasses.replace(series, policy={**series.policy, "text": series.policy["name"]})


def _as_published(look: Look) -> Look:
    """The policy's own marker, standing alone. A black edge would hide a hollow one's colour."""
    edge = {"markeredgecolor": look["color"], "markeredgewidth": 1.2}
    return look | _PUBLISHED | (edge if look["fillstyle"] == "none" else {})


def _draw_published(panel: Any, own: Sequence[Series], view: str, figures: Any, look: Look) -> None:
    """Just to the right of ours, so that neither hides the other."""
    for series in own:
        x = series.settings["horizon"] if view == "round" else series.keys[view]
        if (figure := figures.get(tuple(series.keys.values()))) is not None:
            aside = {"round": 400, "a": 0.08, "score_variance": 0.12}[view]
            panel.plot(x + aside, figure, **_as_published(look))


def plot_paper(
    canvas: Canvas,
    group: Sequence[Series],
    published: Mapping[str, Mapping[tuple[Any, ...], float]],
    views: Sequence[str],
    title: str,
) -> Figure:
    """`published` has, for each metric to draw, the figures by a series' keys."""
    group = [_as_built_in(series) for series in group]
    cells = [(metric, view) for metric in published for view in views]
    panels, lines = canvas.panels(len(cells), 3.9, 3.5, len(views)), Lines(canvas, group, group)
    for panel, (metric, view) in zip(panels, cells, strict=True):
        centre, label = VIEWS[view]
        here = [one for one in group if centre.items() <= one.keys.items()]
        if view == "round":
            for look, (series,) in lines.of(here):
                draw_band(panel, *mean_curve(series, metric), look)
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
