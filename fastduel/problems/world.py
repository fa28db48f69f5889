"""A batch of drawn instances as kernels read it: who arrives, and how they vote."""

from typing import NamedTuple

import numpy as np

from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index, padded
from fastduel.kernels.pairs import by_pair, pair_index
from fastduel.kernels.random import ARRIVALS, SIDES, VOTES, Stream, seed_stream, uniform
from fastduel.problems.arrival_table import ArrivalTable, arrival_table, arrive
from fastduel.problems.gaps import arm_gaps
from fastduel.problems.logged import cells_of, logged_vote
from fastduel.problems.problem import Problem, draw
from fastduel.support.arrays import Floats, Ints, Record, buffer, record
from fastduel.support.checks import MAX_HORIZON


class PhaseTables(NamedTuple):
    """[phase, slot, ...]. A slot is one replicate of the batch, or a single one serves all."""

    starts: Ints  # the first round of each phase, and then one that never comes
    margins: Floats  # 2p − 1 in `pair_index` order, padded
    gaps: Floats
    reliability: Floats
    mean_reliability: Floats  # by slot, of the first phase


class World(NamedTuple):
    """Its `margins`, `gaps` and `reliability` are those of the current replicate and phase."""

    phases: PhaseTables
    now: Record
    margins: Floats
    gaps: Floats
    reliability: Floats
    position_bias: Floats  # by evaluator, or empty
    shuffle_sides: bool
    logged: Floats  # see `logged_cells`
    arrivals: ArrivalTable
    streams: Stream  # a row for each purpose


def draw_world(problem: Problem, seed: int, replicates: Ints, gap: str) -> World:
    preferences, crowds = draw(problem, seed, replicates)
    pairs = problem.arms * (problem.arms - 1) // 2
    margins = np.zeros((1, len(preferences), padded(pairs + 1)))  # self-duels read a spare place
    margins[0, :, :pairs] = 2 * by_pair(preferences) - 1
    starts = np.array([1, *[problem.change_at] * (len(crowds) - 1), MAX_HORIZON + 1], np.int64)
    gaps, reliability = arm_gaps(preferences, gap)[None], np.stack(np.broadcast_arrays(*crowds))
    return World(
        PhaseTables(starts, margins, gaps, reliability, crowds[0].mean(axis=1)),
        record(slot=int, phase=int, next_change=int),
        buffer(margins.shape[-1]),
        buffer(problem.arms),
        buffer(problem.evaluators),
        np.array(problem.position_bias if problem.position_bias.any() else [], np.float64),
        problem.shuffle_sides,
        cells_of(problem),
        arrival_table(problem.arrivals, problem.evaluators),
        buffer((SIDES + 1, 4), np.uint64),
    )


@inlined
def _copy_row(table: Floats, phase: int, slot: int, row: Floats) -> None:
    source = table[phase % table.shape[0], slot % table.shape[1]]
    for place in range(row.size):
        row[place] = source[place]


@inlined
def _enter_phase(world: World, phase: int) -> None:
    now, phases = world.now[0], world.phases
    now["phase"], now["next_change"] = phase, phases.starts[phase + 1]
    _copy_row(phases.margins, phase, now["slot"], world.margins)
    _copy_row(phases.gaps, phase, now["slot"], world.gaps)
    _copy_row(phases.reliability, phase, now["slot"], world.reliability)


@inlined
def reset_world(world: World, slot: int, seed: int, replicate: int) -> None:
    for purpose in range(len(world.streams)):
        seed_stream(world.streams[purpose], seed, replicate, purpose)
    world.now[0]["slot"] = slot
    _enter_phase(world, 0)


@inlined
def begin_round(world: World, t: int) -> int:
    """Gives the evaluator who arrives."""
    if t >= world.now[0]["next_change"]:
        _enter_phase(world, world.now[0]["phase"] + 1)
    return known_index(arrive(world.arrivals, t, world.streams[ARRIVALS]))


@inlined
def cast_vote(world: World, evaluator: int, first: int, second: int) -> tuple[int, int, float]:
    """The arms as they were shown, and the outcome: 1 with chance η·p + (1 − η)·(1 − p)."""
    # Drawn in every round, so that all policies have the same luck in round t.
    luck, outcome = uniform(world.streams[VOTES]), -1.0
    if world.logged.size:
        outcome = logged_vote(world.logged, world.gaps.size, evaluator, first, second, luck)
    if world.logged.size == 0 or outcome < 0.0:
        margin = world.margins[pair_index(first, second)] * (1.0 if first < second else -1.0)
        outcome = 1.0 * (luck < 0.5 + (world.reliability[evaluator] - 0.5) * margin)
    if world.position_bias.size:
        if world.shuffle_sides and uniform(world.streams[SIDES]) < 0.5:
            first, second, outcome = second, first, 1.0 - outcome
        if uniform(world.streams[SIDES]) < world.position_bias[evaluator]:
            outcome = 1.0
    return first, second, outcome
