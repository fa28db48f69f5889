"""Modified beat the winner (Peköz, Ross and Zhang, 2020).

A challenger, drawn in proportion to score, duels the host until one has as many wins as the host's
score. The winner gains 1 and hosts; the loser drops 1, to no less than 1.

>>> results = fd.simulate(fd.BradleyTerry(5), "mbtw", horizon=200, replicates=2)
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import copy_into, fill
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.random import Stream, below, uniform
from fastduel.kernels.scalars import larger
from fastduel.policies.rule import (
    Menu,
    Rule,
    Vote,
    choose,
    is_match,
    notice,
    on_menu,
    rate_arms,
    reset_rule,
)
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.sizes import Sizes

_HOST, _CHALLENGER = range(2)  # the places of `Mbtw.match` and `Mbtw.wins`


class Mbtw(NamedTuple):
    scores: Floats
    match: Ints  # the host, and the challenger or −1
    wins: Floats  # theirs in this match


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Mbtw:
    return Mbtw(buffer(sizes.arms), buffer(2, np.int64), buffer(2))


@inlined
def _draw_by_score(scores: Floats, menu: Menu, barred: int, stream: Stream) -> int:
    left, chosen = 0.0, -1
    for arm in menu.arms:
        if arm != barred:
            left += scores[arm]
    left *= uniform(stream)
    for arm in menu.arms:
        if arm != barred:
            chosen = arm
            left -= scores[arm]
            if left < 0.0:
                break
    return chosen


@implements(reset_rule, Mbtw)
def _reset(rule: Mbtw, estimates: Estimates, stream: Stream) -> None:
    fill(rule.scores, 1.0)
    fill(rule.wins, 0.0)
    rule.match[_HOST], rule.match[_CHALLENGER] = below(stream, estimates.arms), -1


@implements(choose, Mbtw)
def _choose(
    rule: Mbtw, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    host, challenger = rule.match[_HOST], rule.match[_CHALLENGER]
    # When the menu bars the match, this is a side duel and the match waits.
    first = host if on_menu(menu, host) else _draw_by_score(rule.scores, menu, -1, stream)
    if first == host and challenger >= 0 and on_menu(menu, challenger):
        return host, challenger
    second = _draw_by_score(rule.scores, menu, first, stream)
    if first == host and challenger < 0:
        rule.match[_CHALLENGER] = second
    return first, second


@implements(notice, Mbtw)
def _notice(rule: Mbtw, estimates: Estimates, vote: Vote, changed: int) -> None:
    match, wins, scores = rule.match, rule.wins, rule.scores
    if not is_match(vote, match):
        return
    for_host = vote.outcome if vote.first == match[_HOST] else 1.0 - vote.outcome
    wins[_HOST] += for_host
    wins[_CHALLENGER] += 1.0 - for_host
    is_level = wins[_HOST] == wins[_CHALLENGER]  # ties can bring both to the target; they play on
    if larger(wins[_HOST], wins[_CHALLENGER]) >= scores[match[_HOST]] and not is_level:
        ahead = _HOST if wins[_HOST] > wins[_CHALLENGER] else _CHALLENGER
        winner, loser = match[ahead], match[1 - ahead]
        scores[winner] += 1.0
        scores[loser] = larger(scores[loser] - 1.0, 1.0)
        match[_HOST], match[_CHALLENGER] = winner, -1
        wins[_HOST] = wins[_CHALLENGER] = 0.0


@implements(rate_arms, Mbtw)
def _rate(rule: Mbtw, estimates: Estimates, merit: Floats) -> None:
    copy_into(merit, rule.scores)


RULE = Rule(_build, saved=("scores", "match", "wins"), nanoseconds=(20, 0))
