"""A world that moves in every round, at a cost of O(K).

A motion writes `world.scores`, and p[i,j] = 1 / (1 + exp(s[j] − s[i])) in that round. Votes and
regret come from the scores. The tables `margins` and `gaps` are stale until the world is settled.
"""

import math
from typing import Any, NamedTuple

from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import known_index
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import PREFERENCES, Stream, normal, seed_stream
from fastduel.kernels.scalars import larger
from fastduel.problems.gaps import GAPS, LEAST_GAP
from fastduel.problems.problem import Problem
from fastduel.support.arrays import Floats, buffer
from fastduel.world.state import BETTER, WORSE, World

_CONDORCET, _COPELAND, _UTILITY = map(GAPS.index, ("condorcet", "copeland", "utility"))
_UNDERFLOW = 1e-280


class Drift(NamedTuple):
    """This motion is a random walk of each score."""

    step: float  # its standard deviation
    stream: Stream


class Scoring(NamedTuple):
    """This turns scores into gaps."""

    gap: int  # a place in GAPS
    strengths: Floats  # exp(s − the best s), so that a chance takes no exp of its own


def moves(problem: Problem) -> bool:
    return bool(problem.drift or problem.fresh)


def new_scoring(gap: str, arms: int) -> Scoring:
    return Scoring(GAPS.index(gap), buffer(arms))


@method
def move_scores(motion: Any, world: World) -> None:
    """Set the scores of the round that begins. It is called once for every round, in order."""
    raise NotImplementedError


@implements(move_scores, Drift)
def _take_steps(motion: Drift, world: World) -> None:
    now = world.now[0]
    if now["t"] > now["scored_at"]:
        seed_stream(motion.stream, now["key"], now["t"], PREFERENCES)
        for arm in range(world.scores.size):
            world.scores[arm] += motion.step * normal(motion.stream)


@inlined
def scored_margin(world: World, first: int, second: int) -> float:
    """Return 2p − 1 in this round."""
    return math.tanh(0.5 * (world.scores[first] - world.scores[second]))


@inlined
def _best_arm(world: World) -> int:
    best, most = 0, world.scores[0]
    for arm in range(world.scores.size):
        best += (arm - best) * (world.scores[arm] > most)  # with no branch
        most = larger(world.scores[arm], most)
    return known_index(best)


@inlined
def _find_strengths(world: World, scoring: Scoring, best: int) -> None:
    for arm in range(world.scores.size):
        scoring.strengths[arm] = math.exp(world.scores[arm] - world.scores[best])


@inlined
def _chance(world: World, scoring: Scoring, first: int, second: int) -> float:
    total = scoring.strengths[first] + scoring.strengths[second]
    if total < _UNDERFLOW:
        return 0.5 + 0.5 * scored_margin(world, first, second)
    return scoring.strengths[first] / total


@inlined
def _gap_of(world: World, scoring: Scoring, best: int, arm: int) -> float:
    """Return an arm's gap, as `gaps_of_scores` defines it. The highest score is best by each."""
    if scoring.gap == _UTILITY:
        gap = world.scores[best] - world.scores[arm]
    elif arm == best:
        gap = 0.0
    elif scoring.gap == _CONDORCET:
        gap = _chance(world, scoring, best, arm) - 0.5
    else:
        lead = 0.0
        for other in range(world.scores.size):
            bests, own = _chance(world, scoring, best, other), _chance(world, scoring, arm, other)
            if scoring.gap == _COPELAND:
                lead += int(bests > 0.5 + LEAST_GAP) - int(own > 0.5 + LEAST_GAP)
            else:
                lead += bests - own
        gap = lead / (world.scores.size - 1)
    return gap if gap > LEAST_GAP else 0.0


@inlined
def _charge_round(world: World, scoring: Scoring) -> None:
    """Turn the one round that `world.plays` may hold into regret, before its scores are gone."""
    now, one, other = world.now[0], -1, -1
    for arm in range(world.scores.size):  # a branch would often be mispredicted
        one = max(one, (arm + 1) * min(world.plays[BETTER, arm], 1) - 1)
        other = max(other, (arm + 1) * min(world.plays[WORSE, arm], 1) - 1)
    if one < 0:
        return
    world.plays[BETTER, one] = world.plays[WORSE, other] = 0
    best = _best_arm(world)
    if one == best and other == best:
        return
    if scoring.gap != _UTILITY:
        _find_strengths(world, scoring, best)
    gap = _gap_of(world, scoring, best, one)
    other_gap = gap if other == one else _gap_of(world, scoring, best, other)
    now["earlier_average"] += 0.5 * (gap + other_gap)
    now["earlier_weak"] += min(gap, other_gap)


@inlined
def move(world: World, scoring: Scoring, motion: Any) -> None:
    """Begin a round. The next one is due as a change too, so no skip passes over it."""
    _charge_round(world, scoring)
    move_scores(motion, world)
    world.now[0]["next_change"] = world.now[0]["t"] + 1


@inlined
def update_tables(world: World, scoring: Scoring) -> None:
    """Bring regret, `margins` and `gaps` up to date, in O(K²). It changes no later number."""
    _charge_round(world, scoring)
    best = _best_arm(world)
    _find_strengths(world, scoring, best)
    for high in range(world.scores.size):
        world.gaps[high] = _gap_of(world, scoring, best, high)
        for low in range(high):
            world.margins[pair_index(low, high)] = 2.0 * _chance(world, scoring, low, high) - 1.0
