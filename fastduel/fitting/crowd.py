"""Who is reliable: the parameters and the evaluators' w, learnt together from decisive votes.

Votes show only w·q, so they cannot tell a crowd that is careless throughout from closer arms.
Evaluators therefore all count as perfect, unless they are shown to differ. If they do, the
parameters maximise the posterior with every w integrated out, under a prior learnt from the crowd.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from fastduel.fitting.design import Design, cells_of
from fastduel.fitting.likelihoods import FLAT, GRID, Likelihoods, chance_below, tempering_for_grid
from fastduel.fitting.predictor import Curvature, Predictor
from fastduel.fitting.regression import Tally, plain_mode, slopes_and_information, tally_of
from fastduel.fitting.shared_errors import SharedError, shared_error
from fastduel.fitting.tastes import Tastes, own_slopes
from fastduel.support.arrays import Flags, Floats

_TOLERANCE = 2e-3  # the search ends when its next step is this small, in standard errors
_DIFFERENT = 0.02  # the p-value at which evaluators count as differing
_SURELY_HOSTILE = 0.005  # the same for one of them, before it is shared among all
_UNCHECKED = 0.05  # of an evaluator's votes
LARGE_GROUP = 0.15  # of the evaluators, and of the votes
# Standard deviations of the scale's logarithm.
_PROBE, _MOST_SCALE_DOUBT, _MOST_HIDDEN_CARELESSNESS = 0.15, 0.2, 0.08


class Crowd(NamedTuple):
    point: Floats
    likelihoods: Likelihoods
    shares: Floats  # the learnt prior on w
    weights: Floats  # each evaluator's w, as the fit uses it
    is_alike: bool  # whether all count as perfect
    converged: bool
    scale_doubt: tuple[float, float]  # how far the scale's logarithm may be too large, or too small


class _Posterior:
    """The log posterior of the parameters. It keeps what it found at the last point."""

    def __init__(
        self, predictor: Predictor, design: Design, tastes: Tastes, honest: Flags, start: Floats
    ) -> None:
        self.predictor, self.design = predictor, design
        self._honest, self._dissenters = honest, tastes.dissenters
        for_grid = tempering_for_grid(design, predictor.row_margins(start))
        self.tempering = np.maximum(tastes.inflation, for_grid)
        self.shares: Floats = None  # type: ignore[assignment]

    def value(self, point: Floats) -> float:
        margins = self.predictor.margins(point)
        self.likelihoods = Likelihoods(self.design, self.predictor.place, margins, self.tempering)
        self.likelihoods.restrict(self._honest, 0)
        self.likelihoods.restrict(self._dissenters, 1)
        self.shares, evidence = self.likelihoods.learn_shares(self.shares)
        return evidence + self.predictor.log_prior(point)[0]

    def gradient(self, point: Floats) -> Floats:
        """Return the gradient at the point that `value` was last given."""
        mass = self.likelihoods.posterior(self.shares) / self.tempering[:, None]
        votes, leads = self.likelihoods.judgements(mass)
        slope = (leads - votes * self.predictor.margins(point)) / 2
        return self.predictor.matrix.T @ slope + self.predictor.log_prior(point)[1]

    def weights(self) -> Floats:
        return self.likelihoods.posterior(self.shares) @ GRID

    def information(self, point: Floats) -> Floats:
        """Return each place's information, as if every w were known."""
        design, w = self.design, self.weights()[self.design.evaluator]
        votes = design.weight / self.tempering[design.evaluator]
        each = slopes_and_information(self.predictor.row_margins(point), w, 0, votes)[1]
        return self.predictor.by_place(each)


def _climb(posterior: _Posterior, start: Floats, iterations: int) -> tuple[Floats, bool]:
    """Run L-BFGS, in coordinates where the information for known w is the identity."""
    posterior.value(start)
    curvature = Curvature(posterior.predictor, posterior.information(start))

    def loss(offset: Floats) -> tuple[float, Floats]:
        point = start + curvature.lift(offset)
        return -posterior.value(point), -curvature.project(posterior.gradient(point))

    limits = {"gtol": _TOLERANCE, "ftol": 0, "maxiter": iterations, "maxcor": 30}
    found = optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=limits)
    # Rounding in a sum over millions of votes can end the line search a little early.
    return start + curvature.lift(found.x), bool(np.abs(found.jac).max() < 10 * _TOLERANCE)


