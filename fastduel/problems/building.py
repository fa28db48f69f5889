"""Problems from flat, named settings, as the command line and sweep files give them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastduel.problems.features import Features
from fastduel.problems.features_file import read_features
from fastduel.problems.generated import PROBLEMS, Generated
from fastduel.problems.instance import Instance
from fastduel.problems.linear import Linear
from fastduel.problems.phases import Phases
from fastduel.problems.problem import Problem
from fastduel.problems.random_arms import BradleyTerry, Intransitive, Mallows, Submatrix
from fastduel.problems.settings import (
    COMMON_SETTINGS,
    CONDITIONS,
    FEATURE_SETTINGS,
    FROM_LOG,
    SETTINGS,
)
from fastduel.problems.table1 import TABLE1_CONDITIONS, table1_instance
from fastduel.problems.voters import as_voter
from fastduel.readers.matrix import Matrix
from fastduel.support.checks import InputError, one_of
from fastduel.support.option_text import parse_options, read_value
from fastduel.support.settings import Setting, by_name

_KINDS = ("bradley-terry", "intransitive", "linear", "mallows", "submatrix")
# What a phase of arms with features no longer inherits, once it sets each of these.
_REPLACES = {"features": "feature_range", "theta": "score_variance", "score_variance": "theta"}


def is_linear(kind: Any) -> bool:
    """Say whether this is the built-in kind with features. A user's of that name wins."""
    return kind == "linear" and kind not in PROBLEMS


def has_features(settings: Mapping[str, Any]) -> bool:
    """Say whether these settings name or imply the kind with features."""
    if kind := settings.get("kind"):
        return is_linear(kind)
    return not settings.keys().isdisjoint(FEATURE_SETTINGS)


def own_settings(kind: str | None) -> dict[str, Setting]:
    """Return the keywords of a user's problem, or none for a built-in kind."""
    name = parse_options(kind or "")[0]
    return by_name(*PROBLEMS[name]().options) if name in PROBLEMS else {}


def _sizes_like(first: Problem, settings: Mapping[str, Any]) -> dict[str, int]:
    """Return those of the first phase's sizes that a phase with these settings can be given."""
    if settings.keys() & {"votes", "table1"}:
        return {}
    if has_features(settings):
        sizes = {} if "features" in settings else {"arms": first.arms}
        if first.dimension and not settings.keys() & {"features", "theta"}:
            sizes["dimension"] = first.dimension
        return {"evaluators": first.evaluators} | sizes
    kind = parse_options(settings.get("kind") or "")[0]
    takes_arms = "arms" in own_settings(kind) if kind in PROBLEMS else "matrix" not in settings
    return {"evaluators": first.evaluators} | ({"arms": first.arms} if takes_arms else {})


def _as_option(value: Any) -> Any:
    """Restore a user's option that was read as the built-in setting of the same name."""
    if isinstance(value, np.ndarray) and not value.ndim:
        return value.item()
    return read_value(value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Builder:
    read: Callable[..., Matrix]  # opens a matrix file
    replay: Callable[..., Problem]  # fits a vote log
    spelt: Callable[[str], str] = "the setting {!r}".format  # names a setting, in an error
    read_features: Callable[[str], Features] = read_features

    def build(self, given: Mapping[str, Any]) -> Problem:
        """Build a problem. A phase keeps the arms only if it changes nothing but conditions."""
        settings = dict(given)
        changes = SETTINGS["phases"](settings.pop("phases", None)) or {}
        phases: dict[int, Any] = {1: self._one(dict(settings))}
        for start, given_changes in sorted(changes.items()):
            changed = dict(given_changes)
            if changed.keys() & {"kind", "matrix", "votes", "table1"}:
                settings = {name: settings[name] for name in settings if name in CONDITIONS}
            kind = (settings | changed).get("kind")
            own = own_settings(kind)
            taken = {*SETTINGS, *own} if is_linear(kind) else {*COMMON_SETTINGS, *own}
            voter = SETTINGS["voter"]((settings | changed).get("voter"))
            for name in list(changed):
                option = name.removeprefix("voter.")
                if voter and option in voter.options and name not in taken:
                    voter = changed["voter"] = as_voter(voter, **{option: changed.pop(name)})
            if has_features(settings):
                replaced = {_REPLACES.get(name) for name in changed}
                settings = {name: settings[name] for name in settings if name not in replaced}
            settings |= changed
            if changed and changed.keys() <= CONDITIONS.keys() - own.keys():
                phases[start] = changed
            else:
                phases[start] = self._one(_sizes_like(phases[1], settings) | settings)
        return Phases(phases) if changes else phases[1]

    def _one(self, settings: dict[str, Any]) -> Problem:
        def allow_only(source: str, *allowed: str) -> None:
            if others := settings.keys() - allowed:
                raise InputError(f"{self.spelt(min(others))} does not apply to {source}; remove it")

        is_featured, kind = has_features(settings), settings.pop("kind", None)
        if kind and (name := parse_options(kind)[0]) in PROBLEMS:
            allow_only(f"problem {name!r}", *own_settings(kind), *CONDITIONS)
            shared = own_settings(kind).keys() & COMMON_SETTINGS.keys() & settings.keys()
            settings |= {name: _as_option(settings[name]) for name in shared}
            return Generated(kind, **settings)
        if kind:
            one_of("kind of problem", kind, (*_KINDS, *PROBLEMS))
        if is_featured:
            own_names = "arms", "score_variance", *FEATURE_SETTINGS
            allow_only("arms with features", *own_names, *CONDITIONS)
            for name in settings.keys() & FEATURE_SETTINGS.keys():  # a phase may give text
                settings[name] = FEATURE_SETTINGS[name](settings[name])
            if isinstance(settings.get("features"), str):
                settings["features"] = self.read_features(settings["features"])
            return Linear(**settings)
        if kind == "submatrix" and "matrix" not in settings:
            raise InputError("the kind 'submatrix' needs a matrix; give one")
        if "votes" in settings and not kind:
            own = (name for name in CONDITIONS if name not in FROM_LOG)
            source = "a vote log, since the log decides it"
            allow_only(source, "votes", "source", "position", "ties", *own)
            return self.replay(settings.pop("votes"), **settings)
        if "matrix" in settings and kind in (None, "submatrix"):
            matrix = settings.pop("matrix")
            if isinstance(matrix, str):
                matrix = self.read(matrix, counts=settings.pop("counts", False))
            allow_only("a matrix", "arms", *CONDITIONS)
            if kind or "arms" in settings:
                return Submatrix(matrix, **settings)
            return Instance(matrix, **settings)
        if "table1" in settings and not kind:
            allow_only("a Table 1 instance", "table1", "score_variance", *TABLE1_CONDITIONS)
            return table1_instance(a=settings.pop("table1"), **settings)
        if kind == "mallows" or (not kind and "spread" in settings):
            allow_only("Mallows arms", "arms", "spread", *CONDITIONS)
            return Mallows(**settings)
        allow_only("random arms", "arms", "score_variance", "pair_variance", *CONDITIONS)
        if kind == "intransitive" or settings.get("pair_variance"):
            return Intransitive(**settings)
        settings.pop("pair_variance", None)
        return BradleyTerry(**settings)
