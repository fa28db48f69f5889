"""The covariance of a fit, and the 95% intervals that follow from it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from fastduel.fitting.design import Cells, Design, cells_of
from fastduel.fitting.predictor import Curvature, Predictor
from fastduel.fitting.regression import slopes_and_information
from fastduel.fitting.tastes import Tastes
from fastduel.support.arrays import Z_95, Floats


class Uncertainty(NamedTuple):
    """Each covariance rests on its own assumption, and an interval is the widest that any gives."""

    covariances: list[Floats]
    # Standard deviations of the scale's logarithm: towards smaller gaps, and towards larger.
    scale_doubt: tuple[float, float] = (0.0, 0.0)

    def reach(self, variance_from: Callable[[Floats], Any]) -> Any:
        """Return half the width of a 95% interval, if the scale is taken as given."""
        widest = np.max([variance_from(one) for one in self.covariances], axis=0)
        return Z_95 * np.sqrt(np.maximum(widest, 0))

    def reach_between(self, i: Any, j: Any) -> Any:
        return self.reach(lambda one: one[i, i] + one[j, j] - 2 * one[i, j])

    def reach_from_mean(self, arms: int) -> Floats:
        def variances(covariance: Floats) -> Floats:
            of_arms = covariance[:arms, :arms]
            return of_arms.diagonal() - 2 * of_arms.mean(axis=1) + of_arms.mean()

        return self.reach(variances)

    def interval(self, value: Any, reach: Any) -> tuple[Any, Any]:
        """Add the doubt about the scale, which cannot carry an interval across zero.

        With k for that doubt, the end nearer zero is the θ with (value − θ)² = reach² + (k·θ)².
        """
        size, (down, up) = np.abs(value), Z_95 * np.array(self.scale_doubt)
        clear = np.maximum(size**2 - reach**2, 0)
        near = clear / (size + np.sqrt(reach**2 + down**2 * clear) + 1e-300)
        near = np.where(size > reach, near, size - reach)
        far = size + np.hypot(reach, up * size)
        return np.where(value < 0, -far, near), np.where(value < 0, -near, far)

    def widened(self, by: Floats) -> "Uncertainty":
        """Add a covariance of the scores."""
        extra = np.pad(by, (0, len(self.covariances[0]) - len(by)))
        return self._replace(covariances=[one + extra for one in self.covariances])


def outer_sum(cells: Cells, for_rows: Floats, place: Any, by_place: Any) -> Floats:
    """Return Σ u·uᵀ over cells, where u sums each row's value times its row of `by_place`."""
    shape = len(place), by_place.shape[0]
    rows = sparse.csr_array((for_rows, place, np.arange(len(place) + 1, dtype=np.int32)), shape)
    sums = (cells.signed.tocsr() @ rows) @ by_place
    return (sums.T @ sums).toarray()


def cluster_noise(cluster: Any, influence: Floats, place: Any, by_place: Any) -> Floats:
    """Return the variance of Σ influence if only clusters are independent.

    It is widened as Student's t is, for the number of clusters.
    """
    cells = cells_of(cluster, np.zeros_like(cluster))
    clusters = max(2, int(np.count_nonzero(cells.members @ np.abs(influence))))
    widening = clusters / (clusters - 1) * (stdtrit(clusters - 1, 0.975) / Z_95) ** 2
    return widening * outer_sum(cells, influence, place, by_place)


class Sandwich:
    """The covariance H⁻¹·noise·H⁻¹ of a regression in which tastes make some votes count less."""

    def __init__(
        self, predictor: Predictor, design: Design, point: Floats, w: Any, tastes: Tastes
    ) -> None:
        """`w` is given for each row, or once for all."""
        self._predictor, self._design, self._tastes = predictor, design, tastes
        q = predictor.row_margins(point)
        self._dispersion = design.scaled(w**2).dispersion(w * q)
        self._counts_for = 1 / tastes.inflation[design.evaluator]
        votes = design.weight * self._counts_for
        self._slope, self._information = slopes_and_information(q, w, votes * design.lead, votes)
        self.curvature = Curvature(predictor, predictor.by_place(self._information))
        self._rows = self.curvature.onto_shared(predictor.matrix)

    def _gram(self, for_rows: Floats) -> Floats:
        by_place = sparse.diags_array(self._predictor.by_place(for_rows))
        return (self._rows.T @ (by_place @ self._rows)).toarray()

    def _taste_noise(self) -> Floats:
        design, information = self._design, self._information
        shared = outer_sum(design.arm_cells, information, self._predictor.place, self._rows)
        with_itself = 2 * self._gram(information**2 / np.maximum(design.weight, 1))
        return self._tastes.variance * (shared - with_itself)

    def noises(self) -> list[Floats]:
        """Return the variance of the slopes: for independent votes, and for any clusters."""
        design, place, tastes = self._design, self._predictor.place, self._tastes
        independent, of_tastes = self.curvature.information, 0 * self.curvature.information
        if (tastes.inflation != 1).any():
            independent = independent - self._gram(self._information * (1 - self._counts_for))
        if tastes.variance:
            of_tastes = self._taste_noise()
        found = [self._dispersion * independent + of_tastes]
        if tastes.dissenters.any():  # their taste lies along one direction
            found.append(cluster_noise(design.evaluator, self._slope, place, self._rows))
        if design.cluster is not None:
            # The clusters already hold the part of a taste that stays within one of them.
            within = cells_of(design.evaluator, design.cluster).members @ design.weight
            across = 1 - (within @ within) / (design.counts @ design.counts + 1e-300)
            found.append(
                cluster_noise(design.cluster, self._slope, place, self._rows) + across * of_tastes
            )
        return found

    def covariances(self) -> list[Floats]:
        predictor, bread = self._predictor, self.curvature.inverse()
        bread /= np.append(np.ones(predictor.arms), predictor.units)[:, None]
        return [bread @ (one + predictor.shared_prior) @ bread.T for one in self.noises()]
