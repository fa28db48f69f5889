"""In MergeRUCB and MergeDTS, arms duel within small batches, which take turns.

An arm is deleted once p̂ + sqrt(α·ln(t + C)/N) < ½ against one of its batch. Whenever the arms have
halved, small batches join large ones. Unless `offset` sets it,

    C = ((4α − 1)·K² / ((2α − 1)·δ))^(1/(2α − 1))
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import smaller
from fastduel.policies.accessors import preference, width
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rule import Rule
from fastduel.policies.rules.parts.picking import choice, count_set
from fastduel.policies.rules.parts.survivors import idle_if_last, rate_survivors
from fastduel.policies.tolerances import DELTA
from fastduel.support.arrays import Flags, Floats, Ints
from fastduel.support.checks import MAX_ARMS, InputError
from fastduel.support.settings import Setting, real_number, whole_number

BATCH = Setting("batch", 4, whole_number(2, MAX_ARMS), "the arms in a batch at the start")
OFFSET = Setting("offset", None, real_number(0, 1e90), "C in ln(t + C); by default from delta")
_STAGE, _BATCHES, _TURN = range(3)  # the places of `Batches.counts`


class Batches(NamedTuple):
    alive: Flags
    batch_of: Ints
    counts: Floats  # the stage, 0 before the first round; the batches; and whose turn it is
    members: Ints  # of this round's batch
    renamed: Ints  # by batch: its number after a merge
    values: Floats  # working space
    size: int  # of a batch at the start
    offset: float  # C


def start(
    arms: int, batch: int, delta: float, offset: float | None, alpha: float = 1.01
) -> Batches:
    if offset is None:
        base = (4 * alpha - 1) * arms**2 / ((2 * alpha - 1) * delta)
        offset = math.exp(min(math.log(base) / (2 * alpha - 1), 200))
    batch_of, members, renamed = np.zeros((3, arms), np.int64)
    alive, counts, values = np.ones(arms, bool), np.zeros(3), np.zeros(arms)
    return Batches(alive, batch_of, counts, members, renamed, values, batch, float(offset))


def _check(arms: int, options: Mapping[str, Any]) -> None:
    if options["offset"] is None and options.get("alpha", 1) <= 0.5:
        raise InputError(
            f"with alpha={options['alpha']:g} no offset follows from delta; use an alpha above "
            "0.5, or set one, as in offset=400000"
        )


@inlined
def _deal_at_random(state: Batches, rng: Stream) -> None:
    for arm in range(state.alive.size):
        place = below(rng, arm + 1)
        state.batch_of[arm] = state.batch_of[place]
        state.batch_of[place] = arm // state.size
    state.counts[_STAGE], state.counts[_BATCHES] = 1.0, (state.alive.size - 1) // state.size + 1


@inlined
def _rename(state: Batches, batches: int) -> None:
    state.counts[_BATCHES] = batches
    for arm in range(state.alive.size):
        state.batch_of[arm] = state.renamed[max(state.batch_of[arm], 0)]


@inlined
def _merge(state: Batches) -> float:
    """Join the smallest batch to the largest, working inwards. Return the least size left."""
    sizes, made, least = state.values, 0, math.inf
    fill(sizes, 0.0)
    for arm in range(sizes.size):
        if state.alive[arm]:
            sizes[max(state.batch_of[arm], 0)] += 1.0
    while count_set(sizes):
        large = sizes.argmax()
        size, small = sizes[large], -1
        sizes[large], state.renamed[large] = 0.0, made
        for batch in range(sizes.size):
            if sizes[batch] > 0.0 and (small < 0 or sizes[batch] < sizes[small]):
                small = batch
        if small >= 0 and size + sizes[small] <= 1.5 * state.size:
            size, sizes[small], state.renamed[small] = size + sizes[small], 0.0, made
        made, least = made + 1, smaller(size, least)
    _rename(state, made)
    return least


@inlined
def _prune(estimates: Estimates, state: Batches, batch: int, scale: float, rng: Stream) -> int:
    """Delete the batch's beaten arms, list the rest in `members`, and return their number."""
    members, count = state.members, 0
    for arm in range(estimates.arms):
        if state.batch_of[arm] == batch and state.alive[arm]:
            members[count] = arm
            count += 1
    while True:
        beaten = state.values[:count]
        fill(beaten, 0.0)
        for one in range(count):
            for other in range(one):
                lead = preference(estimates, members[other], members[one]) - 0.5
                if abs(lead) > width(estimates, members[other], members[one]) * scale:
                    beaten[one if lead > 0.0 else other] = 1.0
        if not count_set(beaten):
            return count
        place, count = choice(rng, beaten), count - 1
        state.alive[members[place]], members[place] = False, members[count]


@inlined
def next_batch(
    estimates: Estimates, state: Batches, scale: float, joins_lone: bool, rng: Stream
) -> int:
    """List this round's `members`, and return their number. A lone arm loses its turn."""
    counts = state.counts
    if counts[_STAGE] == 0.0:
        _deal_at_random(state, rng)
    for _ in range(4 * estimates.arms):
        alive = count_set(state.alive)
        has_halved = alive * (1 << min(int(counts[_STAGE]), 20)) <= estimates.arms
        if counts[_BATCHES] > 1.0 and (has_halved or alive <= counts[_BATCHES]):
            if has_halved:
                counts[_STAGE] += 1.0
            if _merge(state) <= 0.5 * state.size:
                _merge(state)
        batches = min(int(counts[_BATCHES]), estimates.arms)
        batch = int(counts[_TURN]) + 1 if 0.0 <= counts[_TURN] < batches - 1 else 0
        counts[_TURN], count = batch, _prune(estimates, state, batch, scale, rng)
        if count > 1 or (count == 1 and batches == 1):
            return count
        if joins_lone and batches > 1:  # to the next batch, which takes this turn
            for other in range(batches):
                state.renamed[other] = (other - 1 if other > batch else other) % (batches - 1)
            _rename(state, batches - 1)
            counts[_TURN] = batch - 1
    return 1


def merge_rule(select: Any, nanoseconds: tuple[float, float]) -> Rule:
    return function_rule(
        Batches,
        start,
        Steps(select, recommend=rate_survivors, idle=idle_if_last),
        (BATCH, dataclasses.replace(DELTA, default=0.01), OFFSET),
        scratch=("members", "renamed", "values"),
        check=_check,
        restarts=True,
        reads_evidence=True,
        nanoseconds=nanoseconds,
        duels=(4, 0),
    )
