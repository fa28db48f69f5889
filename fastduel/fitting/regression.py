"""The likeliest parameters, when the reliabilities are given.

Evaluator m's vote has the mean lead w[m]·q, where q = tanh(x/2) and x is the predictor's. With
w = 1 this is a logistic regression, which is plain Bradley-Terry.
"""

from typing import Any, NamedTuple

import numpy as np

from fastduel.fitting.design import Design
from fastduel.fitting.predictor import Curvature, Predictor
from fastduel.support.arrays import Floats


class Mode(NamedTuple):
    point: Floats
    converged: bool
    log_posterior: float


class Tally(NamedTuple):
    """The number of votes at each of a predictor's places, and their total lead."""

    votes: Floats
    leads: Floats


def tally_of(predictor: Predictor, design: Design) -> Tally:
    return Tally(predictor.by_place(design.weight), predictor.by_place(design.weight * design.lead))


def slopes_and_information(q: Floats, w: Any, leads: Any, votes: Any = 1) -> tuple[Floats, Floats]:
    """Return the log likelihood's slope in x, and its Fisher information."""
    gain, variance = w * (1 - q**2) / 2, 1 - (w * q) ** 2
    return gain * (leads - votes * w * q) / variance, votes * gain**2 / variance


def _find_mode(
    predictor: Predictor, tally: Tally, place: Any, w: Any, start: Floats | None, iterations: int
) -> Mode:
    """Climb by Fisher scoring, with step halving. `place` is None if the tally is by place."""
    votes, leads = tally

    def margins(point: Floats) -> Floats:
        return predictor.margins(point) if place is None else predictor.margins(point)[place]

    def log_posterior(point: Floats, q: Floats) -> float:
        fit = (votes + leads) @ np.log1p(w * q) + (votes - leads) @ np.log1p(-w * q)
        return fit / 2 + predictor.log_prior(point)[0]

    point = predictor.prior_mean if start is None else start
    q = margins(point)
    value = log_posterior(point, q)
    for _ in range(iterations):
        slope, information = slopes_and_information(q, w, leads, votes)
        if place is not None:
            slope, information = predictor.by_place(slope), predictor.by_place(information)
        force = predictor.matrix.T @ slope + predictor.log_prior(point)[1]
        curvature = Curvature(predictor, information)
        step = curvature.lift(curvature.project(force))
        if force @ step < 1e-9:
            return Mode(point + step, True, value)
        least = value - 1e-12 * (1 + abs(value))
        while (value := log_posterior(point + step, q := margins(point + step))) < least:
            step /= 2
        point = point + step
    return Mode(point, False, value)


def plain_mode(
    predictor: Predictor, tally: Tally, start: Floats | None = None, iterations: int = 100
) -> Mode:
    return _find_mode(predictor, tally, None, 1.0, start, iterations)


def mode_given(predictor: Predictor, design: Design, weights: Floats, iterations: int) -> Mode:
    """Find the mode when each evaluator has the given w."""
    if np.ptp(weights) == 0:  # then the rows of one place can be merged
        tally = tally_of(predictor, design)
        return _find_mode(predictor, tally, None, weights[0], None, iterations)
    rows = Tally(design.weight, design.weight * design.lead)
    return _find_mode(predictor, rows, predictor.place, weights[design.evaluator], None, iterations)
