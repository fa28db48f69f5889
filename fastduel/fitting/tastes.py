"""Each evaluator's own small offsets on the arms' scores, whose variance σ² is learnt.

The offsets are never estimated one by one. They make an evaluator's votes share errors, so those
votes count for less, and the intervals widen. favourites.py has the rare large offset.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from fastduel.fitting.design import Cells, Design
from fastduel.fitting.shared_errors import (
    NOTHING_SHARED,
    SharedError,
    share_of_subject,
    shared_error,
)
from fastduel.support.arrays import Z_95, Flags, Floats

SLOPE_PRECISION = 2.0  # of the prior on an evaluator's own slope
_SHOWN = 0.05  # the p-value at which tastes count
_MATTERS = 1.05  # and the least that they must multiply the variance of the votes by
_AS_MUCH_ACROSS = 0.1  # of the variance along the ranking, for that to be a matter of taste
_OPPOSED = 0.4  # an evaluator whose slope is below this share of the crowd's best may dissent
_SURE_OF_DISSENT = 4.0  # in standard errors
_LEAST_DISSENT = 0.1  # the mean lead on a typical arm that their own ranking adds


class Tastes(NamedTuple):
    variance: float
    inflation: Floats  # how many times it multiplies the variance of each evaluator's evidence
    dissenters: Flags

    def is_like(self, other: "Tastes") -> bool:
        is_same = np.array_equal(self.dissenters, other.dissenters)
        return is_same and np.allclose(self.inflation, other.inflation, rtol=0.15)


class Dissent(NamedTuple):
    members: Flags
    liked: int  # the arm that they like most beyond the others
    disliked: int


def no_tastes(design: Design) -> Tastes:
    return Tastes(0.0, np.ones(design.evaluators), np.zeros(design.evaluators, bool))


def mean_slope(design: Design, q: Floats) -> float:
    return float(design.weight @ (design.lead * q) / (design.weight @ q**2 + 1e-300))


def own_slopes(
    design: Design, q: Floats, centre: float, precision: float = SLOPE_PRECISION
) -> Floats:
    """Regress each evaluator's leads on the margins q, with a ridge towards `centre`."""
    agreement, squares = design.by_evaluator(design.lead * q), design.by_evaluator(q**2)
    return (agreement + precision * centre) / (squares + precision)


def _products_from_slopes(design: Design, q: Floats, residual: Floats) -> Floats:
    """Return what an error in each evaluator's slope adds to the products in each of their cells.

    It gives any two of their votes E[r₁·r₂] = κ·q₁·q₂, and all their pairs of votes show κ.
    """
    cells, weight = design.arm_cells, design.weight
    with_itself = np.minimum(weight, 1)

    def over_pairs(values: Floats) -> Floats:
        return design.by_evaluator(values) ** 2 - design.by_evaluator(with_itself * values**2)

    kappa = over_pairs(residual * q) / (over_pairs(q**2) + 1e-9)
    in_cell = (cells.signed @ (weight * q)) ** 2 - cells.members @ (weight * with_itself * q**2)
    return kappa[cells.owner] * in_cell


def shared_by_arm(design: Design, cells: Cells, q: Floats) -> SharedError:
    """Measure the offsets that the owners of these cells have on each arm.

    What an evaluator's own slope explains is no offset, so spammers and attackers have none.
    """
    slopes = own_slopes(design, q, mean_slope(design, q))[design.evaluator]
    residual, information = (design.lead - np.clip(slopes * q, -1, 1)) / 2, (1 - q**2) / 4
    leverage = share_of_subject(cells, cells.members @ (design.weight * information))
    visible: Any = design.arms / (design.arms - 1)  # two votes on one pair share both its arms
    baseline: Any = 0.0
    if cells is design.arm_cells:
        along = (cells.signed @ (design.weight * q)) ** 2 / (cells.members @ design.weight + 1e-300)
        visible *= 1 - along / (design.by_evaluator(q**2)[cells.owner] + SLOPE_PRECISION)
        baseline = _products_from_slopes(design, q, residual)
    return shared_error(
        cells,
        design.weight,
        design.cluster,
        residual,
        information,
        leverage,
        visible=visible,
        baseline=baseline,
    )


def measure_tastes(design: Design, q: Floats) -> SharedError:
    """Measure each evaluator's offsets on the arms. With two arms, a taste is only a slope."""
    if design.arms < 3 or np.count_nonzero(design.counts) < 2:
        return NOTHING_SHARED
    return shared_by_arm(design, design.arm_cells, q)


