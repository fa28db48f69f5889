"""Relative confidence sampling (Zoghi, Whiteson, de Rijke and Munos, WSDM 2014).

Draw every pair's preference. The champion is the arm that beats all others in the draw, or else
the arm that has been champion least often. The opponent has the largest U[j,c].

>>> results = fd.simulate(fd.BradleyTerry(5), "rcs:cap=2", horizon=200, replicates=2)
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import Estimates, scale_at
from fastduel.estimators.fading import faded
from fastduel.kernels.choice import pick_best
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import padded
from fastduel.kernels.random import Stream, failures, uniform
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
    reset_rule,
)
from fastduel.policies.rules.parts.coins import (
    COINS_SAVED,
    Coins,
    any_upset,
    first_upset,
    new_coins,
    reset_coins,
    update_coin,
    wins_draw,
)
from fastduel.policies.rules.parts.opponents import (
    Opponents,
    new_opponents,
    pick_opponent,
    reset_opponents,
    rounds_unopposed,
    update_opponents,
)
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes


class Rcs(NamedTuple):
    coins: Coins
    rested: Floats  # minus the times that each arm has been champion
    opponents: Opponents


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Rcs:
    opponents = new_opponents(sizes, options["cap"])
    return Rcs(new_coins(sizes), buffer(padded(sizes.arms)), opponents)


@inlined
def _winner_of_draw(coins: Coins, estimates: Estimates, menu: Menu, stream: Stream) -> int:
    """Return the arm that beats all others, or −1. Only a knockout's survivor can be that arm."""
    survivor, ousted = menu.arms[0], -1
    for place in range(1, menu.arms.size):
        arm = menu.arms[place]
        if wins_draw(coins, estimates, arm, survivor, stream):
            survivor, ousted = arm, survivor
    for arm in menu.arms:
        if arm == survivor:
            break
        if arm != ousted and not wins_draw(coins, estimates, survivor, arm, stream):
            return -1
    return survivor


@implements(reset_rule, Rcs)
def _reset(rule: Rcs, estimates: Estimates, stream: Stream) -> None:
    reset_coins(rule.coins, estimates)
    fill(rule.rested, 0.0)
    reset_opponents(rule.opponents)


@implements(choose, Rcs)
def _choose(
    rule: Rcs, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    champion = _winner_of_draw(rule.coins, estimates, menu, stream)
    rule.coins.upset[0]["champion"] = -1
    if champion < 0:
        champion = pick_best(rule.rested, menu.penalty, stream)
    rule.rested[champion] -= 1.0
    scale = scale_at(estimates, t)
    return champion, pick_opponent(rule.opponents, estimates, menu, champion, scale, stream)


@implements(notice, Rcs)
def _notice(rule: Rcs, estimates: Estimates, vote: Vote, changed: int) -> None:
    update_coin(rule.coins, estimates, vote)
    update_opponents(rule.opponents, estimates, vote, changed)


@implements(notice_fading, Rcs)
def _notice_fading(rule: Rcs, estimates: Estimates, factor: float) -> None:
    reset_opponents(rule.opponents)
    for arm in range(estimates.arms):
        rule.rested[arm] = -faded(-rule.rested[arm], factor)


@implements(idle_rounds, Rcs)
def _idle(rule: Rcs, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream) -> int:
    """While the arm is its own opponent, idle until it loses a draw."""
    rounds, upset = rounds_unopposed(rule.opponents, estimates, stretch), rule.coins.upset[0]
    if rounds <= 0:
        return rounds
    chance = any_upset(rule.coins, estimates, stretch.arm)
    wait = failures(stream, chance)
    if wait < rounds:
        rounds, upset["champion"] = int(wait), stretch.arm
        upset["arm"] = first_upset(rule.coins.upsets, chance * uniform(stream))
    rule.rested[stretch.arm] -= rounds
    return rounds


RULE = Rule(
    _build,
    (CAP, SKIP),
    (*COINS_SAVED, "rested"),
    nanoseconds=(50, 10),
    duels=(1, 0.4),
    reads_evidence=True,
    forgets=True,
)
