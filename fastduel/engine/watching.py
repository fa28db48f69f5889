"""Playing replicates in order to look inside them."""

import itertools
import threading
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job
from fastduel.engine.loop import TRACE_COLUMNS
from fastduel.engine.workers import Supervisor, spread
from fastduel.estimators.estimates import radius_scale, reliability_vector
from fastduel.support.arrays import Floats
from fastduel.support.memory import BYTES_PER_ROW, check_memory


def watch(
    job: Job,
    replicates: range,
    look: Callable[[Batch, int], None],
    workers: int = 1,
    *,
    traced: bool = False,
) -> None:
    """Call `look(batch, t)` at each checkpoint of each replicate, from one thread at a time."""
    experiment, lock = job.experiment, threading.Lock()
    trace_bytes = traced * experiment.horizon * BYTES_PER_ROW
    check_memory(workers * job.state_bytes + trace_bytes, "use a shorter horizon or fewer arms")
    supervisor = Supervisor(job.seconds * len(replicates), None)

    def play_one(replicate: int) -> None:
        batch = Batch(job, range(replicate, replicate + 1), supervisor.stop, traced=traced)
        for t in experiment.checkpoints:
            supervisor.play(batch, 1)
            with lock:
                look(batch, t)

    going = itertools.takewhile(lambda _: not supervisor.stopped, replicates)
    supervisor.supervise(lambda: spread(play_one, going, workers))


def run_trace(job: Job, replicate: int) -> pa.Table:
    traces: list[Floats] = []
    own = range(replicate, replicate + 1)
    watch(job, own, lambda batch, t: traces.append(batch.rounds.trace), traced=True)
    *whole_numbers, outcome = traces[0].T
    evaluator, first, second = (column.astype(np.int64) for column in whole_numbers)
    columns = [evaluator, first, second, pa.array(outcome, mask=first == second)]
    return pa.table([np.arange(1, len(outcome) + 1), *columns], ["round", *TRACE_COLUMNS])


def final_reliabilities(job: Job, replicates: int) -> Floats:
    """The true η and the last η̂ of every evaluator in the first replicates."""
    found = []

    def look(batch: Batch, t: int) -> None:
        if t == job.experiment.horizon:
            true = batch.world.reliability
            found.append([true, reliability_vector(batch.estimator.estimates, len(true))])

    watch(job, range(replicates), look)
    return np.concatenate(found, axis=1)


def count_covered(job: Job, truth: Floats, replicates: int, workers: int) -> Floats:
    """[checkpoint, pair]: the replicates in which |p̂ − p| ≤ r."""
    checkpoints = job.experiment.checkpoints
    check_memory(8 * len(checkpoints) * len(truth), "use fewer checkpoints or arms")
    covered = np.zeros((len(checkpoints), len(truth)))

    def look(batch: Batch, t: int) -> None:
        estimates = batch.estimator.estimates
        margin, width = estimates.margin[: len(truth)], estimates.width[: len(truth)]
        inside = np.abs(0.5 + 0.5 * margin - truth) <= width * radius_scale(t)
        covered[np.searchsorted(checkpoints, t)] += inside

    watch(job, range(replicates), look, workers)
    return covered
