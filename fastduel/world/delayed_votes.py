"""Delayed votes wait in a binary heap, by the round in which each is due and then by its own."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.jit import inlined
from fastduel.kernels.vote import VOTE
from fastduel.problems.notation import parse_call
from fastduel.problems.settings import DELAYS
from fastduel.support.arrays import Ints, Record, buffer

_FIXED, _BATCH = DELAYS.index(""), DELAYS.index("batch")


class DelayedVotes(NamedTuple):
    heap: Record
    waiting: Ints


class Delay(NamedTuple):
    kind: int  # a place in DELAYS
    rounds: float  # the delay, its mean, or the length of a batch


def read_delay(delay: int | str) -> Delay:
    call = parse_call(str(delay))
    return Delay(DELAYS.index(call.name), call.numbers[0])


@inlined
def round_due(delay: Delay, t: int, luck: float) -> int:
    """Return the round at whose end a vote of round t is heard."""
    rounds = int(delay.rounds)
    if delay.kind == _FIXED:
        return t + rounds
    if delay.kind == _BATCH:
        return (t + rounds - 1) // rounds * rounds
    return t + int(-math.log(1.0 - luck) / math.log1p(1.0 / delay.rounds))


def new_post(delays: Iterable[int | str], horizon: int) -> DelayedVotes:
    """Make room for the waiting votes. Their number is a sum of coins: 12 deviations are enough."""
    mean = sum(read_delay(delay).rounds for delay in set(delays))
    size = min(horizon, int(mean + 12 * math.sqrt(mean) + 60)) + 1
    return DelayedVotes(buffer(size, VOTE), buffer(1, np.int64))


@inlined
def _is_earlier(one: Any, other: Any) -> bool:
    if one["heard_at"] == other["heard_at"]:
        return one["round"] < other["round"]
    return one["heard_at"] < other["heard_at"]


@inlined
def send(delayed: DelayedVotes, vote: Any) -> None:
    heap, place = delayed.heap, delayed.waiting[0]
    if place == heap.size:
        raise IndexError("too many votes are on their way")
    delayed.waiting[0] += 1
    while place and _is_earlier(vote, heap[(place - 1) >> 1]):
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = vote


@inlined
def deliver(delayed: DelayedVotes, t: int, heard: Record) -> int:
    """Move the votes that are due into `heard`, and count them."""
    heap, found = delayed.heap, 0
    while delayed.waiting[0] and heap[0]["heard_at"] <= t:
        heard[found] = heap[0]
        found += 1
        delayed.waiting[0] -= 1
        last, place = delayed.waiting[0], 0
        while 2 * place + 1 < last:
            child = 2 * place + 1
            if child + 1 < last and _is_earlier(heap[child + 1], heap[child]):
                child += 1
            if _is_earlier(heap[last], heap[child]):
                break
            heap[place] = heap[child]
            place = child
        heap[place] = heap[last]
    return found
