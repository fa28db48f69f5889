"""One policy's compiled state, stepped a round at a time."""

import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastduel.agent import steps
from fastduel.agent.features import Span
from fastduel.agent.history import History
from fastduel.agent.remaining import Remaining, compile_remaining
from fastduel.estimators.asking import Asking
from fastduel.estimators.estimates import ALL_PAIRS, Estimates, preference_matrix
from fastduel.estimators.fading import fading_for
from fastduel.kernels.calls import Calls, new_handles
from fastduel.kernels.lanes import padded
from fastduel.kernels.random import new_stream
from fastduel.policies.rule import Menu, new_menu
from fastduel.policies.stopping import goal_of, has_stopped
from fastduel.support.arrays import Floats, Ints, record
from fastduel.support.checks import InputError
from fastduel.support.memory import check_memory
from fastduel.support.sizes import Sizes
from fastduel.user_code.function import blaming

_NO_FEATURES = np.zeros((0, 0))


class Choice(NamedTuple):
    """Two arms in the rule's order, and whether to show them the other way round."""

    first: int
    second: int
    is_swapped: bool

    def as_shown(self) -> tuple[int, int]:
        return (self.second, self.first) if self.is_swapped else (self.first, self.second)


class Stepper:
    """A state of fixed sizes. Callers check every index.

    A state is its votes and fadings plus its `memory()`, the arrays that counting those again would
    not bring back. A new Stepper that is given all three carries on, at the same or larger sizes.

    The estimator has every arm. The rule, and so each menu, has only `arms`, which are not retired.
    With features, call `look_at` before choosing or reading, since each vote shows its own.
    """

    def __init__(
        self,
        history: History,
        sizes: Sizes,
        reliability: Floats,
        votes: Floats,
        fadings: Sequence[int],
        retired: Collection[int],
    ) -> None:
        policy, self._sets, self.showing = history.policy, history.sets, _NO_FEATURES
        cure = "use fewer arms or features" if sizes.dimension else "use fewer arms"
        check_memory(policy.state_bytes(sizes), cure)
        self.policy, self.sizes, self.reliability = policy, sizes, reliability
        self.retired = retired
        self.arms = [arm for arm in range(sizes.arms) if arm not in retired]
        self.estimator, self.rule = policy.build_states(sizes)
        self.estimates: Estimates = self.estimator.estimates
        self.remaining: Remaining | None = None
        if retired:
            smaller = policy.sizes_for(sizes._replace(arms=len(self.arms)))
            self.remaining = Remaining(self.estimator, self.arms, smaller)
            self.rule = policy.rule.build(smaller, policy.options, self.remaining)
        self._seen = (self.remaining or self.estimator).estimates  # by the rule
        self._whole_menus = [new_menu(len(self.arms), distinct) for distinct in (False, True)]
        self.choices, self.sides, self.asks = streams = new_stream(), new_stream(), new_stream()
        states = self.estimator, self.rule
        steps.start(*states, self._seen, reliability, sizes.seed, *streams, what=policy.name)
        self._votes_heard = 0  # an agent's vote has its place in the log as its round
        self.fading = fading_for(policy.half_life)
        self._count = steps.count.bound(*states, then=(np.zeros((0, 4)), 0, _NO_FEATURES))
        if self._sets:
            self._show = steps.show.bound(self.estimates, then=(_NO_FEATURES,))
            self._look_at = steps.look_at.bound(self.estimator, then=(_NO_FEATURES, False))
        if policy.half_life:
            self._fade_votes = steps.fade_counts.bound(self.estimator, self.fading.factor)
            self._fade = steps.fade_and_refit.bound(self.estimator, self.fading.factor)
        self.count(votes, fadings)
        view, duel = (self.rule, self._seen), (0, 0, 1, 1.0)
        request = *self.menu(False), 0, 1
        self._select = steps.select.bound(*view, self.choices, self.sides, then=request)
        if len(self.estimates.raw_wins):
            self._count_wins = steps.count_wins.bound(self.rule, self.estimates, then=duel)
        self._observe = steps.observe.bound(self.estimator, then=(*duel, 1))
        self._tell_vote = steps.tell_vote.bound(*view, then=(*duel, 1, ALL_PAIRS))
        self._tell_fading = steps.tell_fading.bound(*view, then=(1.0,))

    def menu(self, distinct: bool, among: Collection[int] | None = None) -> Menu:
        """Return a menu of these arms, or of all, less those that are retired."""
        if among is None:
            return self._whole_menus[distinct]
        return new_menu(
            len(self.arms), distinct, np.flatnonzero(np.isin(self.arms, list(among))).tolist()
        )

    def _update_remaining(self) -> None:
        if self.remaining:
            self.remaining.copy_all()

    def count(self, votes: Floats, fadings: Sequence[int]) -> None:
        """Count the rows of a `VoteLog`. `restore` brings back the rest.

        Each of the `fadings` is the number of votes, since the very first, that came before it.
        """
        earlier = self._votes_heard
        for heard in fadings:
            self._count_rows(votes[self._votes_heard - earlier : heard - earlier])
            self._fade_votes()
        self._count_rows(votes[self._votes_heard - earlier :])
        self._update_remaining()

    def _count_rows(self, votes: Floats) -> None:
        self._count(votes, self._votes_heard, self._sets.table() if self._sets else _NO_FEATURES)
        self._votes_heard += len(votes)

    def look_at(self, features: Floats, with_pairs: bool = False) -> None:
        """Bring what the rule reads up to date with all arms' features, or every p̂ too."""
        self._look_at(features, with_pairs)
        self.showing = features
        if self.remaining:
            self.remaining.copy_estimates()

    def fade(self) -> None:
        self._fade()
        self._update_remaining()
        self._tell_fading(self.fading.factor)

    def compile_the_rest(self) -> None:
        """Compile what the other methods need, so that no later call waits for it."""
        steps.rate.compile(self.rule, self._seen, np.zeros(padded(self.sizes.arms)))
        steps.run_prepared.compile(self._prepared_ask([0], 1)[1])
        compile_remaining(self.estimator)
        if refit_now := self.policy.estimator_code.refit_now:
            refit_now.compile(self.estimator)

    def restore(self, memory: Mapping[str, NDArray[Any]]) -> None:
        """Copy saved arrays into the corners of ours, which may be larger."""
        for name, target in self.memory().items():
            if name in memory:
                target[tuple(map(slice, memory[name].shape))] = memory[name]
        self._update_remaining()

    def relearned_memory(self, votes: Floats) -> dict[str, NDArray[Any]]:
        """Return the estimator's part of `memory()`, if it can learn that from the votes alone."""
        policy, code = self.policy, self.policy.estimator_code
        if not code.relearn:
            return {}
        told = self.reliability if code.is_told else np.zeros(0)
        state = code.relearn(policy.sizes_for(self.sizes), policy.estimator_options, told, votes)
        return _arrays_of(state, code.saved, "estimator.")

    def withdraw_beaten_answer(self) -> None:
        """Go on asking, if it stopped at one arm and the estimates now have another ahead of it."""
        answer = self.answer()
        if isinstance(answer, int) and preference_matrix(self.estimates)[answer].min() < 0.5:
            self.reopen()

    def reopen(self) -> None:
        if self.policy.rule.goal:
            self.rule.verdict.counts[0]["stopped_at"] = 0.0

    def carry_on_from(self, earlier: "Stepper") -> None:
        """Take over an earlier state's memory. This one has counted the same votes."""
        if self.policy.rule.in_python:
            if (
                self.sizes.arms != earlier.sizes.arms
                or self.sizes.evaluators != earlier.sizes.evaluators
            ):
                raise InputError("a Python class cannot gain arms or evaluators; list all at first")
            self.rule.player.value = earlier.rule.player.value
        has_new_arm, has_lost_arm = (
            self.sizes.arms > earlier.sizes.arms,
            self.retired != earlier.retired,
        )
        restarts = has_lost_arm or (has_new_arm and self.policy.rule.restarts)
        self.restore(_without(earlier.memory(), "rule.") if restarts else earlier.memory())
        if has_new_arm:
            self.reopen()  # its answer ignored the new arm
        if has_lost_arm:
            self._keep_answer_of(earlier)
        is_retold = np.any(self.reliability[: earlier.sizes.evaluators] != earlier.reliability)
        code = self.policy.estimator_code
        if code.refit_now and (is_retold or (has_new_arm and not code.needs_features)):
            code.refit_now(self.estimator)
            self._update_remaining()

    def take_over_from(self, earlier: "Stepper") -> None:
        """Take what no vote decided from the state that this one, a replay, is to replace."""
        memory = _without(earlier.memory(), "estimator.", "rule.verdict.")
        has_lost_arm = self.retired != earlier.retired
        is_replayed = self.policy.rule.keeps_counts or has_lost_arm
        self.restore(_without(memory, "rule.") if is_replayed else memory)
        if has_lost_arm:
            self._keep_answer_of(earlier)

    def _keep_answer_of(self, earlier: "Stepper") -> None:
        """Keep a winner that remains. Borda scores depend on all arms, so those must be redone."""
        if self.policy.rule.goal != "borda" and earlier.answer() in self.arms:
            order = [earlier.arms[place] for place in earlier.rule.verdict.order]
            remaining = [arm for arm in order if arm not in self.retired]
            self.rule.verdict.order[:] = np.searchsorted(self.arms, remaining)
            self.rule.verdict.counts[:] = earlier.rule.verdict.counts

    def answer(self) -> list[int] | int | None:
        """Return None until it stops; then an arm, or a list if its goal names several."""
        rule = self.policy.rule
        if not rule.goal or not has_stopped(self.rule.verdict):
            return None
        top = goal_of(rule, self.policy.options, len(self.arms)).top
        order = [self.arms[place] for place in self.rule.verdict.order[:top]]
        return order if top > 1 else order[0]

    def choose(self, menu: Menu, evaluator: int, t: int) -> Choice:
        first, second, is_swapped = self._select(*menu, evaluator, t)
        return Choice(self.arms[first], self.arms[second], is_swapped)

    def _prepared_ask(self, offered: Any, t: int) -> tuple[Calls, Ints]:
        """Prepare the policy's way of asking, which is compiled apart since few agents use it."""
        calls, asking = Calls(), Asking(record(t=int), np.array(offered, np.int64), self.asks)
        asking.now[0]["t"] = t
        source = self.estimator
        if remaining := self.remaining:
            is_rules = self.policy.way_to_ask == "own"
            source = remaining if is_rules else remaining.estimator_for_asking()
        self.policy.prepare_ask(source, self.rule, asking, calls, handle := new_handles())
        calls.link()
        return calls, handle

    def ask(self, offered: Any, t: int) -> int:
        calls, handle = self._prepared_ask(offered, t)
        with blaming(calls.culprit):
            return int(steps.run_prepared(handle))

    def observe(
        self, evaluator: int, first: int, second: int, outcome: float, span: Span | None = None
    ) -> None:
        if span and self._sets:
            self._show(self._sets.at(*span))
        self._votes_heard += 1
        t = self._votes_heard
        if len(self.estimates.raw_wins):
            self._count_wins(evaluator, first, second, outcome)
        changed = self._observe(evaluator, first, second, outcome, t)
        remaining = self.remaining
        places = remaining.follow_vote(first, second, changed) if remaining else (first, second)
        if places:
            self._tell_vote(evaluator, *places, outcome, t, changed)
        elif changed == ALL_PAIRS:  # the rule cannot hear this vote, but its caches are stale
            self._tell_fading(1.0)

    def merit(self) -> Floats:
        """Return the rule's rating of each arm, which is −∞ for a retired one."""
        rated, merit = np.zeros(padded(len(self.arms))), np.full(self.sizes.arms, -np.inf)
        steps.rate(self.rule, self._seen, rated)
        merit[self.arms] = rated[: len(self.arms)]
        return merit

    def memory(self) -> dict[str, NDArray[Any]]:
        return (
            _arrays_of(self, ("choices", "sides", "asks"), "")
            | _arrays_of(self.estimator, self.policy.estimator_code.saved, "estimator.")
            | _arrays_of(self.rule, self.policy.rule.saved, "rule.")
        )


def _without(memory: Mapping[str, NDArray[Any]], *prefixes: str) -> dict[str, NDArray[Any]]:
    return {name: values for name, values in memory.items() if not name.startswith(prefixes)}


def _arrays_of(state: Any, names: Sequence[str], prefix: str) -> dict[str, NDArray[Any]]:
    """Return views of the named arrays. A record's fields must all be floats."""
    arrays = {}
    for name in names:
        value = operator.attrgetter(name)(state)
        if isinstance(value, tuple):  # a user's state
            arrays.update({f"{prefix}{name}.{index}": item for index, item in enumerate(value)})
        elif isinstance(value, np.ndarray) and value.dtype.names:
            arrays[prefix + name] = value.view(np.float64)
        else:
            arrays[prefix + name] = value
    return {name: item for name, item in arrays.items() if isinstance(item, np.ndarray)}
