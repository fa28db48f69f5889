"""RMED1 (Komiyama, Honda, Kashima and Nakagawa, COLT 2015).

    I[i] = Σ N[i,j]·KL(p̂[i,j], ½), over the j with p̂[i,j] ≤ ½

The arm b with the least I is the likeliest winner. Listed arms take turns to duel b, or the arm
that beats them most. An arm joins the next list if I[j] − I[b] ≤ ln t + 0.3·K^1.01.

>>> results = fd.simulate(fd.BradleyTerry(5), "rmed1", horizon=200, replicates=2)
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import ALL_PAIRS, Estimates, evidence, preference, scale_at
from fastduel.kernels.choice import pick_best
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import padded
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import TIE, smaller
from fastduel.policies.accessors import divergence
from fastduel.policies.rule import (
    SKIP,
    IdleStretch,
    Menu,
    Rule,
    Vote,
    choose,
    idle_rounds,
    is_match,
    notice,
    notice_fading,
    on_menu,
    reset_rule,
    rounds_before,
)
from fastduel.policies.rules.parts.warm_up import (
    WARM_UP_SAVED,
    WarmUp,
    new_warm_up,
    next_unplayed,
    reset_warm_up,
)
from fastduel.support.arrays import Flags, Floats, Ints, buffer
from fastduel.support.sizes import Sizes

_ARM, _OPPONENT = range(2)  # the places of `Rmed.match`


class Unplanned(NamedTuple):
    """RMED1 plans nothing. RMED2's plan has code of its own for the methods below."""

    unused: bool = False


@method
def planned_pair(
    plan: Any, estimates: Estimates, menu: Menu, t: int, stream: Stream
) -> tuple[int, int]:
    """Return a pair to play out of turn, or (−1, −1)."""
    return -1, -1


@method
def planned_opponent(
    plan: Any, estimates: Estimates, menu: Menu, arm: int, best: int, t: int
) -> int:
    """Return the arm's opponent, or −1 to let RMED1 choose it."""
    return -1


@method
def plan_rests_until(plan: Any, estimates: Estimates) -> float:
    """Return the ln t before which no pair is played out of turn."""
    return math.inf


class Rmed(NamedTuple):
    plan: Any
    warm_up: WarmUp
    terms: Floats  # [i, j]: the pair's part of I[i]
    divergence: Floats  # I
    waiting: Flags  # for a turn on the current list
    listed_next: Flags
    match: Ints  # the duel that is out, or −1
    threshold: Floats  # ln t + slack, as of that duel
    values: Floats  # working space
    fresh: Flags  # whether `terms` and `divergence` are up to date
    slack: float  # 0.3·K^1.01


def new_rmed(sizes: Sizes, plan: Any) -> Rmed:
    arms = sizes.arms
    return Rmed(
        plan=plan,
        warm_up=new_warm_up(sizes),
        terms=buffer((arms, arms)),
        divergence=buffer(arms),
        waiting=buffer(arms, bool),
        listed_next=buffer(arms, bool),
        match=buffer(2, np.int64),
        threshold=buffer(1),
        values=buffer(padded(arms)),
        fresh=buffer(1, bool),
        slack=0.3 * arms**1.01,
    )


@inlined
def _set_terms(terms: Floats, estimates: Estimates, i: int, j: int) -> None:
    p = preference(estimates, i, j)
    term = evidence(estimates, i, j) * divergence(p)
    terms[i, j] = term if p < 0.5 else 0.0
    terms[j, i] = term if p > 0.5 else 0.0


@inlined
def _sum_terms(terms: Floats, sums: Floats, arm: int) -> None:
    total = 0.0
    for other in range(sums.size):
        total += terms[arm, other]
    sums[arm] = total


@inlined
def _refresh(rule: Rmed, estimates: Estimates) -> None:
    for arm in range(estimates.arms):
        for other in range(arm + 1, estimates.arms):
            _set_terms(rule.terms, estimates, arm, other)
        _sum_terms(rule.terms, rule.divergence, arm)
    rule.fresh[0] = True


@inlined
def _end_turn(rule: Rmed) -> None:
    waiting, listed_next, least = rule.waiting, rule.listed_next, math.inf
    waiting[rule.match[_ARM]] = False
    rule.match[_ARM] = rule.match[_OPPONENT] = -1
    for value in rule.divergence:
        least = smaller(value, least)
    left, limit = 0, least + rule.threshold[0]
    for arm in range(waiting.size):
        if waiting[arm]:
            left += 1
        elif rule.divergence[arm] <= limit:
            listed_next[arm] = True
    if left == 0:
        for arm in range(waiting.size):
            waiting[arm], listed_next[arm] = listed_next[arm], False


