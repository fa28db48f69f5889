"""Final results against a sweep's axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from fastduel.analysis.bands import CONFIDENCE, Band
from fastduel.analysis.plots.lines import Lines, draw_band, panels_of
from fastduel.analysis.selection import (
    in_order,
    options_among,
    values_of,
    varying_axes,
    warn_if_uneven,
    where_it_applies,
)
from fastduel.analysis.series import sample_of
from fastduel.analysis.statistics import Group, grouped, mean_of
from fastduel.display.canvas import Canvas
from fastduel.display.scales import label_log_ticks, name_ticks, set_scale
from fastduel.support.checks import InputError

_MOST_TICKS, _MOST_MAPS = 12, 64


def _apart_and_averaged(
    group: Group, shown: Sequence[str], average: Sequence[str], overlay: Sequence[str] = ()
) -> tuple[list[str], list[str]]:
    """Of the axes that are not shown, return those that stay apart and those to average over."""
    rest = [axis for axis in varying_axes(group) if axis not in shown]
    # An option's values are averaged only on request.
    options = [axis for axis in options_among(group, rest) if axis not in average]
    apart = [axis for axis in rest if axis in (*options, *overlay)]
    return apart, [axis for axis in rest if axis not in apart]


def _label(
    canvas: Canvas, group: Group, metric: str, averaged: Sequence[str], band: Band = CONFIDENCE
) -> str:
    label = canvas.text(band.label(canvas.naming.metric(metric)))
    if not averaged:
        return label
    how = "averaged" if band == CONFIDENCE else "runs pooled"
    if warn_if_uneven(group, averaged):
        how += " unevenly"
    note = f"({how} over {', '.join(map(canvas.naming.of, averaged))})"
    return f"{label}\n{canvas.text(note)}"


def draw_against(
    canvas: Canvas,
    panel: Any,
    lines: Lines,
    group: Group,
    axis: str,
    metric: str,
    values: Any,
    band: Band = CONFIDENCE,
) -> float:
    """Draw one panel, and return the inches that its ticks need."""
    is_named, drawn = are_names(values), list(lines.of(group))
    for number, (look, own) in enumerate(drawn):
        points = grouped(where_it_applies(own, axis), [axis])
        found = {value: band.of(sample_of(at, metric), metric) for (value,), at in points.items()}
        if None in found:  # a policy that lacks the option gets a level line
            found = dict.fromkeys(values, found[None])
        present = [value for value in values if value in found]
        low, centre, high = edges = np.array([found[value] for value in present]).T
        if is_named:
            aside = (number - (len(drawn) - 1) / 2) * min(0.14, 0.7 / len(drawn))
            places = np.array([values.index(value) for value in present]) + aside
            panel.vlines(places, low, high, color=look["color"], linewidth=1)
            panel.plot(places, centre, **look | {"linestyle": "none"})
        else:
            draw_band(panel, present, edges, {"markevery": None, **look})
    panel.set_xlabel(canvas.text(canvas.naming.of(axis), 44))
    names = [canvas.naming.of(value, axis) for value in values]
    if is_named:
        panel.set_xlim(-0.5, len(values) - 0.5)
        panel.grid(False, axis="x")
        return name_ticks(canvas, panel.xaxis, range(len(values)), names)
    sizes = values[1:] if values[0] == 0 and len(values) > 3 else values
    is_wide = 0 < 16 * sizes[0] <= sizes[-1]
    is_log = is_wide if canvas.log is None else "x" in canvas.log
    if is_log:
        set_scale([panel], "x", "x", keep_zero=True)
    places = panel.xaxis.get_transform().transform(np.array(values, float))
    if len(values) > 8 or (np.diff(places) < 0.06 * np.ptp(places)).any():
        return 0  # there is no room for a tick at each value, so Matplotlib's own stay
    return name_ticks(canvas, panel.xaxis, values, names)


def are_names(values: Sequence[Any]) -> bool:
    return any(isinstance(value, str | bool) for value in values)


def _values(group: Group, axis: str) -> list[Any]:
    if not (values := in_order(values_of(group, axis))):
        raise InputError(f"none of these series has a value of {axis}; loosen the filter")
    return values


def plot_against(
    canvas: Canvas,
    group: Group,
    family: Group,
    axis: str,
    metric: str,
    facet: Sequence[str] = (),
    overlay: Sequence[str] = (),
    average: Sequence[str] = (),
    band: Band = CONFIDENCE,
) -> Figure:
    apart, averaged = _apart_and_averaged(group, [axis, *facet], average, overlay)
    lines = Lines(canvas, group, family, apart)
    parts, values = panels_of(group, facet), _values(group, axis)
    panels = canvas.panels(len(parts), 4.4, 3.6, cure="leave out facet")
    extra = max(
        draw_against(canvas, panel, lines, here, axis, metric, values, band)
        for panel, (_, here) in zip(panels, parts, strict=True)
    )
    canvas.grow(height=extra * canvas.rows)
    set_scale(panels, "y", canvas.log or "")
    label = _label(canvas, group, metric, averaged, band)
    for panel in panels[:: canvas.columns]:
        panel.set_ylabel(label)
    canvas.titles(panels, [place for place, _ in parts])
    lines.legend(joined=not are_names(values))
    canvas.heading(band.heading("intervals"))
    return canvas.figure


def _grid(own: Group, x: str, y: str, values: dict[str, list[Any]], metric: str) -> Any:
    grid = np.full((len(values[y]), len(values[x])), np.nan)
    for place, at in grouped(where_it_applies(where_it_applies(own, x), y), [y, x]).items():
        cell = (
            slice(None) if value is None else values[axis].index(value)
            for axis, value in zip((y, x), place, strict=True)
        )
        grid[tuple(cell)] = mean_of(sample_of(at, metric), metric).value
    return grid


def _write_cells(panel: Any, grid: Any, norm: Normalize) -> None:
    largest = max(abs(norm.vmin or 0), abs(norm.vmax or 0)) or 1
    decimals = min(6, max(0, 2 - int(np.floor(np.log10(largest)))))
    for (row, column), value in np.ndenumerate(grid):
        if np.isfinite(value):
            is_dark = (value > 0 or not isinstance(norm, LogNorm)) and norm(value) < 0.55
            text = f"{value:z,.{decimals}f}"
            look = {"color": "white" if is_dark else "black", "size": "small"}
            panel.text(column, row, text, ha="center", va="center", **look)


def plot_heatmap(
    canvas: Canvas, group: Group, x: str, y: str, metric: str, average: Sequence[str] = ()
) -> Figure:
    apart, averaged = _apart_and_averaged(group, [x, y], average)
    parts = panels_of(group, ["policy", *apart], _MOST_MAPS)
    values = {axis: _values(group, axis) for axis in (x, y)}
    grids = np.array([_grid(own, x, y, values, metric) for _, own in parts])
    norm = LogNorm() if canvas.log and (grids > 0).any() else Normalize()
    norm.autoscale(np.ma.masked_invalid(grids.ravel()))
    panels, ticks = canvas.panels(len(parts), 4.0, 3.2), {}
    for axis, own in values.items():
        places = range(0, len(own), 1 + (len(own) - 1) // _MOST_TICKS)
        ticks[axis] = places, [canvas.naming.of(own[place], axis) for place in places]
    wider = taller = 0.0  # the inches that long names need
    for number, (panel, grid) in enumerate(zip(panels, grids, strict=True)):
        image = panel.imshow(grid, origin="lower", aspect="auto", norm=norm)
        panel.grid(False)
        taller = max(taller, name_ticks(canvas, panel.xaxis, *ticks[x]))
        panel.set_xlabel(canvas.text(canvas.naming.of(x)))
        if number % canvas.columns == 0:  # the panels of a row share these names
            wider = max(wider, name_ticks(canvas, panel.yaxis, *ticks[y]))
            panel.set_ylabel(canvas.text(canvas.naming.of(y)))
        else:
            panel.set_yticks(ticks[y][0], [])
        if max(grid.shape) <= 8:
            _write_cells(panel, grid, norm)
    breaks = max(text.get_text().count("\n") for text in panels[0].get_yticklabels())
    taller += max(0, 0.19 * (1 + breaks) * len(ticks[y][0]) - (1.4 if canvas.is_paper else 2.4))
    canvas.grow(wider + 0.8, taller * canvas.rows)
    canvas.titles(panels, [place for place, _ in parts])
    label = _label(canvas, group, metric, averaged)
    bar = canvas.figure.colorbar(image, ax=panels, label=label, aspect=30)
    if isinstance(norm, LogNorm):
        label_log_ticks(bar.ax.yaxis)
    return canvas.figure
