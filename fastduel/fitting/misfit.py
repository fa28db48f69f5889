"""Whether one score for each arm fits the head-to-heads."""

from typing import Any, NamedTuple

import numpy as np

from fastduel.fitting.design import Design, cells_of
from fastduel.fitting.estimate import Estimate
from fastduel.fitting.regression import slopes_and_information
from fastduel.fitting.shared_errors import shared_error
from fastduel.support.arrays import Flags, Floats

_SHOWN = 1e-3  # the p-value at which a misfit counts
_MATTERS = 0.04  # a variance in log-odds, which is 5 points in the chance of a win
_FEWEST_VOTES = 10  # on the pair of the leader and its rival
_SURE = 2.0  # standard errors


class Rival(NamedTuple):
    """An arm that wins all its head-to-heads, or a part of the log, and yet is not the leader."""

    arm: int
    leader: int
    is_sure: bool  # whether its win over the leader is beyond chance


class Misfit(NamedTuple):
    variance: float  # of each pair's own log-odds about the scores' difference; 0 if none is shown
    covariance: Floats  # what that adds to the scores'
    rivals: list[Rival]

    def is_serious(self) -> bool:
        return self.variance > 0 or any(rival.is_sure for rival in self.rivals)


def _pair_variance(design: Design, slope: Floats, information: Floats, owner: Any) -> float:
    """Measure the error that a pair's votes share. Those with one `owner` count as one vote."""
    precision = design.by_pair(information)
    leverage = precision * design.resistances(precision)
    cells = cells_of(design.pair, np.zeros_like(design.pair))
    found = shared_error(cells, design.weight, owner, slope, information, leverage)
    return found.variance if found.p_value < _SHOWN and found.variance > _MATTERS else 0.0


def _rivals(design: Design, leads: Floats, votes: Floats, leaders: Flags) -> list[Rival]:
    met = votes > 1e-9
    record = design.by_arm(met * np.sign(leads))
    opponents, found = design.by_arm(met * 1.0, 1.0), []
    is_unbeaten = (record == opponents) & (opponents > 1) & ~leaders
    for pair in np.flatnonzero(votes >= _FEWEST_VOTES):
        arm, other = design.low[pair], design.high[pair]
        if leads[pair] < 0:
            arm, other = other, arm
        if is_unbeaten[arm] and leaders[other]:
            is_sure = abs(leads[pair]) * np.sqrt(votes[pair]) > _SURE
            found.append(Rival(int(arm), int(other), bool(is_sure)))
    return found


def find_misfit(estimate: Estimate, leaders: Flags, established: Flags) -> Misfit:
    """Compare each pair's own votes, corrected as the scores were, with what the scores predict."""
    design, q = estimate.design, estimate.margins
    design = design.scaled(1 / estimate.tastes.inflation[design.evaluator])
    w = estimate.row_weights
    slope, information = slopes_and_information(q, w, design.lead)
    owner = design.cluster
    if owner is None and estimate.tastes.variance:
        owner = design.evaluator
    variance = _pair_variance(design, slope, information, owner)
    covariance = np.zeros((design.arms, design.arms))
    if variance:
        precision = design.by_pair(information)
        bread = np.linalg.pinv(design.laplacian(precision), hermitian=True)
        covariance = variance * bread @ design.laplacian(precision**2) @ bread

    votes = design.by_pair(w**2) * (established[design.low] & established[design.high])
    surplus = design.by_pair(w * (design.lead - w * q)) / (votes + 1e-300)
    leads = np.tanh(design.incidence @ estimate.scores / 2) + np.where(votes > 0, surplus, 0)
    return Misfit(variance, covariance, _rivals(design, leads, votes, leaders))
