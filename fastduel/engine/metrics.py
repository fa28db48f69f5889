"""What is recorded at each checkpoint. A function under `@metric` is a column of the results."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.calls import new_handles
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import LANES, load, multiply_add, padded, splat, total
from fastduel.kernels.scalars import TIE, larger
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.world.state import World, regret_so_far


class Recording(NamedTuple):
    """It holds what a batch has measured so far, and the means to measure more."""

    merit: Floats  # the rule's rating of each arm
    calls: Ints  # a prepared call for each column
    values: Floats  # [column, slot, checkpoint]


Measure = Callable[[World, Estimates, Recording], float]
METRICS: dict[str, Measure] = {}
DEFAULT_METRICS: list[str] = []


def metric(*, default: bool) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        METRICS[measure.__name__] = inlined(measure)
        if default:
            DEFAULT_METRICS.append(measure.__name__)
        return measure

    return register


def new_recording(columns: int, arms: int, slots: int, checkpoints: int) -> Recording:
    values = buffer((columns, slots, checkpoints))
    return Recording(buffer(padded(arms)), new_handles(columns), values)


@metric(default=True)
def cumulative_average_regret(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the sum over rounds of the mean gap of the two arms that were played."""
    return regret_so_far(world)[0]


@metric(default=True)
def cumulative_weak_regret(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the sum over rounds of the smaller gap."""
    return regret_so_far(world)[1]


@metric(default=True)
def recommended_is_best(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the share of the arms with most merit that are best arms."""
    return _mean_over_recommended(recording.merit, world.gaps)[0]


@metric(default=True)
def preference_error(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the root mean square of p̂ − p over pairs."""
    squares = splat(0.0)
    for start in range(0, estimates.margin.size, LANES):
        miss = multiply_add(load(world.margins, start), splat(-1.0), load(estimates.margin, start))
        squares = multiply_add(miss, miss, squares)
    return math.sqrt(0.5 * total(squares) / (estimates.arms * (estimates.arms - 1)))


@metric(default=True)
def reliability_error(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the root mean square of η̂ − η over evaluators."""
    squares = 0.0
    for evaluator in range(world.reliability.size):
        miss = estimates.weight[evaluator] - (2.0 * world.reliability[evaluator] - 1.0)
        squares += miss * miss
    return 0.5 * math.sqrt(squares / world.reliability.size)


@metric(default=True)
def mean_reliability(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the mean η of the crowd, before any change."""
    return world.now[0]["mean_reliability"]


@metric(default=False)
def cumulative_strong_regret(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the sum over rounds of the larger gap."""
    average, weak = regret_so_far(world)
    return 2.0 * average - weak


@metric(default=False)
def recommended_gap(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the mean gap of the arms with most merit."""
    return _mean_over_recommended(recording.merit, world.gaps)[1]


@metric(default=False)
def rank_error(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the share of pairs whose worse arm has more merit. Equal merit counts half."""
    merit, wrong = recording.merit, 0.0
    for i in range(estimates.arms):
        for j in range(estimates.arms):
            if world.gaps[i] > world.gaps[j] + 1e-12:
                if merit[i] > merit[j] + TIE:
                    wrong += 1.0
                elif merit[i] >= merit[j] - TIE:
                    wrong += 0.5
    return 2.0 * wrong / (estimates.arms * (estimates.arms - 1))


@metric(default=False)
def votes(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the votes that the policy has heard, whether or not it still remembers them."""
    return float(world.now[0]["votes_heard"])


@metric(default=False)
def cumulative_cost(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the cost of the duels of two different arms, answered or not."""
    if world.is_basic:  # every such duel costs 1, and gets its vote
        return votes(world, estimates, recording)
    return min(world.now[0]["cost"], world.budget)  # rounding may leave the sum a little above


@metric(default=False)
def theta_error(world: World, estimates: Estimates, recording: Recording) -> float:
    """Return the length of θ̂ − θ, or null if the policy estimates no θ."""
    if estimates.context.theta.size == 0:
        return math.nan
    squares = 0.0
    for feature in range(world.theta.size):
        miss = estimates.context.theta[feature] - world.theta[feature]
        squares += miss * miss
    return math.sqrt(squares)


@inlined
def top_recall(world: World, estimates: Estimates, recording: Recording, k: int) -> float:
    """Return `top_K_recall`: the share of the k arms with most merit that are among the k best."""
    k = min(k, estimates.arms)
    worst_gap = -_kth_largest(world.gaps, -1.0, estimates.arms, k)
    return _among_recommended(world, recording.merit, k, worst_gap + 1e-12)


@inlined
def _mean_over_recommended(merit: Floats, gaps: Floats) -> tuple[float, float]:
    """Return the share of the arms with most merit that are best arms, and their mean gap."""
    most, tied, best, sum_of_gaps = -math.inf, 0, 0, 0.0
    for arm in range(gaps.size):
        most = larger(merit[arm], most)
    for arm in range(gaps.size):
        if merit[arm] >= most - TIE:
            tied += 1
            sum_of_gaps += gaps[arm]
            if gaps[arm] == 0.0:
                best += 1
    return best / tied, sum_of_gaps / tied


@inlined
def _kth_largest(values: Floats, sign: float, arms: int, k: int) -> float:
    """Return the k-th largest of sign·values, stepping down one distinct value at a time."""
    found, left = math.inf, k
    while left > 0 and found > -math.inf:
        ceiling, found, count = found, -math.inf, 0
        for arm in range(arms):
            value = sign * values[arm]
            if left < k and value >= ceiling:
                continue
            if value > found:
                found, count = value, 1
            elif value == found:
                count += 1
        left -= max(count, 1)  # it must end, even if only NaNs are left
    return found


@inlined
def _among_recommended(world: World, merit: Floats, k: int, worst_gap: float) -> float:
    """Return the share of the k arms with most merit whose gap is no worse. Ties share places."""
    edge = _kth_largest(merit, 1.0, world.gaps.size, k)
    above, good_above, tied, good_tied = 0, 0, 0, 0
    for arm in range(world.gaps.size):
        good = int(world.gaps[arm] <= worst_gap)
        if merit[arm] > edge + TIE:
            above, good_above = above + 1, good_above + good
        elif merit[arm] >= edge - TIE:
            tied, good_tied = tied + 1, good_tied + good
    return (good_above + (k - above) * good_tied / tied) / k
