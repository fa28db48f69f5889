"""What is recorded at each checkpoint. A function under `@metric` is a column of the results."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.choice import TIE, larger, smaller
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import LANES, load, multiply_add, padded, splat, total
from fastduel.problems.world import World
from fastduel.support.arrays import Floats, Ints, Record, buffer, record


class Gauges(NamedTuple):
    totals: Record  # sums over the rounds so far
    merit: Floats  # the rule's rating of each arm
    rows: Ints  # for each metric, its row in `values`, or −1 if it is not wanted
    values: Floats  # [row, slot, checkpoint]


Measure = Callable[[World, Estimates, Gauges], float]
METRICS: dict[str, Measure] = {}
DEFAULT_METRICS: list[str] = []


def metric(*, default: bool) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        METRICS[measure.__name__] = inlined(measure)
        DEFAULT_METRICS.extend([measure.__name__] * default)
        return measure

    return register


def new_gauges(names: Sequence[str], arms: int, slots: int, checkpoints: int) -> Gauges:
    rows = np.array([names.index(name) if name in names else -1 for name in METRICS], np.int64)
    values = buffer((len(names), slots, checkpoints))
    return Gauges(record(average=float, weak=float), buffer(padded(arms)), rows, values)


@inlined
def reset_totals(gauges: Gauges) -> None:
    gauges.totals[0]["average"] = gauges.totals[0]["weak"] = 0.0


@inlined
def add_round(gauges: Gauges, world: World, first: int, second: int) -> None:
    totals, gaps = gauges.totals[0], world.gaps
    totals["average"] += 0.5 * (gaps[first] + gaps[second])
    totals["weak"] += smaller(gaps[first], gaps[second])


@metric(default=True)
def cumulative_average_regret(world: World, estimates: Estimates, gauges: Gauges) -> float:
    """The sum over rounds of the mean of the two gaps."""
    return gauges.totals[0]["average"]


@metric(default=True)
def cumulative_weak_regret(world: World, estimates: Estimates, gauges: Gauges) -> float:
    """The sum over rounds of the smaller gap."""
    return gauges.totals[0]["weak"]


@metric(default=True)
def recommended_is_best(world: World, estimates: Estimates, gauges: Gauges) -> float:
    """The share of the arms with most merit that are best arms."""
    merit, most, tied, best = gauges.merit, -math.inf, 0, 0
    for arm in range(estimates.arms):
        most = larger(merit[arm], most)
    for arm in range(estimates.arms):
        tied += merit[arm] >= most - TIE
        best += (merit[arm] >= most - TIE) & (world.gaps[arm] == 0.0)
    return best / tied


@metric(default=True)
def preference_error(world: World, estimates: Estimates, gauges: Gauges) -> float:
    """The root mean square of p̂ − p over pairs."""
    squares = splat(0.0)
    for start in range(0, estimates.margin.size, LANES):
        miss = multiply_add(load(world.margins, start), splat(-1.0), load(estimates.margin, start))
        squares = multiply_add(miss, miss, squares)
    return math.sqrt(0.5 * total(squares) / (estimates.arms * (estimates.arms - 1)))


@metric(default=True)
def reliability_error(world: World, estimates: Estimates, gauges: Gauges) -> float:
    """The root mean square of η̂ − η over evaluators."""
    squares = 0.0
    for evaluator in range(world.reliability.size):
        miss = estimates.weight[evaluator] - (2.0 * world.reliability[evaluator] - 1.0)
        squares += miss * miss
    return 0.5 * math.sqrt(squares / world.reliability.size)


@metric(default=True)
def mean_reliability(world: World, estimates: Estimates, gauges: Gauges) -> float:
    """The mean η of the crowd, before any change."""
    means = world.phases.mean_reliability
    return means[world.now[0]["slot"] % means.size]


def _recorder(measures: list[Measure]) -> Callable[..., None]:
    """A kernel cannot loop over functions, so each one's recorder calls that of the one before."""
    if not measures:
        return inlined(lambda world, estimates, gauges, out: None)
    record_earlier, measure, index = _recorder(measures[:-1]), measures[-1], len(measures) - 1

    def record_all(world: World, estimates: Estimates, gauges: Gauges, out: Floats) -> None:
        record_earlier(world, estimates, gauges, out)
        if gauges.rows[index] >= 0:
            out[gauges.rows[index]] = measure(world, estimates, gauges)

    return inlined(record_all)


record_metrics = _recorder(list(METRICS.values()))