@inlined
def _strongest_rival(
    estimates: Estimates, menu: Menu, arm: int, values: Floats, stream: Stream
) -> int:
    for other in range(estimates.arms):
        values[other] = -1.0 if other == arm else preference(estimates, other, arm)
    return pick_best(values, menu.penalty, stream)


@implements(reset_rule, Rmed)
def _reset(rule: Rmed, estimates: Estimates, stream: Stream) -> None:
    reset_warm_up(rule.warm_up, estimates.arms, stream)
    reset_rule(rule.plan, estimates, stream)
    fill(rule.waiting, 1)
    fill(rule.listed_next, 0)
    fill(rule.match, -1)
    rule.fresh[0] = False


@implements(choose, Rmed)
def _choose(
    rule: Rmed, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    arm, opponent = next_unplayed(rule.warm_up, estimates, menu)
    if arm < 0:
        arm, opponent = planned_pair(rule.plan, estimates, menu, t, stream)
    if arm >= 0:
        return arm, opponent
    match = rule.match
    if match[_ARM] >= 0 and on_menu(menu, match[_ARM]) and on_menu(menu, match[_OPPONENT]):
        return match[_ARM], match[_OPPONENT]
    if not rule.fresh[0]:
        _refresh(rule, estimates)
    for place in range(menu.arms.size - 1, -1, -1):
        offered = menu.arms[place]
        rule.values[offered] = -rule.divergence[offered]
        arm = offered if rule.waiting[offered] else arm
    best = pick_best(rule.values, menu.penalty, stream)
    # With a match out, or no waiting arm on the menu, the likeliest winner plays a side duel.
    in_turn = arm >= 0 and match[_ARM] < 0
    arm = arm if in_turn else best
    opponent = rival = best
    planned = planned_opponent(rule.plan, estimates, menu, arm, best, t)
    if planned >= 0:
        opponent = planned
    elif arm == best or preference(estimates, arm, best) > 0.5 + TIE:
        rival = _strongest_rival(estimates, menu, arm, rule.values, stream)
        if preference(estimates, arm, rival) <= 0.5 + TIE:
            opponent = rival
    if in_turn:
        match[_ARM], match[_OPPONENT] = arm, opponent
        rule.threshold[0] = scale_at(estimates, t) ** 2 + rule.slack
        if arm == opponent:
            _end_turn(rule)
    return arm, (rival if arm == opponent and menu.distinct else opponent)


@implements(notice, Rmed)
def _notice(rule: Rmed, estimates: Estimates, vote: Vote, changed: int) -> None:
    if changed == ALL_PAIRS or not rule.fresh[0]:
        _refresh(rule, estimates)
    else:
        _set_terms(rule.terms, estimates, vote.first, vote.second)
        _sum_terms(rule.terms, rule.divergence, vote.first)
        _sum_terms(rule.terms, rule.divergence, vote.second)
    if is_match(vote, rule.match):
        _end_turn(rule)


@implements(notice_fading, Rmed)
def _notice_fading(rule: Rmed, estimates: Estimates, factor: float) -> None:
    _refresh(rule, estimates)


@implements(idle_rounds, Rmed)
def _idle(
    rule: Rmed, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream
) -> int:
    """Alone on the lists and ahead of all, an arm idles until ln t + slack reaches some I[j]."""
    if rule.match[_ARM] >= 0 or not rule.waiting[stretch.arm]:
        return 0
    nearest = math.inf
    for arm in range(estimates.arms):
        if arm != stretch.arm:
            is_behind = preference(estimates, stretch.arm, arm) > 0.5 + TIE
            if rule.waiting[arm] or rule.listed_next[arm] or not is_behind:
                return -1
            nearest = smaller(rule.divergence[arm], nearest)
    log_round = smaller(nearest - rule.slack, plan_rests_until(rule.plan, estimates))
    return rounds_before(stretch, log_round) if not rule.listed_next[stretch.arm] else 0


RULE = Rule(
    lambda sizes, options, estimator: new_rmed(sizes, Unplanned()),
    (SKIP,),
    saved=(*WARM_UP_SAVED, "waiting", "listed_next", "match", "threshold"),
    nanoseconds=(50, 7),
    duels=(1, 0.12),
    reads_evidence=True,
    forgets=True,
)
