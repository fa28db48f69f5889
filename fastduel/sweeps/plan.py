"""What a sweep would do, and roughly what it would take."""

import functools
from pathlib import Path

import pyarrow as pa

from fastduel.display.tables import format_table
from fastduel.engine.compiling import compile_loops
from fastduel.engine.executor import working_bytes
from fastduel.engine.experiment import Task
from fastduel.engine.timing import estimate_seconds, is_quadratic
from fastduel.problems.stored import features_in
from fastduel.storage.parts import Inventory, take_inventory
from fastduel.sweeps.folder import outstanding
from fastduel.sweeps.grid import Grid
from fastduel.sweeps.merging import merge

_PROCESS_BYTES, _STORED_BYTES_PER_ROW, _STORED_BYTES_PER_SERIES = 350e6, 28, 2500
_COPIES_OF_FEATURES = 3  # those played, and those of the results, as they are read and checked


class SweepPlan:
    """What `plan_sweep` returns.

    Attributes
    ----------
    points
        An Arrow table of the grid.
    runs, rounds
        What is left to compute.
    memory_bytes, disk_bytes
        Estimates.
    notes
        Sentences on what would make it slow, with the cure.

    Examples
    --------
    >>> len(fd.plan_sweep({"policies": ["ucb"], "problem": {"arms": [3, 4]}}).points)
    2
    """

    def __init__(self, grid: Grid, folder: Path | None, workers: int) -> None:
        inventory = take_inventory(folder) if folder else Inventory({}, [])
        work = outstanding(merge(folder, grid, inventory).wanted, inventory)
        values = (entry["values"] for entry in grid.jobs.values())
        places = dict.fromkeys(tuple(str(own.get(a, "")) for a in grid.axes) for own in values)
        rows = [dict(zip(grid.axes, place, strict=True)) for place in places]
        self.points = pa.Table.from_pylist([{"point": n, **row} for n, row in enumerate(rows, 1)])
        self.runs = sum(len(gap) for _, gap in work)
        self.rounds = sum(job.experiment.horizon * len(gap) for job, gap in work)
        self._work, self._workers = work, max(1, min(workers, self.runs))
        self.memory_bytes = _PROCESS_BYTES + workers * working_bytes(list(grid.jobs))
        stored = sum(len(job.experiment.checkpoints) * len(gap) for job, gap in work)
        self.disk_bytes = stored * _STORED_BYTES_PER_ROW + len(work) * _STORED_BYTES_PER_SERIES
        pools = [one.values.nbytes for one in features_in(grid.problems.values()).values()]
        self.memory_bytes += _COPIES_OF_FEATURES * sum(pools)
        self.disk_bytes += sum(pools)
        self.notes = _notes(work)
        labels = ", ".join(map(repr, dict.fromkeys(job.policy.label for job in grid.jobs)))
        self._about = f"{grid.replicates:,} replicates of {labels}"

    @functools.cached_property
    def seconds(self) -> float:
        """The estimated time, from a short trial of each policy and size, which compiles them."""
        compile_loops([task.job for task in self._work], self._workers)
        return estimate_seconds(self._work) / self._workers

    def __repr__(self) -> str:
        return (
            f"{format_table(self.points)}\n\nAt each point: {self._about}.\n"
            f"To compute: {self.runs:,} runs, {self.rounds:,} rounds.\n"
            f"Rough estimates: time {_duration(self.seconds)} on {self._workers} workers; "
            f"memory {self.memory_bytes / 1e6:,.0f} MB; disk {self.disk_bytes / 1e6:,.1f} MB."
            + "".join(f"\n{note}" for note in self.notes)
        )


def _notes(work: list[Task]) -> list[str]:
    labels = dict.fromkeys(repr(job.policy.label) for job, _ in work if is_quadratic(job))
    if not labels:
        return []
    return [
        f"The time of {', '.join(labels)} is up to quadratic in the horizon: with update=exact and "
        "features that change, each vote fits all earlier ones again. To make it linear, add "
        "refit_growth=0.05, or use update=online."
    ]


def _duration(seconds: float) -> str:
    for size, unit in ((86_400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.1f} seconds"
