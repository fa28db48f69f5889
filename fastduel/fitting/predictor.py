"""A vote's log-odds, as a line in the parameters:

    x = s[i] − s[j] + Σ β·z + side·(γ + δ[m])

z are the covariates, γ is the crowd's pull to the first seat, and δ each evaluator's own.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from fastduel.fitting.design import Design
from fastduel.support.arrays import Floats

_NEARLY_ONE = 1 - 1e-12
_SEAT_VARIANCE = 0.01, 25.0  # the least and the most


class Predictor:
    """The parameters are s, β and γ, which are `shared`, and then any δ.

    `columns` holds each z for each row, with the side last if `seat_variance` is given. They are
    scaled to a mean square of 1, so that one prior suits all units.
    """

    def __init__(
        self, design: Design, prior_variance: float, columns: Any = (), seat_variance: Any = None
    ) -> None:
        self.design, self.has_seats = design, seat_variance is not None
        self.units = np.array([np.sqrt(np.mean(z**2)) or 1.0 for z in columns])
        self.shared = design.arms + len(columns)
        self.prior = np.full(self.shared, 1 / prior_variance)  # precisions
        rows, places = len(design.lead), design.place
        blocks = [design.incidence if places is design.pair else design.incidence[design.pair]]
        if len(columns):
            blocks.append(sparse.csr_array(np.column_stack(columns) / self.units))
        if self.has_seats and design.evaluators > 1:
            own = design.side * 1.0, design.evaluator, np.arange(rows + 1)
            blocks.append(sparse.csr_array(own, (rows, design.evaluators)))
            self.prior = np.append(self.prior, np.full(design.evaluators, 1 / seat_variance))
        self.matrix = sparse.hstack(blocks, format="csr")

    def margins(self, parameters: Floats) -> Floats:
        """q = tanh(x/2), by place."""
        return np.tanh(self.matrix @ parameters / 2) * _NEARLY_ONE

    def without_seats(self, parameters: Floats) -> Floats:
        return parameters * (np.arange(len(parameters)) < self.shared - self.has_seats)

    def seats(self, parameters: Floats) -> Floats | None:
        if not self.has_seats:
            return None
        own = parameters[self.shared :] if self.design.evaluators > 1 else np.zeros(1)
        return parameters[self.shared - 1] + own

    def free_shares(self) -> Floats:
        """For each column, the share of its mean square that no scores or other columns explain."""
        matrix = self.matrix[:, : self.shared]
        by_place = np.bincount(self.design.place, self.design.weight)
        gram = (matrix.T @ (sparse.diags_array(by_place) @ matrix)).toarray() / by_place.sum()
        wanted = np.eye(self.shared)[:, self.design.arms :]
        inverse = linalg.cho_solve(linalg.cho_factor(gram + 1e-12 * np.eye(self.shared)), wanted)
        return 1 / inverse[self.design.arms :].diagonal()


class Curvature:
    """H = prior + Σ information·row·rowᵀ, with δ eliminated, since there may be millions.

    `lift` multiplies by a matrix L with L·Lᵀ = H⁻¹, and `project` by Lᵀ.
    """

    def __init__(self, predictor: Predictor, by_place: Floats) -> None:
        matrix, shared = predictor.matrix, predictor.shared
        whole = (matrix.T @ (sparse.diags_array(by_place) @ matrix)).tocsr()
        self._shared, self._own = shared, (whole.diagonal() + predictor.prior)[shared:]
        self._follow = -whole[shared:, :shared].multiply(1 / self._own[:, None]).tocsr()
        self.information = (
            whole[:shared, :shared] + whole[:shared, shared:] @ self._follow
        ).toarray()
        self.root = linalg.cholesky(self.information + np.diag(predictor.prior[:shared]))

    def lift(self, offset: Floats) -> Floats:
        shared = linalg.solve_triangular(self.root, offset[: self._shared])
        return np.append(
            shared, offset[self._shared :] / np.sqrt(self._own) + self._follow @ shared
        )

    def project(self, slope: Floats) -> Floats:
        own = slope[self._shared :]
        shared = slope[: self._shared] + self._follow.T @ own
        return np.append(
            linalg.solve_triangular(self.root, shared, trans="T"), own / np.sqrt(self._own)
        )

    def onto_shared(self, matrix: Any) -> Any:
        """Rows over all parameters, as rows over the shared ones when each δ follows them."""
        return matrix[:, : self._shared] + matrix[:, self._shared :] @ self._follow


def seat_variance(design: Design) -> float:
    """Of δ, by moments: how much more the evaluators' leanings differ than by chance."""
    if design.evaluators == 1:
        return 1.0
    first = design.lead * design.side
    # Log-odds of picking the first seat, with half a vote added to each side.
    picks = (design.counts + design.by_evaluator(first)) / 2
    for_first, for_second = picks + 0.5, design.counts - picks + 0.5
    share = design.counts / (design.counts + 10)
    leaning, noise = np.log(for_first / for_second), 4 / (design.counts + 2)
    spread = (leaning - np.average(leaning, weights=share)) ** 2
    return float(np.clip(np.average(spread - noise, weights=share), *_SEAT_VARIANCE))
