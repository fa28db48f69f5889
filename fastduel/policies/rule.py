"""What a selection rule must do, and the recommendations that rules share.

A rule's state is a NamedTuple. Whatever it derives from the estimates is a cache: `reset_rule`
leaves it stale, and rebuilding it draws no random number.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import FOR_HIGH, Estimates, sum_by_arm
from fastduel.kernels.choice import pick_other
from fastduel.kernels.jit import inlined, is_implemented, method
from fastduel.kernels.lanes import (
    LANES,
    add,
    if_greater,
    load,
    multiply,
    padded,
    rarely,
    splat,
    store,
)
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import smaller
from fastduel.kernels.vote import Vote
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.checks import flag
from fastduel.support.settings import Setting, real_number
from fastduel.support.sizes import Sizes
from fastduel.user_code.source import SourceHash

CAP = Setting(
    "cap",
    1.0,
    real_number(0.5, 1000, above=True),
    "the most that an upper confidence bound may be; > 0.5",
)
SKIP = Setting(
    "skip",
    True,
    flag,
    "skip idle rounds; false plays each one, with the same distribution",
    takes=bool,
)


@dataclass(frozen=True)
class Rule:
    """What a rule's file declares, as `RULE`."""

    build: Callable[[Sizes, Mapping[str, Any], Any], Any]  # a state, given the estimator's too
    options: tuple[Setting, ...] = ()
    # The arrays that counting the votes again would not bring back, which an agent saves.
    # Integers in them are arms.
    saved: tuple[str, ...] = ()
    nanoseconds: tuple[float, float] = (0, 20)  # roughly, for a round and for each arm in it
    duels: tuple[float, float] = (1, 0)  # if it skips: how its duels grow; see engine/timing.py
    reads_evidence: bool = False
    # It follows estimates that fade: it drops no arm for good, and steers by no counts of its own.
    forgets: bool = False
    needs_estimator: tuple[str, ...] = ()  # one of these
    # Refuses options that do not go together, or with this many arms.
    check: Callable[[int, Mapping[str, Any]], None] = lambda arms, options: None
    goal: str | None = None  # if it stops; see `with_stopping`
    restarts: bool = False  # when a live agent gains an arm, with the estimates that it has
    in_python: bool = False
    source: SourceHash | None = None  # of a user's code
    starts_at_random: bool = False  # so that each replicate needs a state of its own
    # `inlined` functions of (a user's state, estimates), which become columns of the results.
    records: Mapping[str, Callable[..., float]] = field(default_factory=dict)
    ask: Callable[..., float] | None = None  # its own, of (a user's state, estimates, asking)

    @property
    def keeps_counts(self) -> bool:
        """Whether a vote may leave a lasting mark on its own state, as on that of any user's."""
        return not self.forgets or self.source is not None


class Menu(NamedTuple):
    """What a rule may play in this round."""

    arms: Ints  # two or more, ascending
    penalty: Floats  # padded: 0 for those arms, −∞ for the rest
    distinct: bool  # no arm against itself


class IdleStretch(NamedTuple):
    """A moment at which a rule may be about to idle."""

    arm: int  # that it lately played against itself
    t: int  # the round that has just ended
    most: int  # rounds that may be skipped
    repeats: bool  # round t was that arm against itself, and no vote was heard in it


def new_menu(arms: int, distinct: bool = False, among: Sequence[int] | None = None) -> Menu:
    offered = np.arange(arms, dtype=np.int64) if among is None else np.array(among, np.int64)
    penalty = buffer(padded(arms))
    penalty[:] = -np.inf
    penalty[offered] = 0.0
    return Menu(offered, penalty, distinct)


@method
def reset_rule(rule: Any, estimates: Estimates, stream: Stream) -> None:
    """Start a new run."""


@method
def choose(
    rule: Any, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    """Return the two arms of round t."""
    raise NotImplementedError


@method
def count_raw(rule: Any, estimates: Estimates, vote: Vote) -> None:
    """Keep `Estimates.raw_wins`, for a rule that reads it. Recounting the votes calls this too."""


@method
def notice(rule: Any, estimates: Estimates, vote: Vote, changed: int) -> None:
    """Hear of a vote that the estimator has taken in, and of what it changed."""


@method
def notice_fading(rule: Any, estimates: Estimates, factor: float) -> None:
    """Hear that every count has been multiplied by `factor`, so that all pairs have changed."""


@method
def idle_rounds(
    rule: Any, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream
) -> int:
    """Return for how many more rounds it plays `stretch.arm` against itself, without being asked.

    The menu is the whole one. After −1, it is not asked again until an arm has met itself. Only a
    rule with the option `SKIP` is asked at all.
    """
    return -1


can_idle = is_implemented(idle_rounds)


@inlined
def last_round_below(log_round: float) -> int:
    """Return the last round whose logarithm is surely below this."""
    return int(math.exp(smaller(log_round, 30.0)) * (1.0 - 1e-13))


@inlined
def rounds_before(stretch: IdleStretch, log_round: float) -> int:
    """Count the rounds after t whose logarithm is below this, up to the most allowed."""
    return min(last_round_below(log_round) - stretch.t, stretch.most)


@method
def rate_arms(rule: Any, estimates: Estimates, merit: Floats) -> None:
    """Fill `merit`, which is padded: the recommended arm has the most. It changes no state.

    By default that is the arm that beats most others under p̂, then has the best Borda score.
    """
    rate_by_copeland(estimates, merit)


@inlined
def on_menu(menu: Menu, arm: int) -> bool:
    return menu.penalty[arm] == 0.0


@inlined
def nearest_on_menu(menu: Menu, first: int, second: int, stream: Stream) -> tuple[int, int]:
    """Replace each arm that the menu bars with a random one, for a rule that knows no menus."""
    if not rarely(menu.distinct or not on_menu(menu, first) or not on_menu(menu, second)):
        return first, second
    if not on_menu(menu, first):
        first, second = second, first
    if not on_menu(menu, first):
        first = menu.arms[below(stream, menu.arms.size)]
    if not on_menu(menu, second) or (menu.distinct and first == second):
        second = pick_other(stream, menu.arms, menu.arms.size, first)
    return first, second


@inlined
def is_match(vote: Vote, match: Ints) -> bool:
    """Say whether the vote is on these two arms, in either order. It avoids branches."""
    straight = (vote.first == match[0]) & (vote.second == match[1])
    return straight | ((vote.first == match[1]) & (vote.second == match[0]))


@inlined
def rate_by_estimates(estimates: Estimates, win_bonus: float, merit: Floats) -> None:
    """Rate each arm by Σ (2p̂ − 1), as the Borda score does, plus a bonus for each arm beaten."""
    zero, bonus, level = splat(0.0), splat(win_bonus), splat(1e-12)
    for start in range(0, estimates.margin.size, LANES):
        lead = load(estimates.margin, start)
        for side in range(FOR_HIGH + 1):
            store(estimates.shares[side], start, add(lead, if_greater(lead, level, bonus, zero)))
            lead = multiply(lead, splat(-1.0))
    sum_by_arm(estimates, merit)


@inlined
def rate_by_copeland(estimates: Estimates, merit: Floats) -> None:
    rate_by_estimates(estimates, 2.0 * estimates.arms, merit)


def rate_by_borda(rule: Any, estimates: Estimates, merit: Floats) -> None:
    rate_by_estimates(estimates, 0.0, merit)
