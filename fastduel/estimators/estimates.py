"""What every estimator publishes, and the accessors through which rules read it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.jit import Kernel, inlined, method
from fastduel.kernels.lanes import (
    LANE_NUMBERS,
    LANES,
    add,
    if_greater,
    load,
    padded,
    splat,
    store,
    total,
)
from fastduel.kernels.pairs import as_matrix, pair_index
from fastduel.kernels.vote import Vote
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.settings import Setting
from fastduel.support.sizes import Sizes
from fastduel.user_code.source import SourceHash

# What a vote changed: the estimates of its own pair only, or possibly all of them.
ONE_PAIR, ALL_PAIRS = 1, 2
# Rows of `Estimates.shares`: what a pair gives to its lower arm, and to its higher.
FOR_LOW, FOR_HIGH = range(2)
# What a saved agent keeps of an estimator that cannot recount its estimates from the votes.
PUBLISHED = tuple(f"estimates.{name}" for name in ("margin", "width", "evidence", "weight"))
_SCALES = np.sqrt(np.log(np.arange(1 << 16).clip(1))) + 1e-300


class Context(NamedTuple):
    """The arms' features in this round, and what a linear estimator makes of them. It is padded."""

    features: Floats  # [feature, arm]
    shown: Ints  # so many arms have them: all, but in an agent's votes from before it gained some
    theta: Floats  # these three are empty unless the estimator is linear; see linear/utilities.py
    utilities: Floats
    whitened: Floats  # [feature, arm]


_NO_CONTEXT = Context(
    np.zeros((0, 0)), np.zeros(1, np.int64), np.zeros(0), np.zeros(0), np.zeros((0, 0))
)


class Estimates(NamedTuple):
    """Arrays over pairs are in `pair_index` order, and speak for the arm with the lower index."""

    arms: int
    evaluators: int
    margin: Floats  # q = 2p̂ − 1
    width: Floats  # the radius over sqrt(ln t)
    evidence: Floats  # Σ n·w²: what the pair's votes are worth in perfect ones
    votes: Floats
    weight: Floats  # w = 2η̂ − 1, by evaluator
    shares: Floats  # scratch: what each pair adds to either arm's total in `sum_by_arm`
    scales: Floats  # `radius_scale` of early rounds, to spare a call to the logarithm
    cost: Floats  # of asking each evaluator
    raw_wins: Floats  # [evaluator, i, j], then everyone's total; empty unless a rule reads it
    whole_counts: bool  # p̂·evidence is the raw count of wins
    dimension: int
    context: Context


class Uncertainty(NamedTuple):
    """What an estimator with a posterior adds to a leaderboard."""

    arm_columns: Callable[[], dict[str, Floats]]  # they are slow to draw
    weight_deviation: Floats  # the standard deviation of each w
    favours: Ints  # each evaluator's favourite arm, or −1; empty if it seeks none


@dataclass(frozen=True)
class Estimator:
    """What an estimator's file declares, as `ESTIMATOR`."""

    build: Callable[[Sizes, Mapping[str, Any]], Any]  # a state, from the options in force
    options: tuple[Setting, ...] = ()
    # The arrays that counting the votes again would not bring back, which an agent saves.
    saved: tuple[str, ...] = ()
    # A rough mean time per vote, over the first so many of a run.
    nanoseconds: Callable[[Sizes, Mapping[str, Any], float], float] = lambda *_: 15.0
    has_cells: bool = True  # it keeps counts for each evaluator and pair
    more_bytes: Callable[[Sizes, Mapping[str, Any]], int] = lambda *_: 0  # beyond any estimator's
    needs_features: bool = False
    is_told: bool = False  # it is told the true reliabilities
    learns: bool = False  # it estimates them
    # It assumes that the crowd beats chance, when averaged over its "votes" or its "evaluators".
    assumes_honest: str | None = None
    # The ways to name an evaluator, besides uniform: each an `inlined` function of (state, asking).
    asks: Mapping[str, Callable[..., float]] = field(default_factory=dict)
    # For an agent that gains an arm or is told another reliability, where counting is not enough.
    refit_now: Kernel | None = None
    # For an agent whose file has only its votes: it builds a state that has heard those rows. It
    # is given the reliabilities first, which are empty unless it `is_told`.
    relearn: Callable[[Sizes, Mapping[str, Any], Floats, Floats], Any] | None = None
    uncertainty: Callable[[Any], Uncertainty] | None = None
    source: SourceHash | None = None  # of a user's code
    about: str = ""  # the docstring of a user's estimator
    starts_at_random: bool = False  # so that each replicate needs a state of its own

    def state_bytes(self, sizes: Sizes, options: Mapping[str, Any]) -> int:
        """Return an upper bound on the bytes of its state, together with a rule's."""
        # A cell takes up to 88 bytes, and either layout up to 128 for each vote.
        cells = min(88 * sizes.evaluators * (sizes.pairs + 16), 128 * sizes.votes)
        raw = 8 * sizes.raw_planes * sizes.arms**2
        if not self.has_cells:
            cells = 0
        rows = sizes.pairs + sizes.evaluators + sizes.dimension * padded(sizes.arms) // 8
        return cells + raw + 256 * rows + self.more_bytes(sizes, options)


