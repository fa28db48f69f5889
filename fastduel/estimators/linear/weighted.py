"""The estimator of bs-lin: that of bs-ts, with the log-odds x = z·θ in place of scores.

A vote of ±1 has mean w[m]·tanh(x/2). The prior is θ[k] ~ N(0, 1/(d·s[k]²)), where s[k]² is feature
k's variance across the arms, averaged over the votes' rounds, and d counts the features that vary.
So an arm's utility has the variance 1, in whatever units. docs/contexts.md has the steps.
"""

import dataclasses
import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.asking import ask_best_estimated, ask_best_known
from fastduel.estimators.cells import AGREEMENT, INFORMATION, LEAD, VOTES, fade_cells
from fastduel.estimators.estimates import (
    ALL_PAIRS,
    ONE_PAIR,
    Estimates,
    Estimator,
    Uncertainty,
    clear_estimates,
    count_vote,
    new_estimates,
    publish_pairs,
    refit,
    reset_estimator,
    see_features,
)
from fastduel.estimators.fading import HALF_LIFE, VANISHED, fade, fade_counts, fading_for
from fastduel.estimators.linear.duels import (
    Duels,
    NormalEquations,
    add_duel,
    add_observation,
    bytes_of_duels,
    clear_duels,
    find_log_odds,
    most_cells,
    new_duels,
    new_equations,
)
from fastduel.estimators.linear.intervals import UtilityDraws
from fastduel.estimators.linear.prior import (
    Spreads,
    add_prior,
    add_spreads,
    clear_spreads,
    fade_spreads,
    new_spreads,
    open_new_features,
)
from fastduel.estimators.linear.utilities import (
    project,
    projecting_nanoseconds,
    publish_pair_estimates,
    votes_within,
)
from fastduel.estimators.options import TRUSTED
from fastduel.estimators.scoring.crowd import (
    POWER,
    STEPS_TO_SETTLE,
    ask_by_draw,
    count_refits,
    fit_weights,
    hold_to_told,
    new_evaluator_rows,
    next_refit,
    reset_weights,
    vote_variance,
)
from fastduel.estimators.scoring.margins import margins_either_side, mean_and_square
from fastduel.kernels.calls import call, new_handles, prepared
from fastduel.kernels.filling import fill_lanes, negate
from fastduel.kernels.gaussian import half_tanh, invert, times_covariance, weighted_rows
from fastduel.kernels.jit import Kernel, implements, inlined
from fastduel.kernels.lanes import LANES, load, multiply_add, padded, splat, store, total
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.scalars import larger
from fastduel.kernels.vote import Vote
from fastduel.support.arrays import Flags, Floats, Ints, Record, buffer, record
from fastduel.support.sizes import Sizes

_LOG_ODDS, _VARIANCE, _MARGIN, _MEAN_SQUARE = range(4)


class LinearPosterior(NamedTuple):
    """These fields are as in the posterior of bs-ts, so that the two share their steps."""

    root: Floats  # rootᵀ·root is the covariance of θ
    evaluators: Floats
    crowd: Record


class Weighted(NamedTuple):
    estimates: Estimates
    posterior: LinearPosterior
    duels: Duels
    spreads: Spreads
    trusted: Flags
    told: Floats  # each evaluator's w; empty where it must be learnt
    votes: Floats  # in all, as they have faded
    is_watched: bool  # a user's code may read the estimates right after a vote
    with_pairs: bool
    equations: NormalEquations
    by_cell: Floats  # these two are scratch
    by_evaluator: Floats
    refit_all: Ints  # a prepared call


def new_weighted(sizes: Sizes, options: Mapping[str, Any], is_told: bool = False) -> Weighted:
    evaluators = padded(sizes.evaluators)
    crowd = record(sign_evidence=float, mean_weight_variance=float, next_refit=float)
    root = buffer((sizes.dimension, padded(sizes.dimension)))
    state = Weighted(
        estimates=new_estimates(sizes, is_linear=True),
        posterior=LinearPosterior(root, new_evaluator_rows(sizes), crowd),
        duels=new_duels(sizes, sizes.evaluators),
        spreads=new_spreads(sizes.dimension),
        trusted=np.isin(np.arange(evaluators), options.get("trusted", ())),
        told=buffer(sizes.evaluators if is_told else 0),
        votes=buffer(1),
        is_watched=sizes.with_evidence,
        with_pairs=sizes.with_pairs,
        equations=new_equations(sizes.dimension),
        by_cell=buffer((4, padded(most_cells(sizes, sizes.evaluators)))),
        by_evaluator=buffer((2, evaluators)),
        refit_all=new_handles(),
    )
    return state._replace(refit_all=prepared(_refit_all, then=(state,)))


