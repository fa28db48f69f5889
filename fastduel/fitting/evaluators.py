"""What can be said of each evaluator, once the arms are fitted."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import rel_entr

from fastduel.estimators.priors import SURE
from fastduel.fitting import verdicts
from fastduel.fitting.clusters import design_effects
from fastduel.fitting.design import Design
from fastduel.fitting.estimate import Estimate, Evidence
from fastduel.fitting.likelihoods import (
    FLAT,
    GRID,
    JEFFREYS,
    Likelihoods,
    chance_below,
    quantiles,
    tempering_for_grid,
)
from fastduel.fitting.ranking import as_counts
from fastduel.fitting.screening import Voters
from fastduel.readers.votes.log import Votes
from fastduel.support.arrays import Z_95, Floats

# A spammer's w lies within ±0.25, which is a reliability from 0.375 to 0.625.
_SPAM_BAND, _SURE_OF_BAND, _SURE_OF_SIGN = 0.25, 0.95, 0.99
_SURE_OF_DISSENT = 0.8  # that a member of a dissenting group does not follow the ranking
_ONE_SEAT, _SURE_OF_SEAT = 0.95, 0.3  # the share of their votes, and the least position bias


def _own_likelihoods(estimate: Estimate, evidence: Evidence, voters: Voters) -> Likelihoods:
    """Weaken each evaluator's votes for the errors that they share, and for going unchecked."""
    design = evidence.design
    q = evidence.margins * evidence.signs.sign[design.evaluator_block][design.evaluator]
    residual = q * (design.lead - evidence.reference * estimate.weights[design.evaluator] * q)
    shared = np.maximum(design_effects(design, residual), estimate.tastes.inflation)
    tempering = np.maximum(shared / voters.checkable.clip(1e-6), tempering_for_grid(design, q))
    likelihoods = Likelihoods(design, np.arange(len(q), dtype=np.int32), q, tempering)
    likelihoods.restrict(voters.trusted, 0)
    return likelihoods


def _reliabilities(estimate: Estimate, voters: Voters) -> tuple[Floats, Floats, Floats, Any]:
    """Return each w with its interval, and the verdict that rests on their own votes alone."""
    weights, evidence = estimate.weights, estimate.evidence
    if evidence is None:
        return weights, weights, weights, np.full(len(weights), verdicts.NOT_ESTIMATED)
    likelihoods = _own_likelihoods(estimate, evidence, voters)
    block, reference = evidence.design.evaluator_block, evidence.reference
    own = mass = likelihoods.posterior(FLAT)
    if evidence.shares is not None:
        prior = np.where(
            evidence.signs.sign[block, None] < 0, evidence.shares[::-1], evidence.shares
        )
        prior[estimate.tastes.dissenters] = FLAT
        weights = likelihoods.posterior(prior) @ (GRID / reference).clip(-1, 1)
        # The learnt prior is itself unsure, and would rule out an evaluator who is unlike the rest.
        mass = likelihoods.posterior((prior + FLAT) / 2)
    low, high = ((quantiles(mass, level) / reference).clip(-1, 1) for level in (0.025, 0.975))
    # The last step of the grid stands for its end.
    low, high = np.where(low < GRID[1], -1, low), np.where(high > GRID[-2], 1, high)
    under, over = (chance_below(own, w * reference) for w in (-_SPAM_BAND, _SPAM_BAND))
    hostile = chance_below(likelihoods.posterior(JEFFREYS), 0)
    has_sign = np.maximum(hostile, 1 - hostile) > _SURE_OF_SIGN
    conditions = {
        verdicts.UNKNOWN: np.full(len(weights), estimate.is_noisy),
        verdicts.DISSENTER: estimate.tastes.dissenters & (over > _SURE_OF_DISSENT),
        verdicts.SPAMMER: over - under > _SURE_OF_BAND,
        verdicts.EITHER_SIGN: has_sign & evidence.signs.in_doubt[block],
        verdicts.ATTACKER: has_sign & (hostile > 0.5),
        verdicts.RELIABLE: has_sign,
    }
    verdict = np.select(list(conditions.values()), list(conditions), verdicts.UNKNOWN)
    return weights, np.minimum(low, weights), np.maximum(high, weights), verdict


