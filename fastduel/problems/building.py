"""Problems from flat, named settings, as the command line and sweep files give them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from fastduel.problems.generated import PROBLEMS, Generated
from fastduel.problems.phases import Phases
from fastduel.problems.problem import Instance, Problem
from fastduel.problems.random_arms import BradleyTerry, Intransitive, Mallows, Submatrix
from fastduel.problems.settings import CONDITIONS, FROM_LOG, SETTINGS
from fastduel.problems.table1 import table1_instance
from fastduel.readers.matrix import Matrix
from fastduel.support.checks import InputError, one_of
from fastduel.support.option_text import parse_options
from fastduel.support.settings import Setting, by_name

_KINDS = ("bradley-terry", "intransitive", "mallows", "submatrix")


def own_settings(kind: str | None) -> dict[str, Setting]:
    """The keywords of a user's problem."""
    name = parse_options(kind or "")[0]
    return by_name(*PROBLEMS[name]().options) if name in PROBLEMS else {}


@dataclass(frozen=True)
class Builder:
    read: Callable[..., Matrix]  # opens a matrix file
    replay: Callable[..., Problem]  # fits a vote log
    spelt: Callable[[str], str] = "the setting {!r}".format  # names a setting, in an error

    def build(self, given: Mapping[str, Any]) -> Problem:
        """A phase that changes only conditions keeps the arms. Any other is drawn anew."""
        settings = dict(given)
        changes = SETTINGS["phases"](settings.pop("phases", None)) or {}
        phases: dict[int, Any] = {1: self._one(dict(settings))}
        for start, changed in sorted(changes.items()):
            if changed.keys() & {"kind", "matrix", "votes", "table1"}:
                settings = {name: settings[name] for name in settings if name in CONDITIONS}
            settings |= changed
            keeps_arms = changed and changed.keys() <= CONDITIONS.keys()
            phases[start] = changed if keeps_arms else self._one(dict(settings))
        return Phases(phases) if changes else phases[1]

    def _one(self, settings: dict[str, Any]) -> Problem:
        def allow_only(source: str, *allowed: str) -> None:
            for name in settings.keys() - allowed:
                raise InputError(f"{self.spelt(name)} does not apply to {source}; remove it")

        kind = settings.pop("kind", None)
        if kind and (name := parse_options(kind)[0]) in PROBLEMS:
            allow_only(f"problem {name!r}", *own_settings(kind), *CONDITIONS)
            return Generated(kind, **settings)
        if kind:
            one_of("kind of problem", kind, (*_KINDS, *PROBLEMS))
        if kind == "submatrix" and "matrix" not in settings:
            raise InputError("the kind 'submatrix' needs a matrix; give one")
        if "votes" in settings and not kind:
            own = (name for name in CONDITIONS if name not in FROM_LOG)
            allow_only("a vote log, since the log decides it", "votes", "source", *own)
            return self.replay(settings.pop("votes"), **settings)
        if "matrix" in settings and kind in (None, "submatrix"):
            is_file = isinstance(matrix := settings.pop("matrix"), str)
            allow_only("a matrix", "arms", *["counts"] * is_file, *CONDITIONS)
            matrix = self.read(matrix, counts=settings.pop("counts", False)) if is_file else matrix
            return (
                Submatrix(matrix, **settings)
                if kind or "arms" in settings
                else Instance(matrix, **settings)
            )
        if "table1" in settings and not kind:
            own = (name for name in CONDITIONS if name not in ("evaluators", "reliability"))
            allow_only("a Table 1 instance", "table1", "score_variance", *own)
            return table1_instance(a=settings.pop("table1"), **settings)
        if kind == "mallows" or (not kind and "spread" in settings):
            allow_only("Mallows arms", "arms", "spread", *CONDITIONS)
            return Mallows(**settings)
        allow_only("random arms", "arms", "score_variance", "pair_variance", *CONDITIONS)
        if kind == "intransitive" or settings.get("pair_variance"):
            return Intransitive(**settings)
        settings.pop("pair_variance", None)
        return BradleyTerry(**settings)
