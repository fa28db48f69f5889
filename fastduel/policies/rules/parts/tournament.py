"""Find who beats most others in one draw of all the pairs, as double Thompson sampling does.

An arm's coins are tossed 16 at a time. A coin's luck is a hash of its two arms, so that both see
the same toss. Pairs that need a real draw wait, and an arm is dropped once it has lost too many.
"""

from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import ALL_PAIRS, Estimates
from fastduel.kernels.choice import SHUT
from fastduel.kernels.filling import fill, fill_lanes
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    at_least,
    count_bits,
    hashed,
    known_index,
    load,
    padded,
    splat,
)
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, bits_at, next_bits
from fastduel.policies.rule import Menu, Vote
from fastduel.policies.rules.parts.coins import Coins, coin_chance, known_chance, wins_real_draw
from fastduel.support.arrays import Floats, Ints, Record, buffer, record
from fastduel.support.sizes import Sizes


class Tournament(NamedTuple):
    chances: Floats  # [i, j]: that the lower of the two wins; −1 for a real draw, −∞ for no pair
    marks: Any  # by arm: a random word
    losses: Ints  # in real draws
    drawn_in: Ints  # by pair: the last tournament with a real draw of it
    drawn_winner: Ints
    key: Any  # of the coins' luck
    wins: Floats  # by arm, less a constant; SHUT for one that was dropped
    status: Record  # the `count` of tournaments, and the arm whose `chances` hold an upset


def new_tournament(sizes: Sizes) -> Tournament:
    width = padded(sizes.arms)
    return Tournament(
        chances=buffer((sizes.arms, width)),
        marks=buffer(width, np.uint64),
        losses=buffer(sizes.arms, np.int64),
        drawn_in=buffer(sizes.pairs, np.int64),
        drawn_winner=buffer(sizes.pairs, np.int64),
        key=buffer(1, np.uint64),
        wins=buffer(width),
        status=record(count=int, fresh=bool, upset_arm=int),
    )


@inlined
def reset_tournament(tournament: Tournament) -> None:
    tournament.status[0]["fresh"], tournament.status[0]["upset_arm"] = False, -1
    fill_lanes(tournament.chances, -np.inf)
    for arm in range(tournament.marks.size):
        tournament.marks[arm] = bits_at(np.uint64(0), arm)


@inlined
def update_tournament(
    tournament: Tournament, coins: Coins, estimates: Estimates, vote: Vote, changed: int
) -> None:
    low, high = min(vote.first, vote.second), max(vote.first, vote.second)
    chance = known_chance(coins, estimates, low, high)
    tournament.chances[low, high] = tournament.chances[high, low] = chance
    if changed == ALL_PAIRS:
        tournament.status[0]["fresh"] = False


@inlined
def _refresh(tournament: Tournament, coins: Coins, estimates: Estimates) -> None:
    """Bring `chances` up to date. An upset changes the coins of one arm for one round."""
    status, upset_arm = tournament.status[0], coins.upset[0]["champion"]
    if not status["fresh"] or upset_arm >= 0 or status["upset_arm"] >= 0:
        for arm in range(estimates.arms):
            is_upset = arm == upset_arm or arm == status["upset_arm"]
            if status["fresh"] and not is_upset:
                continue
            for other in range(estimates.arms if is_upset else arm):
                if other != arm:
                    chance = coin_chance(coins, estimates, min(arm, other), max(arm, other))
                    tournament.chances[arm, other] = tournament.chances[other, arm] = chance
        status["fresh"], status["upset_arm"] = True, upset_arm


@inlined
def _coins_lost_from(tournament: Tournament, menu: Menu, arm: int, start: int) -> int:
    """Return a bit for each of the 16 arms from `start`, set where `arm` loses their coin."""
    chances = add(load(tournament.chances[arm], start), load(menu.penalty, start))
    luck = hashed(tournament.marks, start, tournament.key[0] + tournament.marks[arm])
    is_higher = (1 << min(max(arm - start, 0), LANES)) - 1
    return (at_least(luck, chances) ^ is_higher) & at_least(chances, splat(-0.5))


@inlined
def _lost_coins(tournament: Tournament, menu: Menu, arm: int) -> int:
    lost = 0
    for start in range(0, menu.penalty.size, LANES):
        lost += count_bits(_coins_lost_from(tournament, menu, arm, start))
    return lost


@inlined
def _lost_in_all(
    tournament: Tournament,
    estimates: Estimates,
    menu: Menu,
    arm: int,
    lost: int,
    fewest: int,
    stream: Stream,
) -> int:
    """Add the arm's real draws to `lost`, and stop once that is more than `fewest`."""
    draw = tournament.status[0]["count"]
    for start in range(0, menu.penalty.size, LANES):
        chances = add(load(tournament.chances[arm], start), load(menu.penalty, start))
        waiting = at_least(chances, splat(-1.5)) & ~at_least(chances, splat(-0.5))
        while waiting and lost <= fewest:
            other = known_index(start + count_bits((waiting & -waiting) - 1))  # its lowest bit
            waiting &= waiting - 1
            if tournament.drawn_in[pair_index(arm, other)] != draw:
                tournament.drawn_in[pair_index(arm, other)] = draw
                won = wins_real_draw(estimates, arm, other, stream)
                tournament.drawn_winner[pair_index(arm, other)] = arm if won else other
                tournament.losses[other if won else arm] += 1
                if not won:
                    lost += 1
    return lost


@inlined
def hold_tournament(
    tournament: Tournament,
    coins: Coins,
    estimates: Estimates,
    menu: Menu,
    entrants: Ints,
    favourite: int,
    stream: Stream,
) -> None:
    """Fill `wins` for the entrants, against the whole menu. A good favourite saves draws."""
    _refresh(tournament, coins, estimates)
    tournament.status[0]["count"] += 1
    tournament.key[0], fewest, first, count = next_bits(stream), estimates.arms, 0, entrants.size
    fill(tournament.losses, 0)
    fill_lanes(tournament.wins, SHUT)
    for place in range(count):
        if entrants[place] == favourite:
            first = place
    for step in range(first, first + count):
        arm = known_index(entrants[step if step < count else step - count])
        lost = tournament.losses[arm] + _lost_coins(tournament, menu, arm)
        lost = _lost_in_all(tournament, estimates, menu, arm, lost, fewest, stream)
        fewest = min(lost, fewest)
        tournament.wins[arm] = -lost


@inlined
def finish_tournament(
    tournament: Tournament, estimates: Estimates, menu: Menu, stream: Stream
) -> None:
    """Make the draws that were spared, and leave every arm's defeats in `losses`."""
    for arm in menu.arms:
        _lost_in_all(tournament, estimates, menu, arm, 0, estimates.arms, stream)
        tournament.losses[arm] += _lost_coins(tournament, menu, arm)


@inlined
def lost_to(tournament: Tournament, menu: Menu, arm: int, other: int) -> bool:
    """Return whether `arm` lost to `other` in a finished tournament."""
    if tournament.chances[arm, other] < -0.5:
        return tournament.drawn_winner[pair_index(arm, other)] == other
    return (_coins_lost_from(tournament, menu, arm, other & -LANES) >> (other % LANES)) & 1 == 1
