"""Final results against a sweep's axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fastduel.analysis.facets import labels_of, metric_name, panels_of, varying_axes
from fastduel.analysis.series import Series
from fastduel.analysis.statistics import grouped, mean_and_error
from fastduel.support.style import add_policy_legend, draw_band, panel_grid, reach_zero
from fastduel.support.text import for_plot, tick_of


def _values(group: Sequence[Series], axis: str) -> list[Any]:
    values = [value for (value,) in grouped(group, [axis]) if value is not None]
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _note(group: Sequence[Series], *shown: str | None) -> str:
    pooled = [axis for axis in varying_axes(group) if axis not in shown]
    return f", averaged over {', '.join(pooled)}" if pooled else ""


def draw_against(
    panel: Any, group: Sequence[Series], axis: str, metric: str, labels: list[str]
) -> None:
    """A line for each policy. One that does not take the option is level."""
    values = _values(group, axis)
    named = any(isinstance(value, str) for value in values)
    places = dict(zip(values, range(len(values)) if named else values, strict=True))
    for (label,), own in grouped(group, ["policy"]).items():
        found = {value: mean_and_error(at, metric) for (value,), at in grouped(own, [axis]).items()}
        if None in found:
            found = dict.fromkeys(values, found[None])
        if present := [value for value in values if value in found]:
            means, errors = zip(*(found[value] for value in present), strict=True)
            draw_band(
                panel, [places[v] for v in present], means, errors, labels.index(label), marker="o"
            )
    if not named and values and values[0] > 0 and values[-1] >= 30 * values[0]:
        panel.set_xscale("log")
        panel.minorticks_off()
    if named or len(values) <= 8:
        _set_ticks(panel.xaxis, list(places.values()), values)
    panel.set(xlabel=axis)
    reach_zero(panel)


def _set_ticks(axis: Any, places: Sequence[Any], values: Sequence[Any]) -> None:
    ticks = [for_plot(tick_of(value)) for value in values]
    crowded = axis.axis_name == "x" and sum(map(len, ticks)) > 32
    axis.set_ticks(places, ticks, **({"rotation": 25, "ha": "right"} if crowded else {}))


def plot_against(group: Sequence[Series], axis: str, metric: str, facet: str | None) -> Figure:
    facets, labels = panels_of(group, [facet] if facet else []), labels_of(group)
    figure, panels = panel_grid(len(facets), height=4.0)
    for panel, (title, own) in zip(panels, facets.items(), strict=True):
        draw_against(panel, own, axis, metric, labels)
        panel.set_title(title, fontsize="medium")
    limits = [limit for panel in panels for limit in panel.get_ylim()]
    for panel in panels:
        panel.set_ylim(min(limits), max(limits))
    figure.supylabel(metric_name(metric), fontsize="medium")
    add_policy_legend(figure, labels)
    figure.suptitle(f"Means with 95% bands{_note(group, axis, facet)}", fontsize="medium")
    return figure


def plot_heatmap(group: Sequence[Series], x: str, y: str, metric: str) -> Figure:
    columns, rows = _values(group, x), _values(group, y)
    grids = {}
    for title, own in panels_of(group, ["policy"]).items():
        grids[title] = grid = np.full((len(rows), len(columns)), np.nan)
        for (across, up), at in grouped(own, [x, y]).items():
            row = slice(None) if up is None else rows.index(up)
            grid[row, slice(None) if across is None else columns.index(across)] = mean_and_error(
                at, metric
            )[0]
    low, high = np.nanmin(list(grids.values())), np.nanmax(list(grids.values()))
    figure, panels = panel_grid(len(grids))
    for panel, (title, grid) in zip(panels, grids.items(), strict=True):
        image = panel.imshow(grid, origin="lower", aspect="auto", vmin=low, vmax=high)
        panel.grid(False)
        panel.set(xlabel=x, ylabel=y)
        panel.set_title(title.removeprefix("policy = "), fontsize="medium")
        for axis, values in ((panel.xaxis, columns), (panel.yaxis, rows)):
            step = 1 + len(values) // 13
            _set_ticks(axis, range(0, len(values), step), values[::step])
        for (row_place, column), value in np.ndenumerate(grid if grid.size <= 64 else []):
            if np.isfinite(value):
                colour = "black" if value > (low + high) / 2 else "white"
                text = f"{value:,.0f}" if high >= 100 else f"{value:.3g}"
                panel.text(column, row_place, text, ha="center", va="center", color=colour, size=9)
    figure.colorbar(image, ax=panels, label=metric_name(metric), aspect=30)
    figure.suptitle(f"Means{_note(group, x, y)}", fontsize="medium")
    return figure
