"""The settings of a run. This imports no Numba, since `--help` reads it."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastduel.problems.gaps import GAPS
from fastduel.support.arrays import Ints
from fastduel.support.checks import MAX_HORIZON, MAX_REPLICATES, MAX_SEED, InputError, shown, whole
from fastduel.support.settings import Setting, by_name, choice, whole_number

MAX_CHECKPOINTS, MAX_JOBS = 10_000_000, 1024


def _checkpoints(name: str, value: Any) -> int | list[int]:
    if isinstance(value, numbers.Real):
        return whole(name, value, 1, MAX_HORIZON)
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a count or a list of rounds, not {shown(value)}")
    return sorted({whole("a checkpoint", t, 1, MAX_HORIZON) for t in value})


def _jobs(name: str, value: Any) -> int:
    if (jobs := whole(name, value, -MAX_JOBS, MAX_JOBS)) == 0:
        raise InputError(f"{name} is 0; give a number of workers, or -1 for all cores")
    return jobs


HORIZON = Setting("horizon", 10_000, whole_number(1, MAX_HORIZON), "rounds in a run", "T")
REPLICATES = Setting("replicates", 1000, whole_number(1, MAX_REPLICATES), "runs of a policy", "R")
SEED = Setting("seed", 0, whole_number(0, MAX_SEED), "fixes all the random numbers", "S")
GAP = Setting("gap", "borda", choice(*GAPS), "borda, condorcet or copeland", "G", str)
CHECKPOINTS = Setting("checkpoints", 100, _checkpoints, "the most rounds to record")
JOBS = Setting("n_jobs", -1, _jobs, "workers, where -1 is all cores", flag="--jobs")
RUN_SETTINGS = by_name(HORIZON, REPLICATES, SEED, GAP, CHECKPOINTS)


def rounds_to_record(checkpoints: int | list[int], horizon: int) -> Ints:
    """Of a list, those that the horizon reaches. The horizon is always one."""
    if isinstance(checkpoints, list):
        return np.array([*(t for t in checkpoints if t < horizon), horizon], np.int64)
    count = whole("checkpoints", min(checkpoints, horizon), 1, MAX_CHECKPOINTS)
    steps = np.arange(1, 1 + count, dtype=np.int64)
    return steps * (horizon // count) + steps * (horizon % count) // count


def check_checkpoints(checkpoints: int | list[int], horizon: int) -> None:
    for t in checkpoints[-1:] if isinstance(checkpoints, list) else ():
        whole("a checkpoint", t, 1, horizon)
