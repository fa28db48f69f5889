"""Running jobs into a sink, for `simulate` and `sweep` alike."""

import contextlib
import itertools
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from fastduel.engine.batch import batches
from fastduel.engine.checks import check_aims, check_jobs
from fastduel.engine.compiling import Compiler
from fastduel.engine.experiment import Job, Task
from fastduel.engine.schedule import Schedule, total_seconds
from fastduel.engine.workers import Supervisor, spread
from fastduel.kernels.jit import cpu_target
from fastduel.support.arrays import Floats
from fastduel.support.memory import check_memory, explaining_exhaustion

_SECONDS_WORTH_SHARING = 0.005
Finish = Callable[[Task, Floats, str, float], None]  # its values, CPU target and seconds
TaskSource = Callable[[Callable[[], int]], Iterator[Task]]  # given a way to count the workers
Cluster = Callable[[TaskSource, Finish, Supervisor], None]


class Sink(Protocol):
    """Where finished tasks go."""

    bytes_held: float

    def open(self) -> contextlib.AbstractContextManager[list[Task]]:
        """Give the work that it still lacks."""

    def add(self, task: Task, values: Floats, cpu: str) -> None:
        """Take `values[metric, replicate, checkpoint]`, from any thread."""


class MemorySink:
    def __init__(self, jobs: Sequence[Job], replicates: int) -> None:
        self._work = [Task(job, range(replicates)) for job in jobs]
        self.bytes_held: float = replicates * sum(map(_recorded_bytes, jobs))

    def open(self) -> contextlib.AbstractContextManager[list[Task]]:
        self.values = {task.job: _new_values(task) for task in self._work}
        return contextlib.nullcontext(self._work)

    def add(self, task: Task, values: Floats, cpu: str) -> None:
        self.values[task.job][:, task.replicates.start : task.replicates.stop] = values


def _recorded_bytes(job: Job) -> int:
    return len(job.experiment.checkpoints) * 16 * len(job.columns)


def _new_values(task: Task) -> Floats:
    experiment = task.job.experiment
    return np.empty((len(task.job.columns), len(task.replicates), len(experiment.checkpoints)))


def compute(task: Task, supervisor: Supervisor) -> tuple[Floats, str, float]:
    """Return the values, the CPU target and the seconds. A halt leaves the values unfinished."""
    values, first, began = _new_values(task), task.replicates.start, time.perf_counter()
    for own, batch in batches(task.job, task.replicates, supervisor.stop):
        supervisor.play(batch)
        values[:, own.start - first : own.stop - first : own.step] = batch.recording.values
    return values, cpu_target(), time.perf_counter() - began


def working_bytes(jobs: Sequence[Job]) -> int:
    """Return the most memory that one worker may hold."""
    return max(job.state_bytes + _recorded_bytes(job) for job in jobs)


def execute(
    jobs: Sequence[Job],
    sink: Sink,
    workers: int,
    progress: bool | None,
    cluster: Cluster | None = None,
) -> None:
    """Check the jobs, and then compute what the sink lacks, on threads here or on a cluster."""
    check_memory(
        sink.bytes_held + (0 if cluster else workers * working_bytes(jobs)),
        "use fewer replicates, checkpoints or workers, or a smaller problem",
    )
    check_jobs(jobs)
    schedule = Schedule()

    def tasks(own: list[Task], count: Callable[[], int]) -> Iterator[Task]:
        return itertools.takewhile(lambda _: not supervisor.stopped, schedule.tasks(own, count))

    def finish(task: Task, values: Floats, cpu: str, seconds: float) -> None:
        if not supervisor.stopped:
            schedule.record(task, seconds)
            sink.add(task, values, cpu)

    def run(own: list[Task], count: int) -> None:
        """Queue the compiling first, and then the work whose loop is ready soonest."""
        compiler = Compiler((task.job for task in own), count)
        stack.callback(compiler.close)

        def do(task: Task) -> None:
            compiler.wait_for(task.job)
            finish(task, *compute(task, supervisor))

        if total_seconds(own) < _SECONDS_WORTH_SHARING and len(compiler.chores) < 2:
            count = 1
        own = sorted(own, key=lambda task: compiler.turn_of(task.job))
        playing = (partial(do, task) for task in tasks(own, lambda: count))
        spread(operator.call, itertools.chain(compiler.chores, playing), count)

    def run_all() -> None:
        if cluster:
            cluster(partial(tasks, work), finish, supervisor)
        else:
            run([task for task in work if not task.job.policy.rule.in_python], workers)
            # A Python class holds the GIL, and may wrap a library that is not safe for threads.
            run([task for task in work if task.job.policy.rule.in_python], 1)

    with explaining_exhaustion(), sink.open() as lacking, contextlib.ExitStack() as stack:
        check_aims(lacking)
        work = sorted(lacking, key=lambda task: task.job.seconds, reverse=True)  # slowest first
        supervisor = Supervisor(total_seconds(work), progress)
        if work:
            supervisor.supervise(run_all)
