"""The biases that a fit corrects for: the pull to the first seat, and numeric columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from fastduel.fitting.design import Design, cells_of
from fastduel.fitting.predictor import Predictor
from fastduel.fitting.shared_errors import SharedError, shared_error
from fastduel.fitting.tastes import mean_slope, own_slopes
from fastduel.fitting.uncertainty import Uncertainty
from fastduel.readers.votes.log import Votes, differences_in
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown

FIRST_SEAT = "first seat"
_LEAST_FREE = 0.02  # the share of a column that the scores must leave unexplained
_UNEVEN = 0.9  # seats are uneven if the arms leave less than this share of them unexplained
# A pull counts at so many standard errors. With uneven seats, missing it would bias the scores.
_SHOWN, _SHOWN_IF_UNEVEN = 2.5, 1.5
_DIFFERENT = 0.005  # the p-value at which evaluators count as differing in their pulls
_MOST_SEAT_VARIANCE = 25.0


def _free_share_of_seats(design: Design) -> float:
    """Return 1 where the seating says nothing of the arms, and 0 where it follows from them."""
    pull = design.by_arm(design.by_pair(design.side))
    together = design.group == design.group[:, None]
    explained = pull @ np.linalg.solve(design.laplacian(design.by_pair()) + together, pull)
    return 1 - explained / design.weight.sum()


def _why_seats_are_unknown(votes: Votes, design: Design) -> str | None:
    for_first = np.sign(design.lead * design.side)[design.lead != 0]
    if not votes.has_sides:
        return "The log does not show which arm came first"
    if len(for_first) > 1 and not np.ptp(for_first):
        return "The winner is always written on one side"
    return None


def _evidence_of_a_pull(design: Design, residual: Floats) -> float:
    """Return the crowd's pull to a seat in standard errors, in a way that no misfit can mimic.

    Where a pair is shown in both orders, their difference counts. Beyond that, each pair's residual
    is a single observation, since the scores may simply not fit that pair.
    """
    votes = design.by_pair() + 1e-300
    mean_side, mean_residual = design.by_pair(design.side) / votes, design.by_pair(residual) / votes
    within = (design.side - mean_side[design.pair]) * (residual - mean_residual[design.pair])
    between = votes * mean_side * mean_residual
    pull, variance = design.weight @ within, design.weight @ within**2 + 1e-9
    with_between = (pull + between.sum()) ** 2 / (variance + between @ between)
    return float(np.sqrt(max(pull**2 / variance, with_between)))


def _difference_in_pulls(design: Design, pull: Floats, information: Floats) -> SharedError:
    cells = cells_of(design.evaluator, np.zeros_like(design.evaluator))
    precision = cells.members @ (design.weight * information)
    own = pull - information * (design.weight @ pull) / (precision.sum() + 1e-300)
    return shared_error(
        cells,
        design.weight,
        design.cluster,
        own,
        information,
        precision / (precision.sum() + 1e-300),
    )


class Corrections:
    """`position` is None until `look_at_seats` has decided it."""

    def __init__(
        self, votes: Votes, design: Design, covariates: Sequence[str], position: bool | None
    ) -> None:
        self.covariates, self.position = list(covariates), position
        self._columns = [
            differences_in(votes, name)[design.rows] * design.side for name in covariates
        ]
        self._has_sides, self._no_seats = votes.has_sides, _why_seats_are_unknown(votes, design)
        if position and self._no_seats:
            raise InputError(
                f"{self._no_seats}, so there is no position bias to fit; leave out position"
            )
        self._design, self._free_seats = design, _free_share_of_seats(design)
        self._are_seats_uneven = self._free_seats < _UNEVEN - 2 * design.arms / design.weight.sum()
        self.knows_seats = not self._no_seats and self._free_seats >= _LEAST_FREE
        self._was_found, self._seat_variance = False, 0.0

    def look_at_seats(self, design: Design, q: Floats) -> None:
        """Measure the pulls to a seat that are left by a fit without them, whose margins are q."""
        if self.position is False or (self.position is None and not self.knows_seats):
            self.position = False
            return
        slopes = own_slopes(design, q, mean_slope(design, q))[design.evaluator]
        residual = design.lead - np.clip(slopes * q, -1, 1)
        pull, information = design.side * residual / 2, (1 - q**2) / 4
        difference = _difference_in_pulls(design, pull, information)
        if difference.p_value < _DIFFERENT:
            self._seat_variance = min(difference.variance, _MOST_SEAT_VARIANCE)
        if self.position is None:
            needed = _SHOWN_IF_UNEVEN if self._are_seats_uneven else _SHOWN
            is_shown = _evidence_of_a_pull(design, residual) > needed
            self.position = self._was_found = bool(is_shown or self._seat_variance)

    def predictor(self, prior_variance: float | None, seats: bool = True) -> Predictor:
        if seats and self.position:
            columns = [*self._columns, self._design.side * 1.0]
            return Predictor(self._design, prior_variance, columns, self._seat_variance)
        return Predictor(self._design, prior_variance, self._columns)

    def _names(self) -> list[str]:
        return [*self.covariates, FIRST_SEAT] if self.position else self.covariates

    def tangled(self) -> list[bool]:
        """Say of each correction whether the arms and the other corrections explain its column."""
        if not self.covariates:
            return [not self.knows_seats for _ in self._names()]
        return list(self.predictor(1.0).free_shares(self._design.weight) < _LEAST_FREE)

    def table(self, effects: Floats, uncertainty: Uncertainty, unit: float) -> pa.Table:
        low, high = uncertainty.interval(
            effects, uncertainty.reach(np.diagonal)[self._design.arms :]
        )
        unknown = np.array(self.tangled(), bool)
        columns = {
            name: pa.array(unit * values, mask=unknown)
            for name, values in (("effect", effects), ("low", low), ("high", high))
        }
        return pa.table({"name": pa.array(self._names(), pa.string()), **columns})

    def notes(self) -> Iterator[str]:
        if self._no_seats:
            if self._has_sides:
                yield f"{self._no_seats}, so position bias cannot be measured."
        elif self._was_found:
            found = (
                "Evaluators differ in their pull"
                if self._seat_variance
                else "The votes show a pull"
            )
            yield (
                f"{found} to one seat, so the scores compare arms in equal seats; "
                "position=False (--no-position) turns that off."
            )
        elif not self.knows_seats and not self.position:
            yield (
                "The seating follows from the arms, so position bias cannot be measured, and any "
                "is in the scores. Show the arms in both orders."
            )
        elif self._are_seats_uneven and not self.position:
            yield (
                "Some arms stood first more often than others, so any position bias is partly in "
                "the scores; position=True (--position) corrects for it."
            )

    def cautions(self) -> Iterator[str]:
        for name, is_tangled in zip(self._names(), self.tangled(), strict=True):
            if is_tangled:
                what = "position bias" if name is FIRST_SEAT else f"the effect of {shown(name)}"
                yield (
                    f"The design cannot separate {what} from the scores or the other corrections, "
                    "so it cannot be measured. The intervals of the scores allow for that."
                )
        for name, column in zip(self.covariates, self._columns, strict=True):
            if (column * self._design.side > 0).all():
                yield (
                    f"{shown(name)} is always positive. A covariate should be the first arm's "
                    "value less the second's."
                )
