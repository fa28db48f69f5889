"""The rule of bs-ts: the leader meets the arm that beats it most in a posterior draw.

`parts/narrowing.py` has the draw's narrowing κ, and the chance of a duel that tests the sign.

With κ = 1, the sign's risk plus each rival's chance of a positive draw bounds the chance of a duel.
To skip, rounds are proposed at that rate, and thinned to the true one.

>>> results = fd.simulate(fd.BradleyTerry(5), "bs-ts:trusted=0", horizon=200, replicates=2)
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import ALL_PAIRS, Estimates
from fastduel.estimators.scoring.posterior import LOG_ODDS, PULL, SHRINKAGE, VARIANCE, Posterior
from fastduel.kernels.choice import SHUT, pick_best
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.gaussian import add_multiple, normal_cdf
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import padded
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, failures, normal, normal_above, uniform
from fastduel.policies.rule import (
    SKIP,
    IdleStretch,
    Menu,
    Rule,
    Vote,
    choose,
    idle_rounds,
    notice,
    notice_fading,
    rate_arms,
    reset_rule,
)
from fastduel.policies.rules.parts.narrowing import (
    STATUS,
    clear_arrivals,
    narrowing_for,
    next_counted,
    refresh,
    sign_chance_of,
)
from fastduel.policies.rules.parts.picking import place_at
from fastduel.support.arrays import Floats, Record, buffer, record
from fastduel.support.sizes import Sizes


class Thompson(NamedTuple):
    posterior: Posterior
    arrivals: Floats
    drawn: Floats  # scores
    values: Floats
    status: Record
    covariance: Floats  # of the scores, below the diagonal
    upsets: Floats  # by arm: its chance of a positive draw against the leader, with κ = 1


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Thompson:
    return Thompson(
        posterior=estimator.posterior,
        arrivals=buffer(padded(sizes.evaluators)),
        drawn=buffer(padded(sizes.arms)),
        values=buffer(padded(sizes.arms)),
        status=record(**STATUS, leader=int, bound=float, proposed=bool),
        covariance=estimator.covariance,
        upsets=buffer(sizes.arms),
    )


@inlined
def _refresh(rule: Thompson) -> None:
    if not rule.status[0]["fresh"]:
        rule.status[0]["leader"] = -1
    refresh(rule)


@inlined
def _draw_scores(posterior: Posterior, narrowing: float, drawn: Floats, stream: Stream) -> None:
    fill_lanes(drawn, 0.0)
    add_multiple(drawn, 1.0, posterior.scores, 0, drawn.size)
    for k in range(len(posterior.root)):
        add_multiple(drawn, narrowing * normal(stream), posterior.root[k], 0, k + 1)


@inlined
def _draw_lead(
    posterior: Posterior, drawn: Floats, i: int, j: int, narrowing: float, stream: Stream
) -> float:
    """Draw x[i,j], given the drawn scores, as λ·(s̃[i] − s̃[j] + τ²b) + κτ√λ·N(0, 1)."""
    pairs, pair = posterior.pairs, pair_index(i, j)
    shrinkage, pull = pairs[SHRINKAGE, pair], pairs[PULL, pair] * (1.0 if i < j else -1.0)
    noise = narrowing * posterior.tau * math.sqrt(shrinkage) * normal(stream)
    return shrinkage * (drawn[i] - drawn[j] + pull) + noise


@inlined
def lead_over(pairs: Floats, i: int, j: int) -> float:
    return pairs[LOG_ODDS, pair_index(i, j)] * (1.0 if i < j else -1.0)


@inlined
def _upset_chance(pairs: Floats, i: int, j: int, narrowing: float) -> float:
    """Return the chance that i's drawn lead over j is positive."""
    spread = narrowing * math.sqrt(pairs[VARIANCE, pair_index(i, j)])
    return normal_cdf(lead_over(pairs, i, j) / spread)


@inlined
def _is_settled(posterior: Posterior, i: int, j: int) -> bool:
    spread = math.sqrt(posterior.pairs[VARIANCE, pair_index(i, j)])
    return lead_over(posterior.pairs, i, j) > posterior.crowd[0]["sure_lead"] * spread


@inlined
def _copeland_winner(rule: Thompson, menu: Menu, narrowing: float, stream: Stream) -> int:
    _draw_scores(rule.posterior, narrowing, rule.drawn, stream)
    fill_lanes(rule.values, 0.0)
    for place in range(menu.arms.size):
        i = menu.arms[place]
        for j in menu.arms[:place]:
            won = _draw_lead(rule.posterior, rule.drawn, i, j, narrowing, stream) > 0.0
            rule.values[i if won else j] += 1.0
    return pick_best(rule.values, menu.penalty, stream)


@inlined
def _covariance(rule: Thompson, i: int, j: int) -> float:
    return rule.covariance[max(i, j), min(i, j)]


