"""The notation `name:key=value,...`."""

import contextlib
from typing import Any

from fastduel.support.checks import InputError, shown


def parse_policy(text: str) -> tuple[str, dict[str, Any]]:
    name, _, rest = text.partition(":")
    options: dict[str, Any] = {}
    for item in filter(str.strip, rest.split(",")):
        key, equals, value = (piece.strip() for piece in item.partition("="))
        last = next(reversed(options), None)
        if not equals and last in ("trusted", "label"):  # their values may hold commas
            options[last] = f"{options[last]}{'+' if last == 'trusted' else ','}{item.rstrip()}"
            continue
        if not equals:
            raise InputError(f"{shown(item)} in {shown(text)} has no value; write name:key=value")
        if key in options:
            raise InputError(f"option {shown(key)} is set twice in {shown(text)}; keep one")
        options[key] = value if key == "label" else _read(value)
    return name.strip(), options


def _read(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for convert in (int, float):
        with contextlib.suppress(ValueError):
            return convert(text)
    return text


def option_text(value: Any) -> str:
    if isinstance(value, tuple):
        return "+".join(map(str, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
