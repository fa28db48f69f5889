"""Active Ranking (Heckel, Shah, Ramchandran and Wainwright, Annals of Statistics 2019).

It finds the top `k` arms by Borda score, or with k=all their whole order. In each sweep, each
unplaced arm meets a uniform opponent. After n sweeps, an arm is placed in its bin once its share of
wins is apart from those of the unplaced arms in the bins above and below, by more than

    κ·sqrt(ln(125·K·ln(1.12·n)/δ) / n) − ε

κ is 4, as in the paper's proof. Its authors' code has 1, which leaves no room for a careless crowd.

>>> results = fd.simulate(fd.BradleyTerry(4), "active-ranking:k=2", horizon=200, replicates=2)
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules import btm
from fastduel.policies.rules.parts.picking import count_set, next_set
from fastduel.policies.rules.parts.survivors import credit, share_won
from fastduel.policies.tolerances import DELTA, EPSILON
from fastduel.support.arrays import Flags, Floats, Ints
from fastduel.support.checks import MAX_ARMS, InputError, whole
from fastduel.support.settings import Setting


def _places(name: str, value: Any) -> int | str:
    return value if value == "all" else whole(f"{name}, unless it is all,", value, 1, MAX_ARMS)


TOP = Setting("k", 1, _places, "the best arms to find, or all for a full ranking")
KAPPA = dataclasses.replace(
    btm.KAPPA, default=4.0, help="scales the radius; the proof has 4, and the authors' code 1"
)


class Ranking(NamedTuple):
    alive: Flags  # not yet placed
    wins: Floats
    heard: Floats  # by arm: its duels
    bin_of: Ints  # for now, if it is not placed
    room: Floats  # by bin: how many more arms it takes
    last: Ints  # the arm that was asked about, or −1
    order: Ints
    epsilon: float
    delta: float
    kappa: float


def start(arms: int, k: int | str, epsilon: float, delta: float, kappa: float) -> Ranking:
    room = np.ones(arms)
    if not isinstance(k, str):  # two bins: the top k, and the rest
        room[:2], room[2:] = (k, arms - k), 0
    alive, last = np.ones(arms, bool), np.full(1, -1)
    wins, heard = np.zeros((2, arms))
    bin_of, order = np.zeros((2, arms), np.int64)
    return Ranking(alive, wins, heard, bin_of, room, last, order, epsilon, delta, kappa)


def _check(arms: int, options: Mapping[str, Any]) -> None:
    if options["k"] != "all" and options["k"] >= arms:
        raise InputError(f"k={options['k']} needs more than {arms} arms; lower it, or use k=all")


@inlined
def _sort_unplaced(state: Ranking) -> int:
    """List the unplaced arms in `order`, the best first, and return their number."""
    order, count = state.order, 0
    for arm in range(order.size):
        if state.alive[arm]:
            place, count = count, count + 1
            while place > 0 and share_won(state, order[place - 1]) < share_won(state, arm):
                order[place], place = order[place - 1], place - 1
            order[place] = arm
    return count


@inlined
def observe(
    estimates: Estimates, state: Ranking, evaluator: int, first: int, second: int, outcome: float
) -> None:
    n = credit(state, first, outcome)
    if n > 0.0:
        risk = state.delta / (125.0 * estimates.arms * math.log(1.12 * n))
        apart = state.kappa * math.sqrt(-math.log(risk) / n) - state.epsilon
        order, end = state.order[: _sort_unplaced(state)], 0
        for place in range(estimates.arms):
            begin, end = end, min(end + max(int(state.room[place]), 0), order.size)
            above = share_won(state, order[begin - 1]) if begin > 0 else math.inf
            under = share_won(state, order[end]) if end < order.size else -math.inf
            for arm in order[begin:end]:
                state.bin_of[arm], share = place, share_won(state, arm)
                if above - share > apart and share - under > apart:
                    state.alive[arm] = False
                    state.room[place] -= 1.0


@inlined
def select(
    estimates: Estimates, state: Ranking, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    arm = next_set(state.alive, state.last[0])
    arm = state.last[0] = arm if arm >= 0 else max(next_set(state.alive, -1), 0)
    other = below(rng, estimates.arms - 1)
    return arm, (other + 1 if other >= arm else other)


@inlined
def recommend(estimates: Estimates, state: Ranking, merit: Floats) -> None:
    for arm in range(estimates.arms):
        merit[arm] = share_won(state, arm) - 2.0 * state.bin_of[arm]


@inlined
def stop(estimates: Estimates, state: Ranking, t: int) -> bool:
    return count_set(state.alive) == 0


RULE = function_rule(
    Ranking,
    start,
    Steps(select, observe, recommend, stop=stop, as_asked=True),
    (TOP, EPSILON, DELTA, KAPPA),
    scratch=("order",),
    goal="borda",
    check=_check,
    restarts=True,
    nanoseconds=(40, 2),
    duels=(2, 0),
)
