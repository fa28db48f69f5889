"""Play bs-find onwards from a fit, in worlds drawn from the fit's posterior.

The fit's posterior is the estimator's prior, and pairs have no terms of their own. So bs-find stops
before its first vote just where the fit leaves no doubt.
"""

import math
from collections.abc import Iterator

import numpy as np

from fastduel.engine.loop import take_vote
from fastduel.estimators.estimates import count_vote, refit, reset_estimator
from fastduel.estimators.options import ALPHA
from fastduel.estimators.scores import new_scores
from fastduel.estimators.scoring.state import Scores
from fastduel.kernels.jit import Kernel
from fastduel.kernels.random import POLICY, Stream, new_stream, seed_stream, uniform
from fastduel.kernels.vote import Vote
from fastduel.policies.rule import Menu, choose, new_menu, reset_rule
from fastduel.policies.rules import bs_find
from fastduel.policies.stopping import Stopping, has_stopped
from fastduel.support.arrays import Floats
from fastduel.support.sizes import Sizes

_DUELS_PER_DOUBLING = 100  # in a long search, one choice of a pair stands for many votes


@Kernel
def _search(
    estimator: Scores,
    rule: Stopping,
    menu: Menu,
    truth: Floats,
    reliability: Floats,
    world: int,
    most: int,
    stream: Stream,
) -> int:
    """Return the votes that bs-find takes to stop, or `most`."""
    seed_stream(stream, 0, world, POLICY)
    reset_estimator(estimator, reliability)
    reset_rule(rule, estimator.estimates, stream)
    refit(estimator)
    votes, w = 0, 2.0 * reliability[0] - 1.0
    while votes < most and not has_stopped(rule.verdict):
        first, second = choose(rule, estimator.estimates, menu, 0, votes + 1, stream)
        chance = 0.5 + 0.5 * w * math.tanh(0.5 * (truth[first] - truth[second]))
        for _ in range(min(votes // _DUELS_PER_DOUBLING, most - votes - 1)):
            votes += 1
            count_vote(estimator, Vote(0, first, second, 1.0 * (uniform(stream) < chance), votes))
        votes += 1
        take_vote(estimator, rule, Vote(0, first, second, 1.0 * (uniform(stream) < chance), votes))
    return votes


class Buyer:
    """It buys the votes of one evaluator, whose w stands for the whole crowd."""

    def __init__(
        self, scores: Floats, covariance: Floats, weight: float, epsilon: float, delta: float
    ) -> None:
        arms = len(scores)
        self._scores, self._root = scores, np.linalg.cholesky(covariance)
        self._reliability = np.array([(1 + weight) / 2])
        sizes = Sizes(arms, 1, votes=arms**2)  # which is room for every cell
        estimator = new_scores(sizes, {"alpha": ALPHA.default}, is_told=True)
        precision = np.linalg.inv(covariance)
        estimator.prior_precision[:, :arms] = precision
        estimator.prior_force[:arms] = precision @ scores
        self._estimator = estimator._replace(posterior=estimator.posterior._replace(tau=0.0))
        options = {"epsilon": epsilon, "delta": delta}
        self._rule = bs_find.RULE.build(sizes, options, self._estimator)

    def searches(self, worlds: int, most: int) -> Iterator[tuple[int, Floats]]:
        """Yield the votes that it buys in each world: in all, and by pair."""
        arms, stream = len(self._scores), new_stream()
        noise = np.random.default_rng(0).standard_normal((worlds, arms))
        fixed = self._estimator, self._rule, new_menu(arms)
        for world, truth in enumerate(self._scores + noise @ self._root.T):
            votes = _search(*fixed, truth, self._reliability, world, most, stream, what="the plan")
            yield votes, self._estimator.estimates.votes[: arms * (arms - 1) // 2].copy()
