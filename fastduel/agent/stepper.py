"""One policy's compiled state, stepped a round at a time."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastduel.engine.loop import take_vote
from fastduel.estimators.asking import Asking
from fastduel.estimators.estimates import Estimates, count_vote, preference_matrix, reset_estimator
from fastduel.estimators.fading import fading_for
from fastduel.kernels.calls import Calls, call, new_handles
from fastduel.kernels.jit import Kernel
from fastduel.kernels.lanes import padded
from fastduel.kernels.random import ASKS, POLICY, SIDES, Stream, new_stream, seed_stream, uniform
from fastduel.kernels.vote import logged_vote
from fastduel.policies.forgetting import fade_policy, fade_votes
from fastduel.policies.policy import Policy
from fastduel.policies.rule import Menu, Vote, choose, count_raw, new_menu, rate_arms, reset_rule
from fastduel.policies.stopping import goal_of, has_stopped
from fastduel.support.arrays import Floats, Ints, record
from fastduel.support.checks import InputError
from fastduel.support.memory import check_memory
from fastduel.support.sizes import Sizes
from fastduel.user_code.function import blaming


@Kernel
def _start(
    estimator: Any,
    rule: Any,
    reliability: Floats,
    seed: int,
    choices: Stream,
    sides: Stream,
    asks: Stream,
) -> None:
    seed_stream(choices, seed, 0, POLICY)
    seed_stream(sides, seed, 0, SIDES)
    seed_stream(asks, seed, 0, ASKS)
    reset_estimator(estimator, reliability)
    reset_rule(rule, estimator.estimates, choices)


@Kernel
def _count(estimator: Any, rule: Any, votes: Floats, earlier: int) -> None:
    for row in range(len(votes)):
        vote = logged_vote(votes, row, earlier)
        count_raw(rule, estimator.estimates, vote)
        count_vote(estimator, vote)


@Kernel
def _select(
    rule: Any,
    estimates: Estimates,
    menu: Menu,
    evaluator: int,
    t: int,
    choices: Stream,
    sides: Stream,
) -> tuple[int, int]:
    first, second = choose(rule, estimates, menu, evaluator, t, choices)
    return (first, second) if uniform(sides) < 0.5 else (second, first)


@Kernel
def _observe(
    estimator: Any, rule: Any, evaluator: int, first: int, second: int, outcome: float, t: int
) -> None:
    take_vote(estimator, rule, Vote(evaluator, first, second, outcome, t))


@Kernel
def _fade_votes(estimator: Any, factor: float) -> None:
    fade_votes(estimator, factor)


@Kernel
def _fade(estimator: Any, rule: Any, factor: float) -> None:
    fade_policy(estimator, rule, factor)


@Kernel
def _call(handle: Ints) -> float:
    return call(handle)


@Kernel
def _rate(rule: Any, estimates: Estimates, merit: Floats) -> None:
    rate_arms(rule, estimates, merit)


class Stepper:
    """A state of fixed sizes. Callers check every index.

    A state is its votes and fadings plus its `memory()`, the arrays that counting those again would
    not bring back. A new Stepper that is given all three carries on, at the same or larger sizes.
    """

    def __init__(
        self,
        policy: Policy,
        sizes: Sizes,
        reliability: Floats,
        votes: Floats,
        fadings: Sequence[int],
    ) -> None:
        check_memory(policy.estimator_code.state_bytes(policy.sizes_for(sizes)), "use fewer arms")
        self.policy, self.sizes, self.reliability = policy, sizes, reliability
        self.estimator, self.rule = policy.build_states(sizes)
        self.estimates: Estimates = self.estimator.estimates
        self.choices, self.sides, self.asks = new_stream(), new_stream(), new_stream()
        streams = (self.choices, self.sides)
        _start(
            self.estimator,
            self.rule,
            reliability,
            sizes.seed,
            *streams,
            self.asks,
            what=policy.name,
        )
        self._votes_heard = 0  # an agent's vote has its place in the log as its round
        self.fading = fading_for(policy.half_life)
        self._count = _count.compile(self.estimator, self.rule, votes, 0)
        if policy.half_life:
            self._fade_votes = _fade_votes.compile(self.estimator, 1.0)
            self._fade = _fade.compile(self.estimator, self.rule, 1.0)
        self.count(votes, fadings)
        menu = new_menu(sizes.arms)
        self._select = _select.compile(self.rule, self.estimates, menu, 0, 1, *streams)
        self._observe = _observe.compile(self.estimator, self.rule, 0, 0, 1, 1.0, 1)

    def count(self, votes: Floats, fadings: Sequence[int]) -> None:
        """Count rows of evaluator, first, second and outcome. `restore` brings back the rest.

        Each of the `fadings` is the number of votes, since the very first, that came before it.
        """
        earlier = self._votes_heard
        for heard in fadings:
            self._count_rows(votes[self._votes_heard - earlier : heard - earlier])
            self._fade_votes(self.estimator, self.fading.factor)
        self._count_rows(votes[self._votes_heard - earlier :])

    def _count_rows(self, votes: Floats) -> None:
        self._count(self.estimator, self.rule, votes, self._votes_heard)
        self._votes_heard += len(votes)

    def fade(self) -> None:
        self._fade(self.estimator, self.rule, self.fading.factor)

    def compile_the_rest(self) -> None:
        """Compile what the other methods need, so that no later call waits for it."""
        _rate.compile(self.rule, self.estimates, np.zeros(padded(self.sizes.arms)))
        _call.compile(self._prepared_ask([0], 1)[1])
        if refit_now := self.policy.estimator_code.refit_now:
            refit_now.compile(self.estimator)

    def restore(self, memory: Mapping[str, NDArray[Any]]) -> None:
        """Copy saved arrays into the corners of ours, which may be larger."""
        for name, target in self.memory().items():
            if name in memory:
                target[tuple(map(slice, memory[name].shape))] = memory[name]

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
        rule, has_new_arm = self.policy.rule, self.sizes.arms > earlier.sizes.arms
        memory = earlier.memory()
        if has_new_arm and rule.restarts:
            memory = {name: memory[name] for name in memory if not name.startswith("rule.")}
        self.restore(memory)
        if has_new_arm and rule.goal:
            self.rule.verdict.counts[0]["stopped_at"] = 0.0  # its answer ignored the new arm
        is_retold = np.any(self.reliability[: earlier.sizes.evaluators] != earlier.reliability)
        if (refit_now := self.policy.estimator_code.refit_now) and (has_new_arm or is_retold):
            refit_now(self.estimator)

    def answer(self) -> list[int] | int | None:
        """Return None until it stops; then an arm, or a list if its goal names several."""
        rule = self.policy.rule
        if not rule.goal or not has_stopped(self.rule.verdict):
            return None
        top = goal_of(rule, self.policy.options, self.sizes.arms).top
        order = self.rule.verdict.order.tolist()
        return order[:top] if top > 1 else order[0]

    def select(self, menu: Menu, evaluator: int, t: int) -> tuple[int, int]:
        return self._select(self.rule, self.estimates, menu, evaluator, t, self.choices, self.sides)

    def _prepared_ask(self, offered: Any, t: int) -> tuple[Calls, Ints]:
        """Prepare the policy's way of asking, which is compiled apart since few agents use it."""
        calls, asking = Calls(), Asking(record(t=int), np.array(offered, np.int64), self.asks)
        asking.now[0]["t"] = t
        self.policy.prepare_ask(self.estimator, self.rule, asking, calls, handle := new_handles())
        calls.link()
        return calls, handle

    def ask(self, offered: Any, t: int) -> int:
        calls, handle = self._prepared_ask(offered, t)
        with blaming(calls.culprit):
            return int(_call(handle))

    def observe(self, evaluator: int, first: int, second: int, outcome: float) -> None:
        self._votes_heard += 1
        self._observe(
            self.estimator, self.rule, evaluator, first, second, outcome, self._votes_heard
        )

    def merit(self) -> Floats:
        merit = np.zeros(padded(self.sizes.arms))
        _rate(self.rule, self.estimates, merit)
        return merit[: self.sizes.arms]

    def memory(self) -> dict[str, NDArray[Any]]:
        return (
            _arrays_of(self, ("choices", "sides", "asks"), "")
            | _arrays_of(self.estimator, self.policy.estimator_code.saved, "estimator.")
            | _arrays_of(self.rule, self.policy.rule.saved, "rule.")
        )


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
