"""Adding a grid to what a folder already holds, unless the two conflict."""

import dataclasses
import itertools
import json
import os
import shlex
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastduel.engine.columns import columns_for, hashes_of_columns
from fastduel.engine.curves import provenance
from fastduel.engine.experiment import Job
from fastduel.engine.metrics import DEFAULT_METRICS
from fastduel.policies.policy import Policy, hashes_of, options_of
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd, as_crowd
from fastduel.problems.voters import Voter
from fastduel.storage.keys import PROBLEM_KEYS, Entry, digest, file_source, series_key
from fastduel.storage.manifest import SWEEP_FORMAT, Manifest, read_manifest, value_of
from fastduel.support.checks import InputError, shown
from fastduel.support.formats import MANIFEST_FILE
from fastduel.sweeps.grid import Grid

_REDO_ALL = "restore the code, --redo every policy"


def _conflict(
    folder: Path, what: str, old: Any, new: Any, cure: str = "go back to it"
) -> InputError:
    return InputError(
        f"{folder} holds a sweep whose {what} is {shown(old)}, not {shown(new)}; "
        f"{cure}, or use another folder"
    )


class Merged(NamedTuple):
    manifest: Manifest
    wanted: dict[Job, int]  # the grid's jobs as the folder knows them, with their replicates
    replaces: bool  # some series take the place of stored ones


def merge(folder: Path | None, grid: Grid) -> Merged:
    """The folder's manifest with this grid added, or an error that names the conflict."""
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
        "metrics": list(dict.fromkeys(name for job in grid.jobs for name in job.columns)),
        "axes": grid.axes,
        "specs": [spec],
        "problems": grid.problems,
        "about": grid.about,
        "series": list(grid.jobs.values()),
    }
    if folder is None or not (folder / MANIFEST_FILE).exists():
        return Merged(fresh, dict.fromkeys(grid.jobs, grid.replicates), False)
    old = read_manifest(folder)
    if old["engine_version"] > fresh["engine_version"]:
        versions = old["engine_version"], fresh["engine_version"]
        raise _conflict(folder, "engine version", *versions, "upgrade fastduel")
    for name in ("seed", "checkpoints"):
        if old[name] != fresh[name]:
            raise _conflict(folder, name, old[name], fresh[name])
    axes = list(dict.fromkeys([*old["axes"], *grid.axes]))
    _bring_up_to_date(folder, old, grid)
    kept = [entry for entry in old["series"] if entry["policy"]["label"] not in grid.redo]
    # A problem from Python is named by its hash, which an edit of its code moves.
    _check_same_problems(folder, old, fresh, axes + ["problem"] * (not kept))
    _check_same_policies(folder, kept, fresh["series"], axes)
    _check_same_sources(folder, kept, fresh["series"])

    def place_of(entry: Entry) -> str:
        return json.dumps([entry["policy"]["label"], *(value_of(entry, axis) for axis in axes)])

    stored = {place_of(entry): entry for entry in old["series"]}
    series, wanted = dict(stored), {}
    for job, entry in grid.jobs.items():
        if earlier := stored.get(place := place_of(entry)):
            job, entry = _joined(folder, place, job, entry, earlier, job.policy.label in grid.redo)
            wanted[job] = grid.replicates if entry["key"] == earlier["key"] else entry["replicates"]
        series[place] = entry
        wanted.setdefault(job, grid.replicates)
    for place, entry in stored.items():
        if entry["policy"]["label"] in grid.redo and series[place] is entry:
            values = ", ".join(f"{axis} = {shown(value_of(entry, axis))}" for axis in axes)
            raise InputError(
                f"{folder} also holds {entry['policy']['label']!r} at {values}, which would keep "
                "its old results; add its values to the spec, or use a new folder"
            )
    specs = sorted([*old["specs"], spec], key=lambda spec: spec["replicates"])
    more_metrics = (name for name in fresh["metrics"] if name not in DEFAULT_METRICS)
    manifest = old | {
        "format_version": SWEEP_FORMAT,
        "metrics": list(dict.fromkeys([*old["metrics"], *more_metrics])),
        "axes": axes,
        "specs": [*{spec["text"]: spec for spec in specs}.values()],
        "problems": old["problems"] | grid.problems,
        "about": old["about"] | grid.about,
        "series": [*series.values()],
    }
    return Merged(manifest, wanted, any(series[at]["key"] != stored[at]["key"] for at in stored))


def _joined(
    folder: Path, place: str, job: Job, entry: Entry, earlier: Entry, redo: bool
) -> tuple[Job, Entry]:
    """A stored series goes on under its key, unless it is redone or must record a new metric."""
    key_of = partial(series_key, entry["problem"], job.experiment, job.policy)
    extras, asked = earlier["extras"], entry["extras"]["metrics"]
    if not redo and earlier["key"] != key_of(extras):
        raise _conflict(folder, f"series at {place}", earlier["key"], entry["key"])
    columns = columns_for({**extras["metrics"], **asked})
    if redo:
        extras = {
            "generation": extras.get("generation", 0) + 1,
            "metrics": hashes_of_columns(columns),
        }
    for name, source in hashes_of_columns(columns).items():
        if extras["metrics"].get(name, source) != source:
            raise _conflict(
                folder, f"hash of metric {name!r}", extras["metrics"][name], source, _REDO_ALL
            )
    extras = extras | {"metrics": hashes_of_columns(columns)}
    replicates = max(earlier["replicates"], entry["replicates"])
    entry = entry | {"key": key_of(extras), "extras": extras, "replicates": replicates}
    return Job(
        dataclasses.replace(job.experiment, metrics=columns), job.policy, entry["key"]
    ), entry


