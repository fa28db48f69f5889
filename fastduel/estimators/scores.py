"""The estimator of bs-ts: an approximate posterior over scores, pairs and evaluators.

A vote of ±1 has mean w[m]·tanh(x[i,j]/2), where x[i,j] = s[i] − s[j] + d[i,j], with the priors
s ~ N(0, 1), d ~ N(0, τ²) and w ~ N(½, 0.49) cut to [−1, 1]. An evaluator may also have a favourite
and tastes, as in priors.py. docs/bs-ts.md derives each step, and `scoring/` has them.
"""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from fastduel.estimators.asking import ask_best_estimated
from fastduel.estimators.cells import add_votes, clear_cells, fade_cells, locate
from fastduel.estimators.estimates import (
    ALL_PAIRS,
    ONE_PAIR,
    PUBLISHED,
    Estimator,
    Uncertainty,
    clear_estimates,
    count_vote,
    refit,
    reset_estimator,
)
from fastduel.estimators.fading import HALF_LIFE, fade, fade_counts
from fastduel.estimators.options import ALPHA, TRUSTED
from fastduel.estimators.priors import SURE
from fastduel.estimators.scoring.crowd import (
    POWER,
    STEPS_TO_SETTLE,
    ask_by_draw,
    count_refits,
    hold_to_told,
    next_refit,
    reset_weights,
    update_worth,
)
from fastduel.estimators.scoring.favourites import find_favourites, learn_fan_shares
from fastduel.estimators.scoring.posterior import (
    LOG_ODDS,
    NEXT_CHECK,
    OTHERS_INFORMATION,
    PULL,
    Posterior,
    arm_intervals,
    clear_posterior,
    rank,
)
from fastduel.estimators.scoring.records import (
    clear_records,
    count_on_records,
    fade_records,
    link_cell,
)
from fastduel.estimators.scoring.state import Scores, allocate_scores, bytes_of_biases
from fastduel.estimators.scoring.steps import fit_evaluators, fit_pairs, fit_scores
from fastduel.estimators.scoring.tastes import learn_tastes
from fastduel.estimators.scoring.worth import find_worth_once
from fastduel.kernels.calls import call, prepared
from fastduel.kernels.filling import negate
from fastduel.kernels.jit import Kernel, implements, inlined
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.vote import Vote, lead_of, logged_vote
from fastduel.support.arrays import Floats
from fastduel.support.sizes import Sizes


@inlined
def _fit_biases(estimator: Scores) -> None:
    learn_tastes(estimator)
    find_favourites(estimator)


@inlined
def _fit_the_rest(estimator: Scores) -> None:
    posterior, votes = estimator.posterior, estimator.votes[0]
    fit_scores(estimator)
    fit_pairs(estimator)
    if estimator.told.size == 0 and fit_evaluators(estimator):
        negate(posterior.scores)
        negate(posterior.pairs[LOG_ODDS])
        negate(posterior.pairs[PULL])
        negate(estimator.estimates.margin)
    rank(posterior, votes, estimator.by_arm)
    posterior.crowd[0]["next_refit"] = next_refit(votes, estimator.estimates.arms)
    posterior.crowd[0]["has_worth"] = 0.0


def new_scores(sizes: Sizes, options: Mapping[str, Any], is_told: bool = False) -> Scores:
    """Build the state. Its refit is rare and long, so it is compiled once for all rules."""
    state = allocate_scores(sizes, options, is_told)
    if not is_told:
        state = state._replace(fit_biases=prepared(_fit_biases, then=(state,)))
    return state._replace(fit_the_rest=prepared(_fit_the_rest, then=(state,)))


@inlined
def _refit_all(estimator: Scores) -> None:
    # Biases come first, since a rule that is then sure of its leader brings no further refit.
    if estimator.told.size == 0:
        call(estimator.fit_biases, estimator)
    call(estimator.fit_the_rest, estimator)


@Kernel
def _refit_now(estimator: Scores) -> None:
    """Take one step, or many if what it is told may have changed, which can move x far."""
    hold_to_told(estimator)
    for _ in range(STEPS_TO_SETTLE if estimator.told.size else 1):
        _refit_all(estimator)


