"""From a fitted model to a plan: is the winner known, and if not, which votes would tell?

An arm beats the leader by more than ε where its lead in log-odds is above about 4ε. As in bs-find,
the question is settled when the chances of that add up to less than δ. Only half of ε is spent on
this test, since it is made after every batch, and since a careless crowd hides part of each gap.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from fastduel.engine.progress import ProgressBar, compile_notices, is_watched
from fastduel.fitting.buying import Buyer
from fastduel.fitting.model import Model
from fastduel.fitting.plan import BUY, DECIDED, DRAW, UNCLEAR, VotePlan, pair_table
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import shown

WORLDS = 200
MOST_CONTENDERS, MOST_VOTES = 200, 1_000_000
_FULL_SIZE = 60  # with more contenders, fewer worlds are played
_LEAST_BATCH, _BATCH_SHARE = 20, 0.5  # the latter of the median need
_NEGLIGIBLE = 0.01  # of δ: the chances of the arms that are left out, in all
_APART = 2.0  # the variance of each group's level, where no vote links the groups
_SPENT = 0.5  # of ε
_MOST_NAMED = 5


class _Field(NamedTuple):
    """The arms that may be the best, the leader first."""

    arms: Ints
    scores: Floats
    covariance: Floats

    def upsets(self, margin: float) -> Floats:
        """Return each arm's chance of leading the first by more than this in log-odds."""
        own = self.covariance.diagonal()
        spread = np.sqrt(np.maximum(own[1:] + own[0] - 2 * self.covariance[0, 1:], 1e-300))
        return np.append(0, ndtr((self.scores[1:] - self.scores[0] - margin) / spread))

    def is_settled(self, epsilon: float, delta: float) -> bool:
        return bool(self.upsets(4 * _SPENT * epsilon).sum() < delta)

    def only(self, kept: Ints) -> "_Field":
        return _Field(self.arms[kept], self.scores[kept], self.covariance[np.ix_(kept, kept)])


def _contenders(model: Model, delta: float) -> _Field:
    """Return them with the covariance that leaves the most doubt about the leader."""
    count = len(model.arms)
    leader = np.where(model.group == 0, model.scores, -np.inf).argmax()
    order = np.append(leader, np.delete(np.arange(count), leader))
    # With one group this only moves all arms alike, which keeps the covariance invertible.
    levels = _APART * (model.group[:, None] == model.group) + 1e-9 * np.eye(count)
    fields = [
        _Field(np.arange(count), model.scores, one[:count, :count] + levels).only(order)
        for one in model.uncertainty.covariances
    ]
    field = max(fields, key=lambda one: one.upsets(0).sum())
    rivals = 1 + np.argsort(field.upsets(0)[1:], kind="stable")
    is_negligible = np.cumsum(field.upsets(0)[rivals[:-1]]) < _NEGLIGIBLE * delta
    return field.only(np.append(0, rivals[is_negligible.sum() :][::-1]))