def taste_variance(design: Design, q: Floats, found: SharedError | None = None) -> float:
    """Return σ², or 0 if the log does not show it. `found` is any earlier `measure_tastes`."""
    found = found or measure_tastes(design, q)
    if not found.variance:
        return 0.0
    inflation = inflation_by_tastes(design, q, found.variance)
    matters = np.average(inflation, weights=design.counts) > _MATTERS
    return found.variance if found.p_value < _SHOWN and matters else 0.0


def relative_error_if_tastes(
    design: Design, q: Floats, scores: Floats, found: SharedError
) -> float:
    """Return the scores' relative standard error, if what passes for reliability may be taste.

    A taste along the ranking is only a slope. With three arms or more, tastes would show in the
    other directions too, and where they do not this is 0. Otherwise the ranking is only as sure as
    the evaluators' mean slope is above zero.
    """
    agreement, squares = design.by_evaluator(design.lead * q), design.by_evaluator(q**2)
    spread = np.sum((agreement - mean_slope(design, q) * squares) ** 2)
    along = (spread - squares.sum()) / (squares @ squares + 1e-300) * np.sum(scores**2)
    across = np.inf
    if design.arms > 2:
        across = found.variance if found.p_value < _SHOWN else 0.0
        if design.arms == 3:  # the fit turns towards the tastes, and hides them
            across = found.variance + Z_95 * found.standard_error
    voters = np.count_nonzero(squares)
    if voters < 2 or along <= 0 or across < _AS_MUCH_ACROSS * along:
        return 0.0
    error = np.sqrt(spread * voters / (voters - 1)) * stdtrit(voters - 1, 0.975) / Z_95
    return float(error / max(abs(agreement.sum()), error / 10))


def inflation_by_tastes(design: Design, q: Floats, variance: float) -> Floats:
    """Return 1 + σ²·L for each evaluator, where L is the information that their votes share."""
    if not variance:
        return np.ones(design.evaluators)
    cells, information = design.arm_cells, (1 - q**2) / 4
    precision = cells.members @ (design.weight * information)
    own = cells.members @ (np.minimum(design.weight, design.weight**2) * information**2)
    shared, total = (
        np.bincount(cells.owner, one, design.evaluators) for one in (precision**2 - own, precision)
    )
    return 1 + variance * design.arms / (design.arms - 1) * shared.clip(0) / (total + 1e-300)


def tastes_of(design: Design, q: Floats, variance: float) -> Tastes:
    """Return tastes of this variance, in a crowd without dissenters."""
    inflation = inflation_by_tastes(design, q, variance)
    return no_tastes(design)._replace(variance=variance, inflation=inflation)


def find_dissent(design: Design, q: Floats) -> Dissent | None:
    """Find a minority who oppose the ranking because they share another one.

    Spammers and attackers also oppose it, but then their residuals have nothing in common.
    """
    slopes = own_slopes(design, q, 0, 1e-9)
    steadied = own_slopes(design, q, mean_slope(design, q))
    opposed = steadied < _OPPOSED * np.quantile(steadied, 0.85)
    if design.arms < 3 or np.count_nonzero(opposed) < 2:
        return None
    design = design.scaled(opposed[design.evaluator])
    cells = design.arm_cells
    votes = cells.members @ design.weight
    # Repeats in a cell share their errors, so a busy evaluator is no louder than another.
    damping = 1 / np.sqrt(votes + 1)
    residual = cells.signed @ (design.weight * (design.lead - slopes[design.evaluator] * q))
    residual, loudness = residual * damping, votes * damping

    def of_the_others(values: Floats) -> Floats:
        return np.bincount(cells.subject, values)[cells.subject] - values

    def by_evaluator(values: Floats) -> Any:
        return np.bincount(cells.owner, values, design.evaluators)

    others = of_the_others(residual)
    noise = 2 * design.arms / (design.arms - 2) * residual**2 @ of_the_others(residual**2)
    if residual @ others <= _SURE_OF_DISSENT * np.sqrt(noise) + 1e-9:
        return None
    # Picking evaluators by their slope leaves a faint pattern, which a huge crowd would show.
    if residual @ others < _LEAST_DISSENT**2 * (loudness @ of_the_others(loudness)):
        return None
    expected = loudness * others / (of_the_others(loudness) + 1e-9)
    members = opposed & (by_evaluator(residual * others) > by_evaluator(expected * others) / 2)
    liking = design.by_arm(design.by_pair((design.lead - q) * members[design.evaluator]))
    return Dissent(members, int(liking.argmax()), int(liking.argmin())) if members.any() else None
