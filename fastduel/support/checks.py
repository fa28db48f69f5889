"""Checks on what users pass in. Each error names the value and the cure."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastduel.support.arrays import Floats

MAX_ARMS = 2_000
MAX_DIMENSION = 1_024
MAX_POOL = 50_000_000  # numbers
MAX_EVALUATORS = 10_000_000
MAX_HORIZON = 10**12
MAX_REPLICATES = 10**9
MAX_SEED = 2**63 - 1


class InputError(ValueError):
    """Something that you gave cannot be used. It is a ValueError, and its message says what to do.

    Examples
    --------
    >>> fd.BradleyTerry(arms=1)
    Traceback (most recent call last):
    fastduel.support.checks.InputError: arms must be a whole number from 2 to 2,000, not 1
    """


def shown(value: Any) -> str:
    """Return a short, printable form of any value, for a message."""
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 80
    return brief.repr(value.item() if isinstance(value, np.generic) else value)


def suggestion(word: Any, choices: Iterable[str]) -> str:
    """Name the nearest valid spelling of `word`, if one is near, and list the valid choices."""
    valid = list(choices)
    lowered = {choice.lower(): choice for choice in valid}
    near = difflib.get_close_matches(str(word).lower()[:200], lowered, n=1, cutoff=0.5)
    listed = ", ".join(name if name.isprintable() else repr(name) for name in valid[:24])
    more = ", ..." if len(valid) > 24 else ""
    return (f"Did you mean {lowered[near[0]]!r}? " if near else "") + f"Choose from: {listed}{more}"


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    valid = list(choices)
    if not isinstance(value, str) or value not in valid:
        raise InputError(f"unknown {name} {shown(value)}. {suggestion(value, valid)}")
    return value


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def whole(name: str, value: Any, least: int, most: int) -> int:
    """Check that it is an integer in [least, most]. A float such as 1e4 counts if it is whole."""
    if not (_is_number(value) and least <= value <= most and value == int(value)):
        raise InputError(
            f"{name} must be a whole number from {least:,} to {most:,}, not {shown(value)}"
        )
    return int(value)


def number(
    name: str, value: Any, least: float, most: float = 1e12, *, above: bool = False
) -> float:
    """Check that it is a finite number in [least, most], or in (least, most] if `above`."""
    if not (_is_number(value) and least <= value <= most and not (above and value == least)):
        span = f"above {least:g} and at most" if above else f"from {least:g} to"
        raise InputError(f"{name} must be a number {span} {most:g}, not {shown(value)}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {shown(value)}")
    return bool(value)


def float_array(name: str, values: Any) -> Floats:
    """Return the values as a fresh, contiguous float64 array."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "biufO":
            return np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must hold only numbers, in rows of one length, not {shown(values)}")


def all_within(name: str, values: Floats, least: float, most: float = math.inf) -> Floats:
    outside = ~(np.isfinite(values) & (values >= least) & (values <= most))
    if outside.any():
        place = tuple(np.argwhere(outside)[0].tolist())
        where = f"{name}[{', '.join(map(str, place))}]" if place else name
        span = f"from {least:g} to {most:g}" if most < math.inf else f"of {least:g} or more"
        raise InputError(f"{where} is {values[place]:g}; it must be a finite number {span}")
    return values


def distinct_names(kind: str, names: Iterable[Any]) -> tuple[str, ...]:
    seen: dict[str, None] = {}
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"{kind} names must be strings, not {shown(name)}")
        if name in seen:
            raise InputError(f"the {kind} name {shown(name)} is used twice; rename one")
        seen[str(name)] = None
    return tuple(seen)
