"""Once arms are retired, the rule plays a smaller problem, so no rule need know of retiring."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastduel.estimators.estimates import ALL_PAIRS, Estimates, new_estimates
from fastduel.estimators.linear.intervals import UtilityDraws
from fastduel.estimators.linear.weighted import Weighted
from fastduel.estimators.scoring.posterior import Posterior, arm_intervals, new_posterior, rank
from fastduel.estimators.scoring.state import Scores
from fastduel.kernels.jit import Kernel
from fastduel.support.arrays import Floats, buffer
from fastduel.support.sizes import Sizes

_BY_PAIR = ("margin", "width", "evidence", "votes")
_BY_ARM = ("features", "utilities", "whitened")


@Kernel
def _rank(posterior: Posterior, votes: float, by_arm: Floats) -> None:
    rank(posterior, votes, by_arm)


def compile_remaining(estimator: Any) -> None:
    if isinstance(estimator, Scores):
        _rank.compile(estimator.posterior, 0.0, estimator.by_arm)


class Remaining:
    """What an estimator says of some arms, numbered from 0. A rule takes it for an estimator."""

    def __init__(self, estimator: Any, arms: Sequence[int], sizes: Sizes) -> None:
        self._estimator, self._arms, whole = estimator, list(arms), estimator.estimates
        self._places = {arm: place for place, arm in enumerate(arms)}
        high, low = (np.take(arms, places) for places in np.tril_indices(len(arms), -1))
        self._pairs = high * (high - 1) // 2 + low
        own = new_estimates(sizes, whole.whole_counts, is_linear=bool(whole.context.theta.size))
        own = own._replace(context=own.context._replace(theta=whole.context.theta))
        self.estimates: Estimates = own._replace(weight=whole.weight, cost=whole.cost)
        own.width[:] = math.inf
        self.posterior: Any
        if isinstance(estimator, Weighted):
            self.posterior = estimator.posterior  # which says nothing of any arm
        if isinstance(estimator, Scores):
            self.posterior = new_posterior(sizes)._replace(
                evaluators=estimator.posterior.evaluators
            )
            self.covariance = buffer(self.posterior.root.shape)
            self._by_arm = buffer((len(estimator.by_arm), self.posterior.merit.size))

    def follow_vote(self, first: int, second: int, changed: int) -> tuple[int, int] | None:
        """Copy what a vote changed. Return the rule's numbers for its arms, if both remain."""
        if changed == ALL_PAIRS or self.estimates.dimension:
            self.copy_estimates()
        if first not in self._places or second not in self._places:
            return None
        self._copy_pair(self._places[first], self._places[second])
        return self._places[first], self._places[second]

    def _copy_pair(self, one: int, other: int) -> None:
        whole, own = self._estimator.estimates, self.estimates
        low, high = sorted((one, other))
        pair = high * (high - 1) // 2 + low
        for name in _BY_PAIR:
            getattr(own, name)[pair] = getattr(whole, name)[self._pairs[pair]]
        if len(own.raw_wins):
            for i, j in ((one, other), (other, one)):
                own.raw_wins[:, i, j] = whole.raw_wins[:, self._arms[i], self._arms[j]]

    def copy_estimates(self) -> None:
        whole, own = self._estimator.estimates, self.estimates
        for name in _BY_PAIR:
            getattr(own, name)[: len(self._pairs)] = getattr(whole, name)[self._pairs]
        for name in _BY_ARM:
            if (values := getattr(whole.context, name)).size:
                getattr(own.context, name)[..., : own.arms] = values[..., self._arms]
        if isinstance(self._estimator, Scores):
            self._copy_posterior(self._estimator.posterior)

    def copy_all(self) -> None:
        """Copy the raw wins too, which a refit leaves alone."""
        self.copy_estimates()
        if len(wins := self._estimator.estimates.raw_wins):
            self.estimates.raw_wins[:] = wins[:, self._arms][:, :, self._arms]

    def _copy_posterior(self, whole: Posterior) -> None:
        """Take the marginal posterior of the remaining arms, and rank them among themselves."""
        own, count = self.posterior, len(self._arms)
        own.scores[:count] = whole.scores[self._arms]
        own.pairs[:, : len(self._pairs)] = whole.pairs[:, self._pairs]
        own.crowd[:] = whole.crowd
        # A QR step from the last column to the first gives a root that is lower triangular again.
        root = np.flip(np.linalg.qr(whole.root[:, self._arms[::-1]], mode="r"))
        own.root[:, :count], self.covariance[:, :count] = root, root.T @ root
        votes_at_refit = math.exp(whole.crowd[0]["sure_lead"] ** 2) - 3.0
        _rank(own, votes_at_refit, self._by_arm)

    def estimator_for_asking(self) -> Any:
        """Return the whole estimator, but led by a remaining arm, whose duels say whom to ask."""
        whole = self._estimator
        if not isinstance(whole, Scores):
            return whole
        merit = np.full_like(whole.posterior.merit, -math.inf)
        merit[self._arms] = self.posterior.merit[: len(self._arms)]
        return whole._replace(posterior=whole.posterior._replace(merit=merit))

    def chance_best(self) -> Callable[[], Floats]:
        """Return the slow work of drawing each one's chance to be best, on a copy."""
        if isinstance(self._estimator, Weighted):
            draws = UtilityDraws(self.estimates, self.posterior.crowd[0]["sign_evidence"])
            return lambda: draws()["chance_best"]
        posterior = copy.deepcopy(self.posterior)
        return lambda: arm_intervals(posterior, len(self._arms))["chance_best"]
