"""The keywords `change_at` and `reliability_after`, which turn a problem into two phases."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastduel.kernels.random import LATER_CROWD
from fastduel.problems.crowds import describe_crowd, for_each
from fastduel.problems.phases import Phases
from fastduel.problems.problem import Phase, Problem, draw_part, with_changes
from fastduel.problems.settings import CROWD_CHANGE
from fastduel.support.arrays import Ints
from fastduel.support.checks import InputError


def _split(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the two keywords of a change, checked, or neither; and all the other keywords."""
    checked = {name: setting(keywords.get(name)) for name, setting in CROWD_CHANGE.items()}
    change = {name: value for name, value in checked.items() if value is not None}
    if len(change) == 1:
        raise InputError("change_at and reliability_after go together; give both or neither")
    return change, {name: keywords[name] for name in keywords if name not in CROWD_CHANGE}


class OnePhase(Problem):
    """A subclass has one phase. Given `change_at`, its constructor returns `Phases` instead."""

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        change, others = _split(keywords)
        return CrowdChange(cls(*arguments, **others), **change) if change else super().__new__(cls)

    def __init__(self, arms: int, **conditions: Any) -> None:
        super().__init__(arms, **_split(conditions)[1])

    def _with(self, conditions: Mapping[str, Any]) -> Problem:
        change, others = _split(conditions)
        changed = super()._with(others)
        return CrowdChange(changed, **change) if change else changed


class CrowdChange(Phases):
    """These phases change only the reliabilities, so they show the first one's attributes.

    They have a random stream and a stored form of their own, and the second may start in round 1.
    """

    def __init__(self, first: Problem, change_at: int, reliability_after: Any) -> None:
        super().__init__({1: first})
        self._change = {"change_at": change_at, "reliability_after": reliability_after}
        self.change_at, self.fresh = change_at, first.fresh
        self.reliability_after = for_each("reliability_after", reliability_after, self.evaluators)
        self.phases.setdefault(change_at, {"reliability": reliability_after})
        self._in_force.append(with_changes(first, {"reliability": reliability_after}))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as when it is unpickled, and has no phases yet
            raise AttributeError(name)
        return getattr(self.phases[1], name)

    def _with(self, conditions: Mapping[str, Any]) -> Problem:
        return self.phases[1]._with({**self._change, **conditions})

    def _draw(self, seed: int, replicates: Ints) -> list[Phase]:
        (first,), later = self.phases[1]._draw(seed, replicates), self._in_force[1]
        crowd = draw_part(later, "reliability", seed, replicates, LATER_CROWD)
        kept = first._replace(start=self.change_at, keeps_arms=True)
        return [first, kept._replace(problem=later, reliability=crowd)]

    def _draw_names(self, seed: int, replicate: int) -> Sequence[str] | None:
        return self.phases[1]._draw_names(seed, replicate)

    def _arguments(self) -> dict[str, Any]:
        return self.phases[1]._arguments() | {name: getattr(self, name) for name in CROWD_CHANGE}

    def __str__(self) -> str:
        later = describe_crowd(self.reliability_after)
        return f"{self.phases[1]}; from round {self.change_at:,}, reliability {later}"
