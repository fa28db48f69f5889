"""The estimators as functions of count arrays, over the kernels that the policies use.

`wins[m, i, j]` counts evaluator m's votes for arm i over arm j; a tie adds ½ each way. A K×K array
is one evaluator. Estimates are not clipped to [0, 1], since only the unclipped p̂ is unbiased.
"""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.estimators.cells import add_votes
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.estimators.least_squares import Double, fit_margins, fit_widths, set_all_weights
from fastduel.estimators.options import ALPHA, ALPHA_RULE, RADIUS, WEIGHTING
from fastduel.estimators.terms import derive_terms, find_cell, sum_by_group
from fastduel.estimators.unknown import (
    ESTIMATOR,
    GAMMA,
    SWEEPS,
    Unknown,
    alternate,
    descend,
    new_unknown,
    pool_votes,
    ridge_step,
)
from fastduel.kernels.jit import Kernel
from fastduel.kernels.pairs import by_pair
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import InputError, all_within, flag, float_array, number
from fastduel.support.settings import by_name, with_defaults
from fastduel.support.sizes import Sizes


def estimate_preferences(
    wins: ArrayLike, reliability: ArrayLike = 1.0, *, weighting: str = WEIGHTING.default
) -> Floats:
    """Estimate the K×K preferences by weighted least squares, for known reliabilities η:

        p̂ = Σ w·(p̄ − (1 − η)) / Σ w²,    w = 2η − 1

    Evaluators with equal η are pooled first, so the default gives the pooled shares. A pair with
    no votes, or only spammers' votes, gets ½.

    Parameters
    ----------
    wins
        `wins[m, i, j]` is evaluator m's votes for arm i over arm j.
    reliability
        One number, or one for each evaluator.
    weighting
        "equal", or "counts" to weigh each evaluator's share by their votes.

    Returns
    -------
    p̂, which is not clipped to [0, 1].

    Examples
    --------
    >>> fd.estimate_preferences([[[0, 7], [3, 0]]], reliability=0.75)[0]
    array([0.5, 0.9])
    """
    estimator = _loaded(*_pooled_by_reliability(wins, reliability), weighting=weighting)
    _fit_margins(estimator)
    return preference_matrix(estimator.estimates)


def estimate_reliability(
    wins: ArrayLike,
    preferences: ArrayLike,
    *,
    prior: ArrayLike = 1.0,
    gamma: float = GAMMA.default,
    weighting: str = WEIGHTING.default,
) -> Floats:
    """Estimate each evaluator's η with a ridge, over the ordered pairs that they voted on:

    η̂ = (Σ (2p̂ − 1)·(p̄ + p̂ − 1) + γ·prior) / (Σ (2p̂ − 1)² + γ)

    Parameters
    ----------
    wins, weighting
        As for `estimate_preferences`.
    preferences
        p̂, K×K.
    prior
        What the ridge pulls towards: one number, or one for each evaluator.
    gamma
        The ridge's strength.

    Returns
    -------
    η̂ for each evaluator.

    Examples
    --------
    >>> fd.estimate_reliability([[[0, 7], [3, 0]]], [[0.5, 0.9], [0.1, 0.5]], gamma=0)
    array([0.75])
    """
    counts = _checked_wins(wins)
    matrix = float_array("preferences", preferences)
    if matrix.shape != counts.shape[1:] or not np.isfinite(matrix).all():
        raise InputError(
            f"preferences must be finite and of shape {counts.shape[1:]} to match wins, "
            f"but has shape {matrix.shape} and {np.sum(~np.isfinite(matrix))} non-finite cells"
        )
    estimator = _loaded(counts, _each("prior", prior, counts), gamma=gamma, weighting=weighting)
    margins = 2 * by_pair(matrix) - 1
    estimator.fit.margins[: len(margins)] = np.transpose([margins, margins**2])
    _fit_weights(estimator)
    return reliability_vector(estimator.estimates, len(counts))


def estimate_jointly(
    wins: ArrayLike,
    *,
    prior: ArrayLike = 1.0,
    gamma: float = GAMMA.default,
    sweeps: int = SWEEPS.default,
    weighting: str = WEIGHTING.default,
    clip: bool = False,
) -> tuple[Floats, Floats]:
    """Estimate p̂ and η̂ by descent: η̂ from the pooled shares, then `sweeps` × (p̂, η̂).

    The ridge pulls towards `prior` in the first step, and then towards the step before. A policy
    runs the same steps after every vote, with `clip=True` and a centre that stands still in them.

    Parameters
    ----------
    wins, prior, gamma, weighting
        As for `estimate_reliability`.
    sweeps
        The passes of the descent.
    clip
        Keep the estimates within [0, 1] at every step.

    Returns
    -------
    The K×K preferences, and each evaluator's reliability.

    Examples
    --------
    >>> preferences, reliability = fd.estimate_jointly([[[0, 9], [1, 0]], [[0, 6], [4, 0]]])
    >>> bool(reliability[0] > reliability[1])
    True
    """
    counts = _checked_wins(wins)
    start = _each("prior", prior, counts)
    estimator = _loaded(
        counts, start, flag("clip", clip), gamma=gamma, sweeps=sweeps, weighting=weighting
    )
    _descend(estimator)
    estimates = estimator.estimates
    return preference_matrix(estimates), reliability_vector(estimates, len(counts))


