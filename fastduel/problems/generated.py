"""Problems that a user's Python function draws."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.random import DRAWS, python_generator
from fastduel.problems.instance import Instance
from fastduel.problems.logged import cells_of
from fastduel.problems.problem import DRAWN, Phase, Problem, sources_of, with_conditions
from fastduel.problems.settings import CONDITIONS, PHASE_CONDITIONS
from fastduel.readers.matrix import Matrix
from fastduel.support.arrays import Ints
from fastduel.support.checks import InputError, one_of, shown
from fastduel.support.option_text import parse_options, with_options_text
from fastduel.support.settings import Setting, by_name, taking, with_defaults
from fastduel.user_code.source import MissingCodeError, SourceHash, following_edits
from fastduel.user_code.state import own_options, parameters_of


class UnevenError(Exception):
    """These replicates differ in more than their numbers, so each needs a batch of its own."""


class ProblemCode(NamedTuple):
    name: str
    draw: Callable[..., Any]
    options: tuple[Setting, ...]
    source: SourceHash


PROBLEMS: dict[str, Callable[[], ProblemCode]] = {}
SEEN_CODE: dict[str, ProblemCode] = {}  # by hash, so that results can find a function with no name


def user_problem(name: str, function: Any, source: SourceHash) -> ProblemCode:
    owner = f"problem {name!r}"
    if not callable(function) or not parameters_of(function):
        raise InputError(f"{owner} must be a function of (rng), not {shown(function)}")
    # A keyword with another kind of default is left at it.
    options = [
        one
        for one in parameters_of(function)[1:]
        if one.default is one.empty or isinstance(one.default, int | float | str)
    ]
    return ProblemCode(name, function, own_options(owner, options), source)


@taking(CONDITIONS)
class Generated(Problem):
    """Your own family of problems, from a Python function that draws one for each replicate.

    Parameters
    ----------
    draw
        `draw(rng)` gives an `Instance`, a matrix or any other problem, from a seeded NumPy
        Generator. It may also be the name of a `plugin.problem`.
    **keywords
        Those that `draw` takes are passed to it. The others are listed below.

    Examples
    --------
    >>> def coin(rng, most=0.9):
    ...     p = rng.uniform(0.5, most)
    ...     return [[0.5, p], [1 - p, 0.5]]
    >>> fd.Generated(coin, most=0.6, tie_rate=0.1).arms
    2
    """

    def __init__(self, draw: Callable[..., Any] | str | ProblemCode, **keywords: Any) -> None:
        if isinstance(draw, str):
            name, given = parse_options(draw)
            draw, keywords = PROBLEMS[one_of("kind of problem", name, PROBLEMS)](), given | keywords
        if not isinstance(draw, ProblemCode):
            name = getattr(draw, "__name__", "draw")
            draw = following_edits(partial(user_problem, name, draw), draw)()
        self._code = SEEN_CODE[draw.source.full] = draw
        own = by_name(*draw.options)
        checked = with_defaults(keywords, CONDITIONS | own)
        self.options = {name: checked[name] for name in own}
        self._given = {name: checked[name] for name in keywords if name not in own}
        self._sample = self._for_replicate(0, 0)  # shows a mistake now, and gives the sizes
        self.arms, self.evaluators = self._sample.arms, self._sample.evaluators
        self.dimension = self._sample.dimension

    def _for_replicate(self, seed: int, replicate: int) -> Problem:
        owner = f"problem {self._code.name!r}"
        try:
            drawn = self._code.draw(python_generator(seed, replicate, DRAWS), **self.options)
            if isinstance(drawn, np.ndarray | Matrix | list):
                return Instance(drawn, **self._given)
            if not isinstance(drawn, Problem):
                raise InputError(f"it must return an Instance, not {shown(drawn)}")
            return with_conditions(drawn, self._given)
        except Exception as error:
            reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"{owner} failed in replicate {replicate}: {reason}") from error

    def _with(self, conditions: Mapping[str, Any]) -> Problem:
        changed = copy.copy(self)
        checked = {name: CONDITIONS[name](value) for name, value in conditions.items()}
        changed._given = self._given | checked
        changed._sample = changed._for_replicate(0, 0)
        return changed

    def _draw(self, seed: int, replicates: Ints) -> list[Phase]:
        runs: list[list[Phase]] = []
        for replicate in replicates.tolist():
            runs.append(self._for_replicate(seed, replicate)._draw(seed, np.array([replicate])))
            if len(runs[-1]) != len(runs[0]) or not all(map(_can_share, runs[-1], runs[0])):
                raise UnevenError
        return [_stacked(same) for same in zip(*runs, strict=True)]

    def _arguments(self) -> dict[str, Any]:
        return {
            "kind": "generated",
            "name": self._code.name,
            "source_hash": self._code.source.full,
            "options": self.options,
            "conditions": self._given,
            "sources": {owner: code.full for owner, code in sources_of(self._sample).items()},
        }

    def _sources(self) -> dict[str, SourceHash]:
        return {f"problem {self._code.name!r}": self._code.source, **sources_of(self._sample)}

    def _parts(self) -> list[Problem]:
        return []

    def _samples(self) -> list[Problem]:
        return self._sample._samples()

    def _count_draws(self) -> tuple[int, int]:
        return self._sample._count_draws()

    def _count_tastes(self) -> int:
        return self._sample._count_tastes()

    def __str__(self) -> str:
        name = with_options_text(self._code.name, self.options)
        return f"drawn by {name}, such as {self._sample}"


def _stacked(phases: Sequence[Phase]) -> Phase:
    """Join the same phase of several replicates into one, with a row for each."""
    names = ("preferences", "theta", "features", *DRAWN)
    rows: Any = {name: np.concatenate([getattr(one, name) for one in phases]) for name in names}
    return phases[0]._replace(**rows)


def _can_share(one: Phase, other: Phase) -> bool:
    """Tell whether two replicates' phases differ only in what they drew."""
    a, b = one.problem, other.problem
    shared = PHASE_CONDITIONS.keys() - {*DRAWN, "voter"}
    pairs = [(getattr(a, name), getattr(b, name)) for name in shared]
    if a.fresh and b.fresh:
        pairs += (a.features, b.features), (a.feature_range, b.feature_range)
    return (
        (one.start, a.arms, str(a.voter)) == (other.start, b.arms, str(b.voter))
        and (a.dimension, a.fresh) == (b.dimension, b.fresh)
        and one.keeps_arms == other.keeps_arms
        and all(x is y or np.array_equal(x, y) for x, y in pairs)
        and all(getattr(one, name).shape == getattr(other, name).shape for name in DRAWN)
        and np.array_equal(cells_of(a), cells_of(b))
    )


def generated_from(
    name: str,
    source_hash: str,
    options: dict[str, Any],
    conditions: dict[str, Any],
    sources: dict[str, str],
) -> Problem:
    """Rebuild a stored `Generated`, if the code that it was stored with is loaded."""
    code = SEEN_CODE.get(source_hash) or (PROBLEMS[name]() if name in PROBLEMS else None)
    if not code or code.source.full != source_hash:
        raise MissingCodeError(f"problem {name!r}")
    problem = with_conditions(Generated(code, **options), conditions)
    loaded = {owner: source.full for owner, source in sources_of(problem).items()}
    for owner, stored_hash in sources.items():
        if loaded.get(owner) != stored_hash:
            raise MissingCodeError(owner)
    return problem
