"""Adding a grid to what a folder already holds.

A stored series goes on under its key. To compute one again, give it a new key: its old rows then
stand until the new ones are whole. A series is outdated if its policy behaves differently now, its
vote log is fitted differently, or its answers are judged differently. It never gains a run: it is
computed again, or left as it is.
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
from fastduel.problems.problem import count_draws, members
from fastduel.problems.voters import Voter
from fastduel.storage.headers import SWEEP_FORMAT, Entry, Manifest, SpecRecord
from fastduel.storage.keys import digest
from fastduel.storage.manifest import read_manifest, value_of
from fastduel.storage.migrations.engines import behaves_differently, judges_by_later_arms
from fastduel.storage.migrations.upgrades import complete_series
from fastduel.storage.parts import Inventory
from fastduel.support.checks import InputError
from fastduel.support.formats import MANIFEST_FILE
from fastduel.sweeps.conflicts import Conflicts
from fastduel.sweeps.grid import Grid
from fastduel.versions import ENGINE_VERSION


class Merged(NamedTuple):
    manifest: Manifest
    wanted: dict[Job, int]  # the grid's jobs as the folder knows them, with their replicates
    replaces: bool  # some series take the place of stored ones


def merge(folder: Path | None, grid: Grid, inventory: Inventory) -> Merged:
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
    named = {place_of(entry): entry for entry in grid.jobs.values()}
    stopping = {place_of(entry) for job, entry in grid.jobs.items() if _answer_may_expire(job)}
    outdated = _Outdated(before, named, stopping)
    # Running a finished sweep again only loads it, so that alone must not replace its results.
    is_finished = not grid.redo and all(
        at in before and _is_whole(before[at], entry, inventory) for at, entry in named.items()
    )
    series, wanted = dict(before), {}
    for job, asked in grid.jobs.items():
        entry, place = asked.copy(), place_of(asked)
        earlier, carries_on = before.get(place), False
        if earlier:
            columns = columns_for(earlier["more_metrics"]) | job.experiment.metrics
            job = Job(dataclasses.replace(job.experiment, metrics=columns), job.policy)
            entry["more_metrics"] = hashes_of_columns(columns)
            entry["replicates"] = max(earlier["replicates"], grid.replicates)
            if earlier["policy"]["label"] not in grid.redo and place not in outdated.refitted:
                conflicts.check_series(place, earlier, entry)
                carries_on = entry["more_metrics"] == earlier["more_metrics"]
            if place in outdated.places:
                if is_finished:
                    continue
                carries_on = False
        if earlier and carries_on:
            entry["key"], entry["engine_version"] = earlier["key"], earlier["engine_version"]
        else:
            entry["key"] = _new_key(job, entry, manifest["key_salt"])
        series[place] = entry
        count = grid.replicates if carries_on else entry["replicates"]
        wanted[dataclasses.replace(job, key=entry["key"])] = count
    for place, entry in before.items():
        must_go = entry["policy"]["label"] in grid.redo or place in outdated.refitted
        if must_go and place not in named and not is_finished:
            raise InputError(
                f"{folder} also holds {place}, which would keep its old results; add its values "
                "to the spec, or use a new folder"
            )
    replaced = {place for place in before if series[place]["key"] != before[place]["key"]}
    outdated.warn(folder, replaced)
    manifest["series"] = list(series.values())
    return Merged(manifest, wanted, bool(replaced))


def _is_whole(stored: Entry, asked: Entry, inventory: Inventory) -> bool:
    has_metrics = asked["more_metrics"].keys() <= stored["more_metrics"].keys()
    return has_metrics and not inventory.missing(stored["key"], asked["replicates"])


def _answer_may_expire(job: Job) -> bool:
    """Say whether its policy can stop, and its arms can change after that."""
    family = members(job.experiment.problem) if job.policy.rule.goal else ()
    return any(count_draws(member)[1] > 1 for member in family)


class _Outdated:
    """The places of the stored series to which this release would give other distributions."""

    def __init__(
        self, before: dict[str, Entry], named: dict[str, Entry], stopping: set[str]
    ) -> None:
        # A replay's log and settings are known to be the same, so only its fit can differ.
        old_fits = {
            before[place]["problem"]
            for place, entry in named.items()
            if place in before and "votes" in entry["values"]
            if before[place]["problem"] != entry["problem"]
        }
        self.refitted = {place for place, entry in before.items() if entry["problem"] in old_fits}
        self._changed = {
            place: entry["policy"]["label"]
            for place, entry in before.items()
            if behaves_differently(entry["policy"], entry["engine_version"])
        }
        self._rejudged = {
            at
            for at in stopping & before.keys()
            if judges_by_later_arms(before[at]["engine_version"])
        }
        self.places = self.refitted | self._changed.keys() | self._rejudged

    def warn(self, folder: Path | None, replaced: set[str]) -> None:
        if renewed := self.places & replaced:
            warnings.warn(
                f"{self._reason(renewed)}, so {folder} has {len(renewed):,} series to compute "
                "again. The old rows stand until the new ones are whole.",
                stacklevel=1,
            )
        if kept := self.places - replaced:
            warnings.warn(
                f"{self._reason(kept)}, and {folder} keeps the old runs of {len(kept):,} series. "
                "To compute them again, name them in the spec and --redo their policies (redo= in "
                "Python).",
                stacklevel=1,
            )

    def _reason(self, places: set[str]) -> str:
        reasons = []
        if labels := dict.fromkeys(label for at, label in self._changed.items() if at in places):
            listed = ", ".join(map(repr, labels))
            reasons.append(f"engine {ENGINE_VERSION} plays {listed} differently")
        if places & self.refitted:
            reasons.append("the vote log is now fitted differently")
        if places & self._rejudged:
            reasons.append("an answer is now judged by the arms at the time that it was given")
        return " and ".join(reasons)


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
