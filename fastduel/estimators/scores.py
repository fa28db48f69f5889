"""The estimator of bs-ts: an approximate posterior over scores, pairs and reliabilities.

A vote of ±1 has mean w[m]·tanh(x[i,j]/2), where x[i,j] = s[i] − s[j] + d[i,j], with the priors
s ~ N(0, 1), d ~ N(0, τ²) and w ~ N(½, 0.49) cut to [−1, 1]. docs/bs-ts.md derives each step.
"""

import copy
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.asking import Asking, anyone, ask_best_estimated, best_value
from fastduel.estimators.cells import (
    AGREEMENT,
    INFORMATION,
    LEAD,
    VOTES,
    SparseCells,
    add_votes,
    clear_cells,
    fade_cells,
    locate,
    sparse_cells,
)
from fastduel.estimators.estimates import (
    ALL_PAIRS,
    ONE_PAIR,
    PUBLISHED,
    Estimates,
    Estimator,
    clear_estimates,
    count_vote,
    new_estimates,
    refit,
    reset_estimator,
)
from fastduel.estimators.fading import HALF_LIFE, fade, fade_counts
from fastduel.estimators.options import ALPHA, TRUSTED
from fastduel.estimators.posterior import (
    LOG_ODDS,
    POWER,
    PULL,
    SHRINKAGE,
    TAU,
    VARIANCE,
    WEIGHT_VARIANCE,
    Posterior,
    arm_intervals,
    new_crowd,
)
from fastduel.kernels.filling import fill_lanes, negate
from fastduel.kernels.gaussian import add_multiple, half_tanh, invert, normal_cdf, truncated_moments
from fastduel.kernels.jit import Kernel, implements, inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    divide,
    load,
    maximum,
    multiply,
    multiply_add,
    padded,
    splat,
    square_root,
    store,
)
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import uniform
from fastduel.kernels.scalars import larger, smaller
from fastduel.kernels.vote import Vote, lead_of
from fastduel.support.arrays import Flags, Floats, buffer
from fastduel.support.sizes import Sizes

PRIOR_MEAN, PRIOR_VARIANCE = 0.5, 0.49
GROWTH = 1.03
_CERTAIN = 40.0  # a z whose tail underflows to 0
ARMS_PER_VOTE = 2  # a refit costs K³, so it also waits for K/2 new votes

# Rows that a refit works in. By pair: tanh(x/2), Σ c·n·u, Σ c·(y·w − n·u·q), and Q.
_MARGIN, _MASS, _RESIDUAL, _MEAN_SQUARE = range(4)
_FORCE, _WINS, _WORST_LOSS, _PRODUCT = range(4)  # by arm


class Scores(NamedTuple):
    estimates: Estimates
    posterior: Posterior
    cells: SparseCells
    trusted: Flags
    votes: Floats  # in all, as they have faded
    by_pair: Floats
    by_evaluator: Floats
    by_arm: Floats
    precision: Floats
    covariance: Floats
    alpha: float
    told: Floats  # each evaluator's w; empty where it must be learnt


def new_scores(sizes: Sizes, options: Mapping[str, Any], is_told: bool = False) -> Scores:
    arms, pairs, evaluators = padded(sizes.arms), padded(sizes.pairs), padded(sizes.evaluators)
    posterior = Posterior(
        scores=buffer(arms),
        root=buffer((sizes.arms, arms)),
        pairs=buffer((4, pairs)),
        evaluators=buffer((2, evaluators)),
        crowd=new_crowd(),
        merit=buffer(arms),
        cyclic=buffer(1, bool),
    )
    return Scores(
        estimates=new_estimates(sizes),
        posterior=posterior,
        cells=sparse_cells(sizes),
        trusted=np.isin(np.arange(evaluators), options.get("trusted", ())),
        votes=buffer(1),
        by_pair=buffer((4, pairs)),
        by_evaluator=buffer((2, evaluators)),
        by_arm=buffer((4, arms)),
        precision=buffer((sizes.arms, arms)),
        covariance=buffer((sizes.arms, arms)),
        alpha=options["alpha"],
        told=buffer(sizes.evaluators if is_told else 0),
    )


@inlined
def vote_precision(mean: float) -> float:
    """Return c, which is one over the variance of a ±1 vote with this mean, and at most 10."""
    return 1.0 / (1.0 - smaller(mean * mean, 0.9))


