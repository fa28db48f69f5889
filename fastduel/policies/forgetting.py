"""One fading of a policy's counts, which the loop and an agent share."""

from typing import Any

from fastduel.estimators.estimates import Estimates, refit
from fastduel.estimators.fading import fade, fade_counts
from fastduel.kernels.jit import implements, inlined
from fastduel.policies.rule import notice_fading
from fastduel.policies.stopping import Stopping


@inlined
def fade_votes(estimator: Any, factor: float) -> None:
    """Fade all that counting the votes brings back."""
    fade(estimator, factor)
    for plane in estimator.estimates.raw_wins:
        for row in plane:
            fade_counts(row, factor)


@inlined
def fade_policy(estimator: Any, rule: Any, factor: float) -> None:
    """Fade the counts, update the estimates and tell the rule. It can be a prepared call."""
    fade_votes(estimator, factor)
    refit(estimator)
    notice_fading(rule, estimator.estimates, factor)


@implements(notice_fading, Stopping)
def _notice_fading(rule: Stopping, estimates: Estimates, factor: float) -> None:
    notice_fading(rule.inner, estimates, factor)