def _new_context(sizes: Sizes, is_linear: bool) -> Context:
    if not sizes.dimension:
        return _NO_CONTEXT
    shape = sizes.dimension, padded(sizes.arms)
    context = _NO_CONTEXT._replace(features=buffer(shape), shown=np.array([sizes.arms], np.int64))
    if not is_linear:
        return context
    theta = buffer(padded(sizes.dimension))
    return context._replace(theta=theta, utilities=buffer(shape[1]), whitened=buffer(shape))


def new_estimates(sizes: Sizes, whole_counts: bool = False, is_linear: bool = False) -> Estimates:
    margin, width, evidence, votes = (buffer(padded(sizes.pairs)) for _ in range(4))
    weight = buffer(padded(sizes.evaluators))
    shares = buffer((2, padded(sizes.pairs) + LANES))
    raw = buffer((sizes.raw_planes, sizes.arms, sizes.arms))
    return Estimates(
        sizes.arms,
        sizes.evaluators,
        margin,
        width,
        evidence,
        votes,
        weight,
        shares,
        _SCALES,
        np.ones(sizes.evaluators),
        raw,
        whole_counts,
        sizes.dimension,
        _new_context(sizes, is_linear),
    )


@method
def reset_estimator(estimator: Any, reliability: Floats) -> None:
    """Forget all votes. Only an estimator that `is_told` may look at the true `reliability`."""


@method
def count_vote(estimator: Any, vote: Vote) -> None:
    """Take in one vote on two different arms."""


@method
def refit(estimator: Any) -> int:
    """Bring the estimates up to date after `count_vote`, and say what changed."""
    raise NotImplementedError


@method
def see_features(estimator: Any) -> None:
    """Bring what its rule reads up to date with the features that are now showing."""


@method
def publish_pairs(estimator: Any) -> None:
    """Do as `see_features` does, for every pair's p̂ and radius too, which metrics read."""


@inlined
def clear_estimates(estimates: Estimates) -> None:
    fill_lanes(estimates.margin, 0.0)
    fill_lanes(estimates.width, math.inf)
    fill_lanes(estimates.evidence, 0.0)
    fill_lanes(estimates.votes, 0.0)
    fill_lanes(estimates.weight, 1.0)
    fill_lanes(estimates.context.theta, 0.0)


@inlined
def radius_scale(t: float) -> float:
    """Return sqrt(ln t), kept above 0 so that an infinite width is an infinite radius at t = 1."""
    return math.sqrt(math.log(t)) + 1e-300


@inlined
def scale_at(estimates: Estimates, t: int) -> float:
    return estimates.scales[t] if 0 <= t < estimates.scales.size else radius_scale(t)


@inlined
def preference(estimates: Estimates, i: int, j: int) -> float:
    """Return p̂[i,j], for i ≠ j."""
    return 0.5 + (0.5 if i < j else -0.5) * estimates.margin[pair_index(i, j)]


@inlined
def width(estimates: Estimates, i: int, j: int) -> float:
    """Return the radius of p̂[i,j] over sqrt(ln t), for i ≠ j."""
    return estimates.width[pair_index(i, j)]


@inlined
def evidence(estimates: Estimates, i: int, j: int) -> float:
    """Return Σ n·w², for i ≠ j. For the pooled estimator it is the number of votes."""
    return estimates.evidence[pair_index(i, j)]


@inlined
def vote_count(estimates: Estimates, i: int, j: int) -> float:
    return estimates.votes[pair_index(i, j)]


@inlined
def reliability_of(estimates: Estimates, evaluator: int) -> float:
    return 0.5 + 0.5 * estimates.weight[evaluator]


@inlined
def sum_by_arm(estimates: Estimates, out: Floats) -> None:
    """Add up each arm's `shares` of its pairs. `out` must be padded."""
    for_low, for_high = estimates.shares[FOR_LOW], estimates.shares[FOR_HIGH]
    zero, lanes = splat(0.0), load(LANE_NUMBERS, 0)
    fill_lanes(out, 0.0)
    for start in range(0, estimates.arms - 1, LANES):
        sums = zero
        for high in range(start + 1, estimates.arms):
            # The pairs of `high` with lower arms lie side by side. Lanes past them are masked.
            row, length = ((high * (high - 1)) >> 1) + start, splat(float(high - start))
            sums = add(sums, if_greater(length, lanes, load(for_low, row), zero))
            out[high] += total(if_greater(length, lanes, load(for_high, row), zero))
        store(out, start, add(sums, load(out, start)))


def preference_matrix(estimates: Estimates) -> Floats:
    return 0.5 + 0.5 * as_matrix(estimates.margin, estimates.arms, -1.0)


def reliability_vector(estimates: Estimates, evaluators: int) -> Floats:
    """Return η̂ of the first `evaluators`; a live agent's state has spare places after them."""
    return 0.5 + 0.5 * estimates.weight[:evaluators]


def radius_matrix(estimates: Estimates, t: float) -> Floats:
    return as_matrix(estimates.width, estimates.arms) * radius_scale(t)
