"""Adding a grid to what a folder already holds, unless the two conflict."""

import dataclasses
import itertools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from fastduel.engine.curves import provenance
from fastduel.engine.experiment import Job
from fastduel.engine.metrics import DEFAULT_METRICS
from fastduel.policies.policy import Policy, hashes_of, options_of
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd
from fastduel.support.checks import InputError, shown
from fastduel.support.formats import MANIFEST_FILE
from fastduel.sweeps.grid import Grid
from fastduel.sweeps.keys import PROBLEM_KEYS, Entry, series_key
from fastduel.sweeps.manifest import SWEEP_FORMAT, Manifest, read_manifest, value_of


def _conflict(
    folder: Path, what: str, old: Any, new: Any, cure: str = "go back to it"
) -> InputError:
    return InputError(
        f"{folder} holds a sweep whose {what} is {shown(old)}, not {shown(new)}; "
        f"{cure}, or use another folder"
    )


def merge(folder: Path | None, grid: Grid) -> tuple[Manifest, list[Job]]:
    """The folder's manifest with this grid added, and the grid's jobs as the folder knows them."""
    source = grid.source
    described = source.text or json.dumps(source.data, default=_plain, indent=1)
    spec: Any = {
        "name": source.text and source.name,
        "text": described,
        "replicates": grid.replicates,
    }
    fresh: Manifest = {
        "format": "sweep",
        "format_version": SWEEP_FORMAT,
        **provenance(),
        "seed": grid.seed,
        "checkpoints": grid.checkpoints,
        "metrics": list(DEFAULT_METRICS),
        "axes": grid.axes,
        "specs": [spec],
        "problems": grid.problems,
        "series": list(grid.jobs.values()),
    }
    if folder is None or not (folder / MANIFEST_FILE).exists():
        return fresh, list(grid.jobs)
    old = read_manifest(folder)
    for name in ("engine_version", "seed", "checkpoints"):
        if old[name] != fresh[name]:
            raise _conflict(folder, name.replace("_", " "), old[name], fresh[name])
    axes = list(dict.fromkeys([*old["axes"], *grid.axes]))
    _bring_up_to_date(old, grid)
    _check_same_problems(folder, old, fresh, axes)
    _check_same_policies(folder, old, fresh, axes)

    def place_of(entry: Entry) -> str:
        return json.dumps([entry["policy"]["label"], *(value_of(entry, axis) for axis in axes)])

    series, jobs = {place_of(entry): entry for entry in old["series"]}, []
    for job, entry in grid.jobs.items():
        earlier = series.setdefault(place := place_of(entry), entry)
        stored = {"source_hash": earlier["keyed_by"]} if "keyed_by" in earlier else {}
        if earlier["key"] != series_key(entry["problem"], job.experiment, job.policy, **stored):
            raise _conflict(folder, f"series at {place}", earlier["key"], entry["key"])
        earlier["replicates"] = max(earlier["replicates"], entry["replicates"])
        experiment = dataclasses.replace(job.experiment, metrics=tuple(old["metrics"]))
        jobs.append(Job(experiment, job.policy, earlier["key"]))
    specs = sorted([*old["specs"], spec], key=lambda spec: spec["replicates"])
    return old | {
        "format_version": SWEEP_FORMAT,
        "axes": axes,
        "specs": [*{spec["text"]: spec for spec in specs}.values()],
        "problems": old["problems"] | grid.problems,
        "series": [*series.values()],
    }, jobs


def _bring_up_to_date(old: Manifest, grid: Grid) -> None:
    """Give stored policies the options that came later, and today's hash of the same code."""
    current = {(job.policy.name, job.policy.estimator): job.policy for job in grid.jobs}
    for entry in old["series"]:
        stored = entry["policy"]
        if policy := current.get((stored["name"], stored["estimator"])):
            for name, option in options_of(policy).items():
                stored["options"].setdefault(name, option.default)
            if stored.get("source_hash") in hashes_of(policy)[1:]:
                entry["keyed_by"], stored["source_hash"] = (
                    stored["source_hash"],
                    hashes_of(policy)[0],
                )


def _plain(value: Any) -> Any:
    """A dict spec's Python objects, as a spec file would write them where it can."""
    if isinstance(value, Policy):
        return {"name": value.text, "label": value.label}
    if isinstance(value, range | np.ndarray | np.generic) and np.ndim(value) < 2:
        return np.asarray(value).tolist()
    has_notation = isinstance(value, Crowd | Arrivals | os.PathLike)
    return str(value) if has_notation else f"<put your {type(value).__name__} here>"


def _check_same_problems(folder: Path, old: Manifest, new: Manifest, axes: list[str]) -> None:
    """Whatever is no axis must stay the same, or the folder's rows could not be told apart."""
    earlier, entry = old["series"][0], new["series"][0]
    for name in (*PROBLEM_KEYS, "horizon", "gap"):
        if name in earlier["values"] or name in entry["values"]:
            before, now = value_of(earlier, name), value_of(entry, name)
            if (before is None) != (now is None):
                raise _conflict(folder, name, before, now)
            if name not in axes and before != now:
                raise _conflict(folder, name, before, now, "list both values to make it an axis")

    def matrices(manifest: Manifest) -> dict[tuple[str, bool], Any]:
        return {
            (file, value_of(e, "counts")): manifest["problems"][e["problem"]]
            for e in manifest["series"]
            if (file := e["values"].get("matrix") or e["values"].get("votes"))
        }

    known = matrices(old)
    for place, problem in matrices(new).items():
        if any(
            known.get(place, problem)[part] != problem[part] for part in ("preferences", "names")
        ):
            raise InputError(
                f"{place[0]} has changed since the sweep in {folder} began; restore it, give the "
                f"new file a new name, or use another folder"
            )


def _check_same_policies(folder: Path, old: Manifest, new: Manifest, axes: list[str]) -> None:
    """A label must keep its meaning, apart from the options that are axes."""

    def policies(manifest: Manifest) -> dict[tuple[str, str], dict[str, Any]]:
        records = (entry["policy"] for entry in manifest["series"])
        return {(p["label"], p["estimator"]): {**p, **p["options"]} for p in records}

    for ((label, estimator), before), (place, now) in itertools.product(
        policies(old).items(), policies(new).items()
    ):
        names = ["name", "estimator"] + [*before["options"], "source_hash"] * (
            estimator == place[1]
        )
        for name in names if label == place[0] else ():
            if name not in axes and json.dumps(before.get(name)) != json.dumps(now.get(name)):
                what = f"{name.replace('_', ' ')} for policy {label!r}"
                cure = "give the new one a new label"
                raise _conflict(folder, what, before.get(name), now.get(name), cure)
