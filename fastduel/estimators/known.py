"""The known-bias estimator: least squares with the true η. Equal η share a cell."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.asking import ask_best_known
from fastduel.estimators.cells import SparseCells, clear_cells, fade_cells, locate, sparse_cells
from fastduel.estimators.estimates import (
    ONE_PAIR,
    Estimates,
    Estimator,
    clear_estimates,
    count_vote,
    new_estimates,
    refit,
    reset_estimator,
)
from fastduel.estimators.fading import HALF_LIFE, fade, fade_counts
from fastduel.estimators.least_squares import (
    LeastSquares,
    fit_margins,
    fit_widths,
    new_least_squares,
    set_weights,
    update_one_pair,
)
from fastduel.estimators.options import LEAST_SQUARES
from fastduel.kernels.filling import fill, fill_lanes
from fastduel.kernels.jit import implements
from fastduel.kernels.lanes import LANES, load
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import scramble
from fastduel.kernels.vote import Vote, lead_of
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes


class Known(NamedTuple):
    estimates: Estimates
    cells: SparseCells
    fit: LeastSquares
    group: Ints  # by evaluator: the first evaluator with the same η
    first_with_value: Ints  # a hash table, for finding those


def _build(sizes: Sizes, options: Mapping[str, Any]) -> Known:
    return Known(
        new_estimates(sizes),
        sparse_cells(sizes),
        new_least_squares(sizes, options),
        buffer(sizes.evaluators, np.int64),
        buffer(1 << (2 * sizes.evaluators - 1).bit_length(), np.int64),
    )


@implements(reset_estimator, Known)
def _reset(estimator: Known, reliability: Floats) -> None:
    clear_estimates(estimator.estimates)
    clear_cells(estimator.cells)
    fill_lanes(estimator.fit.sums, 0.0)
    table = estimator.first_with_value
    last = table.size - 1
    fill(table, -1)
    for evaluator in range(reliability.size):
        value = reliability[evaluator]
        slot = np.int64(scramble(np.uint64(value * 2.0**62)) & np.uint64(last))
        while table[slot] >= 0 and reliability[table[slot]] != value:
            slot = (slot + 1) & last
        if table[slot] < 0:
            table[slot] = evaluator
        estimator.group[evaluator] = table[slot]
        estimator.estimates.weight[evaluator] = 2.0 * value - 1.0


@implements(count_vote, Known)
def _count(estimator: Known, vote: Vote) -> None:
    estimates, cells, pair = (
        estimator.estimates,
        estimator.cells,
        pair_index(vote.first, vote.second),
    )
    cell = locate(cells, estimator.group[vote.evaluator], pair)
    estimates.votes[pair] += 1.0
    weight, lead = estimates.weight[vote.evaluator], lead_of(vote)
    update_one_pair(estimator.fit, estimates, cells.planes, cell, pair, weight, lead)


@implements(fade, Known)
def _fade(estimator: Known, factor: float) -> None:
    estimates, cells, fit = estimator.estimates, estimator.cells, estimator.fit
    fade_cells(cells, factor)
    fade_counts(estimates.votes, factor)
    for start in range(0, estimates.weight.size, LANES):
        set_weights(fit, estimates.weight, start, load(estimates.weight, start))
    fit_margins(fit, cells, estimates.weight, estimates.margin)
    fit_widths(fit, cells, estimates, True)


@implements(refit, Known)
def _refit(estimator: Known) -> int:
    return ONE_PAIR


ESTIMATOR = Estimator(
    _build, (*LEAST_SQUARES, HALF_LIFE), is_told=True, asks={"best": ask_best_known}
)
