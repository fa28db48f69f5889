"""The looks of lines. No two share a colour, or a marker, so they also differ in grey."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import to_hex, to_rgb

Look = dict[str, Any]  # keywords of a Matplotlib line

# The first seven are Okabe and Ito's, less their faint yellow. The others were placed as far apart
# as they could be in OKLab, for normal vision and each kind of colour blindness. Among policies
# that are often drawn together, those with the same dashes also differ in lightness. So the order
# matters, and tests/display/test_looks.py measures it.
_PALETTE = """
0072B2 D55E00 009E73 CC79A7 E69F00 000000 56B4E9 874B00 3C3C00 A569F0 A5B496 4B3CD2 001EA5 697878
4B4B78 3C5AC3 2D2D78 5AA569 FF87D2 C30000 FF5A00 3C3CA5 9687D2 A5784B 3C87FF 6978D2 78693C 4B6987
5A4B3C 695AE1 8796FF 78C35A F06987 A5963C 0F695A D296B4 D21E69 870F5A 87B469 B44B3C 692D3C B4005A
87000F 87D23C B4C387 96B4D2 A578B4 690087 783C96 D296F0 789696 D2B4B4 69004B 877896 A54BA5 0F9600
87C3FF C34BC3 F0B400
"""
COLOURS = tuple(f"#{code}" for code in _PALETTE.split())
_DASHES = ("-", "--", ":", "-.", (0, (5, 1.2, 1, 1.2, 1, 1.2)))
# The half-filled ones come last, since they are hard to read in print.
_SHAPES_BY_FILL = (
    *(("os^DvP<X>d*", "full"), ("<d", "none"), ("x", "full"), ("*os^v", "none"), ("p", "full")),
    *(("D>p", "none"), ("+1h", "full"), ("os^Dv", "left"), ("os^Dv", "bottom"), ("PXh", "none")),
    *(("2", "full"), ("<>dPX", "left"), ("<>dh", "bottom"), ("vD^so", "right"), ("vD^so", "top")),
)
_MARKERS = [(shape, fill) for shapes, fill in _SHAPES_BY_FILL for shape in shapes]


def look_at(slot: int) -> Look:
    shape, fill = _MARKERS[slot]
    return {
        "color": COLOURS[slot],
        "linestyle": _DASHES[slot % len(_DASHES)],
        "marker": shape,
        "fillstyle": fill,
        "markerfacecoloralt": "white",
        "markersize": (1.25 if shape in "*x+12" else 0.85) * rcParams["lines.markersize"],
    }


def shades(colour: str, count: int) -> list[str]:
    """Return `count` shades of a colour, from light to dark."""
    base = np.array(to_rgb(colour))
    steps = np.linspace(0.25, -0.5, count)  # towards white if positive, else towards black
    if base.max() < 0.45:  # a dark colour has little room to get darker
        steps += 0.45 * np.linspace(0.5, 1, count)
    return [to_hex(base + step * (1 - base if step > 0 else base)) for step in steps]