@implements(reset_estimator, Scores)
def _reset(estimator: Scores, reliability: Floats) -> None:
    estimates, posterior = estimator.estimates, estimator.posterior
    clear_estimates(estimates)
    clear_cells(estimator.cells)
    clear_records(estimator.records)
    clear_posterior(posterior)
    learn_fan_shares(estimator)
    estimator.votes[0] = 0.0
    reset_weights(estimator, reliability)


@implements(count_vote, Scores)
def _count(estimator: Scores, vote: Vote) -> None:
    cells, records = estimator.cells, estimator.records
    pair, known_cells = pair_index(vote.first, vote.second), cells.used[0]
    cell = locate(cells, vote.evaluator, pair)
    if cell == known_cells:
        link_cell(records, cells, cell)
    add_votes(cells.planes, cell, 1.0, lead_of(vote))
    count_on_records(records, cell)
    estimator.estimates.votes[pair] += 1.0
    estimator.votes[0] += 1.0


@implements(fade, Scores)
def _fade(estimator: Scores, factor: float) -> None:
    posterior = estimator.posterior
    fade_cells(estimator.cells, factor)
    fade_records(estimator.records, estimator.cells, factor)
    fade_counts(estimator.estimates.votes, factor)
    fade_counts(estimator.votes, factor)
    fade_counts(posterior.arms[NEXT_CHECK], factor)
    fade_counts(posterior.arms[OTHERS_INFORMATION], factor)
    posterior.crowd[0]["next_checks"] *= factor
    posterior.crowd[0]["next_tastes"] *= factor
    posterior.crowd[0]["next_refit"] = 0.0


implements(update_worth, Scores)(find_worth_once)


@implements(refit, Scores)
def _refit(estimator: Scores) -> int:
    if estimator.votes[0] < estimator.posterior.crowd[0]["next_refit"]:
        return ONE_PAIR
    _refit_all(estimator)
    return ALL_PAIRS


@Kernel
def _hear_all(estimator: Scores, reliability: Floats, votes: Floats) -> None:
    reset_estimator(estimator, reliability)
    for row in range(len(votes)):
        count_vote(estimator, logged_vote(votes, row, 0))
        refit(estimator)


def _relearn(
    sizes: Sizes, options: Mapping[str, Any], reliability: Floats, votes: Floats
) -> Scores:
    estimator = new_scores(sizes, options, is_told=reliability.size > 0)
    _hear_all(estimator, reliability, votes)
    return estimator


def _nanoseconds(sizes: Sizes, options: Mapping[str, Any], votes: float) -> float:
    refits = count_refits(votes, sizes.arms)
    cells = min(sizes.evaluators * sizes.pairs, votes / 5)
    each = 50 * sizes.pairs + sizes.arms**3 / 16 + 10 * cells + 50 * min(sizes.evaluators, votes)
    return 15 + refits * each / votes


def _uncertainty(estimator: Scores) -> Uncertainty:
    posterior, estimates, records = estimator.posterior, estimator.estimates, estimator.records
    variance = posterior.evaluators[POWER] - estimates.weight**2
    named = np.flatnonzero(records.in_use["chance"] > SURE)
    favours = np.full(estimates.evaluators, -1)
    favours[records.keys.group[named]] = records.keys.pair[named]
    columns = partial(arm_intervals, copy.deepcopy(posterior), estimates.arms)
    return Uncertainty(columns, np.sqrt(variance.clip(0)), favours)


ESTIMATOR = Estimator(
    new_scores,
    (ALPHA, TRUSTED, HALF_LIFE),
    saved=(*PUBLISHED, "records.in_use", *(f"posterior.{name}" for name in Posterior._fields)),
    nanoseconds=_nanoseconds,
    more_bytes=bytes_of_biases,
    learns=True,
    assumes_honest="evaluators",
    asks={"best": ask_best_estimated, "thompson": ask_by_draw},
    refit_now=_refit_now,
    relearn=_relearn,
    uncertainty=_uncertainty,
)
