"""A fit for each value of a column, in which every part knows what the others say of who is honest.

The parts may rank the arms in opposite orders, so one fit of the whole log would not show that.
"""

from typing import NamedTuple

import numpy as np

from fastduel.fitting.procedure import fit_votes
from fastduel.fitting.request import Request
from fastduel.fitting.result import Fit
from fastduel.readers.text_file import naming
from fastduel.readers.votes.log import Votes, split_by
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import InputError, shown

_MOST_PARTS = 1000
_SURE = 5.0  # log-odds beyond which an evaluator links two parts no better


class _Part(NamedTuple):
    value: str
    votes: Votes
    evaluators: Ints  # their places in the whole log
    request: Request


def _fit_linked(parts: list[_Part], honesty: Floats) -> dict[str, Fit]:
    """Fit the best-known part, then each that its evaluators lead to, adding to `honesty`."""

    def known_of(part: _Part) -> tuple[int, float, int]:
        own = honesty[part.evaluators]
        return int(np.isinf(own).sum()), abs(own).clip(0, _SURE).sum(), len(own)

    waiting = {part.value: part for part in parts}
    fits: dict[str, Fit] = {}
    while waiting:
        part = max(waiting.values(), key=known_of)
        if fits and not honesty[part.evaluators].any():
            break
        with naming(f"where {shown(part.request.by)} is {shown(part.value)}"):
            fits[part.value], learnt = fit_votes(part.votes, part.request, honesty[part.evaluators])
        honesty[part.evaluators] += learnt
        del waiting[part.value]
    return fits


def fit_parts(votes: Votes, request: Request, by: str) -> dict[str, Fit]:
    parts, honesty = [], request.honesty_in(votes)
    fits: dict[str, Fit] = {}
    places = {name: place for place, name in enumerate(votes.evaluators)}
    for value, part in split_by(votes, by, _MOST_PARTS).items():
        evaluators = np.array([places[name] for name in part.evaluators])
        own = request.for_part(votes, evaluators)
        if own.anchor is not None and own.anchor not in part.arms:
            raise InputError(
                f"the anchor {shown(own.anchor)} has no votes where {shown(by)} is {shown(value)}; "
                "choose an arm that every part has"
            )
        parts.append(_Part(value, part, evaluators, own))
    while waiting := [part for part in parts if part.value not in fits]:
        before = honesty.copy()
        linked = _fit_linked(waiting, honesty)
        reached = np.unique(
            np.concatenate([one.evaluators for one in waiting if one.value in linked])
        )
        if not before[reached].any() and np.tanh(honesty[reached] / 2).sum() < -1:
            # The first part's majority proves to be a minority of all, so it was upside down.
            honesty[reached] *= -1
            linked = _fit_linked([one for one in waiting if one.value in linked], honesty)
        fits |= linked
    return {part.value: fits[part.value] for part in parts}
