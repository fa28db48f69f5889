"""REX3 (Gajane, Urvoy and Clérot, ICML 2015), for regret against adversarial utilities.

Both arms are drawn from p = (1 − γ)·w/Σw + γ/K. The winner's ln w gains γ/(2K·p), and the loser's
loses as much by its own p. Unless `mixing` sets it, γ = min(½, sqrt(K·ln K / T)).

>>> results = fd.simulate(fd.BradleyTerry(5), "rex3:mixing=0.1", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, failures, uniform
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import choice, exponential_weights
from fastduel.support.arrays import Floats, Ints
from fastduel.support.settings import Setting, real_number

MIXING = Setting(
    "mixing", None, real_number(0, 1, above=True), "the share of uniform play; by default from T"
)


class Rex3(NamedTuple):
    scores: Floats  # ln w
    chances: Floats  # p
    wakes_at: Floats  # the round that ends an idle stretch, or 0
    idle_arm: Ints
    mixing: float  # γ


def start(arms: int, horizon: int, mixing: float | None) -> Rex3:
    mixing = mixing or min(0.5, math.sqrt(arms * math.log(arms) / horizon))
    return Rex3(np.zeros(arms), np.full(arms, 1 / arms), np.zeros(1), np.zeros(1, np.int64), mixing)


@inlined
def select(
    estimates: Estimates, state: Rex3, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    chances, wakes_at, arm = state.chances, state.wakes_at[0], state.idle_arm[0]
    state.wakes_at[0] = 0.0
    if t > wakes_at:
        return choice(rng, chances), choice(rng, chances)
    if t < wakes_at:  # a delayed vote cuts the stretch short, but only at the end of this round
        return arm, arm
    # The stretch has ended, so draw any pair but the idle arm twice.
    own, chances[arm] = chances[arm], 0.0
    other = choice(rng, chances)
    chances[arm] = own
    return (other, choice(rng, chances)) if uniform(rng) * (1.0 + own) < 1.0 else (arm, other)


@inlined
def observe(
    estimates: Estimates, state: Rex3, evaluator: int, first: int, second: int, outcome: float
) -> None:
    step = state.mixing * (outcome - 0.5) / estimates.arms
    state.scores[first] += step / state.chances[first]
    state.scores[second] -= step / state.chances[second]
    exponential_weights(state.chances, state.scores, state.mixing)


@inlined
def idle(estimates: Estimates, state: Rex3, arm: int, t: int, rng: Stream) -> float:
    """An arm against itself changes nothing, so the wait for another pair is geometric."""
    wait = failures(rng, 1.0 - state.chances[arm] ** 2)
    state.wakes_at[0], state.idle_arm[0] = t + wait + 1.0, arm
    return wait


RULE = function_rule(
    Rex3,
    start,
    Steps(select, observe, idle=idle),
    (MIXING,),
    scratch=("wakes_at", "idle_arm"),
    restarts=True,
    nanoseconds=(40, 10),
    duels=(10, 10),
)
