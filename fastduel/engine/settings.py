"""The settings of a run. This imports no Numba, since `--help` reads it."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastduel.problems.gaps import GAPS
from fastduel.support.arrays import Ints
from fastduel.support.checks import (
    MAX_HORIZON,
    MAX_REPLICATES,
    MAX_SEED,
    InputError,
    number,
    shown,
    whole,
)
from fastduel.support.option_text import read_value
from fastduel.support.settings import Setting, by_name, choice, whole_number

MAX_CHECKPOINTS, MAX_JOBS = 10_000_000, 1024
Checkpoints = int | str | list[int]


def _checkpoints(name: str, value: Any) -> Checkpoints:
    value = read_value(value) if isinstance(value, str) else value
    if isinstance(value, numbers.Real):
        return whole(name, value, 1, MAX_HORIZON)
    if isinstance(value, str) and value == "log":
        return value
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a count, 'log' or a list of rounds, not {shown(value)}")
    # The slack admits rounds that were computed as floats, as by np.geomspace.
    return sorted({round(number("a checkpoint", t, 1 - 1e-9, MAX_HORIZON + 0.4)) for t in value})


def _metrics(name: str, value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(names, Iterable) or not all(isinstance(one, str) for one in names):
        raise InputError(f"{name} must be a list of names, not {shown(value)}")
    return tuple(names)


def _jobs(name: str, value: Any) -> int:
    if (jobs := whole(name, value, -MAX_JOBS, MAX_JOBS)) == 0:
        raise InputError(f"{name} is 0; give a number of workers, or -1 for all cores")
    return jobs


HORIZON = Setting("horizon", 10_000, whole_number(1, MAX_HORIZON), "the rounds in a run", "T")
REPLICATES = Setting(
    "replicates", 1000, whole_number(1, MAX_REPLICATES), "the runs of each policy", "R"
)
SEED = Setting("seed", 0, whole_number(0, MAX_SEED), "fixes all the random numbers", "S")
GAP = Setting(
    "gap",
    None,
    choice(*GAPS),
    "how regret is measured: borda, condorcet, copeland or utility (default: utility for arms "
    "with features, and otherwise borda)",
    "G",
    str,
)
CHECKPOINTS = Setting(
    "checkpoints",
    100,
    _checkpoints,
    "how many evenly spaced rounds to record, or log for geometric steps",
    takes=str,
)
MORE_METRICS = Setting(
    "metrics",
    (),
    _metrics,
    "more columns, such as votes or rank_error",
    "NAME",
    list,
    ("--metrics", "--metric"),
)
JOBS = Setting(
    "n_jobs", -1, _jobs, "the number of workers, where -1 is all cores", flags=("--jobs",)
)
RUN_SETTINGS = by_name(HORIZON, REPLICATES, SEED, GAP, CHECKPOINTS, MORE_METRICS)


def rounds_to_record(checkpoints: Checkpoints, horizon: int) -> Ints:
    """Return the checkpoints' rounds up to the horizon, which is always the last of them."""
    if isinstance(checkpoints, list):
        return np.array([*(t for t in checkpoints if t < horizon), horizon], np.int64)
    if isinstance(checkpoints, str):
        return np.unique(np.geomspace(1, horizon, CHECKPOINTS.default).round().astype(np.int64))
    count = whole("checkpoints", min(checkpoints, horizon), 1, MAX_CHECKPOINTS)
    steps = np.arange(1, 1 + count, dtype=np.int64)
    # This is steps·horizon // count, in a form that cannot overflow.
    return steps * (horizon // count) + steps * (horizon % count) // count


def check_checkpoints(checkpoints: Checkpoints, horizon: int) -> None:
    if isinstance(checkpoints, list) and checkpoints:
        whole("a checkpoint", checkpoints[-1], 1, horizon)
