"""A sweep's manifest: every series ever asked of its folder, and what they share."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.engine.settings import CHECKPOINTS, GAP, HORIZON
from fastduel.problems.settings import SETTINGS
from fastduel.storage.keys import Entry, digest, plain_value
from fastduel.support.checks import InputError
from fastduel.support.files import atomic_write, write_text
from fastduel.support.formats import DAMAGE, MANIFEST_FILE, check_format, check_shape, write_tables
from fastduel.versions import FIRST_METRICS

INDEX_FILE = "series.parquet"
SWEEP_FORMAT = 2
Manifest = dict[str, Any]
POLICY_SHAPE = {"label": str, "text": str, "name": str, "estimator": str, "options": dict}
PROVENANCE_SHAPE = {"fastduel_version": str, "engine_version": int, "cpu_target": str}
_SHAPE = {
    **PROVENANCE_SHAPE,
    "seed": int,
    "metrics": [str],
    "axes": [str],
    "specs": [{"name": str | None, "text": str, "replicates": int}],
    "series": [
        {"key": str, "values": dict, "sizes": dict, "policy": POLICY_SHAPE, "replicates": int}
    ],
}
_LONGEST_INLINE = 16


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    with _naming_damage(path):
        manifest = json.loads(path.read_bytes())
    check_format(manifest, "sweep", SWEEP_FORMAT, path)
    with _naming_damage(path):
        manifest.setdefault("metrics", list(FIRST_METRICS))
        check_shape(manifest, _SHAPE)
        check_shape(manifest.setdefault("about", {}), dict, "'about'")
        if not {*FIRST_METRICS} <= {*manifest["metrics"]}:
            raise ValueError("a metric is missing")
        manifest["checkpoints"] = CHECKPOINTS(manifest["checkpoints"])
        manifest["problems"] = _with_arrays(manifest["problems"], manifest.pop("arrays", {}))
        for entry in manifest["series"] or [{}]:
            HORIZON(entry["values"]["horizon"]), GAP(entry["values"]["gap"])
            check_shape(manifest["problems"][entry["problem"]], {"kind": str})
            entry |= {"sources": {}, "extras": {}} | entry
            check_shape(entry, {"sources": dict, "extras": dict})
            check_shape(entry["extras"].setdefault("metrics", {}), dict, "'metrics'")
        axis_table(manifest)
    return manifest


@contextlib.contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged ({reason}); delete it and run the sweep again, which keeps the "
            f"finished parts"
        ) from None


def _without_arrays(data: Any, arrays: dict[str, Any]) -> Any:
    """Moves each array to `arrays`, so that one that many problems share is stored once."""
    if isinstance(data, dict) and "zlib_float64" not in data:
        return {name: _without_arrays(value, arrays) for name, value in data.items()}
    if isinstance(data, list) and data and isinstance(data[0], dict):
        return [_without_arrays(item, arrays) for item in data]
    if isinstance(data, dict) or (isinstance(data, list) and np.size(data) > _LONGEST_INLINE):
        arrays[key := digest(data)] = data
        return {"array": key}
    return data


def _with_arrays(data: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(data, dict) and "array" in data:
        return arrays[data["array"]]
    if isinstance(data, dict):
        return {name: _with_arrays(value, arrays) for name, value in data.items()}
    return [_with_arrays(item, arrays) for item in data] if isinstance(data, list) else data


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """With an index for other tools, which joins the parts' `series` column to labels and axes."""
    arrays: dict[str, Any] = {}
    problems = _without_arrays(manifest["problems"], arrays)
    write_text(
        folder / MANIFEST_FILE, json.dumps(manifest | {"problems": problems, "arrays": arrays})
    )
    index = axis_table(manifest).append_column("series", [[e["key"] for e in manifest["series"]]])
    with atomic_write(folder / INDEX_FILE) as file:
        write_tables(file, [index], {"format": "sweep index", "format_version": SWEEP_FORMAT})


def value_of(entry: Entry, name: str) -> Any:
    """A setting as given, or else as it was in force. It is None where it does not apply."""
    policy = entry["policy"]
    if name in entry["values"] or name in policy["options"]:
        value = entry["values"].get(name, policy["options"].get(name))
        value = "none" if value is None else value
    elif name in entry["sizes"]:
        value = entry["sizes"][name]
    elif name in SETTINGS:
        value = plain_value(name, SETTINGS[name].default)
    elif name.startswith("estimator."):
        value = policy["options"].get(name.removeprefix("estimator."))
    else:
        value = policy["estimator"] if name == "estimator" else None
    return "+".join(map(str, value)) if isinstance(value, list | tuple) else value


def axis_table(manifest: Manifest) -> pa.Table:
    """A row for each series: its label, and a typed column for each axis."""
    columns = {"policy": [entry["policy"]["label"] for entry in manifest["series"]]}
    for axis in manifest["axes"]:
        columns[axis] = typed_axis([value_of(entry, axis) for entry in manifest["series"]])
    return pa.table(columns)


def typed_axis(values: list[Any]) -> list[Any]:
    """Values of mixed kinds all become text."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        return [value if value is None else str(value) for value in values]
    return values
