"""Results from separate runs and sweeps as one."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.engines import engines_in_words
from fastduel.analysis.selection import is_option, option_of
from fastduel.analysis.series import Series
from fastduel.engine.curves import provenance
from fastduel.storage.headers import PolicyRecord
from fastduel.storage.keys import digest
from fastduel.storage.manifest import typed_axis
from fastduel.storage.policy_records import is_given
from fastduel.support.checks import InputError, shown

_NAME_THEM = "or name the results in a dict, as in join({'easy': one, 'hard': other})"
_POINT = ("problem", "horizon", "gap", "seed")


def _points(group: Sequence[Series]) -> dict[Series, tuple[Any, ...]]:
    """Return what each series' policy met: the problem's hash, the horizon, gap and seed."""
    problems = {id(series.settings["problem"]): series.settings["problem"] for series in group}
    hashes = {key: digest(problem) for key, problem in problems.items()}
    return {
        one: (hashes[id(one.settings["problem"])], *map(one.settings.get, _POINT[1:]))
        for one in group
    }


def _distance(point: tuple[Any, ...], other: tuple[Any, ...]) -> int:
    return sum(one != theirs for one, theirs in zip(point, other, strict=True))


def _refuse_differences(point: tuple[Any, ...], other: tuple[Any, ...]) -> None:
    for name, own, theirs in zip(_POINT, point, other, strict=True):
        if own != theirs:
            values = "" if name == "problem" else f" ({theirs} and {own})"
            raise InputError(
                f"these results differ in their {name}{values}; make it the same, {_NAME_THEM}"
            )


def _with_all_axes(parts: Sequence[Dataset], axes: Sequence[str], are_named: bool) -> list[Series]:
    """Fill in each axis that a part lacks, from its policy or another part on that problem."""
    options = {
        axis for part in parts for axis in part.keys.names[1:] if is_option(part.planned, axis)
    }
    group = [series for part in parts for series in part.planned]
    points = _points(group)
    known: dict[Any, dict[str, Any]] = {}
    for series in group:
        known.setdefault(points[series], {}).update(series.keys)
    filled = []
    for series in group:
        keys = {"horizon": series.settings["horizon"], "gap": series.settings["gap"]}
        keys |= known[points[series]] | {axis: option_of(series, axis) for axis in options}
        keys |= series.keys
        for axis in axes:
            if axis not in keys and not are_named:
                swept = [points[one] for one in group if axis in one.keys]
                nearest = min(swept, key=partial(_distance, points[series]))
                _refuse_differences(points[series], nearest)
        filled.append(dataclasses.replace(series, keys={a: keys.get(a) for a in ["policy", *axes]}))
    return filled


def _has_same_options(one: PolicyRecord, other: PolicyRecord) -> bool:
    """Compare estimators and options. One that a stored record lacks was at its default."""
    own, theirs = one["options"], other["options"]
    if any(is_given(one, name) or is_given(other, name) for name in own.keys() ^ theirs.keys()):
        return False
    shared = own.keys() & theirs.keys()
    return one["estimator"] == other["estimator"] and all(own[n] == theirs[n] for n in shared)


def _without_repeats(group: Sequence[Series], options: Sequence[str]) -> list[Series]:
    """Keep the fuller of two equal series, and refuse different ones that share a place."""
    points = _points(group)
    met: dict[Any, tuple[Any, ...]] = {}
    policies: dict[str, Any] = {}
    streams: dict[Any, str] = {}
    kept: dict[Any, Series] = {}
    for series in group:
        label, place = series.keys["policy"], tuple(series.keys.values())
        point = tuple(v for a, v in series.keys.items() if a != "policy" and a not in options)
        _refuse_differences(points[series], met.setdefault(point, points[series]))
        stream = series.settings["numpy_stream"]
        if stream and streams.setdefault(point, stream) != stream:
            raise InputError(
                f"NumPy {streams[point]} and {stream} drew the instances of these results, so "
                f"they may not be paired; run one again, {_NAME_THEM}"
            )
        code = series.policy["name"], series.policy.get("source_hash")
        twin = kept.setdefault(place, series)
        if twin.chunks and series.chunks and twin.is_outdated != series.is_outdated:
            raise InputError(
                f"engines {engines_in_words([twin, series])} made runs of {shown(label)}, and play "
                f"it differently; filter() one out, {_NAME_THEM}"
            )
        is_same = _has_same_options(twin.policy, series.policy)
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
        taken = (*part.keys.names, *part.metrics, "round", "replicate")
        if not isinstance(axis, str) or axis in taken:
            raise InputError(f"{shown(axis)} cannot name the new axis; give another as axis=")
        value = name.item() if isinstance(name, np.generic) else name
        value = value if isinstance(value, int | float) else str(value)
        group = [dataclasses.replace(one, keys={**one.keys, axis: value}) for one in part.planned]
        keys = part.keys.append(pa.field(axis, pa.scalar(value).type))
        named.append(dataclasses.replace(part, planned=group, keys=keys))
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
    options = [a for a in axes if any(a in p.keys.names and is_option(p.planned, a) for p in parts)]
    group = _without_repeats(group, options)
    # Beside a tuned policy, the others too must leave out the replicates that tuned it.
    skipped = max(series.skipped for series in group)
    for index, series in enumerate(group):
        if series.wanted <= skipped:
            raise InputError(
                f"all replicates of {series.keys['policy']!r} went to tuning; run over {skipped:,}"
            )
        chunks = [chunk for chunk in series.chunks if chunk.stop > skipped]
        group[index] = dataclasses.replace(series, skipped=skipped, chunks=chunks)
    settings = {key: parts[0].settings[key] for key in provenance()}
    settings |= {"metrics": _metrics(parts), "axes": axes, "joined": [p.settings for p in parts]}
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    sources = tuple(source for part in parts for source in part.parts or [part])
    tuned = tuple(dict.fromkeys(option for part in parts for option in part.tuned))
    calls = tuple(dict.fromkeys(call for part in parts for call in part.tuned_by))
    return Dataset(
        group, settings, table.schema, None, notes=notes, tuned=tuned, tuned_by=calls, parts=sources
    )