@inlined
def _fit_scores(estimator: Scores) -> None:
    """Take one Gauss-Newton step for each pair, joined through the scores.

    h = g²·Σ c·n·u,   b = h·x + g·Σ c·(y·w − n·u·q),   λ = 1/(1 + τ²h),   g = (1 − q²)/2
    """
    estimates, cells, posterior = estimator.estimates, estimator.cells, estimator.posterior
    pairs, power = posterior.pairs, posterior.evaluators[POWER]
    rows = estimator.by_pair
    margin, mass, residual = rows[_MARGIN], rows[_MASS], rows[_RESIDUAL]
    fill_lanes(estimator.by_pair, 0.0)
    for start in range(0, margin.size, LANES):
        store(margin, start, half_tanh(load(pairs[LOG_ODDS], start)))
    for cell in range(cells.used[0]):
        group, at = cells.group[cell], cells.pair[cell]
        c, w = vote_precision(estimates.weight[group] * margin[at]), estimates.weight[group]
        worth = c * cells.planes[VOTES, cell] * power[group]
        mass[at] += worth
        residual[at] += c * cells.planes[LEAD, cell] * w - worth * margin[at]
    precision, force, pair = estimator.precision, estimator.by_arm[_FORCE], 0
    fill_lanes(precision, 0.0)
    fill_lanes(force, 0.0)
    for high in range(estimates.arms):
        precision[high, high] = 1.0
        for low in range(high):
            slope = 0.5 * (1.0 - margin[pair] * margin[pair])
            h = slope * slope * mass[pair]
            b, shrinkage = h * pairs[LOG_ODDS, pair] + slope * residual[pair], 1 / (1 + TAU**2 * h)
            pairs[SHRINKAGE, pair], pairs[PULL, pair] = shrinkage, TAU**2 * b
            precision[low, high] = -shrinkage * h
            precision[low, low] += shrinkage * h
            precision[high, high] += shrinkage * h
            force[low] += shrinkage * b
            force[high] -= shrinkage * b
            pair += 1
    invert(precision, posterior.root, estimator.covariance)
    fill_lanes(posterior.scores, 0.0)
    for arm in range(estimates.arms):
        along = 0.0
        for other in range(arm + 1):
            along += posterior.root[arm, other] * force[other]
        add_multiple(posterior.scores, along, posterior.root[arm], 0, arm + 1)


@inlined
def _fit_pairs(estimator: Scores) -> None:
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
            variance = shrinkage * (shrinkage * apart + TAU**2)
            pairs[LOG_ODDS, pair], pairs[VARIANCE, pair] = x, variance
            pair += 1
    half = splat(0.5)
    for start in range(0, estimates.margin.size, LANES):
        centre, sd = load(pairs[LOG_ODDS], start), square_root(load(pairs[VARIANCE], start))
        up, down = half_tanh(add(centre, sd)), half_tanh(multiply_add(sd, splat(-1.0), centre))
        store(estimates.margin, start, multiply(half, add(up, down)))
        squares = multiply_add(up, up, multiply(down, down))
        store(estimator.by_pair[_MEAN_SQUARE], start, multiply(half, squares))
        # On the scale of the other estimators, where N perfect votes give sqrt(α/N).
        spread = maximum(multiply_add(down, splat(-0.5), multiply(up, half)), splat(1e-6))
        store(estimates.width, start, multiply(spread, splat(math.sqrt(estimator.alpha))))
        store(estimates.evidence, start, divide(splat(1.0), multiply(spread, spread)))


