"""Double Thompson sampling (Wu and Liu, NeurIPS 2016).

Of the arms with the most U[i,j] > ½, the champion c beats most arms in a draw. The opponent has
the largest fresh draw against c among the j with L[j,c] ≤ ½, where c itself counts as ½.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates, scale_at
from fastduel.kernels.choice import SHUT, fill, fill_lanes, pick_best, pick_other
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import known_index, padded
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, uniform
from fastduel.policies.coins import (
    COINS_SAVED,
    Coins,
    draw_preference,
    known_chance,
    new_coins,
    reset_coins,
    update_coin,
    wins_draw,
)
from fastduel.policies.contenders import (
    Contenders,
    list_contenders,
    new_contenders,
    reset_contenders,
    update_contenders,
)
from fastduel.policies.rule import CAP, Menu, Rule, Vote, choose, notice, reset_rule
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes


class Dts(NamedTuple):
    contenders: Contenders
    coins: Coins
    favourite: Ints  # the last champion
    losses: Ints
    drawn_in: Ints  # by pair: the last draw that included it; the last entry counts the draws
    hopefuls: Ints
    values: Floats


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Dts:
    return Dts(
        contenders=new_contenders(sizes),
        coins=new_coins(sizes),
        favourite=buffer(1, np.int64),
        losses=buffer(sizes.arms, np.int64),
        drawn_in=buffer(sizes.pairs + 1, np.int64),
        hopefuls=buffer(sizes.arms, np.int64),
        values=buffer(padded(sizes.arms)),
    )


@inlined
def _best_in_draw(rule: Dts, estimates: Estimates, menu: Menu, count: int, stream: Stream) -> int:
    """Pairs are drawn on demand, and an arm is dropped once it has lost more than another did."""
    contenders, losses, drawn_in = rule.contenders.arms, rule.losses, rule.drawn_in
    drawn_in[-1] += 1
    draw, fewest, start = drawn_in[-1], estimates.arms, 0
    fill(losses, 0)
    fill_lanes(rule.values, SHUT)
    for place in range(count):
        start += place * (contenders[place] == rule.favourite[0])
    for step in range(start, start + count):
        arm = known_index(contenders[step if step < count else step - count])
        lost = losses[arm]
        for offered in menu.arms:
            if lost > fewest:
                break
            other = known_index(offered)
            if other != arm and drawn_in[pair_index(arm, other)] != draw:
                drawn_in[pair_index(arm, other)] = draw
                won = wins_draw(rule.coins, estimates, arm, other, stream)
                losses[other] += won
                lost += not won
        fewest = lost if lost < fewest else fewest
        rule.values[arm] = -lost
    rule.favourite[0] = pick_best(rule.values, menu.penalty, stream)
    return rule.favourite[0]


@inlined
def _best_rival(
    rule: Dts, estimates: Estimates, menu: Menu, champion: int, scale: float, stream: Stream
) -> int:
    """A draw below ½ cannot win, so coins sift the arms; a lone hopeful needs no draw."""
    count, release = 0, rule.contenders.release[champion]
    for offered in menu.arms:
        arm = known_index(offered)
        if arm != champion and release[arm] <= scale:
            chance = _sifting_chance(rule.coins, menu, arm, champion)
            rule.hopefuls[count] = arm
            count += chance < 0.0 or uniform(stream) < chance
    rival, most = champion, -1.0 if menu.distinct else 0.5
    for place in range(count):
        arm = rule.hopefuls[place]
        sifted = _sifting_chance(rule.coins, menu, arm, champion) >= 0.0
        if sifted and count == 1:
            return arm
        draw = draw_preference(estimates, arm, champion, stream)
        while sifted and draw <= 0.5:
            draw = draw_preference(estimates, arm, champion, stream)
        if draw > most:
            rival, most = arm, draw
    if menu.distinct and count == 0:
        return pick_other(stream, menu.arms, menu.arms.size, champion)
    return rival


@inlined
def _sifting_chance(coins: Coins, menu: Menu, arm: int, champion: int) -> float:
    """The chance of a draw above ½, or −1 if unknown or too small to redraw until it holds."""
    chance = known_chance(coins, arm, champion)
    return chance if chance > 1e-6 and not menu.distinct else -1.0


@implements(reset_rule, Dts)
def _reset(rule: Dts, estimates: Estimates, stream: Stream) -> None:
    reset_contenders(rule.contenders)
    reset_coins(rule.coins, estimates)
    rule.favourite[0] = -1


@implements(choose, Dts)
def _choose(
    rule: Dts, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    contenders, scale = rule.contenders, scale_at(estimates, t)
    count = list_contenders(contenders, estimates, menu, scale)
    champion = contenders.arms[0]
    if count > 1:
        champion = _best_in_draw(rule, estimates, menu, count, stream)
    return champion, _best_rival(rule, estimates, menu, champion, scale, stream)


@implements(notice, Dts)
def _notice(rule: Dts, estimates: Estimates, vote: Vote, changed: int) -> None:
    update_contenders(rule.contenders, estimates, vote.first, vote.second, changed)
    update_coin(rule.coins, estimates, vote)


RULE = Rule(_build, (CAP,), (*COINS_SAVED, "favourite"), nanoseconds=(0, 40), reads_evidence=True)
