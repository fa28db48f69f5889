"""From the names of metrics to the code that measures them: ours, or a user's."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastduel.engine.metrics import DEFAULT_METRICS, METRICS, Recording, top_recall
from fastduel.estimators.estimates import Estimates
from fastduel.kernels.calls import Calls
from fastduel.kernels.jit import inlined
from fastduel.support.arrays import Floats
from fastduel.support.checks import MAX_ARMS, one_of, whole
from fastduel.user_code.function import UserFunction
from fastduel.user_code.source import SourceHash
from fastduel.world.state import World, margin_of

_TOP = re.compile(r"top_([1-9][0-9]{0,8})_recall")
_PARAMETERS = ("estimates", "merit", "preferences", "reliability", "t")


class MetricCode(NamedTuple):
    function: UserFunction
    measure: Callable[..., float]  # takes what a built-in metric does, and a K×K scratch array
    source: SourceHash


USER_METRICS: dict[str, Callable[[], MetricCode]] = {}
Columns = dict[str, MetricCode | None]  # None for a built-in metric


def user_metric(name: str, given: Any, source: SourceHash) -> MetricCode:
    function = UserFunction(given, f"metric {name!r}", _PARAMETERS)
    call_measure = function.compiled

    def measure(world: World, estimates: Estimates, recording: Recording, truth: Floats) -> float:
        for i in range(estimates.arms):
            for j in range(estimates.arms):
                truth[i, j] = 0.5 if i == j else 0.5 + 0.5 * margin_of(world, i, j)
        merit = recording.merit[: estimates.arms]
        return 1.0 * call_measure(estimates, merit, truth, world.reliability, world.now[0]["t"])

    return MetricCode(function, inlined(measure), source)


def columns_for(names: Iterable[str], arms: int = MAX_ARMS) -> Columns:
    """Return the default metrics, and then these."""
    columns: Columns = dict.fromkeys(DEFAULT_METRICS)
    for name in names:
        if name in USER_METRICS:
            columns[name] = USER_METRICS[name]()
        elif top := _TOP.fullmatch(name):
            columns[name] = None
            whole(f"k in {name}", int(top[1]), 1, arms)
        else:
            columns[one_of("metric", name, [*METRICS, "top_3_recall", *USER_METRICS])] = None
    return columns


def hashes_of_columns(columns: Columns) -> dict[str, str | None]:
    """Return the metrics that are not recorded by default, with the hash of each user's."""
    return {
        name: code and code.source.full
        for name, code in columns.items()
        if name not in DEFAULT_METRICS
    }


def prepare_columns(
    columns: Columns, world: World, estimates: Estimates, recording: Recording, calls: Calls
) -> None:
    for handle, (name, code) in zip(recording.calls, columns.items(), strict=False):
        if code:
            truth = np.zeros((estimates.arms, estimates.arms))
            code.function.compile_to_number(estimates, recording.merit, truth, world.reliability, 1)
            calls.prepare(
                handle, code.measure, world, estimates, recording, truth, owner=code.function.owner
            )
        elif top := _TOP.fullmatch(name):
            calls.prepare(handle, top_recall, world, estimates, recording, int(top[1]))
        else:
            calls.prepare(handle, METRICS[name], world, estimates, recording)
