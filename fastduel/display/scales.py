"""The scales and ticks of a panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from fastduel.display.canvas import Canvas
from fastduel.support.arrays import Floats

_USUAL_WIDTH, _USUAL_HEIGHT = 0.4, 0.15  # inches of a tick's label, for which a panel has room
_TICK_LETTERS = 20


def _drawn(panels: Sequence[Any], axis: str) -> Floats:
    """Return the finite "x" or "y" values of all lines in these panels, other than marks."""
    lines = (one for p in panels for one in p.lines if one.get_transform() is p.transData)
    data = [line.get_xydata()[:, "xy".index(axis)] for line in lines]
    values = np.concatenate([[], *data])
    return values[np.isfinite(values)]


def set_scale(panels: Sequence[Any], axis: str, log: str, *, keep_zero: bool = False) -> None:
    """Give these panels the same limits on "x" or "y", which is logarithmic if it is in `log`.

    A linear one starts at 0, unless a line goes below it. A logarithmic one leaves zeros out; but
    if they must be kept, or there are negative values, it is linear up to the smallest other value.
    """
    values = _drawn(panels, axis)
    sizes = abs(values[values != 0])
    for panel in panels:
        panel.autoscale(axis=axis)  # an earlier plot on the same axes may have fixed the limits
    if axis not in log or not len(sizes):
        ends = [end for panel in panels for end in getattr(panel, f"get_{axis}lim")()]
        limits = min(ends) if (values < 0).any() else 0, max(ends)
    elif (values < 0).any() or (keep_zero and (values == 0).any()):
        for panel in panels:
            getattr(panel, f"set_{axis}scale")("symlog", linthresh=sizes.min(), linscale=0.5)
        limits = min(1.3 * values.min(), -0.15 * sizes.min()), 1.3 * max(sizes.min(), values.max())
    else:
        for panel in panels:
            panel.set(**{f"{axis}scale": "log"})
        # From the lines alone, since a band may reach zero.
        margin = max(1.15, (sizes.max() / sizes.min()) ** 0.05)
        limits = sizes.min() / margin, sizes.max() * margin
    for panel in panels:
        panel.set(**{f"{axis}lim": limits})
        if getattr(panel, f"get_{axis}scale")() == "log":
            label_log_ticks(getattr(panel, f"{axis}axis"))


def set_scales(panel: Any, log: str) -> None:
    set_scale([panel], "x", log)
    set_scale([panel], "y", log)


def label_log_ticks(axis: Any) -> None:
    """Label a short logarithmic axis with ordinary numbers, since Matplotlib's would overprint."""
    low, high = sorted(axis.get_view_interval())
    if high < 100 * low:
        steps = (1, 2, 5) if high < 1000 or axis.axis_name == "y" else (1, 3)
        axis.set_major_locator(LogLocator(subs=steps) if high > 10 * low else MaxNLocator(4))
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def name_ticks(canvas: Canvas, axis: Any, places: Any, names: Sequence[str]) -> Any:
    """Put names on an axis, and return the inches that long ones add to that side of the panel."""
    texts = canvas.texts(names, _TICK_LETTERS)
    font = {"fontsize": "small"} if any("\n" in text for text in texts) else {}
    axis.set_ticks(places, texts, **font)
    axis.set_minor_formatter(NullFormatter())

    def inches() -> Any:
        sizes = [label.get_window_extent().size for label in axis.get_majorticklabels()]
        return np.max(sizes, axis=0) / canvas.figure.dpi

    if axis.axis_name == "y":
        return max(0, inches()[0] - _USUAL_WIDTH)
    between = canvas.inches_across(axis.axes) / len(names)
    if inches()[0] > 0.95 * between:
        if inches()[1] > 0.4 * between:
            axis.set_ticks(places, texts, rotation=90)
        else:
            axis.set_ticks(places, texts, rotation=35, ha="right")
    return max(0, inches()[1] - _USUAL_HEIGHT)
