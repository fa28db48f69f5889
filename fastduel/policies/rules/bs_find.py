"""The rule of bs-find: bs-ts with two different arms in every round, and a stop.

After a refit, with l the leader, x and V a pair's log-odds and their variance, and z the evidence
that the crowd beats chance, it stops when

    Σ over j of Φ(−(x[l,j] + 4ε) / √V[l,j]) + Φ(−|z|) < δ

>>> agent = fd.Agent("bs-find:epsilon=0.1", arms=["a", "b", "c"])
>>> agent.done, agent.answer
(False, None)
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import ALL_PAIRS, Estimates
from fastduel.estimators.scoring.posterior import VARIANCE
from fastduel.kernels.gaussian import normal_cdf
from fastduel.kernels.jit import implements
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream
from fastduel.policies.rule import Menu, Vote, choose, notice, notice_fading, rate_arms, reset_rule
from fastduel.policies.rules import thompson
from fastduel.policies.rules.thompson import Thompson
from fastduel.policies.stopping import has_enough, with_stopping
from fastduel.policies.tolerances import DELTA, EPSILON
from fastduel.support.arrays import Floats
from fastduel.support.sizes import Sizes


class Finder(NamedTuple):
    sampler: Thompson
    epsilon: float
    delta: float


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Finder:
    sampler = thompson.RULE.build(sizes, options, estimator)
    return Finder(sampler, options["epsilon"], options["delta"])


@implements(reset_rule, Finder)
def _reset(rule: Finder, estimates: Estimates, stream: Stream) -> None:
    reset_rule(rule.sampler, estimates, stream)


@implements(choose, Finder)
def _choose(
    rule: Finder, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    distinct = Menu(menu.arms, menu.penalty, True)
    return choose(rule.sampler, estimates, distinct, evaluator, t, stream)


@implements(notice, Finder)
def _notice(rule: Finder, estimates: Estimates, vote: Vote, changed: int) -> None:
    notice(rule.sampler, estimates, vote, changed)


@implements(notice_fading, Finder)
def _notice_fading(rule: Finder, estimates: Estimates, factor: float) -> None:
    notice_fading(rule.sampler, estimates, factor)


@implements(rate_arms, Finder)
def _rate(rule: Finder, estimates: Estimates, merit: Floats) -> None:
    rate_arms(rule.sampler, estimates, merit)


@implements(has_enough, Finder)
def _has_enough(rule: Finder, estimates: Estimates, t: int, changed: int) -> bool:
    if changed != ALL_PAIRS:
        return False
    posterior = rule.sampler.posterior
    leader = int(posterior.merit[: estimates.arms].argmax())
    risk = normal_cdf(-posterior.crowd[0]["sign_evidence"])
    for arm in range(estimates.arms):
        if arm != leader:
            lead = thompson.lead_over(posterior.pairs, leader, arm) + 4.0 * rule.epsilon
            risk += normal_cdf(
                -lead / math.sqrt(posterior.pairs[VARIANCE, pair_index(leader, arm)])
            )
    return risk < rule.delta


RULE = with_stopping(
    dataclasses.replace(
        thompson.RULE, build=_build, options=(EPSILON, DELTA), saved=("sampler.arrivals",)
    ),
    "unbeaten",
)
