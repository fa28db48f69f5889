"""The plot of the paper's bound over the measured regret."""

from typing import TYPE_CHECKING, Any

from fastduel.analysis.results import dataset_of
from fastduel.analysis.series import REGRETS, mean_curve
from fastduel.api import simulate
from fastduel.display.plot_settings import PLOT
from fastduel.engine.settings import HORIZON, JOBS, SEED
from fastduel.policies.policy import Policy, as_policy
from fastduel.problems.instance import Instance
from fastduel.problems.lower_bound import covered_instance
from fastduel.support.checks import InputError, one_of
from fastduel.support.settings import taking, with_defaults
from fastduel.theory.bounds import known_bias_bound, unknown_bias_bound
from fastduel.theory.radius_coverage import coverage, geometric_rounds, shortfall_sum

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ASSUMED = {
    "alpha_rule": "fixed",
    "radius": "per-evaluator",
    "weighting": "equal",
    "explore": 0.0,
    "refit_every": 1,
    "refit_growth": 0.0,
    "prior": None,
    "half_life": None,
}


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
) -> "Figure":
    """Draw the paper's bound over the measured regret per round (Borda gap), on log scales.

    Parameters
    ----------
    instance
        An `Instance` with fixed reliabilities, which are its crowd's only bias.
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
    from fastduel.analysis.plots.paper import plot_bound_over_regret
    from fastduel.display.canvas import drawing

    with_defaults(keywords, PLOT)  # refuses a bad keyword before the runs
    metrics = REGRETS if metric is None else [one_of("metric for the bound:", metric, REGRETS)]
    instance, chosen = covered_instance(instance, "the paper's bound"), as_policy(policy)
    is_papers = "explore" in chosen.options and not chosen.source_hash
    if not is_papers or chosen.estimator not in ("known", "unknown"):
        raise InputError(f"the theorems cover bs-k and bs-un, not {chosen.label!r}")
    for name, assumed in _ASSUMED.items():
        if chosen.options.get(name, assumed) != assumed:
            raise InputError(
                f"the theorems assume {name}={assumed}, not {chosen.options[name]}; "
                f"use '{chosen.name.removesuffix('-pooled')}:alpha_rule=fixed'"
            )
    rounds = geometric_rounds(instance.arms, horizon)
    common = {name: chosen.options[name] for name in ("alpha", "cap")}
    if chosen.estimator == "known":
        bound = known_bias_bound(rounds, instance.arms, instance.reliability, **common)
    else:
        covered = coverage(instance, chosen, horizon, replicates, seed, rounds, n_jobs)
        shortfall = shortfall_sum(covered, instance.arms)
        bound = unknown_bias_bound(rounds, instance.arms, instance.reliability, shortfall, **common)
    results = simulate(instance, chosen, horizon, replicates, seed, "borda", rounds, n_jobs)
    (series,) = dataset_of(results).series
    with drawing(keywords) as canvas:
        curves = {name: mean_curve(series, name) for name in metrics}
        return plot_bound_over_regret(canvas, chosen.label, bound, curves)
