"""The paper's upper bounds on regret, and a lower bound."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.estimators.options import ALPHA
from fastduel.policies.rule import CAP
from fastduel.problems.instance import Instance
from fastduel.problems.lower_bound import regret_per_log_round
from fastduel.problems.settings import ARMS
from fastduel.support.arrays import Floats
from fastduel.support.checks import MAX_HORIZON, InputError, all_within, float_array, number


def warm_up_rounds(arms: int) -> int:
    """Return K(K−1)/2, since the warm-up plays each pair once."""
    arms = ARMS(arms)
    return arms * (arms - 1) // 2


def tail_sum(arms: int, alpha: float) -> float:
    """Return H = Σ t^(−2α) over t > K(K−1)/2, a Hurwitz zeta value that is finite for α > ½.

    Parameters
    ----------
    arms
        K.
    alpha
        α, above ½.

    Returns
    -------
    H.

    Examples
    --------
    >>> round(fd.theory.tail_sum(arms=2, alpha=1), 3)
    0.645
    """
    from scipy.special import zeta

    return float(zeta(2 * number("alpha", alpha, 0.5, above=True), warm_up_rounds(arms) + 1))


def _groups(reliability: ArrayLike, known: bool) -> Floats:
    """Return the η of each group. Evaluators who are known to share an η form one group."""
    values = all_within("reliability", float_array("reliability", reliability), 0, 1).ravel()
    if not np.any(values != 0.5):
        raise InputError("the bounds need an evaluator whose reliability is not 0.5; add one")
    return np.unique(values) if known else values


def crowd_strength(reliability: ArrayLike, *, known: bool = True) -> float:
    """Return Γ, the mean of (2η − 1)² over the distinct η if known, else over the evaluators.

    Parameters
    ----------
    reliability
        η for each evaluator.
    known
        Whether the policy is told them.

    Returns
    -------
    Γ.

    Examples
    --------
    >>> fd.theory.crowd_strength([1.0, 0.5])
    0.5
    """
    return float(np.mean((2 * _groups(reliability, known) - 1) ** 2))


def after_warm_up(horizon: ArrayLike, arms: int) -> Floats:
    """Return the rounds as an array, and refuse any that lies within the warm-up."""
    rounds = all_within("horizon", float_array("horizon", horizon), 1, MAX_HORIZON)
    if np.any(rounds <= warm_up_rounds(arms)):
        raise InputError(
            f"the bounds hold after the warm-up of {warm_up_rounds(arms)} rounds, "
            f"not at round {rounds.min():g}; use a longer horizon"
        )
    return rounds


def _upper_bound(
    horizon: ArrayLike, arms: int, groups: Floats, alpha: float, cap: float, shortfall: Any
) -> Any:
    t, h, b = after_warm_up(horizon, arms), tail_sum(arms, alpha), len(groups)
    cap, strength = CAP(cap), crowd_strength(groups, known=False)
    start = cap * (arms * (arms - 1) + 2 * (h + shortfall)) / t
    spread = (h + b**2 * (np.log(b) + 2 * alpha * np.log(t))) / t
    spread += np.sqrt(2 * b * arms / (arms - 1) / t)
    return start + 2 * cap * np.sqrt(alpha * np.log(t)) / strength * spread


def known_bias_bound(
    horizon: ArrayLike,
    arms: int,
    reliability: ArrayLike,
    alpha: float = ALPHA.default,
    cap: float = CAP.default,
) -> Any:
    """Return the bound on regret per round after T rounds, for B distinct η:

    cap·(K(K−1) + 2H)/T + (2·cap·sqrt(α·ln T)/Γ)·((H + B²·ln(B·T^(2α)))/T + sqrt(2BK/((K−1)·T)))

    Parameters
    ----------
    horizon
        T, or an array of them.
    arms
        K.
    reliability
        η for each evaluator.
    alpha, cap
        As the policy's options.

    Returns
    -------
    The bound, in the shape of `horizon`.

    Examples
    --------
    >>> bool(fd.theory.known_bias_bound(10**8, arms=10, reliability=[0.9, 0.7]) < 0.1)
    True
    """
    return _upper_bound(horizon, arms, _groups(reliability, known=True), alpha, cap, 0.0)


def unknown_bias_bound(
    horizon: ArrayLike,
    arms: int,
    reliability: ArrayLike,
    shortfall: ArrayLike,
    alpha: float = ALPHA.default,
    cap: float = CAP.default,
) -> Any:
    """Return `known_bias_bound` with B = M, and with H + Ξ for H in its first term.

    Parameters
    ----------
    horizon, arms, reliability, alpha, cap
        As for `known_bias_bound`.
    shortfall
        Ξ, as one number or one for each horizon. `shortfall_sum` gives it.

    Returns
    -------
    The bound, in the shape of `horizon`.

    Examples
    --------
    >>> fd.theory.unknown_bias_bound([10**6, 10**8], 10, [0.9, 0.7], shortfall=100).shape
    (2,)
    """
    sums = all_within("shortfall", float_array("shortfall", shortfall), 0)
    if sums.shape not in ((), np.shape(horizon)):
        raise InputError(f"shortfall has shape {sums.shape}; give one number for each horizon")
    return _upper_bound(horizon, arms, _groups(reliability, known=False), alpha, cap, sums)


def lower_bound(instance: Instance, horizon: ArrayLike) -> Any:
    """Return c·ln T, the least growth of average regret by Condorcet gaps, where

        c = Σ over i of  min over j that beat i of  (Δ[i] + Δ[j]) / (2·d(½ + w·(p[j,i] − ½)))

    d is the divergence from a fair coin, and w the largest |2η − 1| among those who arrive.
    Komiyama et al. (COLT 2015) prove it for w = 1; we know of no proof for less. It is asymptotic,
    so a policy may lie below it at any finite T.

    Parameters
    ----------
    instance
        An `Instance` with a Condorcet winner and fixed reliabilities, which are its crowd's only
        bias. It may have costs and a fixed or geometric delay; any other condition is refused.
    horizon
        T, or an array of them.

    Returns
    -------
    Cumulative regret, in the shape of `horizon`.

    Examples
    --------
    >>> round(float(fd.theory.lower_bound(fd.table1_instance(), 10_000)))
    100
    """
    rounds = all_within("horizon", float_array("horizon", horizon), 1, MAX_HORIZON)
    return regret_per_log_round(instance) * np.log(rounds)