@inlined
def _condition_on_upset(
    rule: Thompson, leader: int, rival: int, narrowing: float, stream: Stream
) -> int:
    """Turn the drawn leads into a draw given that the rival's is positive, and count such leads."""
    pairs, values, pair = rule.posterior.pairs, rule.values, pair_index(rival, leader)
    mean, sd = lead_over(pairs, rival, leader), narrowing * math.sqrt(pairs[VARIANCE, pair])
    lead = mean + sd * normal_above(stream, -mean / sd)
    slope = (lead - values[rival]) * pairs[SHRINKAGE, pair] / pairs[VARIANCE, pair]
    common = _covariance(rule, leader, leader) - _covariance(rule, leader, rival)
    values[rival], positive = lead, 1
    for arm in range(rule.upsets.size):
        if arm != leader and arm != rival:
            shared = common + _covariance(rule, arm, rival) - _covariance(rule, arm, leader)
            values[arm] += slope * shared * pairs[SHRINKAGE, pair_index(arm, leader)]
            if values[arm] > 0.0:
                positive += 1
    return positive


@implements(reset_rule, Thompson)
def _reset(rule: Thompson, estimates: Estimates, stream: Stream) -> None:
    clear_arrivals(rule)
    rule.status[0]["proposed"] = False


@implements(choose, Thompson)
def _choose(
    rule: Thompson, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    posterior, status = rule.posterior, rule.status[0]
    pairs, values = posterior.pairs, rule.values
    _refresh(rule)
    narrowing, risk, forced = narrowing_for(rule, evaluator, t), status["sign_risk"], -1
    if posterior.cyclic[0]:
        leader = _copeland_winner(rule, menu, narrowing, stream)
    else:
        leader = pick_best(posterior.merit, menu.penalty, stream)
    sign_chance = sign_chance_of(rule, evaluator)
    point = uniform(stream)
    if status["proposed"]:
        status["proposed"], point = False, point * status["bound"]
        if sign_chance <= point < risk:
            return leader, leader
        if point >= risk:
            forced = place_at(rule.upsets, point - risk)
            kept = (1.0 - sign_chance) * _upset_chance(pairs, forced, leader, narrowing)
            if uniform(stream) * rule.upsets[forced] >= kept:
                return leader, leader
    tests_sign = point < sign_chance
    if not tests_sign:
        _draw_scores(posterior, narrowing, rule.drawn, stream)
    for arm in menu.arms:
        if arm == leader:
            values[arm] = SHUT if tests_sign or menu.distinct else 0.0
        elif tests_sign:
            values[arm] = lead_over(pairs, leader, arm)
        else:
            values[arm] = _draw_lead(posterior, rule.drawn, arm, leader, narrowing, stream)
            if posterior.cyclic[0] and _is_settled(posterior, arm, leader):
                values[arm] -= 1e6  # a settled loss teaches nothing
    # A draw with n positive leads could have been proposed in n ways.
    if (
        forced >= 0
        and uniform(stream) * _condition_on_upset(rule, leader, forced, narrowing, stream) >= 1.0
    ):
        return leader, leader
    return leader, pick_best(values, menu.penalty, stream)


@implements(idle_rounds, Thompson)
def _idle(
    rule: Thompson, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream
) -> int:
    posterior, status, leader = rule.posterior, rule.status[0], stretch.arm
    _refresh(rule)
    if status["leader"] != leader:
        bound = 1.0 if posterior.cyclic[0] else status["sign_risk"]
        rule.upsets[leader] = 0.0
        for arm in range(estimates.arms):
            if arm != leader:
                rule.upsets[arm] = _upset_chance(posterior.pairs, arm, leader, 1.0)
                may_lead = posterior.merit[arm] > posterior.merit[leader] - 1e-6
                bound += 1.0 if may_lead or rule.upsets[arm] >= 0.5 else rule.upsets[arm]
        status["leader"], status["bound"] = leader, bound
    if status["bound"] >= 1.0:
        return -1
    if status["counted_round"] <= stretch.t:
        status["counted_round"] = next_counted(stretch.t + 1)[0]
    rounds = min(stretch.most, status["counted_round"] - stretch.t - 1)
    wait = failures(stream, status["bound"])
    status["proposed"] = wait < rounds
    return int(wait) if wait < rounds else rounds


@implements(notice, Thompson)
def _notice(rule: Thompson, estimates: Estimates, vote: Vote, changed: int) -> None:
    if changed == ALL_PAIRS:
        rule.status[0]["fresh"] = False


@implements(notice_fading, Thompson)
def _notice_fading(rule: Thompson, estimates: Estimates, factor: float) -> None:
    rule.status[0]["fresh"] = False


@implements(rate_arms, Thompson)
def _rate(rule: Thompson, estimates: Estimates, merit: Floats) -> None:
    for arm in range(estimates.arms):
        merit[arm] = rule.posterior.merit[arm]


RULE = Rule(
    _build,
    (SKIP,),
    saved=("arrivals",),
    nanoseconds=(50, 25),
    duels=(0.25, 0),
    forgets=True,
    needs_estimator=("scores", "known-scores"),
)