def _variance_from_scores(design: Design, estimate: Estimate) -> Floats:
    """Return what the scores' errors add to each one's lead, if some arms mostly stood first."""
    cells, arms = design.arm_cells, design.arms
    seating = cells.signed @ (design.weight * design.side * (1 - estimate.unseated**2) / 2)
    from_mean = estimate.uncertainty.reach_from_mean(arms)
    each = (seating * from_mean[cells.subject] / Z_95) ** 2 * arms / (arms - 1)
    return np.bincount(cells.owner, each, design.evaluators).astype(float)


def _positions(design: Design, estimate: Estimate) -> dict[str, Floats]:
    """The bias is the mean lead of the first side beyond what the arms predict, from −1 to 1."""
    predicted = (estimate.gains[design.evaluator] * estimate.unseated).clip(-1, 1)
    residual, votes = (design.lead - predicted) * design.side, design.counts.clip(1e-6)
    bias = design.evaluator_means(residual)
    # Two extra votes' worth of spread keep a few equal votes from giving an interval of no width.
    spread = (design.by_evaluator(residual**2) - votes * bias**2 + 2) / (votes + 1)
    variance = spread * design_effects(design, residual) / votes
    reach = Z_95 * np.sqrt(variance + _variance_from_scores(design, estimate) / votes**2)
    return {
        "first_share": 0.5 + 0.5 * design.evaluator_means(design.lead * design.side).clip(-1, 1),
        "position_bias": bias.clip(-1, 1),
        "position_low": (bias - reach).clip(-1, 1),
        "position_high": (bias + reach).clip(-1, 1),
    }


def _seat_habits(votes: Floats, positions: dict[str, Floats]) -> dict[str, Any]:
    share = positions["first_share"]
    # A fair coin is so one-sided less often than e^−surprise, which must be rare in the crowd.
    surprise = votes * (rel_entr(share, 0.5) + rel_entr(1 - share, 0.5))
    is_rare = surprise > np.log(2 * len(votes) / (1 - _SURE_OF_SIGN))
    first = (share >= _ONE_SEAT) & (positions["position_low"] > _SURE_OF_SEAT)
    second = (1 - share >= _ONE_SEAT) & (positions["position_high"] < -_SURE_OF_SEAT)
    return {verdicts.ALWAYS_FIRST: is_rare & first, verdicts.ALWAYS_SECOND: is_rare & second}


def evaluator_table(
    votes: Votes, design: Design, estimate: Estimate, voters: Voters, has_seats: bool
) -> pa.Table:
    weights, low, high, verdict = _reliabilities(estimate, voters)
    positions, cells = _positions(design, estimate), design.arm_cells
    sure = estimate.favourites.only(estimate.favourites.chance > SURE)
    liked = sure.only(sure.direction > 0)
    liked = liked.only(np.argsort(liked.votes * liked.pulls()))
    favours = np.full(design.evaluators, -1)
    favours[cells.owner[liked.cell]] = cells.subject[liked.cell]  # the strongest comes last
    conditions = {
        verdicts.TRUSTED: voters.trusted & (estimate.evidence is not None),
        verdicts.FAN: np.isin(np.arange(design.evaluators), cells.owner[sure.cell]),
        **(_seat_habits(design.counts, positions) if has_seats else {}),
    }
    no_votes = design.counts == 0
    no_seats = no_votes | (not has_seats)
    return pa.table(
        {
            "evaluator": votes.evaluators,
            "reliability": (1 + weights) / 2,
            "low": (1 + low) / 2,
            "high": (1 + high) / 2,
            "votes": as_counts(design.counts),
            "verdict": np.select(list(conditions.values()), list(conditions), verdict),
            **{name: pa.array(values, mask=no_seats) for name, values in positions.items()},
            "tie_share": pa.array(design.evaluator_means(design.lead == 0), mask=no_votes),
            "favours": pa.array(votes.arms, pa.string()).take(pa.array(favours, mask=favours < 0)),
        }
    )
