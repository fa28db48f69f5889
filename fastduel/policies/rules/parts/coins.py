"""Draw from a pair's posterior, Beta(a, b) = Beta(wins[i,j] + 1, wins[j,i] + 1); wins = p̂·Σ n·w².

Often only the side of ½ matters, which is a coin. For whole counts its chance h(a,b) follows from

    h(a + 1, b) = h(a, b) + g/a,    g(a + 1, b) = g·(a + b)/(2a),    g = 2^−(a+b) / B(a, b)

Other counts need a real draw from the Beta. A rule may skip the rounds in which its champion wins
every coin. In the round after them the champion must lose one, which is called the **upset**.
"""

from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates, evidence, preference
from fastduel.kernels.beta_tail import chance_above_half
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, beta, uniform
from fastduel.kernels.scalars import larger
from fastduel.policies.rule import Vote
from fastduel.support.arrays import Floats, Record, buffer, record
from fastduel.support.sizes import Sizes

COINS_SAVED = ("coins.chance", "coins.step")


class Coins(NamedTuple):
    chance: Floats  # by pair: h, for the lower arm
    step: Floats  # by pair: g, or 0 once the recurrence no longer applies
    upsets: Floats  # by arm: the chance that it beats the idle one
    upset: Record  # in the next draw, `champion` loses to `arm` and beats all before it


def new_coins(sizes: Sizes) -> Coins:
    upset = record(champion=int, arm=int)
    return Coins(buffer(sizes.pairs), buffer(sizes.pairs), buffer(sizes.arms), upset)


@inlined
def reset_coins(coins: Coins, estimates: Estimates) -> None:
    coins.upset[0]["champion"] = -1
    fill(coins.chance, 0.5)
    fill(coins.step, 0.25 if estimates.whole_counts else 0.0)


@inlined
def update_coin(coins: Coins, estimates: Estimates, vote: Vote) -> None:
    pair, first_won = pair_index(vote.first, vote.second), vote.outcome == 1.0
    # A g near underflow could not grow back if the loser recovered.
    if 0.0 < vote.outcome < 1.0 or coins.step[pair] < 1e-250:
        coins.step[pair] = 0.0
        return
    winner, loser = (vote.first, vote.second) if first_won else (vote.second, vote.first)
    votes = evidence(estimates, winner, loser)
    gain = coins.step[pair] / (preference(estimates, winner, loser) * votes)
    coins.chance[pair] += gain if winner < loser else -gain
    coins.step[pair] = gain * 0.5 * (votes + 1.0)


@inlined
def beta_shapes(estimates: Estimates, i: int, j: int) -> tuple[float, float]:
    p, votes = preference(estimates, i, j), evidence(estimates, i, j)
    return 1.0 + p * votes, 1.0 + (1.0 - p) * votes


@inlined
def draw_preference(estimates: Estimates, i: int, j: int, stream: Stream) -> float:
    return beta(stream, *beta_shapes(estimates, i, j))


@inlined
def wins_real_draw(estimates: Estimates, i: int, j: int, stream: Stream) -> bool:
    """Return whether i wins. Many pairs are one-sided, and Beta(1, b) > ½ has chance 2^−b."""
    p = preference(estimates, i, j)
    if p * (1.0 - p) == 0.0:
        return (uniform(stream) < np.exp2(-1.0 - evidence(estimates, i, j))) == (p == 0.0)
    return draw_preference(estimates, i, j, stream) > 0.5


@inlined
def known_chance(coins: Coins, estimates: Estimates, i: int, j: int) -> float:
    """Return the chance that i beats j in a draw, or −1 if the pair needs a real draw."""
    pair = pair_index(i, j)
    chance = 0.5 + (coins.chance[pair] - 0.5) * (1.0 if i < j else -1.0)
    if coins.step[pair] > 0.0:
        return chance
    return 0.5 if estimates.evidence[pair] == 0.0 else -1.0


@inlined
def coin_chance(coins: Coins, estimates: Estimates, i: int, j: int) -> float:
    """Return `known_chance`, or 0 or 1 where this round's upset decides the coin."""
    upset = coins.upset[0]
    if upset["champion"] >= 0:
        if upset["champion"] == i and j <= upset["arm"]:
            return 1.0 if j < upset["arm"] else 0.0
        if upset["champion"] == j and i <= upset["arm"]:
            return 1.0 if i == upset["arm"] else 0.0
    return known_chance(coins, estimates, i, j)


@inlined
def wins_draw(coins: Coins, estimates: Estimates, i: int, j: int, stream: Stream) -> bool:
    """Return whether i beats j in a fresh draw."""
    chance = coin_chance(coins, estimates, i, j)
    if chance > -0.5:
        return uniform(stream) < chance
    return wins_real_draw(estimates, i, j, stream)


@inlined
def upset_chance(coins: Coins, estimates: Estimates, arm: int, champion: int) -> float:
    """Return the chance that `arm` beats the champion in a draw, and keep it in `upsets`."""
    chance = known_chance(coins, estimates, arm, champion)
    if chance < -0.5:
        chance = chance_above_half(*beta_shapes(estimates, arm, champion))
    coins.upsets[arm] = chance = larger(chance, 0.0)
    return chance


@inlined
def any_upset(coins: Coins, estimates: Estimates, champion: int) -> float:
    """Return the chance that the champion loses some draw, 1 − Π(1 − upsets[arm])."""
    some = coins.upsets[champion] = 0.0
    for arm in range(estimates.arms):
        if arm != champion:
            some += (1.0 - some) * upset_chance(coins, estimates, arm, champion)
    return some


@inlined
def first_upset(upsets: Floats, point: float) -> int:
    """Return the first arm to win its coin, from a point that is uniform below `any_upset`."""
    some, found = 0.0, 0
    for arm in range(upsets.size):
        if upsets[arm] > 0.0 and some <= point:
            found = arm
        some += (1.0 - some) * upsets[arm]
    return found
