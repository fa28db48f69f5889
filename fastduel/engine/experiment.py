"""What to simulate."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastduel.engine.answers import STOPPING_COLUMNS
from fastduel.engine.columns import Columns, columns_for, hashes_of_columns
from fastduel.engine.settings import (
    CHECKPOINTS,
    GAP,
    HORIZON,
    MORE_METRICS,
    SEED,
    check_checkpoints,
    rounds_to_record,
)
from fastduel.policies.policy import Policy
from fastduel.problems.problem import (
    AnyProblem,
    Problem,
    count_draws,
    gap_for,
    members,
    parts_of,
    samples_of,
    sources_of,
    world_bytes,
)
from fastduel.problems.stored import decode_problem, encode_problem
from fastduel.support.arrays import Ints
from fastduel.support.checks import InputError
from fastduel.support.sizes import Sizes
from fastduel.world.motion import moves

KEY_COLUMNS = ("policy", "replicate", "round")
_NANOSECONDS_TO_MOVE = 15  # for an arm in a round


@dataclass(frozen=True, eq=False)
class Experiment:
    """All that a replicate's rows depend on, besides its index and its policy."""

    problem: AnyProblem
    horizon: int
    seed: int
    gap: str
    checkpoints: Ints
    metrics: Columns

    def sizes(self, member: Problem) -> Sizes:
        sizes = Sizes(member.arms, member.evaluators, self.horizon, seed=self.seed)
        if not member.dimension:
            return sizes
        has_one_set = count_draws(member)[1] == 1 and not samples_of(member)[0].fresh
        return sizes._replace(dimension=member.dimension, has_one_set=has_one_set)

    def settings(self) -> dict[str, Any]:
        """Return the experiment as JSON data."""
        return vars(self) | {
            "problem": encode_problem(self.problem),
            "about": str(self.problem),
            "numpy_stream": numpy_stream(self.problem),
            "checkpoints": self.checkpoints.tolist(),
            "metrics": list(self.metrics),
            "more_metrics": hashes_of_columns(self.metrics),
        }


def numpy_stream(problem: AnyProblem) -> str | None:
    """Return NumPy's release, such as "2.4", if a user's code draws the problem from a Generator.

    A Generator may give other numbers in each such release, though not in its patches.
    """
    is_drawn = any(owner.startswith("problem ") for owner in sources_of(problem))
    if is_drawn or any(p.voter and "rng" in p.voter.code.begin.wants for p in parts_of(problem)):
        return ".".join(np.__version__.split(".")[:2])
    return None


def columns_in(problem: AnyProblem, metrics: Iterable[str]) -> Columns:
    """Return the columns to record. A run with a budget always shows what it spent."""
    if any(part.budget is not None for part in samples_of(problem)):
        metrics = [*metrics, "cumulative_cost"]
    if "theta_error" in metrics and not all(one.dimension for one in members(problem)):
        raise InputError("the metric 'theta_error' needs arms with features, as fd.Linear has")
    return columns_for(metrics, min(one.arms for one in members(problem)))


def checked_experiment(
    problem: AnyProblem, horizon: Any, seed: Any, gap: Any, checkpoints: Any, metrics: Any = ()
) -> Experiment:
    gap = gap_for(problem, GAP(gap))
    horizon, checkpoints = HORIZON(horizon), CHECKPOINTS(checkpoints)
    check_checkpoints(checkpoints, horizon)
    columns = columns_in(problem, MORE_METRICS(metrics))
    return Experiment(
        problem, horizon, SEED(seed), gap, rounds_to_record(checkpoints, horizon), columns
    )


def experiment_from(settings: Mapping[str, Any]) -> Experiment:
    """Return the experiment that has these settings, with only the default metrics."""
    same = {name: settings[name] for name in ("horizon", "seed", "gap", "checkpoints")}
    return checked_experiment(decode_problem(settings["problem"]), **same)


@dataclass(frozen=True, eq=False)
class Job:
    """One policy in one experiment."""

    experiment: Experiment
    policy: Policy
    key: str = ""  # what a sweep's folder calls it

    @functools.cached_property
    def state_bytes(self) -> int:
        sizes = {self.experiment.sizes(member) for member in members(self.experiment.problem)}
        estimator = max(map(self.policy.state_bytes, sizes))
        return estimator + max(map(world_bytes, members(self.experiment.problem)))

    @functools.cached_property
    def columns(self) -> list[str]:
        """The metrics, what its rule records, and last those of a policy that can stop."""
        rule = self.policy.rule
        if taken := rule.records.keys() & {*self.experiment.metrics, *KEY_COLUMNS}:
            raise InputError(
                f"policy {self.policy.label!r} records {min(taken)!r}, which is already a column; "
                "rename it"
            )
        return [*self.experiment.metrics, *rule.records, *(STOPPING_COLUMNS if rule.goal else ())]

    @functools.cached_property
    def seconds(self) -> float:
        """A rough time for one replicate, which orders work and weighs progress."""
        experiment = self.experiment
        sizes, duels = experiment.sizes(members(experiment.problem)[0]), experiment.horizon
        if self.policy.may_skip:
            duels = min(duels, round(100 * sizes.arms * math.log(duels + 1)))
        return self.seconds_for(sizes, duels, experiment.horizon)

    @functools.cached_property
    def moves(self) -> bool:
        return any(map(moves, samples_of(self.experiment.problem)))

    @functools.cached_property
    def affordable_duels(self) -> float:
        """Roughly how many duels its budget buys."""
        first = samples_of(self.experiment.problem)[0]
        if first.budget is None or not first.cost.any():
            return math.inf
        return 1 + first.budget / float(first.cost.mean())

    def seconds_for(self, sizes: Sizes, duels: float, rounds: float) -> float:
        """Return the time that the cost model gives the first rounds of one replicate."""
        checkpoints = len(self.experiment.checkpoints) * rounds / self.experiment.horizon
        moving = (_NANOSECONDS_TO_MOVE + sizes.dimension) * sizes.arms * rounds if self.moves else 0
        policy, duels = self.policy, min(duels, self.affordable_duels)
        fixed, per_arm = policy.rule.nanoseconds
        per_vote = policy.estimator_code.nanoseconds(sizes, policy.estimator_options, duels)
        recording = (100 + sizes.pairs + sizes.evaluators) * (20 + checkpoints)
        return ((fixed + per_arm * sizes.arms + per_vote) * duels + moving + recording) * 1e-9


class Task(NamedTuple):
    job: Job
    replicates: range


def fitted_to(problem: AnyProblem, policy: Policy) -> Policy:
    """Return the policy, checked against the problem's arms and evaluators."""
    family = members(problem)
    policy.check_features(min(one.dimension for one in family))
    policy.rule.check(min(one.arms for one in family), policy.options)
    return policy.fitted_to_crowd(min(one.evaluators for one in family), family[0].evaluator_names)
