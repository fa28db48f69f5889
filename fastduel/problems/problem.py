"""What every problem has, and what a replicate draws."""

from __future__ import annotations

import copy
import inspect
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastduel.kernels.random import CROWD, FAVOURITES, PURPOSES, beta_rows, normal_rows
from fastduel.problems.arrivals import Arrivals, check_arrivals
from fastduel.problems.crowds import Beta, Crowd, describe_crowd, draw_crowd, for_each
from fastduel.problems.gaps import without_utilities
from fastduel.problems.notation import written
from fastduel.problems.scores import without_scores
from fastduel.problems.settings import ARMS, BUDGET, PHASE_CONDITIONS, RELIABILITY
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import InputError, shown, suggestion, whole
from fastduel.support.settings import UnknownKeywordError, with_defaults
from fastduel.user_code.source import SourceHash

Reliability = Crowd | ArrayLike
PAPER_EVALUATORS = 10
DRAWN = ("reliability", "favourites", "tastes")  # the conditions that each replicate may draw
_TASTES = FAVOURITES + PURPOSES  # their random stream
_LISTING = ("cost", "tie_rate", "abstain_rate", "favourite_bias", "taste_variance", *DRAWN)
ALWAYS_STORED = ("evaluators", "reliability", "arrivals")
_DESCRIBED = (*ALWAYS_STORED, "position_bias", "shuffle_sides", "tastes")


class Phase(NamedTuple):
    """This holds what replicates drew for some rounds. An array has a row each, or one for all."""

    start: int
    problem: Problem  # for its sizes and conditions
    preferences: Floats
    reliability: Floats
    favourites: Ints
    tastes: Floats  # [row, evaluator, arm]
    keeps_arms: bool = False  # those of the phase before, wherever they have drifted to
    theta: Floats = np.zeros((1, 0))
    features: Floats = np.zeros((1, 0, 0))  # [row, arm, feature], unless they are fresh