def _listed(names: list[str]) -> str:
    words = [shown(name) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        words.append(f"{len(names) - _MOST_NAMED:,} more")
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def _obstacle(model: Model, field: _Field, can_stop: bool) -> str | None:
    """Say why buying votes on the leaders is not the next step, if it is not."""
    outlook = model.outlook
    if model.has_revotes:
        return (
            "some votes may have been corrected. Read the log with unique= (--unique) to keep the "
            "last ones, or with unique=False (--no-unique) if all count."
        )
    if model.depends_on:
        columns = _listed(list(model.depends_on))
        return f"the leader depends on {columns}. Choose the rows that matter, and plan for those."
    if outlook.may_be_reversed and (can_stop or not outlook.trusted.any()):
        return (
            "the ranking may be upside down. Have a trusted evaluator judge a few pairs of a high "
            "arm and a low one, and plan again."
        )
    if model.has_misfit:
        return (
            "one score for each arm does not fit, and more votes will not mend that. Keep only the "
            "votes between the two leaders, with where= (--where), and plan for those."
        )
    if not can_stop and len(field.arms) > MOST_CONTENDERS:
        return (
            f"{len(field.arms):,} arms may be the best, and a plan covers {MOST_CONTENDERS}. "
            f"Collect more votes on all of them, and plan again."
        )
    return None


def _promise(arm: str, epsilon: float, delta: float) -> str:
    return (
        f"{100 - 100 * delta:g}% sure that no arm beats {arm} in more than "
        f"{50 + 100 * epsilon:g}% of votes"
    )


def _settled(model: Model, field: _Field, epsilon: float, delta: float) -> VotePlan:
    first, rivals = field.arms[0], field.arms[1:]
    leader, is_best = model.arms[first], field.upsets(0).sum() < delta
    promise = f"it is at least {_promise(shown(leader), epsilon, delta)}"
    close = [model.arms[arm] for arm in field.arms[field.scores > field.scores[0] - 4 * epsilon]]
    if len(close) > 1 and not is_best:
        advice = (
            f"It is a draw between {_listed(close)}. Buy no more votes.",
            f"{shown(leader)} is a safe choice: {promise}. A smaller epsilon asks for more.",
        )
        return VotePlan(DRAW, leader, advice)
    decided = f"The winner is decided: {shown(leader)}. Buy no more votes."
    # The fit calls a lead sure by its 95% interval, which asks for more than δ = 0.05 does.
    if is_best and all(model.difference(first, rival)[1] > 0 for rival in rivals):
        return VotePlan(DECIDED, leader, (decided,))
    return VotePlan(DECIDED, leader, (decided, f"It may have an equal, but {promise}."))


def _batch(model: Model, field: _Field, shares: Floats, size: int) -> pa.Table:
    """Share out `size` votes among the pairs, by largest remainders."""
    exact = size * shares / shares.sum()
    votes = exact.astype(np.int64)
    votes[np.argsort(votes - exact, kind="stable")[: size - votes.sum()]] += 1
    order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
    second, first = (field.arms[one[order]] for one in np.tril_indices(len(field.arms), -1))
    names = np.array(model.arms, object)
    return pair_table(names[first], names[second], votes[order].tolist())


def _simulate(
    field: _Field, worth: float, epsilon: float, delta: float
) -> tuple[Ints, int, Floats]:
    """Return the range and median of the votes needed, the batch's size, and its pairs' shares."""
    # Where ties make a vote worth more than a perfect one that never ties, fewer are needed.
    buyer = Buyer(field.scores, field.covariance, np.sqrt(min(worth, 1)), epsilon, delta)
    each, most = max(worth, 1), int(MOST_VOTES * max(worth, 1)) + 1
    worlds = int(WORLDS * np.clip(_FULL_SIZE / len(field.arms), 0.25, 1))
    bar, needs, shares = ProgressBar(1.5 * worlds, is_watched()), [], np.zeros(1)
    try:
        for votes, _ in buyer.searches(worlds, most):
            needs.append(votes / each)
            bar.update(len(needs))
        size = max(_LEAST_BATCH, round(_BATCH_SHARE * np.median(needs)))
        for world, (_, by_pair) in enumerate(buyer.searches(worlds, int(size * each))):
            shares = shares + by_pair
            bar.update(worlds + world / 2)
    finally:
        bar.close()
    found = np.quantile(needs, [0.05, 0.5, 0.95]).clip(size, MOST_VOTES)
    return found.round().astype(np.int64), size, shares


def _about(votes: int) -> str:
    return f"over {MOST_VOTES:,}" if votes >= MOST_VOTES else f"{float(f'{votes:.2g}'):,.0f}"


def _conditions(model: Model, trusted: list[str]) -> Iterator[str]:
    if trusted:
        yield f"They must come from {_listed(trusted)}, since the trusted votes define the target."
    elif model.outlook.has_tastes:
        yield "Evaluators differ in taste, so spread the votes over new ones."
    if (cluster := model.outlook.cluster) is not None:
        yield f"Votes with the same {shown(cluster)} share errors, so spread them over new ones."


def is_settled(model: Model, epsilon: float, delta: float) -> bool:
    return _contenders(model, delta).is_settled(epsilon, delta)


def make_plan(model: Model, epsilon: float, delta: float) -> VotePlan:
    field = _contenders(model, delta)
    leader, can_stop = model.arms[field.arms[0]], field.is_settled(epsilon, delta)
    if obstacle := _obstacle(model, field, can_stop):
        return VotePlan(UNCLEAR, leader, (f"There is no plan yet: {obstacle}",), None, None, None)
    if can_stop:
        return _settled(model, field, epsilon, delta)
    with compile_notices(is_watched()):
        needs, size, shares = _simulate(
            field, max(model.outlook.worth, 1e-4), _SPENT * epsilon, delta
        )
    low, votes, high = needs.tolist()
    trusted = [model.evaluators[place] for place in np.flatnonzero(model.outlook.trusted)]
    amount = f"About {_about(votes)}" if votes < MOST_VOTES else _about(votes).capitalize()
    advice = (
        f"{amount} more votes are needed (90% range: {_about(low)} to {_about(high)}).",
        f"It will then be {_promise('the winner', epsilon, delta)}.",
        *_conditions(model, trusted),
        f"Buy these {size:,} first, with the sides shuffled, and then plan again.",
    )
    pairs = _batch(model, field, shares, size)
    return VotePlan(BUY, leader, advice, votes, low, high, pairs, tuple(trusted))
