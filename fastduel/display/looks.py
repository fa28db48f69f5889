"""The looks of lines. No two share a colour, or a marker, so they also differ in grey."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import to_hex, to_rgb

Look = dict[str, Any]  # keywords of a Matplotlib line

# Okabe and Ito's colour-blind-safe palette, less its faint yellow. The later colours were
# picked one by one, each as far as it could be in OKLab from the others.
_PALETTE = """
0072B2 D55E00 009E73 CC79A7 E69F00 000000 56B4E9 690096 4B3C1E 96004B 9678FF 87C300 1E1EA5 787878
1E96A5 005A00 F03C69 B42DA5 87870F A5B496 F078F0 875AA5 2D78FF 005A5A B4A5E1 FF8778 C30000 009600
5A4BC3 B4875A 875A00 00D278 3C3C69 4BC3B4 FF69B4 B4B44B 780069 7887D2 B45AE1 FF872D C31E78 D29696
003C87 C387F0 963C78 0096F0 1E4BD2 5A6996 FF5A3C 87A5B4 4B784B 4B0FA5
"""
COLOURS = tuple(f"#{code}" for code in _PALETTE.split())
_DASHES = ("-", "--", ":", "-.", (0, (5, 1.2, 1, 1.2, 1, 1.2)))
_SHAPES = "os^DvP<X>dh"
# The half-filled ones come last, since they are hard to read in print.
_MARKERS = (
    *((shape, fill) for fill in ("full", "none") for shape in _SHAPES),
    *((shape, "full") for shape in "*x+1p2"),
    *((shape, "none") for shape in "*p"),
    *((shape, fill) for fill in ("left", "bottom") for shape in _SHAPES),
)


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
