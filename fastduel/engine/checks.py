"""The checks and warnings that come before jobs start."""

import functools
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from fastduel.engine.aims import Run, aim_notes
from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job, Task
from fastduel.problems.arrivals import arrival_shares
from fastduel.problems.problem import AnyProblem, members, parts_of, sources_of
from fastduel.support.arrays import buffer
from fastduel.user_code.source import warn_if_unseeded


def check_jobs(jobs: Sequence[Job]) -> None:
    """Compile users' functions, so that a mistake shows before long work, and give any warnings."""
    by_problem, seen = functools.cache(sources_of), set()
    for job in jobs:
        owners = {
            f"policy {job.policy.label!r}": job.policy.rule.source,
            f"estimator {job.policy.estimator!r}": job.policy.estimator_code.source,
            **by_problem(job.experiment.problem),
        }
        for name, metric in job.experiment.metrics.items():
            if metric:
                owners[f"metric {name!r}"] = metric.source
        if new := {owner: code for owner, code in owners.items() if code and code not in seen}:
            Batch(job, range(1), buffer(1, bool))
        for owner, source in new.items():
            warn_if_unseeded(owner, source)
            seen.add(source)
    for message in dict.fromkeys((*_hostile_crowds(jobs), *_cautions(jobs))):
        warnings.warn(message, stacklevel=4)


def check_aims(work: Sequence[Task]) -> None:
    """Warn of the policies that this work would judge by a goal that is not theirs."""
    counts = {task.job: task.replicates.stop for task in work}
    entries = []
    for job, count in counts.items():
        own = job.experiment
        run = Run(own.problem, own.gap, own.horizon, own.seed, count)
        entries.append((job.policy.label, job.policy.aim, run))
    for note in aim_notes(entries):
        warnings.warn(note, stacklevel=4)


def _cautions(jobs: Sequence[Job]) -> Iterator[str]:
    may_ask: dict[str, bool] = {}
    for job in jobs:
        policy, problem = job.policy, job.experiment.problem
        if policy.way_to_ask not in ("uniform", "own"):
            kinds = {part.arrivals.kind for part in parts_of(problem)} or {"chosen"}
            may_ask[policy.label] = may_ask.get(policy.label) or "chosen" in kinds
    for label, may in may_ask.items():
        if not may:
            cure = "give the problem arrivals='chosen'"
            yield f"the option ask of policy {label!r} has no effect; {cure}"


def _hostile_crowds(jobs: Sequence[Job]) -> Iterator[str]:
    least_mean, misled = functools.cache(_least_mean), dict[str, float]()
    for job in jobs:
        over, label = job.policy.estimator_code.assumes_honest, repr(job.policy.label)
        assumes = over and not job.policy.trusted
        if assumes and (mean := least_mean(job.experiment.problem, over)) <= 0.5 + 1e-12:
            misled[label] = min(mean, misled.get(label, mean))
    if misled:
        yield (
            f"this crowd is no better than chance (mean reliability {min(misled.values()):.3g}), "
            f"so {', '.join(misled)} cannot tell the best arm from the worst. Name an honest "
            f"evaluator with trusted=, or use a policy that is told, such as bs-k."
        )


def _least_mean(problem: AnyProblem, over: str) -> float:
    """Return the lowest mean reliability of a fixed first crowd, over votes or evaluators."""
    means = [1.0]
    for first in (part for member in members(problem) for part in parts_of(member)[:1]):
        if isinstance(first.reliability, np.ndarray) and not first.voter:
            shares = arrival_shares(first.arrivals, first.evaluators)
            weights = shares if over == "votes" else shares > 0
            means.append(float(np.average(first.reliability, weights=weights)))
    return min(means)
