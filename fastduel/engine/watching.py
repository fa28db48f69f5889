"""Playing replicates in order to look inside them."""

import collections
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
    Estimates,
    preference_matrix,
    radius_matrix,
    radius_scale,
    reliability_vector,
)
from fastduel.kernels.pairs import as_matrix
from fastduel.problems.problem import member_for
from fastduel.problems.voters import NO_VOTE
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.memory import BYTES_PER_ROW, check_memory
from fastduel.world.casting import Trace
from fastduel.world.delayed_votes import VOTE
from fastduel.world.motion import moves


def watch(
    job: Job,
    replicates: range,
    look: Callable[[Batch, int], None],
    workers: int = 1,
    *,
    trace: Trace | None = None,
) -> None:
    """Call `look(batch, t)` at each checkpoint of each replicate, from one thread at a time."""
    experiment, lock = job.experiment, threading.Lock()
    check_memory(workers * job.state_bytes, "use fewer workers or a smaller problem")
    supervisor = Supervisor(job.seconds * len(replicates), None)

    def play_one(replicate: int) -> None:
        batch = Batch(job, range(replicate, replicate + 1), supervisor.stop, trace)
        for t in experiment.checkpoints:
            supervisor.play(batch, 1)
            with lock:
                look(batch, t)

    going = itertools.takewhile(lambda _: not supervisor.stopped, replicates)
    supervisor.supervise(lambda: spread(play_one, going, workers))


def _traced(
    job: Job, replicate: int, trace: Trace, look: Callable[[Estimates, int], None] | None = None
) -> Batch:
    """Play one replicate into a trace, and call `look` at each checkpoint but the last."""
    played = []

    def at_checkpoint(batch: Batch, t: int) -> None:
        if t == job.experiment.horizon:
            played.append(batch)
        elif look:
            batch.look_ahead()
            look(batch.estimator.estimates, t + 1)

    watch(job, range(replicate, replicate + 1), at_checkpoint, trace=trace)
    return played[0]


def _estimates_at(job: Job, replicate: int, rounds: Ints) -> dict[str, pa.Array]:
    """Return the estimates that the rule saw as it chose in these rounds."""
    sizes = job.experiment.sizes(member_for(job.experiment.problem, replicate))
    check_memory(24 * len(rounds) * (3 * sizes.arms**2 + sizes.evaluators), "list fewer rounds")
    seen: dict[str, list[Floats]] = collections.defaultdict(list)

    def look(estimates: Estimates, t: int) -> None:
        seen["preferences"].append(preference_matrix(estimates))
        seen["radius"].append(radius_matrix(estimates, t))
        seen["votes"].append(as_matrix(estimates.votes, estimates.arms))
        seen["reliability"].append(reliability_vector(estimates, estimates.evaluators))
        if estimates.context.theta.size:
            seen["theta"].append(estimates.context.theta[: estimates.dimension].copy())

    stops = np.append(rounds - 1, job.experiment.horizon)
    stopping = Job(dataclasses.replace(job.experiment, checkpoints=stops), job.policy)
    _traced(stopping, replicate, Trace(buffer(0, VOTE), False), look)
    return {name: _nested(np.array(values)) for name, values in seen.items()}


def _scores_at(
    played: Batch, replicate: int, rounds: Ints, with_features: bool
) -> dict[str, pa.Array]:
    """Play a trace again for these rounds' scores and features. Still arms have null scores."""
    arms, dimension = played.world.scores.size, played.world.theta.size if with_features else 0
    cure = "list fewer rounds, or pass features=False" if dimension else "list fewer rounds"
    check_memory(16 * len(rounds) * arms * (1 + dimension), cure)
    scores, features = (
        np.full((len(rounds), arms), np.nan),
        np.zeros((len(rounds), arms, dimension)),
    )
    trace = Trace(buffer(1, VOTE), played.trace.duels_only, np.array(rounds), scores, features)
    _traced(played.job, replicate, trace)
    columns = {"scores": _nested(scores, nan_is_null=True)}
    if dimension:
        columns["features"] = _nested(features)
    return columns


def run_trace(
    job: Job, replicate: int, rounds: Ints | None, estimates: bool, duels_only: bool, features: bool
) -> pa.Table:
    """Return a table with a row for each of these rounds, or for every round."""
    count = job.experiment.horizon
    if duels_only:  # a first run counts them
        count = _traced(job, replicate, Trace(buffer(1, VOTE), True)).world.now[0]["traced"]
    check_memory(count * BYTES_PER_ROW, "trace a shorter horizon, or pass duels_only=True")
    batch = _traced(job, replicate, Trace(buffer(int(count), VOTE), duels_only))
    rows, phases = batch.trace.rows, batch.phases
    if rounds is not None:
        rows = rows[np.isin(rows["round"], rounds)]
    columns = {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names or ()}
    for name in ("outcome", "heard_at"):
        columns[name] = pa.array(columns[name], mask=rows["outcome"] == NO_VOTE)
    if not any(phase.problem.delay for phase in phases):
        del columns["heard_at"]
    if len(phases) > 1:
        columns["phase"] = np.searchsorted([p.start for p in phases], rows["round"], "right") - 1
    if any(moves(phase.problem) or phase.problem.dimension for phase in phases):
        columns |= _scores_at(batch, replicate, rows["round"], features)
    if estimates:
        columns |= _estimates_at(job, replicate, rows["round"])
    return pa.table(columns)


def _nested(values: Floats, nan_is_null: bool = False) -> pa.Array:
    array = pa.array(values.reshape(-1), from_pandas=nan_is_null)
    for size in values.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def final_reliabilities(job: Job, replicates: range) -> list[Floats]:
    """Return two rows for each replicate: its evaluators' true η, and their last η̂."""
    found = []

    def look(batch: Batch, t: int) -> None:
        if t == job.experiment.horizon:
            true = batch.world.reliability
            found.append(np.array([true, reliability_vector(batch.estimator.estimates, len(true))]))

    watch(job, replicates, look)
    return found


def count_covered(job: Job, truth: Floats, replicates: int, workers: int) -> Floats:
    """Count the replicates in which |p̂ − p| ≤ r, for each checkpoint and pair."""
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
