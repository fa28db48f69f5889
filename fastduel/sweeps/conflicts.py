"""Refusing a grid whose rows could not stand beside those that a folder holds."""

import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastduel.storage.headers import Entry, Manifest
from fastduel.storage.keys import PROBLEM_KEYS
from fastduel.storage.manifest import value_of
from fastduel.storage.migrations.engines import behaves_differently
from fastduel.storage.migrations.upgrades import advice_on_hash
from fastduel.storage.policy_records import is_given
from fastduel.support.checks import InputError, shown

_REDO_ALL = "restore the code, --redo every policy"


@dataclass(frozen=True)
class Conflicts:
    folder: Path
    stored: Manifest

    def require_same(self, what: str, old: Any, new: Any, cure: str = "go back to it") -> None:
        if old != new:
            raise InputError(
                f"{self.folder} holds a sweep whose {what} is {shown(old)}, not {shown(new)}; "
                f"{cure}, or use another folder{advice_on_hash(self.stored, str(old))}"
            )

    def check(self, asked: Manifest, axes: list[str], redo: set[str]) -> None:
        stored, new = self.stored, asked["series"]
        engines = stored["engine_version"], asked["engine_version"]
        if engines[0] > engines[1]:
            self.require_same("engine version", *engines, "upgrade fastduel")
        self.require_same("seed", stored["seed"], asked["seed"])
        self.require_same("checkpoints", stored["checkpoints"], asked["checkpoints"])
        kept = [entry for entry in stored["series"] if entry["policy"]["label"] not in redo]
        # A problem from Python is named by its hash, which an edit of its code moves.
        self._check_problems(stored["series"][0], new[0], axes if kept else [*axes, "problem"])
        self._check_policies(kept, new, axes)
        self._check_sources(kept, new)

    def check_series(self, place: str, old: Entry, new: Entry) -> None:
        """Refuse to carry on a series as anything but what it was."""
        self._check_sources([old], [new])
        cure = "--redo every policy"
        self.require_same(f"problem for {place}", old["problem"], new["problem"], cure)
        before, now = old["policy"] | {"options": _options(old, new)}, new["policy"]
        for name in ("estimator", "options", "source_hash"):
            self.require_same(f"{name} for {place}", before.get(name), now.get(name))

    def _check_problems(self, old: Entry, new: Entry, axes: list[str]) -> None:
        """Refuse a change in a setting that is no axis, since the rows could not be told apart."""
        options = {*old["policy"]["options"], *new["policy"]["options"], "estimator"} - {"horizon"}
        for name in old["values"] | new["values"]:
            if name not in options and not name.startswith("estimator."):
                before, now = value_of(old, name), value_of(new, name)
                if name in PROBLEM_KEYS and None in (before, now):
                    self.require_same(name, before, now)
                if name not in axes:
                    cure = "list both values to make it an axis"
                    self.require_same(name, before, now, _REDO_ALL if name == "problem" else cure)

    def _check_policies(self, old: list[Entry], new: list[Entry], axes: list[str]) -> None:
        """Refuse a change in what a label means, apart from the options that are axes."""
        for earlier, later in itertools.product(_policies(old), _policies(new)):
            before, now = earlier["policy"], later["policy"]
            label = before["label"]
            if label != now["label"]:
                continue
            redo = f"--redo {shlex.quote(label)} (redo={label!r} in Python)"
            cure = f"give the new one a new label, add {redo}"
            changes = {name: (before.get(name), now.get(name)) for name in ("name", "estimator")}
            is_comparable = before["estimator"] == now["estimator"]
            if is_comparable:
                options = _options(earlier, later)
                changes |= {n: (v, now["options"].get(n)) for n, v in options.items()}
            for name, (stored, asked) in changes.items():
                if name not in axes and f"estimator.{name}" not in axes:
                    what = f"{name.replace('_', ' ')} for policy {label!r}"
                    self.require_same(what, stored, asked, cure)
            if is_comparable and before.get("source_hash") != now.get("source_hash"):
                raise InputError(
                    f"the code of policy {label!r} has changed since {self.folder} began; {cure}, "
                    f"or use a new folder{advice_on_hash(self.stored, before.get('source_hash'))}"
                )

    def _check_sources(self, old: list[Entry], new: list[Entry]) -> None:
        """Refuse a change in a file, a user's code or the NumPy that draws the instances."""
        before = _sources(old)
        for owner, source in _sources(new).items():
            if before.get(owner, source) == source:
                continue
            if owner.startswith("file "):
                raise InputError(
                    f"{owner.removeprefix('file ')} has changed since the sweep in {self.folder} "
                    "began, or this release reads it differently; restore it, --redo every policy, "
                    "give the new file a new name, or use another folder"
                )
            if owner == "NumPy":
                cure = "it may draw other instances, so install that one, --redo every policy"
                self.require_same(owner, before[owner], source, cure)
            self.require_same(f"source hash for {owner}", before[owner], source, _REDO_ALL)


def _policies(entries: list[Entry]) -> list[Entry]:
    """Return one entry for each label and estimator."""
    return list({(e["policy"]["label"], e["policy"]["estimator"]): e for e in entries}.values())


def _options(old: Entry, new: Entry) -> dict[str, Any]:
    """Return the stored options. Where the policy has changed since, its defaults may have too."""
    before, now = old["policy"], new["policy"]
    if not behaves_differently(before, old["engine_version"]):
        return before["options"]
    defaults = {name: value for name, value in now["options"].items() if not is_given(now, name)}
    return before["options"] | {n: v for n, v in defaults.items() if not is_given(before, n)}


def _sources(entries: list[Entry]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for entry in entries:
        found |= entry["sources"]
        found |= {f"metric {name!r}": code for name, code in entry["more_metrics"].items()}
        if entry["numpy_stream"]:
            found["NumPy"] = entry["numpy_stream"]
    return found
