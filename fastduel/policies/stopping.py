"""A rule that stops. It keeps its answer, and plays it against itself from then on."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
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
from fastduel.support.arrays import Floats, Ints, Record, buffer, record
from fastduel.support.settings import by_name
from fastduel.support.sizes import Sizes

GOALS = ("best", "unbeaten", "borda")


class Goal(NamedTuple):
    """What a right answer is. docs/stopping.md defines each kind."""

    kind: int  # a place in GOALS
    epsilon: float
    top: int  # the arms that it names
    ranks: bool  # their order counts


class Verdict(NamedTuple):
    counts: Record  # "stopped_at" is 0 until it stops, and then the others stand still
    is_wrong: Floats  # NaN until the world has judged the answer
    order: Ints  # the arms, best first, once it has stopped
    merit: Floats
    key: Any  # breaks ties in merit


class Stopping(NamedTuple):
    inner: Any
    verdict: Verdict

    @property
    def state(self) -> Any:
        """The user's state, if the inner rule is a user's."""
        return self.inner.state


@method
def has_enough(rule: Any, estimates: Estimates, t: int, changed: int) -> bool:
    """Say whether to stop, after a vote in round t."""
    raise NotImplementedError


@method
def awaits_judgement(rule: Any) -> bool:
    """Say whether it has just stopped, so that its answer must be judged by the arms of now."""
    return False


def goal_of(rule: Rule, options: Mapping[str, Any], arms: int) -> Goal:
    """Read the goal from the rule's options `epsilon` and `k`, where it has them."""
    own = {option.name: options[option.name] for option in rule.options}
    top = own.get("k", 1) if rule.goal == "borda" else 1
    epsilon = 0.0 if rule.goal == "best" else float(own.get("epsilon", 0))
    places = arms if top == "all" else min(max(int(top), 1), arms)
    return Goal(GOALS.index(rule.goal), epsilon, places, top == "all")


def with_stopping(rule: Rule, goal: str) -> Rule:
    """Wrap a rule so that it stops. Its state must implement `has_enough`."""

    def build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Stopping:
        order, merit = buffer(sizes.arms, np.int64), buffer(padded(sizes.arms))
        counts = record(stopped_at=float, votes_heard=float, round=float)
        verdict = Verdict(counts, buffer(1), order, merit, buffer(1, np.uint64))
        return Stopping(rule.build(sizes, options, estimator), verdict)

    return dataclasses.replace(
        rule,
        build=build,
        options=tuple(by_name(SKIP, *rule.options).values()),
        saved=("verdict.counts", "verdict.order", *(f"inner.{name}" for name in rule.saved)),
        goal=goal,
    )


@inlined
def has_stopped(verdict: Verdict) -> bool:
    return verdict.counts[0]["stopped_at"] > 0.0


@inlined
def _put_in_order(verdict: Verdict) -> None:
    """Sort the arms by merit. Ties go by a hash, so that stopping draws no random number."""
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
    counts = rule.verdict.counts[0]
    counts["stopped_at"] = counts["votes_heard"] = counts["round"] = 0.0
    rule.verdict.is_wrong[0] = math.nan
    rule.verdict.key[0] = stream[0]
    reset_rule(rule.inner, estimates, stream)


@implements(choose, Stopping)
def _choose(
    rule: Stopping, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    if has_stopped(rule.verdict):
        answer = known_index(max(rule.verdict.order[0], 0))
        return nearest_on_menu(menu, answer, answer, stream)
    rule.verdict.counts[0]["round"] = t
    return choose(rule.inner, estimates, menu, evaluator, t, stream)


@implements(awaits_judgement, Stopping)
def _awaits_judgement(rule: Stopping) -> bool:
    return has_stopped(rule.verdict) and math.isnan(rule.verdict.is_wrong[0])


@implements(count_raw, Stopping)
def _count_raw(rule: Stopping, estimates: Estimates, vote: Vote) -> None:
    count_raw(rule.inner, estimates, vote)


@implements(notice, Stopping)
def _notice(rule: Stopping, estimates: Estimates, vote: Vote, changed: int) -> None:
    verdict, counts = rule.verdict, rule.verdict.counts[0]
    if has_stopped(verdict):
        return
    notice(rule.inner, estimates, vote, changed)
    counts["votes_heard"] += 1.0
    t = larger(counts["round"], counts["votes_heard"])  # an agent may hear unasked votes
    if has_enough(rule.inner, estimates, int(t), changed):
        counts["stopped_at"] = t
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
