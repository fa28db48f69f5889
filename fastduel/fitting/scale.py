"""The scores' zero and unit, and the intervals of scores, differences and ranks."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from fastduel.fitting.design import Design, Estimate
from fastduel.support.arrays import Z_95, Floats, Ints

# The unit of each scale in log-odds, and where its zero is put.
SCALES = {"log-odds": (1.0, 0.0), "elo": (400 / math.log(10), 1000.0)}
_ESTABLISHED = 0.2  # of a typical arm's precision


class Doubt(NamedTuple):
    """Covariances, each with the multiple of a standard error that holds 95%."""

    covariances: list[Floats]
    multiples: list[float]

    def reach(self, variance_from: Any) -> Any:
        """The widest half-interval, from a function of a covariance."""
        pairs = zip(self.covariances, self.multiples, strict=True)
        return np.max([z * np.sqrt(np.maximum(variance_from(one), 0)) for one, z in pairs], axis=0)

    def between(self, i: Any, j: Any) -> Any:
        return self.reach(lambda one: one[i, i] + one[j, j] - 2 * one[i, j])


def doubt_of(design: Design, estimate: Estimate, unit: float = 1.0) -> Doubt:
    multiples = [Z_95, *([stdtrit(design.clusters - 1, 0.975)] if design.clusters else [])]
    return Doubt(estimate.covariances, [unit * multiple for multiple in multiples])


def centring(design: Design, scores: Floats, anchor: int | None) -> Floats:
    """Row i holds the weights of the mean that arm i's score is measured from.

    Only differences within a group are known. Its mean leaves out the arms that are hardly known,
    whose doubt would otherwise enter every interval.
    """
    q = np.tanh((scores[design.low] - scores[design.high]) / 2)
    precision = design.by_arm(design.by_pair() * (1 - q**2), 1.0) + 1e-100
    weights = np.ones(design.arms)
    for group in np.flatnonzero(np.bincount(design.group) > 1):
        own = precision[members := design.group == group]
        typical = np.quantile(own, 0.4, weights=own, method="inverted_cdf")  # one arm may hold half
        weights[members] = np.minimum(1, own / (_ESTABLISHED * typical))
    if anchor is not None:
        weights[design.group == design.group[anchor]], weights[anchor] = 0, 1
    matrix = (design.group[:, None] == design.group) * weights
    # An arm that met no other keeps the doubt of its prior.
    return matrix / matrix.sum(axis=1, keepdims=True) * (design.by_arm(q * 0 + 1, 1.0) > 0)[:, None]


def rank_columns(scores: Floats, doubt: Doubt, group: Ints) -> dict[str, Any]:
    """`rank_low` counts the arms that are surely ahead, and `rank_high` all not surely behind."""
    arms, together = np.arange(len(scores)), group == group[:, None]
    behind, reach = scores - scores[:, None], doubt.between(arms[:, None], arms) + 1e-9
    return {
        "rank": 1 + (together & (behind > 1e-9)).sum(axis=1),
        "rank_low": 1 + (together & (behind > reach)).sum(axis=1),
        "rank_high": (together & (behind >= -reach)).sum(axis=1),
    }
