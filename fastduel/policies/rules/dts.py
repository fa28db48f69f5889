"""Double Thompson sampling (Wu and Liu, NeurIPS 2016).

Of the arms with the most U[i,j] > ½, the champion c beats most arms in a draw. The opponent has
the largest fresh draw against c among the j with L[j,c] ≤ ½, where c itself counts as ½. U and L
are p̂'s upper and lower confidence bounds, and a draw is a sample from a pair's Beta posterior.

>>> results = fd.simulate(fd.BradleyTerry(5), "dts:alpha=0.6", horizon=200, replicates=2)
"""

from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates, scale_at
from fastduel.kernels.beta_tail import beta_above_half
from fastduel.kernels.choice import pick_best, pick_other
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import known_index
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
    rounds_before,
)
from fastduel.policies.rules.parts.coins import (
    COINS_SAVED,
    Coins,
    any_upset,
    beta_shapes,
    draw_preference,
    first_upset,
    known_chance,
    new_coins,
    reset_coins,
    update_coin,
    upset_chance,
)
from fastduel.policies.rules.parts.contenders import (
    Contenders,
    list_contenders,
    new_contenders,
    reset_contenders,
    update_contenders,
)
from fastduel.policies.rules.parts.tournament import (
    Tournament,
    hold_tournament,
    new_tournament,
    reset_tournament,
    update_tournament,
)
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes

_TOO_BUSY = 0.5  # so few rounds are surely idle that looking for them does not pay


class AtRandom(NamedTuple):
    """D-TS breaks ties at random. D-TS+ has a class with code of its own for `break_ties`."""

    unused: bool = False  # only the class matters


@method
def break_ties(
    way: Any, tournament: Tournament, estimates: Estimates, menu: Menu, stream: Stream
) -> None:
    """Change `tournament.wins`. Ties that remain are broken at random."""


class Dts(NamedTuple):
    tie_break: Any
    contenders: Contenders
    coins: Coins
    favourite: Ints  # the last champion
    tournament: Tournament
    hopefuls: Ints  # the rivals whose coins beat the champion
    second_upsets: Floats  # by arm: the chance that it beats the idle arm in the rivals' draw
    forced_rival: Ints  # in the next round it is the first to beat the favourite, or −1


def new_dts(sizes: Sizes, tie_break: Any) -> Dts:
    return Dts(
        tie_break=tie_break,
        contenders=new_contenders(sizes),
        coins=new_coins(sizes),
        favourite=buffer(1, np.int64),
        tournament=new_tournament(sizes),
        hopefuls=buffer(sizes.arms, np.int64),
        second_upsets=buffer(sizes.arms),
        forced_rival=buffer(1, np.int64),
    )


@inlined
def _best_rival(
    rule: Dts, estimates: Estimates, menu: Menu, champion: int, scale: float, stream: Stream
) -> int:
    """Return the arm with the largest draw against the champion.

    A draw below ½ cannot win, so coins sift the arms first, and a lone hopeful needs no draw. A
    coin says only whether a draw exceeds ½. Arms before a forced rival have already lost theirs.
    """
    release, forced = rule.contenders.release[champion], rule.forced_rival[0]
    rival, most, count = champion, -1.0 if menu.distinct else 0.5, 0
    for offered in menu.arms:
        arm = known_index(offered)
        # `release` is the sqrt(ln t) from which L[arm, champion] ≤ ½.
        if arm != champion and release[arm] <= scale and arm >= forced:
            chance = 1.0 if arm == forced else known_chance(rule.coins, estimates, arm, champion)
            if chance > -0.5 and not menu.distinct:  # it is −1 where the pair needs a real draw
                if uniform(stream) < chance:
                    rule.hopefuls[count] = arm
                    count += 1
            else:
                draw = draw_preference(estimates, arm, champion, stream)
                if draw > most:
                    rival, most = arm, draw
    if count == 1 and rival == champion:
        return rule.hopefuls[0]
    for arm in rule.hopefuls[:count]:
        draw = beta_above_half(stream, *beta_shapes(estimates, arm, champion))
        if draw > most:
            rival, most = arm, draw
    if menu.distinct and rival == champion:
        return pick_other(stream, menu.arms, menu.arms.size, champion)
    return rival


