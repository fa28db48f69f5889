"""A round of bs-un against what the core can do, as in docs/performance.md.

python -m benchmarks.check_descent
NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES= python -m benchmarks.check_descent    # no AVX-512
"""

import time

import numpy as np

import fastduel as fd
from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job, checked_experiment
from fastduel.estimators.terms import SparseTerms
from fastduel.kernels.jit import Kernel
from fastduel.kernels.lanes import LANES, add, load, multiply_add, store
from fastduel.support.arrays import buffer

CASES = [(10, 10_000, 20), (30, 20_000, 1), (100, 15_000, 1)]  # K = M, horizon, replicates
TURNS = 7
# Two sweeps and the radius make five passes, each with two multiply-adds for a cell. Dense twins
# come from the second cache three times, and sparse ones five times, with two indices each.
MULTIPLY_ADDS, DENSE_BYTES, SPARSE_BYTES = 10, 3 * 8, 5 * 16


@Kernel
def multiply_and_add(data, times):
    """Keep six sums going, which is as many as the registers of AVX2 hold."""
    x = load(data, 0)
    a, b, c = load(data, 16), load(data, 32), load(data, 48)
    d, e, f = load(data, 64), load(data, 80), load(data, 96)
    for _ in range(times):
        a, b, c = multiply_add(x, x, a), multiply_add(x, x, b), multiply_add(x, x, c)
        d, e, f = multiply_add(x, x, d), multiply_add(x, x, e), multiply_add(x, x, f)
    store(data, 0, add(add(add(a, b), add(c, d)), add(e, f)))


@Kernel
def multiply_and_add_more(data, times):
    """Keep eight going, which AVX-512 needs to be fully busy."""
    x = load(data, 0)
    a, b, c, d = load(data, 16), load(data, 32), load(data, 48), load(data, 64)
    e, f, g, h = load(data, 80), load(data, 96), load(data, 112), load(data, 128)
    for _ in range(times):
        a, b, c = multiply_add(x, x, a), multiply_add(x, x, b), multiply_add(x, x, c)
        d, e, f = multiply_add(x, x, d), multiply_add(x, x, e), multiply_add(x, x, f)
        g, h = multiply_add(x, x, g), multiply_add(x, x, h)
    store(data, 0, add(add(add(a, b), add(c, d)), add(add(e, f), add(g, h))))


@Kernel
def read(data, times):
    a = b = c = d = load(data, 0)
    for _ in range(times):
        for start in range(0, data.size, 4 * LANES):
            a, b = add(a, load(data, start)), add(b, load(data, start + LANES))
            c, d = add(c, load(data, start + 2 * LANES)), add(d, load(data, start + 3 * LANES))
    store(data, 0, add(add(a, b), add(c, d)))


def nanoseconds(work, *arguments):
    start = time.thread_time_ns()
    work(*arguments)
    return time.thread_time_ns() - start


def new_batch(size, horizon, replicates):
    experiment = checked_experiment(fd.BradleyTerry(size, size), horizon, 0, "borda", 20)
    return Batch(Job(experiment, fd.Policy("bs-un")), range(replicates), np.zeros(1, bool))


def cells_and_bytes(size, horizon):
    """Return the cells that a pass reads, on average over a run, and a round's bytes."""
    batch = new_batch(size, horizon, 1)
    terms, used = batch.estimator.terms, [0]
    if not isinstance(terms, SparseTerms):
        cells = size * size * (size - 1) / 2
        return cells, DENSE_BYTES * cells
    for _ in range(20):
        batch.run(1)
        used.append(terms.cells.used[0])
    cells = (np.mean(used[1:]) + np.mean(used[:-1])) / 2
    return cells, SPARSE_BYTES * cells


def main():
    data, times = buffer(1 << 16, np.float32), 10**6  # 256 kB: in the second cache, not the first
    peak, bandwidth, rounds = 0.0, 0.0, dict.fromkeys(CASES, np.inf)
    for _ in range(TURNS):
        for work, sums in ((multiply_and_add, 6), (multiply_and_add_more, 8)):
            peak = max(peak, sums * LANES * times / nanoseconds(work, data, times))
        bandwidth = max(bandwidth, 1000 * data.nbytes / nanoseconds(read, data, 1000))
        for case in CASES:
            rounds[case] = min(rounds[case], nanoseconds(new_batch(*case).run) / case[1] / case[2])
    print(f"peak: {peak:.0f} multiply-adds, or {bandwidth:.0f} bytes from the second cache, per ns")
    for (size, horizon, _), each in rounds.items():
        cells, moved = cells_and_bytes(size, horizon)
        print(
            f"K = M = {size}: {cells:,.0f} cells, {each:,.0f} ns a round, "
            f"{MULTIPLY_ADDS * cells / each / peak:.0%} of the multiply-adds, "
            f"{moved / each / bandwidth:.0%} of the bytes"
        )


if __name__ == "__main__":
    main()
