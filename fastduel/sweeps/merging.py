"""Adding a grid to what a folder already holds.

A stored series goes on under its key. To compute one again, give it a new key: its old rows then
stand until the new ones are whole.
"""

import dataclasses
import json
import os
import uuid
import warnings
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from fastduel.engine.columns import columns_for, hashes_of_columns
from fastduel.engine.curves import provenance
from fastduel.engine.experiment import Job
from fastduel.engine.metrics import DEFAULT_METRICS
from fastduel.policies.policy import Policy
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd, as_crowd
from fastduel.problems.voters import Voter
from fastduel.storage.headers import SWEEP_FORMAT, Entry, Manifest, SpecRecord
from fastduel.storage.keys import digest
from fastduel.storage.manifest import read_manifest, value_of
from fastduel.storage.migrations.upgrades import complete_series
from fastduel.support.checks import InputError
from fastduel.support.formats import MANIFEST_FILE
from fastduel.sweeps.conflicts import Conflicts
from fastduel.sweeps.grid import Grid


class Merged(NamedTuple):
    manifest: Manifest
    wanted: dict[Job, int]  # the grid's jobs as the folder knows them, with their replicates
    replaces: bool  # some series take the place of stored ones


def merge(folder: Path | None, grid: Grid) -> Merged:
    """Return the folder's manifest with this grid added, or raise an error on a conflict."""
    manifest = fresh = _manifest_of(grid)
    stored: list[Entry] = []
    if folder and (folder / MANIFEST_FILE).exists():
        old = read_manifest(folder, to_resume=True)
        complete_series(folder, old, grid.jobs)
        manifest, stored, conflicts = _extended(old, fresh), old["series"], Conflicts(folder, old)
        conflicts.check(fresh, manifest["axes"], grid.redo)
    if grid.redo:  # what a policy reads may have changed unseen, so no earlier rows may be reused
        manifest["key_salt"] = uuid.uuid4().hex

    def place_of(entry: Entry) -> str:
        values = (f"{axis} = {json.dumps(value_of(entry, axis))}" for axis in manifest["axes"])
        return f"{entry['policy']['label']!r} at {', '.join(values) or 'its only point'}"

    before = {place_of(entry): entry for entry in stored}
    series, wanted, refitted = dict(before), {}, set()
    for job, asked in grid.jobs.items():
        entry, place = asked.copy(), place_of(asked)
        earlier, carries_on = before.get(place), False
        if earlier:
            columns = columns_for(earlier["more_metrics"]) | job.experiment.metrics
            job = Job(dataclasses.replace(job.experiment, metrics=columns), job.policy)
            entry["more_metrics"] = hashes_of_columns(columns)
            entry["replicates"] = max(earlier["replicates"], grid.replicates)
            # A replay's log and settings are known to be the same, so only its fit can differ.
            if "votes" in entry["values"] and earlier["problem"] != entry["problem"]:
                refitted.add(earlier["problem"])
            elif earlier["policy"]["label"] not in grid.redo:
                conflicts.check_series(place, earlier, entry)
                carries_on = entry["more_metrics"] == earlier["more_metrics"]
        if earlier and carries_on:
            entry["key"], entry["engine_version"] = earlier["key"], earlier["engine_version"]
        else:
            entry["key"] = _new_key(job, entry, manifest["key_salt"])
        series[place] = entry
        count = grid.replicates if carries_on else entry["replicates"]
        wanted[dataclasses.replace(job, key=entry["key"])] = count
    for place, entry in before.items():
        is_outdated = entry["policy"]["label"] in grid.redo or entry["problem"] in refitted
        if is_outdated and series[place] is entry:
            raise InputError(
                f"{folder} also holds {place}, which would keep its old results; add its values "
                "to the spec, or use a new folder"
            )
    if refitted:
        warnings.warn(
            f"the vote log is now fitted differently, so its series in {folder} are computed "
            "again. Their old rows stand until the new ones are whole.",
            stacklevel=1,
        )
    manifest["series"] = list(series.values())
    return Merged(manifest, wanted, any(series[at]["key"] != before[at]["key"] for at in before))


def _new_key(job: Job, entry: Entry, salt: str) -> str:
    """Return a hash of all that the rows depend on, so that a rerun finds those that it wrote."""
    run = job.experiment
    point = [entry["problem"], run.horizon, run.gap, run.seed, run.checkpoints.tolist()]
    makers = [entry["engine_version"], entry["numpy_stream"], job.policy.settings()]
    return digest([point, makers, entry["more_metrics"], salt])


def _manifest_of(grid: Grid) -> Manifest:
    source = grid.source
    text = source.text or json.dumps(source.data, default=_as_json, indent=1)
    spec = SpecRecord(name=source.text and source.name, text=text, replicates=grid.replicates)
    manifest = {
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
        "key_salt": "",
    }
    return cast(Manifest, manifest)


def _extended(old: Manifest, new: Manifest) -> Manifest:
    """Return the old manifest with all of the new one but its series."""
    specs = sorted([*old["specs"], *new["specs"]], key=lambda spec: spec["replicates"])
    more_metrics = (name for name in new["metrics"] if name not in DEFAULT_METRICS)
    return old | {
        "metrics": list(dict.fromkeys([*old["metrics"], *more_metrics])),
        "axes": list(dict.fromkeys([*old["axes"], *new["axes"]])),
        "specs": list({spec["text"]: spec for spec in specs}.values()),
        "problems": old["problems"] | new["problems"],
        "about": old["about"] | new["about"],
    }


def _as_json(value: Any) -> Any:
    """Return an object of a dict spec as a spec file would write it, where it can."""
    if isinstance(value, Policy):
        return {"name": value.text, "label": value.label}
    if isinstance(value, range | np.ndarray | np.generic) and np.ndim(value) < 2:
        return np.asarray(value).tolist()
    if hasattr(value, "dist"):  # a frozen SciPy distribution
        value = as_crowd("reliability", value)
    has_notation = isinstance(value, Crowd | Arrivals | os.PathLike | Voter)
    return str(value) if has_notation else f"<put your {type(value).__name__} here>"