@inlined
def _fit_evaluators(estimator: Scores) -> bool:
    """Update each w, and say whether the fit is upside down.

    With A = Σ c·n·Q, B = Σ c·y·q and P = A + 1/0.49, w is N((B + prior/0.49)/P, 1/P), cut.
    z = Σ(B/P) / sqrt(Σ A/P²) is the evidence that the crowd beats chance.
    """
    estimates, cells, trusted = estimator.estimates, estimator.cells, estimator.trusted
    evaluators, crowd = estimator.posterior.evaluators, estimator.posterior.crowd
    a, b = estimator.by_evaluator[INFORMATION], estimator.by_evaluator[AGREEMENT]
    anchored = False
    fill_lanes(estimator.by_evaluator, 0.0)
    for cell in range(cells.used[0]):
        group, pair = cells.group[cell], cells.pair[cell]
        c = vote_precision(estimates.weight[group] * estimates.margin[pair])
        a[group] += c * cells.planes[VOTES, cell] * estimator.by_pair[_MEAN_SQUARE, pair]
        b[group] += c * cells.planes[LEAD, cell] * estimates.margin[pair]
        anchored |= trusted[group]
    lead, spread, variances, voters = 0.0, 1e-300, 0.0, 1e-300
    for m in range(a.size):
        has_say = trusted[m] or not anchored
        variance = 1.0 / (a[m] + 1.0 / PRIOR_VARIANCE) if has_say else 0.0
        evaluators[WEIGHT_VARIANCE, m] = variance
        lead += b[m] * variance
        spread += a[m] * variance * variance
        if has_say and a[m] > 0.0:
            variances += variance
            voters += 1.0
    crowd[0]["sign_evidence"] = abs(lead) / math.sqrt(spread)
    crowd[0]["mean_weight_variance"] = variances / voters
    for m in range(estimates.evaluators):
        if a[m] > 0.0 or anchored:
            prior = PRIOR_MEAN if trusted[m] or not anchored else 0.0
            variance = 1.0 / (a[m] + 1.0 / PRIOR_VARIANCE)
            mean = ((-b[m] if lead < 0.0 else b[m]) + prior / PRIOR_VARIANCE) * variance
            moments = truncated_moments(mean, math.sqrt(variance), 0.0 if trusted[m] else -1.0, 1.0)
            estimates.weight[m], evaluators[POWER, m] = moments
    return lead < 0.0


@inlined
def _hold_to_told(estimator: Scores) -> None:
    """Set w to what was told and u to w², which makes the crowd's sign certain."""
    for m in range(estimator.told.size):
        estimator.estimates.weight[m] = estimator.told[m]
        estimator.posterior.evaluators[POWER, m] = estimator.told[m] * estimator.told[m]
        estimator.posterior.crowd[0]["sign_evidence"] = _CERTAIN


@inlined
def _add_logarithm(sums: Floats, product: Floats, arm: int, factor: float) -> None:
    """Add ln(factor) to an arm's sum. Factors wait in a product, so most need no logarithm."""
    product[arm] *= factor
    if product[arm] < 1e-100:
        sums[arm] += math.log(product[arm])
        product[arm] = 1.0


@inlined
def _rank(estimator: Scores) -> None:
    """Set each merit to Σ ln Φ(x/√V), or to the expected wins if every arm surely loses one."""
    posterior, arms = estimator.posterior, estimator.estimates.arms
    merit, wins, worst = posterior.merit, estimator.by_arm[_WINS], estimator.by_arm[_WORST_LOSS]
    fill_lanes(merit, 0.0)
    fill_lanes(estimator.by_arm, 0.0)
    pair, product = 0, estimator.by_arm[_PRODUCT]
    fill_lanes(product, 1.0)
    for high in range(arms):
        for low in range(high):
            z = posterior.pairs[LOG_ODDS, pair] / math.sqrt(posterior.pairs[VARIANCE, pair])
            ahead, behind = (low, high) if z > 0.0 else (high, low)
            upset = normal_cdf(-abs(z))
            _add_logarithm(merit, product, ahead, 1.0 - upset)
            _add_logarithm(merit, product, behind, upset + 1e-200)
            wins[ahead] += 1.0 - upset
            wins[behind] += upset
            worst[behind] = larger(abs(z), worst[behind])
            pair += 1
    posterior.crowd[0]["sure_lead"] = math.sqrt(math.log(estimator.votes[0] + 3.0))
    posterior.cyclic[0] = True
    for arm in range(arms):
        merit[arm] += math.log(product[arm])
        posterior.cyclic[0] &= worst[arm] > posterior.crowd[0]["sure_lead"]
    if posterior.cyclic[0]:
        for arm in range(arms):
            merit[arm] = wins[arm]


@inlined
def _refit_all(estimator: Scores) -> None:
    posterior = estimator.posterior
    _fit_scores(estimator)
    _fit_pairs(estimator)
    if estimator.told.size == 0 and _fit_evaluators(estimator):
        negate(posterior.scores)
        negate(posterior.pairs[LOG_ODDS])
        negate(posterior.pairs[PULL])
        negate(estimator.estimates.margin)
    _rank(estimator)
    votes, least = estimator.votes[0], estimator.estimates.arms // ARMS_PER_VOTE
    posterior.crowd[0]["next_refit"] = larger(votes * GROWTH, votes + least)


@Kernel
def _refit_now(estimator: Scores) -> None:
    _hold_to_told(estimator)
    _refit_all(estimator)


