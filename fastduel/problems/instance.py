"""Problems with one fixed matrix, such as the one that a replicate played."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.problems.crowd_change import CrowdChange, OnePhase
from fastduel.problems.crowds import Crowd
from fastduel.problems.gaps import GAPS, arm_gaps
from fastduel.problems.linear import linear_of
from fastduel.problems.phases import CHANGEABLE, Phases
from fastduel.problems.problem import (
    DRAWN,
    AnyProblem,
    Phase,
    Problem,
    Reliability,
    conditions_of,
    draw,
    have_drifted,
    member_for,
    played_in,
    with_conditions,
)
from fastduel.problems.scores import check_scored
from fastduel.problems.settings import CONDITIONS, RELIABILITY
from fastduel.readers.matrix import Matrix, checked_preferences
from fastduel.support.arrays import Floats, Ints, frozen
from fastduel.support.checks import InputError, distinct_names, one_of
from fastduel.support.settings import taking


@taking(CONDITIONS)
class Instance(OnePhase):
    """One fixed matrix of preferences.

    Parameters
    ----------
    preferences
        A K×K array or a `Matrix`, where [i, j] is the chance that arm i beats arm j.
    reliability
        A list with a value for each evaluator; one number, for one evaluator unless `evaluators`
        says more; or a distribution such as `Beta`, which is drawn anew for each replicate.
    names
        A name for each arm.

    Examples
    --------
    >>> fd.Instance([[0.5, 0.7], [0.3, 0.5]], reliability=[0.9, 0.5, 0.1]).evaluators
    3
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
        """Return each arm's gap to a best arm, before any drift.

        Parameters
        ----------
        gap
            "borda", "condorcet" or "copeland".

        Returns
        -------
        An array of K gaps, in which a best arm has 0.

        Examples
        --------
        >>> fd.Instance([[0.5, 0.7], [0.3, 0.5]]).gaps("condorcet")
        array([0. , 0.2])
        """
        return arm_gaps(self.preferences[None], one_of("gap", gap, GAPS))[0]

    def _default_evaluators(self) -> int:
        if isinstance(self.reliability, Crowd):
            return super()._default_evaluators()
        return 1 + int(max(self.arrivals.values)) if self.arrivals.kind == "sequence" else 1

    def _check_gap(self, gap: str) -> None:
        self.gaps(gap)

    def _check_scored(self) -> None:
        check_scored(self.preferences)

    def _draw_preferences(self, seed: int, replicates: Ints) -> Floats:
        return self.preferences[None]

    def _describe_arms(self) -> str:
        return f"a fixed matrix of {self.arms} arms"


def instance_of(problem: AnyProblem, seed: int, replicate: int) -> Any:
    """Return what a replicate plays: an Instance or a Linear, or Phases of them and of changes."""
    member = member_for(problem, replicate)
    own, names = played_in(member, seed, replicate)
    phases = draw(own, seed, np.array([replicate]))

    def fixed(phase: Phase) -> Problem:
        drawn = {name: getattr(phase, name)[0] for name in DRAWN if getattr(phase, name).size}
        conditions = conditions_of(phase.problem) | drawn
        if isinstance(phase.problem, Instance):
            return with_conditions(phase.problem, conditions)
        if phase.problem.dimension:
            return linear_of(phase, conditions)
        return Instance(phase.preferences[0], names=names, **conditions)

    if isinstance(own, CrowdChange):
        return CrowdChange(fixed(phases[0]), phases[1].start, phases[1].reliability[0])
    if len(phases) > 1 or isinstance(member, Phases):
        items: dict[int, Any] = {}
        for phase, has_drifted in zip(phases, have_drifted(phases), strict=True):
            items[phase.start] = instance = fixed(phase)
            if has_drifted:  # an Instance would put the arms back where they began
                items[phase.start] = {name: getattr(instance, name) for name in CHANGEABLE}
        return Phases(items)
    return fixed(phases[0])
