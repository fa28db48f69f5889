"""A lower bound on regret, the paper's upper bounds, and how often its radius covers the truth."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from fastduel.analysis.results import dataset_of
from fastduel.analysis.series import REGRETS, mean_curve
from fastduel.api import simulate
from fastduel.display.plot_settings import PLOT
from fastduel.engine.experiment import Job, checked_experiment
from fastduel.engine.settings import HORIZON, JOBS, REPLICATES, SEED
from fastduel.engine.watching import count_covered
from fastduel.engine.workers import worker_count
from fastduel.estimators.options import ALPHA
from fastduel.kernels.pairs import by_pair
from fastduel.policies.policy import Policy, as_policy
from fastduel.policies.rule import CAP
from fastduel.problems.lower_bound import regret_per_log_round
from fastduel.problems.problem import Instance
from fastduel.problems.settings import ARMS
from fastduel.support.arrays import Floats
from fastduel.support.checks import (
    MAX_HORIZON,
    InputError,
    all_within,
    float_array,
    number,
    one_of,
    shown,
)
from fastduel.support.settings import taking, with_defaults

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "coverage",
    "crowd_strength",
    "known_bias_bound",
    "lower_bound",
    "plot_bound",
    "shortfall_sum",
    "tail_sum",
    "unknown_bias_bound",
]

_ASSUMED = {
    "alpha_rule": "fixed",
    "radius": "per-evaluator",
    "weighting": "equal",
    "explore": 0.0,
    "refit_every": 1,
    "refit_growth": 0.0,
    "prior": None,
}


def _pairs(arms: int) -> int:
    arms = ARMS(arms)
    return arms * (arms - 1) // 2


def tail_sum(arms: int, alpha: float) -> float:
    """H = Σ t^(−2α) over t > K(K−1)/2, a Hurwitz zeta value that is finite only for α > ½.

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

    return float(zeta(2 * number("alpha", alpha, 0.5, above=True), _pairs(arms) + 1))


def _groups(reliability: ArrayLike, known: bool) -> Floats:
    values = all_within("reliability", float_array("reliability", reliability), 0, 1).ravel()
    if not np.any(values != 0.5):
        raise InputError("the bounds need an evaluator whose reliability is not 0.5; add one")
    return np.unique(values) if known else values


def crowd_strength(reliability: ArrayLike, *, known: bool = True) -> float:
    """Γ, the mean of (2η − 1)² over the distinct η if they are known, else over the evaluators.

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


def _rounds(horizon: ArrayLike, arms: int) -> Floats:
    rounds = all_within("horizon", float_array("horizon", horizon), 1, MAX_HORIZON)
    if np.any(rounds <= _pairs(arms)):
        raise InputError(
            f"the bounds hold after the warm-up of {_pairs(arms)} rounds, "
            f"not at round {rounds.min():g}; use a longer horizon"
        )
    return rounds


def _bound(
    horizon: ArrayLike, arms: int, groups: Floats, alpha: float, cap: float, shortfall: Any
) -> Any:
    t, h, b = _rounds(horizon, arms), tail_sum(arms, alpha), len(groups)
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
    """The bound on regret per round after T rounds (or an array of T), for B distinct η:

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
    return _bound(horizon, arms, _groups(reliability, True), alpha, cap, 0.0)


def unknown_bias_bound(
    horizon: ArrayLike,
    arms: int,
    reliability: ArrayLike,
    shortfall: ArrayLike,
    alpha: float = ALPHA.default,
    cap: float = CAP.default,
) -> Any:
    """`known_bias_bound` with B = M, and H + Ξ for H in its first term. `shortfall_sum` gives Ξ.

    Parameters
    ----------
    horizon, arms, reliability, alpha, cap
        As for `known_bias_bound`.
    shortfall
        Ξ, as one number or one for each horizon.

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
    return _bound(horizon, arms, _groups(reliability, False), alpha, cap, sums)


def lower_bound(instance: Instance, horizon: ArrayLike) -> Any:
    """c·ln T, for one horizon T or an array: the least growth of average regret, by Condorcet gaps.

        c = Σ over i of  min over j that beat i of  (Δ[i] + Δ[j]) / (2·d(½ + w·(p[j,i] − ½)))

    d is the divergence from a fair coin, and w the largest |2η − 1| among those who arrive.
    Komiyama et al. (COLT 2015) prove it for w = 1; we know of no proof for less. It is asymptotic,
    so a policy may lie below it at any finite T.

    Parameters
    ----------
    instance
        An `Instance` with a Condorcet winner and fixed reliabilities.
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


def _fixed(instance: Any) -> Instance:
    if not isinstance(instance, Instance) or not isinstance(instance.reliability, np.ndarray):
        raise InputError(
            f"this needs one Instance with fixed reliabilities, not {shown(instance)}; "
            f"results.instance(r) gives one"
        )
    return instance


def _geometric_rounds(arms: int, horizon: int) -> list[int]:
    _rounds(HORIZON(horizon), arms)
    return np.unique(np.geomspace(_pairs(arms) + 1, horizon, 30).round()).astype(int).tolist()


