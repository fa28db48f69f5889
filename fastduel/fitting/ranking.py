"""From scores and their uncertainty to ranks, and to each arm's chance of being the best."""

import math
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastduel.fitting.design import Design
from fastduel.fitting.estimate import Estimate
from fastduel.fitting.misfit import Misfit, Rival, find_misfit
from fastduel.fitting.regression import slopes_and_information
from fastduel.fitting.uncertainty import Uncertainty
from fastduel.support.arrays import Z_95, Flags, Floats, Ints

# The unit of each scale in log-odds, and where its zero is put.
SCALES = {"log-odds": (1.0, 0.0), "elo": (400 / math.log(10), 1000.0)}
_COUNTS_IN_FULL = 0.2  # towards the zero, with this share of a typical arm's precision
_ENOUGH_VOTES, _THIN = 20, 1 / 3  # a provisional arm has fewer, and under this share of the usual
_LEAST_SPREAD = 0.5  # the variance among established arms that a provisional one is held to
_CONTENDS = 4.5  # standard errors behind the leader
_MOST_DRAWS, _MOST_WORK = 20_000, 4e9
_EQUAL = 1e-9


class Ranking(NamedTuple):
    """The arms, in the order of the log's names."""

    scores: Floats
    uncertainty: Uncertainty
    provisional: Flags
    chance_best: Floats
    misfit: Misfit | None
    unsure: Flags  # the arms whose ranks must not be called sure


def _groups(design: Design) -> list[Ints]:
    """Return the members of each group that has at least two."""
    sizes = np.bincount(design.group)
    return [np.flatnonzero(design.group == group) for group in np.flatnonzero(sizes > 1)]


def _typical(values: Floats) -> float:
    # Weighted, since the arms that are hardly known may be many; under ½, since one may hold half.
    return float(np.quantile(values, 0.4, weights=values, method="inverted_cdf"))


def _leaders(design: Design, scores: Floats) -> Flags:
    best = np.full(design.arms, -np.inf)
    np.maximum.at(best, design.group, scores)
    return scores > best[design.group] - _EQUAL


def _provisional(design: Design) -> Flags:
    votes, found = design.by_arm(design.by_pair(), 1.0), np.zeros(design.arms, bool)
    for members in _groups(design):
        found[members] = votes[members] < min(_ENOUGH_VOTES, _THIN * _typical(votes[members]))
    return found


def _is_surely_ahead(estimate: Estimate, arm: int, leader: int) -> bool:
    """Say whether the arm wins surely more than the leader would have in its place.

    Unlike an interval, this test also works for an arm that never lost.
    """
    design, level = estimate.design, estimate.scores.copy()
    level[arm] = level[leader]
    q, w = np.tanh(design.incidence @ level / 2)[design.pair], estimate.row_weights
    slope, information = slopes_and_information(q, w, design.lead)
    surplus = design.by_arm(design.by_pair(slope))[arm]
    return surplus > Z_95 * np.sqrt(design.by_arm(design.by_pair(information), 1.0)[arm])


def _held_back(design: Design, estimate: Estimate, provisional: Flags) -> tuple[Floats, Floats]:
    """Pull provisional arms towards the others, and keep them behind a leader that they may trail.

    Returns the scores, and the share of each score's variance that is left after that pull.
    """
    scores, left = estimate.scores.copy(), np.ones(design.arms)
    for members in _groups(design):
        pack = members[~provisional[members]]
        pack = pack[np.argsort(-scores[pack])]
        centre, spread = scores[pack].mean(), max(scores[pack].var(), _LEAST_SPREAD)
        ceiling = min(scores[pack[:2]].mean(), scores[pack[0]] - 0.01)
        for arm in members[provisional[members]]:
            if scores[arm] > ceiling and _is_surely_ahead(estimate, arm, pack[0]):
                continue
            variance = (estimate.uncertainty.reach_between(arm, pack[0]) / Z_95) ** 2
            left[arm] = spread / (spread + variance)
            scores[arm] = min(centre + left[arm] * (scores[arm] - centre), ceiling)
    return scores, left


def _covering(moves: Floats, uncertainty: Uncertainty) -> Uncertainty:
    """Widen the interval of each arm that was moved, so that it still holds its earlier one."""
    reach = uncertainty.reach_from_mean(len(moves))
    return uncertainty.widened(np.diag((reach + abs(moves)) ** 2 - reach**2) / Z_95**2)


def _chances_of_leading(scores: Floats, covariance: Floats) -> Floats:
    """Count how often each arm leads in seeded draws from the Normal distribution."""
    leader, own = scores.argmax(), covariance.diagonal()
    errors = np.sqrt(np.maximum(own + own[leader] - 2 * covariance[leader], 0))
    contenders = np.flatnonzero(scores[leader] - scores <= _CONTENDS * errors)
    values, vectors = np.linalg.eigh(covariance[np.ix_(contenders, contenders)])
    draws = int(min(_MOST_DRAWS, _MOST_WORK / len(contenders) ** 2)) // 2
    noise = np.random.default_rng(0).standard_normal((draws, len(contenders)))
    noise = noise @ (vectors * np.sqrt(values.clip(0))).T
    winners = [(scores[contenders] + sign * noise).argmax(axis=1) for sign in (1, -1)]
    return np.bincount(contenders[np.concatenate(winners)], minlength=len(scores)) / (2 * draws)


