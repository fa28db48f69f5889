"""The world as the loop sees it: who arrives, and which votes are heard."""

from typing import NamedTuple

from fastduel.kernels.calls import call
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import ARRIVALS, VOTES, Stream, uniform
from fastduel.problems.arrival_table import ArrivalTable, arrive
from fastduel.support.arrays import Floats, Ints, Record

ENTER, CAST = range(2)  # a phase's prepared calls


class World(NamedTuple):
    """`margins`, `gaps` and `reliability` are those of the current replicate and phase."""

    now: Record
    margins: Floats  # 2p − 1 in `pair_index` order, padded, with a spare place for self-duels
    gaps: Floats
    reliability: Floats
    arrivals: ArrivalTable
    streams: Stream  # a row for each purpose
    is_plain: bool  # every duel gets one vote from the basic model, at once, and none is traced
    calls: Ints  # [phase, ENTER or CAST]
    heard: Record  # the votes that CAST delivered in this round


@inlined
def reset_world(world: World, slot: int) -> None:
    """Start the batch's replicate number `slot`."""
    world.now[0]["slot"], world.now[0]["phase"] = slot, 0
    call(world.calls[0, ENTER])


@inlined
def begin_round(world: World, t: int) -> int:
    """Gives the evaluator who arrives."""
    now = world.now[0]
    now["t"] = t
    while t >= now["next_change"]:
        now["phase"] += 1
        call(world.calls[now["phase"], ENTER])
    return known_index(arrive(world.arrivals, t, world.streams[ARRIVALS]))


@inlined
def margin_of(world: World, first: int, second: int) -> float:
    return world.margins[pair_index(first, second)] * (1.0 if first < second else -1.0)


@inlined
def model_vote(world: World, evaluator: int, first: int, second: int, luck: float) -> float:
    """1 with chance η·p + (1 − η)·(1 − p), and otherwise 0."""
    return 1.0 * (
        luck < 0.5 + (world.reliability[evaluator] - 0.5) * margin_of(world, first, second)
    )


@inlined
def end_round(world: World, evaluator: int, first: int, second: int) -> tuple[int, float]:
    """The number of votes to hear, and the outcome if the world is plain."""
    if world.is_plain:
        # Drawn in every round, so that all policies have the same luck in round t.
        luck = uniform(world.streams[VOTES])
        return int(first != second), model_vote(world, evaluator, first, second, luck)
    now = world.now[0]
    now["evaluator"], now["first"], now["second"] = evaluator, first, second
    return int(call(world.calls[now["phase"], CAST])), 0.0