def coverage(
    instance: Instance,
    policy: Policy | str,
    horizon: int = HORIZON.default,
    replicates: int = REPLICATES.default,
    seed: int = SEED.default,
    checkpoints: int | Iterable[int] | None = None,
    n_jobs: int = JOBS.default,
) -> pa.Table:
    """How often |p̂ − p| ≤ r over replicates, by default at 30 rounds in geometric steps.

    The columns are round, mean_coverage, worst_coverage (of the worst pair), promised and xi:

        promised = 1 − 2·t^(−2α),    ξ(t) = max(0, ½·(promised − worst_coverage))

    Parameters
    ----------
    instance
        An `Instance` with fixed reliabilities.
    policy
        One that has the option `alpha`.
    horizon, replicates, seed, checkpoints, n_jobs
        As for `simulate`.

    Returns
    -------
    An Arrow table with a row for each checkpoint.

    Examples
    --------
    >>> len(fd.theory.coverage(instance, "bs-un", 100, replicates=2, checkpoints=[50, 100]))
    2
    """
    instance, chosen = _fixed(instance), as_policy(policy)
    if "alpha" not in chosen.options:
        raise InputError(f"{chosen.label!r} has no alpha, so no promised coverage; try 'bs-un'")
    rounds = _geometric_rounds(instance.arms, horizon) if checkpoints is None else checkpoints
    experiment = checked_experiment(instance, horizon, seed, "borda", rounds)
    job, truth = Job(experiment, chosen), by_pair(instance.preferences)
    shares = count_covered(job, truth, REPLICATES(replicates), worker_count(n_jobs)) / replicates
    promised = 1 - 2 * experiment.checkpoints ** (-2 * chosen.options["alpha"])
    return pa.table(
        {
            "round": experiment.checkpoints,
            "mean_coverage": shares.mean(axis=1),
            "worst_coverage": shares.min(axis=1),
            "promised": promised,
            "xi": np.maximum(0, (promised - shares.min(axis=1)) / 2),
        }
    )


def shortfall_sum(coverage: pa.Table, arms: int) -> Floats:
    """Ξ = Σ ξ(t) over K(K−1)/2 < t ≤ T at each round T of a `coverage` table, ξ interpolated.

    Parameters
    ----------
    coverage
        What `coverage` returned.
    arms
        K.

    Returns
    -------
    Ξ for each of its rows.

    Examples
    --------
    >>> table = pa.table({"round": [1, 11], "xi": [0.5, 0.5]})
    >>> fd.theory.shortfall_sum(table, arms=2)
    array([0., 5.])
    """
    rounds, start = coverage["round"].to_numpy(), _pairs(arms)
    knots = np.concatenate([[start], rounds[rounds > start]])
    xi = np.interp(knots, rounds, coverage["xi"].to_numpy())
    pieces = np.diff(knots) * (xi[:-1] + xi[1:]) / 2 + np.diff(xi) / 2
    return np.concatenate([np.zeros(np.sum(rounds <= start)), np.cumsum(pieces)])


@taking(PLOT)
def plot_bound(
    instance: Instance,
    policy: Policy | str = "bs-k:alpha_rule=fixed",
    horizon: int = HORIZON.default,
    replicates: int = 200,
    seed: int = SEED.default,
    n_jobs: int = JOBS.default,
    *,
    metric: str | None = None,
    **keywords: Any,
) -> Figure:
    """The paper's bound over the measured regret per round, with the Borda gap, on log scales.

    Parameters
    ----------
    instance
        An `Instance` with fixed reliabilities.
    policy
        "bs-k" or "bs-un", with `alpha_rule=fixed` as the theorems assume.
    horizon, replicates, seed, n_jobs
        As for `simulate`.
    metric
        One of the two regrets. By default both are drawn.

    Returns
    -------
    The Matplotlib figure.

    Examples
    --------
    >>> figure = fd.theory.plot_bound(instance, horizon=100, replicates=4)
    """
    from fastduel.analysis.plots.over_time import plot_bound_over_regret
    from fastduel.display.canvas import drawing

    with_defaults(keywords, PLOT)
    metrics = REGRETS if metric is None else [one_of("metric for the bound:", metric, REGRETS)]
    instance, chosen = _fixed(instance), as_policy(policy)
    if "explore" not in chosen.options or chosen.estimator not in ("known", "unknown"):
        raise InputError(f"the theorems cover bs-k and bs-un, not {chosen.label!r}")
    for name, assumed in _ASSUMED.items():
        if chosen.options.get(name, assumed) != assumed:
            raise InputError(
                f"the theorems assume {name}={assumed}, not {chosen.options[name]}; "
                f"use '{chosen.name.removesuffix('-pooled')}:alpha_rule=fixed'"
            )
    rounds = _geometric_rounds(instance.arms, horizon)
    common = {name: chosen.options[name] for name in ("alpha", "cap")}
    bound = known_bias_bound(rounds, instance.arms, instance.reliability, **common)
    if chosen.estimator == "unknown":
        covered = coverage(instance, chosen, horizon, replicates, seed, rounds, n_jobs)
        shortfall = shortfall_sum(covered, instance.arms)
        bound = unknown_bias_bound(rounds, instance.arms, instance.reliability, shortfall, **common)
    results = simulate(instance, chosen, horizon, replicates, seed, "borda", rounds, n_jobs)
    (series,) = dataset_of(results).series
    with drawing(keywords) as canvas:
        curves = {name: mean_curve(series, name) for name in metrics}
        return plot_bound_over_regret(canvas, chosen.label, bound, curves)
