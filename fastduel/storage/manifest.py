"""A sweep's manifest: every series ever asked of its folder, and what they share."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.engine.settings import CHECKPOINTS, GAP, HORIZON
from fastduel.problems.settings import COMMON_SETTINGS
from fastduel.storage.feature_files import save_features
from fastduel.storage.headers import SWEEP_FORMAT, Entry, Manifest, check_format, checked
from fastduel.storage.keys import axis_value
from fastduel.storage.migrations.upgrades import upgrade_sweep
from fastduel.storage.shared_arrays import with_arrays, without_arrays
from fastduel.support.checks import InputError
from fastduel.support.files import atomic_write, write_text
from fastduel.support.formats import DAMAGE, MANIFEST_FILE, write_tables

INDEX_FILE = "series.parquet"
_ALWAYS_SHOWN = {"cumulative_average_regret", "cumulative_weak_regret", "recommended_is_best"}


def read_manifest(folder: Path, to_resume: bool = False) -> Manifest:
    path = folder / MANIFEST_FILE
    try:
        stored = json.loads(path.read_bytes())
    except DAMAGE as error:
        raise _damage(path, error) from None
    check_format(stored, "sweep", SWEEP_FORMAT, path)
    try:
        stored = upgrade_sweep(stored, folder if to_resume else None)
        stored["problems"] = with_arrays(stored["problems"], stored.pop("arrays"))
        manifest: Manifest = checked(stored, Manifest)
        if not manifest["series"] or not _ALWAYS_SHOWN.issubset(manifest["metrics"]):
            raise ValueError("its series or a metric are missing")
        manifest["checkpoints"] = CHECKPOINTS(manifest["checkpoints"])
        for entry in manifest["series"]:
            HORIZON(entry["values"]["horizon"])
            GAP(entry["values"]["gap"])
            checked(manifest["problems"][entry["problem"]]["kind"], str, "a problem's kind")
        axis_table(manifest)
    except DAMAGE as error:
        raise _damage(path, error) from None
    return manifest


def _damage(path: Path, error: Exception) -> InputError:
    reason = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(
        f"{path} is damaged ({reason}); restore it, or delete it and run the sweep again, which "
        f"reuses the parts that it recognises; --redo any policy that was redone before"
    )


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write it, and an index by which other tools join the parts to labels and axes."""
    save_features(folder, manifest["problems"].values())
    arrays: dict[str, Any] = {}
    problems = without_arrays(manifest["problems"], arrays)
    text = json.dumps({**manifest, "problems": problems, "arrays": arrays})
    write_text(folder / MANIFEST_FILE, text)
    index = axis_table(manifest).append_column("series", [[e["key"] for e in manifest["series"]]])
    with atomic_write(folder / INDEX_FILE) as file:
        write_tables(file, [index], {"format": "sweep index", "format_version": SWEEP_FORMAT})


def value_of(entry: Entry, name: str) -> Any:
    """Return a setting as given, or else as it was in force, or None where it does not apply."""
    policy = entry["policy"]
    if name in entry["values"] or name in policy["options"]:
        value = entry["values"].get(name, policy["options"].get(name))
        value = "none" if value is None else value
    elif name in entry["sizes"]:
        value = entry["sizes"][name]
    elif name in COMMON_SETTINGS:
        value = axis_value(name, COMMON_SETTINGS[name].default)
    elif name.startswith("estimator."):
        value = policy["options"].get(name.removeprefix("estimator."))
    else:
        value = policy["estimator"] if name == "estimator" else None
    return "+".join(map(str, value)) if isinstance(value, list | tuple) else value


def axis_table(manifest: Manifest) -> pa.Table:
    """Return a row for each series, with its label and a typed column for each axis."""
    columns = {"policy": [entry["policy"]["label"] for entry in manifest["series"]]}
    for axis in manifest["axes"]:
        columns[axis] = typed_axis([value_of(entry, axis) for entry in manifest["series"]])
    return pa.table(columns)


def typed_axis(values: list[Any]) -> list[Any]:
    """Return values that fit one column: those of mixed kinds all become text."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        return [value if value is None else str(value) for value in values]
    return values