def _scale_doubt(posterior: _Posterior, point: Floats) -> tuple[float, float]:
    """Measure the doubt that unknown reliabilities add, from how the posterior falls with scale."""
    smaller, larger = (posterior.value(point * np.exp(step)) for step in (-_PROBE, _PROBE))
    peak = posterior.value(point)
    known = 1 / (posterior.information(point) @ (posterior.predictor.matrix @ point) ** 2 + 1e-9)
    variances = _PROBE**2 / (2 * np.maximum([peak - smaller, peak - larger], 1e-9)) - known
    down, up = np.sqrt(variances.clip(0, _MOST_SCALE_DOUBT**2))
    return down, up


def leading_point(predictor: Predictor, design: Design, plain: Floats) -> Floats:
    """Find roughly the ranking that most evaluators either follow or reverse."""
    point = plain
    if np.abs(plain[: design.arms]).max() < 1e-9:  # the crowd cancels exactly
        busiest = design.scaled(design.evaluator == design.counts.argmax())
        point = plain_mode(predictor, tally_of(predictor, busiest)).point
    for _ in range(4):
        q = predictor.row_margins(point)
        w = np.clip(own_slopes(design, q, centre=0), -1, 1)
        w = (w / (np.abs(w).max() + 1e-300))[design.evaluator]
        tally = Tally(
            *(predictor.by_place(design.weight * one) for one in (abs(w), w * design.lead))
        )
        point = plain_mode(predictor, tally, point, iterations=2).point
    return point


def _difference_in_slopes(
    design: Design, q: Floats, direction: Floats, tastes: Tastes, checkable: Floats
) -> SharedError:
    """Test whether the evaluators follow the ranking in `direction` to different degrees."""
    gap = (design.incidence @ direction)[design.pair]
    weight = design.weight * ~tastes.dissenters[design.evaluator]
    slope, information = slopes_and_information(q, 1.0, design.lead)
    cells = cells_of(design.evaluator, np.zeros(len(gap), np.int32))
    precision = cells.members @ (weight * information * gap**2) / tastes.inflation[cells.owner]
    leverage = np.maximum(precision / (precision.sum() + 1e-300), 1 - checkable[cells.owner])
    return shared_error(
        cells,
        weight,
        design.cluster,
        slope * gap,
        information * gap**2,
        leverage,
        tastes.inflation[cells.owner],
    )


def learn_crowd(
    predictor: Predictor,
    design: Design,
    tastes: Tastes,
    checkable: Floats,
    start: Floats | None,
    iterations: int,
) -> Crowd:
    """Learn who is reliable. `start` is where an earlier search ended, if there was one."""
    tempered = design.scaled(1 / tastes.inflation[design.evaluator])
    plain = plain_mode(predictor, tally_of(predictor, tempered), start, iterations)
    # Nothing speaks against an evaluator who cannot be checked, so they count as honest.
    honest = checkable < _UNCHECKED
    posterior = _Posterior(predictor, design, tastes, honest, plain.point)
    posterior.value(plain.point)

    direction = plain.point[: design.arms]
    if np.abs(direction).max() < 1e-9:
        direction = leading_point(predictor, design, plain.point)[: design.arms]
    q = predictor.row_margins(plain.point)
    difference = _difference_in_slopes(design, q, direction, tastes, checkable)
    hostile = chance_below(posterior.likelihoods.posterior(FLAT), 0).max()
    if difference.p_value > _DIFFERENT and hostile < 1 - _SURELY_HOSTILE / design.evaluators:
        # Carelessness too mild to show would have shrunk the scores, never stretched them.
        doubt = 0.0, min(difference.standard_error, _MOST_HIDDEN_CARELESSNESS)
        found = posterior.likelihoods, posterior.shares, np.ones(design.evaluators)
        return Crowd(plain.point, *found, True, plain.converged, doubt)

    if start is None:
        start = leading_point(predictor, tempered, plain.point)
        if np.clip(own_slopes(design, predictor.row_margins(start), centre=0), -1, 1).sum() < 0:
            start = -start
    posterior = _Posterior(predictor, design, tastes, honest, start)
    point, converged = _climb(posterior, start, iterations)
    doubt = _scale_doubt(posterior, point)
    found = posterior.likelihoods, posterior.shares, posterior.weights()
    return Crowd(point, *found, False, converged, doubt)


def reference_weight(crowd: Crowd, design: Design, large: float = LARGE_GROUP) -> float:
    """Return the |w| of the crowd's most reliable large group, whose votes set the scale."""
    if crowd.is_alike:
        return 1.0
    mass, honest = crowd.likelihoods.posterior(crowd.shares), GRID > 0
    folded = mass[:, honest] + mass[:, ~honest][:, ::-1]
    found = []
    for size in (design.counts > 0, design.counts):
        from_top = np.cumsum((size @ folded)[::-1]) / size.sum()
        found.append(GRID[::-1][np.argmax(from_top >= large)])
    return float(min(found))
