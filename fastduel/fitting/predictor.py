"""A vote's log-odds, as a line in the parameters:

    x = s[i] − s[j] + Σ β·z + side·(γ + δ[m])

z are the covariates, γ is the crowd's pull to the first seat, and δ each evaluator's own. `side` is
1 if arm i was shown first, and −1 if not. A row is one of `Design`'s.
"""

import copy
from typing import Any

import numpy as np
from scipy import linalg, sparse

from fastduel.fitting.design import Design
from fastduel.support.arrays import Flags, Floats

PRIOR_VARIANCE = 4.0
_NEARLY_ONE = 1 - 1e-12


def score_precision(design: Design, prior_variance: float | None) -> Floats:
    """Return the precision matrix of the scores' Normal prior.

    By default the prior holds together only the arms that met or share an opponent, so the ends of
    a chain a > b > c > ... may lie far apart. It is the graph Laplacian of those links, plus a pull
    on each connected group's mean. If every two arms are linked, each score just has variance 4.
    """
    if prior_variance is not None:
        return np.eye(design.arms) / prior_variance
    met = np.eye(design.arms, dtype=np.float32)
    met[design.low, design.high] = met[design.high, design.low] = 1
    near = met @ met > 0
    neighbours = near.sum(axis=1)
    links = near / np.minimum.outer(neighbours, neighbours)
    group_mean = (design.group == design.group[:, None]) / np.bincount(design.group)[design.group]
    return (np.diag(links.sum(axis=1)) - links + group_mean) / PRIOR_VARIANCE


class Predictor:
    """The parameters are s, β and γ, which are `shared`, and then any δ.

    `columns` holds each z for each row, with the side last if `seat_variance` is given; if that
    is 0 there is γ but no δ. Columns are scaled to a mean square of 1, so that one prior suits all
    units. Rows with one `place` have the same log-odds: it is their pair, unless there are columns.
    """

    def __init__(
        self,
        design: Design,
        prior_variance: float | None = None,
        columns: Any = (),
        seat_variance: float | None = None,
    ) -> None:
        rows = len(design.lead)
        self.arms, self.has_seats = design.arms, seat_variance is not None
        self.units = np.array([np.sqrt(np.mean(z**2)) or 1.0 for z in columns])
        self.shared = design.arms + len(columns)
        self.shared_prior = linalg.block_diag(
            score_precision(design, prior_variance),
            np.eye(len(columns)) / (prior_variance or PRIOR_VARIANCE),
        )
        self.own_prior = np.zeros(0)  # the precision of each δ
        self.place, blocks = design.pair, [design.incidence]
        if len(columns):
            self.place = np.arange(rows, dtype=np.int32)
            scaled = sparse.csr_array(np.column_stack(columns) / self.units)
            blocks = [design.incidence[design.pair], scaled]
        if seat_variance:
            own = design.side * 1.0, design.evaluator, np.arange(rows + 1)
            blocks.append(sparse.csr_array(own, (rows, design.evaluators)))
            self.own_prior = np.full(design.evaluators, 1 / seat_variance)
        self.matrix = sparse.hstack(blocks, format="csr")
        self.places, self.size = self.matrix.shape
        self.prior_mean = np.zeros(self.size)

    def only(self, places: Flags) -> "Predictor":
        """Return a copy for sums over just these places."""
        other = copy.copy(self)
        other.matrix, other.places = self.matrix[places], np.count_nonzero(places)
        return other

    def with_score_prior(self, mean: Floats, precision: Floats) -> "Predictor":
        other = copy.copy(self)
        other.prior_mean, other.shared_prior = self.prior_mean.copy(), self.shared_prior.copy()
        other.prior_mean[: self.arms] = mean
        other.shared_prior[: self.arms, : self.arms] = precision
        return other

    def log_prior(self, point: Floats) -> tuple[float, Floats]:
        """Return the prior's log density, up to a constant, and its gradient."""
        offset = point - self.prior_mean
        pull = np.append(
            self.shared_prior @ offset[: self.shared], self.own_prior * offset[self.shared :]
        )
        return -float(offset @ pull) / 2, -pull

    def by_place(self, for_rows: Floats) -> Floats:
        return np.bincount(self.place, for_rows, self.places).astype(float)

    def margins(self, point: Floats) -> Floats:
        """Return q = tanh(x/2) for each place."""
        return np.tanh(self.matrix @ point / 2) * _NEARLY_ONE

    def row_margins(self, point: Floats) -> Floats:
        return self.margins(point)[self.place]

    def without_seats(self, point: Floats) -> Floats:
        kept = self.shared - 1 if self.has_seats else self.shared
        return np.append(point[:kept], np.zeros(self.size - kept))

    def effects(self, point: Floats) -> Floats:
        """Return β and γ, in log-odds for each unit of their columns."""
        return point[self.arms : self.shared] / self.units

    def seats(self, point: Floats, evaluators: int) -> Floats | None:
        """Return each evaluator's γ + δ."""
        if not self.has_seats:
            return None
        own = point[self.shared :] if len(self.own_prior) else np.zeros(evaluators)
        return point[self.shared - 1] + own

    def free_shares(self, weight: Floats) -> Floats:
        """Return the share of each column's mean square that no scores or other columns explain."""
        matrix, by_place = self.matrix[:, : self.shared], self.by_place(weight)
        gram = (matrix.T @ (sparse.diags_array(by_place) @ matrix)).toarray() / by_place.sum()
        wanted = np.eye(self.shared)[:, self.arms :]
        inverse = linalg.cho_solve(linalg.cho_factor(gram + 1e-12 * np.eye(self.shared)), wanted)
        return 1 / inverse[self.arms :].diagonal()


class Curvature:
    """H = prior + Σ information·row·rowᵀ, held as the Schur complement of δ, which may be huge.

    `lift` multiplies by a matrix L with L·Lᵀ = H⁻¹, and `project` by Lᵀ, so a Newton step is
    lift(project(gradient)). `_follow` is how far each δ moves when a shared parameter does.
    """

    def __init__(self, predictor: Predictor, by_place: Floats) -> None:
        matrix, shared = predictor.matrix, predictor.shared
        whole = (matrix.T @ (sparse.diags_array(by_place) @ matrix)).tocsr()
        self._shared, self._own = shared, whole.diagonal()[shared:] + predictor.own_prior
        self._follow = -whole[shared:, :shared].multiply(1 / self._own[:, None]).tocsr()
        through_own = whole[:shared, shared:] @ self._follow
        self.information = (whole[:shared, :shared] + through_own).toarray()
        self.root = linalg.cholesky(self.information + predictor.shared_prior)

    def inverse(self) -> Floats:
        """Return the block of H⁻¹ for the shared parameters."""
        return linalg.cho_solve((self.root, False), np.eye(self._shared))

    def lift(self, offset: Floats) -> Floats:
        shared = linalg.solve_triangular(self.root, offset[: self._shared])
        own = offset[self._shared :] / np.sqrt(self._own) + self._follow @ shared
        return np.append(shared, own)

    def project(self, slope: Floats) -> Floats:
        own = slope[self._shared :]
        shared = slope[: self._shared] + self._follow.T @ own
        shared = linalg.solve_triangular(self.root, shared, trans="T")
        return np.append(shared, own / np.sqrt(self._own))

    def onto_shared(self, matrix: Any) -> Any:
        """Turn rows over all parameters into rows over the shared ones, which each δ follows."""
        return matrix[:, : self._shared] + matrix[:, self._shared :] @ self._follow
