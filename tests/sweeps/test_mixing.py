"""Rows that were made in two different ways never end up in one series or one paired sweep."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastduel as fd
from fastduel import plugin
from fastduel.engine import executor
from fastduel.engine.experiment import checked_experiment
from fastduel.storage.policy_records import record_of
from fastduel.sweeps.cluster import run_remotely
from tests.helpers.sweeps import rows


@pytest.mark.parametrize("first_arms", [[3, 4], [3]])
def test_a_redo_reuses_nothing_of_one_that_was_killed(tmp_path, monkeypatch, first_arms):
    file, compute, calls = tmp_path / "arm.txt", executor.compute, []

    class Reads:
        def __init__(self, arms, evaluators, rng):
            self.arm = int(file.read_text())

        def select(self, evaluator):
            return self.arm, self.arm

        observe = print

    def sweep(arm, folder="out", arms=(3, 4), **keywords):
        file.write_text(str(arm))
        spec = {"policies": [Reads], "horizon": 5, "replicates": 2, "problem": {"arms": arms}}
        return rows(fd.sweep(spec, tmp_path / folder, **keywords))

    def killed_in_the_second(task, supervisor):
        calls.append(task)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return compute(task, supervisor)

    before = sweep(0, arms=first_arms)
    monkeypatch.setattr(executor, "compute", killed_in_the_second)
    with pytest.raises(KeyboardInterrupt):
        sweep(1, redo="Reads")
    assert rows(fd.load(tmp_path / "out")) == before
    assert sweep(2, redo="Reads") == sweep(2, "fresh") != sweep(1, "other")


def coin(rng):
    p = rng.uniform(0.5, 0.9)
    return [[0.5, p], [1 - p, 0.5]]


def drawn_voter():
    plugin.voter("drawn", start=lambda k, m, rng: rng.random(m))(lambda s, p, e, m, a, b, t, r: 1.0)
    return fd.BradleyTerry(3, voter="drawn")


@pytest.mark.parametrize(
    "build", [lambda: fd.Generated(coin), lambda: fd.Phases({1: fd.Generated(coin)}), drawn_voter]
)
def test_a_sweep_whose_instances_numpy_draws_keeps_to_one_numpy(tmp_path, monkeypatch, build):
    spec = {"policies": ["ucb"], "horizon": 5, "replicates": 2, "problem": build()}
    monkeypatch.setattr(np, "__version__", "2.4.1")
    assert fd.sweep(spec, tmp_path).settings["numpy_version"] == "2.4.1"
    monkeypatch.setattr(np, "__version__", "2.4.2")
    assert fd.plan_sweep(spec, tmp_path, replicates=3).runs == 1
    monkeypatch.setattr(np, "__version__", "2.5.0")
    with pytest.raises(ValueError, match=r"NumPy is '2.4', not '2.5'"):
        fd.sweep(spec | {"policies": ["uniform"]}, tmp_path)
    later = fd.simulate(spec["problem"], "uniform", 5, 2)
    with pytest.raises(ValueError, match=r"NumPy 2.4 and 2.5 drew"):
        fd.join(fd.load(tmp_path), later)
    assert len(fd.join(fd.sweep(spec, tmp_path, redo="ucb"), later).summary()) == 2


def test_built_in_problems_resume_under_another_numpy(tmp_path, monkeypatch):
    spec = {"policies": ["ucb"], "horizon": 5, "replicates": 2}
    fd.sweep(spec, tmp_path)
    monkeypatch.setattr(np, "__version__", "9.0.0")
    assert fd.plan_sweep(spec, tmp_path, replicates=3).runs == 1


def order_for(problem, policy):
    experiment = checked_experiment(problem, 5, 0, "borda", 1)
    return json.dumps([experiment.settings(), record_of(fd.Policy(policy))])


def test_a_worker_with_another_numpy_draws_no_instance(monkeypatch):
    order = order_for(fd.Generated(coin), "ucb")
    monkeypatch.setattr(np, "__version__", "9.0.0")
    with pytest.raises(ValueError, match=r"worker has NumPy 9\.0"):
        run_remotely(fd.ENGINE_VERSION, order, range(1))


def test_a_worker_runs_a_python_class_on_one_thread():
    threads, together = set(), threading.Barrier(3)

    @plugin.policy_class("noting")
    class Noting:
        def __init__(self, arms, evaluators, rng):
            threads.add(threading.get_ident())

        def select(self, evaluator):
            return 0, 0

        observe = print

    def work(replicate):
        together.wait()
        return run_remotely(fd.ENGINE_VERSION, order, range(replicate, replicate + 1))

    order = order_for(fd.BradleyTerry(3), "noting")
    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(work, range(3)))) == 3
    assert len(threads) == 1
