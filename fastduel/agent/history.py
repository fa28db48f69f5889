"""An agent's history is all that it has been told. Its compiled state is built from that."""

from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastduel.agent.vote_log import VoteLog
from fastduel.engine.settings import SEED
from fastduel.estimators.options import TRUSTED
from fastduel.policies.policy import Policy, as_policy
from fastduel.problems.crowds import as_crowd
from fastduel.support.checks import MAX_ARMS, MAX_EVALUATORS, InputError, flag, number, shown
from fastduel.support.roster import Roster

Key = int | str  # an index or a name


def trusted_keys(trusted: Any) -> Any:
    return TRUSTED([trusted] if isinstance(trusted, str) else trusted)


class History:
    """It checks and keeps the arguments of `Agent`, and then the votes."""

    def __init__(
        self,
        policy: Policy | str,
        arms: Any,
        evaluators: Any,
        seed: int,
        reliability: Any,
        trusted: Any,
        distinct: bool,
        cost: Any,
    ) -> None:
        self.arms = Roster("arm", arms, 2, MAX_ARMS)
        self.evaluators = Roster("evaluator", evaluators, 0, MAX_EVALUATORS)
        self.seed, self.distinct = SEED(seed), flag("distinct", distinct)
        self.returns_names = None not in self.arms.names
        self.policy = as_policy(policy)
        if keys := trusted_keys(trusted) + self.policy.trusted:
            self.policy = self.policy.trusting([self.enrol(key) for key in keys])
        self.is_told = self.policy.estimator_code.is_told
        if reliability is None and self.is_told:
            raise InputError(f"{self.policy.name} must be told each reliability=[...]")
        self.reliability = self._by_evaluator("reliability", reliability, 1)
        self.cost = self._by_evaluator("cost", cost, 1e12)
        self.votes = VoteLog()
        self.fadings = array("q")  # for each fading of the counts, the votes heard before it
        self.handed_out = 0  # pairs

    @property
    def round(self) -> int:
        return 1 + max(self.handed_out, len(self.votes))

    def enrol(self, evaluator: Key) -> int:
        """Return the evaluator's index, and add them if they are new."""
        place = self.evaluators.place(evaluator, or_next=True)
        if place == len(self.evaluators):
            self.evaluators.add(str(evaluator))
        return place

    def _by_evaluator(self, name: str, given: Any, most: float) -> dict[int, float]:
        if given is None or isinstance(given, Mapping):
            return {self.enrol(k): number(name, v, 0, most) for k, v in (given or {}).items()}
        values, count = as_crowd(name, given, most), len(self.evaluators)
        if not isinstance(values, np.ndarray) or values.shape not in ((), (count,)):
            raise InputError(f"{name} must be {count} numbers, not {shown(given)}")
        return dict(enumerate(np.full(count, values).tolist()))
