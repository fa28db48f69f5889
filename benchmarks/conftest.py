"""`pytest benchmarks` times everything. With --benchmark-disable it runs once, at tiny sizes."""

import pytest

import fastduel as fd
from fastduel.problems.instance import instance_of


def instance(arms=10, evaluators=10):
    return instance_of(fd.BradleyTerry(arms, evaluators), 7, 0)


@pytest.fixture
def sized(request):
    """Picks the real size, or the tiny one when nothing is timed."""
    return lambda real, tiny: tiny if request.config.getoption("benchmark_disable") else real


@pytest.fixture
def per_round(benchmark):
    """Times work of so many rounds, after a first call that compiles it."""

    def measure(work, rounds, repeats=5):
        result = benchmark.pedantic(work, rounds=repeats, warmup_rounds=1)
        if benchmark.stats:
            benchmark.extra_info["ns per round"] = benchmark.stats["min"] / rounds * 1e9
        return result

    return measure


@pytest.fixture
def simulated(per_round):
    def measure(problem, policy, horizon, replicates, n_jobs=1, repeats=5):
        def work():
            return fd.simulate(problem, [policy], horizon, replicates, n_jobs=n_jobs)

        (row,) = per_round(work, horizon * replicates, repeats).summary().to_pylist()
        assert row["replicates"] == replicates
        return row["cumulative_average_regret"]

    return measure