class Problem:
    """Arms and evaluators of one size. Subclasses say where the preferences come from."""

    _kind: str  # its name in files
    _own: tuple[str, ...] = ()  # the keywords that files hold beside the conditions
    names: tuple[str, ...] | None = None
    evaluator_names: tuple[str, ...] = ()
    dimension: int = 0  # of each arm's features
    fresh: bool = False  # every round has new ones
    evaluators: int
    arrivals: Arrivals

    def __init__(self, arms: int, **conditions: Any) -> None:
        self.arms: int = ARMS(arms)
        voter = PHASE_CONDITIONS["voter"](conditions.get("voter"))
        unknown = conditions.keys() - PHASE_CONDITIONS.keys()
        if voter and (misplaced := unknown & voter.options.keys()):
            example = f"{voter.name}:{min(misplaced)}=..."
            raise UnknownKeywordError(f"write a voter's option as voter='{example}'")
        if unknown:
            named = inspect.signature(type(self)).parameters.values()
            hint = suggestion(
                min(unknown), [one.name for one in named if one.kind != one.VAR_KEYWORD]
            )
            raise UnknownKeywordError(f"unknown keyword {shown(min(unknown))}. {hint}")
        vars(self).update(with_defaults(conditions, PHASE_CONDITIONS))
        self._given = {name: getattr(self, name) for name in conditions}
        evaluators = self.evaluators or self._implied_evaluators()
        self.evaluators = PHASE_CONDITIONS["evaluators"](evaluators)
        for name, setting in PHASE_CONDITIONS.items():
            if setting.takes is list and getattr(self, name) is not None:
                setattr(self, name, for_each(name, getattr(self, name), self.evaluators))
        check_arrivals(self.arrivals, self.evaluators)
        if self.favourites is not None:
            whole("a favourite arm", self.favourites.max(), 0, self.arms - 1)
        if self.tastes is not None and self.tastes.shape[1] != self.arms:
            raise InputError(
                f"tastes has {self.tastes.shape[1]} columns for {self.arms} arms; give one for each"
            )
        self._check_conditions()
        if self.drift:
            self._check_scored()

    if TYPE_CHECKING:  # each condition is an attribute

        def __getattr__(self, name: str) -> Any: ...

    def _implied_evaluators(self) -> int:
        if np.ndim(self.reliability):
            return len(self.reliability)
        if self.arrivals.kind == "weights":
            return len(self.arrivals.values)
        for name in _LISTING:
            if np.ndim(getattr(self, name)):
                return len(getattr(self, name))
        return self._default_evaluators()

    def _default_evaluators(self) -> int:
        return PAPER_EVALUATORS

    def _with(self, conditions: Mapping[str, Any]) -> Problem:
        """Copy it with other conditions. The crowd keeps its size, unless they give another."""
        changed, checked = copy.copy(self), with_defaults(conditions, PHASE_CONDITIONS)
        is_listed = any(isinstance(value, np.ndarray) and value.ndim for value in checked.values())
        gives_size = is_listed or checked["arrivals"].kind == "weights"
        size = {} if gives_size else {"evaluators": self.evaluators}
        kept = dict(self._given)
        if "taste_variance" in conditions:  # it asks for new ones
            kept.pop("tastes", None)
        Problem.__init__(changed, self.arms, **{**kept, **size, **conditions})
        return changed

    def _draw(self, seed: int, replicates: Ints) -> list[Phase]:
        drawn = {name: draw_part(self, name, seed, replicates) for name in DRAWN}
        return [Phase(1, self, self._draw_preferences(seed, replicates), **drawn)]

    def _for_replicate(self, seed: int, replicate: int) -> Problem:
        return self

    def _draw_names(self, seed: int, replicate: int) -> Sequence[str] | None:
        return self.names

    def _arguments(self) -> dict[str, Any]:
        own = {name.lstrip("_"): getattr(self, name) for name in self._own}
        return {"kind": self._kind, **own, **conditions_of(self)}

    def _sources(self) -> dict[str, SourceHash]:
        return {f"voter {self.voter.name!r}": self.voter.code.source} if self.voter else {}

    def _parts(self) -> list[Problem]:
        """Return the problems whose conditions it plays, where those are known."""
        return [self]

    def _samples(self) -> list[Problem]:
        """Return its parts, with an example in place of what a user's function draws."""
        return [self]

    def _count_draws(self) -> tuple[int, int]:
        return 1, 1

    def _count_arm_numbers(self) -> int:
        """Count the numbers that describe one draw of the arms."""
        return self.arms**2

    def _count_tastes(self) -> int:
        has_tastes = self.tastes is not None or self.taste_variance.any()
        return self.evaluators * self.arms if has_tastes else 0

    def _draw_preferences(self, seed: int, replicates: Ints) -> Floats:
        """Draw a matrix for each replicate, or return a single one that all share."""
        raise NotImplementedError

    def _describe_arms(self) -> str:
        return f"{self.arms} arms"

    def _check_gap(self, gap: str) -> None:
        """Refuse a gap that these arms may not have."""

    def _check_conditions(self) -> None:
        """Refuse conditions that have no meaning for these arms."""

    def _check_scored(self) -> None:
        """Refuse arms that have no Bradley-Terry scores."""
        raise without_scores(f"{type(self).__name__} arms have none")

    def _check_crowd_can_change(self) -> None:
        """Refuse new reliabilities that the votes would not follow."""

    def __str__(self) -> str:
        crowd = "1 evaluator" if self.evaluators == 1 else f"{self.evaluators:,} evaluators"
        crowd += f" with reliability {describe_crowd(self.reliability)}"
        is_papers = isinstance(self.reliability, Beta) and self.reliability == RELIABILITY.default
        if is_papers and self.evaluators == PAPER_EVALUATORS:
            crowd += " (the paper's crowd)"
        parts = [self._describe_arms(), crowd]
        if self.arrivals.kind != "uniform":
            parts.append(f"arrivals: {self.arrivals.kind}")
        if self.position_bias.any():
            sides = "shuffled" if self.shuffle_sides else "not shuffled"
            parts.append(f"position bias {describe_crowd(self.position_bias)}, sides {sides}")
        if self.tastes is not None:
            parts.append("fixed tastes")
        for name, value in conditions_of(self).items():
            if name not in _DESCRIBED:
                parts.append(f"{name.replace('_', ' ')} {_in_words(value)}")
        return "; ".join(parts)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"


def _in_words(condition: Any) -> str:
    if isinstance(condition, np.ndarray):
        return describe_crowd(condition)
    return written(condition) if isinstance(condition, float) else str(condition)


class Instances(Sequence[Problem]):
    """Your own family of problems: replicate r plays item r modulo their number.

    Parameters
    ----------
    instances
        A list of problems, which may differ in size.

    Examples
    --------
    >>> len(fd.Instances([instance, fd.BradleyTerry(arms=5)]))
    2
    """

    def __init__(self, instances: Iterable[Problem]) -> None:
        self._items = tuple(instances) if isinstance(instances, Iterable) else ()
        if not self._items or not all(isinstance(item, Problem) for item in self._items):
            raise InputError(f"Instances needs a list of Instance objects, not {shown(instances)}")

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __len__(self) -> int:
        return len(self._items)

    def __str__(self) -> str:
        return f"{len(self)} problems in turn, the first being {self[0]}"

    def __repr__(self) -> str:
        return f"<Instances: {self}>"


AnyProblem = Problem | Instances


def members(problem: AnyProblem) -> Sequence[Problem]:
    """Return the problems that replicates play in turn."""
    if not isinstance(problem, Problem | Instances):
        raise InputError(
            f"the problem must be an Instance, Instances or BradleyTerry, not {shown(problem)}; "
            f"wrap a matrix as Instance(matrix, reliability)"
        )
    return problem if isinstance(problem, Instances) else (problem,)


def member_for(problem: AnyProblem, replicate: int) -> Problem:
    return members(problem)[replicate % len(members(problem))]


def default_gap(problem: AnyProblem) -> str:
    return "utility" if all(member.dimension for member in members(problem)) else "borda"


def gap_for(problem: AnyProblem, gap: str | None) -> str:
    """Return the gap, checked against the problem. By default, features are judged by utility."""
    if gap is None:
        gap = default_gap(problem)
    if gap == "utility" and not all(member.dimension for member in members(problem)):
        raise without_utilities()
    for member in members(problem):
        member._check_gap(gap)
    return gap


