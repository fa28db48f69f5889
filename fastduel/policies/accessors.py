"""How function rules, ours or a user's, read and write the estimates, behind index checks."""

import math

from fastduel.estimators import estimates as raw
from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import inlined
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import larger, smaller
from fastduel.policies.rules.parts.coins import draw_preference


@inlined
def check_arm(estimates: Estimates, arm: int) -> None:
    if not 0 <= arm < estimates.arms:
        raise IndexError("an arm's index is out of range")


@inlined
def _same_arm(estimates: Estimates, i: int, j: int) -> bool:
    """Check both indices, and say whether they are equal."""
    check_arm(estimates, i)
    check_arm(estimates, j)
    return i == j


@inlined
def _check_evaluator(estimates: Estimates, evaluator: int) -> None:
    if not 0 <= evaluator < estimates.evaluators:
        raise IndexError("an evaluator's index is out of range")


@inlined
def preference(estimates: Estimates, i: int, j: int) -> float:
    """Return p̂[i,j], the estimated chance that i beats j. It is ½ until they have a vote.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.

    Returns
    -------
    A number from 0 to 1.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.preference(estimates, 1, 0) >= 0.5 else 2
    >>> play(select)
    """
    return 0.5 if _same_arm(estimates, i, j) else raw.preference(estimates, i, j)


@inlined
def radius(estimates: Estimates, i: int, j: int, t: int) -> float:
    """Return the radius of p̂[i,j] in round t: 0 for equal arms, and infinite without votes.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.
    t
        The round.

    Returns
    -------
    How far p̂[i,j] may be from the truth.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.radius(estimates, 0, 1, t) > 0.3 else 2
    >>> play(select)
    """
    return width(estimates, i, j) * raw.scale_at(estimates, t)


@inlined
def width(estimates: Estimates, i: int, j: int) -> float:
    """Return the radius over sqrt(ln t), for a rule with a logarithm of its own.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.

    Returns
    -------
    A number of 0 or more, which is infinite without votes.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.width(estimates, 0, 1) * np.sqrt(np.log(1e4)) > 0.5 else 2
    >>> play(select)
    """
    return 0.0 if _same_arm(estimates, i, j) else raw.width(estimates, i, j)


@inlined
def evidence(estimates: Estimates, i: int, j: int) -> float:
    """Return Σ n·w²: the pair's votes, counted in perfect ones. If pooled, it is their number.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.

    Returns
    -------
    A number from 0 to the count of votes.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.evidence(estimates, 0, 1) < 10 else 2
    >>> play(select)
    """
    return 0.0 if _same_arm(estimates, i, j) else raw.evidence(estimates, i, j)


@inlined
def votes(estimates: Estimates, i: int, j: int) -> float:
    """Return the number of votes on the pair.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.

    Returns
    -------
    The count, as a float.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.votes(estimates, 0, 1) < 10 else 2
    >>> play(select)
    """
    return 0.0 if _same_arm(estimates, i, j) else raw.vote_count(estimates, i, j)


@inlined
def wins(estimates: Estimates, i: int, j: int) -> float:
    """Return p̂[i,j]·Σ n·w²: i's wins over j, counted in perfect votes.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.

    Returns
    -------
    A number from 0 to the `evidence`.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.wins(estimates, 0, 1) < 5 else 2
    >>> play(select)
    """
    if _same_arm(estimates, i, j):
        return 0.0
    return raw.preference(estimates, i, j) * raw.evidence(estimates, i, j)


@inlined
def draw(estimates: Estimates, i: int, j: int, rng: Stream) -> float:
    """Draw p[i,j] from Beta(wins[i,j] + 1, wins[j,i] + 1). It is ½ for equal arms.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.
    rng
        The stream that a rule or a voter is given.

    Returns
    -------
    A number from 0 to 1.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.draw(estimates, 1, 0, rng) > 0.5 else 2
    >>> play(select)
    """
    return 0.5 if _same_arm(estimates, i, j) else draw_preference(estimates, i, j, rng)


@inlined
def divergence(p: float) -> float:
    """Return d(p) = p·ln 2p + (1 − p)·ln 2(1 − p), the divergence of a coin from a fair one.

    Parameters
    ----------
    p
        A chance.

    Returns
    -------
    A number from 0 to ln 2.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.divergence(plugin.preference(estimates, 0, 1)) < 0.1 else 2
    >>> play(select)
    """
    low = smaller(p, 1.0 - p)
    return low * math.log(2.0 * low + 1e-300) + (1.0 - low) * math.log(2.0 - 2.0 * low)


