"""How much the evaluators' tastes differ from the target, which limits what their votes can tell.

There are two variances: of each untrusted evaluator's own offsets, and of those that they all share
and the trusted ones do not. Each is learnt from how far two estimates of an arm's score lie apart.
"""

import numpy as np

from fastduel.estimators.priors import taste_prior
from fastduel.estimators.scoring.crowd import POWER
from fastduel.estimators.scoring.posterior import OTHERS_INFORMATION
from fastduel.estimators.scoring.records import arm_of, counted_votes, evaluator_of, record_count
from fastduel.estimators.scoring.state import Scores
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.gaussian import exponential, normalised
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    divide,
    load,
    multiply,
    multiply_add,
    splat,
    square_root,
    store,
)
from fastduel.kernels.scalars import larger
from fastduel.support.arrays import Floats

_GROWTH = 1.15  # tastes are learnt again when the votes have grown so much
_NO_TASTES = 0.9  # the prior chance that the evaluators have none of their own
_VISIBLE = 1.5  # an arm's offset shows against its rivals': 1 among many, and 2 against one
_FORCE = 0  # in `by_record`: G
# Rows of `by_arm`: Σ H and Σ G of the untrusted, the same of the trusted, and Σ H² of all.
_OTHERS, _TRUSTED, _SQUARES = 0, 2, 4

_DEVIATIONS, _CHANCES = taste_prior(LANES - 1)
_VARIANCES = np.append(0, _DEVIATIONS**2)
_RATIO = _VARIANCES[2] / _VARIANCES[1]
_SHARED_PRIOR = np.append(0, _CHANCES)
_OWN_PRIOR = np.append(_NO_TASTES, (1 - _NO_TASTES) * _CHANCES)


@inlined
def kept_share(variance: float, own: float, least_of_arms: float) -> float:
    """Return the share 1/(1 + σ²·(H + h)) that tastes leave of the information h on a pair.

    H is the lesser of the information on its two arms. This gives the difference of their scores
    its exact variance both where all arms meet, and where all meet only the leader.
    """
    return 1.0 / (1.0 + variance * (larger(least_of_arms, own) + own))


@inlined
def _sum_by_record(estimator: Scores) -> None:
    """Set H = Σ h and G = Σ ±(b − h·x), so that by a record alone its arm would move by G/H."""
    estimates, cells, records = estimator.estimates, estimator.cells, estimator.records
    for index in range(record_count(records)):
        records.beliefs[index]["information"] = estimator.by_record[index, _FORCE] = 0.0
    for cell in range(cells.used[0]):
        evaluator, q = cells.group[cell], estimates.margin[cells.pair[cell]]
        w, slope = estimates.weight[evaluator], 0.5 * (1.0 - q * q)
        votes, lead = counted_votes(records, cells, cell, w * q)
        mass = votes * estimator.posterior.evaluators[POWER, evaluator]
        force = slope * (lead * w - mass * q)
        for side in range(2 * cell, 2 * cell + 2):
            index = records.sides[side]["record"]
            records.beliefs[index]["information"] += slope * slope * mass
            estimator.by_record[index, _FORCE] += -force if side & 1 else force


@inlined
def _sum_by_arm(estimator: Scores) -> None:
    records, sums = estimator.records, estimator.by_arm
    fill_lanes(sums, 0.0)
    for index in range(record_count(records)):
        arm, information = arm_of(records, index), records.beliefs[index]["information"]
        row = _TRUSTED if estimator.trusted[evaluator_of(records, index)] else _OTHERS
        sums[row, arm] += information
        sums[row + 1, arm] += estimator.by_record[index, _FORCE]
        if row == _OTHERS:
            sums[_SQUARES, arm] += information * information


@inlined
def _weigh(chances: Floats, difference: float, noise: float, visible: float) -> Floats:
    """Update the chances of each σ² by a difference that is N(0, noise + visible·σ²)."""
    precision = divide(splat(1.0), multiply_add(load(_VARIANCES, 0), splat(visible), splat(noise)))
    height = exponential(multiply(precision, splat(-0.5 * difference * difference)))
    return normalised(multiply(chances, multiply(height, square_root(precision))))


@inlined
def _quantile(chances: Floats, risk: float, scratch: Floats) -> float:
    """Return the σ² that is exceeded with this chance, between the values of the grid."""
    store(scratch, 0, chances)
    for place in range(LANES - 1, 0, -1):
        if scratch[place] >= risk:
            return _VARIANCES[place] * _RATIO ** (0.5 - risk / scratch[place])
        risk -= scratch[place]
    return 0.0


@inlined
def _own_variance(estimator: Scores) -> float:
    """Return the median of σ², by each untrusted record against the rest of them on its arm."""
    records, sums, chances = estimator.records, estimator.by_arm, load(_OWN_PRIOR, 0)
    for index in range(record_count(records)):
        arm, own = arm_of(records, index), records.beliefs[index]["information"]
        rest, force = sums[_OTHERS, arm] - own, estimator.by_record[index, _FORCE]
        # A few votes are far from Normal.
        if own > 0.5 and rest > 0.5 and not estimator.trusted[evaluator_of(records, index)]:
            difference = force / own - (sums[_OTHERS + 1, arm] - force) / rest
            tastes = 1.0 + (sums[_SQUARES, arm] - own * own) / (rest * rest)
            chances = _weigh(chances, difference, 1.0 / own + 1.0 / rest, _VISIBLE * tastes)
    return _quantile(chances, 0.5, estimator.grid.logs)


@inlined
def _shared_variance(estimator: Scores) -> float:
    """Return a quantile of σ², by the trusted evaluators against the others on each arm."""
    sums, chances = estimator.by_arm, load(_SHARED_PRIOR, 0)
    for arm in range(estimator.estimates.arms):
        others, trusted = sums[_OTHERS, arm], sums[_TRUSTED, arm]
        estimator.posterior.arms[OTHERS_INFORMATION, arm] = others
        if others > 1e-9 and trusted > 1e-9:
            difference = sums[_OTHERS + 1, arm] / others - sums[_TRUSTED + 1, arm] / trusted
            chances = _weigh(chances, difference, 1.0 / others + 1.0 / trusted, _VISIBLE)
    return _quantile(chances, estimator.taste_risk, estimator.grid.logs)


@inlined
def learn_tastes(estimator: Scores) -> None:
    """Learn both variances again, if that is due. With two arms, an own taste is only a w."""
    crowd = estimator.posterior.crowd[0]
    if estimator.votes[0] < crowd["next_tastes"]:
        return
    crowd["next_tastes"] = _GROWTH * estimator.votes[0]
    _sum_by_record(estimator)
    _sum_by_arm(estimator)
    if estimator.estimates.arms > 2:
        crowd["own_taste"] = _own_variance(estimator)
    if estimator.has_trusted:
        crowd["shared_taste"] = _shared_variance(estimator)
