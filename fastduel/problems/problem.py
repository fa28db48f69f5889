"""What every problem has, fixed instances, and what a replicate draws."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastduel.kernels.random import CROWD, LATER_CROWD, PURPOSES, beta_rows
from fastduel.problems.arrivals import Arrivals, check_arrivals
from fastduel.problems.crowds import Beta, Crowd, describe_crowd, for_each
from fastduel.problems.gaps import GAPS, arm_gaps
from fastduel.problems.settings import ARMS, CONDITIONS, RELIABILITY
from fastduel.readers.matrix import Matrix, checked_preferences
from fastduel.support.arrays import Floats, Ints, frozen
from fastduel.support.checks import InputError, distinct_names, one_of, shown
from fastduel.support.settings import with_defaults

Reliability = Crowd | ArrayLike
PAPER_EVALUATORS = 10


class Problem(ABC):
    """Arms and evaluators of one size. Subclasses say where the preferences come from."""

    _kind: str  # its name in files
    _own: tuple[str, ...]  # the keywords that files hold beside the conditions
    names: tuple[str, ...] | None = None
    evaluator_names: tuple[str, ...] = ()
    evaluators: int
    arrivals: Arrivals

    def __init__(self, arms: int, **conditions: Any) -> None:
        self.arms: int = ARMS(arms)
        vars(self).update(with_defaults(conditions, CONDITIONS))
        self.evaluators = CONDITIONS["evaluators"](self.evaluators or self._implied_evaluators())
        for name, setting in CONDITIONS.items():
            if setting.takes is list and getattr(self, name) is not None:
                setattr(self, name, for_each(name, getattr(self, name), self.evaluators))
        check_arrivals(self.arrivals, self.evaluators)
        if (self.change_at is None) != (self.reliability_after is None):
            raise InputError("change_at and reliability_after go together; give both or neither")

    def __init_subclass__(cls) -> None:
        lines = (f"\n    {name}: {setting.describe()}" for name, setting in CONDITIONS.items())
        cls.__doc__ = (
            f"{inspect.cleandoc(cls.__doc__ or '')}\n\nThe keywords of the crowd:{''.join(lines)}"
        )

    if TYPE_CHECKING:  # each condition is an attribute

        def __getattr__(self, name: str) -> Any: ...

    def _implied_evaluators(self) -> int:
        if np.ndim(self.reliability):
            return len(self.reliability)
        if self.arrivals.kind == "weights":
            return len(self.arrivals.values)
        if isinstance(self, Instance) and not isinstance(self.reliability, Crowd):
            return 1 + int(max(self.arrivals.values)) if self.arrivals.kind == "sequence" else 1
        return PAPER_EVALUATORS

    @abstractmethod
    def _draw_preferences(self, seed: int, replicates: Ints) -> Floats:
        """A matrix for each replicate, or a single one that all share."""

    @abstractmethod
    def _describe_arms(self) -> str: ...

    def _check_gap(self, gap: str) -> None:  # noqa: B027
        """Refuse a gap that these arms may not have."""

    def __str__(self) -> str:
        crowd = f"{self.evaluators:,} evaluator{'s' * (self.evaluators > 1)}"
        paper = isinstance(self.reliability, Beta) and self.reliability == RELIABILITY.default
        note = " (the paper's crowd)" if paper and self.evaluators == PAPER_EVALUATORS else ""
        reliability = f"reliability {describe_crowd(self.reliability)}{note}"
        arrivals = "" if self.arrivals.kind == "uniform" else f"; arrivals: {self.arrivals.kind}"
        if self.change_at:
            later = describe_crowd(self.reliability_after)
            reliability += f", and from round {self.change_at:,} {later}"
        if self.position_bias.any():
            sides = "shuffled" if self.shuffle_sides else "not shuffled"
            arrivals += f"; position bias {describe_crowd(self.position_bias)}, sides {sides}"
        return f"{self._describe_arms()}; {crowd} with {reliability}{arrivals}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"


class Instance(Problem):
    """A fixed K×K matrix, where `preferences[i, j]` is the chance that arm i beats arm j.

    `reliability` is a list with a value for each evaluator; one number (one evaluator, unless
    `evaluators` says more); or a `Beta`, drawn anew for each replicate (10 evaluators by default).
    """

    _kind = "instance"
    _own: tuple[str, ...] = ("preferences", "names")

    def __init__(
        self,
        preferences: ArrayLike | Matrix,
        reliability: Reliability = RELIABILITY.default,
        *,
        evaluators: int | None = None,
        names: Iterable[str] | None = None,
        **conditions: Any,
    ) -> None:
        self.preferences = frozen(checked_preferences(preferences))
        super().__init__(
            len(self.preferences), evaluators=evaluators, reliability=reliability, **conditions
        )
        if names is None and isinstance(preferences, Matrix):
            names = preferences.names
        self.names = None if names is None else distinct_names("arm", names)
        if self.names is not None and len(self.names) != self.arms:
            raise InputError(f"there are {len(self.names)} names for {self.arms} arms; match them")

    def gaps(self, gap: str = "borda") -> Floats:
        """Each arm's gap to a best arm."""
        return arm_gaps(self.preferences[None], one_of("gap", gap, GAPS))[0]

    def _check_gap(self, gap: str) -> None:
        self.gaps(gap)

    def _draw_preferences(self, seed: int, replicates: Ints) -> Floats:
        return np.array(self.preferences, ndmin=3)

    def _describe_arms(self) -> str:
        return f"a fixed matrix of {self.arms} arms"


