"""Successive elimination for the Borda winner (Jamieson, Katariya, Deshpande and Nowak, 2015).

In each sweep every live arm meets one opponent, who is uniform over all K and scores 0 against
itself. After n sweeps, an arm is deleted if its share of wins is behind the best by more than

    r = sqrt(2·ln(4K·n²/δ) / n)

It stops at one arm, or once r·K/(K − 1) ≤ ε.

>>> policy = "borda-elimination:epsilon=0,delta=0.1"
>>> results = fd.simulate(fd.Intransitive(4), policy, horizon=200, replicates=2, gap="borda")
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import larger
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import count_set, next_set
from fastduel.policies.rules.parts.survivors import credit, share_won
from fastduel.policies.tolerances import DELTA, EPSILON
from fastduel.support.arrays import Flags, Floats, Ints


class Sweeps(NamedTuple):
    alive: Flags
    wins: Floats
    heard: Floats  # by arm: its duels
    match: Ints  # the last arm of this sweep and its opponent, or −1
    radius: Floats
    epsilon: float
    delta: float


def start(arms: int, epsilon: float, delta: float) -> Sweeps:
    wins, heard, alive = np.zeros(arms), np.zeros(arms), np.ones(arms, bool)
    return Sweeps(alive, wins, heard, np.full(2, -1), np.ones(1), epsilon, delta)


@inlined
def observe(
    estimates: Estimates, state: Sweeps, evaluator: int, first: int, second: int, outcome: float
) -> None:
    n = credit(state, first, outcome)
    if n > 0.0:
        state.radius[0] = math.sqrt(2.0 * math.log(4.0 * estimates.arms * n * n / state.delta) / n)
        best = 0.0
        for arm in range(estimates.arms):
            if state.alive[arm]:
                best = larger(share_won(state, arm), best)
        for arm in range(estimates.arms):
            if best - share_won(state, arm) > state.radius[0]:
                state.alive[arm] = False


@inlined
def select(
    estimates: Estimates, state: Sweeps, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    arm, opponent = state.match[0], state.match[1]
    for _ in range(3):  # an arm against itself needs no vote, so the next arm takes the round
        arm = next_set(state.alive, arm)
        if arm < 0 or opponent < 0:
            arm, opponent = max(next_set(state.alive, -1), 0), below(rng, estimates.arms)
        state.match[0], state.match[1] = arm, opponent
        if arm != opponent:
            return arm, opponent
        observe(estimates, state, evaluator, arm, opponent, 0.0)
    return arm, (arm + 1) % estimates.arms  # one arm is left, and any vote will stop it


@inlined
def recommend(estimates: Estimates, state: Sweeps, merit: Floats) -> None:
    for arm in range(estimates.arms):
        merit[arm] = share_won(state, arm) + (2.0 if state.alive[arm] else 0.0)


@inlined
def stop(estimates: Estimates, state: Sweeps, t: int) -> bool:
    is_narrow = state.radius[0] * estimates.arms <= state.epsilon * (estimates.arms - 1)
    return is_narrow or count_set(state.alive) == 1


RULE = function_rule(
    Sweeps,
    start,
    Steps(select, observe, recommend, stop=stop, as_asked=True),
    (EPSILON, DELTA),
    goal="borda",
    restarts=True,
    nanoseconds=(40, 1),
    duels=(4, 0),
)
