"""A sweep's folder, as a sink for the executor."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from fastduel.engine.curves import provenance
from fastduel.engine.experiment import Job, Task
from fastduel.storage.manifest import write_manifest
from fastduel.storage.migrations.engines import has_other_votes
from fastduel.storage.parts import PARTS_FOLDER, Inventory, PartWriter, take_inventory
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError
from fastduel.support.files import check_writable, has_locks, remove_leftovers
from fastduel.support.formats import RUN_FILE
from fastduel.sweeps.grid import Grid
from fastduel.sweeps.merging import merge
from fastduel.versions import ENGINE_VERSION


def outstanding(wanted: Mapping[Job, int], inventory: Inventory) -> list[Task]:
    """Return the work that is left. Of jobs that share a key, the one that wants most is run."""
    distinct = {job.key: job for job in sorted(wanted, key=wanted.__getitem__)}.values()
    return [Task(job, gap) for job in distinct for gap in inventory.missing(job.key, wanted[job])]


class FolderSink:
    bytes_held: float = 0

    def __init__(self, folder: Path, grid: Grid) -> None:
        if (folder / RUN_FILE).exists():
            raise InputError(f"{folder} holds the results of a single run; use another folder")
        check_writable(folder)
        self._folder, self._grid = folder, grid

    def add(self, task: Task, values: Floats, cpu: str) -> None:
        self._writer.add(task, values, cpu)

    @contextlib.contextmanager
    def open(self) -> Iterator[list[Task]]:
        folder, aside = self._folder, self._folder / "damaged"
        with _sole_use(folder):
            inventory = take_inventory(folder)
            manifest, wanted, replaces = merge(folder, self._grid, inventory)
            for path in inventory.damaged:
                aside.mkdir(exist_ok=True)
                warnings.warn(
                    f"{path} is damaged; it moves to {aside} and will be computed again",
                    stacklevel=5,
                )
                path.replace(aside / path.name)
            work, engines = outstanding(wanted, inventory), inventory.engines(manifest["series"])
            if work and engines and all(map(has_other_votes, engines)):
                warnings.warn(
                    f"{folder} holds runs of engine {max(engines)}, which are kept. The rest are "
                    f"computed by engine {ENGINE_VERSION}, which has the same instances and other "
                    f"random votes.",
                    stacklevel=5,
                )
            if work:
                manifest.update(cast(Any, provenance()))
            remove_leftovers(folder / PARTS_FOLDER)
            # Stored series keep their place until those that replace them are whole.
            if not replaces:
                write_manifest(folder, manifest)
            self._writer: PartWriter = PartWriter(folder, manifest["metrics"])
            try:
                with self._writer:
                    yield work
                if replaces:
                    write_manifest(folder, manifest)
            except OSError as error:
                if not error.errno:
                    raise
                advice = (
                    f"{error.strerror}. What was saved is safe; run the same command to carry on"
                )
                raise type(error)(error.errno, advice, error.filename) from None


def _sole_use(folder: Path) -> contextlib.AbstractContextManager[Any]:
    """Lock the folder. The system drops the lock when its process ends, however it ends."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    if not has_locks(folder):
        warnings.warn(f"{folder} cannot be locked, so start no second sweep in it", stacklevel=6)
        return contextlib.nullcontext()
    try:
        return filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(
            f"another sweep is running in {folder}; wait for it, stop it, or use another folder"
        ) from None
