"""Saying so when a policy aims at one arm, and the run's gap counts another as the best."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastduel.problems.gaps import arm_gaps, unbeaten_arms
from fastduel.problems.linear import Linear
from fastduel.problems.problem import (
    AnyProblem,
    draw,
    members,
    played_in,
    samples_of,
    sources_of,
    world_bytes,
)
from fastduel.problems.random_arms import BradleyTerry, Mallows
from fastduel.support.arrays import Floats
from fastduel.support.checks import shown

_MOST_REPLICATES, _MOST_BYTES = 100, 20_000_000  # that are drawn, for each problem
_ONE_WINNER = (BradleyTerry, Linear, Mallows)  # all the kinds of winner are the same arm


class Run(NamedTuple):
    problem: AnyProblem
    gap: str
    horizon: int
    seed: int
    replicates: int


class _Finding(NamedTuple):
    checked: int  # matrices
    differ: int  # those in which the policy may rightly end on an arm that has a gap
    lack: int  # those without the winner that it aims at
    example: str  # the two arms, in one that differs


def _matrices(run: Run) -> Iterator[tuple[Floats, Sequence[str] | None]]:
    """Yield stacks of the matrices that the first replicates play, with their arms' names."""
    family, room = members(run.problem), _MOST_BYTES
    for place, member in enumerate(family[: min(run.replicates, _MOST_REPLICATES)]):
        if room <= 0:
            return
        own = np.arange(place, min(run.replicates, _MOST_REPLICATES), len(family))
        own = own[: max(1, room // world_bytes(member))]
        room -= len(own) * world_bytes(member)
        # What a user's function draws may differ in size, and so may not stack.
        for replicates in own[:, None] if sources_of(member) else [own]:
            played, names = played_in(member, run.seed, int(replicates[0]))
            phases = [one for one in draw(played, run.seed, replicates) if one.start <= run.horizon]
            for stack in {id(one.preferences): one.preferences for one in phases}.values():
                yield stack, names


def _examine(run: Run, aim: str) -> _Finding:
    checked, differ, lack, example = 0, 0, 0, ""
    if aim == run.gap or all(type(part) in _ONE_WINNER for part in samples_of(run.problem)):
        return _Finding(checked, differ, lack, example)
    for stack, names in _matrices(run):
        aimed = unbeaten_arms(stack) if aim == "condorcet" else arm_gaps(stack, aim) == 0
        best = arm_gaps(stack, run.gap) == 0
        astray = aimed & ~best
        checked += len(stack)
        differ += int(astray.any(axis=1).sum())
        lack += int((~aimed.any(axis=1)).sum())
        if astray[0].any():
            own, other = (
                shown(names[arm]) if names else f"arm {arm}"
                for arm in (astray[0].argmax(), best[0].argmax())
            )
            example = f"That is {own}, but the {run.gap.title()} gap counts {other} as the best."
    return _Finding(checked, differ, lack, example)


def _in_words(aim: str, gap: str, labels: Sequence[str], found: Sequence[_Finding]) -> str:
    checked = sum(one.checked for one in found)
    differ, lack = sum(one.differ for one in found), sum(one.lack for one in found)
    verb = "aims" if len(labels) == 1 else "aim"
    words = [f"{', '.join(map(repr, labels))} {verb} at a {aim.title()} winner."]
    of_all = f"of the {checked:,} matrices that were checked"
    if differ and checked == 1:
        words.append(found[0].example)
    elif differ:
        words.append(f"In {differ:,} {of_all}, the {gap.title()} gap counts another arm as best.")
    if lack:
        words.append("This matrix has none." if checked == 1 else f"{lack:,} {of_all} have none.")
    cure = "A policy for Copeland winners, such as 'dts', needs none."
    if differ:  # a Condorcet winner is the Copeland winner too, whose gap every matrix has
        own = "copeland" if aim == "condorcet" and checked > 1 else aim
        cure = f"For regret and 'ends on best' by that aim, run with gap={own!r}."
    return " ".join([*words, cure])


def aim_notes(entries: Iterable[tuple[str, str | None, Run]]) -> list[str]:
    """Take policies' labels, aims and runs, and return a note for each aim that a gap defies."""
    examine = functools.cache(_examine)
    labels: dict[tuple[str, str], dict[str, None]] = {}
    # A sweep often has the same matrices at many points, and they count once.
    findings: dict[tuple[str, str], dict[_Finding, None]] = {}
    for label, aim, run in entries:
        if aim and ((found := examine(run, aim)).differ or found.lack):
            labels.setdefault((aim, run.gap), {})[label] = None
            findings.setdefault((aim, run.gap), {})[found] = None
    return [_in_words(*key, list(labels[key]), list(findings[key])) for key in labels]
