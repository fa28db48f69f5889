import os
import tracemalloc
from types import SimpleNamespace

import psutil
import pytest

import fastduel as fd
from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job, Task, checked_experiment
from fastduel.engine.schedule import Schedule, batch_size
from fastduel.problems.problem import world_bytes
from fastduel.support import memory
from fastduel.support.arrays import buffer


def test_the_limit_follows_the_machine_and_the_container(monkeypatch, tmp_path):
    monkeypatch.delenv("FASTDUEL_MAX_MEMORY_GB", raising=False)
    monkeypatch.delattr(os, "sysconf", raising=False)  # as on Windows
    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64e9))
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "limit"])
    assert memory.memory_limit() == 0.8 * 64e9
    (tmp_path / "limit").write_text("max\n")
    assert memory.memory_limit() == 0.8 * 64e9
    (tmp_path / "limit").write_text("1000000\n")
    assert memory.memory_limit() == 0.8e6


def test_phases_that_cannot_fit_are_refused_before_any_is_drawn(monkeypatch):
    monkeypatch.setenv("FASTDUEL_MAX_MEMORY_GB", "8")
    monkeypatch.setattr(fd.BradleyTerry, "_draw_preferences", None)
    problem = fd.Phases(dict.fromkeys(range(1, 302), fd.BradleyTerry(2000)))
    for start in (fd.simulate, fd.trace):
        with pytest.raises(ValueError, match=r"needs about \d{2,}\.\d+ GB"):
            start(problem, "uniform", 400)


def peak_bytes(build, *arguments):
    tracemalloc.start()
    build(*arguments)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize(("later", "count"), [({"tie_rate": 0}, 60), (fd.BradleyTerry(150), 20)])
def test_the_estimate_covers_what_phases_take(later, count):
    problem = fd.Phases({1: fd.BradleyTerry(150)} | dict.fromkeys(range(2, count), later))
    job = Job(checked_experiment(problem, 100, 0, "borda", 1), fd.Policy("uniform"))
    Batch(job, range(1), buffer(1, bool))  # what is imported or compiled must not count
    batch = peak_bytes(Batch, job, range(1), buffer(1, bool))
    policy = peak_bytes(job.policy.build_states, job.experiment.sizes(problem))
    assert 0.5 < (batch - policy) / world_bytes(problem) < 1.1


def test_many_replicates_share_the_setting_up_of_many_phases():
    problem = fd.Phases(dict.fromkeys(range(1, 1001), fd.BradleyTerry()))
    job = Job(checked_experiment(problem, 2000, 0, "borda", 1), fd.Policy("uniform"))
    assert batch_size(job, problem) >= 50
    schedule = Schedule()
    schedule.record(Task(job, range(50)), 1.0)
    tasks = list(schedule.tasks([Task(job, range(1000))], lambda: 2))
    assert [len(task.replicates) for task in tasks] == [100] * 10
