"""Some replicates of one job, played by one call of the compiled loop."""

from collections.abc import Iterator

import numpy as np

from fastduel.engine.experiment import Experiment, Job
from fastduel.engine.loop import TRACE_COLUMNS, Rounds, play
from fastduel.engine.metrics import new_gauges
from fastduel.kernels.random import new_stream
from fastduel.policies.policy import blaming_user_code, build_states
from fastduel.policies.rule import new_menu
from fastduel.problems.problem import member_for, members
from fastduel.problems.world import draw_world
from fastduel.support.arrays import Flags, buffer, record

# Drawn instances and recorded metrics of one batch stay near this many numbers.
_BATCH_NUMBERS = 1 << 19


class Batch:
    """All the replicates must play the same member of the experiment's problem."""

    def __init__(self, job: Job, replicates: range, stop: Flags, *, traced: bool = False) -> None:
        experiment, indices = job.experiment, np.array(replicates, np.int64)
        member, checkpoints = member_for(experiment.problem, replicates[0]), experiment.checkpoints
        self.job = job
        self.world = draw_world(member, experiment.seed, indices, experiment.gap)
        self.estimator, self.rule = build_states(job.policy, experiment.sizes(member))
        self.gauges = new_gauges(experiment.metrics, member.arms, len(indices), len(checkpoints))
        self.rounds = Rounds(
            seed=experiment.seed,
            replicates=indices,
            checkpoints=checkpoints,
            done=record(stages=int, rounds=int),
            stop=stop,
            menu=new_menu(member.arms),
            choices=new_stream(),
            trace=buffer((experiment.horizon * traced, len(TRACE_COLUMNS))),
        )

    @property
    def work_done(self) -> float:
        """In the units of `Job.seconds`."""
        return self.job.seconds * int(self.rounds.done[0]["rounds"]) / self.job.experiment.horizon

    def run(self, stages: int | None = None) -> None:
        """Play to the end, or through the next `stages` checkpoints."""
        remaining = self.gauges.values[0].size - int(self.rounds.done[0]["stages"])
        states = self.world, self.estimator, self.rule, self.gauges, self.rounds
        with blaming_user_code(self.job.policy):
            play(*states, min(stages or remaining, remaining), what=self.job.policy.name)


def split_replicates(experiment: Experiment, replicates: range) -> Iterator[range]:
    """Groups that fit in a batch, each on one member of the problem."""
    turn = len(members(experiment.problem))
    for offset in range(min(turn, len(replicates))):
        own = replicates[offset::turn]
        member = member_for(experiment.problem, own[0])
        recorded = len(experiment.metrics) * len(experiment.checkpoints)
        size = max(1, _BATCH_NUMBERS // (member.arms**2 + member.evaluators + recorded))
        yield from (own[start : start + size] for start in range(0, len(own), size))
