"""These steps serve the rules that delete arms, whose states have the flags `alive`."""

import math
from typing import Any

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream
from fastduel.policies.rule import rate_by_estimates
from fastduel.policies.rules.parts.picking import count_set
from fastduel.support.arrays import Floats


@inlined
def rate_survivors(estimates: Estimates, state: Any, merit: Floats) -> None:
    """Rate the arms as by default, but put those that are alive ahead of the rest."""
    rate_by_estimates(estimates, 2.0 * estimates.arms, merit)
    for arm in range(estimates.arms):
        if state.alive[arm]:
            merit[arm] += 4.0 * estimates.arms**2


@inlined
def idle_if_last(estimates: Estimates, state: Any, arm: int, t: int, rng: Stream) -> float:
    return math.inf if state.alive[arm] and count_set(state.alive) == 1 else -1.0


@inlined
def credit(state: Any, arm: int, outcome: float) -> float:
    """Count a duel in `wins` and `heard`. Return n if it ends the nth sweep of live arms, or 0."""
    state.wins[arm] += outcome
    state.heard[arm] += 1.0
    for other in range(state.alive.size):
        if state.alive[other] and state.heard[other] < state.heard[arm]:
            return 0.0
    return state.heard[arm] if state.alive[arm] else 0.0


@inlined
def share_won(state: Any, arm: int) -> float:
    return state.wins[arm] / state.heard[arm] if state.heard[arm] > 0.0 else 0.5
