"""Borda UCB: play the two arms with the largest Σ U[i,j], where U = min(p̂ + r, cap).

Every radius is a stored width times the shared s = sqrt(ln t), so an arm's sum is a line in s
until one of its bounds reaches the cap. A vote that changes one pair moves two lines.

>>> results = fd.simulate(fd.BradleyTerry(5), "bs-k:explore=0.1", horizon=200, replicates=2)
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import (
    ALL_PAIRS,
    FOR_HIGH,
    FOR_LOW,
    Estimates,
    preference,
    scale_at,
    sum_by_arm,
    width,
)
from fastduel.kernels.choice import pick_best_two, pick_other
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import LANES, load, minimum, multiply_add, padded, splat, store
from fastduel.kernels.random import Stream, uniform
from fastduel.kernels.scalars import smaller
from fastduel.policies.rule import (
    CAP,
    Menu,
    Rule,
    Vote,
    choose,
    notice,
    notice_fading,
    rate_arms,
    rate_by_borda,
    reset_rule,
)
from fastduel.policies.rules.parts.warm_up import (
    WARM_UP_SAVED,
    WarmUp,
    new_warm_up,
    next_unplayed,
    reset_warm_up,
)
from fastduel.support.arrays import Floats, Record, buffer, record
from fastduel.support.settings import Setting, real_number
from fastduel.support.sizes import Sizes

EXPLORE = Setting(
    "explore", 0.0, real_number(0, 1), "the chance that the second arm is random; 0 to 1"
)
# Lines are rebuilt when s has grown by this factor, so that rounding cannot build up.
_LONGEST_LIFE = 1.02


class BordaUcb(NamedTuple):
    warm_up: WarmUp
    intercept: Floats  # by arm, of its line
    slope: Floats
    expiry: Floats  # by arm: the s up to which its line holds
    terms: Record  # [i, j]: what U[i,j] adds to i's intercept and slope
    sums: Floats  # by arm: Σ U[i,j] in this round
    status: Record
    cap: float
    explore: float


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> BordaUcb:
    return BordaUcb(
        warm_up=new_warm_up(sizes),
        intercept=buffer(padded(sizes.arms)),
        slope=buffer(padded(sizes.arms)),
        expiry=buffer(sizes.arms),
        terms=buffer((sizes.arms, sizes.arms), [("intercept", float), ("slope", float)]),
        sums=buffer(padded(sizes.arms)),
        status=record(scale=float, expiry=float, has_lines=bool, all_changed=bool),
        cap=options["cap"],
        explore=options["explore"],
    )


@inlined
def _move_term(rule: BordaUcb, i: int, j: int, p: float, slope: float, scale: float) -> float:
    """Put U[i,j] = min(p + slope·s, cap) into i's line, and return the s at which it bends."""
    term, cap = rule.terms[i, j], rule.cap
    if p + slope * scale < cap:
        rule.intercept[i] += p - term["intercept"]
        rule.slope[i] += slope - term["slope"]
        term["intercept"], term["slope"] = p, slope
        expiry = (cap - p) / slope
        rule.expiry[i] = smaller(expiry, rule.expiry[i])
        return expiry
    if term["intercept"] != cap or term["slope"] != 0.0:
        rule.intercept[i] += cap - term["intercept"]
        rule.slope[i] -= term["slope"]
        term["intercept"], term["slope"] = cap, 0.0
    return math.inf


@inlined
def _rebuild_line(rule: BordaUcb, estimates: Estimates, i: int, scale: float) -> None:
    rule.intercept[i] = rule.slope[i] = 0.0
    rule.expiry[i] = scale * _LONGEST_LIFE
    for j in range(estimates.arms):
        if j != i:
            rule.terms[i, j]["intercept"] = rule.terms[i, j]["slope"] = 0.0
            _move_term(rule, i, j, preference(estimates, i, j), width(estimates, i, j), scale)


@inlined
def _sum_bounds(estimates: Estimates, cap: float, scale: float, sums: Floats) -> None:
    """Add up the bounds directly, for when lines would last only one round."""
    for_low, for_high = estimates.shares[FOR_LOW], estimates.shares[FOR_HIGH]
    for start in range(0, estimates.margin.size, LANES):
        centre = multiply_add(load(estimates.width, start), splat(scale), splat(0.5))
        lead, top = load(estimates.margin, start), splat(cap)
        store(for_low, start, minimum(multiply_add(lead, splat(0.5), centre), top))
        store(for_high, start, minimum(multiply_add(lead, splat(-0.5), centre), top))
    sum_by_arm(estimates, sums)


@implements(reset_rule, BordaUcb)
def _reset(rule: BordaUcb, estimates: Estimates, stream: Stream) -> None:
    reset_warm_up(rule.warm_up, estimates.arms, stream)
    rule.status[0]["has_lines"] = rule.status[0]["all_changed"] = False


@implements(choose, BordaUcb)
def _choose(
    rule: BordaUcb, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    first, second = next_unplayed(rule.warm_up, estimates, menu)
    if first >= 0:
        return first, second
    status, sums, scale = rule.status[0], rule.sums, scale_at(estimates, t)
    if status["all_changed"]:
        _sum_bounds(estimates, rule.cap, scale, sums)
    else:
        if scale >= status["expiry"] or not status["has_lines"]:
            status["expiry"] = math.inf
            for arm in range(estimates.arms):
                if scale >= rule.expiry[arm] or not status["has_lines"]:
                    _rebuild_line(rule, estimates, arm, scale)
                status["expiry"] = smaller(rule.expiry[arm], status["expiry"])
        status["has_lines"], status["scale"] = True, scale
        for start in range(0, sums.size, LANES):
            intercept, slope = load(rule.intercept, start), load(rule.slope, start)
            store(sums, start, multiply_add(slope, splat(scale), intercept))
    first, second = pick_best_two(sums, menu.penalty, stream)
    if rule.explore > 0.0 and uniform(stream) < rule.explore:
        second = pick_other(stream, menu.arms, menu.arms.size, first)
    return first, second


@implements(notice, BordaUcb)
def _notice(rule: BordaUcb, estimates: Estimates, vote: Vote, changed: int) -> None:
    status, first, second = rule.status[0], vote.first, vote.second
    status["all_changed"] = changed == ALL_PAIRS
    if changed == ALL_PAIRS:
        status["has_lines"] = False
    elif status["has_lines"]:
        p, slope = preference(estimates, first, second), width(estimates, first, second)
        one = _move_term(rule, first, second, p, slope, status["scale"])
        other = _move_term(rule, second, first, 1.0 - p, slope, status["scale"])
        status["expiry"] = smaller(smaller(one, other), status["expiry"])


@implements(notice_fading, BordaUcb)
def _notice_fading(rule: BordaUcb, estimates: Estimates, factor: float) -> None:
    rule.status[0]["has_lines"] = False


implements(rate_arms, BordaUcb)(rate_by_borda)

RULE = Rule(_build, (CAP, EXPLORE), saved=WARM_UP_SAVED, nanoseconds=(45, 2), forgets=True)
