"""Cutting work into tasks of about a second."""

from collections.abc import Callable, Iterator, Sequence

from fastduel.engine.experiment import Job, Task
from fastduel.problems.problem import Problem, count_arm_numbers, count_draws, count_tastes, members

_SHORTEST_SECONDS, _TASK_SECONDS = 0.02, 0.7
_MOST_TASK_ROWS = 50_000  # or else a faster policy would need more memory
# A batch sets up each phase in Python, in about 0.3 ms. More phases therefore get longer tasks
# and larger batches, so that enough replicates share that cost.
_SECONDS_PER_PHASE = 0.002
_NUMBERS_PER_PHASE, _MOST_NUMBERS = 1 << 19, 1 << 23


def total_seconds(work: Sequence[Task]) -> float:
    return sum(job.seconds * len(replicates) for job, replicates in work)


def batch_size(job: Job, member: Problem) -> int:
    """Return how many replicates' instances and metrics one batch may hold."""
    phases, _ = count_draws(member)
    drawn = count_arm_numbers(member) + phases * member.evaluators + count_tastes(member)
    recorded = len(job.columns) * len(job.experiment.checkpoints)
    return max(1, min(phases * _NUMBERS_PER_PHASE, _MOST_NUMBERS) // (drawn + recorded))


class Schedule:
    """A job's first task is small. Later ones are sized by how long the earlier ones took."""

    def __init__(self) -> None:
        self._seconds: dict[Job, float] = {}

    def record(self, task: Task, seconds: float) -> None:
        self._seconds[task.job] = seconds / len(task.replicates)

    def tasks(self, work: Sequence[Task], workers: Callable[[], int]) -> Iterator[Task]:
        """Cut the work into tasks. They shrink near the end, so that no core is left alone."""
        remaining = total_seconds(work)
        for job, left in work:
            most = _MOST_TASK_ROWS // len(job.experiment.checkpoints)
            phases, _ = count_draws(members(job.experiment.problem)[0])
            while left:
                seconds, length = self._seconds.get(job) or 2 * job.seconds, _TASK_SECONDS
                if workers() > 1:
                    share = remaining * min(1.0, seconds / job.seconds) / (4 * workers())
                    length = min(length, share)
                length = max(length, _SHORTEST_SECONDS, phases * _SECONDS_PER_PHASE)
                size = max(1, min(most, int(length / seconds)))
                remaining -= job.seconds * len(left[:size])
                yield Task(job, left[:size])
                left = left[size:]
