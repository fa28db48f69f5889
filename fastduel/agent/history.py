"""An agent's history is all that it has been told. Its compiled state is built from that."""

import copy
from array import array
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.agent.features import FeatureSets
from fastduel.agent.selection_log import SelectionLog
from fastduel.agent.unanswered import Unanswered
from fastduel.agent.vote_log import VoteLog, VoteLogWithFeatures
from fastduel.engine.settings import SEED
from fastduel.estimators.fading import fading_for
from fastduel.estimators.options import TRUSTED
from fastduel.policies.policy import Policy, as_policy
from fastduel.problems.crowds import as_crowd
from fastduel.storage.agent_file import Arrays
from fastduel.support.arrays import Floats
from fastduel.support.checks import (
    MAX_ARMS,
    MAX_DIMENSION,
    MAX_EVALUATORS,
    InputError,
    flag,
    number,
    shown,
    whole,
)
from fastduel.support.roster import Roster

Key = int | str  # an index or a name


def with_trusted(policy: Policy | str, trusted: Any) -> Policy:
    """Return the policy, trusting these evaluators besides those whom it names itself."""
    policy, keys = as_policy(policy), TRUSTED([trusted] if isinstance(trusted, str) else trusted)
    return policy.trusting([*keys, *policy.trusted]) if keys else policy


class Checkpoint(NamedTuple):
    """A stepper's memory after so many votes, fadings and selections. A replay can start there."""

    votes: int
    fadings: int
    selections: int
    memory: Arrays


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
        dimension: int | None,
    ) -> None:
        self.arms = Roster("arm", arms, 2, MAX_ARMS)
        self.evaluators = Roster("evaluator", evaluators, 0, MAX_EVALUATORS)
        self.seed, self.distinct = SEED(seed), flag("distinct", distinct)
        self.returns_names = None not in self.arms.names
        self.policy = with_trusted(policy, trusted)
        if keys := self.policy.trusted:
            self.policy = self.policy.trusting([self.enrol(key) for key in keys])
        self.is_told = self.policy.estimator_code.is_told
        if reliability is None and self.is_told:
            raise InputError(f"{self.policy.name} must be told each reliability=[...]")
        self.reliability = self._by_evaluator("reliability", reliability, 1)
        self.cost = self._by_evaluator("cost", cost, 1e12)
        self.sets: FeatureSets | None = None
        if dimension is not None:
            self.sets = FeatureSets(whole("dimension", dimension, 1, MAX_DIMENSION), len(self.arms))
        elif self.policy.estimator_code.needs_features:
            raise InputError(
                f"policy {self.policy.label!r} needs arms with features; give the agent "
                "dimension=, the number that each arm has"
            )
        self.votes = VoteLogWithFeatures() if self.sets else VoteLog()
        self.fadings = array("q")  # for each fading of the counts, the votes heard before it
        self.handed_out = 0  # pairs
        self.unanswered = Unanswered()
        self.retired: frozenset[int] = frozenset()
        self.note_change_of_arms()

    @property
    def round(self) -> int:
        return 1 + max(self.handed_out, len(self.votes))

    def returned(self, arm: int) -> Any:
        """Return an arm as callers get it: by name, if the arms were given so."""
        return self.arms.names[arm] if self.returns_names else arm

    def checked_features(self, given: Any, voted_arm: int | None = None) -> Floats:
        """Return a copy of a caller's features. Those of a vote must reach its later arm."""
        if not self.sets:
            raise InputError("this agent takes no features; build it with dimension=, or omit them")
        features = self.sets.checked(given, len(self.arms), may_be_older=voted_arm is not None)
        if hasattr(given, "iloc"):  # a pandas table, whose rows may be named
            self._check_order_of_rows(given.index)
        if voted_arm is not None and voted_arm >= len(features):
            raise InputError(
                f"features has {len(features)} rows, so none for arm "
                f"{shown(self.returned(voted_arm))}; give one for each of the {len(self.arms)} arms"
            )
        return features

    def _check_order_of_rows(self, labels: Iterable[Any]) -> None:
        for row, (label, name) in enumerate(zip(labels, self.arms.names, strict=False)):
            if isinstance(label, str) and label != name and label in self.arms.names:
                raise InputError(
                    f"row {row} of features is named {shown(label)}, but arm {row} is "
                    f"{shown(self.returned(row))}; order the rows with .loc[list(agent.arms)]"
                )

    def features_to_read(self, given: Any) -> Floats | None:
        """Return those given, or else the last `select`'s or vote's if the policy reads any."""
        if given is not None:
            return self.checked_features(given)
        source, sets = self.policy.rule.source, self.sets
        rule_reads = source and "feature" in source.names
        if not sets or not (self.policy.estimator_code.needs_features or rule_reads):
            return None
        if len(sets.last_selected) == len(self.arms):
            return sets.last_selected
        if len(self.votes) and (span := self.votes[-1][-1]).arms == len(self.arms):
            return sets.at(*span)
        raise InputError(
            f"this depends on the arms' features, and no call has yet given those of all "
            f"{len(self.arms)} arms; pass features= to leaderboard or ask, or call select first"
        )

    def note_change_of_arms(self) -> None:
        """Start a new question. What the rule asked about the earlier arms cannot be replayed."""
        self.arms_changed_at = len(self.votes)
        self.selections = SelectionLog(len(self.arms) - len(self.retired), bool(self.sets))
        self.checkpoints: list[Checkpoint] = []

    def retire(self, arm: int) -> None:
        self.retired |= {arm}
        self.note_change_of_arms()

    def drop_vote(self, index: int) -> None:
        """Take a vote out, and put the fadings where they would have come without it."""
        del self.votes[index]
        self.selections = self.selections.without_vote(index)
        if index < self.arms_changed_at:
            self.arms_changed_at -= 1
        # Pairs that were handed out brought the first fadings, and the count of votes the rest.
        fadings, period = np.array(self.fadings), fading_for(self.policy.half_life).period
        by_pairs, by_votes = np.split(fadings, [self.handed_out // period])
        by_pairs[by_pairs > index] -= 1
        self.fadings = array(
            "q", by_pairs.tobytes() + by_votes[by_votes < len(self.votes)].tobytes()
        )
        self.checkpoints = [
            one
            for one in self.checkpoints
            if one.votes <= index and one.fadings <= len(self.fadings)
        ]

    def copy(self) -> "History":
        """Return one whose votes, fadings and selections later calls leave alone."""
        other = copy.copy(self)
        other.votes, other.fadings = self.votes.copy(), self.fadings[:]
        other.selections = copy.deepcopy(self.selections)
        return other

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
