"""How a vote comes about, where the world is not basic."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.filling import copy_into
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index, rarely
from fastduel.kernels.random import Stream, as_share, new_stream, spread_into
from fastduel.kernels.vote import Vote
from fastduel.problems.logged import cells_of, logged_vote
from fastduel.problems.problem import Phase, Problem, conditions_of
from fastduel.problems.voters import NO_VOTE, has_own_model, own_vote
from fastduel.support.arrays import Floats, Ints, Record
from fastduel.world.delayed_votes import Delay, DelayedVotes, deliver, read_delay, round_due, send
from fastduel.world.motion import scored_margin
from fastduel.world.state import (
    DELAY,
    FIRST_RATE,
    LUCK,
    NEVER,
    World,
    bits_of_round,
    luck_of_round,
    margin_of,
    model_vote,
)

# Rows of `Habits.rates`, in the order of the settings here.
RATES = ("abstain_rate", "tie_rate", "favourite_bias", "position_bias", "cost")
_ABSTAIN, _TIE, _FAVOURITE, _POSITION, _COST = range(len(RATES))
_SPECIAL = {*RATES, "taste_variance", "tastes", "delay", "budget", "drift", "voter"}
_MOST_LOG_ODDS = 600.0  # exp of this is finite


class Habits(NamedTuple):
    """How one phase's evaluators depart from the basic model."""

    rates: Floats  # [rate, evaluator], or with one column for all
    has_habits: bool  # some evaluator may abstain, tie or pick a favourite
    favourites: Ints  # [slot, evaluator]
    tastes: Floats  # [slot, evaluator, arm], or empty
    has_position_bias: bool
    shuffles: bool
    delay: Delay
    logged: Floats  # see `logged_cells`
    voter_stream: Stream


class Trace(NamedTuple):
    rows: Record  # those that do not fit are only counted
    duels_only: bool
    scored_rounds: Ints = np.zeros(0, np.int64)  # in order; each has a row of `scores`
    scores: Floats = np.zeros((0, 0))
    features: Floats = np.zeros((0, 0, 0))  # [row, arm, feature], if they are wanted


def habits_of(phase: Phase) -> Habits:
    problem = phase.problem
    rates = [getattr(problem, name) for name in RATES]
    differ = any(np.ptp(row) for row in rates)
    return Habits(
        np.array([row if differ else row[:1] for row in rates]),
        any(row.any() for row in rates[:_POSITION]),
        phase.favourites,
        phase.tastes,
        bool(problem.position_bias.any()),
        problem.shuffle_sides and bool(problem.position_bias.any() or problem.voter),
        read_delay(problem.delay),
        cells_of(problem),
        new_stream(),
    )


def special_conditions(problem: Problem) -> set[str]:
    """Name what keeps the problem's world from being basic."""
    found = conditions_of(problem).keys() & _SPECIAL
    if cells_of(problem).size:
        found.add("logged")
    if problem.fresh:
        found.add("fresh")
    return found


@inlined
def _habit_applies(world: World, habits: Habits, rate: int, who: int, t: int) -> bool:
    return luck_of_round(world, t, FIRST_RATE + rate) < abs(habits.rates[rate, who])


@inlined
def _as_shown(first: int, second: int, is_swapped: int) -> tuple[int, int]:
    shift = is_swapped * (second - first)  # a branch would often be mispredicted
    return known_index(first + shift), known_index(second - shift)


@inlined
def _own_margin(world: World, habits: Habits, evaluator: int, first: int, second: int) -> float:
    """Return 2p − 1 as the evaluator sees it: logit p gains taste[first] − taste[second]."""
    margin, tastes = margin_of(world, first, second), habits.tastes
    if rarely(world.now[0]["moves"] != 0):
        margin = scored_margin(world, first, second)
    if not rarely(tastes.size > 0):
        return margin
    row = world.now[0]["slot"] % len(tastes)
    offset = tastes[row, evaluator, first] - tastes[row, evaluator, second]
    wins = (1.0 + margin) * math.exp(max(-_MOST_LOG_ODDS, min(offset, _MOST_LOG_ODDS)))
    return 2.0 * wins / (wins + (1.0 - margin)) - 1.0


