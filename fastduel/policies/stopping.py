"""A rule that stops. It keeps its answer, and plays it against itself from then on."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import known_index, padded
from fastduel.kernels.random import Stream, bits_at
from fastduel.kernels.scalars import TIE, larger
from fastduel.policies.rule import (
    SKIP,
    IdleStretch,
    Menu,
    Rule,
    Vote,
    choose,
    count_raw,
    idle_rounds,
    nearest_on_menu,
    notice,
    rate_arms,
    reset_rule,
)
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.settings import Setting, by_name, real_number
from fastduel.support.sizes import Sizes

EPSILON = Setting("epsilon", 0.05, real_number(0, 0.5), "how far from the best an answer may be")
DELTA = Setting(
    "delta", 0.05, real_number(0, 1, above=True), "the chance of failure that it allows"
)
GOALS = ("best", "unbeaten", "borda")
# Places in `Verdict.counts`. The first is 0 until it stops, and then the others stand still.
STOPPED_AT, VOTES_HEARD, _ROUND = range(3)


class Goal(NamedTuple):
    """What a right answer is. docs/stopping.md defines each kind."""

    kind: int  # a place in GOALS
    epsilon: float
    top: int  # the arms that it names
    ranks: bool  # their order counts


class Verdict(NamedTuple):
    counts: Floats
    order: Ints  # the arms, best first, once it has stopped
    merit: Floats
    key: Any  # breaks ties in merit


class Stopping(NamedTuple):
    inner: Any
    verdict: Verdict


@method
def has_enough(rule: Any, estimates: Estimates, t: int, changed: int) -> bool:
    """Whether to stop, after a vote in round t."""
    raise NotImplementedError


def goal_of(rule: Rule, options: Mapping[str, Any], arms: int) -> Goal:
    """From its options `epsilon` and `k`, where it has them."""
    own = {option.name: options[option.name] for option in rule.options}
    top = own.get("k", 1) if rule.goal == "borda" else 1
    epsilon = 0.0 if rule.goal == "best" else float(own.get("epsilon", 0))
    places = arms if top == "all" else min(max(int(top), 1), arms)
    return Goal(GOALS.index(rule.goal), epsilon, places, top == "all")


def with_stopping(rule: Rule, goal: str) -> Rule:
    """The same rule, whose state must implement `has_enough`."""

    def build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Stopping:
        order, merit = buffer(sizes.arms, np.int64), buffer(padded(sizes.arms))
        verdict = Verdict(buffer(3), order, merit, buffer(1, np.uint64))
        return Stopping(rule.build(sizes, options, estimator), verdict)

    def of_inner(function: Callable[..., float]) -> Callable[..., float]:
        return inlined(lambda outer, estimates: function(outer.inner, estimates))

    ask: Any = rule.ask
    return dataclasses.replace(
        rule,
        build=build,
        options=tuple(by_name(SKIP, *rule.options).values()),
        saved=("verdict.counts", "verdict.order", *(f"inner.{name}" for name in rule.saved)),
        goal=goal,
        records={name: of_inner(recorder) for name, recorder in rule.records.items()},
        ask=ask and inlined(lambda outer, estimates, asking: ask(outer.inner, estimates, asking)),
    )


@inlined
def has_stopped(verdict: Verdict) -> bool:
    return verdict.counts[STOPPED_AT] > 0.0


@inlined
def _put_in_order(verdict: Verdict) -> None:
    """By merit. Ties go by a hash, so that a rule draws the same numbers with or without a stop."""
    order, merit, key = verdict.order, verdict.merit, verdict.key[0]
    for arm in range(order.size):
        merit[arm], place = larger(merit[arm], -math.inf), arm
        while place > 0:
            ahead = order[place - 1]
            is_luckier = bits_at(key, arm) > bits_at(key, ahead)
            if not merit[arm] > merit[ahead] + (-TIE if is_luckier else TIE):
                break
            order[place], place = ahead, place - 1
        order[place] = arm


@implements(reset_rule, Stopping)
def _reset(rule: Stopping, estimates: Estimates, stream: Stream) -> None:
    fill(rule.verdict.counts, 0.0)
    rule.verdict.key[0] = stream[0]
    reset_rule(rule.inner, estimates, stream)


@implements(choose, Stopping)
def _choose(
    rule: Stopping, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    if has_stopped(rule.verdict):
        answer = known_index(max(rule.verdict.order[0], 0))
        return nearest_on_menu(menu, answer, answer, stream)
    rule.verdict.counts[_ROUND] = t
    return choose(rule.inner, estimates, menu, evaluator, t, stream)


@implements(count_raw, Stopping)
def _count_raw(rule: Stopping, estimates: Estimates, vote: Vote) -> None:
    count_raw(rule.inner, estimates, vote)


@implements(notice, Stopping)
def _notice(rule: Stopping, estimates: Estimates, vote: Vote, changed: int) -> None:
    verdict, counts = rule.verdict, rule.verdict.counts
    if has_stopped(verdict):
        return
    notice(rule.inner, estimates, vote, changed)
    counts[VOTES_HEARD] += 1.0
    t = larger(counts[_ROUND], counts[VOTES_HEARD])  # an agent may hear votes it did not ask for
    if has_enough(rule.inner, estimates, int(t), changed):
        counts[STOPPED_AT] = t
        rate_arms(rule.inner, estimates, verdict.merit)
        _put_in_order(verdict)


@implements(idle_rounds, Stopping)
def _idle(
    rule: Stopping, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream
) -> int:
    if has_stopped(rule.verdict):
        return stretch.most if stretch.arm == rule.verdict.order[0] else -1
    return idle_rounds(rule.inner, estimates, menu, stretch, stream)


@implements(rate_arms, Stopping)
def _rate(rule: Stopping, estimates: Estimates, merit: Floats) -> None:
    if has_stopped(rule.verdict):
        for place in range(estimates.arms):
            merit[rule.verdict.order[place]] = -place
    else:
        rate_arms(rule.inner, estimates, merit)
