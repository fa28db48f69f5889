"""Building the world of a batch of replicates from what they drew."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.calls import Calls, call, new_handles
from fastduel.kernels.filling import copy_into, fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import padded
from fastduel.kernels.pairs import by_pair
from fastduel.kernels.random import ROUNDS, new_stream, stream_key
from fastduel.problems.gaps import arm_gaps, gaps_of_scores
from fastduel.problems.linear import utilities_of
from fastduel.problems.phases import check_alike
from fastduel.problems.problem import Phase, have_drifted
from fastduel.problems.scores import scores_of
from fastduel.problems.voters import new_voter
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes
from fastduel.user_code.state import Backup, restore
from fastduel.world.arrival_table import ArrivalTable, arrival_table, copy_arrivals, room_for
from fastduel.world.casting import Trace, cast, cast_at_once, habits_of, special_conditions
from fastduel.world.delayed_votes import DelayedVotes, new_post
from fastduel.world.features import show_features, source_of
from fastduel.world.motion import Drift, Scoring, move, moves, new_scoring, update_tables
from fastduel.world.state import (
    BETTER,
    CAST,
    ENTER,
    MOVE,
    NEVER,
    SETTLE,
    SHOW,
    WORSE,
    World,
    new_now,
    regret_so_far,
)


class Stage(NamedTuple):
    """This is what a phase puts into the world. A table has a row for each replicate, or one."""

    seed: int
    replicates: Ints
    start: int
    end: int  # the next phase's first round
    moves: bool
    has_drifted: bool  # so the arms stay where they are, and the next three go unused
    margins: Floats
    gaps: Floats
    scores: Floats
    theta: Floats
    reliability: Floats
    mean_reliability: Floats
    cost: Floats
    arrivals: ArrivalTable
    changes_arrivals: bool
    voter: Backup  # empty, unless this is the voter's first phase


@inlined
def enter(world: World, stage: Stage, post: DelayedVotes) -> None:
    """Begin a phase. The first one also starts the replicate afresh."""
    now = world.now[0]
    slot, now["next_phase"], now["moves"] = now["slot"], stage.end, stage.moves
    now["next_change"] = stage.start if stage.moves else stage.end
    now["earlier_average"], now["earlier_weak"] = regret_so_far(world)
    fill(world.plays[WORSE], 0)
    fill(world.plays[BETTER], 0)
    if now["phase"] == 0:
        now["key"], now["next_due"] = stream_key(stage.seed, stage.replicates[slot], ROUNDS), NEVER
        now["t"] = now["cost"] = now["earlier_average"] = now["earlier_weak"] = post.waiting[0] = 0
        now["votes_heard"], now["is_spent"] = 0, world.budget == 0.0
        now["mean_reliability"] = stage.mean_reliability[slot % len(stage.mean_reliability)]
    if not stage.has_drifted:
        copy_into(world.margins, stage.margins[slot % len(stage.margins)])
        copy_into(world.gaps, stage.gaps[slot % len(stage.gaps)])
        copy_into(world.scores, stage.scores[slot % len(stage.scores)])
        now["scored_at"] = stage.start
    if world.theta.size:
        copy_into(world.theta, stage.theta[slot % len(stage.theta)])
        call(world.calls[now["phase"], SHOW], stage.start)
    copy_into(world.reliability, stage.reliability[slot % len(stage.reliability)])
    copy_into(world.cost, stage.cost)
    if stage.changes_arrivals:
        copy_arrivals(stage.arrivals, world.arrivals)
    restore(stage.voter)


def _gaps_of(phase: Phase, gap: str) -> Floats:
    if phase.problem.fresh:  # they are found whenever the world is settled
        return np.zeros((1, phase.problem.arms))
    if phase.problem.dimension:
        return gaps_of_scores(utilities_of(phase.features, phase.theta), gap)
    return arm_gaps(phase.preferences, gap)


def _first_scores(phase: Phase, has_drifted: bool) -> Floats:
    if phase.features.size:
        return utilities_of(phase.features, phase.theta)
    if phase.problem.drift and not has_drifted:
        return scores_of(phase.preferences)
    return np.full((1, phase.problem.arms), np.nan)


def _prepare_motion(
    phase: Phase, world: World, scoring: Scoring, calls: Calls, handles: Ints
) -> None:
    """Prepare the calls that show a phase's features and move its scores, if it has such."""
    if phase.problem.dimension:
        motion: Any = source_of(phase)
        calls.prepare(handles[SHOW], show_features, motion, world, then=(1,))
    elif phase.problem.drift:
        motion = Drift(phase.problem.drift, new_stream())
    if moves(phase.problem):
        calls.prepare(handles[MOVE], move, world, scoring, motion)
        calls.prepare(handles[SETTLE], update_tables, world, scoring)


