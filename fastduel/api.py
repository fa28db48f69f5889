"""The entry points that join the engine to the analysis."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.analysis.loading import joined_results, load_results, run_results, sweep_results
from fastduel.analysis.results import Results
from fastduel.analysis.selection import as_list
from fastduel.engine.checks import check_jobs
from fastduel.engine.curves import provenance, task_table
from fastduel.engine.executor import MemorySink, execute
from fastduel.engine.experiment import Job, Task, checked_experiment, fitted_to
from fastduel.engine.settings import (
    CHECKPOINTS,
    GAP,
    HORIZON,
    JOBS,
    MORE_METRICS,
    REPLICATES,
    SEED,
    check_checkpoints,
)
from fastduel.engine.watching import run_trace
from fastduel.engine.workers import worker_count
from fastduel.fitting.api import Replay
from fastduel.policies.policy import Policy, as_policies, as_policy
from fastduel.problems.problem import AnyProblem, with_budget
from fastduel.storage.policy_records import record_of
from fastduel.support.checks import MAX_REPLICATES, flag, whole
from fastduel.support.files import PathLike, as_path
from fastduel.sweeps.cluster import run_on_cluster
from fastduel.sweeps.folder import FolderSink
from fastduel.sweeps.grid import read_grid
from fastduel.sweeps.plan import SweepPlan
from fastduel.sweeps.source import open_source


def simulate(
    problem: AnyProblem,
    policies: Iterable[Policy | str] | Policy | str,
    horizon: int = HORIZON.default,
    replicates: int = REPLICATES.default,
    seed: int = SEED.default,
    gap: str | None = GAP.default,
    checkpoints: int | str | Iterable[float] = CHECKPOINTS.default,
    n_jobs: int = JOBS.default,
    *,
    budget: float | None = None,
    metrics: Iterable[str] | str = MORE_METRICS.default,
    progress: bool | None = None,
) -> Results:
    """Run each policy for `replicates` runs of `horizon` rounds.

    A replicate depends only on the seed, its index, the problem and the policy's settings. All
    policies meet the same instances and arrivals.

    Parameters
    ----------
    problem
        Such as `BradleyTerry()` or an `Instance`.
    policies
        Names with options, such as "bs-un:gamma=10", or `Policy` objects.
    horizon
        The rounds in each run.
    replicates
        The runs of each policy.
    seed
        It fixes all the random numbers.
    gap
        What regret measures an arm by: "borda", "condorcet", "copeland" or "utility". By default it
        is "utility" for a `Linear` problem, and otherwise "borda".
    checkpoints
        How many evenly spaced rounds to record; "log"; or a list of rounds. The horizon is one.
    n_jobs
        The number of workers; −1 is all cores.
    budget
        The most that a run may spend on duels, each of which costs its evaluator's `cost`. After
        that, a policy plays its recommendation against itself. It becomes part of the problem.
    metrics
        Columns to record besides the usual ones, such as "votes" or "rank_error".
    progress
        Whether to show a progress bar. By default, only in a terminal or a notebook.

    Returns
    -------
    `Results`.

    Examples
    --------
    >>> results = fd.simulate(fd.BradleyTerry(arms=4), ["ucb", "bs-un"], horizon=100, replicates=4)
    >>> results.curves.num_rows
    800
    """
    problem = with_budget(problem, budget)
    experiment = checked_experiment(problem, horizon, seed, gap, checkpoints, metrics)
    jobs = [Job(experiment, fitted_to(problem, policy)) for policy in as_policies(policies)]
    count = REPLICATES(replicates)
    sink = MemorySink(jobs, count)
    execute(jobs, sink, min(worker_count(n_jobs), count * len(jobs)), progress)
    columns = list(dict.fromkeys(name for job in jobs for name in job.columns))
    tables = (task_table(Task(job, range(count)), sink.values[job], columns) for job in jobs)
    settings = {**provenance(), **experiment.settings(), "replicates": count, "metrics": columns}
    settings["policies"] = [record_of(job.policy) for job in jobs]
    return run_results(pa.concat_tables(tables), settings)


def trace(
    problem: AnyProblem,
    policy: Policy | str,
    horizon: int = HORIZON.default,
    seed: int = SEED.default,
    replicate: int = 0,
    *,
    budget: float | None = None,
    duels_only: bool = False,
    estimates: bool = False,
    features: bool = True,
    rounds: Iterable[float] | None = None,
) -> pa.Table:
    """Play one of `simulate`'s runs again, and list round, evaluator, first, second and outcome.

    The outcome is 1 if `first` won, 0 if `second` won, and null if there was no vote. A world
    with delays adds `heard_at`, one with `Phases` adds `phase`, and one with drift adds `scores`.
    A `Linear` one adds the arms' `features`, and their utilities as `scores`.

    Parameters
    ----------
    problem, policy, horizon, seed, budget
        As for `simulate`, with one policy.
    replicate
        The run to play again, from 0.
    duels_only
        Leave out the rounds of an arm against itself, which are nearly all of a long run.
    estimates
        Add what the rule saw as it chose: `preferences`, `radius`, `votes` and `reliability`,
        and a linear estimator's `theta`.
    features
        False leaves out that column, which has K·d numbers in each row.
    rounds
        A list of the only rounds to keep.

    Returns
    -------
    An Arrow table with a row for each round.

    Examples
    --------
    >>> fd.trace(problem, "ucb", horizon=50).column_names
    ['round', 'evaluator', 'first', 'second', 'outcome']
    """
    experiment = checked_experiment(with_budget(problem, budget), horizon, seed, GAP.default, 1)
    job = Job(experiment, fitted_to(problem, as_policy(policy)))
    replicate = whole("replicate", replicate, 0, MAX_REPLICATES - 1)
    kept = None
    if rounds is not None:
        listed = CHECKPOINTS(as_list(rounds))
        check_checkpoints(listed, experiment.horizon)
        kept = np.array(listed, np.int64)
    check_jobs([job])
    estimates, duels_only = flag("estimates", estimates), flag("duels_only", duels_only)
    return run_trace(job, replicate, kept, estimates, duels_only, flag("features", features))


def sweep(
    spec: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    replicates: int | None = None,
    n_jobs: int = JOBS.default,
    scheduler: str | None = None,
    redo: Iterable[str] | str = (),
    progress: bool | None = None,
) -> Results:
    """Run a grid of problems and options into a folder, computing only what the folder lacks.

    Parameters
    ----------
    spec
        A TOML file, a preset's name, or a dict of the same shape. A list in it is an axis.
    out
        The folder. After an interruption, the same call resumes.
    replicates
        In place of the spec's.
    n_jobs, progress
        As for `simulate`.
    scheduler
        The address of a Dask scheduler, whose workers then do the computing.
    redo
        Labels of policies to compute again. Their old results stand until the new ones are whole.

    Returns
    -------
    `Results` with all that the folder holds.

    Examples
    --------
    >>> spec = {"policies": ["ucb"], "horizon": 50, "problem": {"tie_rate": [0.0, 0.5]}}
    >>> fd.sweep(spec, "runs/ties", replicates=2).axes
    {'tie_rate': [0.0, 0.5]}
    """
    grid, folder = read_grid(open_source(spec), replicates, redo, Replay), as_path(out)
    cluster = partial(run_on_cluster, scheduler) if scheduler else None
    execute(list(grid.jobs), FolderSink(folder, grid), worker_count(n_jobs), progress, cluster)
    return sweep_results(folder)


def plan_sweep(
    spec: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    replicates: int | None = None,
    n_jobs: int = JOBS.default,
    redo: Iterable[str] | str = (),
) -> SweepPlan:
    """Check a spec, and estimate what `sweep` would take. Nothing is written.

    Parameters
    ----------
    spec, out, replicates, n_jobs, redo
        As for `sweep`. With `out`, only what that folder lacks is counted.

    Returns
    -------
    A `SweepPlan`, which prints its points and estimates.

    Examples
    --------
    >>> fd.plan_sweep({"policies": ["ucb"], "problem": {"arms": [3, 4]}}, replicates=10).runs
    20
    """
    grid = read_grid(open_source(spec), replicates, redo, Replay)
    return SweepPlan(grid, None if out is None else as_path(out), worker_count(n_jobs))


def load(path: PathLike) -> Results:
    """Open a saved run, or a sweep, finished or not. Loading runs no code from the files.

    Parameters
    ----------
    path
        A folder that `Results.save`, `sweep` or `--out` wrote.

    Returns
    -------
    `Results`.

    Examples
    --------
    >>> fd.load("runs/grid").axes["arms"]
    [3, 4]
    """
    return load_results(as_path(path))


def join(
    results: Results | Iterable[Results] | Mapping[Any, Results], *more: Results, axis: str = "run"
) -> Results:
    """Put separate runs and sweeps into one table, plot or test.

    Results in a list must have the same seed, and the same problem wherever their axes agree, so
    that their replicates are paired. A series that several of them hold is kept once.

    Parameters
    ----------
    results
        A list of `Results`, or a dict that names them. Named ones may differ in any way.
    *more
        Further `Results`, so that `join(one, other)` works too.
    axis
        The name of the new axis, whose values are a dict's keys.

    Returns
    -------
    `Results`. They can be saved if they are runs that differ only in their policies.

    Examples
    --------
    >>> later = fd.simulate(problem, "dts", horizon=100, replicates=4)
    >>> fd.join(results, later).summary()["policy"].to_pylist()
    ['ucb', 'bs-un', 'dts']
    >>> ties = fd.simulate(fd.BradleyTerry(4, 3, tie_rate=0.5), "dts", horizon=100, replicates=4)
    >>> fd.join({"basic": later, "ties": ties}, axis="crowd").axes
    {'crowd': ['basic', 'ties']}
    """
    is_collection = isinstance(results, Iterable) and not isinstance(results, str) and not more
    return joined_results(results if is_collection else [results, *more], axis)
