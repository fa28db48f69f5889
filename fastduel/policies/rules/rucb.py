"""Relative UCB (Zoghi, Whiteson, Munos and de Rijke, ICML 2014).

Candidates are the arms c with U[c,j] ≥ ½ for all j. A lone candidate is remembered, and gets half
the picks for as long as it stays a candidate. The opponent has the largest U[j,c].

>>> results = fd.simulate(fd.BradleyTerry(5), "rucb:cap=2", horizon=200, replicates=2)
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates, scale_at
from fastduel.kernels.choice import pick_other
from fastduel.kernels.jit import implements
from fastduel.kernels.random import Stream, below, uniform
from fastduel.policies.rule import (
    CAP,
    SKIP,
    IdleStretch,
    Menu,
    Rule,
    Vote,
    choose,
    idle_rounds,
    notice,
    notice_fading,
    on_menu,
    reset_rule,
)
from fastduel.policies.rules.parts.contenders import (
    Contenders,
    list_contenders,
    new_contenders,
    reset_contenders,
    update_contenders,
)
from fastduel.policies.rules.parts.opponents import (
    Opponents,
    new_opponents,
    pick_opponent,
    reset_opponents,
    rounds_unopposed,
    update_opponents,
)
from fastduel.support.arrays import Ints, buffer
from fastduel.support.sizes import Sizes


class Rucb(NamedTuple):
    contenders: Contenders
    remembered: Ints  # one arm, or −1
    opponents: Opponents


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Rucb:
    return Rucb(new_contenders(sizes), buffer(1, np.int64), new_opponents(sizes, options["cap"]))


@implements(reset_rule, Rucb)
def _reset(rule: Rucb, estimates: Estimates, stream: Stream) -> None:
    reset_contenders(rule.contenders)
    rule.remembered[0] = -1
    reset_opponents(rule.opponents)


@implements(choose, Rucb)
def _choose(
    rule: Rucb, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    contenders, scale, remembered = rule.contenders, scale_at(estimates, t), rule.remembered[0]
    count = list_contenders(contenders, estimates, menu, scale)
    if remembered >= 0 and (contenders.losses[remembered] > 0 or not on_menu(menu, remembered)):
        remembered = -1
    if contenders.status[0]["fewest"] > 0:
        champion = menu.arms[below(stream, menu.arms.size)]
    elif count == 1:
        champion = remembered = contenders.arms[0]
    elif remembered < 0:
        champion = contenders.arms[below(stream, count)]
    else:
        other = pick_other(stream, contenders.arms, count, remembered)
        champion = remembered if uniform(stream) < 0.5 else other
    if menu.arms.size == estimates.arms:
        rule.remembered[0] = remembered
    return champion, pick_opponent(rule.opponents, estimates, menu, champion, scale, stream)


@implements(notice, Rucb)
def _notice(rule: Rucb, estimates: Estimates, vote: Vote, changed: int) -> None:
    update_contenders(rule.contenders, estimates, vote.first, vote.second, changed)
    update_opponents(rule.opponents, estimates, vote, changed)


@implements(notice_fading, Rucb)
def _notice_fading(rule: Rucb, estimates: Estimates, factor: float) -> None:
    reset_contenders(rule.contenders)
    reset_opponents(rule.opponents)


@implements(idle_rounds, Rucb)
def _idle(
    rule: Rucb, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream
) -> int:
    """Idle while no other arm may beat this one, which makes it the lone candidate too."""
    rounds = rounds_unopposed(rule.opponents, estimates, stretch)
    if rounds > 0:
        rule.remembered[0] = stretch.arm
    return rounds


RULE = Rule(
    _build, (CAP, SKIP), saved=("remembered",), nanoseconds=(45, 2), duels=(1.3, 0.6), forgets=True
)
