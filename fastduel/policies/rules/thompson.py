"""The rule of bs-ts: the leader meets the arm that beats it most in a posterior draw.

Draws are narrowed by κ = min(1, u[m]·Σ a·u / Σ a·u²), over each evaluator's arrivals a, so that
exploring falls to good evaluators. With chance Φ(−|z|), a duel tests the crowd's sign instead.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import ALL_PAIRS, Estimates
from fastduel.estimators.posterior import (
    DOUBT,
    LOG_ODDS,
    MEAN_DOUBT,
    POWER,
    PULL,
    SHRINKAGE,
    SIGN_EVIDENCE,
    SURE,
    TAU,
    VARIANCE,
    Posterior,
)
from fastduel.kernels.choice import SHUT, fill_lanes, pick_best, smaller
from fastduel.kernels.gaussian import add_multiple, normal_cdf
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import padded
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, normal, uniform
from fastduel.policies.rule import Menu, Rule, Vote, choose, notice, rate_arms, reset_rule
from fastduel.support.arrays import Floats, Record, buffer, record
from fastduel.support.sizes import Sizes


class Thompson(NamedTuple):
    posterior: Posterior
    arrivals: Floats
    drawn: Floats  # scores
    values: Floats
    status: Record


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Thompson:
    return Thompson(
        posterior=estimator.posterior,
        arrivals=buffer(padded(sizes.evaluators)),
        drawn=buffer(padded(sizes.arms)),
        values=buffer(padded(sizes.arms)),
        status=record(power=float, square=float, sign_risk=float, fresh=bool),
    )


@inlined
def _narrowing(rule: Thompson, evaluator: int) -> float:
    """Count the arrival, and give κ."""
    status, power = rule.status[0], rule.posterior.evaluators[POWER]
    if not status["fresh"]:
        status["power"] = status["square"] = 0.0
        for m in range(power.size):
            status["power"] += rule.arrivals[m] * power[m]
            status["square"] += rule.arrivals[m] * power[m] * power[m]
        status["sign_risk"] = normal_cdf(-rule.posterior.crowd[SIGN_EVIDENCE])
        status["fresh"] = True
    rule.arrivals[evaluator] += 1.0
    status["power"] += power[evaluator]
    status["square"] += power[evaluator] * power[evaluator]
    return smaller(power[evaluator] * status["power"] / status["square"], 1.0)


@inlined
def _draw_scores(posterior: Posterior, narrowing: float, drawn: Floats, stream: Stream) -> None:
    fill_lanes(drawn, 0.0)
    add_multiple(drawn, 1.0, posterior.scores, 0, drawn.size)
    for k in range(len(posterior.root)):
        add_multiple(drawn, narrowing * normal(stream), posterior.root[k], 0, k + 1)


@inlined
def _draw_lead(
    pairs: Floats, drawn: Floats, i: int, j: int, narrowing: float, stream: Stream
) -> float:
    """x[i,j] given the drawn scores: λ·(s̃[i] − s̃[j] + τ²b) + κτ√λ·N(0, 1)."""
    pair = pair_index(i, j)
    shrinkage, pull = pairs[SHRINKAGE, pair], pairs[PULL, pair] * (1.0 if i < j else -1.0)
    noise = narrowing * TAU * math.sqrt(shrinkage) * normal(stream)
    return shrinkage * (drawn[i] - drawn[j] + pull) + noise


@inlined
def _lead(pairs: Floats, i: int, j: int) -> float:
    return pairs[LOG_ODDS, pair_index(i, j)] * (1.0 if i < j else -1.0)


@inlined
def _copeland_winner(rule: Thompson, menu: Menu, narrowing: float, stream: Stream) -> int:
    _draw_scores(rule.posterior, narrowing, rule.drawn, stream)
    fill_lanes(rule.values, 0.0)
    for place in range(menu.arms.size):
        i = menu.arms[place]
        for j in menu.arms[:place]:
            won = _draw_lead(rule.posterior.pairs, rule.drawn, i, j, narrowing, stream) > 0.0
            rule.values[i if won else j] += 1.0
    return pick_best(rule.values, menu.penalty, stream)


@implements(reset_rule, Thompson)
def _reset(rule: Thompson, estimates: Estimates, stream: Stream) -> None:
    fill_lanes(rule.arrivals, 0.0)
    rule.status[0]["fresh"] = False


@implements(choose, Thompson)
def _choose(
    rule: Thompson, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    posterior, pairs, values = rule.posterior, rule.posterior.pairs, rule.values
    narrowing = _narrowing(rule, evaluator)
    if posterior.cyclic[0]:
        leader = _copeland_winner(rule, menu, narrowing, stream)
    else:
        leader = pick_best(posterior.merit, menu.penalty, stream)
    # An evaluator whom we already know well can say little more about the crowd's sign.
    news = smaller(
        posterior.evaluators[DOUBT, evaluator] / (posterior.crowd[MEAN_DOUBT] + 1e-300), 1.0
    )
    tests_sign = uniform(stream) < rule.status[0]["sign_risk"] * news
    if not tests_sign:
        _draw_scores(posterior, narrowing, rule.drawn, stream)
    for arm in menu.arms:
        if arm == leader:
            values[arm] = SHUT if tests_sign or menu.distinct else 0.0
        elif tests_sign:
            values[arm] = _lead(pairs, leader, arm)
        else:
            values[arm] = _draw_lead(pairs, rule.drawn, arm, leader, narrowing, stream)
            if posterior.cyclic[0] and _lead(pairs, arm, leader) > posterior.crowd[
                SURE
            ] * math.sqrt(pairs[VARIANCE, pair_index(arm, leader)]):
                values[arm] -= 1e6  # a settled loss teaches nothing
    return leader, pick_best(values, menu.penalty, stream)


@implements(notice, Thompson)
def _notice(rule: Thompson, estimates: Estimates, vote: Vote, changed: int) -> None:
    if changed == ALL_PAIRS:
        rule.status[0]["fresh"] = False


@implements(rate_arms, Thompson)
def _rate(rule: Thompson, estimates: Estimates, merit: Floats) -> None:
    for arm in range(estimates.arms):
        merit[arm] = rule.posterior.merit[arm]


RULE = Rule(_build, saved=("arrivals",), nanoseconds=(50, 25), needs_estimator="scores")
