"""The posterior that the scores estimator keeps, and the intervals that follow from it."""

from typing import NamedTuple

import numpy as np

from fastduel.kernels.gaussian import normal_cdf
from fastduel.kernels.pairs import as_matrix
from fastduel.support.arrays import Flags, Floats, Record, record

TAU = 0.5
_MOST_DRAWS, _LEAST_DRAWS, _MOST_CELLS = 4000, 100, 20_000_000

# Rows of Posterior.pairs: x, its variance V, the shrinkage λ, and the pair's own pull τ²·b.
LOG_ODDS, VARIANCE, SHRINKAGE, PULL = range(4)
# Rows of Posterior.evaluators: u = E[w²], and w's uncut variance (0 if it has no say in z).
POWER, WEIGHT_VARIANCE = range(2)


class Posterior(NamedTuple):
    scores: Floats
    root: Floats  # rootᵀ·root is the scores' covariance
    pairs: Floats
    evaluators: Floats
    crowd: Record  # see `new_crowd`
    merit: Floats
    cyclic: Flags  # every arm surely loses to some other


def new_crowd() -> Record:
    return record(
        sign_evidence=float,  # z: that the crowd beats chance
        mean_weight_variance=float,
        sure_lead=float,  # the x/√V beyond which a pair counts as settled
        next_refit=float,  # the number of votes at which that is due
    )


def arm_intervals(posterior: Posterior, arms: int) -> dict[str, Floats]:
    """Draw whole matrices. The best arm in one beats most others, then has the most score."""
    rng = np.random.default_rng(0)  # not the agent's stream: looking changes nothing
    shrinkage = as_matrix(posterior.pairs[SHRINKAGE], arms)
    pull = as_matrix(posterior.pairs[PULL], arms, -1.0)
    draws = min(_MOST_DRAWS, max(_LEAST_DRAWS, _MOST_CELLS // arms**2))
    step, borda, wins = max(1, 1_000_000 // arms**2), [], []
    for start in range(0, draws, step):
        count = min(step, draws - start)
        drawn = posterior.scores[:arms] + rng.normal(size=(count, arms)) @ posterior.root[:, :arms]
        noise = np.triu(rng.normal(0, TAU, (count, arms, arms)), 1)
        log_odds = shrinkage * (drawn[:, :, None] - drawn[:, None, :] + pull)
        log_odds += np.sqrt(shrinkage) * (noise - noise.transpose(0, 2, 1))
        flipped = rng.random(count) < normal_cdf(-posterior.crowd[0]["sign_evidence"])
        log_odds[flipped] *= -1
        borda.append(0.5 + 0.5 * np.tanh(log_odds / 2).sum(axis=2) / (arms - 1))
        wins.append((log_odds > 0).sum(axis=2))
    score = np.concatenate(borda)
    best = (np.concatenate(wins) + score / 2).argmax(axis=1)
    low, high = np.quantile(score, [0.025, 0.975], axis=0)
    return {"low": low, "high": high, "chance_best": np.bincount(best, minlength=arms) / draws}