@implements(reset_rule, Dts)
def _reset(rule: Dts, estimates: Estimates, stream: Stream) -> None:
    reset_contenders(rule.contenders)
    reset_coins(rule.coins, estimates)
    reset_tournament(rule.tournament)
    rule.favourite[0] = rule.forced_rival[0] = -1


@implements(choose, Dts)
def _choose(
    rule: Dts, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    contenders, scale = rule.contenders, scale_at(estimates, t)
    count = list_contenders(contenders, estimates, menu, scale)
    champion = rule.favourite[0] if rule.forced_rival[0] >= 0 else contenders.arms[0]
    if count > 1 and rule.forced_rival[0] < 0:
        tournament, favourite = rule.tournament, rule.favourite[0]
        entrants = contenders.arms[:count]
        hold_tournament(tournament, rule.coins, estimates, menu, entrants, favourite, stream)
        break_ties(rule.tie_break, tournament, estimates, menu, stream)
        champion = rule.favourite[0] = pick_best(tournament.wins, menu.penalty, stream)
    rival = _best_rival(rule, estimates, menu, champion, scale, stream)
    rule.forced_rival[0] = rule.coins.upset[0]["champion"] = -1
    return champion, rival


@implements(idle_rounds, Dts)
def _idle(rule: Dts, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream) -> int:
    """Idle until a bound crosses ½, or the contender loses a coin in either of the two draws.

    The wait for that upset is drawn here, and the upset itself is stored for `_choose` to play.
    """
    contenders, coins, arm = rule.contenders, rule.coins, stretch.arm
    scale = scale_at(estimates, stretch.t + 1)
    count, status = list_contenders(contenders, estimates, menu, scale), contenders.status[0]
    if contenders.losses[arm] > status["fewest"]:
        return -1
    in_first = any_upset(coins, estimates, arm) if count > 1 else 0.0
    if in_first > _TOO_BUSY:
        return -1
    in_second, second_upsets = 0.0, rule.second_upsets
    for other in range(estimates.arms):
        second_upsets[other] = 0.0
        if other != arm and contenders.release[arm, other] <= scale:
            if count == 1:  # otherwise `any_upset` has found it
                upset_chance(coins, estimates, other, arm)
            second_upsets[other] = coins.upsets[other]
            in_second += (1.0 - in_second) * second_upsets[other]
    chance = in_first + (1.0 - in_first) * in_second
    if chance > _TOO_BUSY:
        return -1
    rounds, wait = rounds_before(stretch, status["earliest"] ** 2), failures(stream, chance)
    if wait >= rounds:
        return rounds
    rule.favourite[0] = arm
    if chance * uniform(stream) < in_first:
        coins.upset[0]["champion"] = arm
        coins.upset[0]["arm"] = first_upset(coins.upsets, in_first * uniform(stream))
    else:
        rule.forced_rival[0] = first_upset(second_upsets, in_second * uniform(stream))
    return int(wait)


@implements(notice, Dts)
def _notice(rule: Dts, estimates: Estimates, vote: Vote, changed: int) -> None:
    update_contenders(rule.contenders, estimates, vote.first, vote.second, changed)
    update_coin(rule.coins, estimates, vote)
    update_tournament(rule.tournament, rule.coins, estimates, vote, changed)


@implements(notice_fading, Dts)
def _notice_fading(rule: Dts, estimates: Estimates, factor: float) -> None:
    reset_contenders(rule.contenders)
    reset_tournament(rule.tournament)


RULE = Rule(
    lambda sizes, options, estimator: new_dts(sizes, AtRandom()),
    (CAP, SKIP),
    (*COINS_SAVED, "favourite"),
    nanoseconds=(0, 40),
    duels=(0.6, 0.05),
    reads_evidence=True,
    forgets=True,
)
