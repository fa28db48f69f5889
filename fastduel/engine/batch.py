"""Some replicates of one job, played by one call of the compiled loop."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastduel.engine.answers import STOPPING_COLUMNS, prepare_stopping
from fastduel.engine.columns import prepare_columns
from fastduel.engine.experiment import Job
from fastduel.engine.loop import look_ahead, play
from fastduel.engine.metrics import new_recording
from fastduel.engine.rounds import Rounds, pay_for_duel, record_checkpoint, start_replicate
from fastduel.engine.schedule import batch_size
from fastduel.estimators.asking import Asking
from fastduel.estimators.estimates import publish_pairs, reset_estimator
from fastduel.estimators.fading import fading_for
from fastduel.kernels.calls import Calls, new_handles
from fastduel.kernels.random import ASKS, new_stream, python_generator
from fastduel.kernels.states import link_handles
from fastduel.kernels.vote import VOTE
from fastduel.policies.forgetting import fade_policy
from fastduel.policies.policy import Policy
from fastduel.policies.rule import new_menu, rate_arms, reset_rule
from fastduel.policies.stopping import goal_of
from fastduel.problems.generated import UnevenError
from fastduel.problems.problem import Phase, Problem, draw, member_for, members, parts_of
from fastduel.support.arrays import Flags, buffer, record
from fastduel.support.checks import MAX_SEED
from fastduel.user_code.function import blaming
from fastduel.world.casting import Trace
from fastduel.world.staging import build_world
from fastduel.world.state import show_round


class Batch:
    """It holds the states of some replicates, which all play the same member of the problem."""

    def __init__(
        self, job: Job, replicates: range, stop: Flags, trace: Trace | None = None
    ) -> None:
        experiment, policy, indices = job.experiment, job.policy, np.array(replicates, np.int64)
        self.phases = draw(member_for(experiment.problem, replicates[0]), experiment.seed, indices)
        problem, checkpoints = self.phases[0].problem, experiment.checkpoints
        has_one_set = all(_keeps_features(phase, self.phases[0]) for phase in self.phases)
        sizes = experiment.sizes(problem)._replace(replicate=replicates[0], has_one_set=has_one_set)
        self.job, self.trace = job, trace or Trace(buffer(0, VOTE), False)
        self.calls = Calls(as_python=policy.rule.in_python)
        self.estimator, self.rule = policy.build_states(
            sizes, watched=any(experiment.metrics.values())
        )
        estimates = self.estimator.estimates
        shared = estimates.cost, estimates.context.features
        self.world = build_world(
            self.phases, sizes, indices, experiment.gap, self.calls, *shared, self.trace
        )
        self.recording = new_recording(len(job.columns), sizes.arms, len(indices), len(checkpoints))
        # Asking anyone is the same as uniform arrivals, and shares their random numbers.
        asks = problem.arrivals.kind == "chosen" and policy.way_to_ask != "uniform"
        fading = fading_for(policy.half_life)
        self.rounds = Rounds(
            seed=experiment.seed,
            replicates=indices,
            checkpoints=checkpoints,
            done=record(stages=int, idle_until=int, idle_arm=int, next_fading=int),
            stop=stop,
            menu=new_menu(sizes.arms),
            choices=new_stream(),
            merit=self.recording.merit,
            asks=asks,
            ask_streams=buffer((2, 4), np.uint64),
            fading_period=fading.period,
            # A user's own `ask` may keep count of the rounds.
            skips=policy.may_skip and not (asks and policy.way_to_ask == "own"),
            visits_idle=bool(self.trace.rows.size) and not self.trace.duels_only,
            recalls=bool(sizes.dimension) and any(phase.problem.delay for phase in self.phases),
            start=new_handles(),
            reset_estimator=new_handles(),
            reset_rule=new_handles(),
            record=new_handles(),
            publish=new_handles(),
            rate=new_handles(),
            show=new_handles(),
            pay=new_handles(),
            ask=new_handles(2),
            judge=new_handles(),
            fade=new_handles(),
        )
        self._prepare_rare_steps(fading.factor)
        self._prepare_columns()
        if asks:
            self._prepare_asking()

    def _prepare_rare_steps(self, fading_factor: float) -> None:
        world, rounds, prepare = self.world, self.rounds, self.calls.prepare
        estimator, rule, estimates = self.estimator, self.rule, self.estimator.estimates
        prepare(rounds.start, start_replicate, world, rounds, then=(0,))
        prepare(rounds.reset_estimator, reset_estimator, estimator, world.reliability)
        prepare(rounds.reset_rule, reset_rule, rule, estimates, rounds.choices)
        prepare(rounds.record, record_checkpoint, world, self.recording, rounds, then=(0, 0))
        prepare(rounds.rate, rate_arms, rule, estimates, rounds.merit)
        if estimates.dimension:
            prepare(rounds.publish, publish_pairs, estimator)
            prepare(rounds.show, show_round, world, then=(1,))
        if world.budget < math.inf:
            prepare(rounds.pay, pay_for_duel, world, rounds, then=(0, 0, 1))
        if self.job.policy.half_life:
            prepare(rounds.fade, fade_policy, estimator, rule, fading_factor)

    def _prepare_columns(self) -> None:
        job, estimates, handles = self.job, self.estimator.estimates, self.recording.calls
        rule = job.policy.rule
        prepare_columns(job.experiment.metrics, self.world, estimates, self.recording, self.calls)
        for name, recorder in rule.records.items():
            handle = handles[job.columns.index(name)]
            self.calls.prepare(handle, recorder, self.rule.state, estimates, owner=job.policy.owner)
        if rule.goal:
            goal = goal_of(rule, job.policy.options, estimates.arms)
            own, judge = handles[-len(STOPPING_COLUMNS) :], self.rounds.judge
            prepare_stopping(own, judge, self.world, self.rule.verdict, goal, self.calls)

    def _prepare_asking(self) -> None:
        """Idle rounds, which only a trace visits, ask from a stream of their own."""
        rounds, everyone = self.rounds, np.arange(self.estimator.estimates.evaluators)
        generator = python_generator(rounds.seed, int(rounds.replicates[0]), ASKS)
        rounds.ask_streams[1] = generator.integers(MAX_SEED, size=4)
        for handle, stream in zip(rounds.ask, rounds.ask_streams, strict=True):
            asking = Asking(self.world.now, everyone, stream)
            self.job.policy.prepare_ask(self.estimator, self.rule, asking, self.calls, handle)

    @property
    def work_done(self) -> float:
        """The work that is done so far is measured in the units of `Job.seconds`."""
        now = self.world.now[0]
        return self.job.seconds * float(now["slot"] + now["t"] / self.job.experiment.horizon)

    def _states(self) -> tuple[Any, ...]:
        return self.world, self.estimator, self.rule, self.rounds

    def compile_loop(self) -> None:
        play.compile(*self._states(), 0, what=self.job.policy.name)

    def compile_calls(self) -> None:
        """Compile all that the loop calls by address."""
        self.calls.link()
        link_handles(self._states())

    def look_ahead(self) -> None:
        """Make the estimates what the rule will see in the next round."""
        look_ahead(self.world, self.rule, self.rounds)

    def run(self, stages: int | None = None) -> None:
        """Play to the end, or through the next `stages` checkpoints."""
        remaining = self.recording.values[0].size - int(self.rounds.done[0]["stages"])
        self.calls.link()
        with blaming(lambda: self.calls.culprit() or self.job.policy.owner):
            play(*self._states(), min(stages or remaining, remaining), what=self.job.policy.name)


def batches(job: Job, replicates: range, stop: Flags) -> Iterator[tuple[range, Batch]]:
    """Yield batches that fit in memory, each on one member of the problem."""
    experiment, turn = job.experiment, len(members(job.experiment.problem))
    for offset in range(min(turn, len(replicates))):
        left = replicates[offset::turn]
        member = member_for(experiment.problem, left[0])
        size = batch_size(job, member)
        size = 1 if _starts_at_random(job.policy, member) else size
        while left and not stop[0]:
            try:
                batch = Batch(job, left[:size], stop)
            except UnevenError:
                size = 1
                continue
            if size > 1 and _starts_at_random(job.policy, *(p.problem for p in batch.phases)):
                size = 1
                continue
            yield left[:size], batch
            left = left[size:]


def _keeps_features(phase: Phase, first: Phase) -> bool:
    return bool(phase.features.size) and np.array_equal(phase.features, first.features)


def _starts_at_random(policy: Policy, *problems: Problem) -> bool:
    voters = [part.voter for problem in problems for part in parts_of(problem) if part.voter]
    has_random_policy = policy.rule.starts_at_random or policy.estimator_code.starts_at_random
    return has_random_policy or any("rng" in voter.code.begin.wants for voter in voters)
