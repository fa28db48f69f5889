"""Sweeps in real processes that are interrupted, killed, or lose a Dask worker."""

import contextlib
import json
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow.parquet as pq
import pytest

import fastduel as fd
from tests.helpers.sweeps import rows

pytestmark = [pytest.mark.compiled, pytest.mark.slow]

SPEC = 'policies = ["ucb", "bs-k"]\nreplicates = 2000\ncheckpoints = 3\n[problem]\narms = [4, 8]\n'
# Short tasks and frequent writes put more of the risky moments into a short test.
EAGER = """
import sys
from fastduel.cli.main import main
from fastduel.engine import schedule
from fastduel.storage import parts
from fastduel.sweeps import cluster
cluster._SECONDS_WITHOUT_WORKERS = 2
parts.FLUSH_SECONDS, schedule._TASK_SECONDS = 0.02, 0.03
sys.exit(main())
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "spec.toml").write_text(SPEC)
    return folder / "spec.toml", rows(fd.sweep(folder / "spec.toml", folder / "out"))


@contextlib.contextmanager
def running(*command, stderr=subprocess.DEVNULL):
    process = subprocess.Popen([sys.executable, *map(str, command)], stderr=stderr, text=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def parts_in(folder):
    return list(folder.glob("parts/*.parquet"))


def assert_whole(folder, wanted):
    assert rows(fd.load(folder)) == wanted
    assert sum(pq.read_metadata(part).num_rows for part in parts_in(folder)) == len(wanted["round"])


def test_a_sweep_that_is_stopped_again_and_again_ends_with_the_same_rows(
    unbroken, tmp_path, hears_ctrl_c
):
    (spec, wanted), rng = unbroken, random.Random(0)
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL):
        before = len(parts_in(tmp_path))
        with running("-c", EAGER, "sweep", spec, "--out", tmp_path) as process:
            wait_for(lambda before=before: len(parts_in(tmp_path)) > before)
            time.sleep(0.05 * rng.random())
            process.send_signal(stop)
            assert process.wait(30) == (130 if stop == signal.SIGINT else -stop)
    with pytest.warns(UserWarning, match="unfinished"):
        fd.load(tmp_path)
    fd.sweep(spec, tmp_path)
    assert_whole(tmp_path, wanted)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A real scheduler on loopback, and a way to start its workers."""
    pytest.importorskip("distributed")
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "1")
    file, local = tmp_path / "scheduler.json", ("--host", "127.0.0.1", "--no-dashboard")
    with contextlib.ExitStack() as stack:
        web = ("--dashboard-address", "127.0.0.1:0")
        stack.enter_context(
            running("-m", "dask", "scheduler", *local, *web, "--port", 0, "--scheduler-file", file)
        )
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]

        def start_worker(*more):
            options = (*local, *web, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path)
            return stack.enter_context(running("-m", "dask", "worker", address, *options, *more))

        yield address, start_worker


def test_a_dask_sweep_that_loses_a_worker_ends_with_the_same_rows(unbroken, cluster, tmp_path):
    from distributed import Client

    (spec, wanted), (address, start_worker), out = unbroken, cluster, tmp_path / "out"
    doomed, _ = start_worker(), start_worker()
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    with running("-c", EAGER, "sweep", spec, "--out", out, "--scheduler", address) as sweep:
        wait_for(lambda: len(parts_in(out)) > 5)
        doomed.kill()
        assert sweep.poll() is None
        assert sweep.wait(120) == 0
    assert_whole(out, wanted)


def test_a_dask_worker_is_sent_the_pool(cluster, tmp_path):
    address, start_worker = cluster
    start_worker()
    pool = np.random.default_rng(0).normal(size=(40_000, 10, 4))  # Dask would warn of its size
    problem = {"features": pool, "reliability": ["0.9", "0.7"]}
    spec = {"policies": ["uniform"], "horizon": 50, "replicates": 3, "problem": problem}
    there = fd.sweep(spec, tmp_path / "there", scheduler=address)
    assert rows(there) == rows(fd.sweep(spec, tmp_path / "here"))


def test_a_dask_worker_with_another_engine_is_refused(unbroken, cluster, tmp_path):
    address, start_worker = cluster
    (tmp_path / "older.py").write_text("import fastduel.versions as v\nv.ENGINE_VERSION = 0\n")
    start_worker("--preload", tmp_path / "older.py")
    with pytest.raises(ValueError, match="has engine version 0"):
        fd.sweep(unbroken[0], tmp_path / "out", scheduler=address)


def tasks_run_by_each_worker(address):
    from distributed import Client

    with Client(address) as client:
        return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_lone_worker_gets_the_work_and_a_late_one_shares_it(unbroken, cluster, tmp_path):
    (spec, _), (address, start_worker), out = unbroken, cluster, tmp_path / "out"
    start_worker()
    with running(
        "-c", EAGER, "sweep", spec, "--out", out, "--scheduler", address, "--replicates", 1e6
    ):
        wait_for(lambda: parts_in(out))
        assert tasks_run_by_each_worker(address)[0] > 0
        start_worker()
        wait_for(lambda: sum(count > 5 for count in tasks_run_by_each_worker(address)) == 2)


def test_a_sweep_says_when_no_worker_is_left(unbroken, cluster, tmp_path):
    (spec, _), (address, start_worker), out = unbroken, cluster, tmp_path / "out"
    worker, command = start_worker(), ("sweep", spec, "--out", out, "--scheduler", address)
    with running("-c", EAGER, *command, "--replicates", 1e6, stderr=subprocess.PIPE) as sweep:
        wait_for(lambda: parts_in(out))
        worker.kill()
        errors = sweep.communicate(timeout=120)[1]
    assert sweep.returncode == 2
    assert "warning: the cluster has no worker left" in errors
    assert "error: the cluster has no worker left. Finished work is saved" in errors


FATAL = """
import os
from fastduel import plugin
@plugin.policy_class("fatal")
class Fatal:
    def __init__(self, arms, evaluators, rng): os._exit(1)
    select = observe = print
"""


def test_a_task_that_keeps_killing_its_worker_is_named(cluster, tmp_path):
    from distributed import Client

    (address, start_worker), file = cluster, tmp_path / "fatal.py"
    file.write_text(FATAL)
    for _ in range(2):
        start_worker("--preload", file)
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    fd.plugin.load(file)
    with pytest.raises(ConnectionError, match="policy 'fatal' killed every worker"):
        fd.sweep({"policies": ["fatal"], "replicates": 1}, tmp_path / "out", scheduler=address)
