"""Problems that change in mid-run."""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any

from fastduel.kernels.random import DRAWS, PURPOSES, python_generator
from fastduel.problems.problem import DRAWN, Phase, Problem, draw_part, with_changes, world_bytes
from fastduel.problems.settings import CONDITIONS, PHASE_CONDITIONS
from fastduel.support.arrays import Ints
from fastduel.support.checks import MAX_HORIZON, MAX_SEED, InputError, shown, whole
from fastduel.support.memory import check_memory
from fastduel.support.settings import taking, with_defaults
from fastduel.user_code.source import SourceHash

MAX_PHASES = 10_000
CHANGEABLE = {name: one for name, one in PHASE_CONDITIONS.items() if name != "evaluators"}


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
                item = item._with(conditions) if conditions else item
                self._in_force.append(item)
            elif isinstance(item, Mapping):
                checked = with_defaults(item, CHANGEABLE)
                item = {name: checked[name] for name in item}
                self._in_force.append(with_changes(self._in_force[-1], item))
            else:
                raise InputError(
                    f"a phase is one problem or a dict of conditions, not {shown(item)}"
                )
            self.phases[start] = item
        check_alike(self._in_force)
        self.arms, self.evaluators = self.phases[1].arms, self.phases[1].evaluators
        self.dimension = self.phases[1].dimension
        self.names, self.evaluator_names = self.phases[1].names, self.phases[1].evaluator_names

    def _with(self, conditions: Mapping[str, Any]) -> Problem:
        return Phases(self.phases, **conditions)

    def _draw(self, seed: int, replicates: Ints) -> list[Phase]:
        check_memory(world_bytes(self), "use fewer phases, arms or evaluators")
        found: list[Phase] = []
        for number, (start, item) in enumerate(self.phases.items()):
            own_seed = seed
            if number:
                own_seed = int(python_generator(seed, number, DRAWS + PURPOSES).integers(MAX_SEED))
            # An earlier item may have phases of its own that are still to come.
            cut = bisect.bisect_left(found, start, key=lambda phase: phase.start)
            if isinstance(item, Problem):
                own = item._draw(own_seed, replicates)
                found[cut:] = [phase._replace(start=max(phase.start, start)) for phase in own]
            else:
                due = [found[cut - 1]._replace(start=start, keeps_arms=True), *found[cut:]]
                found[cut:] = [_after(item, start, phase, own_seed, replicates) for phase in due]
        return found

    def _count_draws(self) -> tuple[int, int]:
        counts = [
            item._count_draws() if isinstance(item, Problem) else (1, 0)
            for item in self.phases.values()
        ]
        return sum(phases for phases, _ in counts), sum(matrices for _, matrices in counts)

    def _count_tastes(self) -> int:
        pairs = zip(self.phases.values(), self._in_force, strict=False)
        return sum(
            problem._count_tastes()
            for item, problem in pairs
            if isinstance(item, Problem) or "tastes" in _drawn_again(item)
        )

    def _arguments(self) -> dict[str, Any]:
        items = list(self.phases.values())
        for number, problem in enumerate(self._in_force):
            # An earlier phase, with no seat bias of its own, does not store this condition.
            shuffles = {part.shuffle_sides for part in problem._parts()}
            if isinstance(items[number], Mapping) and shuffles == {False}:
                items[number] = {**items[number], "shuffle_sides": False}
        return {"kind": "phases", "starts": list(self.phases), "items": items}

    def _sources(self) -> dict[str, SourceHash]:
        return {owner: code for one in self._in_force for owner, code in one._sources().items()}

    def _parts(self) -> list[Problem]:
        return [part for problem in self._in_force for part in problem._parts()]

    def _samples(self) -> list[Problem]:
        return [part for problem in self._in_force for part in problem._samples()]

    def _check_gap(self, gap: str) -> None:
        for problem in self._in_force:
            problem._check_gap(gap)

    def __str__(self) -> str:
        later = [f"{start:,}" for start in self.phases][1:]
        if not later:
            return str(self.phases[1])
        if len(later) > 5:
            later[5:] = ["..."]
        rounds = "round" if len(later) == 1 else "rounds"
        return f"{self.phases[1]}; then changes at {rounds} {', '.join(later)}"


def _drawn_again(changes: Mapping[str, Any]) -> set[str]:
    """Name the parts of `DRAWN` that these changes replace."""
    return {"tastes" if name == "taste_variance" else name for name in changes} & {*DRAWN}


def _after(
    changes: Mapping[str, Any], start: int, phase: Phase, seed: int, replicates: Ints
) -> Phase:
    """Apply the changes of round `start` to a phase, and draw what they name or it still lacks."""
    problem, drawn = with_changes(phase.problem, changes), {}
    for name in DRAWN:
        if (name in _drawn_again(changes) and phase.start == start) or not getattr(
            phase, name
        ).size:
            drawn[name] = draw_part(problem, name, seed, replicates)
    return phase._replace(problem=problem, **drawn)


def check_alike(problems: Sequence[Problem]) -> None:
    sizes = sorted({(problem.arms, problem.evaluators) for problem in problems})
    if len(sizes) > 1:
        raise InputError(
            f"all phases need the same numbers of arms and evaluators, not {sizes[0]} and "
            f"{sizes[1]}; set arms= and evaluators="
        )
    if len(dimensions := sorted({problem.dimension for problem in problems})) > 1:
        raise InputError(
            f"all phases need the same number of features, not {dimensions[0]} and "
            f"{dimensions[1]}; make each a Linear problem of one dimension"
        )
    if len({part.arrivals.kind == "chosen" for one in problems for part in one._parts()}) > 1:
        raise InputError("arrivals must be 'chosen' in every phase or in none")
    if len({part.budget for one in problems for part in one._samples()}) > 1:
        raise InputError("a budget is for the whole run, so no phase may change it; give it once")
