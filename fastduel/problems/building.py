"""Problems from flat, named settings, as the command line and sweep files give them."""

from collections.abc import Callable, Mapping
from typing import Any

from fastduel.problems.problem import Instance, Problem
from fastduel.problems.random_arms import BradleyTerry, Intransitive
from fastduel.problems.settings import CONDITIONS, FROM_LOG
from fastduel.problems.table1 import table1_instance
from fastduel.readers.matrix import Matrix
from fastduel.support.checks import InputError


def build_problem(
    given: Mapping[str, Any],
    read: Callable[..., Matrix],
    replay: Callable[..., Problem],
    spelt: Callable[[str], str] = "the setting {!r}".format,
) -> Problem:
    """`read` opens a matrix file, `replay` fits a vote log, and `spelt` names a setting."""
    settings = dict(given)

    def allow_only(source: str, *allowed: str) -> None:
        for name in settings:
            if name not in allowed:
                raise InputError(f"{spelt(name)} does not apply to {source}; remove it")

    if "votes" in settings:
        own = (name for name in CONDITIONS if name not in FROM_LOG)
        allow_only("a vote log, since the log decides it", "votes", "source", *own)
        return replay(settings.pop("votes"), **settings)
    if "matrix" in settings:
        is_file = isinstance(matrix := settings.pop("matrix"), str)
        allow_only("a matrix", *["counts"] * is_file, *CONDITIONS)
        counts = settings.pop("counts", False)
        return Instance(read(matrix, counts=counts) if is_file else matrix, **settings)
    if "table1" in settings:
        allow_only("a Table 1 instance", "table1", "score_variance")
        return table1_instance(a=settings.pop("table1"), **settings)
    allow_only("random arms", "arms", "score_variance", "pair_variance", *CONDITIONS)
    if pair_variance := settings.pop("pair_variance", 0):
        return Intransitive(pair_variance=pair_variance, **settings)
    return BradleyTerry(**settings)
