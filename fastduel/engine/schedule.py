"""Cutting work into tasks of about a second."""

import math
from collections.abc import Callable, Iterator, Sequence

from fastduel.engine.experiment import Job, Task

_TASK_SECONDS = 0.7
_MOST_TASK_ROWS = 250_000


def total_seconds(work: Sequence[Task]) -> float:
    return sum(job.seconds * len(replicates) for job, replicates in work)


class Schedule:
    """A job's first task is small. Later ones are sized by how long the earlier ones took."""

    def __init__(self) -> None:
        self._seconds: dict[Job, float] = {}

    def record(self, task: Task, seconds: float) -> None:
        self._seconds[task.job] = seconds / len(task.replicates)

    def tasks(self, work: Sequence[Task], workers: Callable[[], int]) -> Iterator[Task]:
        """Tasks shrink near the end, so that no core is left alone."""
        remaining = total_seconds(work)
        for job, left in work:
            most = _MOST_TASK_ROWS // len(job.experiment.checkpoints)
            while left:
                seconds = self._seconds.get(job) or 2 * job.seconds
                share = (
                    remaining * min(1.0, seconds / job.seconds) / (4 * workers())
                    if workers() > 1
                    else math.inf
                )
                size = max(1, min(most, int(min(_TASK_SECONDS, max(0.02, share)) / seconds)))
                remaining -= job.seconds * len(left[:size])
                yield Task(job, left[:size])
                left = left[size:]
