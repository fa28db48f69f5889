"""Stored and fresh results as series."""

import functools
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.engines import mixture_note, replay_note
from fastduel.analysis.joining import joined
from fastduel.analysis.results import Results, dataset_of
from fastduel.analysis.series import Series
from fastduel.engine.settings import rounds_to_record
from fastduel.storage.feature_files import load_features
from fastduel.storage.manifest import axis_table, read_manifest
from fastduel.storage.parts import Chunk, take_inventory
from fastduel.storage.run_file import load_run
from fastduel.support.checks import InputError, shown
from fastduel.support.formats import MANIFEST_FILE


def run_results(
    curves: pa.Table, settings: Mapping[str, Any], folder: Path | None = None
) -> Results:
    count, header, group = settings["replicates"], dict(settings), []
    rows = count * len(header["checkpoints"])
    for index, policy in enumerate(header["policies"]):
        chunk = Chunk(0, count, curves.slice(index * rows, rows), 0, header["engine_version"])
        group.append(Series({"policy": policy["label"]}, header, policy, count, [chunk]))
    return Results(Dataset(group, header, pa.schema({"policy": pa.string()}), folder))


def sweep_results(folder: Path) -> Results:
    manifest = read_manifest(folder)
    in_use = {entry["problem"] for entry in manifest["series"]}
    load_features(folder, [manifest["problems"][key] for key in in_use])
    inventory = take_inventory(folder.absolute())
    axes, header = (
        axis_table(manifest),
        {**manifest, "engine_versions": sorted(inventory.engines(manifest["series"]))},
    )
    rounds = functools.cache(
        lambda horizon: rounds_to_record(manifest["checkpoints"], horizon).tolist()
    )
    group = []
    for keys, entry in zip(axes.to_pylist(), manifest["series"], strict=True):
        chunks, horizon = inventory.chunks.get(entry["key"], []), entry["values"]["horizon"]
        settings = {
            "problem": manifest["problems"][entry["problem"]],
            "about": manifest["about"].get(entry["problem"]),
            "numpy_stream": entry["numpy_stream"],
            "horizon": horizon,
            "seed": manifest["seed"],
            "gap": entry["values"]["gap"],
            "checkpoints": rounds(horizon),
        }
        done = sum(chunk.stop - chunk.start for chunk in chunks)
        wanted = max(done, entry["replicates"])
        group.append(Series(keys, settings, entry["policy"], wanted, chunks))
    for path in inventory.damaged:
        warnings.warn(f"{path} is damaged and was left out; run the sweep again", stacklevel=4)
    return Results(Dataset(group, header, axes.schema, folder))


def load_results(path: Path) -> Results:
    if not (path / MANIFEST_FILE).exists():
        return run_results(*load_run(path), path)
    results = sweep_results(path)
    if note := dataset_of(results).unfinished_note():
        warnings.warn(f"{path}: {note}", stacklevel=3)
    if note := mixture_note(dataset_of(results).series):
        warnings.warn(f"{path}: {note} Sweep the old ones again, with --redo.", stacklevel=3)
    return results


def joined_results(given: Any, axis: str) -> Results:
    """Join results. Runs that differ only in their policies become one, which can be saved."""
    listed = list(given.values() if isinstance(given, Mapping) else given)
    for one in listed or [given]:
        if not isinstance(one, Results):
            raise InputError(f"join takes a list or a dict of Results, not {shown(one)}")
    parts = [dataset_of(one) for one in listed]
    named = dict(zip(given, parts, strict=True)) if isinstance(given, Mapping) else parts
    data = joined(named, axis)
    if not isinstance(given, Mapping) and (note := mixture_note(data.series)):
        warnings.warn(f"{note} Run the old ones again.", stacklevel=3)
    shared = ["replicates", "checkpoints", "cpu_target"]
    if any(replay_note(part.series) for part in parts):  # or else the engines agree on these runs
        shared.append("engine_version")
    kinds = {repr([part.settings.get(name) for name in shared]) for part in parts}
    if data.axes() or len(kinds) > 1 or any(part.is_sweep for part in parts):
        return Results(data)
    settings = {name: value for name, value in parts[0].settings.items() if name != "command"}
    settings |= {"metrics": data.metrics, "more_metrics": data.metric_hashes()}
    settings["old_hashes"] = [old for part in parts for old in part.settings.get("old_hashes", ())]
    settings["engine_version"] = max(part.settings["engine_version"] for part in parts)
    settings["policies"] = [series.policy for series in data.series]
    return run_results(Results(data).curves, settings)
