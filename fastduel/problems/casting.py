"""How a vote comes about, where the world is not plain."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.choice import larger
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index
from fastduel.kernels.random import (
    ROUNDS,
    SIDES,
    VOTES,
    Stream,
    as_share,
    bits_at,
    new_stream,
    uniform,
)
from fastduel.problems.logged import cells_of, logged_vote
from fastduel.problems.post import Post, deliver, mean_delay, send
from fastduel.problems.problem import Phase, Problem, conditions_of
from fastduel.problems.voters import NO_VOTE, has_own_model, own_vote
from fastduel.problems.world import World, margin_of, model_vote
from fastduel.support.arrays import Floats, Ints, Record

# Rows of `Habits.rates`, in the order of the settings here.
RATES = ("abstain_rate", "tie_rate", "favourite_bias", "position_bias", "cost")
_ABSTAIN, _TIE, _FAVOURITE, _POSITION, _COST = range(len(RATES))
# Each round has 16 places in a stream. The rates use those of their rows.
_PLACES, _DELAY, _VOTER = 16, 4, 8


class Habits(NamedTuple):
    """Of one phase's evaluators."""

    rates: Floats  # [rate, evaluator], or with one column for all
    has_habits: bool  # some evaluator may abstain, tie or pick a favourite
    favourites: Ints  # [slot, evaluator]
    uses_sides: bool
    shuffle_sides: bool
    delay: float
    is_geometric: bool
    logged: Floats  # see `logged_cells`
    voter_stream: Stream


def habits_of(phase: Phase) -> Habits:
    problem = phase.problem
    rates = [getattr(problem, name) for name in RATES]
    differ = any(np.ptp(row) for row in rates)
    return Habits(
        np.array([row if differ else row[:1] for row in rates]),
        any(row.any() for row in rates[:_POSITION]),
        phase.favourites,
        bool(problem.position_bias.any() or problem.voter),
        problem.shuffle_sides,
        mean_delay(problem.delay),
        isinstance(problem.delay, str),
        cells_of(problem),
        new_stream(),
    )


def is_plain(problem: Problem) -> bool:
    unusual = conditions_of(problem).keys() & {*RATES, "delay", "voter"}
    return not unusual and not cells_of(problem).size


@inlined
def _luck(world: World, place: int) -> float:
    """The same for every policy."""
    return as_share(bits_at(world.streams[ROUNDS, 0], _PLACES * world.now[0]["t"] + place))


@inlined
def _judge(
    world: World, habits: Habits, voter: Any, vote: Any, swapped: bool, luck: float
) -> float:
    """The outcome for the arms as shown, before any habit."""
    evaluator, first, second = vote["evaluator"], vote["first"], vote["second"]
    if has_own_model(voter):
        t, stream = vote["round"], habits.voter_stream
        for place in range(4):
            stream[place] = bits_at(world.streams[ROUNDS, 0], _PLACES * t + _VOTER + place)
        p, eta = 0.5 + 0.5 * margin_of(world, first, second), world.reliability[evaluator]
        return own_vote(voter, p, eta, evaluator, first, second, t, stream)
    first, second, outcome = world.now[0]["first"], world.now[0]["second"], -1.0
    if habits.logged.size:
        outcome = logged_vote(habits.logged, world.gaps.size, evaluator, first, second, luck)
    if outcome < 0.0:
        outcome = model_vote(world, evaluator, first, second, luck)
    return abs(swapped - outcome)


@inlined
def _after_habits(world: World, habits: Habits, vote: Any, who: int, outcome: float) -> float:
    """Abstaining comes before a tie, and that before a favourite."""
    rates = habits.rates
    if _luck(world, _ABSTAIN) < rates[_ABSTAIN, who]:
        return NO_VOTE
    if _luck(world, _TIE) < rates[_TIE, who]:
        return 0.5
    if _luck(world, _FAVOURITE) < rates[_FAVOURITE, who]:
        favourite = habits.favourites[
            world.now[0]["slot"] % len(habits.favourites), vote["evaluator"]
        ]
        if favourite == vote["first"] or favourite == vote["second"]:
            return 1.0 * (favourite == vote["first"])
    return outcome


@inlined
def cast(world: World, habits: Habits, voter: Any, post: Post, trace: Record) -> float:
    """Put this round's question, and give the number of votes that are now in `world.heard`."""
    now, vote, rates = world.now[0], world.heard[0], habits.rates
    t, first, second = now["t"], now["first"], now["second"]
    who = known_index(now["evaluator"] if rates.shape[1] > 1 else 0)
    luck, swapped, picks_first = uniform(world.streams[VOTES]), False, False
    if habits.uses_sides:
        swapped = habits.shuffle_sides and uniform(world.streams[SIDES]) < 0.5
        picks_first = uniform(world.streams[SIDES]) < rates[_POSITION, who]
    vote["round"], vote["evaluator"], vote["heard_at"] = t, now["evaluator"], t
    shift = swapped * (second - first)  # a branch would be mispredicted half the time
    vote["first"], vote["second"], outcome = first + shift, second - shift, NO_VOTE
    if first != second:
        now["cost"] += rates[_COST, who]
        outcome = _judge(world, habits, voter, vote, swapped, luck)
    if outcome != NO_VOTE:
        outcome = larger(outcome, 1.0 * picks_first)
        if habits.has_habits:
            outcome = _after_habits(world, habits, vote, who, outcome)
    vote["outcome"] = outcome
    if habits.is_geometric:
        rate = math.log1p(1.0 / habits.delay)
        vote["heard_at"] += int(-math.log(1.0 - _luck(world, _DELAY)) / rate)
    else:
        vote["heard_at"] += int(habits.delay)
    if trace.size:
        trace[t - 1] = vote
    if habits.delay == 0.0 and post.waiting[0] == 0:
        return int(outcome != NO_VOTE)
    if outcome != NO_VOTE:
        send(post, vote)
    return deliver(post, t, world.heard)
