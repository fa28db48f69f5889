"""The trusted evaluators' scores, sharpened by the others as far as those prove to agree.

The target is s = a·g + t, where g is what the others prefer, a ~ Normal(1, ½²), and each arm has
t ~ Normal(0, σ²). Only the trusted votes inform a and σ, so no number of others outweighs them.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import softmax

from fastduel.estimators.priors import taste_prior
from fastduel.fitting.design import Design
from fastduel.fitting.predictor import Curvature, Predictor
from fastduel.fitting.regression import Tally, plain_mode, tally_of
from fastduel.fitting.tastes import taste_variance, tastes_of
from fastduel.fitting.uncertainty import Sandwich, Uncertainty
from fastduel.support.arrays import Flags, Floats

_SCALE_VARIANCE = 0.25  # of a
_SUSPECT_VARIANCE = 1.0  # of t, beyond σ²
_HARDLY = 0.25  # of the mean number of trusted votes on an arm
_DISAGREEMENTS, _PRIOR = taste_prior(12)


class _Joined(NamedTuple):
    scores: Floats
    covariance: Floats  # for a given a
    scale_variance: float  # what the doubt about a adds to the sum of the scores' variances
    log_evidence: float


def hardly_seen(trusted: Design) -> Flags:
    votes = trusted.by_arm(trusted.by_pair(), 1.0)
    return votes < _HARDLY * votes.mean()


def _worth_of(predictor: Predictor, trusted: Design) -> tuple[Tally, float]:
    """Tally the trusted votes as the number of independent ones that they are worth.

    Also returns how many times the clusters multiply their variance. That is kept out of the
    tally, since the others' votes on those clusters share the same errors.
    """
    point = plain_mode(predictor, tally_of(predictor, trusted)).point
    q = predictor.row_margins(point)
    tastes = tastes_of(trusted, q, taste_variance(trusted, q))
    sandwich = Sandwich(predictor, trusted, point, 1.0, tastes)
    information, *noises = (
        matrix.diagonal()[: trusted.arms].sum()
        for matrix in (sandwich.curvature.information, *sandwich.noises())
    )
    worth = information / noises[0] / tastes.inflation[trusted.evaluator]
    return tally_of(predictor, trusted.scaled(worth)), max(noises) / noises[0]


def _join(predictor: Predictor, tally: Tally, others: Floats, given_scale: Floats) -> _Joined:
    """Update s ~ Normal(a·others, given_scale) by the trusted votes, with Laplace's method."""
    arms, prior = len(others), given_scale + _SCALE_VARIANCE * np.outer(others, others)
    joined = predictor.with_score_prior(others, linalg.inv(prior))
    point, _, log_posterior = plain_mode(joined, tally)
    information = tally.votes * (1 - joined.margins(point) ** 2) / 4
    curvature = Curvature(joined, information)
    volume = np.linalg.slogdet(prior)[1] / 2 + np.log(curvature.root.diagonal()).sum()
    with_known_scale = predictor.with_score_prior(others, linalg.inv(given_scale))
    covariance = Curvature(with_known_scale, information).inverse()[:arms, :arms]
    added = np.trace(curvature.inverse()[:arms, :arms] - covariance)
    return _Joined(point[:arms], covariance, max(added, 0), log_posterior - volume)


def anchored_scores(
    predictor: Predictor, trusted: Design, others: Floats, covariances: list[Floats], suspect: Flags
) -> tuple[Floats, Uncertainty]:
    """Join the trusted votes to the others' estimate, whose first covariance ignores clusters.

    That the others agree on most arms does not vouch for the `suspect` ones.
    """
    tally, clustering = _worth_of(predictor, trusted)
    voted, identity = tally.votes > 0, np.eye(trusted.arms)
    predictor, tally = predictor.only(voted), Tally(tally.votes[voted], tally.leads[voted])
    following = 1.0  # a, by which the others' errors pass into the scores
    for _ in range(2):
        noise = following**2 * covariances[0] + np.diag(np.where(suspect, _SUSPECT_VARIANCE, 0))
        found = [
            _join(predictor, tally, others, noise + one**2 * identity) for one in _DISAGREEMENTS
        ]
        chances = softmax(np.log(_PRIOR) + [one.log_evidence for one in found])
        each = np.array([one.scores for one in found])
        scores = chances @ each
        following = (scores @ others + 1e-3) / (others @ others + 1e-3)
    within = sum(chance * one.covariance for chance, one in zip(chances, found, strict=True))
    between = (each - scores).T @ (chances[:, None] * (each - scores))
    scale_variance = chances @ [one.scale_variance for one in found] / (scores @ scores + 1e-12)
    doubt = float(np.sqrt(min(scale_variance, _SCALE_VARIANCE)))
    by_cluster = [following**2 * one for one in covariances[1:]]
    return scores, Uncertainty([clustering * within + between, *by_cluster], (doubt, doubt))
