"""The known-bias estimator: least squares with the true η. Equal η share a cell."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.asking import ask_best_known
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
    Double,
    LeastSquares,
    count_in_cell,
    fit_margins,
    fit_widths,
    new_least_squares,
    set_all_weights,
    update_one_pair,
)
from fastduel.estimators.options import LEAST_SQUARES
from fastduel.estimators.terms import SparseTerms, clear_terms, fade_terms, find_cell, sparse_terms
from fastduel.kernels.filling import fill, fill_lanes
from fastduel.kernels.jit import implements
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import scramble
from fastduel.kernels.vote import Vote, lead_of
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes


class Known(NamedTuple):
    estimates: Estimates
    terms: SparseTerms
    fit: LeastSquares
    group: Ints  # by evaluator: the first evaluator with the same η
    first_with_value: Ints  # a hash table, for finding those


def _build(sizes: Sizes, options: Mapping[str, Any]) -> Known:
    return Known(
        new_estimates(sizes),
        sparse_terms(sizes, np.float64),
        new_least_squares(sizes, options, Double(), keeps_sums=True),
        buffer(sizes.evaluators, np.int64),
        buffer(1 << (2 * sizes.evaluators - 1).bit_length(), np.int64),
    )


@implements(reset_estimator, Known)
def _reset(estimator: Known, reliability: Floats) -> None:
    clear_estimates(estimator.estimates)
    clear_terms(estimator.terms)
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
    estimates, terms, fit = estimator.estimates, estimator.terms, estimator.fit
    pair = pair_index(vote.first, vote.second)
    cell = find_cell(terms, estimator.group[vote.evaluator], pair)
    estimates.votes[pair] += 1.0
    changes = count_in_cell(fit, terms, cell, lead_of(vote))
    update_one_pair(fit, estimates, pair, estimates.weight[vote.evaluator], changes)


@implements(fade, Known)
def _fade(estimator: Known, factor: float) -> None:
    estimates, terms, fit = estimator.estimates, estimator.terms, estimator.fit
    fade_terms(terms, factor)
    fade_counts(estimates.votes, factor)
    set_all_weights(fit, estimates.weight)
    fit_margins(fit, terms, estimates.margin)
    fit_widths(fit, terms, estimates, True)


@implements(refit, Known)
def _refit(estimator: Known) -> int:
    return ONE_PAIR


ESTIMATOR = Estimator(
    _build, (*LEAST_SQUARES, HALF_LIFE), is_told=True, asks={"best": ask_best_known}
)
