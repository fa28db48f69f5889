"""Filling in what an older header lacks, so that the rest of the package sees only the newest."""

import json
import re
import shlex
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fastduel.engine.experiment import Job
from fastduel.kernels.random import ASKS, new_stream, seed_stream
from fastduel.storage.headers import AGENT_FORMAT, RUN_FORMAT, SWEEP_FORMAT, Entry, Manifest
from fastduel.storage.keys import digest, file_source
from fastduel.storage.migrations.hashes import SecondHasher, first_hashes
from fastduel.storage.shared_arrays import with_arrays
from fastduel.user_code.hashing import Hasher
from fastduel.user_code.source import LOADED_CODE

# What 0.1.0 recorded, which its files do not say.
FIRST_METRICS = (
    "cumulative_average_regret",
    "cumulative_weak_regret",
    "recommended_is_best",
    "preference_error",
    "reliability_error",
    "mean_reliability",
)
_HASH = re.compile(r"\b[0-9a-f]{64}\b")
Json = dict[str, Any]


def upgrade_run(header: Json) -> Json:
    if header["format_version"] < 2:
        header = {"metrics": list(FIRST_METRICS), "more_metrics": {}, "about": None} | header
        header |= {"numpy_stream": None, **_lacking_provenance(header)}
    return _with_current_hashes(header) | {"format_version": RUN_FORMAT}


def upgrade_agent(header: Json, arrays: Json) -> Json:
    """Return the header in the newest format, and bring `arrays` up to date in place."""
    if header["format_version"] < 2:
        header["cost"], arrays["asks"] = [], new_stream()
        with np.errstate(over="ignore"):  # the generator's arithmetic wraps around
            seed_stream(arrays["asks"], header["seed"], 0, ASKS)
    if header["format_version"] < 3:
        header |= {"retired": [], "arms_changed_at": 0, **_lacking_provenance(header)}
        arrays["fadings"] = np.zeros(0, np.int64)
        arrays["selections"] = np.zeros((0, 0), np.uint64)
        arrays["unanswered"] = np.zeros((0, 3), np.int64)
        # These two estimators have changed, so the agent learns them again from its votes.
        if {"estimator.mirrored", "estimator.posterior.scores"} & arrays.keys():
            for name in [name for name in arrays if name.startswith("estimator.")]:
                del arrays[name]
    return _with_current_hashes(header) | {"format_version": AGENT_FORMAT}


def upgrade_sweep(manifest: Json, to_resume: Path | None) -> Json:
    """Return the manifest in the newest format. Its series keep the keys that they have."""
    if manifest["format_version"] < 3:
        manifest = {"metrics": list(FIRST_METRICS), "about": {}, "arrays": {}} | manifest
        manifest |= {"key_salt": "", **_lacking_provenance(manifest)}
        for entry in manifest["series"]:
            entry["more_metrics"] = entry.pop("extras", {}).get("metrics", {})
            entry |= {"numpy_stream": None, "engine_version": manifest["engine_version"]}
            entry["sources"] = entry.get("sources") or _matrix_source(entry, manifest)

    def warn_of_helpers(first_hash: str) -> None:
        policies = [entry["policy"] for entry in manifest["series"]]
        for label in {p["label"] for p in policies if first_hash in p.get("source_hash", "")}:
            warnings.warn(
                f"release 0.1.0 did not hash the helpers of policy {label!r} in other files or "
                f"further down. If one has changed since {to_resume} began, add "
                f"--redo {shlex.quote(label)}.",
                stacklevel=1,
            )

    if manifest.get("old_hashes"):
        manifest = _with_current_hashes(manifest, warn_of_helpers if to_resume else None)
        manifest = _with_current_problem_keys(manifest)
    return manifest | {"format_version": SWEEP_FORMAT}


def _lacking_provenance(header: Json) -> Json:
    hashes = _HASH.findall(json.dumps(header))
    return {"numpy_version": None, "old_hashes": sorted(set(hashes))}


def _matrix_source(entry: Json, manifest: Json) -> dict[str, str]:
    """Return the hash of the series' matrix file, which 0.1.0 did not store."""
    values, problem = entry["values"], manifest["problems"][entry["problem"]]
    if not values.get("matrix") or "preferences" not in problem:
        return {}
    problem = with_arrays(problem, manifest["arrays"])
    name = file_source(values["matrix"], values.get("counts", False))
    return {name: digest([problem["preferences"], problem.get("names")])}


def _with_current_hashes(header: Json, on_first: Callable[[str], None] | None = None) -> Json:
    """Replace each old hash whose code is loaded. The others stay listed, for a later time."""
    waiting = set(header.get("old_hashes", ()))
    if not waiting:
        return header
    renamed: dict[str, str] = {}
    for code in list(LOADED_CODE):
        first = waiting.intersection(first_hashes(code))
        for old in first | (waiting & {SecondHasher(code).hash}):
            renamed[old] = Hasher(code).hash
            if on_first and old in first:
                on_first(old)
    return _replacing(header, renamed) | {"old_hashes": sorted(waiting - renamed.keys())}


def _with_current_problem_keys(manifest: Json) -> Json:
    """Rename the problems, whose keys and names on an axis follow from the hashes in them."""
    renamed: dict[str, str] = {}
    for old, problem in manifest["problems"].items():
        if (new := digest(with_arrays(problem, manifest["arrays"]))) != old:
            renamed |= {old: new, f"problem-{old[:8]}": f"problem-{new[:8]}"}
    return _replacing(manifest, renamed)


def _replacing(header: Json, renamed: dict[str, str]) -> Json:
    text = json.dumps(header)
    for old, new in renamed.items():
        text = text.replace(old, new)
    return json.loads(text)


def complete_series(folder: Path, manifest: Manifest, jobs: Mapping[Job, Entry]) -> None:
    """Give stored series what only a spec can tell: newer options, and the NumPy in use."""
    policies = {(job.policy.name, job.policy.estimator): job.policy for job in jobs}
    streams = {entry["problem"]: entry["numpy_stream"] for entry in jobs.values()}
    assumed = None
    for entry in manifest["series"]:
        record = entry["policy"]
        if policy := policies.get((record["name"], record["estimator"])):
            for name, option in policy.valid_options.items():
                record["options"].setdefault(name, [] if option.default == () else option.default)
        if not entry["numpy_stream"] and streams.get(entry["problem"]):
            assumed = entry["numpy_stream"] = streams[entry["problem"]]
    if assumed:
        warnings.warn(
            f"{folder} does not say which NumPy drew its instances. If it was not {assumed}, they "
            f"may differ from the new ones; --redo every policy.",
            stacklevel=1,
        )


def advice_on_hash(manifest: Manifest, stored: str | None) -> str:
    """Return what to add to the complaint that the code of a stored hash has changed."""
    if not any(old in (stored or "") for old in manifest.get("old_hashes", ())):
        return ""
    return (
        ". If the code is the same, resume once on the Python that began the sweep, since the "
        "hashes of release 0.2.0 depend on it"
    )
