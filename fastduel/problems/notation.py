"""The short notation for crowds and arrivals, such as `beta(2,1)` or `weights(3,1,1)`."""

import re
from typing import Any, NamedTuple

import numpy as np

from fastduel.support.checks import InputError, shown


class Call(NamedTuple):
    name: str
    numbers: list[float]
    keywords: dict[str, float]


def parse_call(text: str) -> Call:
    """Split `name(1, 2, key=3)`. A bare list of numbers has an empty name."""
    match = re.fullmatch(r"\s*([A-Za-z][\w.-]*)\s*(?:\((.*)\))?\s*", text, re.DOTALL)
    name, inside = (match[1].lower(), match[2] or "") if match else ("", text.strip("[]() \n"))
    call = Call(name, [], {})
    for item in re.sub(r"\s*=\s*", "=", inside).replace(",", " ").split():
        key, _, value = item.rpartition("=")
        try:
            if key:
                call.keywords[key] = float(value)
            else:
                call.numbers.append(float(value))
        except ValueError:
            raise InputError(f"{shown(value)} in {shown(text)} is not a number") from None
    return call


def written(value: Any) -> str:
    """Return the shortest text that reads back as the same number, or array of them."""
    if isinstance(value, np.ndarray) and value.ndim:
        return f"[{','.join(map(written, value))}]"
    return repr(float(value)).removesuffix(".0")
