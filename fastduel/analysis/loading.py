"""Stored and fresh results as series."""

import functools
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.joining import joined
from fastduel.analysis.results import Results, dataset_of
from fastduel.analysis.series import Series
from fastduel.engine.settings import rounds_to_record
from fastduel.storage.manifest import axis_table, read_manifest
from fastduel.storage.parts import Chunk, take_inventory
from fastduel.storage.run_file import load_run
from fastduel.support.checks import InputError, shown
from fastduel.support.formats import MANIFEST_FILE


def run_results(curves: pa.Table, settings: dict[str, Any], folder: Path | None = None) -> Results:
    count = settings["replicates"]
    rows = count * len(settings["checkpoints"])

    def series(index: int, policy: dict[str, Any]) -> Series:
        table = curves.slice(index * rows, rows)
        keys = {"policy": policy["label"]}
        return Series(
            keys, settings, policy, count, [Chunk(0, count, table, 0, settings["engine_version"])]
        )

    group = [series(*item) for item in enumerate(settings["policies"])]
    return Results(Dataset(group, settings, pa.schema({"policy": pa.string()}), folder))


def sweep_results(folder: Path) -> Results:
    manifest = read_manifest(folder)
    inventory = take_inventory(folder.absolute())
    axes, manifest["engine_versions"] = axis_table(manifest), sorted(inventory.engines())
    rounds = functools.cache(
        lambda horizon: rounds_to_record(manifest["checkpoints"], horizon).tolist()
    )
    group = []
    for keys, entry in zip(axes.to_pylist(), manifest["series"], strict=True):
        chunks, horizon = inventory.chunks.get(entry["key"], []), entry["values"]["horizon"]
        settings = {
            "problem": manifest["problems"][entry["problem"]],
            "about": manifest["about"].get(entry["problem"]),
            "horizon": horizon,
            "seed": manifest["seed"],
            "gap": entry["values"]["gap"],
            "checkpoints": rounds(horizon),
        }
        done = sum(chunk.stop - chunk.start for chunk in chunks)
        group.append(
            Series(keys, settings, entry["policy"], max(done, entry["replicates"]), chunks)
        )
    for path in inventory.damaged:
        warnings.warn(f"{path} is damaged and was left out; run the sweep again", stacklevel=4)
    return Results(Dataset(group, manifest, axes.schema, folder))


def load_results(path: Path) -> Results:
    if not (path / MANIFEST_FILE).exists():
        return run_results(*load_run(path), path)
    results = sweep_results(path)
    if note := dataset_of(results).unfinished_note():
        warnings.warn(f"{path}: {note}", stacklevel=3)
    return results


def joined_results(given: Any, axis: str) -> Results:
    """Runs that differ only in their policies become one run, which can be saved."""
    listed = list(given.values() if isinstance(given, Mapping) else given)
    for one in listed or [given]:
        if not isinstance(one, Results):
            raise InputError(f"join takes a list or a dict of Results, not {shown(one)}")
    parts = [dataset_of(one) for one in listed]
    data = joined(
        dict(zip(given, parts, strict=True)) if isinstance(given, Mapping) else parts, axis
    )
    shared = ("replicates", "checkpoints", "engine_version", "cpu_target")
    kinds = {repr([part.settings.get(name) for name in shared]) for part in parts}
    if data.axes() or len(kinds) > 1 or any(part.is_sweep for part in parts):
        return Results(data)
    settings = {name: value for name, value in parts[0].settings.items() if name != "command"}
    settings |= {"metrics": data.metrics, "more_metrics": data.metric_hashes()}
    settings["policies"] = [series.policy for series in data.series]
    return run_results(Results(data).curves, settings)
