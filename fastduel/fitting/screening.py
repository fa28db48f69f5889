"""A first look at a log, in which every evaluator counts as perfect."""

from typing import NamedTuple

import numpy as np

from fastduel.fitting.crowd import leading_point
from fastduel.fitting.design import Design
from fastduel.fitting.favourites import (
    NO_FAVOURITES,
    Favourites,
    could_dominate,
    find_favourites,
    narrow_excess,
)
from fastduel.fitting.predictor import Predictor
from fastduel.fitting.regression import plain_mode, tally_of
from fastduel.fitting.tastes import Tastes, no_tastes, own_slopes, taste_variance, tastes_of
from fastduel.support.arrays import Flags, Floats, Ints

MOST_ROUNDS = 8
# If a simpler cause leaves under this share of the disagreement, it was no taste.
EXPLAINED = 0.3


class Voters(NamedTuple):
    """What is known of each evaluator before the fit."""

    trusted: Flags
    honesty: Floats  # the log-odds that they beat chance: 0 if unknown, infinite if trusted
    own_arm: Ints  # the arm that has their name, or −1
    checkable: Floats  # the share of their votes that others could contradict
    may_have_tastes: bool


class Screening(NamedTuple):
    plain: Floats  # the scores, with every vote counted alike
    favourites: Favourites
    tastes: Tastes
    design: Design  # the decisive votes, less those that are set aside
    margins: Floats  # q for each row


def _first_tastes(predictor: Predictor, design: Design, point: Floats) -> Tastes:
    q = predictor.row_margins(point)
    variance = taste_variance(design, q)
    if variance:  # honest evaluators and attackers may have cancelled out
        leading = predictor.row_margins(leading_point(predictor, design, point))
        if (rest := taste_variance(design, leading)) < EXPLAINED * variance:
            variance = rest
    return tastes_of(design, q, variance)


def screen(predictor: Predictor, design: Design, voters: Voters) -> Screening:
    """Set fans aside before any reliability is learnt, since a fan looks the most reliable of all.

    The first round assumes no small tastes, because a fan who is still counted passes for one. It
    only holds the likeliest fans back, so that there is an honest fit to compare them with.
    Records of an ordinary size wait, since a sharp evaluator's can look like a fan's on this scale.
    """
    plain = plain_mode(predictor, tally_of(predictor, design)).point
    decisive = design.scaled(design.lead != 0)
    favourites, tastes, point = NO_FAVOURITES, no_tastes(design), plain
    if not voters.may_have_tastes:
        point = plain_mode(predictor, tally_of(predictor, decisive), point).point
        q = predictor.row_margins(point)
        return Screening(plain[: design.arms], favourites, tastes, decisive, q)
    allowed = could_dominate(decisive, voters.own_arm) & ~voters.trusted[design.arm_cells.owner]
    tastes = tastes._replace(inflation=np.where(voters.trusted, 1, narrow_excess(decisive)))
    for done in range(MOST_ROUNDS):
        kept = favourites.set_aside(decisive)
        tempered = kept.scaled(1 / tastes.inflation[design.evaluator])
        point = plain_mode(predictor, tally_of(predictor, tempered), point).point
        q = predictor.row_margins(point)
        measured = _first_tastes(predictor, kept, point)
        slopes = np.clip(own_slopes(kept, q, centre=1), -1, 1)
        assumed = measured if done else tastes
        found = find_favourites(kept, q, slopes, assumed, favourites, voters.own_arm, allowed)
        is_settled = found.is_like(favourites) and measured.is_like(tastes)
        tastes = no_tastes(design) if len(found.cell) and not done else measured
        if is_settled or done == MOST_ROUNDS - 1:
            break
        favourites = found
    return Screening(plain[: design.arms], favourites, tastes, kept, q)
