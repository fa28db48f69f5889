"""How a user's code reads the arms' features and the linear estimates, behind index checks."""

from fastduel.estimators.estimates import Estimates
from fastduel.estimators.linear.utilities import width_between
from fastduel.kernels.jit import inlined
from fastduel.policies.accessors import check_arm

# A rule that uses one of these names has the estimator "linear" by default.
LINEAR_NAMES = frozenset({"theta", "utility", "utility_width"})


@inlined
def _check_feature(estimates: Estimates, k: int) -> None:
    if estimates.dimension == 0:
        raise ValueError("these arms have no features; use a Linear problem")
    if not 0 <= k < estimates.dimension:
        raise IndexError("a feature's index is out of range")


@inlined
def _check_linear(estimates: Estimates) -> None:
    if estimates.context.theta.size == 0:
        raise ValueError("only a linear estimator has utilities; give it estimator='linear'")


@inlined
def feature(estimates: Estimates, arm: int, k: int) -> float:
    """Return one of an arm's features in this round, or in the round of the vote being heard.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    arm
        An index.
    k
        From 0 to `estimates.dimension` − 1.

    Returns
    -------
    The number x[arm][k].

    Examples
    --------
    >>> @plugin.rule("by-first-feature")
    ... def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.feature(estimates, 1, 0) > 0 else 2
    >>> results = fd.simulate(fd.Linear(), "by-first-feature", horizon=100, replicates=2)
    """
    check_arm(estimates, arm)
    _check_feature(estimates, k)
    return estimates.context.features[k, arm]


@inlined
def utility(estimates: Estimates, arm: int) -> float:
    """Return û = x·θ̂, an arm's estimated utility in this round.

    Parameters
    ----------
    estimates
        What a rule or a metric is given, over a linear estimator.
    arm
        An index.

    Returns
    -------
    A number, which is 0 until there is a vote.

    Examples
    --------
    >>> @plugin.rule("better-of-two")
    ... def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.utility(estimates, 1) >= plugin.utility(estimates, 2) else 2
    >>> results = fd.simulate(fd.Linear(), "better-of-two", horizon=100, replicates=2)
    """
    check_arm(estimates, arm)
    _check_linear(estimates)
    return estimates.context.utilities[arm]


@inlined
def utility_width(estimates: Estimates, i: int, j: int) -> float:
    """Return w[i,j] = sqrt(zᵀV⁻¹z), for the difference z in two arms' features.

    Over the estimators of bs-lin, it is the standard deviation of û[i] − û[j].

    Parameters
    ----------
    estimates
        What a rule or a metric is given, over a linear estimator.
    i, j
        Two arms.

    Returns
    -------
    A number of 0 or more.

    Examples
    --------
    >>> @plugin.rule("curious")
    ... def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.utility_width(estimates, 0, 1) > 0.2 else 0
    >>> results = fd.simulate(fd.Linear(), "curious", horizon=100, replicates=2)
    """
    check_arm(estimates, i)
    check_arm(estimates, j)
    _check_linear(estimates)
    return width_between(estimates, i, j)


@inlined
def theta(estimates: Estimates, k: int) -> float:
    """Return θ̂[k], the estimated weight of a feature.

    Parameters
    ----------
    estimates
        What a rule or a metric is given, over a linear estimator.
    k
        From 0 to `estimates.dimension` − 1.

    Returns
    -------
    A number, which is 0 until there is a vote.

    Examples
    --------
    >>> @plugin.metric("first_weight")
    ... def first_weight(estimates, merit, preferences, reliability, t):
    ...     return plugin.theta(estimates, 0)
    >>> results = fd.simulate(fd.Linear(), "bs-lin", 100, 2, metrics=["first_weight"])
    """
    _check_linear(estimates)
    _check_feature(estimates, k)
    return estimates.context.theta[k]
