"""The bias-blind estimator: p̂ = wins / N and r = sqrt(α·ln t / N), over all N votes on a pair."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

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
from fastduel.estimators.fading import HALF_LIFE, fade, faded
from fastduel.estimators.options import LEAST_SQUARES
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import implements
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.vote import Vote, lead_of
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes


class Pooled(NamedTuple):
    estimates: Estimates
    lead: Floats
    root_alpha: float


def _build(sizes: Sizes, options: Mapping[str, Any]) -> Pooled:
    estimates = new_estimates(sizes, whole_counts=options["half_life"] is None)
    return Pooled(estimates, buffer(sizes.pairs), math.sqrt(options["alpha"]))


@implements(reset_estimator, Pooled)
def _reset(estimator: Pooled, reliability: Floats) -> None:
    clear_estimates(estimator.estimates)
    fill(estimator.lead, 0.0)


@implements(count_vote, Pooled)
def _count(estimator: Pooled, vote: Vote) -> None:
    estimates, pair = estimator.estimates, pair_index(vote.first, vote.second)
    votes = estimates.votes[pair] + 1.0
    estimator.lead[pair] += lead_of(vote)
    estimates.votes[pair] = estimates.evidence[pair] = votes
    estimates.margin[pair] = estimator.lead[pair] / votes
    # In this form the root and the division overlap.
    estimates.width[pair] = math.sqrt(votes) * (estimator.root_alpha / votes)


@implements(fade, Pooled)
def _fade(estimator: Pooled, factor: float) -> None:
    estimates = estimator.estimates
    for pair in range(estimator.lead.size):
        votes = faded(estimates.votes[pair], factor)
        estimates.votes[pair] = estimates.evidence[pair] = votes
        if votes > 0.0:
            estimator.lead[pair] *= factor
            estimates.width[pair] = estimator.root_alpha / math.sqrt(votes)
        else:
            estimator.lead[pair] = estimates.margin[pair] = 0.0
            estimates.width[pair] = math.inf


@implements(refit, Pooled)
def _refit(estimator: Pooled) -> int:
    return ONE_PAIR


ESTIMATOR = Estimator(_build, (*LEAST_SQUARES, HALF_LIFE), has_cells=False)
