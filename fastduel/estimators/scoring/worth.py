"""What one more vote by each evaluator would still teach, for `ask=thompson`.

Doubts about a favourite or a taste leave the share ω of the information in an evaluator's votes. A
further vote then adds only ω² of its own, since it also deepens the doubt.
"""

import math

from fastduel.estimators.scoring.crowd import WORTH
from fastduel.estimators.scoring.posterior import LOG_ODDS, OTHERS_INFORMATION, VARIANCE
from fastduel.estimators.scoring.records import END, arm_of, doubt_of, evaluator_of, record_count
from fastduel.estimators.scoring.state import Scores
from fastduel.estimators.scoring.tastes import kept_share
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.gaussian import normal_cdf
from fastduel.kernels.jit import inlined
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.scalars import larger


@inlined
def _weigh_rivals(estimator: Scores, leader: int) -> float:
    """Put each rival's share of the chance of an upset, times the shared taste's ω², in `by_arm`.

    Returns their sum, which is the worth of an untrusted evaluator who has not voted.
    """
    posterior, weights = estimator.posterior, estimator.by_arm[0]
    upsets = found = 1e-300
    for arm in range(estimator.estimates.arms):
        weights[arm] = 0.0
        if arm != leader:
            pair, information = pair_index(arm, leader), posterior.arms[OTHERS_INFORMATION, arm]
            spread = math.sqrt(posterior.pairs[VARIANCE, pair])
            upset = normal_cdf(-abs(posterior.pairs[LOG_ODDS, pair]) / spread)
            kept = kept_share(posterior.crowd[0]["shared_taste"], information, information)
            weights[arm] = upset * kept * kept
            upsets += upset
            found += weights[arm]
    for arm in range(estimator.estimates.arms):
        weights[arm] /= upsets
    return found / upsets


@inlined
def _find_worth(estimator: Scores) -> None:
    """Set each untrusted evaluator's worth to the mean of ω² over the leader's likely duels."""
    posterior, records = estimator.posterior, estimator.records
    leader = int(posterior.merit[: estimator.estimates.arms].argmax())
    of_newcomer, weights = _weigh_rivals(estimator, leader), estimator.by_arm[0]
    worth, on_leader = posterior.evaluators[WORTH], estimator.by_evaluator[0]  # the latter is 1/ω
    fill_lanes(on_leader, 1.0)
    index = records.first_of_arm[leader]
    while index != END:
        on_leader[evaluator_of(records, index)] += doubt_of(records.beliefs[index])
        index = records.links[index]["next_of_arm"]
    for evaluator in range(worth.size):
        is_trusted = estimator.trusted[evaluator]
        worth[evaluator] = 1.0 if is_trusted else of_newcomer / on_leader[evaluator] ** 2
    for index in range(record_count(records)):
        belief, evaluator = records.beliefs[index], evaluator_of(records, index)
        if not estimator.trusted[evaluator]:
            information = belief["information"]
            kept = kept_share(posterior.crowd[0]["own_taste"], information, information)
            kept /= on_leader[evaluator] + doubt_of(belief)
            lost = weights[arm_of(records, index)] * (1.0 / on_leader[evaluator] ** 2 - kept**2)
            worth[evaluator] = larger(worth[evaluator] - lost, 0.0)


def find_worth_once(estimator: Scores) -> None:
    """Find the worths, unless that was done since the last refit."""
    crowd = estimator.posterior.crowd[0]
    if not crowd["has_worth"]:
        _find_worth(estimator)
        crowd["has_worth"] = 1.0
