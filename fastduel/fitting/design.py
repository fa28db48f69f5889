"""A vote log as the models read it."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fastduel.readers.votes.log import Votes
from fastduel.support.arrays import Floats, Ints


class Design:
    """The votes on two different arms, by evaluator. Each speaks for its pair's lower arm."""

    def __init__(self, votes: Votes, cluster: Any = None) -> None:
        self.arms, self.evaluators = len(votes.arms), len(votes.evaluators)
        rows = np.flatnonzero(votes.first != votes.second)
        # NumPy sorts 16-bit keys in linear time.
        keys = votes.evaluator[rows].astype(np.uint16 if self.evaluators <= 1 << 16 else np.int32)
        rows = rows[np.argsort(keys, kind="stable")]
        first, second = votes.first[rows], votes.second[rows]
        self.evaluator = votes.evaluator[rows]
        self.side = np.where(first < second, 1, -1).astype(np.int8)
        self.lead = (2 * votes.outcome[rows] - 1).astype(np.int8) * self.side
        self.cluster: Any = None if cluster is None else cluster[rows]
        code = np.minimum(first, second) * self.arms + np.maximum(first, second)
        seen = np.bincount(code, minlength=self.arms**2) > 0
        self.pair = (np.cumsum(seen, dtype=np.int32) - 1)[code]  # among the pairs with votes
        self.low, self.high = np.divmod(np.flatnonzero(seen), self.arms)
        self.counts = np.bincount(self.evaluator, minlength=self.evaluators)
        self.starts = np.concatenate([[0], np.cumsum(self.counts)]).astype(np.int64)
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

    @functools.cached_property
    def cells(self) -> "Cells":
        code = self.evaluator.astype(np.int64) * len(self.low) + self.pair
        codes, place, votes = np.unique(code, return_inverse=True, return_counts=True)
        lead = np.bincount(place, self.lead).astype(float)
        return Cells(*np.divmod(codes, len(self.low)), votes.astype(float), lead, place)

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
        return (free / self.counts.clip(1)).clip(0, 1)

    def by_pair(self, values: Any = None) -> Floats:
        return np.bincount(self.pair, values, len(self.low)).astype(float)

    def by_evaluator(self, values: Any) -> Floats:
        return np.bincount(self.evaluator, values, self.evaluators).astype(float)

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
        return max(0.25, float(np.mean(self.lead != 0)))

    @property
    def clusters(self) -> int:
        return 0 if self.cluster is None else int(np.count_nonzero(np.bincount(self.cluster)))

    def cluster_covariance(self, influence: Floats) -> Floats:
        """Σ u·uᵀ over clusters, where u sums each vote's influence on its two arms."""
        shape = (int(np.max(self.cluster)) + 1, self.arms)
        low, high = (
            sparse.csr_array((influence, (self.cluster, arm[self.pair])), shape)
            for arm in (self.low, self.high)
        )
        return ((low - high).T @ (low - high)).toarray() * self.clusters / (self.clusters - 1)

    def design_effects(self, residual: Floats) -> Floats:
        """By evaluator: how many times clustering multiplies the variance of Σ residual, from 1."""
        if self.cluster is None:
            return np.ones(self.evaluators)
        centred = residual - (self.by_evaluator(residual) / self.counts.clip(1))[self.evaluator]
        sums = sparse.csr_array(
            (centred, (self.evaluator, self.cluster)),
            (self.evaluators, int(self.cluster.max()) + 1),
        )
        groups = np.diff(sums.indptr)
        together = sums.power(2).sum(axis=1) * groups / (groups - 1).clip(1)
        return np.maximum(1, together / (self.by_evaluator(centred**2) + 1e-12))


@dataclass(frozen=True)
class Estimate:
    """What a model found."""

    scores: Floats
    variance: Floats  # of each score, if votes are independent
    cluster_variance: Floats | None
    margins: Floats  # q = 2p − 1 for each pair with votes
    weights: Floats  # w = 2η − 1
    preferences: Floats
    converged: bool
    scale: str  # how the scale was fixed
    signs: Any = None  # if the reliabilities were estimated
    noisy: bool = False  # the fit may be mostly noise
    prior: Floats | None = None  # of the reliabilities, if the model has one


class Cells(NamedTuple):
    evaluator: Ints
    pair: Ints
    votes: Floats
    lead: Floats
    of_vote: Ints