def _bring_up_to_date(folder: Path, old: Manifest, grid: Grid) -> None:
    """Give stored policies the options that came later, and today's hash of the same code."""
    current = {(job.policy.name, job.policy.estimator): job.policy for job in grid.jobs}
    adopted = set()
    for entry in old["series"]:
        stored, problem = entry["policy"], old["problems"][entry["problem"]]
        if (
            not entry["sources"]
            and (file := entry["values"].get("matrix"))
            and "preferences" in problem
        ):
            name = file_source(file, value_of(entry, "counts"))
            entry["sources"] = {name: digest([problem["preferences"], problem.get("names")])}
        if policy := current.get((stored["name"], stored["estimator"])):
            for name, option in options_of(policy).items():
                stored["options"].setdefault(name, option.default)
            if stored.get("source_hash") in hashes_of(policy)[1:]:
                entry["extras"]["source_hash"] = stored["source_hash"]
                stored["source_hash"] = hashes_of(policy)[0]
                adopted.add(stored["label"])
    for label in sorted(adopted - grid.redo):
        warnings.warn(
            f"release 0.1.0 did not hash the helpers of policy {label!r} in other files or further "
            f"down. If one has changed since {folder} began, add --redo {shlex.quote(label)}.",
            stacklevel=1,
        )


def _check_same_sources(folder: Path, old: list[Entry], new: list[Entry]) -> None:
    def sources(entries: list[Entry]) -> dict[str, str]:
        found: dict[str, str] = {}
        for entry in entries:
            found |= entry["sources"]
            found |= {f"metric {n!r}": code for n, code in entry["extras"]["metrics"].items()}
        return found

    before = sources(old)
    for owner, source in sources(new).items():
        if before.get(owner, source) != source:
            if owner.startswith("file "):
                raise InputError(
                    f"{owner[5:]} has changed since the sweep in {folder} began; restore it, give "
                    "the new file a new name, or use another folder"
                )
            raise _conflict(folder, f"source hash for {owner}", before[owner], source, _REDO_ALL)


def _plain(value: Any) -> Any:
    """A dict spec's Python objects, as a spec file would write them where it can."""
    if isinstance(value, Policy):
        return {"name": value.text, "label": value.label}
    if isinstance(value, range | np.ndarray | np.generic) and np.ndim(value) < 2:
        return np.asarray(value).tolist()
    if hasattr(value, "dist"):
        value = as_crowd("reliability", value)
    has_notation = isinstance(value, Crowd | Arrivals | os.PathLike | Voter)
    return str(value) if has_notation else f"<put your {type(value).__name__} here>"


def _check_same_problems(folder: Path, old: Manifest, new: Manifest, axes: list[str]) -> None:
    """Whatever is no axis must stay the same, or the folder's rows could not be told apart."""
    earlier, entry = old["series"][0], new["series"][0]
    options = {name for e in (earlier, entry) for name in (*e["policy"]["options"], "estimator")}
    for name in earlier["values"] | entry["values"]:
        if name not in options - {"horizon"} and not name.startswith("estimator."):
            before, now = value_of(earlier, name), value_of(entry, name)
            if name in PROBLEM_KEYS and (before is None) != (now is None):
                raise _conflict(folder, name, before, now)
            if name not in axes and before != now:
                cure = _REDO_ALL if name == "problem" else "list both values to make it an axis"
                raise _conflict(folder, name, before, now, cure)


def _check_same_policies(folder: Path, old: list[Entry], new: list[Entry], axes: list[str]) -> None:
    """A label must keep its meaning, apart from the options that are axes."""

    def policies(entries: list[Entry]) -> dict[tuple[str, str], dict[str, Any]]:
        records = (entry["policy"] for entry in entries)
        return {(p["label"], p["estimator"]): {**p, **p["options"]} for p in records}

    for ((label, estimator), before), (place, now) in itertools.product(
        policies(old).items(), policies(new).items()
    ):
        names = ["name", "estimator"] + [*before["options"], "source_hash"] * (
            estimator == place[1]
        )
        for name in names if label == place[0] else ():
            if (
                name not in axes
                and f"estimator.{name}" not in axes
                and json.dumps(before.get(name)) != json.dumps(now.get(name))
            ):
                what = f"{name.replace('_', ' ')} for policy {label!r}"
                redo = f"--redo {shlex.quote(label)} (redo={label!r} in Python)"
                cure = f"give the new one a new label, add {redo}"
                if name == "source_hash":
                    raise InputError(
                        f"the code of policy {label!r} has changed since {folder} began; {cure}, "
                        "or use a new folder"
                    )
                raise _conflict(folder, what, before.get(name), now.get(name), cure)
