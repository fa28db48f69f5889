"""How long work will take: short timed trials, stretched to full length by the cost model."""

import dataclasses
import math
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job, Task
from fastduel.engine.schedule import total_seconds
from fastduel.estimators.linear import logistic
from fastduel.problems.generated import UnevenError
from fastduel.problems.problem import Phase, count_draws, draw, member_for, members
from fastduel.support.arrays import Floats, buffer

_TRIAL_SECONDS, _MOST_TRIALS = 0.4, 60
_SECONDS_TO_START = 0.02
_SAMPLE_NUMBERS, _MOST_SAMPLES = 1_000_000, 100
_LONGEST_LINEAR_TRIAL = 1_000_000  # rounds


def _expected_duels(job: Job, phase: Phase, rounds: float) -> Floats:
    """Predict each drawn instance's duels: ln t·(a·Σ 1/(2Δ²) + b·K²)/w², if the rule skips.

    Δ is an arm's margin of defeat by the winner, w the crowd's mean weight, and (a, b) the rule's.
    """
    chances = phase.preferences
    if not job.policy.may_skip:
        return np.full(len(chances), rounds)
    winner = chances[np.arange(len(chances)), chances.min(axis=2).argmax(axis=1)]
    weight = np.abs(2 * phase.reliability - 1).mean(axis=1, keepdims=True)
    if not job.policy.estimator_code.has_cells:
        weight = np.abs((2 * phase.reliability - 1).mean(axis=1, keepdims=True))
    elif job.policy.estimator_options.get("radius") == "pooled":
        weight = weight**0.75  # its margins are scaled up, and its radius is not
    margins = np.sort(winner - 0.5, axis=1)[:, 1:].clip(0)  # less its own place
    margins[winner.min(axis=1) < 0.5] = 0  # with no Condorcet winner, it may never idle
    a, b = job.policy.rule.duels
    each = (a / (2 * margins**2 + 1e-30) + b * chances.shape[1]) / (weight**2 + 1e-30)
    return np.minimum(rounds, 1 + math.log(rounds + 1) * each.sum(axis=1))


def _modelled(job: Job, replicates: range, rounds: float) -> float:
    """Predict the mean seconds for the first rounds of these replicates."""
    experiment = job.experiment
    member = member_for(experiment.problem, replicates[0])
    try:
        phase = draw(member, experiment.seed, np.array(replicates))[0]
    except UnevenError:
        phase = draw(member, experiment.seed, np.array(replicates[:1]))[0]
    sizes, duels = experiment.sizes(phase.problem), _expected_duels(job, phase, rounds)
    return float(np.mean([job.seconds_for(sizes, count, rounds) for count in duels]))


def _for_trial(job: Job) -> Job:
    """Shorten a linear estimator's run, or clearing its room for every round may fill the trial."""
    own, horizon = job.experiment, _LONGEST_LINEAR_TRIAL
    if not job.policy.estimator_code.needs_features or own.horizon <= horizon:
        return job
    checkpoints = np.unique(own.checkpoints.clip(max=horizon))
    return Job(dataclasses.replace(own, horizon=horizon, checkpoints=checkpoints), job.policy)


def _slowness(job: Job, replicates: range) -> float:
    """Return the measured time over the modelled time, in a trial that lasts a moment."""
    stop = buffer(1, bool)
    first = Batch(job, replicates[:1], stop)
    first.compile_calls()
    first.compile_loop()
    timer, measured, modelled = threading.Timer(_TRIAL_SECONDS, stop.fill, [True]), 0.0, 0.0
    timer.start()
    try:
        for replicate in replicates[:_MOST_SAMPLES]:
            own = range(replicate, replicate + 1)
            batch = Batch(job, own, stop)
            began = time.thread_time()
            batch.run()
            measured += time.thread_time() - began
            modelled += _modelled(job, own, max(1, batch.world.now[0]["t"]))
            if stop[0]:
                break
    finally:
        timer.cancel()
    return measured / modelled


def is_quadratic(job: Job) -> bool:
    """Say whether each vote refits all the votes before it, which fresh features keep apart."""
    options, experiment = job.policy.estimator_options, job.experiment
    if job.policy.estimator_code is not logistic.ESTIMATOR:
        return False
    is_apart = not all(experiment.sizes(one).has_one_set for one in members(experiment.problem))
    return is_apart and options["update"] == "exact" and not options["refit_growth"]


def estimate_seconds(work: Sequence[Task]) -> float:
    """Estimate the time on one core. The largest jobs get a trial, which the others borrow."""
    by_size = sorted(work, key=lambda task: total_seconds([task]), reverse=True)
    trials: dict[Any, float] = {}
    latest: dict[str, float] = {}
    seconds = _SECONDS_TO_START if work else 0.0
    for job, replicates in by_size:
        experiment, label = job.experiment, job.policy.label
        member = members(experiment.problem)[0]
        kind = job.policy.text, experiment.sizes(member)
        if kind not in trials and (len(trials) < _MOST_TRIALS or label not in latest):
            trials[kind] = latest[label] = _slowness(_for_trial(job), replicates)
        phases, _ = count_draws(member)
        numbers = phases * (member.arms**2 + member.evaluators)
        count = min(_MOST_SAMPLES, _SAMPLE_NUMBERS // numbers + 1)
        sample = replicates[: count if job.policy.may_skip and len(work) < 1000 else 1]
        each = _modelled(job, sample, experiment.horizon) * trials.get(kind, latest[label])
        seconds += each * len(replicates)
    return seconds
