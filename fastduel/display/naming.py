"""What labels, axes and values are called in a figure or a table."""

import re
from collections.abc import Mapping
from typing import Any

from fastduel.display.text import text_of
from fastduel.support.checks import InputError, flag, shown
from fastduel.support.settings import Setting, by_name

METRIC_NAMES = {"theta_error": "error in θ"}  # where the column's own name reads badly


def gap_name(gap: str) -> str:
    return gap if gap == "utility" else gap.capitalize()  # the others are people's names


def _key(value: Any) -> Any:
    """Return one key for all spellings, such as 2, 2.0 and "2", or Beta(2, 1) and "beta(2,1)"."""
    return tuple(map(_key, value)) if isinstance(value, tuple) else text_of(value).replace(" ", "")


def _names(name: str, value: Any) -> dict[Any, str]:
    if not isinstance(value, Mapping) or not all(isinstance(v, str) for v in value.values()):
        raise InputError(f"{name} must be a dict such as {{'bs-ts': 'Ours'}}, not {shown(value)}")
    return {_key(old): new for old, new in value.items()}


NAMING = by_name(
    Setting(
        "names",
        None,
        _names,
        "a dict of names to show in place of labels, axes, metrics or values; a key such as "
        "('arms', 10) renames the value on that axis only",
    ),
    Setting("math", False, flag, "typeset what stands between dollar signs", takes=bool),
)


class Naming:
    def __init__(self, names: dict[Any, str] | None = None, math: bool = False) -> None:
        self._names, self.math = names or {}, math

    def of(self, value: Any, axis: str = "", otherwise: str | None = None) -> str:
        usual = text_of(value) if otherwise is None else otherwise
        return self._names.get(_key((axis, value)), self._names.get(_key(value), usual))

    def metric(self, name: str) -> str:
        return self.of(name, otherwise=METRIC_NAMES.get(name, name.replace("_", " ")))

    def place(self, place: Mapping[str, Any]) -> list[str]:
        """Name each value, as in ["dts", "arms = 5"]. One that the user renamed needs no axis."""
        parts = []
        for axis, value in place.items():
            if value is None:
                continue
            name = self.of(value, axis)
            needs_axis = axis != "policy" and name == text_of(value)
            parts.append(f"{self.of(axis)} = {name}" if needs_axis else name)
        return parts


def wrapped(text: str, width: int, most_lines: int = 4) -> list[str]:
    """Break a text into lines, after spaces or punctuation. A long one loses its middle."""
    lines = [""]
    whole_word = rf"(?<![^ ])[^ ]{{1,{width}}}(?: +|$)"
    piece = rf"[^ ,;:]{{1,{width}}}[,;:]? *"  # of a word that is longer than a line
    for word in re.findall(f"{whole_word}|{piece}|.", text):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [f"…{text[1 - width :]}"]
    return [line.rstrip() for line in lines]
