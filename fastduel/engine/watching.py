"""Playing replicates in order to look inside them."""

import dataclasses
import itertools
import threading
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job
from fastduel.engine.workers import Supervisor, spread
from fastduel.estimators.estimates import (
    preference_matrix,
    radius_matrix,
    radius_scale,
    reliability_vector,
)
from fastduel.kernels.pairs import as_matrix
from fastduel.problems.problem import member_for
from fastduel.problems.voters import NO_VOTE
from fastduel.support.arrays import Floats, Ints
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


def run_trace(job: Job, replicate: int, rounds: Ints | None, estimates: bool) -> pa.Table:
    """The rows of these rounds, or of all. With `estimates`, the job stops just before each."""
    horizon, played, seen = job.experiment.horizon, [], []
    if estimates:
        rounds = np.arange(1, horizon + 1) if rounds is None else rounds
        sizes = job.experiment.sizes(member_for(job.experiment.problem, replicate))
        check_memory(24 * len(rounds) * (3 * sizes.arms**2 + sizes.evaluators), "list fewer rounds")
        stops = np.append(rounds - 1, horizon)
        job = Job(dataclasses.replace(job.experiment, checkpoints=stops), job.policy)

    def look(batch: Batch, t: int) -> None:
        own = batch.estimator.estimates
        if t == horizon:
            played.append(batch)
        else:
            reliability = reliability_vector(own, own.evaluators)
            seen.append(
                (
                    preference_matrix(own),
                    radius_matrix(own, t + 1),
                    as_matrix(own.votes, own.arms),
                    reliability,
                )
            )

    watch(job, range(replicate, replicate + 1), look, traced=True)
    rows, phases = played[0].trace, played[0].phases
    rows = rows if rounds is None else rows[rounds - 1]
    columns = {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names or ()}
    for name in ("outcome", "heard_at"):
        columns[name] = pa.array(columns[name], mask=rows["outcome"] == NO_VOTE)
    if not any(phase.problem.delay for phase in phases):
        del columns["heard_at"]
    if len(phases) > 1 and not phases[0].problem.change_at:
        columns["phase"] = np.searchsorted([p.start for p in phases], rows["round"], "right") - 1
    for name, values in zip(
        ("preferences", "radius", "votes", "reliability"), zip(*seen, strict=True), strict=False
    ):
        columns[name] = _nested(np.array(values))
    return pa.table(columns)


def _nested(values: Floats) -> pa.Array:
    array = pa.array(values.reshape(-1))
    for size in values.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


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
