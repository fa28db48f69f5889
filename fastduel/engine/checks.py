"""What can be said of jobs before they start."""

import functools
import warnings
from collections.abc import Sequence

import numpy as np

from fastduel.engine.experiment import Job
from fastduel.policies.policy import build_states, estimator_of, hashes_of
from fastduel.problems.arrivals import arrival_shares
from fastduel.problems.problem import AnyProblem, members


def check_jobs(jobs: Sequence[Job]) -> None:
    """Compile users' functions, so that a mistake shows before long work, and warn the misled."""
    for job in {hashes_of(job.policy): job for job in jobs if hashes_of(job.policy)}.values():
        build_states(job.policy, job.experiment.sizes(members(job.experiment.problem)[0]))
    least_mean, misled = functools.cache(_least_mean), dict[str, float]()
    for job in jobs:
        over, label = estimator_of(job.policy).assumes_honest, repr(job.policy.label)
        assumes = over and not job.policy.options["trusted"]
        if assumes and (mean := least_mean(job.experiment.problem, over)) <= 0.5 + 1e-12:
            misled[label] = min(mean, misled.get(label, mean))
    if misled:
        warnings.warn(
            f"this crowd is no better than chance (mean reliability {min(misled.values()):.3g}), "
            f"so {', '.join(misled)} cannot tell the best arm from the worst. Name an honest "
            f"evaluator with trusted=, or use a policy that is told, such as bs-k.",
            stacklevel=4,
        )


def _least_mean(problem: AnyProblem, over: str) -> float:
    """The lowest mean reliability of a fixed crowd, over its votes or its evaluators."""
    means = [1.0]
    for member in members(problem):
        if isinstance(member.reliability, np.ndarray):
            shares = arrival_shares(member.arrivals, member.evaluators)
            weights = shares if over == "votes" else shares > 0
            means.append(float(np.average(member.reliability, weights=weights)))
    return min(means)