@inlined
def _fit_theta(estimator: Weighted) -> None:
    """Take one Gauss-Newton step. With q = tanh(x/2) and g = (1 − q²)/2, a cell observes its x with

        h = g²·c·n·u,    b = h·x + g·r,    r = c·(y·w − n·u·q)

    Where votes are surer than w allows, h falls short of the curvature h + q·g·r, and whole steps
    would swing to and fro. So the step is cut by Σ h·x² / Σ (h + q·g·r)·x², if that is below 1.
    """
    estimates, duels, equations = estimator.estimates, estimator.duels, estimator.equations
    cells, rows, posterior = duels.cells, estimator.by_cell, estimator.posterior
    find_log_odds(duels, estimates.context.theta, rows[_LOG_ODDS])
    for start in range(0, cells.used[0], LANES):
        store(rows[_MARGIN], start, half_tanh(load(rows[_LOG_ODDS], start)))
    fill_lanes(equations.precision, 0.0)
    fill_lanes(equations.force, 0.0)
    assumed, excess = 1e-300, 0.0
    for cell in range(cells.used[0]):
        evaluator, q = cells.group[cell], rows[_MARGIN, cell]
        w, slope = estimates.weight[evaluator], 0.5 * (1.0 - q * q)
        precision = 1.0 / vote_variance(w * q)
        mass = precision * cells.planes[VOTES, cell] * posterior.evaluators[POWER, evaluator]
        h, residual = slope * slope * mass, precision * cells.planes[LEAD, cell] * w - mass * q
        x = rows[_LOG_ODDS, cell]
        b = h * x + slope * residual
        assumed += h * x * x
        excess += q * slope * residual * x * x
        add_observation(equations, duels.differences[duels.cells.pair[cell]], h, b)
    add_prior(estimator.spreads, equations.precision)
    invert(equations.precision, posterior.root, equations.covariance)
    theta, target = estimates.context.theta, equations.covariance[0]
    times_covariance(posterior.root, equations.force, target)
    share = assumed / (assumed + larger(excess, 0.0))
    for feature in range(estimates.dimension):
        theta[feature] += share * (target[feature] - theta[feature])


@inlined
def _find_variances(estimator: Weighted) -> None:
    """Set each cell's |R·z|², the variance of its log-odds."""
    duels, root = estimator.duels, estimator.posterior.root
    transposed = estimator.equations.covariance
    for row in range(len(root)):
        for column in range(len(root)):
            transposed[column, row] = root[row, column]
    for cell in range(duels.cells.used[0]):
        z, squares = duels.differences[duels.cells.pair[cell]], splat(0.0)
        for start in range(0, len(root), LANES):
            whitened = weighted_rows(z, transposed, start)
            squares = multiply_add(whitened, whitened, squares)
        estimator.by_cell[_VARIANCE, cell] = total(squares)


@inlined
def _fit_evaluators(estimator: Weighted) -> bool:
    """Add up A = Σ c·n·Q and B = Σ c·y·q, update each w, and say whether θ̂ is upside down."""
    cells, rows, sums = estimator.duels.cells, estimator.by_cell, estimator.by_evaluator
    find_log_odds(estimator.duels, estimator.estimates.context.theta, rows[_LOG_ODDS])
    _find_variances(estimator)
    for start in range(0, cells.used[0], LANES):
        up, down = margins_either_side(load(rows[_LOG_ODDS], start), load(rows[_VARIANCE], start))
        mean, square = mean_and_square(up, down)
        store(rows[_MARGIN], start, mean)
        store(rows[_MEAN_SQUARE], start, square)
    fill_lanes(sums, 0.0)
    is_anchored = False
    for cell in range(cells.used[0]):
        evaluator, q = cells.group[cell], rows[_MARGIN, cell]
        precision = 1.0 / vote_variance(estimator.estimates.weight[evaluator] * q)
        sums[INFORMATION, evaluator] += (
            precision * cells.planes[VOTES, cell] * rows[_MEAN_SQUARE, cell]
        )
        sums[AGREEMENT, evaluator] += precision * cells.planes[LEAD, cell] * q
        is_anchored |= estimator.trusted[evaluator]
    return fit_weights(estimator, is_anchored)


@inlined
def _refit_all(estimator: Weighted) -> None:
    _fit_theta(estimator)
    if estimator.told.size == 0 and _fit_evaluators(estimator):
        negate(estimator.estimates.context.theta)
    due = next_refit(estimator.votes[0], estimator.estimates.dimension)
    estimator.posterior.crowd[0]["next_refit"] = due


@Kernel
def _refit_now(estimator: Weighted) -> None:
    """Fit θ from 0, since a θ̂ from other reliabilities may be far off, or upside down."""
    hold_to_told(estimator)
    fill_lanes(estimator.estimates.context.theta, 0.0)
    for _ in range(STEPS_TO_SETTLE):
        call(estimator.refit_all, estimator)


