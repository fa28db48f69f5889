"""The evaluators' weights and the crowd's sign, as bs-ts and bs-lin both learn them.

An estimator here has `estimates`, `trusted`, `told`, `by_evaluator` and a `posterior`, whose
`evaluators` has the rows below and whose `crowd` has "sign_evidence" and "mean_weight_variance".
"""

import math
from typing import Any

from fastduel.estimators.asking import Asking, anyone, best_value
from fastduel.estimators.cells import AGREEMENT, INFORMATION
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.gaussian import normal_cdf, truncated_moments
from fastduel.kernels.jit import inlined, method
from fastduel.kernels.lanes import padded
from fastduel.kernels.random import uniform
from fastduel.kernels.scalars import larger, smaller
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes

PRIOR_MEAN, PRIOR_VARIANCE = 0.5, 0.49  # of w, before it is cut to [−1, 1]
# Rows of `evaluators`: u = E[w²], w's uncut variance (0 if it has no say in z), and the share of a
# further vote's information that would count.
POWER, WEIGHT_VARIANCE, WORTH = range(3)
STEPS_TO_SETTLE = 12  # refits in a row, after an agent is told another reliability
_GROWTH = 1.03
_UNKNOWNS_PER_VOTE = 2  # a refit costs their cube, so it also waits for half as many new votes
_CERTAIN = 40.0  # a z whose tail underflows to 0
_FIRST_ROUNDS = 20  # in which anyone is asked


def new_evaluator_rows(sizes: Sizes) -> Floats:
    return buffer((3, padded(sizes.evaluators)))


@inlined
def next_refit(votes: float, unknowns: int) -> float:
    """Return the votes at which the next refit is due."""
    return larger(votes * _GROWTH, votes + unknowns // _UNKNOWNS_PER_VOTE)


def count_refits(votes: float, unknowns: int) -> float:
    return 1 + math.log1p(votes * (_GROWTH - 1) * _UNKNOWNS_PER_VOTE / unknowns) / (_GROWTH - 1)


@inlined
def vote_variance(mean: float) -> float:
    """Return 1/c: the variance of a vote of ±1 with this mean, kept above 0.1."""
    return 1.0 - smaller(mean * mean, 0.9)


@inlined
def hold_to_told(estimator: Any) -> None:
    """Set w to what was told and u to w², which makes the crowd's sign certain."""
    for m in range(estimator.told.size):
        estimator.estimates.weight[m] = estimator.told[m]
        estimator.posterior.evaluators[POWER, m] = estimator.told[m] * estimator.told[m]
        estimator.posterior.crowd[0]["sign_evidence"] = _CERTAIN


@inlined
def reset_weights(estimator: Any, reliability: Floats) -> None:
    """Go back to the prior of each w, or to the truth if the estimator is told that."""
    weight, posterior = estimator.estimates.weight, estimator.posterior
    posterior.crowd[0]["sign_evidence"] = posterior.crowd[0]["mean_weight_variance"] = 0.0
    fill_lanes(posterior.evaluators[WEIGHT_VARIANCE], PRIOR_VARIANCE)
    fill_lanes(posterior.evaluators[WORTH], 1.0)
    unknown = truncated_moments(PRIOR_MEAN, math.sqrt(PRIOR_VARIANCE), -1.0, 1.0)
    honest = truncated_moments(PRIOR_MEAN, math.sqrt(PRIOR_VARIANCE), 0.0, 1.0)
    for m in range(weight.size):
        weight[m], posterior.evaluators[POWER, m] = honest if estimator.trusted[m] else unknown
    if estimator.told.size:  # an agent's newcomer takes a spare place, and must count for nothing
        fill_lanes(weight, 0.0)
        fill_lanes(posterior.evaluators[POWER], 0.0)
    for m in range(estimator.told.size):
        estimator.told[m] = 2.0 * reliability[m] - 1.0
    hold_to_told(estimator)


@inlined
def fit_weights(estimator: Any, anchored: bool) -> bool:
    """Update each w from its A and B, and say whether the fit is upside down.

    With P = A + 1/0.49, w is N((B + prior/0.49)/P, 1/P), cut. z = Σ(B/P) / sqrt(Σ A/P²) is the
    evidence that the crowd beats chance. It is `anchored` once a trusted evaluator has voted.
    """
    estimates, trusted = estimator.estimates, estimator.trusted
    evaluators, crowd = estimator.posterior.evaluators, estimator.posterior.crowd
    a, b = estimator.by_evaluator[INFORMATION], estimator.by_evaluator[AGREEMENT]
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


@method
def update_worth(estimator: Any) -> None:
    """Bring the row `WORTH` up to date, where some votes count for less than others."""


@inlined
def ask_by_draw(estimator: Any, asking: Asking) -> float:
    """Ask the best in a draw; but anyone in the first rounds, and with chance 2Φ(−|z|)."""
    risk = 2.0 * normal_cdf(-estimator.posterior.crowd[0]["sign_evidence"])
    if asking.now[0]["t"] <= _FIRST_ROUNDS or uniform(asking.stream) < risk:
        return anyone(asking)
    update_worth(estimator)
    evaluators = estimator.posterior.evaluators
    return best_value(estimator.estimates, asking, evaluators[POWER], evaluators[WORTH], True)
