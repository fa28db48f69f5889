"""The biases that a fit corrects for: the pull to the first seat, and numeric columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.fitting.design import Design, Estimate
from fastduel.fitting.predictor import Predictor, seat_variance
from fastduel.fitting.scale import Doubt
from fastduel.readers.votes.log import Votes, differences_in
from fastduel.support.checks import InputError, shown

FIRST_SEAT = "first seat"
_LEAST_FREE = 0.02  # the share of a column that the scores must leave unexplained
_UNEVEN = 0.9


def free_share_of_seats(design: Design) -> float:
    """1 where the seating says nothing of the arms, and 0 where it follows from them."""
    pull, together = (
        design.by_arm(design.by_pair(design.side)),
        design.group == design.group[:, None],
    )
    explained = pull @ np.linalg.solve(design.laplacian(design.by_pair()) + together, pull)
    return 1 - explained / design.weight.sum()


def _why_seats_are_unknown(votes: Votes, design: Design) -> str | None:
    for_first = np.sign(design.lead * design.side)[design.lead != 0]
    if not votes.has_sides:
        return "The log does not show which arm came first"
    if len(for_first) > 1 and not np.ptp(for_first):
        return "The winner is always written on one side"
    return None


class Corrections:
    def __init__(self, votes: Votes, design: Design, covariates: list[str], position: bool) -> None:
        self.names, self.position = covariates + [FIRST_SEAT] * position, position
        self._columns = [
            differences_in(votes, name)[design.rows] * design.side for name in covariates
        ]
        self._columns += [design.side * 1.0] * position
        self._has_sides, self._no_seats = votes.has_sides, _why_seats_are_unknown(votes, design)
        if position and self._no_seats:
            raise InputError(
                f"{self._no_seats}, so there is no position bias to fit; leave out position"
            )
        self._free_seats = free_share_of_seats(design)
        self._by_chance = 2 * design.arms / design.weight.sum()
        self.knows_seats = not self._no_seats and self._free_seats >= _LEAST_FREE
        free = Predictor(design, 1, self._columns).free_shares() if self.names else np.ones(0)
        self._tangled = free < _LEAST_FREE
        self._one_signed = [
            name
            for name, z in zip(covariates, self._columns, strict=False)
            if (z * design.side > 0).all()
        ]

    def predictor(self, design: Design, prior_variance: float) -> Predictor:
        return Predictor(
            design, prior_variance, self._columns, seat_variance(design) if self.position else None
        )

    def table(self, estimate: Estimate, doubt: Doubt, unit: float) -> pa.Table:
        effect = unit * np.array(estimate.effects, float)
        reach = doubt.reach(np.diagonal)[len(estimate.scores) :]
        numbers = {"effect": effect, "low": effect - reach, "high": effect + reach}
        columns = {name: pa.array(values, mask=self._tangled) for name, values in numbers.items()}
        return pa.table({"name": pa.array(self.names, pa.string()), **columns})

    def notes(self) -> Iterator[str]:
        if self._no_seats and self._has_sides:
            yield f"{self._no_seats}, so position bias cannot be measured."
        elif self._no_seats or self.position:
            return
        elif not self.knows_seats:
            yield (
                "The seating follows from the arms, so position bias cannot be measured, and any "
                "is in the scores. Show the arms in both orders."
            )
        elif self._free_seats < _UNEVEN - self._by_chance:
            yield (
                "Some arms stood first more often than others, so any position bias is partly in "
                "the scores; position=True (--position) corrects for it."
            )

    def cautions(self) -> Iterator[str]:
        for name in np.array(self.names, object)[self._tangled]:
            what: Any = "position bias" if name is FIRST_SEAT else f"the effect of {shown(name)}"
            yield (
                f"The design cannot separate {what} from the scores or the other corrections, so "
                "it cannot be measured. The intervals of the scores allow for that."
            )
        for name in self._one_signed:
            yield (
                f"{shown(name)} is always positive. A covariate should be the first arm's value "
                "less the second's."
            )
