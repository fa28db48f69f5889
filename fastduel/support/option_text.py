"""The notation `name:key=value,...`."""

import contextlib
from collections.abc import Mapping
from typing import Any

from fastduel.support.checks import InputError, shown


def parse_options(text: str) -> tuple[str, dict[str, Any]]:
    """Split "name:key=value,..." into the name and a dict of the options."""
    name, _, rest = text.partition(":")
    options: dict[str, Any] = {}
    for item in filter(str.strip, rest.split(",")):
        key, equals, value = (piece.strip() for piece in item.partition("="))
        last = next(reversed(options), None)
        if not equals and last in ("trusted", "label"):  # their values may hold commas
            separator = "+" if last == "trusted" else ","
            options[last] = f"{options[last]}{separator}{item.rstrip()}"
            continue
        if not equals:
            raise InputError(f"{shown(item)} in {shown(text)} has no value; write name:key=value")
        if key in options:
            raise InputError(f"option {shown(key)} is set twice in {shown(text)}; keep one")
        options[key] = value if key == "label" else read_value(value)
    return name.strip(), options


def read_value(text: str) -> Any:
    """Return the boolean or number that a text spells, or else the text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for convert in (int, float):
        with contextlib.suppress(ValueError):
            return convert(text)
    return text


def with_options_text(name: str, options: Mapping[str, Any]) -> str:
    listed = ",".join(f"{key}={_written(value)}" for key, value in options.items())
    return f"{name}:{listed}" if listed else name


def _written(value: Any) -> str:
    if isinstance(value, tuple):
        return "+".join(map(str, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
