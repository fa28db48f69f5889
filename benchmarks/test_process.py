"""Measures whole processes: start-up, peak memory and the cost of the orchestrator."""

import os
import subprocess
import sys
import tempfile
import time

import pytest

import fastduel as fd
from fastduel.engine import batch

RUN = (sys.executable, "-m", "fastduel", "run")
TINY = (*RUN, "--horizon", "100", "--replicates", "2", "--policy")
FLOOR = """
import numba, pyarrow
@numba.njit(cache=True)
def one(): return 1
print(pyarrow.table({"one": [one()]}))
"""
# A child's peak starts at its parent's, so a small launcher stands between this process and it.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


def execute(*command, **environment):
    return subprocess.run(
        list(map(str, command)),
        env={**os.environ, **environment},
        check=True,
        capture_output=True,
        text=True,
    )


def peak_megabytes(*command, **environment):
    return float(execute(sys.executable, "-c", PEAK, *command, **environment).stdout)


@pytest.mark.parametrize("what", ["fastduel", "floor"])
def test_warm_start(benchmark, tmp_path, what):
    (tmp_path / "floor.py").write_text(FLOOR)
    command = (*TINY, "bs-k") if what == "fastduel" else (sys.executable, tmp_path / "floor.py")
    execute(*command)
    assert "Compiling" not in benchmark.pedantic(execute, command, rounds=10).stderr


@pytest.mark.parametrize("policy", ["ucb", "bs-k", "bs-un", "rucb", "dts-b", "bs-ts"])
def test_cold_start(benchmark, sized, policy):
    is_quick_check = sized(False, True)
    if is_quick_check and policy != "bs-k":
        pytest.skip("one policy shows that this still runs")

    def start():
        with tempfile.TemporaryDirectory() as cache:
            return execute(*TINY, policy, NUMBA_CACHE_DIR=cache).stderr

    assert benchmark.pedantic(start, rounds=3).count("Compiling") == 1


@pytest.mark.parametrize("is_cold", [True, False])
def test_readme_run(benchmark, sized, tmp_path, is_cold):
    if sized(False, True):
        pytest.skip("CI runs this command elsewhere")

    def run():
        with tempfile.TemporaryDirectory() as folder:
            cache = folder if is_cold else str(tmp_path)
            return peak_megabytes(*RUN, "--out", f"{folder}/out", NUMBA_CACHE_DIR=cache)

    benchmark.extra_info["peak MB"] = benchmark.pedantic(
        run, rounds=2, warmup_rounds=int(not is_cold)
    )


def test_compile_command(benchmark, sized, tmp_path):
    if sized(False, True):
        pytest.skip("the tests run this command")
    command = sys.executable, "-m", "fastduel", "compile"
    benchmark.pedantic(execute, command, {"NUMBA_CACHE_DIR": str(tmp_path)})


@pytest.mark.parametrize(
    ("arms", "evaluators", "horizon", "replicates"),
    [(10, 10, 10**4, 1000), (10, 10, 10**5, 1000), (10, 10, 10**4, 10**4), (100, 10**4, 10**5, 20)],
)
def test_peak_memory(benchmark, sized, arms, evaluators, horizon, replicates):
    command = [*RUN, "--policy", "bs-k", "--jobs", 2, "--arms", arms, "--evaluators", evaluators]
    command += ["--horizon", sized(horizon, 10), "--replicates", sized(replicates, 1)]
    benchmark.extra_info["peak MB"] = peak = benchmark.pedantic(peak_megabytes, command)
    assert peak < 1000


def test_time_outside_kernels(benchmark, sized, monkeypatch):
    inside, play = [], batch.play

    def timed(*arguments, **keywords):
        start = time.perf_counter()
        play(*arguments, **keywords)
        inside.append(time.perf_counter() - start)

    def share_outside():
        inside.clear()
        start = time.perf_counter()
        fd.simulate(fd.BradleyTerry(), "bs-k", sized(10_000, 20), sized(1000, 2), n_jobs=1)
        return 1 - sum(inside) / (time.perf_counter() - start)

    monkeypatch.setattr(batch, "play", timed)
    benchmark.extra_info["share outside"] = share = benchmark.pedantic(share_outside, rounds=3)
    assert 0 < share < 1


TIMED = """
import sys, time, fastduel as fd
jobs, replicates, start = map(float, sys.argv[1:])
fd.simulate(fd.BradleyTerry(), "bs-k", replicates=20, n_jobs=jobs)
time.sleep(max(0, start - time.time()))
begun = time.time()
fd.simulate(fd.BradleyTerry(), "bs-k", replicates=replicates, n_jobs=jobs)
print(replicates / (time.time() - begun))
"""


def test_two_workers_against_two_processes(benchmark, sized):
    def throughput(processes, jobs):
        arguments = map(str, (jobs, sized(3000, 1) * jobs, time.time() + sized(3, 0)))
        command = [sys.executable, "-c", TIMED, *arguments]
        running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(processes)]
        rates = [process.communicate()[0] for process in running]
        assert [process.returncode for process in running] == [0] * processes
        return sum(map(float, rates))

    def ratio():
        pairs = [(throughput(1, 2), throughput(2, 1)) for _ in range(sized(3, 1))]
        return max(ours for ours, _ in pairs) / max(theirs for _, theirs in pairs)

    benchmark.extra_info["workers / processes"] = benchmark.pedantic(ratio)
