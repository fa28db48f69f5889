"""Copeland confidence bound (Zoghi, Karnin, Whiteson and de Rijke, NeurIPS 2015).

It keeps the arms that may be Copeland winners, and for each other arm a shortlist of those thought
to beat it. A quarter of the rounds check a shortlist. In the rest, an arm with the best optimistic
Copeland score meets the arm that is likeliest to refute it.

>>> results = fd.simulate(fd.Intransitive(5), "ccb:alpha=0.6", horizon=200, replicates=2)
"""

import math
from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates, radius_scale
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, uniform
from fastduel.kernels.scalars import larger, smaller
from fastduel.policies.accessors import preference, radius, width
from fastduel.policies.function_rule import Steps, function_rule
from fastduel.policies.rule import last_round_below
from fastduel.policies.rules.parts.picking import argmax, choice, count_set
from fastduel.support.arrays import Flags, Floats


class Ccb(NamedTuple):
    hopeful: Flags  # it may be a Copeland winner; the paper's B
    shortlist: Flags  # [i, j]: j is thought to beat i
    losses: Floats  # those of a Copeland winner
    sure: Floats  # [i, j]: 1 if p̂ − r > ½, −1 if p̂ + r < ½, else 0
    is_stale: Flags  # the lists await a review
    leading: Flags  # no arm has a larger `most`; the paper's C
    most: Floats  # by arm: how many it may beat
    least: Floats  # by arm: how many it surely beats
    values: Floats  # working space


def start(arms: int) -> Ccb:
    hopeful, leading, is_stale = np.ones(arms, bool), np.ones(arms, bool), np.ones(1, bool)
    shortlist, sure = np.zeros((arms, arms), bool), np.zeros((arms, arms))
    losses, (most, least, values) = np.full(1, float(arms)), np.zeros((3, arms))
    return Ccb(hopeful, shortlist, losses, sure, is_stale, leading, most, least, values)


@inlined
def _check_bounds(estimates: Estimates, state: Ccb, t: int) -> None:
    """Update `sure`. The lists need a review only when a bound has crossed ½."""
    scale = radius_scale(t)
    for i in range(estimates.arms):
        for j in range(i):
            lead, reach = preference(estimates, i, j) - 0.5, width(estimates, i, j) * scale
            sure = math.copysign(1.0, lead) if abs(lead) > reach else 0.0
            if sure != state.sure[i, j]:
                state.sure[i, j], state.sure[j, i], state.is_stale[0] = sure, -sure, True


@inlined
def _start_over(state: Ccb) -> None:
    state.losses[0] = state.hopeful.size
    for i in range(state.hopeful.size):
        state.hopeful[i] = True
        fill(state.shortlist[i], False)


@inlined
def _review(state: Ccb, rng: Stream) -> None:
    arms, most, least, shortlist = state.hopeful.size, state.most, state.least, state.shortlist
    is_refuted, best_most, best_least = False, 0.0, 0.0
    for i in range(arms):
        most[i], least[i] = -1.0, 0.0
        for j in range(arms):
            if state.sure[i, j] >= 0.0:
                most[i] += 1.0
            if state.sure[i, j] > 0.0:
                least[i] += 1.0
                is_refuted = is_refuted or shortlist[i, j]
        best_most, best_least = larger(most[i], best_most), larger(least[i], best_least)
    if is_refuted:
        _start_over(state)
    for i in range(arms):
        if state.hopeful[i] and most[i] < best_least:
            state.hopeful[i] = False
            if count_set(shortlist[i]) != state.losses[0] + 1.0:
                for j in range(arms):
                    shortlist[i, j] = state.sure[i, j] < 0.0
    state.is_stale[0] = count_set(state.hopeful) == 0
    if state.is_stale[0]:
        _start_over(state)
    for i in range(arms):
        state.leading[i] = most[i] == best_most
        if state.leading[i] and most[i] == least[i]:
            state.hopeful[i], state.losses[0] = True, arms - 1.0 - most[i]
            for j in range(arms):
                if j == i or count_set(shortlist[j]) <= state.losses[0]:
                    fill(shortlist[j], False)
                while count_set(shortlist[j]) > state.losses[0] + 1.0:
                    shortlist[j, choice(rng, shortlist[j])] = False


@inlined
def _open_on_shortlists(state: Ccb) -> int:
    """Count the undecided pairs on the shortlists, and leave each arm's count in `values`."""
    total = 0
    for i in range(state.hopeful.size):
        count = 0
        for j in range(state.hopeful.size):
            if state.shortlist[i, j] & (state.sure[i, j] == 0.0):  # & avoids a branch
                count += 1
        state.values[i], total = count, total + count
    return total


@inlined
def select(
    estimates: Estimates, state: Ccb, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    arms, values, shortlist = estimates.arms, state.values, state.shortlist
    _check_bounds(estimates, state, t)
    if state.is_stale[0]:
        _review(state, rng)
    if uniform(rng) < 0.25 and _open_on_shortlists(state):
        arm = choice(rng, values)
        for j in range(arms):
            values[j] = shortlist[arm, j] and state.sure[arm, j] == 0.0
        return arm, choice(rng, values)
    for i in range(arms):
        values[i] = state.leading[i] & state.hopeful[i]  # & avoids a branch
    among_hopefuls = count_set(values) > 0 and uniform(rng) < 2 / 3
    arm = choice(rng, values) if among_hopefuls else choice(rng, state.leading)
    bonus = 1e4 if uniform(rng) < 0.5 else 0.0  # which keeps to the shortlist, if it offers an arm
    for j in range(arms):
        upper = smaller(preference(estimates, j, arm) + radius(estimates, j, arm, t), 1e3)
        upper += bonus if shortlist[arm, j] else 0.0
        values[j] = -1.0 if state.sure[arm, j] < 0.0 else upper
    return arm, argmax(rng, values)


@inlined
def idle(estimates: Estimates, state: Ccb, arm: int, t: int, rng: Stream) -> float:
    """A lone leader with nothing left to check idles until some bound crosses ½."""
    if state.is_stale[0] or count_set(state.leading) > 1 or state.most[arm] > state.least[arm]:
        return -1.0
    nearest = math.inf
    for i in range(estimates.arms):
        for j in range(estimates.arms):
            if state.sure[i, j] > 0.0:
                lead = preference(estimates, i, j) - 0.5
                nearest = smaller(lead / width(estimates, i, j), nearest)
    return -1.0 if _open_on_shortlists(state) else last_round_below(nearest**2) - t


RULE = function_rule(
    Ccb,
    start,
    Steps(select, idle=idle),
    scratch=("values",),
    forgets=True,
    restarts=True,
    nanoseconds=(50, 22),
    duels=(1.5, 0.2),
)