@inlined
def _judge(world: World, habits: Habits, voter: Any, duel: Vote, is_swapped: int) -> float:
    """Return the outcome before any habit, for the arms in the order in which they are shown."""
    evaluator, first, second, _, t = duel[:5]
    bits = bits_of_round(world, t, LUCK)
    if has_own_model(voter):
        spread_into(habits.voter_stream, bits)
        first, second = _as_shown(first, second, is_swapped)
        p = 0.5 + 0.5 * _own_margin(world, habits, evaluator, first, second)
        eta = world.reliability[evaluator]
        return own_vote(voter, p, eta, evaluator, first, second, t, habits.voter_stream)
    luck, outcome = as_share(bits), -1.0
    if rarely(habits.logged.size > 0):
        outcome = logged_vote(habits.logged, world.gaps.size, evaluator, first, second, luck)
    if outcome < 0.0:
        margin = _own_margin(world, habits, evaluator, first, second)
        outcome = model_vote(world, evaluator, margin, luck)
    return abs(is_swapped - outcome)


@inlined
def _answer(world: World, habits: Habits, voter: Any, duel: Vote, is_swapped: int) -> float:
    """Pay for a duel of two different arms, and return the share of the arm that is shown first."""
    now, t = world.now[0], duel.round
    who = known_index(duel.evaluator if habits.rates.shape[1] > 1 else 0)
    now["cost"] += habits.rates[_COST, who]
    outcome = _judge(world, habits, voter, duel, is_swapped)
    if has_own_model(voter) and outcome == NO_VOTE:
        return outcome
    if habits.has_position_bias:
        prefers_first = habits.rates[_POSITION, who] > 0.0
        applies = _habit_applies(world, habits, _POSITION, who, t)
        outcome = outcome * (1.0 - applies) + 1.0 * (prefers_first & applies)  # with no branch
    if not rarely(habits.has_habits):
        return outcome
    if _habit_applies(world, habits, _ABSTAIN, who, t):
        return NO_VOTE
    if _habit_applies(world, habits, _TIE, who, t):
        return 0.5
    if _habit_applies(world, habits, _FAVOURITE, who, t):
        favourite = habits.favourites[now["slot"] % len(habits.favourites), duel.evaluator]
        first, second = _as_shown(duel.first, duel.second, is_swapped)
        if favourite in (first, second):
            return 1.0 * (favourite == first)
    return outcome


@inlined
def cast_at_once(
    world: World, habits: Habits, voter: Any, evaluator: int, first: int, second: int, t: int
) -> float:
    """Put a duel to the evaluator, and return the number of votes that are now in `world.heard`."""
    vote, outcome, is_swapped = world.heard[0], NO_VOTE, 0
    duel = Vote(known_index(evaluator), known_index(first), known_index(second), outcome, t)
    if first != second:
        is_swapped = habits.shuffles & int(np.int64(bits_of_round(world, t, LUCK))) & 1
        outcome = _answer(world, habits, voter, duel, is_swapped)
    vote["first"], vote["second"] = _as_shown(first, second, is_swapped)
    vote["evaluator"], vote["outcome"], vote["round"] = evaluator, outcome, t
    return int(outcome != NO_VOTE)


@inlined
def _trace_scores(world: World, trace: Trace, row: int) -> None:
    copy_into(trace.scores[row], world.scores)
    for arm in range(trace.features.shape[1]):
        for feature in range(trace.features.shape[2]):
            trace.features[row, arm, feature] = world.features[feature, arm]


@inlined
def cast(
    world: World,
    habits: Habits,
    voter: Any,
    delayed: DelayedVotes,
    trace: Trace,
    evaluator: int,
    first: int,
    second: int,
    t: int,
) -> float:
    """Do as `cast_at_once` does, where votes are delayed or traced."""
    now, vote = world.now[0], world.heard[0]
    is_answered = cast_at_once(world, habits, voter, evaluator, first, second, t)
    vote["heard_at"] = round_due(habits.delay, t, luck_of_round(world, t, DELAY))
    if first != second or not trace.duels_only:
        if now["traced"] < trace.rows.size:
            trace.rows[now["traced"]] = vote
        now["traced"] += 1
    if now["scores_traced"] < len(trace.scores) and trace.scored_rounds[now["scores_traced"]] == t:
        _trace_scores(world, trace, now["scores_traced"])
        now["scores_traced"] += 1
    if is_answered:
        send(delayed, vote)
    count = deliver(delayed, t, world.heard)
    now["next_due"] = delayed.heap[0]["heard_at"] if delayed.waiting[0] else NEVER
    return count