def confidence_radius(
    wins: ArrayLike,
    reliability: ArrayLike,
    t: float,
    *,
    alpha: float = ALPHA.default,
    alpha_rule: str = ALPHA_RULE.default,
    radius: str = RADIUS.default,
    pool_equal: bool = True,
) -> Floats:
    """Return the K×K radius at round t, which is infinite where a pair has no informative vote:

        r = Σ |w|·sqrt(α·ln t / n) / Σ w²,    w = 2η − 1

    Known bias pools evaluators with equal η. For estimated η, pass `pool_equal=False`.

    Parameters
    ----------
    wins, reliability
        As for `estimate_preferences`.
    t
        The round.
    alpha, alpha_rule, radius
        As the policies' options of these names.
    pool_equal
        Treat evaluators of equal reliability as one.

    Returns
    -------
    The K×K radii.

    Examples
    --------
    >>> fd.confidence_radius([[[0, 7], [3, 0]]], 1.0, t=100).round(2)[0]
    array([0.  , 0.48])
    """
    t = number("t", t, 1, 1e18)
    if flag("pool_equal", pool_equal):
        counts, values = _pooled_by_reliability(wins, reliability)
    else:
        counts = _checked_wins(wins)
        values = _each("reliability", reliability, counts)
    estimator = _loaded(counts, values, alpha=alpha, alpha_rule=alpha_rule, radius=radius)
    _fit_widths(estimator)
    return radius_matrix(estimator.estimates, t)


def _checked_wins(wins: ArrayLike) -> Floats:
    counts = all_within("wins", float_array("wins", wins), 0)
    shape = counts.shape
    if len(shape) not in (2, 3) or shape[-1] != shape[-2] or shape[-1] < 2 or not counts.size:
        raise InputError(
            f"wins must have shape (evaluators, arms, arms) with two arms or more, not {shape}"
        )
    return counts.reshape(-1, *shape[-2:])


def _each(name: str, values: ArrayLike, counts: Floats) -> Floats:
    array = all_within(name, float_array(name, values), 0, 1)
    if array.shape not in ((), (len(counts),)):
        raise InputError(
            f"{name} has shape {array.shape}; give one number, or one for each of the "
            f"{len(counts)} evaluators in wins"
        )
    return np.broadcast_to(array, len(counts))


def _pooled_by_reliability(wins: ArrayLike, reliability: ArrayLike) -> tuple[Floats, Floats]:
    counts = _checked_wins(wins)
    values, group = np.unique(_each("reliability", reliability, counts), return_inverse=True)
    pooled = np.zeros((len(values), *counts.shape[1:]))
    np.add.at(pooled, group, counts)
    return pooled, values


def _loaded(counts: Floats, reliability: Floats, clip: bool = False, **options: Any) -> Unknown:
    won, lost = by_pair(counts), by_pair(counts.transpose(0, 2, 1))
    group, pair = np.nonzero(won + lost)
    cells = group, pair, (won + lost)[group, pair], (won - lost)[group, pair]
    sizes = Sizes(counts.shape[1], len(counts), len(group))
    return estimator_of_cells(sizes, cells, 2 * reliability - 1, clip=clip, **options)


def estimator_of_cells(
    sizes: Sizes,
    cells: tuple[Ints, Ints, Floats, Floats],
    weights: Floats,
    clip: bool,
    **options: Any,
) -> Unknown:
    """Build a state that holds (group, pair, votes, lead), and starts from these weights.

    No vote will come to move the ridge's centre, so that is the latest w from any step.
    """
    options = with_defaults(options, by_name(*ESTIMATOR.options))
    estimator = new_unknown(sizes, options, Double(), clip)
    weight = estimator.estimates.weight
    estimator = estimator._replace(centre=weight)
    weight[: len(weights)] = weights
    _load_cells(estimator, *map(np.array, cells))
    return estimator


def converge(estimator: Unknown, iterations: int, learn: bool) -> bool:
    """Go on with the descent until no weight moves by 10⁻⁶ in a sweep. Say if that happened."""
    if not learn:
        _fit_margins(estimator)
        return True
    weight = estimator.estimates.weight
    _descend(estimator, what="the fit")
    for _ in range(iterations):
        before = weight.copy()
        _sweep_once(estimator)
        if np.abs(weight - before).max() < 1e-6:
            return True
    return False


@Kernel
def _load_cells(estimator: Unknown, group: Ints, pair: Ints, votes: Floats, lead: Floats) -> None:
    """Put whole cells into a new estimator."""
    for index in range(group.size):
        cell = find_cell(estimator.terms, group[index], pair[index])
        add_votes(estimator.terms.planes, cell, votes[index], lead[index])
        derive_terms(estimator.terms, cell, False)
        pool_votes(estimator, pair[index], votes[index], lead[index])
    set_all_weights(estimator.fit, estimator.estimates.weight)


@Kernel
def _descend(estimator: Unknown) -> None:
    descend(estimator)


@Kernel
def _sweep_once(estimator: Unknown) -> None:
    alternate(estimator, 1)


@Kernel
def _fit_margins(estimator: Unknown) -> None:
    fit_margins(estimator.fit, estimator.terms, estimator.estimates.margin)


@Kernel
def _fit_weights(estimator: Unknown) -> None:
    terms, sums = estimator.terms, estimator.ridge_sums
    sum_by_group(terms, terms.sheets[estimator.fit.sheet], estimator.fit.margins, sums)
    ridge_step(estimator, sums, 1.0)


@Kernel
def _fit_widths(estimator: Unknown) -> None:
    fit_widths(estimator.fit, estimator.terms, estimator.estimates, False)