def conditions_of(problem: Problem) -> dict[str, Any]:
    """Return the conditions in use, so that adding a condition changes no stored problem."""
    values = {name: getattr(problem, name) for name in PHASE_CONDITIONS}
    stored = {name for name, one in PHASE_CONDITIONS.items() if np.any(values[name] != one.default)}
    stored.discard("shuffle_sides")
    if problem.position_bias.any() or problem.voter:  # only then do the sides matter
        stored.add("shuffle_sides")
    return {name: values[name] for name in values if name in stored or name in ALWAYS_STORED}


def arguments_of(problem: Problem) -> dict[str, Any]:
    """Return its kind, and the keywords that would build it again."""
    return problem._arguments()


def with_conditions(problem: Problem, conditions: Mapping[str, Any]) -> Any:
    return problem._with(conditions) if conditions else problem


def with_budget(problem: AnyProblem, budget: Any) -> AnyProblem:
    """Return the problem with this budget in all its parts. None leaves it as it is."""
    if BUDGET(budget) is None:
        return problem
    changed = [member._with({"budget": budget}) for member in members(problem)]
    return Instances(changed) if isinstance(problem, Instances) else changed[0]


def with_changes(problem: Problem, conditions: Mapping[str, Any]) -> Problem:
    """Return the problem that holds after these conditions have changed in mid-run."""
    if "reliability" in conditions:
        problem._check_crowd_can_change()
    return problem._with({"evaluators": problem.evaluators, **conditions})


def played_in(problem: Problem, seed: int, replicate: int) -> tuple[Problem, Sequence[str] | None]:
    """Return the problem, or what a user's function draws for this replicate, and its names."""
    played = problem._for_replicate(seed, replicate)
    return played, played._draw_names(seed, replicate)


def sources_of(problem: AnyProblem) -> dict[str, SourceHash]:
    """Return the hashes of the users' code in it, by owner."""
    return {name: source for one in members(problem) for name, source in one._sources().items()}


def parts_of(problem: AnyProblem) -> list[Problem]:
    return [part for member in members(problem) for part in member._parts()]


def samples_of(problem: AnyProblem) -> list[Problem]:
    return [part for member in members(problem) for part in member._samples()]


def draw(problem: Problem, seed: int, replicates: Ints) -> list[Phase]:
    return problem._draw(seed, replicates)


def have_drifted(phases: Sequence[Phase]) -> list[bool]:
    """Say for each phase whether its arms have left their drawn preferences before it starts."""
    found = [False]
    for before, phase in itertools.pairwise(phases):
        did_drift = before.problem.drift > 0 and before.start < phase.start
        found.append(phase.keeps_arms and (found[-1] or did_drift))
    return found


def count_draws(problem: Problem) -> tuple[int, int]:
    """Count the phases of a replicate, and the matrices that it draws for them."""
    return problem._count_draws()


def count_arm_numbers(problem: Problem) -> int:
    """Count the numbers that a replicate draws for its arms, over all its phases."""
    return problem._count_draws()[1] * max(one._count_arm_numbers() for one in problem._samples())


def count_tastes(problem: Problem) -> int:
    """Count the offsets that a replicate holds, over all its phases."""
    return problem._count_tastes()


def world_bytes(problem: Problem) -> int:
    """Estimate the memory that one replicate's phases take while they are played."""
    phases, _ = problem._count_draws()
    # A matrix is held with its upper triangle, and drawing one takes room for two more.
    arms = 12 * count_arm_numbers(problem) + 24 * problem.arms**2
    return arms + phases * (32 * problem.evaluators + 6000) + 8 * problem._count_tastes()


def draw_part(
    problem: Problem, name: str, seed: int, replicates: Ints, crowd_stream: int = CROWD
) -> Any:
    """Draw the rows of one of `DRAWN`."""
    if name == "tastes":
        return _draw_tastes(problem, seed, replicates)
    purpose = crowd_stream if name == "reliability" else FAVOURITES

    def rows(attempt: int, a: float, b: float, which: Any = slice(None)) -> Floats:
        stream = purpose + attempt * PURPOSES
        return beta_rows(seed, replicates[which], stream, problem.evaluators, a, b)

    if (given := getattr(problem, name)) is not None:
        return draw_crowd(given, rows)
    if not problem.favourite_bias.any():
        return np.zeros((1, 0), np.int64)
    return (rows(0, 1, 1) * problem.arms).astype(np.int64).clip(0, problem.arms - 1)


def _draw_tastes(problem: Problem, seed: int, replicates: Ints) -> Floats:
    if problem.tastes is not None:
        return problem.tastes[None].copy()
    if not problem.taste_variance.any():
        return np.zeros((1, 0, 0))
    shape = len(replicates), problem.evaluators, problem.arms
    tastes = normal_rows(seed, replicates, _TASTES, shape[1] * shape[2]).reshape(shape)
    tastes *= np.sqrt(problem.taste_variance)[:, None]
    return tastes
