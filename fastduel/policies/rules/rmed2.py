"""RMED2 (Komiyama, Honda, Kashima and Nakagawa, COLT 2015), for Condorcet regret.

It is RMED1, but an arm l meets its cheapest eliminator e, the j that beats it with the least

    max(p̂[b,l] + p̂[b,j] − 1, 0.01) / d(p̂[l,j]),    where d(p) = KL(p, ½)

With g = ln(ln t + 0.01), each pair first gets `forced`·g duels, and l still meets the likeliest
winner b while N[l,b] ≤ N[l,e]/g.

>>> results = fd.simulate(fd.Intransitive(5), "rmed2:forced=2", horizon=200, replicates=2)
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates, scale_at
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import larger, smaller
from fastduel.policies.accessors import divergence, evidence, preference
from fastduel.policies.rule import SKIP, Menu, on_menu, reset_rule
from fastduel.policies.rules import rmed1
from fastduel.policies.rules.parts.forced import FORCED, forced_pair, least_evidence
from fastduel.policies.rules.rmed1 import (
    Rmed,
    new_rmed,
    plan_rests_until,
    planned_opponent,
    planned_pair,
)
from fastduel.support.arrays import Ints, buffer
from fastduel.support.sizes import Sizes


class Eliminators(NamedTuple):
    forced: float
    log_horizon: float  # 0, unless the horizon is fixed
    fixed: Ints  # by arm, once forced play has ended under a fixed horizon; else −1


def new_rmed2(sizes: Sizes, forced: float, log_horizon: float = 0.0) -> Rmed:
    return new_rmed(sizes, Eliminators(forced, log_horizon, buffer(sizes.arms, np.int64)))


@inlined
def _log_log(log_round: float) -> float:
    return math.log(log_round + 0.01)


@inlined
def _cheapest_eliminator(estimates: Estimates, menu: Menu, arm: int, best: int) -> int:
    found, least = best, math.inf
    for other in menu.arms:
        p = preference(estimates, arm, other)
        if p < 0.5:
            regret = preference(estimates, best, arm) + preference(estimates, best, other) - 1.0
            price = larger(regret, 0.01) / larger(divergence(p), 1e-30)
            if price < least:
                found, least = other, price
    return found


@implements(reset_rule, Eliminators)
def _reset(plan: Eliminators, estimates: Estimates, stream: Stream) -> None:
    fill(plan.fixed, -1)


@implements(planned_pair, Eliminators)
def _pair(
    plan: Eliminators, estimates: Estimates, menu: Menu, t: int, stream: Stream
) -> tuple[int, int]:
    log_round = plan.log_horizon if plan.log_horizon > 0.0 else scale_at(estimates, t) ** 2
    return forced_pair(estimates, menu.arms, plan.forced * _log_log(log_round), 0.0, stream)


@implements(planned_opponent, Eliminators)
def _opponent(
    plan: Eliminators, estimates: Estimates, menu: Menu, arm: int, best: int, t: int
) -> int:
    if plan.log_horizon > 0.0 and plan.fixed[arm] < 0:
        for offered in menu.arms:
            plan.fixed[offered] = _cheapest_eliminator(estimates, menu, offered, best)
    rival = plan.fixed[arm]
    if rival < 0 or not on_menu(menu, rival):
        rival = _cheapest_eliminator(estimates, menu, arm, best)
    if rival != best and arm != best and preference(estimates, arm, best) <= 0.5:
        g = _log_log(scale_at(estimates, t) ** 2)
        if g * evidence(estimates, arm, best) <= evidence(estimates, arm, rival):
            return best
    return rival if rival != arm and preference(estimates, arm, rival) <= 0.5 else -1


@implements(plan_rests_until, Eliminators)
def _rests(plan: Eliminators, estimates: Estimates) -> float:
    enough = least_evidence(estimates) / (plan.forced + 1e-300)
    log_round = math.exp(smaller(enough, 5.0)) - 0.01
    if plan.log_horizon == 0.0:
        return log_round
    return math.inf if plan.log_horizon <= log_round else 0.0


RULE = dataclasses.replace(
    rmed1.RULE,
    build=lambda sizes, options, estimator: new_rmed2(sizes, options["forced"]),
    options=(FORCED, SKIP),
    saved=(*rmed1.RULE.saved, "plan.fixed"),
    nanoseconds=(60, 12),
)
