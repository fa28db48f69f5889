"""Keep an agent's compiled state in step with its history, while threads use both.

A `Stepper` has fixed sizes and cannot take a vote back. So any change but one more vote or fading
builds a new one, by counting the votes again or, if one is undone, by playing them again.
"""

import math
import threading
import warnings
from collections.abc import Callable, Set
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.agent.history import Checkpoint, History, Key
from fastduel.agent.replaying import Replay
from fastduel.agent.stepper import Stepper
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown
from fastduel.support.sizes import Sizes

_FIRST_CAPACITY = 1024  # votes
_GROWS_WHEN_FILLED = 0.75
_UNKNOWN_RELIABILITY = 0.5
_CHECKPOINT_GAP, _CHECKPOINT_GROWTH = 500, 1.05  # the next waits for both, in votes
_SHORT_BACKLOG = 8  # rounds that a replay may make up while other calls wait


def _with_room_for(evaluator: int, sizes: Sizes) -> Sizes:
    return sizes if evaluator < sizes.evaluators else sizes._replace(evaluators=2 * evaluator)


class LiveState:
    """Hold `lock` for `history`, `stepper`, `place_for`, `begin_round`, `observe` and `read`."""

    def __init__(self, history: History, room_for_evaluators: int) -> None:
        self.history, self.lock = history, threading.RLock()
        self._rebuilding, self.saving = threading.Lock(), threading.Lock()  # taken before `lock`
        self._revising = threading.Lock()  # taken first, by every change but growth
        votes = max(_FIRST_CAPACITY, 2 * len(history.votes))
        sizes = Sizes(
            len(history.arms),
            room_for_evaluators,
            votes,
            growing=True,
            seed=history.seed,
            dimension=history.sets.dimension if history.sets else 0,
        )
        self._switch_to(self._counted(sizes), None)
        self.stepper.compile_the_rest()
        pa.array([0])  # Arrow's first array imports much, which would hold up a leaderboard

    def place_for(self, evaluator: Key) -> int:
        """Return their index, with room for their vote. Enrol a newcomer once the call succeeds."""
        history = self.history
        place = history.evaluators.place(evaluator, or_next=True)
        if history.is_told and place == len(history.evaluators):
            warnings.warn(
                f"{history.policy.name} was not told a new evaluator's reliability, so their votes "
                f"count for nothing until you call set_reliability",
                stacklevel=3,
            )
        self._make_room(place)
        return place

    def begin_round(self, t: int) -> None:
        """Fade the counts as often as is due before round t."""
        history, stepper = self.history, self.stepper
        while (len(history.fadings) + 1) * stepper.fading.period < t:
            stepper.fade()
            history.fadings.append(len(history.votes))

    def observe(
        self, evaluator: int, first: int, second: int, outcome: float, features: Floats | None
    ) -> None:
        history = self.history
        span = history.sets.keep(features) if history.sets and features is not None else None
        self._keep_checkpoint()
        self.begin_round(len(history.votes) + 1)
        self.stepper.observe(evaluator, first, second, outcome, span)
        history.votes.append(evaluator, first, second, outcome, span)
        history.unanswered.discard(evaluator, first, second)

    def read(self, given: Any = None) -> Stepper:
        """Return the stepper, with estimates for these features or for the latest."""
        if (features := self.history.features_to_read(given)) is not None:
            self.stepper.look_at(features, with_pairs=True)
        return self.stepper

    def _keep_checkpoint(self) -> None:
        """Copy the memory now and then, so that undoing a recent vote need not replay them all."""
        history, votes = self.history, len(self.history.votes)
        if history.policy.rule.in_python:  # its state is out of reach
            return
        if history.checkpoints:
            last = history.checkpoints[-1].votes
            if votes < last + _CHECKPOINT_GAP or votes < last * _CHECKPOINT_GROWTH:
                return
        memory = {name: values.copy() for name, values in self.stepper.memory().items()}
        latest = Checkpoint(votes, len(history.fadings), len(history.selections), memory)
        history.checkpoints = [*history.checkpoints[-1:], latest]

    def grow_ahead(self) -> None:
        """Double the room for votes before it runs out, when growing would hold up every call."""
        is_nearly_full = len(self.history.votes) >= _GROWS_WHEN_FILLED * self.stepper.sizes.votes
        if is_nearly_full and self._rebuilding.acquire(blocking=False):
            try:
                self._rebuild(lambda sizes: sizes._replace(votes=2 * sizes.votes))
            finally:
                self._rebuilding.release()

    def grow_for(self, evaluator: Key) -> None:
        """Make room for a newcomer while other calls go on. `place_for` would hold them up."""
        evaluators = self.history.evaluators
        if len(evaluators) < self.stepper.sizes.evaluators:
            return
        if (place := evaluators.place(evaluator, or_next=True)) == len(evaluators):
            with self._rebuilding:
                if place >= self.stepper.sizes.evaluators:
                    self._rebuild(lambda sizes: _with_room_for(place, sizes))

    def add_arm(self, name: str | None) -> int:
        arms = self.history.arms

        def add() -> None:
            arms.add(name)
            self.history.note_change_of_arms()

        with self._revising, self._rebuilding:
            arms.check_new(name)
            self._rebuild(lambda sizes: sizes._replace(arms=sizes.arms + 1), then=add)
            return len(arms) - 1

    def set_reliability(self, evaluator: Key, reliability: float) -> None:
        with self._revising, self._rebuilding:
            with self.lock:
                self._make_room(self.history.evaluators.place(evaluator, or_next=True))
                self.history.reliability[self.history.enrol(evaluator)] = reliability
            self._rebuild(lambda sizes: sizes, then=lambda: self.history.checkpoints.clear())

    def retire(self, arm: int) -> None:
        history, rule = self.history, self.history.policy.rule
        with self._revising:
            if arm in history.retired:
                return
            left, name = len(self.stepper.arms) - 1, shown(history.arms.labels()[arm])
            if left < 2:
                raise InputError(f"retiring {name} would leave one arm; call add_arm first")
            try:
                rule.check(left, history.policy.options)
            except InputError as error:
                raise InputError(f"retiring {name} would leave too few arms: {error}") from None
            if rule.keeps_counts:
                self._replay(lambda revised: revised.retire(arm))
            else:
                with self._rebuilding:
                    self._rebuild(lambda sizes: sizes, lambda: history.retire(arm), {arm})

    def undo(self, evaluator: Key) -> tuple[Any, ...]:
        """Take back their last vote as of now, even if they vote again while this call waits."""
        history = self.history
        with self.lock:
            place = history.evaluators.place(evaluator)
            cast = len(history.votes.indices_of(place))
        with self._revising:
            with self.lock:
                indices = history.votes.indices_of(place)[:cast].tolist()
            if not indices:
                raise InputError(f"evaluator {shown(evaluator)} has no vote to undo")
            vote = history.votes[indices[-1]]
            self._replay(lambda revised: revised.drop_vote(indices[-1]))
            return vote

    def _replay(self, revise: Callable[[History], None]) -> None:
        """Play a revised history while other calls go on, and then what they have added to it."""
        history, replay, played, last_backlog = self.history, Replay(), 0, math.inf
        while True:
            with self._rebuilding, self.lock:
                revised, sizes = history.copy(), self.stepper.sizes
                backlog = len(history.votes) + history.handed_out - played
                # If the other calls come faster than it plays, they must wait for it.
                if replay.has_sizes(sizes) and not _SHORT_BACKLOG < backlog < last_backlog:
                    revise(revised)
                    replay.catch_up(revised)
                    replay.stepper.take_over_from(self.stepper)
                    vars(history).update(vars(revised), fadings=replay.fadings)
                    self._switch_to(replay.stepper, None)
                    return
            revise(revised)
            played, last_backlog = played + backlog, backlog
            if not replay.has_sizes(sizes):
                replay.resize(revised, sizes, self._reliabilities(sizes))
                last_backlog = math.inf
            replay.catch_up(revised)

    def _make_room(self, evaluator: int) -> None:
        sizes = _with_room_for(evaluator, self.stepper.sizes)
        if len(self.history.votes) >= sizes.votes:
            sizes = sizes._replace(votes=2 * sizes.votes)
        if sizes is not self.stepper.sizes:
            self._switch_to(self._counted(sizes), self.stepper)

    def _rebuild(
        self,
        resize: Callable[[Sizes], Sizes],
        then: Callable[[], None] | None = None,
        retiring: Set[int] = frozenset(),
    ) -> None:
        """Count the votes while other calls go on. `then` runs before any sees the new stepper."""
        history = self.history
        with self.lock:
            before, votes, fadings = self.stepper, history.votes.copy(), history.fadings[:]
            sizes = resize(before.sizes)
            reliabilities, retired = self._reliabilities(sizes), history.retired | retiring
        stepper = Stepper(history, sizes, reliabilities, votes.rows(), fadings, retired)
        with self.lock:
            if self.stepper is before:
                later = history.votes.copy(start=len(votes))
                stepper.count(later.rows(), history.fadings[len(fadings) :])
            else:  # another call had to make room meanwhile
                stepper = self._counted(resize(self.stepper.sizes), retiring)
            self._switch_to(stepper, self.stepper)
            if then:
                then()

    def _counted(self, sizes: Sizes, retiring: Set[int] = frozenset()) -> Stepper:
        history, reliabilities = self.history, self._reliabilities(sizes)
        votes, retired = history.votes.rows(), history.retired | retiring
        return Stepper(history, sizes, reliabilities, votes, history.fadings, retired)

    def _reliabilities(self, sizes: Sizes) -> Floats:
        values = np.full(sizes.evaluators, _UNKNOWN_RELIABILITY)
        values[list(self.history.reliability)] = list(self.history.reliability.values())
        return values

    def _switch_to(self, stepper: Stepper, earlier: Stepper | None) -> None:
        stepper.estimates.cost[list(self.history.cost)] = list(self.history.cost.values())
        if earlier:
            stepper.carry_on_from(earlier)
        self.stepper: Stepper = stepper
