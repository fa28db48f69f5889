"""A fitted model, which compares arms and predicts votes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastduel.readers.votes.log import Votes, differences_in
from fastduel.support.arrays import Floats, Ints

if TYPE_CHECKING:
    from fastduel.fitting.outlook import Outlook
    from fastduel.fitting.uncertainty import Uncertainty

_SUREST = 0.999  # mean lead, for an evaluator who is sharper than the scale


def places_among(names: Sequence[str], known: Sequence[str]) -> Ints:
    """Return each name's index among the known ones, or −1."""
    index = {name: place for place, name in enumerate(known)}
    return np.array([index.get(name, -1) for name in names], np.int64)


class Model(NamedTuple):
    """Its arrays are in the order of the log's names, and its scores in log-odds."""

    arms: tuple[str, ...]
    evaluators: tuple[str, ...]
    scores: Floats
    group: Ints
    unit: float  # the points that are shown for each unit of the scores
    uncertainty: "Uncertainty"
    preferences: Floats
    gains: Floats  # each evaluator's mean lead, for each unit of the margin
    covariates: dict[str, float]  # log-odds for each unit
    seats: Floats | None  # log-odds for the first seat, by evaluator
    # A fan picks their favourite outright with chance `pull`, or shuns it if that is negative.
    fans: Ints
    favourites: Ints
    pulls: Floats
    outlook: "Outlook"
    depends_on: tuple[str, ...] = ()  # the unused columns across which the leader differs
    has_misfit: bool = False  # one score for each arm does not fit
    has_revotes: bool = False  # some rows may correct others, and yet all count

    def difference(self, arm: int, other: int) -> tuple[float, float, float]:
        gap = self.scores[arm] - self.scores[other]
        low, high = self.uncertainty.interval(gap, self.uncertainty.reach_between(arm, other))
        return float(self.unit * gap), float(self.unit * low), float(self.unit * high)

    def _pull_towards(self, evaluator: Ints, arm: Ints) -> Floats:
        keys = np.append(self.fans * len(self.arms) + self.favourites, np.iinfo(np.int64).max)
        order, wanted = np.argsort(keys), evaluator * len(self.arms) + arm
        nearest = order[np.searchsorted(keys[order], wanted)]
        return np.where(keys[nearest] == wanted, np.append(self.pulls, 0)[nearest], 0)

    def predict(self, votes: Votes) -> Floats:
        # The index −1, for a name that is new, picks the value that is appended.
        arm = places_among(votes.arms, self.arms)
        who = places_among(votes.evaluators, self.evaluators)[votes.evaluator]
        first, second = arm[votes.first], arm[votes.second]
        preference = np.pad(self.preferences, (0, 1), constant_values=np.nan)[first, second]
        shift = sum(beta * differences_in(votes, name) for name, beta in self.covariates.items())
        if self.seats is not None and votes.has_sides:
            shift = shift + np.append(self.seats, self.seats.mean())[who]
        won = preference * np.exp(np.clip(shift, -500, 500))
        margin = 2 * won / (won + (1 - preference)) - 1
        lead = np.append(self.gains, self.gains.mean())[who] * margin
        lead = np.clip(lead, -np.maximum(abs(margin), _SUREST), np.maximum(abs(margin), _SUREST))
        pull = np.clip(
            self._pull_towards(who, first) - self._pull_towards(who, second), -_SUREST, _SUREST
        )
        return (1 + pull + (1 - abs(pull)) * lead) / 2
