"""Choosing series by their labels and axes, and splitting them into panels, lines and cells."""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from fastduel.analysis.series import Series
from fastduel.analysis.statistics import grouped
from fastduel.storage.keys import PROBLEM_KEYS, plain_value
from fastduel.support.checks import InputError, one_of, shown

Place = dict[str, Any]  # a value for each of some axes


def values_of(group: Iterable[Series], name: str) -> list[Any]:
    return [value for (value,) in grouped(group, [name]) if value is not None]


def in_order(values: Iterable[Any]) -> list[Any]:
    """Numbers are sorted, and names stay as the spec gave them."""
    listed = list(values)
    return listed if any(isinstance(value, str) for value in listed) else sorted(listed)


def varying_axes(group: Sequence[Series]) -> list[str]:
    return [a for a in group[0].keys if a != "policy" and len(values_of(group, a)) > 1]


def is_option(group: Sequence[Series], axis: str) -> bool:
    """Whether the axis changes a policy, and not the problem that it meets."""
    if axis.partition(".")[0] == "estimator":
        return True
    takers = [series for series in group if series.keys[axis] is not None]
    return axis != "horizon" and bool(takers) and all(axis in s.policy["options"] for s in takers)


def option_of(series: Series, axis: str) -> Any:
    """As that axis would hold it, if it were one."""
    if axis == "estimator":
        return series.policy["estimator"]
    options = series.policy["options"]
    name = axis if axis in options else axis.removeprefix("estimator.")
    value = "none" if name in options and options[name] is None else options.get(name)
    return "+".join(map(str, value)) if isinstance(value, list) else value


def options_among(group: Sequence[Series], axes: Iterable[str]) -> list[str]:
    return [axis for axis in axes if is_option(group, axis)]


def axes_named(name: str, given: Any, axes: Iterable[str]) -> list[str]:
    """One axis, a list of them, or none."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    chosen, valid = list(given) if several else [given] * (given is not None), list(axes)
    if chosen and not valid:
        raise InputError(f"these results have no axis for {name}={shown(given)}; sweep one first")
    kind = name if name == "option" else f"axis for {name}:"
    return list(dict.fromkeys(one_of(kind, axis, valid) for axis in chosen))


def _among(name: str, value: Any, present: list[Any]) -> Any:
    """The value as the axis holds it, so that Beta(2, 1) finds "beta(2,1)"."""
    value = value.as_py() if isinstance(value, pa.Scalar) else getattr(value, "label", value)
    standard = value
    if name in PROBLEM_KEYS and not (
        isinstance(value, str) and (value in present or name in ("problem", "voter"))
    ):
        standard = plain_value(name, PROBLEM_KEYS[name](value))
    for form in (standard, str(standard)):
        if form in present:
            return form
    return one_of(name, str(value), map(str, present))


def selected(group: Sequence[Series], wanted: Mapping[str, Any]) -> list[Series]:
    """A series stays where the axis does not apply to it."""
    kept = list(group)
    for name, choice in wanted.items():
        present = values_of(group, one_of("axis", name, group[0].keys))
        several = isinstance(choice, Iterable) and not isinstance(choice, str | pa.Scalar)
        chosen = [_among(name, value, present) for value in (choice if several else [choice])]
        kept = [series for series in kept if series.keys[name] in (*chosen, None)]
    if not kept:
        raise InputError(f"no series has {shown(wanted)}; loosen the filter")
    return kept


def split(group: Sequence[Series], axes: Sequence[str]) -> list[tuple[Place, list[Series]]]:
    """The series at each place. A policy that lacks an option stands at each of its values."""
    options, parts = options_among(group, axes), []
    others = [axis for axis in axes if axis not in options]
    for point, own in grouped(group, others).items():
        by_options = grouped(own, options)
        order = {series: number for number, series in enumerate(own)}
        for values in itertools.product(*(values_of(own, axis) or [None] for axis in options)):
            fitting = dict.fromkeys(itertools.product(*((value, None) for value in values)))
            here = sorted(
                (s for key in fitting for s in by_options.get(key, ())), key=order.__getitem__
            )
            place = dict(zip([*others, *options], [*point, *values], strict=True))
            parts += [({axis: place[axis] for axis in axes}, here)] * bool(here)
    return parts


def where_it_applies(group: Sequence[Series], axis: str) -> list[Series]:
    """Those with a value on this axis, or all if none has one."""
    return [series for series in group if series.keys[axis] is not None] or list(group)


def is_uneven(group: Sequence[Series], averaged: Sequence[str]) -> bool:
    """Whether some means over these axes would cover fewer problems than others. It warns if so."""
    points = [axis for axis in averaged if not is_option(group, axis)]
    kept = [key for key in group[0].keys if key not in averaged] if points else []
    beside = [key for key in kept if key != "policy" and not is_option(group, key)]
    for rivals in grouped(group, beside).values() if points else ():
        for own in grouped(rivals, kept).values():
            if len(grouped(own, points)) < len(grouped(rivals, points)):
                warnings.warn(
                    f"policy {own[0].keys['policy']!r} lacks some values of {', '.join(points)}, "
                    "so its mean over them cannot be compared with the others'; run the rest, or "
                    "filter() down to those that all have",
                    stacklevel=3,
                )
                return True
    return False
