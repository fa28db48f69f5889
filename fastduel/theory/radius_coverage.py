"""How often a policy's confidence radius covers the true preference."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from fastduel.engine.experiment import Job, checked_experiment
from fastduel.engine.settings import HORIZON, JOBS, REPLICATES, SEED
from fastduel.engine.watching import count_covered
from fastduel.engine.workers import worker_count
from fastduel.kernels.pairs import by_pair
from fastduel.policies.policy import Policy, as_policy
from fastduel.problems.instance import Instance
from fastduel.problems.lower_bound import covered_instance
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError
from fastduel.theory.bounds import after_warm_up, warm_up_rounds

# Coverage is measured, so any habit of voting will do, as long as the true preferences stand still.
_LEAVE_THE_TRUTH = (
    *("position_bias", "tie_rate", "abstain_rate", "favourite_bias", "taste_variance", "tastes"),
    *("delay", "budget", "voter", "source"),
)


def geometric_rounds(arms: int, horizon: int) -> list[int]:
    """Return up to 30 rounds in geometric steps, from the end of the warm-up to the horizon."""
    after_warm_up(HORIZON(horizon), arms)
    return (
        np.unique(np.geomspace(warm_up_rounds(arms) + 1, horizon, 30).round()).astype(int).tolist()
    )


def coverage(
    instance: Instance,
    policy: Policy | str,
    horizon: int = HORIZON.default,
    replicates: int = REPLICATES.default,
    seed: int = SEED.default,
    checkpoints: int | Iterable[int] | None = None,
    n_jobs: int = JOBS.default,
) -> pa.Table:
    """Measure how often |p̂ − p| ≤ r over replicates, by default at 30 rounds in geometric steps.

    The columns are round, mean_coverage, worst_coverage (of the worst pair), promised and xi:

        promised = 1 − 2·t^(−2α),    ξ(t) = max(0, ½·(promised − worst_coverage))

    Parameters
    ----------
    instance
        An `Instance` with fixed reliabilities, whose preferences do not change.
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
    instance, chosen = covered_instance(instance, "coverage", _LEAVE_THE_TRUTH), as_policy(policy)
    if "alpha" not in chosen.options:
        raise InputError(f"{chosen.label!r} has no alpha, so no promised coverage; try 'bs-un'")
    rounds = geometric_rounds(instance.arms, horizon) if checkpoints is None else checkpoints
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
    """Return Ξ = Σ ξ(t) over K(K−1)/2 < t ≤ T for each round T of a table, interpolating ξ.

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
    rounds, start = coverage["round"].to_numpy(), warm_up_rounds(arms)
    knots = np.concatenate([[start], rounds[rounds > start]])
    xi = np.interp(knots, rounds, coverage["xi"].to_numpy())
    pieces = np.diff(knots) * (xi[:-1] + xi[1:]) / 2 + np.diff(xi) / 2
    return np.concatenate([np.zeros(np.sum(rounds <= start)), np.cumsum(pieces)])
