"""Draws from a pair's posterior, Beta(wins[i,j] + 1, wins[j,i] + 1), with wins = p̂·Σ n·w².

Often only the side of ½ matters, which is a coin. For whole counts its chance h(a,b) follows from

    h(a + 1, b) = h(a, b) + g/a,    g(a + 1, b) = g·(a + b)/(2a),    g = 2^−(a+b) / B(a, b)

Other counts take real draws.
"""

from typing import NamedTuple

from fastduel.estimators.estimates import Estimates, evidence, preference
from fastduel.kernels.choice import fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, beta, uniform
from fastduel.policies.rule import Vote
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes

COINS_SAVED = ("coins.chance", "coins.step")


class Coins(NamedTuple):
    chance: Floats  # by pair: h, for the lower arm
    step: Floats  # by pair: g, or 0 once the recurrence no longer applies


def new_coins(sizes: Sizes) -> Coins:
    return Coins(buffer(sizes.pairs), buffer(sizes.pairs))


@inlined
def reset_coins(coins: Coins, estimates: Estimates) -> None:
    fill(coins.chance, 0.5)
    fill(coins.step, 0.25 * estimates.whole_counts)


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
def draw_preference(estimates: Estimates, i: int, j: int, stream: Stream) -> float:
    p, votes = preference(estimates, i, j), evidence(estimates, i, j)
    return beta(stream, 1.0 + p * votes, 1.0 + (1.0 - p) * votes)


@inlined
def known_chance(coins: Coins, i: int, j: int) -> float:
    """The chance that i beats j in a draw, or −1 where the recurrence does not apply."""
    pair = pair_index(i, j)
    chance = 0.5 + (coins.chance[pair] - 0.5) * (1.0 if i < j else -1.0)
    return chance if coins.step[pair] > 0.0 else -1.0


@inlined
def wins_draw(coins: Coins, estimates: Estimates, i: int, j: int, stream: Stream) -> bool:
    """Whether i beats j in a fresh draw."""
    pair = pair_index(i, j)
    if coins.step[pair] > 0.0:
        return (uniform(stream) < coins.chance[pair]) == (i < j)
    return draw_preference(estimates, i, j, stream) > 0.5
