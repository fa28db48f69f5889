"""How a vote comes about, where the world is not basic."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.filling import copy_into
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index
from fastduel.kernels.random import Stream, as_share, new_stream, spread_into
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


def special_features(problem: Problem) -> set[str]:
    """Name what keeps the problem's world from being basic."""
    found = conditions_of(problem).keys() & _SPECIAL
    if cells_of(problem).size:
        found.add("logged")
    return found


@inlined
def _habit_applies(world: World, habits: Habits, rate: int, who: int) -> bool:
    return luck_of_round(world, world.now[0]["t"], FIRST_RATE + rate) < abs(habits.rates[rate, who])


@inlined
def _own_margin(world: World, habits: Habits, evaluator: int, first: int, second: int) -> float:
    """Return 2p − 1 as the evaluator sees it: logit p gains taste[first] − taste[second]."""
    margin, tastes = margin_of(world, first, second), habits.tastes
    if world.now[0]["moves"]:
        margin = scored_margin(world, first, second)
    if tastes.size == 0:
        return margin
    row = world.now[0]["slot"] % len(tastes)
    offset = tastes[row, evaluator, first] - tastes[row, evaluator, second]
    wins = (1.0 + margin) * math.exp(max(-_MOST_LOG_ODDS, min(offset, _MOST_LOG_ODDS)))
    return 2.0 * wins / (wins + (1.0 - margin)) - 1.0


@inlined
def _judge(world: World, habits: Habits, voter: Any, vote: Any) -> float:
    """Put the arms into `vote` as they are shown, and return the outcome before any habit."""
    now, t = world.now[0], world.now[0]["t"]
    bits, evaluator = bits_of_round(world, t, LUCK), known_index(now["evaluator"])
    swapped = habits.shuffles & (np.int64(bits) & 1)
    shift = swapped * (now["second"] - now["first"])  # a branch would often be mispredicted
    vote["first"], vote["second"] = first, second = now["first"] + shift, now["second"] - shift
    vote["evaluator"], vote["round"] = evaluator, t
    if has_own_model(voter):
        spread_into(habits.voter_stream, bits)
        p = 0.5 + 0.5 * _own_margin(world, habits, evaluator, first, second)
        eta = world.reliability[evaluator]
        return own_vote(voter, p, eta, evaluator, first, second, t, habits.voter_stream)
    first, second, luck, outcome = now["first"], now["second"], as_share(bits), -1.0
    if habits.logged.size:
        outcome = logged_vote(habits.logged, world.gaps.size, evaluator, first, second, luck)
    if habits.logged.size == 0 or outcome < 0.0:
        margin = _own_margin(world, habits, evaluator, first, second)
        outcome = model_vote(world, evaluator, margin, luck)
    return abs(swapped - outcome)


@inlined
def _answer(world: World, habits: Habits, voter: Any, vote: Any) -> float:
    """Pay for a duel of two different arms, and return its outcome."""
    now = world.now[0]
    who = known_index(now["evaluator"] if habits.rates.shape[1] > 1 else 0)
    now["cost"] += habits.rates[_COST, who]
    outcome = _judge(world, habits, voter, vote)
    if habits.has_position_bias and outcome != NO_VOTE:
        prefers_first, applies = (
            habits.rates[_POSITION, who] > 0.0,
            _habit_applies(world, habits, _POSITION, who),
        )
        outcome = outcome * (1.0 - applies) + 1.0 * (prefers_first & applies)  # with no branch
    if not habits.has_habits or outcome == NO_VOTE:
        return outcome
    if _habit_applies(world, habits, _ABSTAIN, who):
        return NO_VOTE
    if _habit_applies(world, habits, _TIE, who):
        return 0.5
    if _habit_applies(world, habits, _FAVOURITE, who):
        favourite = habits.favourites[now["slot"] % len(habits.favourites), vote["evaluator"]]
        if favourite == vote["first"] or favourite == vote["second"]:
            return 1.0 * (favourite == vote["first"])
    return outcome


@inlined
def cast_at_once(
    world: World, habits: Habits, voter: Any, delayed: DelayedVotes, trace: Trace
) -> float:
    """Do as `cast` does, where no vote is delayed or traced."""
    now, vote = world.now[0], world.heard[0]
    if now["first"] == now["second"]:
        return 0
    vote["outcome"] = outcome = _answer(world, habits, voter, vote)
    return int(outcome != NO_VOTE)


@inlined
def cast(world: World, habits: Habits, voter: Any, delayed: DelayedVotes, trace: Trace) -> float:
    """Put this round's question, and return the number of votes that are now in `world.heard`."""
    now, vote, t = world.now[0], world.heard[0], world.now[0]["t"]
    vote["evaluator"], vote["first"], vote["second"] = now["evaluator"], now["first"], now["second"]
    is_duel = now["first"] != now["second"]
    vote["outcome"] = _answer(world, habits, voter, vote) if is_duel else NO_VOTE
    vote["round"], vote["heard_at"] = t, round_due(habits.delay, t, luck_of_round(world, t, DELAY))
    if is_duel or not trace.duels_only:
        if now["traced"] < trace.rows.size:
            trace.rows[now["traced"]] = vote
        now["traced"] += 1
    if now["scores_traced"] < len(trace.scores) and trace.scored_rounds[now["scores_traced"]] == t:
        copy_into(trace.scores[now["scores_traced"]], world.scores)
        now["scores_traced"] += 1
    if vote["outcome"] != NO_VOTE:
        send(delayed, vote)
    count = deliver(delayed, t, world.heard)
    now["next_due"] = delayed.heap[0]["heard_at"] if delayed.waiting[0] else NEVER
    return count
