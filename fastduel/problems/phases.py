"""Problems that change in mid-run, and what a replicate played."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastduel.kernels.random import DRAWS, PURPOSES, python_generator
from fastduel.problems.logged import check_crowd_can_change
from fastduel.problems.problem import (
    DRAWN,
    AnyProblem,
    Instance,
    Instances,
    Phase,
    Problem,
    check_gap,
    conditions_of,
    draw,
    draw_part,
    drawn_names,
    member_for,
    parts_of,
    sources_of,
    with_conditions,
)
from fastduel.problems.settings import CONDITIONS
from fastduel.support.arrays import Ints
from fastduel.support.checks import MAX_HORIZON, MAX_SEED, InputError, shown, whole
from fastduel.support.settings import taking, with_defaults
from fastduel.user_code.source import SourceHash

MAX_PHASES = 10_000


@taking(CONDITIONS)
class Phases(Problem):
    """A problem that changes in mid-run. Regret is against the current best arm.

    Parameters
    ----------
    phases
        A dict from a round to the problem that holds from then on, starting at 1. Each is drawn on
        its own. In place of a problem, a dict such as `{"reliability": 0.2}` changes only those
        conditions.

    Examples
    --------
    >>> problem = fd.Phases({1: fd.BradleyTerry(), 2001: {"reliability": 0.6}, 5001: fd.Mallows()})
    """

    def __init__(
        self, phases: Mapping[int, Problem | Mapping[str, Any]], **conditions: Any
    ) -> None:
        if not isinstance(phases, Mapping) or not isinstance(phases.get(1), Problem):
            raise InputError(
                "Phases needs a dict with a problem for round 1, as in "
                f"{{1: one, 5001: another}}, not {shown(phases)}"
            )
        whole("the number of phases", len(phases), 1, MAX_PHASES)
        starts = {whole("a phase's first round", t, 1, MAX_HORIZON): phases[t] for t in phases}
        self.phases: dict[int, Any] = {}
        self._in_force: list[Problem] = []
        for start, item in sorted(starts.items()):
            if isinstance(item, Problem):
                self._in_force.append(item := with_conditions(item, conditions))
            elif isinstance(item, Mapping):
                checked = with_defaults(item, _CHANGEABLE)
                item = {name: checked[name] for name in item}
                self._in_force.append(_changed(self._in_force[-1], item))
            else:
                raise InputError(
                    f"a phase is one problem or a dict of conditions, not {shown(item)}"
                )
            self.phases[start] = item
        check_alike(self._in_force)
        self.arms, self.evaluators = self.phases[1].arms, self.phases[1].evaluators
        self.names, self.evaluator_names = self.phases[1].names, self.phases[1].evaluator_names

    def _with(self, conditions: Mapping[str, Any]) -> Problem:
        return Phases(self.phases, **conditions)

    def _draw(self, seed: int, replicates: Ints) -> list[Phase]:
        found: list[Phase] = []
        for number, (start, item) in enumerate(self.phases.items()):
            pending = [phase for phase in found if phase.start >= start]
            found = found[: len(found) - len(pending)]
            own_seed = (
                int(python_generator(seed, number, DRAWS + PURPOSES).integers(MAX_SEED))
                if number
                else seed
            )
            if isinstance(item, Problem):
                found += [
                    p._replace(start=max(p.start, start)) for p in draw(item, own_seed, replicates)
                ]
                continue
            # Changes that were already due, such as a change_at, still come.
            for phase in (found[-1]._replace(start=start), *pending):
                problem, named = _changed(phase.problem, item), item if phase.start == start else ()
                anew = (name for name in DRAWN if name in named or not getattr(phase, name).size)
                drawn = {name: draw_part(problem, name, own_seed, replicates) for name in anew}
                found.append(phase._replace(problem=problem, **drawn))
        return found

    def _arguments(self) -> dict[str, Any]:
        items = list(self.phases.values())
        for number, problem in enumerate(self._in_force):
            # An earlier phase, with no seat bias of its own, does not store this condition.
            if isinstance(items[number], Mapping) and not problem.shuffle_sides:
                items[number] = {**items[number], "shuffle_sides": False}
        return {"kind": "phases", "starts": list(self.phases), "items": items}

    def _sources(self) -> dict[str, SourceHash]:
        return sources_of(Instances(self._in_force))

    def _parts(self) -> list[Problem]:
        return parts_of(Instances(self._in_force))

    def _check_gap(self, gap: str) -> None:
        check_gap(Instances(self._in_force), gap)

    def __str__(self) -> str:
        later = [f"{start:,}" for start in self.phases][1:]
        listed = ", ".join(later[:5]) + ", ..." * (len(later) > 5)
        return (
            f"{self.phases[1]}"
            + f"; then changes at round{'s' * (len(later) > 1)} {listed}" * bool(later)
        )


_CHANGEABLE = {
    name: one
    for name, one in CONDITIONS.items()
    if name not in ("evaluators", "change_at", "reliability_after")
}


def _changed(problem: Problem, conditions: Mapping[str, Any]) -> Problem:
    if "reliability" in conditions:
        check_crowd_can_change(problem)
    return with_conditions(problem, {"evaluators": problem.evaluators, **conditions})


def check_alike(problems: Sequence[Problem]) -> None:
    sizes = sorted({(problem.arms, problem.evaluators) for problem in problems})
    if len(sizes) > 1:
        raise InputError(
            f"all phases need the same numbers of arms and evaluators, not {sizes[0]} and "
            f"{sizes[1]}; set arms= and evaluators="
        )
    if len({part.arrivals.kind == "chosen" for part in parts_of(Instances(problems))}) > 1:
        raise InputError("arrivals must be 'chosen' in every phase or in none")


def instance_of(problem: AnyProblem, seed: int, replicate: int) -> Any:
    """What a replicate plays: an Instance, or Phases of them."""
    member = member_for(problem, replicate)
    phases = draw(member, seed, np.array([replicate]))

    def fixed(phase: Phase, **more: Any) -> Instance:
        drawn = {name: getattr(phase, name)[0] for name in DRAWN if getattr(phase, name).size}
        conditions = conditions_of(phase.problem) | drawn | more
        if isinstance(phase.problem, Instance):
            return with_conditions(phase.problem, conditions)
        names = drawn_names(member, seed, replicate)
        return Instance(phase.preferences[0], names=names, **conditions)

    if len(phases) == 1 and not isinstance(member, Phases):
        return fixed(phases[0])
    if not isinstance(member, Phases) and len(phases) == 2 and phases[0].problem.change_at:
        return fixed(phases[0], reliability_after=phases[1].reliability[0])
    return Phases({p.start: fixed(p, change_at=None, reliability_after=None) for p in phases})