def _chance_best(
    design: Design, scores: Floats, uncertainty: Uncertainty, left: Floats, may_be_reversed: Flags
) -> Floats:
    chances = np.ones(design.arms)
    for members in _groups(design):
        second, first = members[np.argsort(scores[members])[-2:]]
        widest = max(
            uncertainty.covariances,
            key=lambda one: one[first, first] + one[second, second] - 2 * one[first, second],
        )[np.ix_(members, members)]
        # Measured from the leader, so that scaling an arm's error leaves the shared zero alone.
        from_leader = np.eye(len(members)) - (members == first)
        from_leader *= np.sqrt(left[members])[:, None]
        covariance = from_leader @ widest @ from_leader.T
        signs = (1, -1) if may_be_reversed[first] else (1,)
        found = [_chances_of_leading(sign * scores[members], covariance) for sign in signs]
        chances[members] = np.mean(found, axis=0)
    return chances


def _allowing_for(rivals: list[Rival], scores: Floats, uncertainty: Uncertainty) -> Uncertainty:
    """Widen the intervals, until no leader is surely ahead of its rivals."""
    for rival in rivals:
        gap = scores[rival.leader] - scores[rival.arm]
        wanted = gap if rival.is_sure else gap / (0.95 * Z_95)
        missing = wanted**2 - (uncertainty.reach_between(rival.arm, rival.leader) / Z_95) ** 2
        apart = np.zeros(len(scores))
        apart[[rival.arm, rival.leader]] = 0.5, -0.5
        uncertainty = uncertainty.widened(max(missing, 0) * np.outer(apart, apart))
    return uncertainty


def rank_arms(
    design: Design, estimate: Estimate, holds_back: bool, contenders: set[int]
) -> Ranking:
    """Rank the arms. The `contenders` lead in some part of the log, so none is surely behind."""
    provisional, uncertainty = _provisional(design), estimate.uncertainty
    scores, left = estimate.scores, np.ones(design.arms)
    if holds_back and provisional.any():
        scores, left = _held_back(design, estimate, provisional)
    may_be_reversed = np.zeros(design.arms, bool)
    if estimate.evidence is not None:
        may_be_reversed = estimate.evidence.signs.in_doubt[design.arm_block]
    misfit, unsure = None, may_be_reversed
    if estimate.preferences is None:
        misfit = find_misfit(estimate, _leaders(design, scores), ~provisional)
        uncertainty = _allowing_for(misfit.rivals, scores, uncertainty.widened(misfit.covariance))
        unsure = unsure | misfit.is_serious()
    if contenders:
        leader = int(np.where(design.group == 0, scores, -np.inf).argmax())
        rivals = [Rival(arm, leader, True) for arm in sorted(contenders - {leader})]
        uncertainty, unsure = _allowing_for(rivals, scores, uncertainty), np.ones_like(unsure)
    chances = _chance_best(design, scores, uncertainty, left, may_be_reversed)
    uncertainty = _covering(scores - estimate.scores, uncertainty)
    return Ranking(scores, uncertainty, provisional, chances, misfit, unsure)


def centring(design: Design, scores: Floats, anchor: int | None) -> Floats:
    """Return the matrix whose row i holds the weights of the mean that arm i is measured from.

    Only differences within a group are known. Its mean leaves out the arms that are hardly known,
    whose doubt would otherwise enter every interval.
    """
    q = np.tanh((scores[design.low] - scores[design.high]) / 2)
    precision = design.by_arm(design.by_pair() * (1 - q**2), 1.0) + 1e-100
    weights = np.zeros(design.arms)  # an arm that met no other keeps the doubt of its prior
    for members in _groups(design):
        own = precision[members]
        weights[members] = np.minimum(1, own / (_COUNTS_IN_FULL * _typical(own)))
    if anchor is not None:
        weights[design.group == design.group[anchor]] = 0
        weights[anchor] = 1
    matrix = (design.group[:, None] == design.group) * weights
    return matrix / matrix.sum(axis=1, keepdims=True).clip(1e-300)


def rank_columns(ranking: Ranking, group: Ints) -> dict[str, Any]:
    """`rank_low` counts the arms that are surely ahead, and `rank_high` all not surely behind."""
    arms, together = np.arange(len(group)), group == group[:, None]
    behind = ranking.scores - ranking.scores[:, None]
    reach = ranking.uncertainty.reach_between(arms[:, None], arms) + _EQUAL
    low = 1 + (together & (behind > reach)).sum(axis=1)
    high = (together & (behind >= -reach)).sum(axis=1)
    loosened = ranking.unsure & (low == high)
    return {
        "rank": 1 + (together & (behind > _EQUAL)).sum(axis=1),
        "rank_low": np.maximum(low - loosened, 1),
        "rank_high": np.minimum(high + loosened, together.sum(axis=1)),
    }


def as_counts(values: Floats) -> Any:
    is_whole = np.allclose(values, values.round(), 0, 1e-6)
    return values.round().astype(np.int64) if is_whole else values


def arm_table(
    names: tuple[str, ...], design: Design, ranking: Ranking, measure: Floats, scale: str
) -> pa.Table:
    """Tabulate the arms in the order of `names`. `measure` takes each score's zero away from it."""
    (unit, zero), arms = SCALES[scale], design.arms
    scores = measure @ ranking.scores
    reach = ranking.uncertainty.reach(
        lambda one: np.sum((measure @ one[:arms, :arms]) * measure, 1)
    )
    low, high = ranking.uncertainty.interval(scores, reach)
    ranks = rank_columns(ranking, design.group)
    return pa.table(
        {
            "arm": names,
            "score": zero + unit * scores,
            "rank": ranks.pop("rank"),
            "low": zero + unit * low,
            "high": zero + unit * high,
            "votes": as_counts(design.by_arm(design.by_pair(), 1.0)),
            "group": 1 + design.group,
            **ranks,
            "chance_best": ranking.chance_best,
            "provisional": ranking.provisional,
        }
    )
