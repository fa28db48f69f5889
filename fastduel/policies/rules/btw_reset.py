"""Beat the Winner Reset (Kolpaczki, Bengs and Hüllermeier, TMLR 2024), for arms that change.

Arms wait in a random queue. The holder duels its head until either has n wins, from n = 1, and the
loser goes to the back. A holder who wins raises n by 1, and a new holder resets it to 1.

>>> results = fd.simulate(fd.BradleyTerry(5), "btw-reset", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import copy_into, fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import larger
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rules.parts.picking import argmax
from fastduel.support.arrays import Floats, Ints

_HOLDER, _CHALLENGER = range(2)  # the places of `Queue.match` and `Queue.wins`


class Queue(NamedTuple):
    priority: Floats  # by arm: 0, or minus the number of the last match that it lost
    match: Ints  # the holder and the challenger, or −1
    wins: Floats  # theirs in this match
    needed: Floats  # n
    ended: Floats  # the count of matches
    values: Floats  # working space


def start(arms: int) -> Queue:
    priority, values = np.zeros((2, arms))
    return Queue(priority, np.full(2, -1), np.zeros(2), np.ones(1), np.zeros(1), values)


@inlined
def select(
    estimates: Estimates, state: Queue, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    match = state.match
    if match[_HOLDER] < 0:
        match[_HOLDER] = below(rng, estimates.arms)
    if match[_CHALLENGER] < 0:
        copy_into(state.values, state.priority)
        state.values[match[_HOLDER]] = -math.inf
        match[_CHALLENGER] = argmax(rng, state.values)  # its ties shuffle the queue
    return match[_HOLDER], match[_CHALLENGER]


@inlined
def observe(
    estimates: Estimates, state: Queue, evaluator: int, first: int, second: int, outcome: float
) -> None:
    match, wins = state.match, state.wins
    if second == match[_HOLDER]:
        first, second, outcome = second, first, 1.0 - outcome
    if first != match[_HOLDER] or second != match[_CHALLENGER]:
        return
    wins[_HOLDER] += outcome
    wins[_CHALLENGER] += 1.0 - outcome
    is_level = wins[_HOLDER] == wins[_CHALLENGER]  # ties can bring both to n; they play on
    if is_level or larger(wins[_HOLDER], wins[_CHALLENGER]) < state.needed[0]:
        return
    if wins[_HOLDER] > wins[_CHALLENGER]:
        winner, loser, state.needed[0] = first, second, state.needed[0] + 1.0
    else:
        winner, loser, state.needed[0] = second, first, 1.0
    state.ended[0] += 1.0
    state.priority[loser] = -state.ended[0]
    match[_HOLDER], match[_CHALLENGER] = winner, -1
    fill(wins, 0.0)


@inlined
def recommend(estimates: Estimates, state: Queue, merit: Floats) -> None:
    if state.match[_HOLDER] >= 0:
        merit[state.match[_HOLDER]] = 1.0


RULE = function_rule(
    Queue, start, Steps(select, observe, recommend), scratch=("values",), nanoseconds=(15, 0)
)