class Instances(Sequence[Problem]):
    """Your own family of problems: replicate r plays item r modulo their number."""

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
    """The problems that replicates play in turn."""
    if not isinstance(problem, Problem | Instances):
        raise InputError(
            f"the problem must be an Instance, Instances or BradleyTerry, not {shown(problem)}; "
            f"wrap a matrix as Instance(matrix, reliability)"
        )
    return problem if isinstance(problem, Instances) else (problem,)


def member_for(problem: AnyProblem, replicate: int) -> Problem:
    return members(problem)[replicate % len(members(problem))]


def check_gap(problem: AnyProblem, gap: str) -> None:
    for member in members(problem):
        member._check_gap(gap)


def conditions_of(problem: Problem) -> dict[str, Any]:
    """Files hold none that is at its default, so that a new one changes no stored problem."""
    always = ["evaluators", "reliability", "arrivals"]
    always += ["shuffle_sides"] * bool(problem.position_bias.any())
    values = {name: getattr(problem, name) for name in CONDITIONS}
    return {
        name: value
        for name, value in values.items()
        if name in always or (name != "shuffle_sides" and np.any(value != CONDITIONS[name].default))
    }


def arguments_of(problem: Problem) -> dict[str, Any]:
    """Its kind, and the keywords that would build it again."""
    own = {name.lstrip("_"): getattr(problem, name) for name in problem._own}
    return {"kind": problem._kind, **own, **conditions_of(problem)}


class Drawn(NamedTuple):
    """Each array has a row for each replicate, or a single row that all share."""

    preferences: Floats
    crowds: list[Floats]  # the reliabilities at first, and after any change


def draw(problem: Problem, seed: int, replicates: Ints) -> Drawn:
    def crowd(source: Beta | Floats, purpose: int) -> Floats:
        if not isinstance(source, Beta):
            return np.array(source, ndmin=2)
        shape = problem.evaluators, source.a, source.b
        rows = beta_rows(seed, replicates, purpose, *shape)
        while source.min_mean and (poor := rows.mean(axis=1) <= source.min_mean).any():
            purpose += PURPOSES
            rows[poor] = beta_rows(seed, replicates[poor], purpose, *shape)
        return rows

    later = [crowd(problem.reliability_after, LATER_CROWD)] if problem.change_at else []
    preferences = problem._draw_preferences(seed, replicates)
    return Drawn(preferences, [crowd(problem.reliability, CROWD), *later])


def instance_of(problem: AnyProblem, seed: int, replicate: int) -> Instance:
    """What a replicate plays."""
    member = member_for(problem, replicate)
    preferences, crowds = draw(member, seed, np.array([replicate]))
    drawn = zip(("reliability", "reliability_after"), (rows[0] for rows in crowds), strict=False)
    if isinstance(member, Instance):
        instance = copy.copy(member)
        vars(instance).update((name, frozen(values)) for name, values in drawn)
        return instance
    return Instance(preferences[0], **conditions_of(member) | dict(drawn))
