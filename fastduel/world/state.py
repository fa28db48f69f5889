"""The world as the loop sees it: who arrives, and which votes are heard."""

import math
from typing import NamedTuple

import numpy as np

from fastduel.kernels.calls import call
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index, rarely
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import as_share, bits_at
from fastduel.kernels.vote import Vote
from fastduel.support.arrays import Floats, Ints, Record, record
from fastduel.support.checks import MAX_HORIZON
from fastduel.world.arrival_table import ArrivalTable, arrive

ENTER, CAST, MOVE, SETTLE, SHOW = range(5)  # a phase's prepared calls
# Rows of `World.plays`: how often an arm was the better of the two, and how often the worse.
BETTER, WORSE = range(2)
# Each round has 16 places in the replicate's stream, so that all policies meet the same luck.
LUCK, DELAY, FIRST_RATE = range(3)
# A good congruential multiplier, which gets the arrival from the luck's bits with no second hash.
_SECOND_DRAW = np.uint64(0xD1342543DE82EF95)
NEVER = MAX_HORIZON + 1


class World(NamedTuple):
    """Its arrays are those of the current replicate and phase.

    Call `settle` before reading `margins`, `gaps` or the regret, since the world may be moving.
    """

    now: Record
    margins: Floats  # 2p − 1 in `pair_index` order, padded, with a spare place for self-duels
    gaps: Floats
    scores: Floats  # of the arms in this round; NaN unless they have features, move, or have moved
    reliability: Floats
    cost: Floats  # of each evaluator; the estimates share it
    budget: float  # infinite if there is none
    plays: Ints  # whole numbers, so that regret does not depend on how the rounds were grouped
    arrivals: ArrivalTable
    is_basic: bool  # every duel gets one vote from the basic model, at once, and none is traced
    calls: Ints  # [phase, one of its prepared calls]
    heard: Record  # the votes that CAST delivered in this round
    starts: Ints  # each phase's first round
    features: Floats  # [feature, arm], padded; the estimates share it
    theta: Floats


def new_now() -> Record:
    """Allocate `World.now`."""
    return record(
        slot=int,
        key=np.uint64,
        t=int,
        phase=int,
        next_phase=int,  # its first round
        next_change=int,  # the first round that needs a move or a new phase
        next_due=int,  # the first round in which a delayed vote is heard
        moves=int,  # whether this phase does
        scored_at=int,  # the round whose scores were drawn
        votes_heard=int,
        traced=int,
        scores_traced=int,
        cost=float,
        is_spent=int,
        mean_reliability=float,
        earlier_average=float,  # these two are the regret of the rounds that `plays` does not hold
        earlier_weak=float,
    )


@inlined
def bits_of_round(world: World, t: int, place: int) -> np.uint64:
    return bits_at(world.now[0]["key"], 16 * t + place)


@inlined
def luck_of_round(world: World, t: int, place: int) -> float:
    return as_share(bits_of_round(world, t, place))


@inlined
def reset_world(world: World, slot: int) -> None:
    """Start the batch's replicate number `slot`."""
    world.now[0]["slot"], world.now[0]["phase"] = slot, 0
    call(world.calls[0, ENTER])


@inlined
def settle(world: World) -> None:
    """Bring the tables of a moving world up to the round that was last played."""
    if world.now[0]["moves"]:
        call(world.calls[world.now[0]["phase"], SETTLE])


@inlined
def show_round(world: World, t: int) -> None:
    """Put any round's features into `world.features`."""
    phase = world.now[0]["phase"]
    while world.starts[phase] > t:
        phase -= 1
    while phase + 1 < world.starts.size and world.starts[phase + 1] <= t:
        phase += 1
    call(world.calls[phase, SHOW], t)


@inlined
def begin_round(world: World, t: int) -> int:
    """Make any change that is due, a move or a new phase, and return the evaluator who arrives."""
    now = world.now[0]
    now["t"] = t
    while rarely(t >= now["next_change"]):
        change = MOVE
        if t >= now["next_phase"]:
            settle(world)
            now["phase"] += 1
            change = ENTER
        call(world.calls[now["phase"], change])
    point = as_share(bits_of_round(world, t, LUCK) * _SECOND_DRAW)
    return known_index(arrive(world.arrivals, t, point))


@inlined
def has_budget(world: World) -> bool:
    return rarely(world.budget < math.inf)


@inlined
def add_plays(world: World, first: int, second: int, rounds: int) -> None:
    # This puts the better arm first, with no branch to mispredict.
    shift = (second - first) * (world.gaps[second] < world.gaps[first])
    world.plays[BETTER, known_index(first + shift)] += rounds
    world.plays[WORSE, known_index(second - shift)] += rounds


@inlined
def regret_so_far(world: World) -> tuple[float, float]:
    """Return the average regret and the weak regret."""
    average, weak = world.now[0]["earlier_average"], world.now[0]["earlier_weak"]
    for arm in range(world.gaps.size):
        average += 0.5 * (world.plays[BETTER, arm] + world.plays[WORSE, arm]) * world.gaps[arm]
        weak += world.plays[BETTER, arm] * world.gaps[arm]
    return average, weak


@inlined
def margin_of(world: World, first: int, second: int) -> float:
    """Return 2p − 1, where p is the true chance that `first` beats `second`."""
    return world.margins[pair_index(first, second)] * (1.0 if first < second else -1.0)


@inlined
def model_vote(world: World, evaluator: int, margin: float, luck: float) -> float:
    """Return 1 with chance η·p + (1 − η)·(1 − p), and otherwise 0. The margin is 2p − 1."""
    lead = (world.reliability[evaluator] - 0.5) * margin
    return 1.0 * (luck < 0.5 + lead)


@inlined
def cast_vote(world: World, evaluator: int, first: int, second: int, t: int) -> tuple[int, Vote]:
    """Put the duel to the evaluator, and return how many votes are heard in this round.

    A basic world also returns its vote, which saves a trip through memory. Others fill `heard`.
    """
    if rarely(not world.is_basic):
        handle = world.calls[known_index(world.now[0]["phase"]), CAST]
        count, outcome = int(call(handle, evaluator, first, second, t)), 0.0
    else:
        count = int(first != second)
        margin = margin_of(world, first, second)
        outcome = model_vote(world, evaluator, margin, luck_of_round(world, t, LUCK))
    world.now[0]["votes_heard"] += count
    return count, Vote(evaluator, first, second, outcome, t)