@implements(reset_estimator, Scores)
def _reset(estimator: Scores, reliability: Floats) -> None:
    estimates, posterior = estimator.estimates, estimator.posterior
    clear_estimates(estimates)
    clear_cells(estimator.cells)
    estimator.votes[0], posterior.cyclic[0] = 0.0, False
    crowd = posterior.crowd[0]
    crowd["sign_evidence"] = crowd["mean_weight_variance"] = 0.0
    crowd["sure_lead"] = crowd["next_refit"] = 0.0
    fill_lanes(posterior.scores, 0.0)
    fill_lanes(posterior.merit, 0.0)
    fill_lanes(posterior.root, 0.0)
    for arm in range(estimates.arms):
        posterior.root[arm, arm] = 1.0
    fill_lanes(posterior.pairs, 0.0)
    fill_lanes(posterior.pairs[VARIANCE], 2.0 + TAU**2)
    fill_lanes(posterior.pairs[SHRINKAGE], 1.0)
    anyone = truncated_moments(PRIOR_MEAN, math.sqrt(PRIOR_VARIANCE), -1.0, 1.0)
    honest = truncated_moments(PRIOR_MEAN, math.sqrt(PRIOR_VARIANCE), 0.0, 1.0)
    for m in range(estimates.weight.size):
        moments = honest if estimator.trusted[m] else anyone
        estimates.weight[m], posterior.evaluators[POWER, m] = moments
    fill_lanes(posterior.evaluators[WEIGHT_VARIANCE], PRIOR_VARIANCE)
    for m in range(estimator.told.size):
        estimator.told[m] = 2.0 * reliability[m] - 1.0
    _hold_to_told(estimator)


@implements(count_vote, Scores)
def _count(estimator: Scores, vote: Vote) -> None:
    pair = pair_index(vote.first, vote.second)
    cell = locate(estimator.cells, vote.evaluator, pair)
    add_votes(estimator.cells.planes, cell, 1.0, lead_of(vote))
    estimator.estimates.votes[pair] += 1.0
    estimator.votes[0] += 1.0


@implements(fade, Scores)
def _fade(estimator: Scores, factor: float) -> None:
    fade_cells(estimator.cells, factor)
    fade_counts(estimator.estimates.votes, factor)
    fade_counts(estimator.votes, factor)
    estimator.posterior.crowd[0]["next_refit"] = 0.0


@implements(refit, Scores)
def _refit(estimator: Scores) -> int:
    if estimator.votes[0] < estimator.posterior.crowd[0]["next_refit"]:
        return ONE_PAIR
    _refit_all(estimator)
    return ALL_PAIRS


@inlined
def ask_by_draw(estimator: Scores, asking: Asking) -> float:
    """Ask the best in a draw; but anyone in the first 20 rounds, and with chance 2Φ(−|z|)."""
    posterior = estimator.posterior
    risk = 2.0 * normal_cdf(-posterior.crowd[0]["sign_evidence"])
    if asking.now[0]["t"] <= 20 or uniform(asking.stream) < risk:
        return anyone(asking)
    return best_value(estimator.estimates, asking, posterior.evaluators[POWER], 1.0)


def _nanoseconds(sizes: Sizes, options: Mapping[str, Any], votes: float) -> float:
    refits = 1 + math.log1p(votes * (GROWTH - 1) * ARMS_PER_VOTE / sizes.arms) / (GROWTH - 1)
    cells = min(sizes.evaluators * sizes.pairs, votes / 5)
    each = 50 * sizes.pairs + sizes.arms**3 / 16 + 10 * cells + 50 * min(sizes.evaluators, votes)
    return 15 + refits * each / votes


def _uncertainty(estimator: Scores) -> tuple[Callable[[], dict[str, Floats]], Floats]:
    """Return a function for the arms' columns, which are slow to draw, and the sd of each w."""
    posterior, estimates = estimator.posterior, estimator.estimates
    variance = posterior.evaluators[POWER] - estimates.weight**2
    columns = partial(arm_intervals, copy.deepcopy(posterior), estimates.arms)
    return columns, np.sqrt(variance.clip(0))


ESTIMATOR = Estimator(
    new_scores,
    (ALPHA, TRUSTED, HALF_LIFE),
    saved=(*PUBLISHED, *(f"posterior.{name}" for name in Posterior._fields)),
    nanoseconds=_nanoseconds,
    learns=True,
    assumes_honest="evaluators",
    asks={"best": ask_best_estimated, "thompson": ask_by_draw},
    refit_now=_refit_now,
    uncertainty=_uncertainty,
)
