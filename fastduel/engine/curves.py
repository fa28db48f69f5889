"""The table of recorded checkpoints, and what made its numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.engine.experiment import KEY_COLUMNS, Task
from fastduel.kernels.jit import cpu_target
from fastduel.support.arrays import Floats, Ints
from fastduel.versions import ENGINE_VERSION, __version__

_MAX_TEXT_BYTES = 1 << 28


def constant_column(value: object, kind: pa.DataType, rows: int) -> pa.ChunkedArray:
    """Return a column of one value. Its chunks share a buffer, so a long one costs little."""
    size = max(1, min(rows, 1 << 16, _MAX_TEXT_BYTES // (4 * len(str(value)) + 1)))
    chunk = pa.repeat(pa.scalar(value, kind), size)
    return pa.chunked_array([chunk[: rows - start] for start in range(0, rows, size)], kind)


def curves_table(
    label: str, replicates: range, checkpoints: Ints, metrics: Mapping[str, Floats]
) -> pa.Table:
    """Return a row for each replicate and checkpoint, from arrays of that shape. NaN is null."""
    keys = [
        constant_column(label, pa.string(), len(replicates) * len(checkpoints)),
        np.repeat(np.arange(replicates.start, replicates.stop), len(checkpoints)),
        np.tile(checkpoints, len(replicates)),
    ]
    columns = [pa.array(values.reshape(-1), from_pandas=True) for values in metrics.values()]
    return pa.table([*keys, *columns], [*KEY_COLUMNS, *metrics])


def task_table(task: Task, values: Floats, columns: Sequence[str]) -> pa.Table:
    """Return the task's curves, with nulls in the columns that it lacks."""
    experiment = task.job.experiment
    own = dict(zip(task.job.columns, values, strict=True))
    metrics = {name: own[name] if name in own else values[0] * np.nan for name in columns}
    return curves_table(task.job.policy.label, task.replicates, experiment.checkpoints, metrics)


def provenance() -> dict[str, Any]:
    """Return what a header that is written now says of its origin."""
    return {
        "fastduel_version": __version__,
        "engine_version": ENGINE_VERSION,
        "cpu_target": cpu_target(),
        "numpy_version": np.__version__,
    }
