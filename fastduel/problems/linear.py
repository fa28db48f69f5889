"""Arms with features, whose utility is a linear function of them."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.kernels.random import FEATURES, PREFERENCES, beta_rows, normal_rows
from fastduel.problems.crowd_change import OnePhase
from fastduel.problems.features import as_features, checked_theta
from fastduel.problems.gaps import GAPS, gaps_of_scores, logistic
from fastduel.problems.problem import DRAWN, Phase, draw_part
from fastduel.problems.settings import (
    ARMS,
    CONDITIONS,
    DIMENSION,
    FEATURE_RANGE,
    FRESH,
    SCORE_VARIANCE,
)
from fastduel.support.arrays import Floats, Ints, frozen
from fastduel.support.checks import InputError, distinct_names, one_of
from fastduel.support.settings import Setting, taking


def _implied(setting: Setting, given: Any, implied: int | None, source: str) -> Any:
    """Return a size that is given, or that an array implies, or else the default."""
    if given is None:
        return setting.default if implied is None else implied
    if implied not in (None, setting(given)):
        raise InputError(
            f"{setting.name} is {given}, but the shape of {source} makes it {implied}; leave "
            f"{setting.name} out"
        )
    return setting(given)


@taking(CONDITIONS)
class Linear(OnePhase):
    """Arms with features x, and a hidden vector θ that is drawn anew for each replicate:

        p[i,j] = 1 / (1 + exp(u[j] − u[i])),    u[i] = x[i]·θ

    Regret is measured by the gaps in utility u, unless a run names another gap.

    Parameters
    ----------
    arms
        Their number: 10, unless `features` says otherwise.
    dimension
        The number of features of an arm: 5, unless `features` or `theta` says otherwise.
    feature_range
        Random features are uniform between minus and plus this number, which is 1 by default.
    score_variance
        θ is Normal, with the variance that gives an arm's utility this one. It is 2 by default.
    fresh
        Whether every round has new features. By default it does, unless `features` is one set.
    features
        Your own: a K×d array, or an N×K×d pool from which each round draws one set.
    theta
        A vector of d numbers, for every replicate.
    names
        A name for each arm.

    Examples
    --------
    >>> problem = fd.Linear(arms=5, dimension=3, reliability="uniform(0.5,1)")
    >>> fd.Linear(features=[[1, 0], [0, 1], [1, 1]], theta=[0.5, -1]).gaps()
    array([0. , 1.5, 1. ])
    """

    _kind = "linear"

    def __init__(
        self,
        arms: int | None = None,
        dimension: int | None = None,
        feature_range: float | None = None,
        score_variance: float | None = None,
        fresh: bool | None = None,
        *,
        features: ArrayLike | None = None,
        theta: ArrayLike | None = None,
        names: Iterable[str] | None = None,
        **conditions: Any,
    ) -> None:
        if isinstance(arms, np.ndarray | list):
            raise InputError("arms is their number; give names as names=, or an array as features=")
        self._shared: Any = None if features is None else as_features(features)
        self.theta = None if theta is None else frozen(checked_theta("theta", theta))
        self.feature_range: Any = None
        self.score_variance: Any = None
        if self.features is None:
            self.feature_range = FEATURE_RANGE(_or_default(FEATURE_RANGE, feature_range))
        elif feature_range is not None:
            raise InputError("feature_range is for random features, and yours are given; remove it")
        if self.theta is None:
            self.score_variance = SCORE_VARIANCE(_or_default(SCORE_VARIANCE, score_variance))
        elif score_variance is not None:
            raise InputError("score_variance is for a random theta, and yours is given; remove it")
        self.dimension = self._checked_dimension(dimension)
        self.fresh = self._checked_fresh(fresh)
        implied = None if self.features is None else self.features.shape[-2]
        super().__init__(_implied(ARMS, arms, implied, "features"), **conditions)
        self.names = None if names is None else distinct_names("arm", names)
        if self.names is not None and len(self.names) != self.arms:
            raise InputError(f"there are {len(self.names)} names for {self.arms} arms; match them")
        self._theta_deviation = self._find_theta_deviation()

    @property
    def features(self) -> Any:
        """Your own features, as a read-only array, or else None."""
        return None if self._shared is None else self._shared.values

    def _checked_dimension(self, given: int | None) -> int:
        if self.features is None:
            return _implied(
                DIMENSION, given, None if self.theta is None else len(self.theta), "theta"
            )
        dimension = self.features.shape[-1]
        if self.theta is not None and len(self.theta) != dimension:
            raise InputError(
                f"theta has {len(self.theta)} numbers, but each arm has {dimension} features; give "
                "one for each. Features run along the last axis."
            )
        return _implied(DIMENSION, given, dimension, "features")

    def _checked_fresh(self, given: bool | None) -> bool:
        is_one_set = self.features is not None and self.features.ndim == 2
        if given is None:
            return not is_one_set
        if FRESH(given) and is_one_set:
            raise InputError(
                "one K×d set of features cannot be fresh in each round; give an N×K×d pool, or "
                "leave fresh out"
            )
        return FRESH(given)

    def _find_theta_deviation(self) -> float:
        if self.score_variance is None:
            return 0.0
        if self.features is None:
            return float(np.sqrt(3 * self.score_variance / self.dimension) / self.feature_range)
        if not (spread := self._shared.spread):
            raise InputError(
                "all arms have the same features, so no theta can tell them apart; check that the "
                "arms run along the last axis but one"
            )
        return float(np.sqrt(self.score_variance) / spread)

    def gaps(self, gap: str = "utility") -> Floats:
        """Return each arm's gap to a best arm, where the features are one set and θ is given.

        Parameters
        ----------
        gap
            "utility", "borda", "condorcet" or "copeland".

        Returns
        -------
        An array of K gaps, in which a best arm has 0.

        Examples
        --------
        >>> fd.Linear(features=[[0], [2]], theta=[1]).gaps()
        array([2., 0.])
        """
        return gaps_of_scores(self._fixed_utilities()[None], one_of("gap", gap, GAPS))[0]

    @property
    def preferences(self) -> Floats:
        """The K×K chances that one arm beats another, where `gaps` is defined."""
        utilities = self._fixed_utilities()
        return logistic(utilities[:, None] - utilities)

    def _fixed_utilities(self) -> Floats:
        if self.features is None or self.features.ndim > 2 or self.theta is None:
            raise InputError(
                "these arms have no fixed utilities, since their features or theta are drawn; ask "
                "results.instance(replicate), or see each round's scores in fd.trace"
            )
        return self.features @ self.theta

    def _draw(self, seed: int, replicates: Ints) -> list[Phase]:
        drawn = {name: draw_part(self, name, seed, replicates) for name in DRAWN}
        if self.theta is None:
            theta = normal_rows(seed, replicates, PREFERENCES, self.dimension)
            theta *= self._theta_deviation
        else:
            theta = self.theta[None]
        if self.fresh:  # the world finds each round's preferences as it comes
            return [Phase(1, self, np.full((1, self.arms, self.arms), 0.5), theta=theta, **drawn)]
        features = self._draw_features(seed, replicates)
        utilities = utilities_of(features, theta)
        preferences = logistic(utilities[:, :, None] - utilities[:, None, :])
        return [Phase(1, self, preferences, theta=theta, features=features, **drawn)]

    def _draw_features(self, seed: int, replicates: Ints) -> Floats:
        """Draw the one set that each replicate keeps."""
        if self.features is None:
            shares = beta_rows(seed, replicates, FEATURES, self.arms * self.dimension, 1, 1)
            return (self.feature_range * (2 * shares - 1)).reshape(-1, self.arms, self.dimension)
        if self.features.ndim == 2:
            return self.features[None]
        places = beta_rows(seed, replicates, FEATURES, 1, 1, 1)[:, 0] * len(self.features)
        return self.features[places.astype(np.int64).clip(0, len(self.features) - 1)]

    def _arguments(self) -> dict[str, Any]:
        own = ("arms", "dimension", "feature_range", "score_variance", "fresh", "theta", "names")
        given = {name: getattr(self, name) for name in own} | {"features": self._shared}
        return super()._arguments() | {name: one for name, one in given.items() if one is not None}

    def _count_arm_numbers(self) -> int:
        kept = 0 if self.fresh else self.arms * self.dimension
        return super()._count_arm_numbers() + kept + self.dimension

    def _check_scored(self) -> None:
        raise InputError(
            "drift moves each arm's own score, and here scores come from the features; for a theta "
            "that changes, give Phases of Linear problems"
        )

    def _describe_arms(self) -> str:
        if self.features is None:
            source = "drawn in every round" if self.fresh else "drawn for each replicate"
            source += f" within ±{self.feature_range:g}"
        elif self.features.ndim == 2:
            source = "fixed"
        else:
            turn = "every round" if self.fresh else "each replicate"
            source = f"drawn for {turn} from a pool of {len(self.features):,}"
        theta = (
            "a fixed theta" if self.theta is not None else f"score variance {self.score_variance:g}"
        )
        noun = "feature" if self.dimension == 1 else "features"
        return f"{self.arms} arms with {self.dimension} {noun}, {source} ({theta})"


def _or_default(setting: Setting, given: Any) -> Any:
    return setting.default if given is None else given


def utilities_of(features: Floats, theta: Floats) -> Floats:
    """Return u[row, arm]. No sum depends on the number of rows, as those of `@` may."""
    return (features * theta[:, None, :]).sum(axis=2)


def linear_of(phase: Phase, conditions: Mapping[str, Any]) -> Linear:
    """Return the problem that one replicate drew: its θ, and its features unless they are fresh."""
    own = phase.problem
    arms: dict[str, Any] = {"arms": own.arms, "theta": phase.theta[0], "names": own.names}
    if own.fresh:
        return Linear(features=own._shared, feature_range=own.feature_range, **arms, **conditions)
    return Linear(features=phase.features[0], **arms, **conditions)
