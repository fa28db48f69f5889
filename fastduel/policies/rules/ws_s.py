"""Winner Stays, for strong regret (Chen and Frazier, ICML 2017).

Phase m is `ws-w`, until one arm stands at (K − 1)·m. That arm then plays itself floor(β^m) times,
where β is `growth`.

>>> results = fd.simulate(fd.BradleyTerry(5), "ws-s:growth=1.5", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import smaller
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules import ws_w
from fastduel.support.arrays import Floats, Ints
from fastduel.support.settings import Setting, real_number

GROWTH = Setting(
    "growth",
    1.1,
    real_number(1, 1e6, above=True),
    "the factor by which stretches of self-play grow; > 1",
)


class Stretches(NamedTuple):
    score: Floats  # this and the next two are those of `ws_w.Standings`
    match: Ints
    values: Floats
    phases: Floats  # how many have ended
    rests_until: Floats  # the last round of the champion's self-play
    champion: Ints
    growth: float


def start(arms: int, growth: float) -> Stretches:
    return Stretches(*ws_w.start(arms), np.zeros(1), np.zeros(1), np.zeros(1, np.int64), growth)


@inlined
def select(
    estimates: Estimates, state: Stretches, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    if t > state.rests_until[0]:
        first, second = ws_w.select(estimates, state, evaluator, t, rng)
        if state.score[first] < (estimates.arms - 1) * (state.phases[0] + 1.0):
            return first, second
        state.phases[0] += 1.0
        state.champion[0], state.match[1] = first, -1
        stretch = state.growth ** smaller(state.phases[0], 35.0 / math.log(state.growth))
        state.rests_until[0] = t - 1.0 + np.floor(stretch)
    return max(state.champion[0], 0), max(state.champion[0], 0)


@inlined
def idle(estimates: Estimates, state: Stretches, arm: int, t: int, rng: Stream) -> float:
    return state.rests_until[0] - t


RULE = function_rule(
    Stretches,
    start,
    Steps(select, ws_w.observe, ws_w.recommend, idle),
    (GROWTH,),
    scratch=("values",),
    nanoseconds=(30, 5),
    duels=(2, 3),
)
