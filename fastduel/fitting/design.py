"""A vote log as the models read it."""

import copy
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fastduel.readers.votes.log import Votes, counts_of
from fastduel.support.arrays import Floats, Ints


class Design:
    """The rows on two different arms, by evaluator. Each speaks for its pair's lower arm.

    A row stands for `weight` votes, and every sum here counts it so. Rows with one `place` have the
    same log-odds: it is their pair, unless covariates set each row apart.
    """

    def __init__(self, votes: Votes, cluster: Any = None, by_row: bool = False) -> None:
        self.arms, self.evaluators = len(votes.arms), len(votes.evaluators)
        rows = np.flatnonzero(votes.first != votes.second)
        # NumPy sorts 16-bit keys in linear time.
        keys = votes.evaluator[rows].astype(np.uint16 if self.evaluators <= 1 << 16 else np.int32)
        self.rows = rows = rows[np.argsort(keys, kind="stable")].astype(np.int32)
        first, second = votes.first[rows], votes.second[rows]
        self.evaluator = votes.evaluator[rows]
        self.side = np.where(first < second, 1, -1).astype(np.int8)
        self.lead = (2.0 * votes.outcome[rows] - 1) * self.side
        self.weight = counts_of(votes)[rows].astype(float)
        self.cluster: Any = None if cluster is None else cluster[rows]
        code = np.minimum(first, second) * self.arms + np.maximum(first, second)
        seen = np.bincount(code, minlength=self.arms**2) > 0
        self.pair = (np.cumsum(seen, dtype=np.int32) - 1)[code]  # among the pairs with votes
        self.low, self.high = np.divmod(np.flatnonzero(seen), self.arms)
        self.place = np.arange(len(rows), dtype=np.int32) if by_row else self.pair
        self.counts = self.by_evaluator()
        self.starts = np.searchsorted(self.evaluator, np.arange(self.evaluators + 1)).astype(
            np.int64
        )
        links = sparse.coo_array((np.ones(len(self.low)), (self.low, self.high)), (self.arms,) * 2)
        labels = connected_components(links, directed=False)[1]
        self.group = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
        # Evaluators join groups of arms into blocks, each of which has one sign to settle.
        ends = self.group[self.low][self.pair].astype(np.int32), self.arms + self.evaluator
        links = sparse.coo_array(
            (np.ones(len(rows), bool), ends), (self.arms + self.evaluators,) * 2
        )
        self.blocks, block = connected_components(links, directed=False)
        self.arm_block, self.evaluator_block = block[self.group], block[self.arms :]

    def scaled(self, by_cell: Floats) -> "Design":
        """The same, with the votes of each cell multiplied."""
        other, cells = copy.copy(self), self.cells
        other.weight = self.weight * by_cell[cells.of_vote]
        other.cells = cells._replace(votes=cells.votes * by_cell, lead=cells.lead * by_cell)
        other.counts = other.by_evaluator()
        vars(other).pop("checkable", None)
        return other

    @functools.cached_property
    def incidence(self) -> Any:
        """Pairs by arms: 1 at the lower arm, and −1 at the higher."""
        pairs, arms = len(self.low), np.column_stack([self.low, self.high]).ravel()
        ends = np.arange(0, 2 * pairs + 1, 2)
        return sparse.csr_array((np.tile([1.0, -1.0], pairs), arms, ends), (pairs, self.arms))

    def cell_matrix(self, for_cells: Any) -> Any:
        """Evaluators by pairs."""
        ends = np.searchsorted(self.cells.evaluator, np.arange(self.evaluators + 1))
        return sparse.csr_array(
            (for_cells, self.cells.pair, ends), (self.evaluators, len(self.low))
        )

    @functools.cached_property
    def cells(self) -> "Cells":
        code = self.evaluator.astype(np.int64) * len(self.low) + self.pair
        codes, place = np.unique(code, return_inverse=True)
        votes, lead = (
            np.bincount(place, self.weight * one).astype(float) for one in (1, self.lead)
        )
        return Cells(*np.divmod(codes, len(self.low)), votes, lead, place.astype(np.int32))

    @functools.cached_property
    def checkable(self) -> Floats:
        """By evaluator: the share of their votes that other votes could contradict.

        It is 1 − leverage. Where one evaluator is the only link between two sets of arms, the fit
        agrees with them whatever they say.
        """
        inverse = np.linalg.inv(
            self.laplacian(self.by_pair()) + (self.group == self.group[:, None])
        )
        own = inverse.diagonal()
        resistance = own[self.low] + own[self.high] - 2 * inverse[self.low, self.high]
        evaluator, pair, votes, *_ = self.cells
        free = np.bincount(evaluator, votes * (1 - votes * resistance[pair]), self.evaluators)
        return (free / self.counts.clip(1e-300)).clip(0, 1)

    def by_pair(self, values: Any = 1) -> Floats:
        return np.bincount(self.pair, self.weight * values, len(self.low)).astype(float)

    def by_evaluator(self, values: Any = 1) -> Floats:
        return np.bincount(self.evaluator, self.weight * values, self.evaluators).astype(float)

    def evaluator_means(self, values: Any) -> Floats:
        return self.by_evaluator(values) / self.counts.clip(1e-300)

    def by_arm(self, for_pairs: Any, sign: float = -1.0) -> Floats:
        """A pair's value goes to its lower arm, and `sign` times it to its higher."""
        for_low, for_high = (
            np.bincount(arm, for_pairs, self.arms) for arm in (self.low, self.high)
        )
        return for_low + sign * for_high

    def laplacian(self, for_pairs: Any) -> Floats:
        matrix = np.diag(self.by_arm(for_pairs, 1.0))
        matrix[self.low, self.high] = matrix[self.high, self.low] = -for_pairs
        return matrix

    @property
    def dispersion(self) -> float:
        """A tie varies less than a coin, so a log with ties is less noisy than the model says."""
        return max(0.25, float(np.average(self.lead**2, weights=self.weight)))

    @property
    def clusters(self) -> int:
        return 0 if self.cluster is None else int(np.count_nonzero(np.bincount(self.cluster)))

    def cluster_covariance(self, influence: Floats, by_place: Any) -> Floats:
        """Σ u·uᵀ over clusters, where u sums each vote's influence times its row of `by_place`."""
        shape = (int(np.max(self.cluster)) + 1, by_place.shape[0])
        sums = (
            sparse.csr_array((influence * self.weight, (self.cluster, self.place)), shape)
            @ by_place
        )
        return (sums.T @ sums).toarray() * self.clusters / (self.clusters - 1)

    def design_effects(self, residual: Floats) -> Floats:
        """By evaluator: how many times clustering multiplies the variance of Σ residual, from 1."""
        if self.cluster is None:
            return np.ones(self.evaluators)
        centred = residual - self.evaluator_means(residual)[self.evaluator]
        sums = sparse.csr_array(
            (centred * self.weight, (self.evaluator, self.cluster)),
            (self.evaluators, int(self.cluster.max()) + 1),
        )
        groups = np.diff(sums.indptr)
        together = sums.power(2).sum(axis=1) * groups / (groups - 1).clip(1)
        return np.maximum(1, together / (self.by_evaluator(centred**2) + 1e-12))


@dataclass(frozen=True)
class Estimate:
    """What a model found."""

    scores: Floats
    covariances: list[Floats]  # of scores and effects: for independent votes, and any by cluster
    margins: Floats  # q = 2p − 1 for each place
    unseated: Floats  # the same, less any pull to the first seat
    weights: Floats  # w = 2η − 1
    preferences: Floats
    converged: bool
    scale: str  # how the scale was fixed
    signs: Any = None  # if the reliabilities were estimated
    noisy: bool = False  # the fit may be mostly noise
    prior: Floats | None = None  # of the reliabilities, if the model has one
    effects: Any = ()  # of the covariates, in log-odds for each unit
    seats: Floats | None = None  # each evaluator's pull to the first seat, in log-odds


class Cells(NamedTuple):
    evaluator: Ints
    pair: Ints
    votes: Floats
    lead: Floats
    of_vote: Ints
