"""Choosing series by their labels and axes, and splitting them into panels, lines and cells."""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from fastduel.analysis.series import Series
from fastduel.analysis.statistics import Group, grouped
from fastduel.storage.keys import PROBLEM_KEYS, axis_value
from fastduel.support.checks import InputError, one_of, shown

Place = dict[str, Any]  # a value for each of some axes


def as_list(given: Any) -> list[Any]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | pa.Scalar)
    return list(given) if is_several else [given]


def values_of(group: Iterable[Series], name: str) -> list[Any]:
    return [value for (value,) in grouped(group, [name]) if value is not None]


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sort numbers, but leave names in the order that the spec gave them."""
    listed = list(values)
    return listed if any(isinstance(value, str) for value in listed) else sorted(listed)


def varying_axes(group: Group) -> list[str]:
    return [a for a in group[0].keys if a != "policy" and len(values_of(group, a)) > 1]


def is_option(group: Group, axis: str) -> bool:
    """Say whether the axis changes a policy, and not the problem that it meets.

    The horizon is the run's, although some policies have an option of that name too.
    """
    if axis.partition(".")[0] == "estimator":
        return True
    takers = [series for series in group if series.keys[axis] is not None]
    return axis != "horizon" and bool(takers) and all(axis in s.policy["options"] for s in takers)


def option_of(series: Series, axis: str) -> Any:
    """Return a policy's value of an option, in the form that an axis would hold it."""
    if axis == "estimator":
        return series.policy["estimator"]
    options = series.policy["options"]
    name = axis if axis in options else axis.removeprefix("estimator.")
    value = "none" if name in options and options[name] is None else options.get(name)
    return "+".join(map(str, value)) if isinstance(value, list) else value


def options_among(group: Group, axes: Iterable[str]) -> list[str]:
    return [axis for axis in axes if is_option(group, axis)]


def options_and_points(group: Group, without: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """Sort the varying axes into those that change a policy and those that change the problem."""
    axes = [axis for axis in varying_axes(group) if axis not in without]
    options = options_among(group, axes)
    return options, [axis for axis in axes if axis not in options]


def axes_named(name: str, given: Any, axes: Sequence[str]) -> list[str]:
    """Check the argument `name`, which is one axis, several or None, and return it as a list."""
    chosen = [] if given is None else as_list(given)
    if chosen and not axes:
        raise InputError(f"these results have no axis for {name}={shown(given)}; sweep one first")
    kind = name if name == "option" else f"axis for {name}:"
    return list(dict.fromkeys(one_of(kind, axis, axes) for axis in chosen))


def _axis_value(name: str, value: Any, present: list[Any]) -> Any:
    """Return the value as the axis holds it, so that Beta(2, 1) finds "beta(2,1)"."""
    value = value.as_py() if isinstance(value, pa.Scalar) else getattr(value, "label", value)
    standard = value
    is_as_held = isinstance(value, str) and (value in present or name in ("problem", "voter"))
    if name in PROBLEM_KEYS and not is_as_held:
        standard = axis_value(name, PROBLEM_KEYS[name](value))
    for form in (standard, str(standard)):
        if form in present:
            return form
    return one_of(name, str(value), map(str, present))


def selected(group: Group, wanted: Mapping[str, Any]) -> list[Series]:
    """Keep the series with the wanted values, and those to which the axis does not apply."""
    kept = list(group)
    for name, choice in wanted.items():
        present = values_of(group, one_of("axis", name, group[0].keys))
        chosen = [_axis_value(name, value, present) for value in as_list(choice)]
        kept = [series for series in kept if series.keys[name] in (*chosen, None)]
    if not kept:
        raise InputError(f"no series has {shown(wanted)}; loosen the filter")
    return kept


def split(group: Group, axes: Sequence[str]) -> list[tuple[Place, list[Series]]]:
    """Return the series at each place. A policy that lacks an option stands at all its values."""
    options, parts = options_among(group, axes), []
    others = [axis for axis in axes if axis not in options]
    for point, own in grouped(group, others).items():
        by_options = grouped(own, options)
        order = {series: number for number, series in enumerate(own)}
        for values in itertools.product(*(values_of(own, axis) or [None] for axis in options)):
            # A series fits if each of its options has this value, or is one that it lacks.
            fitting = dict.fromkeys(itertools.product(*((value, None) for value in values)))
            if here := [series for key in fitting for series in by_options.get(key, ())]:
                place = dict(zip([*others, *options], [*point, *values], strict=True))
                here.sort(key=order.__getitem__)
                parts.append(({axis: place[axis] for axis in axes}, here))
    return parts


def where_it_applies(group: Group, axis: str) -> list[Series]:
    """Keep the series that have a value on this axis, or all if none has one."""
    return [series for series in group if series.keys[axis] is not None] or list(group)


def warn_if_uneven(group: Group, averaged: Sequence[str]) -> bool:
    """Warn if some means over these axes cover fewer problems than others, and say if they do."""
    points = [axis for axis in averaged if not is_option(group, axis)]
    if not points:
        return False
    kept = [key for key in group[0].keys if key not in averaged]
    beside = [key for key in kept if key != "policy" and not is_option(group, key)]
    for rivals in grouped(group, beside).values():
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