def build_world(
    phases: list[Phase],
    sizes: Sizes,
    replicates: Ints,
    gap: str,
    calls: Calls,
    cost: Floats,
    features: Floats,
    trace: Trace,
) -> World:
    """Build a world that keeps `cost` and `features` current, and fills any `trace`."""
    problems = [phase.problem for phase in phases]
    check_alike(problems)
    tables = [arrival_table(problem.arrivals, sizes.evaluators) for problem in problems]
    changes_arrivals = len({problem.arrivals for problem in problems}) > 1
    post = new_post((problem.delay for problem in problems), sizes.votes)
    special = set().union(*map(special_conditions, problems))
    if trace.rows.size:
        special.add("trace")
    world = World(
        now=new_now(),
        margins=buffer(padded(sizes.pairs + 1)),
        gaps=buffer(sizes.arms),
        scores=buffer(sizes.arms),
        reliability=buffer(sizes.evaluators),
        cost=cost,
        budget=math.inf if problems[0].budget is None else problems[0].budget,
        arrivals=room_for(tables) if changes_arrivals else tables[0],
        plays=buffer((2, sizes.arms), np.int64),
        is_basic=not special,
        calls=new_handles(len(phases), SHOW + 1),
        heard=np.zeros_like(post.heap),
        starts=np.array([phase.start for phase in phases], np.int64),
        features=features,
        theta=buffer(sizes.dimension),
    )
    ends, voters = [*(phase.start for phase in phases[1:]), NEVER], {}
    preferences = None
    scoring, drifted = new_scoring(gap, sizes.arms), have_drifted(phases)
    for phase, end, table, has_drifted, handles in zip(
        phases, ends, tables, drifted, world.calls, strict=True
    ):
        if phase.preferences is not preferences:  # phases that keep the arms share their tables
            preferences = phase.preferences
            margins = np.ascontiguousarray(2 * by_pair(preferences) - 1)
            gaps = np.ascontiguousarray(_gaps_of(phase, gap))
        own = phase.problem.voter
        name, backup = str(own), new_voter(None, sizes).backup
        if name not in voters:
            voters[name] = new_voter(own, sizes)
            backup = voters[name].backup
        stage = Stage(
            sizes.seed,
            replicates,
            phase.start,
            end,
            moves(phase.problem),
            has_drifted,
            margins,
            gaps,
            _first_scores(phase, has_drifted),
            phase.theta,
            phase.reliability,
            phase.reliability.mean(axis=1),
            np.array(phase.problem.cost),
            table,
            changes_arrivals,
            backup,
        )
        calls.prepare(handles[ENTER], enter, world, stage, post)
        _prepare_motion(phase, world, scoring, calls, handles)
        if not world.is_basic:
            caster: Any = cast_at_once, world, habits_of(phase), voters[name]
            if special & {"delay", "trace"}:
                caster = cast, *caster[1:], post, trace
            owner = own and f"voter {own.name!r}"
            calls.prepare(handles[CAST], *caster, then=(0, 0, 1, 1), owner=owner)
    return world
