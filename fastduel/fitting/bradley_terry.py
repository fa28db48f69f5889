"""Bradley-Terry scores with a reliability for each evaluator.

Evaluator m votes for i over j with chance (1 + w[m]·q)/2, where q = tanh(x/2) and x is the
predictor's: s[i] − s[j], with any corrections. Its parameters have Normal priors, and maximise the
posterior with every w integrated out.
"""

from typing import Any

import numpy as np
from scipy import linalg, optimize

from fastduel.fitting.crowd import FLAT, MOSTLY_HONEST, Likelihoods
from fastduel.fitting.design import Estimate
from fastduel.fitting.predictor import Curvature, Predictor
from fastduel.fitting.signs import weigh_signs
from fastduel.problems.gaps import logistic
from fastduel.support.arrays import Flags, Floats

# The search ends when the next step is this small, in standard errors.
_TOLERANCE = 2e-3
_UNCHECKED = 0.05


def _terms(q: Floats, w: Any, lead: Any, votes: Any) -> tuple[Floats, Floats]:
    """The slope and Fisher information in x, for so many votes with this lead."""
    gain, spread = w * (1 - q**2) / 2, 1 - (w * q) ** 2
    return gain * (lead - votes * w * q) / spread, votes * gain**2 / spread


def mode_given(predictor: Predictor, weights: Floats, iterations: int) -> tuple[Floats, bool]:
    """For fixed reliabilities, by Fisher scoring with step halving. Says if it converged."""
    design, places = predictor.design, predictor.matrix.shape[0]
    place, w, votes, lead = (
        design.place,
        weights[design.evaluator],
        design.weight,
        design.weight * design.lead,
    )
    if np.ptp(weights) == 0:  # then rows of one place can be merged
        votes, lead = (np.bincount(place, column) * 1.0 for column in (votes, lead))
        place, w = np.arange(places, dtype=np.int32), weights[0]

    def value(point: Floats) -> float:
        mean = w * predictor.margins(point)[place]
        fit = (votes + lead) @ np.log1p(mean) + (votes - lead) @ np.log1p(-mean)
        return (fit - predictor.prior @ point**2) / 2

    point = np.zeros(len(predictor.prior))
    for _ in range(iterations):
        terms = _terms(predictor.margins(point)[place], w, lead, votes)
        slope, information = (np.bincount(place, term, places).astype(float) for term in terms)
        force = predictor.matrix.T @ slope - predictor.prior * point
        curvature = Curvature(predictor, information)
        step, before = curvature.lift(curvature.project(force)), value(point)
        if force @ step < 1e-13:
            return point + step, True
        while value(point + step) < before - 1e-12 * (1 + abs(before)):
            step /= 2
        point = point + step
    return point, False


class _Marginal:
    """The log posterior of the parameters. It keeps what it found at the last point."""

    def __init__(self, predictor: Predictor, honest: Flags, base: Floats) -> None:
        self.predictor, self.honest = predictor, honest
        self.base = self.prior = base
        self.weights = np.ones(len(honest))

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        margins = self.predictor.margins(point)
        likelihoods = Likelihoods(self.predictor.design, margins, self.honest)
        self.prior, value = likelihoods.learn_prior(self.base, self.prior)
        mass = likelihoods.posterior(self.prior)
        self.weights = likelihoods.means(mass)
        slope = self.predictor.matrix.T @ (likelihoods.slopes(mass) * (1 - margins**2) / 2)
        pull = self.predictor.prior * point
        return float(value - point @ pull / 2), slope - pull

    def climb(self, start: Floats, iterations: int) -> tuple[Floats, bool]:
        """L-BFGS, in coordinates where the information at fixed reliabilities is the identity."""
        known, last = self(start), 0 * start
        curvature = _information(self.predictor, start, self.weights)[1]

        def loss(offset: Floats) -> tuple[float, Floats]:
            nonlocal known, last
            if not np.array_equal(offset, last):
                known, last = self(start + curvature.lift(offset)), offset.copy()
            return -known[0], -curvature.project(known[1])

        limits = {"gtol": _TOLERANCE, "ftol": 0, "maxiter": iterations, "maxcor": 30}
        found = optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=limits)
        # Rounding in a sum over millions of votes can end the line search a little early.
        converged = np.abs(loss(found.x)[1]).max() < 10 * _TOLERANCE
        return start + curvature.lift(found.x), bool(converged)


