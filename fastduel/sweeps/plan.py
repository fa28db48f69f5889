"""What a sweep would do, and roughly what it would take."""

from pathlib import Path

import pyarrow as pa

from fastduel.engine.executor import working_bytes
from fastduel.engine.schedule import total_seconds
from fastduel.support.tables import format_table
from fastduel.sweeps.folder import outstanding
from fastduel.sweeps.grid import Grid
from fastduel.sweeps.merging import merge
from fastduel.sweeps.parts import Inventory, take_inventory
from fastduel.versions import ENGINE_VERSION

_PROCESS_BYTES, _STORED_BYTES_PER_ROW, _STORED_BYTES_PER_SERIES = 350e6, 28, 2500


class SweepPlan:
    """`points` is a table of the grid. `seconds`, `memory_bytes` and `disk_bytes` are estimates."""

    def __init__(self, grid: Grid, folder: Path | None, workers: int) -> None:
        inventory = take_inventory(folder, ENGINE_VERSION) if folder else Inventory({}, [])
        work = outstanding(merge(folder, grid).wanted, inventory)
        values = (entry["values"] for entry in grid.jobs.values())
        places = dict.fromkeys(
            tuple(str(own.get(axis, "")) for axis in grid.axes) for own in values
        )
        self.points = pa.Table.from_pylist(
            [
                {"point": n, **dict(zip(grid.axes, place, strict=True))}
                for n, place in enumerate(places, 1)
            ]
        )
        self.runs = sum(len(gap) for _, gap in work)
        self.rounds = sum(job.experiment.horizon * len(gap) for job, gap in work)
        self.seconds = total_seconds(work) / workers
        self.memory_bytes = _PROCESS_BYTES + workers * working_bytes(list(grid.jobs))
        rows = sum(len(job.experiment.checkpoints) * len(gap) for job, gap in work)
        self.disk_bytes = rows * _STORED_BYTES_PER_ROW + len(work) * _STORED_BYTES_PER_SERIES
        labels = ", ".join(map(repr, dict.fromkeys(job.policy.label for job in grid.jobs)))
        self._about = f"{grid.replicates:,} replicates of {labels}", workers

    def __repr__(self) -> str:
        what, workers = self._about
        units = (
            (172_800, 86_400, "days"),
            (7200, 3600, "hours"),
            (120, 60, "minutes"),
            (0, 1, "seconds"),
        )
        time = next(
            f"{self.seconds / size:,.1f} {unit}"
            for least, size, unit in units
            if self.seconds >= least
        )
        return (
            f"{format_table(self.points)}\n\nAt each point: {what}.\n"
            f"To compute: {self.runs:,} runs, {self.rounds:,} rounds.\n"
            f"Rough estimates: time {time} on {workers} workers, plus any compiling; "
            f"memory {self.memory_bytes / 1e6:,.0f} MB; disk {self.disk_bytes / 1e6:,.1f} MB."
        )