@implements(reset_estimator, Weighted)
def _reset(estimator: Weighted, reliability: Floats) -> None:
    clear_estimates(estimator.estimates)
    clear_duels(estimator.duels)
    clear_spreads(estimator.spreads)
    fill_lanes(estimator.posterior.root, 0.0)
    estimator.votes[0] = estimator.posterior.crowd[0]["next_refit"] = 0.0
    reset_weights(estimator, reliability)


@implements(count_vote, Weighted)
def _count(estimator: Weighted, vote: Vote) -> None:
    add_duel(estimator.duels, estimator.estimates, vote, vote.evaluator, 1.0)
    add_spreads(estimator.spreads, estimator.estimates)
    estimator.estimates.votes[pair_index(vote.first, vote.second)] += 1.0
    estimator.votes[0] += 1.0


@implements(fade, Weighted)
def _fade(estimator: Weighted, factor: float) -> None:
    fade_cells(estimator.duels.cells, factor)
    fade_spreads(estimator.spreads, factor)
    fade_counts(estimator.estimates.votes, factor)
    fade_counts(estimator.votes, factor)
    estimator.posterior.crowd[0]["next_refit"] = 0.0


@implements(refit, Weighted)
def _refit(estimator: Weighted) -> int:
    is_due = estimator.votes[0] >= estimator.posterior.crowd[0]["next_refit"]
    if is_due:
        call(estimator.refit_all, estimator)
    if estimator.is_watched:
        see_features(estimator)
    return ALL_PAIRS if is_due else ONE_PAIR


@inlined
def _project(estimator: Weighted) -> None:
    project(estimator.estimates, estimator.posterior.root)
    open_new_features(estimator.spreads, estimator.estimates)


@implements(see_features, Weighted)
def _see(estimator: Weighted) -> None:
    _project(estimator)
    if estimator.with_pairs:
        publish_pair_estimates(estimator.estimates, 1.0)


@implements(publish_pairs, Weighted)
def _publish(estimator: Weighted) -> None:
    _project(estimator)
    publish_pair_estimates(estimator.estimates, 1.0)


def _nanoseconds(sizes: Sizes, options: Mapping[str, Any], rounds: float) -> float:
    onset = 10 * sizes.dimension
    votes = votes_within(rounds, onset, 2 / 3)
    refits, dimension = count_refits(votes, sizes.dimension), sizes.dimension
    cells = votes / 5
    if half_life := options["half_life"]:  # each fading refits the votes that have not vanished
        refits += rounds / fading_for(half_life).period
        kept = min(rounds, half_life * -math.log2(VANISHED))
        span = min(rounds, half_life)
        cells = votes_within(span, onset, 2 / 3) / span * kept * (1 - kept / (2 * rounds))
    cells = min(cells, most_cells(sizes, sizes.evaluators))
    each = dimension**3 / 8 + cells * (25 + 0.2 * dimension * padded(dimension))
    each += 50 * min(sizes.evaluators, votes)
    return projecting_nanoseconds(sizes) + refits * each / rounds


def _more_bytes(sizes: Sizes, options: Mapping[str, Any]) -> int:
    return 24 * sizes.dimension * padded(sizes.dimension) + bytes_of_duels(sizes, sizes.evaluators)


def _uncertainty(estimator: Weighted) -> Uncertainty:
    posterior, estimates = estimator.posterior, estimator.estimates
    variance = posterior.evaluators[POWER] - estimates.weight**2
    draws = UtilityDraws(estimates, posterior.crowd[0]["sign_evidence"])
    return Uncertainty(draws, np.sqrt(variance.clip(0)), favours=np.zeros(0, np.int64))


ESTIMATOR = Estimator(
    new_weighted,
    (TRUSTED, HALF_LIFE),
    saved=(
        "estimates.weight",
        "estimates.context.theta",
        "spreads.is_fitted",
        *(f"posterior.{name}" for name in LinearPosterior._fields),
    ),
    nanoseconds=_nanoseconds,
    has_cells=False,
    more_bytes=_more_bytes,
    needs_features=True,
    learns=True,
    assumes_honest="evaluators",
    asks={"best": ask_best_estimated, "thompson": ask_by_draw},
    refit_now=_refit_now,
    uncertainty=_uncertainty,
)
KNOWN_ESTIMATOR = dataclasses.replace(
    ESTIMATOR,
    build=partial(new_weighted, is_told=True),
    options=(HALF_LIFE,),
    is_told=True,
    learns=False,
    assumes_honest=None,
    asks={"best": ask_best_known},
)
