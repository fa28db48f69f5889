"""Results from separate runs and sweeps as one."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.selection import is_option, option_of
from fastduel.analysis.series import Series
from fastduel.storage.keys import digest
from fastduel.storage.manifest import typed_axis
from fastduel.support.checks import InputError, shown

_NAME_THEM = "or name the results in a dict, as in join({'easy': one, 'hard': other})"


def _points(group: Sequence[Series]) -> dict[Series, tuple[Any, ...]]:
    """All that a policy met."""
    problems = {id(series.settings["problem"]): series.settings["problem"] for series in group}
    hashes = {key: digest(problem) for key, problem in problems.items()}
    return {
        one: (
            hashes[id(one.settings["problem"])],
            *map(one.settings.get, ("horizon", "gap", "seed")),
        )
        for one in group
    }


def _distance(point: tuple[Any, ...], other: tuple[Any, ...]) -> int:
    return sum(one != theirs for one, theirs in zip(point, other, strict=True))


def _refuse_differences(point: tuple[Any, ...], other: tuple[Any, ...]) -> None:
    for name, own, theirs in zip(("problem", "horizon", "gap", "seed"), point, other, strict=True):
        if own != theirs:
            values = "" if name == "problem" else f" ({theirs} and {own})"
            raise InputError(
                f"these results differ in their {name}{values}; make it the same, {_NAME_THEM}"
            )


def _with_all_axes(parts: Sequence[Dataset], axes: Sequence[str], are_named: bool) -> list[Series]:
    """An axis that a part lacks comes from the policy, or from another part on the same problem."""
    options = {
        axis for part in parts for axis in part.keys.names[1:] if is_option(part.every, axis)
    }
    group = [series for part in parts for series in part.every]
    points, known = _points(group), {}  # type: ignore[var-annotated]
    for series in group:
        known.setdefault(points[series], {}).update(series.keys)
    filled = []
    for series in group:
        keys = {axis: option_of(series, axis) for axis in options} | {
            axis: value for axis, value in known[points[series]].items() if axis not in options
        }
        keys = {"horizon": series.settings["horizon"], "gap": series.settings["gap"]} | keys
        keys |= series.keys
        for axis in [axis for axis in axes if axis not in keys and not are_named]:
            swept = [points[one] for one in group if axis in one.keys]
            _refuse_differences(points[series], min(swept, key=partial(_distance, points[series])))
        filled.append(dataclasses.replace(series, keys={a: keys.get(a) for a in ["policy", *axes]}))
    return filled


def _without_repeats(group: Sequence[Series], options: Sequence[str]) -> list[Series]:
    """One place must mean one problem, and one label one policy. Of twins, the fuller stays."""
    points = _points(group)
    met: dict[Any, tuple[Any, ...]] = {}
    policies: dict[str, Any] = {}
    kept: dict[Any, Series] = {}
    for series in group:
        label, place = series.keys["policy"], tuple(series.keys.values())
        point = tuple(v for a, v in series.keys.items() if a != "policy" and a not in options)
        _refuse_differences(points[series], met.setdefault(point, points[series]))
        code = series.policy["name"], series.policy.get("source_hash")
        twin = kept.setdefault(place, series)
        is_same = all(twin.policy[key] == series.policy[key] for key in ("options", "estimator"))
        if policies.setdefault(f"{label}{point}", code) != code or not is_same:
            raise InputError(
                f"two different policies are labelled {shown(label)}; run one with another "
                f"label=, {_NAME_THEM}"
            )
        kept[place] = max(twin, series, key=lambda one: one.done)
    return list(kept.values())


def _metrics(parts: Sequence[Dataset]) -> list[str]:
    hashes: dict[str, Any] = {}
    for part in parts:
        for name, own in part.metric_hashes().items():
            if hashes.setdefault(name, own) != own:
                raise InputError(f"two different metrics are called {shown(name)}; rename one")
    return list(dict.fromkeys(name for part in parts for name in part.metrics))


def _named(parts: Mapping[Any, Dataset], axis: str) -> list[Dataset]:
    named = []
    for name, part in parts.items():
        if not isinstance(axis, str) or axis in (
            *part.keys.names,
            *part.metrics,
            "round",
            "replicate",
        ):
            raise InputError(f"{shown(axis)} cannot name the new axis; give another as axis=")
        value = name.item() if isinstance(name, np.generic) else name
        value = value if isinstance(value, int | float) else str(value)
        group = [dataclasses.replace(one, keys={**one.keys, axis: value}) for one in part.every]
        keys = part.keys.append(pa.field(axis, pa.scalar(value).type))
        named.append(dataclasses.replace(part, every=group, keys=keys))
    return named


def joined(given: Sequence[Dataset] | Mapping[Any, Dataset], axis: str) -> Dataset:
    parts = _named(given, axis) if isinstance(given, Mapping) else list(given)
    axes = list(dict.fromkeys(name for part in parts for name in part.keys.names[1:]))
    group = _with_all_axes(parts, axes, isinstance(given, Mapping))
    table = pa.table({key: typed_axis([one.keys[key] for one in group]) for key in group[0].keys})
    group = [
        dataclasses.replace(series, keys=keys)
        for series, keys in zip(group, table.to_pylist(), strict=True)
    ]
    options = [a for a in axes if any(a in p.keys.names and is_option(p.every, a) for p in parts)]
    group = _without_repeats(group, options)
    # Beside a tuned policy, the others too must leave out the replicates that tuned it.
    skipped = max(series.skipped for series in group)
    for series in [series for series in group if series.wanted <= skipped]:
        raise InputError(
            f"all replicates of {series.keys['policy']!r} went to tuning; run over {skipped:,}"
        )
    group = [
        dataclasses.replace(
            one, skipped=skipped, chunks=[c for c in one.chunks if c.stop > skipped]
        )
        for one in group
    ]
    settings = {
        **{
            key: parts[0].settings[key]
            for key in ("fastduel_version", "engine_version", "cpu_target")
        },
        "metrics": _metrics(parts),
        "axes": axes,
        "joined": [part.settings for part in parts],
    }
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    sources = tuple(source for part in parts for source in part.parts or [part])
    tuned = tuple(dict.fromkeys(option for part in parts for option in part.tuned))
    return Dataset(group, settings, table.schema, None, notes=notes, tuned=tuned, parts=sources)
