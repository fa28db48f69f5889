"""The likelihood of one record, on a grid of the evaluator's w, their b and a shift of the arm.

A vote of ±1 on the arm has the mean b + (1 − b)·w·q, where q = tanh((x + shift)/2). A Normal
approximation will not do here, since what gives a fan away is that no w ≤ 1 explains their record.
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.cells import LEAD, VOTES, SparseCells
from fastduel.estimators.priors import SHORTEST, pull_prior
from fastduel.estimators.scoring.crowd import PRIOR_MEAN, PRIOR_VARIANCE
from fastduel.estimators.scoring.records import END, PULLS, Records
from fastduel.kernels.gaussian import exponential
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    known_index,
    largest,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    total,
)
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes

SHIFTS = np.array([-2.0, -0.8, 0.0, 0.8, 2.0])
PULL_VALUES, PULL_CHANCES = pull_prior(PULLS)
_WEIGHTS = np.linspace(-1, 1, 2 * LANES + 1)[1::2].copy()
_DENSITY = np.exp(-0.5 * (_WEIGHTS - PRIOR_MEAN) ** 2 / PRIOR_VARIANCE)
_LOG_PRIOR = np.log(_DENSITY / _DENSITY.sum())
_STEP, _REACH = 0.2, 40  # x is rounded to a step, and cut at so many steps
_SHIFT_STEPS = np.round(SHIFTS / _STEP).astype(np.int64)
_SHIFT_COUNT = len(SHIFTS)
_SPAMMERS = 0.9  # their share of a careless crowd


def _log_table() -> Floats:
    """Return ln(1 ± mean) by x, b, the sign and w. It is 0 for a coin."""
    q = np.tanh(np.arange(-_REACH, _REACH + 1) * _STEP / 2)[:, None, None]
    pull = np.append(0, PULL_VALUES)[:, None]
    mean = pull + (1 - pull) * q * _WEIGHTS
    table = buffer((*mean.shape[:2], 2, LANES))
    table[:] = np.log(np.stack([1 + mean, 1 - mean], axis=2))
    return table.reshape(-1)


_LOG_TABLE = _log_table()


class FanGrid(NamedTuple):
    log_table: Floats
    logs: Floats  # scratch: [b, shift, w]
    # [record, b, case], where b is 0 first. The cases are each shift in an ordinary crowd, and
    # then each in a careless one. Only one arm's long records are here at a time.
    likelihoods: Floats


def new_fan_grid(sizes: Sizes) -> FanGrid:
    most = min(sizes.evaluators, sizes.votes // SHORTEST) + 1
    logs = buffer((PULLS + 1) * _SHIFT_COUNT * LANES)
    return FanGrid(_LOG_TABLE, logs, buffer((most, PULLS + 1, LANES)))


@inlined
def start_record(grid: FanGrid, pulls: int, information: float, agreement: float) -> None:
    """Set the logs to w's prior, plus B·w − A·w²/2 from the evaluator's votes on other arms."""
    w = load(_WEIGHTS, 0)
    slope = multiply_add(w, splat(-0.5 * information), splat(agreement))
    logs = multiply_add(slope, w, load(_LOG_PRIOR, 0))
    for place in range(pulls * _SHIFT_COUNT):
        store(grid.logs, place * LANES, logs)


@inlined
def add_record(
    grid: FanGrid,
    pulls: int,
    records: Records,
    index: int,
    cells: SparseCells,
    log_odds: Floats,
    tempering: float,
) -> None:
    """Add the log-likelihood of a record's votes, times `tempering`, for the first values of b."""
    side = records.links[index]["first_side"]
    while side != END:
        cell, sign = known_index(side >> 1), -1.0 if side & 1 else 1.0
        votes, lead = cells.planes[VOTES, cell], sign * cells.planes[LEAD, cell]
        # A vote that went to the other arm as its favourite says nothing of this one.
        share = tempering * (1.0 - records.beliefs[records.sides[side ^ 1]["record"]]["pull"])
        wins, losses = splat(0.5 * share * (votes + lead)), splat(0.5 * share * (votes - lead))
        centre = math.floor(sign * log_odds[cells.pair[cell]] / _STEP + 0.5) + _REACH
        for shift in range(_SHIFT_COUNT):
            row = max(0, min(centre + _SHIFT_STEPS[shift], 2 * _REACH)) * (PULLS + 1)
            for pull in range(pulls):
                at, place = (row + pull) * 2 * LANES, (pull * _SHIFT_COUNT + shift) * LANES
                logs = multiply_add(wins, load(grid.log_table, at), load(grid.logs, place))
                logs = multiply_add(losses, load(grid.log_table, at + LANES), logs)
                store(grid.logs, place, logs)
        side = records.sides[side]["next"]


@inlined
def sum_over_weights(grid: FanGrid, pulls: int, out: Floats) -> None:
    """Write the record's likelihoods, up to a factor. A careless crowd's spammers are no fans."""
    highest = splat(0.0)
    for place in range(pulls * _SHIFT_COUNT):
        highest = maximum(highest, load(grid.logs, place * LANES))
    top = largest(highest)
    spammer = _SPAMMERS * math.exp(-top)
    for pull in range(pulls):
        for shift in range(_SHIFT_COUNT):
            logs = load(grid.logs, (pull * _SHIFT_COUNT + shift) * LANES)
            out[pull, shift] = found = total(exponential(add(logs, splat(-top))))
            out[pull, _SHIFT_COUNT + shift] = (1.0 - _SPAMMERS) * found + spammer
        spammer = 0.0
