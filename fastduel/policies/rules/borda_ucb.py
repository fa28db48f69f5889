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
_INTERCEPT, _SLOPE, _EXPIRY = range(3)
# Lines are rebuilt when s has grown by this factor, so that rounding cannot build up.
_LONGEST_LIFE = 1.02


class BordaUcb(NamedTuple):
    warm_up: WarmUp
    lines: Floats  # by arm: intercept, slope, and the s up to which they hold
    terms: Floats  # [i, j]: what U[i,j] adds to the intercept and slope
    sums: Floats
    status: Record
    cap: float
    explore: float


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> BordaUcb:
    return BordaUcb(
        warm_up=new_warm_up(sizes),
        lines=buffer((3, padded(sizes.arms))),
        terms=buffer((sizes.arms, sizes.arms, 2)),
        sums=buffer(padded(sizes.arms)),
        status=record(scale=float, expiry=float, has_lines=bool, all_changed=bool),
        cap=options["cap"],
        explore=options["explore"],
    )


@inlined
def _move_term(
    lines: Floats, term: Floats, arm: int, p: float, slope: float, cap: float, scale: float
) -> float:
    """Put min(p + slope·s, cap) into an arm's line, and give the s at which it bends."""
    if p + slope * scale < cap:
        lines[_INTERCEPT, arm] += p - term[_INTERCEPT]
        lines[_SLOPE, arm] += slope - term[_SLOPE]
        term[_INTERCEPT], term[_SLOPE] = p, slope
        expiry = (cap - p) / slope
        lines[_EXPIRY, arm] = smaller(expiry, lines[_EXPIRY, arm])
        return expiry
    if term[_INTERCEPT] != cap or term[_SLOPE] != 0.0:
        lines[_INTERCEPT, arm] += cap - term[_INTERCEPT]
        lines[_SLOPE, arm] -= term[_SLOPE]
        term[_INTERCEPT], term[_SLOPE] = cap, 0.0
    return math.inf


@inlined
def _rebuild_line(rule: BordaUcb, estimates: Estimates, i: int, scale: float) -> None:
    lines, terms = rule.lines, rule.terms
    lines[_INTERCEPT, i] = lines[_SLOPE, i] = 0.0
    lines[_EXPIRY, i] = scale * _LONGEST_LIFE
    for j in range(estimates.arms):
        if j != i:
            terms[i, j, _INTERCEPT] = terms[i, j, _SLOPE] = 0.0
            p, slope = preference(estimates, i, j), width(estimates, i, j)
            _move_term(lines, terms[i, j], i, p, slope, rule.cap, scale)


@inlined
def _sum_bounds(estimates: Estimates, cap: float, scale: float, sums: Floats) -> None:
    """The plain sums, for when lines would last only one round."""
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
    status, lines, sums, scale = rule.status[0], rule.lines, rule.sums, scale_at(estimates, t)
    if status["all_changed"]:
        _sum_bounds(estimates, rule.cap, scale, sums)
    else:
        if scale >= status["expiry"] or not status["has_lines"]:
            status["expiry"] = math.inf
            for arm in range(estimates.arms):
                if scale >= lines[_EXPIRY, arm] or not status["has_lines"]:
                    _rebuild_line(rule, estimates, arm, scale)
                status["expiry"] = smaller(lines[_EXPIRY, arm], status["expiry"])
        status["has_lines"], status["scale"] = True, scale
        for start in range(0, sums.size, LANES):
            intercept, slope = load(lines[_INTERCEPT], start), load(lines[_SLOPE], start)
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
        scale = status["scale"]
        one = _move_term(rule.lines, rule.terms[first, second], first, p, slope, rule.cap, scale)
        other = _move_term(
            rule.lines, rule.terms[second, first], second, 1.0 - p, slope, rule.cap, scale
        )
        status["expiry"] = smaller(smaller(one, other), status["expiry"])


implements(rate_arms, BordaUcb)(rate_by_borda)

RULE = Rule(_build, (CAP, EXPLORE), saved=WARM_UP_SAVED, nanoseconds=(45, 2))
