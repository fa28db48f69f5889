"""ECW-RMED (Komiyama, Honda and Nakagawa, ICML 2016), for Copeland regret.

Let ℓ[i] count the arms that beat i under p̂. A duel costs ρ = ℓ[i] + ℓ[j] − 2·min ℓ. Confirming an
arm w with the least ℓ takes quotas of q·ln t duels: q = 1/KL(p̂, ½) against each arm that it beats,
and the cheapest that show each other arm to lose as often. The w with the least Σ ρ·q, and the
pairs that are short of its quotas, are listed and take turns. A pair comes first if it has
N < `forced`·sqrt(ln t) or |p̂ − ½| < `tolerance`/ln ln t.

>>> results = fd.simulate(fd.Intransitive(5), "ecw-rmed:tolerance=0", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import larger, smaller
from fastduel.policies.accessors import divergence, evidence, preference
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rule import last_round_below
from fastduel.policies.rules.parts.forced import FORCED, forced_pair, least_evidence
from fastduel.support.arrays import Flags, Floats, Ints
from fastduel.support.settings import Setting, real_number

TOLERANCE = Setting("tolerance", 0.01, real_number(0, 0.5), "how near ½ an estimate forces a duel")
_WAITING, _LISTED_NEXT = range(2)  # the places of `Ecw.counts`


class Ecw(NamedTuple):
    waiting: Flags  # [i, j ≤ i]: on the current list
    listed_next: Flags
    counts: Floats  # of the pairs on each of those two lists
    match: Ints  # the last pair from the list, until its review; or −1
    everyone: Ints  # 0 to K − 1
    losses: Floats  # ℓ
    rivals: Ints  # those that beat one arm, the cheapest first
    prices: Floats  # theirs: ρ/KL(p̂, ½)
    known_p: Floats  # [i, j]: the p̂ for which `known_divergence` holds
    known_divergence: Floats
    forced: float
    tolerance: float


def start(arms: int, forced: float, tolerance: float) -> Ecw:
    waiting, listed_next = np.tri(arms, k=-1, dtype=bool), np.zeros((arms, arms), bool)
    lists = waiting, listed_next, np.array([waiting.sum(), 0.0]), np.full(2, -1)
    by_arm = np.arange(arms), np.zeros(arms), np.zeros(arms, np.int64), np.zeros(arms)
    return Ecw(*lists, *by_arm, np.zeros((arms, arms)), np.zeros((arms, arms)), forced, tolerance)


@inlined
def _propose(state: Ecw, i: int, j: int) -> None:
    high, low = max(i, j), min(i, j)
    if not (state.waiting[high, low] or state.listed_next[high, low]):
        state.listed_next[high, low] = True
        state.counts[_LISTED_NEXT] += 1.0


@inlined
def _divergence(estimates: Estimates, state: Ecw, winner: int, loser: int) -> float:
    p = preference(estimates, winner, loser)
    if state.known_p[winner, loser] != p:
        state.known_p[winner, loser] = p
        state.known_divergence[winner, loser] = larger(divergence(p), 1e-30)
    return state.known_divergence[winner, loser]


@inlined
def _cheapest_losses(estimates: Estimates, state: Ecw, winner: int, arm: int) -> tuple[int, int]:
    """Return (h, n): the first h `rivals` each need q = 1/(n·KL(p̂, ½)) duels with `arm`."""
    losses, prices, count = state.losses, state.prices, 0
    spare = int(losses[winner]) - 1  # the losses of `arm` that may prove false
    if preference(estimates, winner, arm) > 0.5:
        spare -= 1
    if spare < 0:
        return 0, 0
    for other in range(estimates.arms):
        if other != winner and preference(estimates, other, arm) > 0.5:
            regret = losses[other] + losses[arm] - 2.0 * losses[winner]
            price = regret / _divergence(estimates, state, other, arm)
            place, count = count, count + 1
            while place > 0 and prices[place - 1] > price:
                prices[place], state.rivals[place] = prices[place - 1], state.rivals[place - 1]
                place -= 1
            prices[place], state.rivals[place] = price, other
    total, least, best = 0.0, math.inf, 0
    for h in range(1, count + 1):
        total += prices[h - 1]
        if h > spare and total / (h - spare) < least:
            least, best = total / (h - spare), h
    return best, best - spare


@inlined
def _quotas(estimates: Estimates, state: Ecw, winner: int, log_t: float) -> tuple[float, float]:
    """Propose the pairs that are short at ln t. Return Σ ρ·q, and the first ln t when one is."""
    cost, due, losses = 0.0, math.inf, state.losses
    for arm in range(estimates.arms):
        if arm != winner:
            count, sharing = _cheapest_losses(estimates, state, winner, arm)
            begin = -1 if preference(estimates, winner, arm) > 0.5 else 0  # −1 is the winner
            for place in range(begin, count):
                rival, parts = (winner, 1) if place < 0 else (state.rivals[place], sharing)
                rate = parts * _divergence(estimates, state, rival, arm)  # 1/q
                cost += (losses[rival] + losses[arm] - 2.0 * losses[winner]) / rate
                enough = evidence(estimates, rival, arm) * rate
                due = smaller(enough, due)
                if enough < log_t:
                    _propose(state, rival, arm)
    return cost, due


@inlined
def _winner(estimates: Estimates, state: Ecw) -> int:
    """Count `losses`, and return the cheapest to confirm of the arms with the fewest."""
    losses, fewest, tied = state.losses, math.inf, 0
    for i in range(estimates.arms):
        lost = 0.0
        for j in range(i):
            p = preference(estimates, j, i)
            lost += 1.0 if p > 0.5 else 0.0
            losses[j] += 1.0 if p < 0.5 else 0.0
        losses[i] = lost
    for lost in losses:
        if lost < fewest:
            tied, fewest = 1, lost
        elif lost == fewest:
            tied += 1
    winner, least = 0, math.inf
    for arm in range(estimates.arms):
        if losses[arm] == fewest:
            cost = _quotas(estimates, state, arm, 0.0)[0] if tied > 1 else 0.0
            if cost < least:
                winner, least = arm, cost
    return winner


@inlined
def _next_listed(state: Ecw) -> tuple[int, int]:
    arms = state.everyone.size
    if state.counts[_WAITING] == 0.0:
        state.counts[_WAITING], state.counts[_LISTED_NEXT] = state.counts[_LISTED_NEXT], 0.0
        for i in range(arms):
            for j in range(i + 1):
                state.waiting[i, j], state.listed_next[i, j] = state.listed_next[i, j], False
    for i in range(arms):
        for j in range(i + 1):
            if state.waiting[i, j]:
                state.waiting[i, j], state.match[0], state.match[1] = False, i, j
                state.counts[_WAITING] -= 1.0
                return i, j
    return 0, 1


@inlined
def select(
    estimates: Estimates, state: Ecw, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    log_t = larger(math.log(t), 1.0)
    if state.match[0] >= 0:
        state.match[0], winner = -1, _winner(estimates, state)
        _quotas(estimates, state, winner, log_t)
        _propose(state, winner, winner)
    least, closest = state.forced * math.sqrt(log_t), state.tolerance / larger(math.log(log_t), 1.0)
    first, second = forced_pair(estimates, state.everyone, least, closest, rng)
    return (first, second) if first >= 0 else _next_listed(state)


@inlined
def idle(estimates: Estimates, state: Ecw, arm: int, t: int, rng: Stream) -> float:
    """Alone on the lists, the winner idles until a quota or forced play falls due."""
    listed = state.counts[_WAITING] + state.counts[_LISTED_NEXT]
    if listed > 0.0 or _winner(estimates, state) != arm:
        return -1.0
    unforced = smaller(least_evidence(estimates) / (state.forced + 1e-30), 10.0) ** 2
    return last_round_below(smaller(_quotas(estimates, state, arm, 0.0)[1], unforced)) - t


RULE = function_rule(
    Ecw,
    start,
    Steps(select, idle=idle),
    (FORCED, TOLERANCE),
    scratch=("everyone", "losses", "rivals", "prices", "known_p", "known_divergence"),
    forgets=True,
    restarts=True,
    reads_evidence=True,
    nanoseconds=(50, 35),
    duels=(1, 0.5),
)