def _information(predictor: Predictor, point: Floats, weights: Floats) -> tuple[Floats, Curvature]:
    """Each vote's slope, and the Fisher information of all the parameters."""
    design = predictor.design
    q, w = predictor.margins(point)[design.place], weights[design.evaluator]
    slope, information = _terms(q, w, design.lead, 1.0)
    return slope, Curvature(
        predictor, np.bincount(design.place, design.weight * information).astype(float)
    )


def _start(predictor: Predictor) -> Floats:
    design = predictor.design
    point = mode_given(predictor, np.ones(design.evaluators), 50)[0]
    if np.abs(point).max() < 1e-9:  # the crowd cancels exactly, and the search could not move
        busiest = np.arange(design.evaluators) == design.counts.argmax()
        return mode_given(predictor, busiest * 1.0, 50)[0]
    return point


def _covariances(predictor: Predictor, point: Floats, weights: Floats) -> list[Floats]:
    design, (slope, curvature) = predictor.design, _information(predictor, point, weights)
    noises = [design.dispersion * curvature.information]
    if design.clusters:
        noises.append(design.cluster_covariance(slope, curvature.onto_shared(predictor.matrix)))
    bread = linalg.cho_solve((curvature.root, False), np.eye(predictor.shared))
    bread /= np.append(np.ones(design.arms), predictor.units)[:, None]
    return [bread @ (noise + np.diag(predictor.prior[: len(noise)])) @ bread.T for noise in noises]


def fit_bradley_terry(
    predictor: Predictor, fixed: Floats | None, trusted: Flags, iterations: int
) -> Estimate:
    design = predictor.design
    prior = signs = None
    if fixed is not None:
        weights, scale = fixed, "The reliabilities are fixed, which sets the scale."
        point, converged = mode_given(predictor, weights, iterations)
    else:
        # Nothing speaks against an evaluator who cannot be checked, so they count as honest.
        honest = design.checkable < _UNCHECKED
        marginal = _Marginal(predictor, honest, MOSTLY_HONEST)
        point, converged = marginal.climb(_start(predictor), iterations)
        signs = weigh_signs(design, predictor.margins(point), marginal.weights, trusted)
        if trusted.any() or (signs.sign < 0).any():
            # With an anchor, nothing need be assumed about the rest of the crowd.
            marginal = _Marginal(
                predictor, honest | trusted, FLAT if trusted.any() else MOSTLY_HONEST
            )
            turned = np.full(len(point), signs.sign[design.evaluator_block[design.counts.argmax()]])
            turned[: design.arms] = signs.sign[design.arm_block]
            point, converged = marginal.climb(point * turned, iterations)
        weights, prior = marginal.weights, marginal.prior
        scale = (
            f"Votes hardly tell reliable evaluators from well-separated arms. The scale is fixed "
            f"by reliabilities of at most 1 and by the priors (score variance "
            f"{1 / predictor.prior[0]:g}); intervals take it as given."
        )
    scores, together = point[: design.arms], design.group[:, None] == design.group
    return Estimate(
        scores=scores,
        covariances=_covariances(predictor, point, weights),
        margins=predictor.margins(point),
        unseated=predictor.margins(predictor.without_seats(point)),
        weights=weights,
        preferences=np.where(together, logistic(scores[:, None] - scores), np.nan),
        converged=converged,
        scale=scale,
        signs=signs,
        prior=prior,
        effects=point[design.arms : predictor.shared] / predictor.units,
        seats=predictor.seats(point),
    )
