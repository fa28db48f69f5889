"""What all plots share."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from fastduel.support.arrays import Z_95
from fastduel.support.files import atomic_write
from fastduel.support.text import for_plot

# Okabe and Ito's colour-blind-safe palette, less its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (9, 3)))


class NotebookFigure(Figure):
    """Shows itself in a notebook, with no help from pyplot and none of its global state."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def new_figure(
    rows: int, columns: int, width: float = 4.6, height: float = 3.6, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its 2-D array of panels, each of about this size in inches."""
    figure = NotebookFigure(figsize=(width * columns + 1.2, height * rows), layout="constrained")
    FigureCanvasAgg(figure)
    panels = figure.subplots(rows, columns, squeeze=False, **sharing)
    for panel in panels.flat:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25, linewidth=0.6)
        panel.set_axisbelow(True)
    return figure, panels


def panel_grid(count: int, width: float = 4.2, height: float = 3.3) -> tuple[Figure, list[Any]]:
    """A figure of `count` panels, at most three or four to a row."""
    columns = 2 if count == 4 else min(count, 3 if count <= 9 else 4)
    figure, panels = new_figure(-(-count // columns), columns, width + 1.5 * (count == 1), height)
    for spare in panels.flat[count:]:
        spare.remove()
    return figure, list(panels.flat[:count])


def line_style(index: int) -> dict[str, Any]:
    cycle, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[cycle % len(_DASHES)]}


def draw_band(panel: Any, x: Any, mean: Any, error: Any, index: int, **style: Any) -> Any:
    """A line with its 95% confidence band."""
    mean, spread = np.asarray(mean, float), Z_95 * np.nan_to_num(np.asarray(error, float))
    style = {**line_style(index), "marker": "o" if len(mean) == 1 else None, **style}
    panel.fill_between(x, mean - spread, mean + spread, color=style["color"], alpha=0.18, lw=0)
    return panel.plot(x, mean, linewidth=1.6, markersize=4, **style)[0]


def reach_zero(panel: Any, axis: str = "y") -> None:
    """Start the axis at 0, unless a line goes below it."""
    if not any((np.asarray(line.get_data()[axis == "y"]) < 0).any() for line in panel.lines):
        panel.set(**{f"{axis}lim": (0, None)})


def add_legend(figure: Figure, lines: Sequence[Any], labels: Sequence[str]) -> None:
    texts = [for_plot(label) for label in labels]
    # Set afterwards, since some releases of Matplotlib hide labels that start with "_".
    legend = figure.legend(lines, ["."] * len(texts), loc="outside right center", frameon=False)
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set_text(text)
    figure.set_figwidth(figure.get_figwidth() + 0.075 * max(0, max(map(len, texts)) - 8))


def add_policy_legend(figure: Figure, labels: Sequence[str]) -> None:
    add_legend(figure, [Line2D([], [], **line_style(n)) for n in range(len(labels))], labels)


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:], dpi=130)


def plain_log_ticks(axis: Any) -> None:
    """Over a short range, Matplotlib labels the minor ticks too, and they overprint."""
    low, high = axis.get_view_interval()
    if high < 300 * low:
        ticks = LogLocator(subs=(1, 2, 5)) if high > 8 * low else MaxNLocator(4)
        axis.set_major_locator(ticks)
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
