"""The keywords that every plot takes. This imports no Matplotlib, which is slow to load."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastduel.display.naming import NAMING
from fastduel.support.checks import InputError, one_of, shown
from fastduel.support.settings import Setting, by_name, choice


def _axes(name: str, value: Any) -> list[Any]:
    from matplotlib.axes import Axes

    panels = list(np.ravel(np.array(value, object)))
    if not panels or not all(isinstance(panel, Axes) for panel in panels):
        raise InputError(f"{name} must be Matplotlib axes, as from subplots(), not {shown(value)}")
    return panels


def _log(name: str, value: Any) -> str:
    return "" if value in ("", False) else one_of(name, value, ("x", "y", "xy"))


def _looks(name: str, value: Any) -> dict[str, dict[str, Any]]:
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    if not isinstance(value, Mapping) or not all(isinstance(v, Mapping) for v in value.values()):
        raise InputError(
            f"{name} must be a dict such as {{'dts': {{'color': 'red'}}}}, not {shown(value)}"
        )
    for label, look in value.items():
        try:
            Line2D([], [], **look)
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"the look of {shown(label)} has a bad keyword or value: {error}"
            ) from None
    return {label: normalize_kwargs(dict(look), Line2D) for label, look in value.items()}


_LAYOUT = by_name(
    Setting("ax", None, _axes, "Matplotlib axes to draw on, or a list with one for each panel"),
    Setting("log", None, _log, "'x', 'y' or 'xy' for logarithmic scales, and '' for none"),
    Setting(
        "style",
        None,
        choice("paper"),
        "'paper' sizes it for print: 3.25 inches wide for one panel, and 6.75 for more",
    ),
)
PLOT = _LAYOUT | NAMING
POLICY_PLOT = PLOT | by_name(
    Setting("looks", None, _looks, "a dict from labels to Matplotlib's keywords for their lines")
)
