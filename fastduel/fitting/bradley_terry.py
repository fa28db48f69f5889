"""Bradley-Terry scores with a reliability for each evaluator.

Evaluator m votes for i over j with chance (1 + w[m]·q)/2, where q = tanh((s[i] − s[j])/2) and
s ~ Normal(0, prior_variance). The scores maximise the posterior with every w integrated out.
"""

from typing import Any

import numpy as np
from scipy import linalg, optimize

from fastduel.fitting.crowd import FLAT, MOSTLY_HONEST, Likelihoods
from fastduel.fitting.design import Design, Estimate
from fastduel.fitting.signs import weigh_signs
from fastduel.problems.gaps import logistic
from fastduel.support.arrays import Flags, Floats

# The search ends when the next step is this small, in standard errors.
_TOLERANCE = 2e-3
_UNCHECKED = 0.05
_NEARLY_ONE = 1 - 1e-12


def _margins(design: Design, scores: Floats) -> Floats:
    return np.tanh((scores[design.low] - scores[design.high]) / 2) * _NEARLY_ONE


def _terms(q: Floats, w: Any, lead: Any, votes: Any) -> tuple[Floats, Floats]:
    """The slope and Fisher information in s[low] − s[high], for so many votes with this lead."""
    gain, spread = w * (1 - q**2) / 2, 1 - (w * q) ** 2
    return gain * (lead - votes * w * q) / spread, votes * gain**2 / spread


def scores_given(
    design: Design, weights: Floats, prior_variance: float, iterations: int
) -> tuple[Floats, bool]:
    """For fixed reliabilities, by Fisher scoring with step halving. Says if it converged."""
    if np.ptp(weights) == 0:
        pair, w = np.arange(len(design.low)), weights[0]
        votes, lead = design.by_pair(), design.by_pair(design.lead)
    else:
        evaluator, pair, votes, lead, _ = design.cells
        w = weights[evaluator]

    def value(scores: Floats) -> float:
        mean = w * _margins(design, scores)[pair]
        fit = (votes + lead) @ np.log1p(mean) + (votes - lead) @ np.log1p(-mean)
        return (fit - scores @ scores / prior_variance) / 2

    scores = np.zeros(design.arms)
    for _ in range(iterations):
        terms = _terms(_margins(design, scores)[pair], w, lead, votes)
        slope, information = (np.bincount(pair, term, len(design.low)) for term in terms)
        force = design.by_arm(slope) - scores / prior_variance
        precision = design.laplacian(information) + np.eye(design.arms) / prior_variance
        step, before = linalg.cho_solve(linalg.cho_factor(precision), force), value(scores)
        if force @ step < 1e-13:
            return scores + step, True
        while value(scores + step) < before - 1e-12 * (1 + abs(before)):
            step /= 2
        scores = scores + step
    return scores, False


class _Marginal:
    """The log posterior of the scores. It keeps what it found at the last point."""

    def __init__(self, design: Design, honest: Flags, base: Floats, prior_variance: float) -> None:
        self.design, self.honest, self.prior_variance = design, honest, prior_variance
        self.base = self.prior = base
        self.weights = np.ones(design.evaluators)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        margins = _margins(self.design, scores)
        likelihoods = Likelihoods(self.design, margins, self.honest)
        self.prior, value = likelihoods.learn_prior(self.base, self.prior)
        mass = likelihoods.posterior(self.prior)
        self.weights = likelihoods.means(mass)
        slope = self.design.by_arm(likelihoods.slopes(mass) * (1 - margins**2) / 2)
        pull = scores / self.prior_variance
        return float(value - scores @ pull / 2), slope - pull

    def climb(self, start: Floats, iterations: int) -> tuple[Floats, bool]:
        """L-BFGS, in coordinates where the information at fixed reliabilities is the identity."""
        self(start)
        information = _information(self.design, start, self.weights)[1]
        root = linalg.cholesky(information + np.eye(len(start)) / self.prior_variance)

        def loss(offset: Floats) -> tuple[float, Floats]:
            value, slope = self(start + linalg.solve_triangular(root, offset))
            return -value, -linalg.solve_triangular(root, slope, trans="T")

        limits = {"gtol": _TOLERANCE, "ftol": 0, "maxiter": iterations, "maxcor": 30}
        found = optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=limits)
        # Rounding in a sum over millions of votes can end the line search a little early.
        converged = np.abs(loss(found.x)[1]).max() < 10 * _TOLERANCE
        return start + linalg.solve_triangular(root, found.x), bool(converged)


def _information(design: Design, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each vote's slope, and the Fisher information of all the scores."""
    q, w = _margins(design, scores)[design.pair], weights[design.evaluator]
    slope, information = _terms(q, w, design.lead, 1.0)
    return slope, design.laplacian(design.by_pair(information))


def _start(design: Design, prior_variance: float) -> Floats:
    scores = scores_given(design, np.ones(design.evaluators), prior_variance, 50)[0]
    if np.abs(scores).max() < 1e-9:  # the crowd cancels exactly, and the search could not move
        busiest = np.arange(design.evaluators) == design.counts.argmax()
        return scores_given(design, busiest * 1.0, prior_variance, 50)[0]
    return scores


def fit_bradley_terry(
    design: Design, fixed: Floats | None, trusted: Flags, prior_variance: float, iterations: int
) -> Estimate:
    prior = signs = None
    if fixed is not None:
        weights, scale = fixed, "The reliabilities are fixed, which sets the scale."
        scores, converged = scores_given(design, weights, prior_variance, iterations)
    else:
        # Nothing speaks against an evaluator who cannot be checked, so they count as honest.
        honest = design.checkable < _UNCHECKED
        marginal = _Marginal(design, honest, MOSTLY_HONEST, prior_variance)
        scores, converged = marginal.climb(_start(design, prior_variance), iterations)
        signs = weigh_signs(design, _margins(design, scores), marginal.weights, trusted)
        if trusted.any() or (signs.sign < 0).any():
            # With an anchor, nothing need be assumed about the rest of the crowd.
            base = FLAT if trusted.any() else MOSTLY_HONEST
            marginal = _Marginal(design, honest | trusted, base, prior_variance)
            scores, converged = marginal.climb(scores * signs.sign[design.arm_block], iterations)
        weights, prior = marginal.weights, marginal.prior
        scale = (
            f"Votes hardly tell reliable evaluators from well-separated arms. The scale is fixed "
            f"by reliabilities of at most 1 and by the priors (score variance {prior_variance:g}); "
            f"intervals take it as given."
        )
    slope, information = _information(design, scores, weights)
    prior_precision = np.eye(design.arms) / prior_variance
    # Only differences within a group of compared arms are known, so each group is centred.
    together = design.group[:, None] == design.group
    sizes = together.sum(axis=1)
    centre = np.eye(design.arms) - together * (sizes > 1) / sizes
    bread = centre @ linalg.inv(information + prior_precision)

    def variance(noise: Floats) -> Floats:
        return np.einsum("ij,ij->i", bread @ (noise + prior_precision), bread)

    return Estimate(
        scores=scores,
        variance=variance(design.dispersion * information),
        cluster_variance=variance(design.cluster_covariance(slope)) if design.clusters else None,
        margins=_margins(design, scores),
        weights=weights,
        preferences=np.where(together, logistic(scores[:, None] - scores), np.nan),
        converged=converged,
        scale=f"Scores are log-odds, centred on 0. {scale}",
        signs=signs,
        prior=prior,
    )
