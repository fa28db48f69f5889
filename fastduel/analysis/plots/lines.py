"""The lines of a figure: which series each one shows, how it looks, and what it is called."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from fastduel.analysis.selection import Place, in_order, split, values_of
from fastduel.analysis.series import Series
from fastduel.analysis.statistics import Group, grouped
from fastduel.display.canvas import Canvas
from fastduel.display.looks import COLOURS, Look, look_at, shades
from fastduel.policies.catalogue import BUILT_IN
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError
from fastduel.support.option_text import parse_options

MOST_PANELS = 16
MOST_LINES = len(COLOURS)

# The commonest policies have the clearest looks. Then come those for users, and then the rest.
_COMMON = (
    *("ucb", "bs-k", "bs-un", "bs-k-pooled", "bs-un-pooled", "bs-ts", "rucb", "rmed1"),
    *("mbtw", "dts", "rcs", "rucb-b", "dts-b", "uniform", "rcs-b"),
    *("maxinp", "maxpair-ucb", "colstim", "rcdb", "bs-lin", "bs-lin-k"),
)
_FOR_USERS = range(len(_COMMON), len(_COMMON) + 15)
_RARE = [name for name in BUILT_IN if name not in _COMMON]
_SLOTS = {name: slot for slot, name in enumerate(_COMMON)}
_SLOTS.update(zip(_RARE, range(_FOR_USERS.stop, MOST_LINES), strict=False))


def _claim(series: Series) -> tuple[int, str, int | None]:
    """Return a policy's rank (0 is the strongest claim), its label, and any built-in slot."""
    label, policy = series.keys["policy"], series.policy
    if label in _SLOTS:
        return 0, label, _SLOTS[label]
    is_basic = parse_options(policy["text"])[1].keys() <= series.keys.keys()
    slot = None if "source_hash" in policy else _SLOTS.get(policy["name"])
    return 1 if is_basic else 2, label, slot


def _slots(firsts: Group) -> dict[str, int]:
    """Give each built-in look to its policy's plainest variant, and the others one by label."""
    claims, slots = sorted(map(_claim, firsts)), dict[str, int]()
    for _, label, slot in claims:
        if slot is not None and slot not in slots.values():
            slots[label] = slot
    taken = set(slots.values())
    for label in sorted(label for _, label, _ in claims if label not in slots):
        wish = _FOR_USERS[zlib.crc32(label.encode(errors="replace")) % len(_FOR_USERS)]
        slots[label] = _take_slot(wish, taken)
    return slots


def _take_slot(slot: int, taken: set[int]) -> int:
    """Take that slot, or else the next free one, and return it."""
    while slot in taken:
        slot = (slot + 1) % MOST_LINES
    taken.add(slot)
    return slot


def _looks(family: Group, overlay: Sequence[str]) -> dict[tuple[Any, ...], Look]:
    """Give each line a look. Overlaid values get shades of their policy's colour."""
    policies = grouped(family, ["policy"])
    slots = _slots([own[0] for own in policies.values()])
    looks, taken = {}, set(slots.values())
    for (label,), own in policies.items():
        order = [[None, *in_order(values_of(own, axis))] for axis in overlay]
        places = sorted(grouped(own, overlay), key=lambda at: [*map(list.index, order, at)])
        colours = shades(COLOURS[slots[label]], len(places))
        for number, place in enumerate(places):
            look = look_at(slots[label] if number == 0 else _take_slot(slots[label], taken))
            if len(places) > 1:
                look["color"] = colours[number]
            looks[label, *place] = look
    return looks


class Lines:
    """Give a look and a name to each policy and each value of the axes in `overlay`.

    Looks are shared out over `family`, the series before any filter, so a filter changes none.
    """

    def __init__(
        self, canvas: Canvas, group: Group, family: Group, overlay: Sequence[str] = ()
    ) -> None:
        self._canvas, self._keys = canvas, ["policy", *overlay]
        shown = grouped(group, self._keys)
        if len(shown) > MOST_LINES:
            raise InputError(
                f"{len(shown):,} lines are too many to tell apart, and the limit is {MOST_LINES}; "
                f"narrow {', '.join(self._keys)} with filter()"
            )
        # An axis that tuning removed is still in the family.
        is_whole = all(key in family[0].keys for key in self._keys)
        fits = is_whole and len(grouped(family, self._keys)) <= MOST_LINES
        self._looks = _looks(family if fits else group, overlay)
        places = [dict(zip(self._keys, key, strict=True)) for key in shown]
        names = [", ".join(canvas.naming.place(place)) for place in places]
        self._texts = dict(zip(shown, canvas.texts(names, 34), strict=True))

    def of(self, group: Group) -> Iterator[tuple[Look, list[Series]]]:
        return ((self._look(key), own) for key, own in grouped(group, self._keys).items())

    def _look(self, key: tuple[Any, ...]) -> Look:
        return {**self._looks[key], "label": self._texts[key], **self._canvas.looks.get(key[0], {})}

    def legend(self, more: Mapping[str, Look] | None = None, *, joined: bool = True) -> None:
        changes: Look = {} if joined else {"linestyle": "none"}
        looks = {text: self._look(key) | changes for key, text in self._texts.items()}
        looks |= more or {}
        self._canvas.legend([Line2D([], [], **look) for look in looks.values()], list(looks))


def panels_of(
    group: Group, axes: Sequence[str], most: int = MOST_PANELS
) -> list[tuple[Place, list[Series]]]:
    parts = split(group, axes)
    if len(parts) > most:
        raise InputError(
            f"this plot would have {len(parts):,} panels, and the limit is {most}; "
            f"narrow {', '.join(axes)} with filter()"
        )
    return parts


def spaced_markers(panel: Any, count: int) -> Any:
    """Return `markevery`. Each line's markers start elsewhere, so that none hides another's."""
    return (0.03 + 0.07 * len(panel.lines) % 0.2, 0.2) if count > 8 else None


def draw_band(panel: Any, x: Any, band: Floats, look: Look) -> Any:
    """Draw a band's lower edge, line and upper edge, and return the line."""
    (low, centre, high), steps = band, np.diff(x)
    if len(centre) == 1:
        panel.vlines(x, low, high, color=look["color"])
    if (steps < 0).any() and (steps > 0).any():  # a band would fold over itself
        panel.vlines(x, low, high, color=look["color"], alpha=0.18, lw=0.7)
    else:
        panel.fill_between(x, low, high, color=look["color"], alpha=0.18, lw=0)
    return panel.plot(x, centre, **{"markevery": spaced_markers(panel, len(centre)), **look})[0]
