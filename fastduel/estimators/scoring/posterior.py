"""The posterior of the scores estimator, and the ranking and intervals that follow from it."""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.scoring.crowd import new_evaluator_rows
from fastduel.estimators.scoring.records import PULLS
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.gaussian import normal_cdf
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import padded
from fastduel.kernels.pairs import as_matrix
from fastduel.kernels.scalars import larger
from fastduel.support.arrays import Flags, Floats, Record, buffer, record
from fastduel.support.sizes import Sizes

_MOST_DRAWS, _LEAST_DRAWS, _MOST_CELLS = 4000, 100, 20_000_000

# Rows of Posterior.pairs: x, its variance V, the shrinkage λ, and the pair's own pull τ²·b.
LOG_ODDS, VARIANCE, SHRINKAGE, PULL = range(4)
# Rows of Posterior.arms: the votes at which its fans are next sought, and Σ H of the untrusted.
NEXT_CHECK, OTHERS_INFORMATION = range(2)
_WINS, _WORST_LOSS, _PRODUCT = range(3)  # the rows that ranking works in


class Posterior(NamedTuple):
    scores: Floats
    root: Floats  # rootᵀ·root is the scores' covariance
    pairs: Floats
    evaluators: Floats  # see crowd.py
    arms: Floats
    crowd: Record  # see `new_posterior`
    merit: Floats
    cyclic: Flags  # every arm surely loses to some other
    tau: float = 0.5  # the standard deviation of each pair's own term


def new_posterior(sizes: Sizes) -> Posterior:
    arms = padded(sizes.arms)
    crowd = record(
        sign_evidence=float,  # z: that the crowd beats chance
        mean_weight_variance=float,
        sure_lead=float,  # the x/√V beyond which a pair counts as settled
        fan_shares=(float, PULLS),  # ρ
        own_taste=float,  # the variance of each untrusted evaluator's own offsets
        shared_taste=float,  # and of those that they share
        has_worth=float,  # 1 if the evaluators' worth has been found since the last refit
        next_refit=float,  # the number of votes at which that is due
        next_checks=float,
        next_tastes=float,
    )
    return Posterior(
        scores=buffer(arms),
        root=buffer((sizes.arms, arms)),
        pairs=buffer((4, padded(sizes.pairs))),
        evaluators=new_evaluator_rows(sizes),
        arms=buffer((2, arms)),
        crowd=crowd,
        merit=buffer(arms),
        cyclic=buffer(1, bool),
    )


@inlined
def clear_posterior(posterior: Posterior) -> None:
    """Go back to the prior of the scores and the pairs."""
    crowd, posterior.cyclic[0] = posterior.crowd[0], False
    crowd["sure_lead"] = 0.0
    crowd["own_taste"] = crowd["shared_taste"] = crowd["has_worth"] = 0.0
    crowd["next_refit"] = crowd["next_checks"] = crowd["next_tastes"] = 0.0
    fill_lanes(posterior.scores, 0.0)
    fill_lanes(posterior.merit, 0.0)
    fill_lanes(posterior.arms, 0.0)
    fill_lanes(posterior.root, 0.0)
    for arm in range(len(posterior.root)):
        posterior.root[arm, arm] = 1.0
    fill_lanes(posterior.pairs, 0.0)
    fill_lanes(posterior.pairs[VARIANCE], 2.0 + posterior.tau**2)
    fill_lanes(posterior.pairs[SHRINKAGE], 1.0)


@inlined
def _add_logarithm(sums: Floats, product: Floats, arm: int, factor: float) -> None:
    """Add ln(factor) to an arm's sum. Factors wait in a product, so most need no logarithm."""
    product[arm] *= factor
    if product[arm] < 1e-100:
        sums[arm] += math.log(product[arm])
        product[arm] = 1.0


@inlined
def rank(posterior: Posterior, votes: float, by_arm: Floats) -> None:
    """Set each merit to Σ ln Φ(x/√V), or to the expected wins if every arm surely loses one."""
    arms = len(posterior.root)
    merit, wins, worst = posterior.merit, by_arm[_WINS], by_arm[_WORST_LOSS]
    fill_lanes(merit, 0.0)
    fill_lanes(by_arm, 0.0)
    pair, product = 0, by_arm[_PRODUCT]
    fill_lanes(product, 1.0)
    for high in range(arms):
        for low in range(high):
            z = posterior.pairs[LOG_ODDS, pair] / math.sqrt(posterior.pairs[VARIANCE, pair])
            ahead, behind = (low, high) if z > 0.0 else (high, low)
            upset = normal_cdf(-abs(z))
            _add_logarithm(merit, product, ahead, 1.0 - upset)
            _add_logarithm(merit, product, behind, upset + 1e-200)
            wins[ahead] += 1.0 - upset
            wins[behind] += upset
            worst[behind] = larger(abs(z), worst[behind])
            pair += 1
    posterior.crowd[0]["sure_lead"] = math.sqrt(math.log(votes + 3.0))
    posterior.cyclic[0] = True
    for arm in range(arms):
        merit[arm] += math.log(product[arm])
        posterior.cyclic[0] &= worst[arm] > posterior.crowd[0]["sure_lead"]
    if posterior.cyclic[0]:
        for arm in range(arms):
            merit[arm] = wins[arm]


def batches_of_draws(arms: int) -> list[int]:
    """Return how many K×K matrices to draw in each batch, within bounds on time and memory."""
    draws = min(_MOST_DRAWS, max(_LEAST_DRAWS, _MOST_CELLS // arms**2))
    step = max(1, 1_000_000 // arms**2)
    return [min(step, draws - start) for start in range(0, draws, step)]


def arm_intervals(posterior: Posterior, arms: int) -> dict[str, Floats]:
    """Draw whole matrices. The best arm in one beats most others, then has the most score."""
    rng = np.random.default_rng(0)  # not the agent's stream: looking changes nothing
    shrinkage = as_matrix(posterior.pairs[SHRINKAGE], arms)
    pull = as_matrix(posterior.pairs[PULL], arms, -1.0)
    borda, wins = [], []
    for count in batches_of_draws(arms):
        drawn = posterior.scores[:arms] + rng.normal(size=(count, arms)) @ posterior.root[:, :arms]
        noise = np.triu(rng.normal(0, posterior.tau, (count, arms, arms)), 1)
        log_odds = shrinkage * (drawn[:, :, None] - drawn[:, None, :] + pull)
        log_odds += np.sqrt(shrinkage) * (noise - noise.transpose(0, 2, 1))
        flipped = rng.random(count) < normal_cdf(-posterior.crowd[0]["sign_evidence"])
        log_odds[flipped] *= -1
        borda.append(0.5 + 0.5 * np.tanh(log_odds / 2).sum(axis=2) / (arms - 1))
        wins.append((log_odds > 0).sum(axis=2))
    score = np.concatenate(borda)
    best = (np.concatenate(wins) + score / 2).argmax(axis=1)
    low, high = np.quantile(score, [0.025, 0.975], axis=0)
    return {"low": low, "high": high, "chance_best": np.bincount(best, minlength=arms) / len(best)}
