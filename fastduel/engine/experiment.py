"""What to simulate."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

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
from fastduel.policies.policy import (
    Policy,
    estimator_of,
    estimator_options,
    fitted_to_crowd,
    may_skip,
    rule_of,
    sizes_for,
)
from fastduel.problems.problem import AnyProblem, Problem, check_gap, members
from fastduel.problems.stored import decode_problem, encode_problem
from fastduel.support.arrays import Ints
from fastduel.support.checks import InputError
from fastduel.support.sizes import Sizes

KEY_COLUMNS = ("policy", "replicate", "round")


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
        return Sizes(member.arms, member.evaluators, self.horizon, seed=self.seed)

    def settings(self) -> dict[str, Any]:
        plain = {"problem": encode_problem(self.problem), "checkpoints": self.checkpoints.tolist()}
        names = {"metrics": list(self.metrics), "more_metrics": hashes_of_columns(self.metrics)}
        return vars(self) | plain | names | {"about": str(self.problem)}


def checked_experiment(
    problem: AnyProblem, horizon: Any, seed: Any, gap: str, checkpoints: Any, metrics: Any = ()
) -> Experiment:
    check_gap(problem, GAP(gap))
    horizon, checkpoints = HORIZON(horizon), CHECKPOINTS(checkpoints)
    check_checkpoints(checkpoints, horizon)
    columns = columns_for(MORE_METRICS(metrics), min(one.arms for one in members(problem)))
    return Experiment(
        problem, horizon, SEED(seed), gap, rounds_to_record(checkpoints, horizon), columns
    )


def experiment_from(settings: Mapping[str, Any]) -> Experiment:
    """The inverse of `Experiment.settings`, with the default metrics."""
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
        return max(estimator_of(self.policy).state_bytes(sizes_for(self.policy, s)) for s in sizes)

    @functools.cached_property
    def columns(self) -> list[str]:
        """The metrics, what its rule records, and last those of a policy that can stop."""
        rule = rule_of(self.policy)
        for name in rule.records.keys() & {*self.experiment.metrics, *KEY_COLUMNS}:
            raise InputError(
                f"policy {self.policy.label!r} records {name!r}, which is already a column; "
                "rename it"
            )
        return [*self.experiment.metrics, *rule.records, *STOPPING_COLUMNS * bool(rule.goal)]

    @functools.cached_property
    def seconds(self) -> float:
        """A rough time for one replicate, which orders work and weighs progress."""
        experiment = self.experiment
        sizes, duels = experiment.sizes(members(experiment.problem)[0]), experiment.horizon
        if may_skip(self.policy):
            duels = min(duels, round(100 * sizes.arms * math.log(duels + 1)))
        return self.seconds_for(sizes, duels, len(experiment.checkpoints))

    def seconds_for(self, sizes: Sizes, duels: float, checkpoints: float) -> float:
        """By the policy's cost model."""
        fixed, per_arm = rule_of(self.policy).nanoseconds
        per_vote = estimator_of(self.policy).nanoseconds(
            sizes, estimator_options(self.policy), duels
        )
        recording = (100 + sizes.pairs + sizes.evaluators) * (20 + checkpoints)
        return ((fixed + per_arm * sizes.arms + per_vote) * duels + recording) * 1e-9


class Task(NamedTuple):
    job: Job
    replicates: range


def fitted_to(problem: AnyProblem, policy: Policy) -> Policy:
    """The policy, checked against the problem's arms and evaluators."""
    family = members(problem)
    rule_of(policy).check(min(one.arms for one in family), policy.options)
    return fitted_to_crowd(policy, min(one.evaluators for one in family), family[0].evaluator_names)
