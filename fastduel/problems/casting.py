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
    spread_into,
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
        bool(problem.position_bias.any()),
        problem.shuffle_sides,
        mean_delay(problem.delay),
        isinstance(problem.delay, str),
        cells_of(problem),
        new_stream(),
    )


def oddities(problem: Problem) -> set[str]:
    """What keeps its world from being plain."""
    logged = {"logged"} if cells_of(problem).size else set()
    return conditions_of(problem).keys() & {*RATES, "delay", "voter"} | logged


@inlined
def _luck(world: World, place: int) -> float:
    """The same for every policy."""
    return as_share(bits_at(world.streams[ROUNDS, 0], _PLACES * world.now[0]["t"] + place))


@inlined
def _ask_voter(world: World, habits: Habits, voter: Any, vote: Any) -> float:
    """Put the arms into `vote` as they are shown, and give the outcome from a user's voter."""
    now, stream = world.now[0], habits.voter_stream
    bits = bits_at(world.streams[ROUNDS, 0], _PLACES * now["t"] + _VOTER)
    spread_into(stream, bits)
    first, second = _as_shown(now, vote, habits.shuffle_sides & (np.int64(bits) & 1))
    evaluator = known_index(now["evaluator"])
    p, eta = 0.5 + 0.5 * margin_of(world, first, second), world.reliability[evaluator]
    return own_vote(voter, p, eta, evaluator, first, second, now["t"], stream)


@inlined
def _as_shown(now: Any, vote: Any, swapped: int) -> tuple[int, int]:
    shift = swapped * (now["second"] - now["first"])  # a branch would often be mispredicted
    first, second = now["first"] + shift, now["second"] - shift
    vote["evaluator"], vote["first"], vote["second"] = now["evaluator"], first, second
    return first, second


@inlined
def _ask_model(world: World, habits: Habits, luck: float) -> float:
    """The outcome for the arms in the policy's order."""
    now, outcome = world.now[0], -1.0
    evaluator, first, second = known_index(now["evaluator"]), now["first"], now["second"]
    if habits.logged.size:
        outcome = logged_vote(habits.logged, world.gaps.size, evaluator, first, second, luck)
    return model_vote(world, evaluator, first, second, luck) if outcome < 0.0 else outcome


@inlined
def cast_by_voter(world: World, habits: Habits, voter: Any, post: Post, trace: Record) -> float:
    """`cast`, where a user's voter is all that is not plain."""
    now, vote = world.now[0], world.heard[0]
    if now["first"] == now["second"]:
        return 0
    now["cost"] += 1.0
    vote["outcome"] = outcome = _ask_voter(world, habits, voter, vote)
    return int(outcome != NO_VOTE)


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
    _as_shown(now, vote, swapped)
    vote["round"], vote["heard_at"], outcome = t, t, NO_VOTE
    if first != second:
        now["cost"] += rates[_COST, who]
        if has_own_model(voter):
            outcome = _ask_voter(world, habits, voter, vote)
        else:
            outcome = abs(swapped - _ask_model(world, habits, luck))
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
