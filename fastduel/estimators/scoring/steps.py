"""The steps of a refit: the scores, the pairs and the evaluators' weights, each given the rest."""

from fastduel.estimators.cells import AGREEMENT, INFORMATION
from fastduel.estimators.scoring.crowd import POWER, fit_weights
from fastduel.estimators.scoring.margins import publish_margins
from fastduel.estimators.scoring.posterior import (
    LOG_ODDS,
    OTHERS_INFORMATION,
    PULL,
    SHRINKAGE,
    VARIANCE,
)
from fastduel.estimators.scoring.records import beliefs_of, counted_votes
from fastduel.estimators.scoring.state import Scores
from fastduel.estimators.scoring.tastes import kept_share
from fastduel.kernels.filling import copy_lanes, fill_lanes
from fastduel.kernels.gaussian import half_tanh, invert, times_covariance
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import LANES, load, store
from fastduel.kernels.scalars import smaller

# Rows of `by_pair`: tanh(x/2); Q; Σ n·u and Σ (y·w − n·u·q) of those who define the target; and
# the same two sums of the others. Here n and y are as `counted_votes` gives them.
_MARGIN, _MEAN_SQUARE, _MASS, _RESIDUAL, _OTHERS_MASS, _OTHERS_RESIDUAL = range(6)


@inlined
def _sum_by_pair(estimator: Scores) -> None:
    """Add up the cells of each pair, each weighed by what the evaluator's own tastes leave."""
    estimates, cells, posterior = estimator.estimates, estimator.cells, estimator.posterior
    rows, taste = estimator.by_pair, posterior.crowd[0]["own_taste"]
    fill_lanes(rows, 0.0)
    for start in range(0, rows.shape[1], LANES):
        store(rows[_MARGIN], start, half_tanh(load(posterior.pairs[LOG_ODDS], start)))
    for cell in range(cells.used[0]):
        evaluator, pair = cells.group[cell], cells.pair[cell]
        w, q = estimates.weight[evaluator], rows[_MARGIN, pair]
        votes, lead = counted_votes(estimator.records, cells, cell, w * q)
        mass, kept = votes * posterior.evaluators[POWER, evaluator], 1.0
        if taste > 0.0 and not estimator.trusted[evaluator]:
            low, high = beliefs_of(estimator.records, cell)
            least = smaller(low["information"], high["information"])
            kept = kept_share(taste, (0.5 * (1.0 - q * q)) ** 2 * mass, least)
        is_other = estimator.has_trusted and not estimator.trusted[evaluator]
        rows[_OTHERS_MASS if is_other else _MASS, pair] += kept * mass
        rows[_OTHERS_RESIDUAL if is_other else _RESIDUAL, pair] += kept * (lead * w - mass * q)


@inlined
def _add_others(estimator: Scores) -> None:
    """Add the untrusted evaluators' sums, weighed by what their shared taste leaves."""
    rows, information = estimator.by_pair, estimator.posterior.arms[OTHERS_INFORMATION]
    taste, pair = estimator.posterior.crowd[0]["shared_taste"], 0
    for high in range(estimator.estimates.arms):
        for low in range(high):
            own = (0.5 * (1.0 - rows[_MARGIN, pair] ** 2)) ** 2 * rows[_OTHERS_MASS, pair]
            kept = kept_share(taste, own, smaller(information[low], information[high]))
            rows[_MASS, pair] += kept * rows[_OTHERS_MASS, pair]
            rows[_RESIDUAL, pair] += kept * rows[_OTHERS_RESIDUAL, pair]
            pair += 1


@inlined
def fit_scores(estimator: Scores) -> None:
    """Take one Gauss-Newton step for each pair, joined through the scores.

    h = g²·Σ n·u,   b = h·x + g·Σ (y·w − n·u·q),   λ = 1/(1 + τ²h),   g = (1 − q²)/2
    """
    _sum_by_pair(estimator)
    if estimator.has_trusted:
        _add_others(estimator)
    estimates, posterior, rows = estimator.estimates, estimator.posterior, estimator.by_pair
    pairs, margin, mass, residual = posterior.pairs, rows[_MARGIN], rows[_MASS], rows[_RESIDUAL]
    precision, force, pair = estimator.precision, estimator.by_arm[0], 0
    square = posterior.tau**2
    copy_lanes(precision, estimator.prior_precision)
    copy_lanes(force, estimator.prior_force)
    for high in range(estimates.arms):
        for low in range(high):
            slope = 0.5 * (1.0 - margin[pair] * margin[pair])
            h = slope * slope * mass[pair]
            b, shrinkage = h * pairs[LOG_ODDS, pair] + slope * residual[pair], 1 / (1 + square * h)
            pairs[SHRINKAGE, pair], pairs[PULL, pair] = shrinkage, square * b
            precision[low, high] -= shrinkage * h
            precision[low, low] += shrinkage * h
            precision[high, high] += shrinkage * h
            force[low] += shrinkage * b
            force[high] -= shrinkage * b
            pair += 1
    invert(precision, posterior.root, estimator.covariance)
    times_covariance(posterior.root, force, posterior.scores)


@inlined
def fit_pairs(estimator: Scores) -> None:
    """Set x = λ·(ŝ[i] − ŝ[j] + τ²b) and V = λ²·Var(s[i] − s[j]) + τ²λ.

    q and Q are the mean and the mean square of tanh((x ± √V)/2).
    """
    estimates, covariance = estimator.estimates, estimator.covariance
    pairs, scores, pair = estimator.posterior.pairs, estimator.posterior.scores, 0
    for high in range(estimates.arms):
        for low in range(high):
            shrinkage = pairs[SHRINKAGE, pair]
            x = shrinkage * (scores[low] - scores[high] + pairs[PULL, pair])
            apart = covariance[low, low] + covariance[high, high] - 2.0 * covariance[high, low]
            variance = shrinkage * (shrinkage * apart + estimator.posterior.tau**2)
            pairs[LOG_ODDS, pair], pairs[VARIANCE, pair] = x, variance
            pair += 1
    squares = estimator.by_pair[_MEAN_SQUARE]
    publish_margins(estimates, pairs[LOG_ODDS], pairs[VARIANCE], estimator.alpha, squares)


@inlined
def fit_evaluators(estimator: Scores) -> bool:
    """Add up A = Σ n·Q and B = Σ y·q, update each w, and say whether the fit is upside down."""
    estimates, cells, trusted = estimator.estimates, estimator.cells, estimator.trusted
    a, b = estimator.by_evaluator[INFORMATION], estimator.by_evaluator[AGREEMENT]
    anchored = False
    fill_lanes(estimator.by_evaluator, 0.0)
    for cell in range(cells.used[0]):
        group, pair = cells.group[cell], cells.pair[cell]
        q = estimates.margin[pair]
        votes, lead = counted_votes(estimator.records, cells, cell, estimates.weight[group] * q)
        a[group] += votes * estimator.by_pair[_MEAN_SQUARE, pair]
        b[group] += lead * q
        anchored |= trusted[group]
    return fit_weights(estimator, anchored)
