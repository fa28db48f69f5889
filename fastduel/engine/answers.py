"""The columns of a policy that can stop: whether it has, when, and if its answer is right."""

import math

from fastduel.kernels.calls import Calls
from fastduel.kernels.jit import inlined
from fastduel.policies.stopping import GOALS, Goal, Verdict, has_stopped
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.world.state import World, margin_of, settle

STOPPING_COLUMNS = ("stopped", "stopped_at", "votes_to_stop", "wrong_answer")
_BEST, _UNBEATEN = GOALS.index("best"), GOALS.index("unbeaten")
_ROUNDING = 1e-12


@inlined
def _is_wrong(world: World, order: Ints, goal: Goal, borda: Floats) -> bool:
    if goal.kind == _BEST:
        return world.gaps[order[0]] > 0.0
    wrong, slack = False, goal.epsilon + _ROUNDING
    if goal.kind == _UNBEATEN:
        for arm in order[1:]:
            wrong |= 0.5 * margin_of(world, arm, order[0]) > slack
        return wrong
    for arm in order:
        borda[arm] = 0.0
        for other in order:
            if other != arm:
                borda[arm] += 0.5 * margin_of(world, arm, other) / (order.size - 1)
    for place in range(goal.top):
        for later in order[place + 1 if goal.ranks else goal.top :]:
            wrong |= borda[later] - borda[order[place]] > slack
    return wrong


@inlined
def judge_answer(world: World, verdict: Verdict, goal: Goal, borda: Floats) -> None:
    settle(world)
    verdict.is_wrong[0] = _is_wrong(world, verdict.order, goal, borda)


@inlined
def stopping_column(verdict: Verdict, column: int) -> float:
    """Return one of `STOPPING_COLUMNS`. All but the first are null until the policy stops."""
    if not has_stopped(verdict):
        return 0.0 if column == 0 else math.nan
    counts = verdict.counts[0]
    return (1.0, counts["stopped_at"], counts["votes_heard"], verdict.is_wrong[0])[column]


def prepare_stopping(
    columns: Ints, judge: Ints, world: World, verdict: Verdict, goal: Goal, calls: Calls
) -> None:
    """Prepare the calls for the columns, and the one that judges the answer."""
    calls.prepare(judge, judge_answer, world, verdict, goal, buffer(verdict.order.size))
    for column, handle in enumerate(columns):
        calls.prepare(handle, stopping_column, verdict, column)