@inlined
def reliability(estimates: Estimates, evaluator: int) -> float:
    """Return an evaluator's estimated η: 1 if votes are pooled, and the truth if it is known.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    evaluator
        An index.

    Returns
    -------
    A number from 0 to 1.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.reliability(estimates, evaluator) > 0.7 else 0
    >>> play(select)
    """
    _check_evaluator(estimates, evaluator)
    return raw.reliability_of(estimates, evaluator)


@inlined
def _as_margin(chance: float) -> float:
    if math.isnan(chance):
        raise ValueError("an estimate is NaN")
    return larger(smaller(2.0 * chance - 1.0, 1.0), -1.0)


@inlined
def set_pair(
    estimates: Estimates, i: int, j: int, preference: float, width: float, evidence: float
) -> None:
    """Publish p̂[i,j], its radius over sqrt(ln t), and its worth in perfect votes.

    Parameters
    ----------
    estimates
        What an estimator is given.
    i, j
        Two arms.
    preference
        The chance that i beats j.
    width
        The confidence radius, divided by sqrt(ln t).
    evidence
        How many perfect votes the pair's votes are worth.

    Examples
    --------
    >>> @plugin.estimator("last-vote")
    ... def update(estimates, state, evaluator, first, second, outcome):
    ...     plugin.set_pair(estimates, first, second, outcome, 1.0, 1.0)
    >>> results = fd.simulate(problem, "ucb:estimator=last-vote", horizon=100, replicates=2)
    """
    if _same_arm(estimates, i, j) or not (width >= 0.0 and 0.0 <= evidence < math.inf):
        raise ValueError("set_pair needs two different arms, and a width and evidence of 0 or more")
    pair = pair_index(i, j)
    estimates.margin[pair] = _as_margin(preference) * (1.0 if i < j else -1.0)
    estimates.width[pair], estimates.evidence[pair] = width, evidence


@inlined
def set_reliability(estimates: Estimates, evaluator: int, reliability: float) -> None:
    """Publish an evaluator's η̂.

    Parameters
    ----------
    estimates
        What an estimator is given.
    evaluator
        An index.
    reliability
        From 0 to 1.

    Examples
    --------
    >>> @plugin.estimator("wary")
    ... def update(estimates, state, evaluator, first, second, outcome):
    ...     plugin.set_reliability(estimates, evaluator, 0.75)
    >>> results = fd.simulate(problem, "ucb:estimator=wary", horizon=100, replicates=2)
    """
    _check_evaluator(estimates, evaluator)
    estimates.weight[evaluator] = _as_margin(reliability)


@inlined
def cost(estimates: Estimates, evaluator: int) -> float:
    """Return the price of asking this evaluator.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    evaluator
        An index.

    Returns
    -------
    The problem's `cost`, which is 1 by default.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.cost(estimates, evaluator) <= 1 else 0
    >>> play(select)
    """
    _check_evaluator(estimates, evaluator)
    return estimates.cost[evaluator]


@inlined
def raw_wins(estimates: Estimates, i: int, j: int) -> float:
    """Return the votes for i over j as they were cast, whatever the estimator. A tie counts half.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    i, j
        Two arms.

    Returns
    -------
    The count, as a float.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.raw_wins(estimates, 0, 1) < 5 else 2
    >>> play(select)
    """
    if not len(estimates.raw_wins):
        raise ValueError("raw counts are kept only for a rule that reads them")
    return 0.0 if _same_arm(estimates, i, j) else estimates.raw_wins[-1, i, j]


@inlined
def wins_by(estimates: Estimates, evaluator: int, i: int, j: int) -> float:
    """Return one evaluator's votes for i over j.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    evaluator
        An index.
    i, j
        Two arms.

    Returns
    -------
    The count, as a float. A rule that uses it keeps M·K² counts.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.wins_by(estimates, evaluator, 0, 1) < 2 else 2
    >>> play(select)
    """
    _check_evaluator(estimates, evaluator)
    if len(estimates.raw_wins) < 2:
        raise ValueError("counts by evaluator are kept only for a rule that reads them")
    return 0.0 if _same_arm(estimates, i, j) else estimates.raw_wins[evaluator, i, j]


@inlined
def votes_by(estimates: Estimates, evaluator: int, i: int, j: int) -> float:
    """Return one evaluator's votes on the pair.

    Parameters
    ----------
    estimates
        What a rule, a metric or an estimator is given.
    evaluator
        An index.
    i, j
        Two arms.

    Returns
    -------
    The count, as a float. A rule that uses it keeps M·K² counts.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.votes_by(estimates, evaluator, 0, 1) < 2 else 2
    >>> play(select)
    """
    return wins_by(estimates, evaluator, i, j) + wins_by(estimates, evaluator, j, i)
