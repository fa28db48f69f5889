"""A vote log as the models read it."""

import copy
import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fastduel.readers.votes.log import Votes, counts_of
from fastduel.support.arrays import Floats, Ints

_LEAST_DISPERSION = 0.25
_MOST_SPARSE = 4  # places in a table, for each key


class Cells(NamedTuple):
    """Sets of rows. Each cell holds one owner's rows on one subject, such as a pair or an arm."""

    owner: Ints
    subject: Ints
    signed: Any  # cells by rows: 1 where the row's lead speaks for the subject, −1 where against
    members: Any  # the same, without signs


def numbered(keys: Any) -> tuple[Ints, Any]:
    """Return the distinct keys in order, and each key's place among them."""
    if keys.max(initial=0) > _MOST_SPARSE * keys.size:
        return np.unique(keys, return_inverse=True)
    is_used = np.zeros(keys.max(initial=0) + 1, bool)  # a table is much faster than a sort
    is_used[keys] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[keys]


def cells_of(owner: Any, *subjects: Any) -> Cells:
    """Group rows by owner and subject. A row speaks for its first subject, against any second."""
    rows, width = len(owner), max(int(subject.max(initial=0)) for subject in subjects) + 1
    keys = np.column_stack([owner.astype(np.int64) * width + subject for subject in subjects])
    found, cell = numbered(keys.ravel())
    layout = cell.astype(np.int32), np.arange(0, keys.size + 1, len(subjects), dtype=np.int32)
    signs, shape = np.tile([1.0, -1.0][: len(subjects)], rows), (len(found), rows)
    signed = sparse.csc_array((signs, *layout), shape)
    members = sparse.csc_array((np.ones(keys.size), *layout), shape)
    return Cells(*np.divmod(found, width), signed, members)


class Design:
    """The rows on two different arms, sorted by evaluator.

    A row's `lead` is 1 if its pair's lower-numbered arm won, −1 if it lost and 0 for a tie. Its
    `side` is 1 if that arm was shown first. It stands for `weight` votes, and every sum here counts
    it so. Rows with the same `cluster`, if there is one, share their errors.
    """

    def __init__(self, votes: Votes) -> None:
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
        low, high = np.minimum(first, second), np.maximum(first, second)
        pairs, pair = numbered(low * self.arms + high)
        self.pair = pair.astype(np.int32)  # among the pairs with votes
        self.low, self.high = np.divmod(pairs.astype(np.int64), self.arms)
        self.counts = self.by_evaluator()
        everyone = np.arange(self.evaluators + 1)
        self.starts = np.searchsorted(self.evaluator, everyone).astype(np.int64)
        self.arm_cells = cells_of(self.evaluator, low, high)
        self.cluster: Any = None
        self.repeats = 1.0  # how often a typical evaluator judges one pair within one cluster
        self._find_groups()

    def _find_groups(self) -> None:
        """Number the groups of arms that votes link, and the blocks that evaluators link them in.

        Each block has one sign to settle.
        """
        links = sparse.coo_array((np.ones(len(self.low)), (self.low, self.high)), (self.arms,) * 2)
        labels = connected_components(links, directed=False)[1]
        self.group = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
        ends = self.group[self.arm_cells.subject], self.arms + self.arm_cells.owner
        size = self.arms + self.evaluators
        links = sparse.coo_array((np.ones(len(ends[0]), bool), ends), (size, size))
        self.blocks, block = connected_components(links, directed=False)
        self.arm_block, self.evaluator_block = block[self.group], block[self.arms :]

    def set_clusters(self, cluster: Any) -> None:
        self.cluster = cluster
        sittings = np.unique(self.evaluator.astype(np.int64) << 32 | cluster, return_inverse=True)[
            1
        ]
        duels = cells_of(sittings, self.pair).members
        distinct = self.by_evaluator(1 / (duels.T @ (duels @ self.weight)))
        self.repeats = max(
            1.0, float(np.median(self.counts[distinct > 0] / distinct[distinct > 0]))
        )

    def scaled(self, factors: Any) -> "Design":
        """Return the same design with each row's weight multiplied by its factor."""
        other = copy.copy(self)
        other.weight = self.weight * factors
        other.counts = other.by_evaluator()
        return other

    @functools.cached_property
    def incidence(self) -> Any:
        """The matrix of pairs by arms has 1 at the lower arm, and −1 at the higher."""
        pairs, arms = len(self.low), np.column_stack([self.low, self.high]).ravel()
        ends = np.arange(0, 2 * pairs + 1, 2)
        return sparse.csr_array((np.tile([1.0, -1.0], pairs), arms, ends), (pairs, self.arms))

    def resistances(self, for_pairs: Floats) -> Floats:
        """Return the variance of each pair's gap, if the pairs have these precisions."""
        precision = self.laplacian(for_pairs + 1e-9) + (self.group == self.group[:, None])
        inverse = np.linalg.inv(precision)
        own = inverse.diagonal()
        return own[self.low] + own[self.high] - 2 * inverse[self.low, self.high]

    def checkable_shares(self) -> Floats:
        """Return the share of each evaluator's votes that other votes could contradict.

        It is 1 − leverage. Where one evaluator is the only link between two sets of arms, the fit
        agrees with them whatever they say.
        """
        cells = cells_of(self.evaluator, self.pair)
        votes = cells.members @ self.weight
        leverage = votes * self.resistances(self.by_pair())[cells.subject]
        free = np.bincount(cells.owner, votes * (1 - leverage), self.evaluators)
        return (free / self.counts.clip(1e-300)).clip(0, 1)

    def by_pair(self, values: Any = 1) -> Floats:
        return np.bincount(self.pair, self.weight * values, len(self.low)).astype(float)

    def by_evaluator(self, values: Any = 1) -> Floats:
        return np.bincount(self.evaluator, self.weight * values, self.evaluators).astype(float)

    def evaluator_means(self, values: Any) -> Floats:
        return self.by_evaluator(values) / self.counts.clip(1e-300)

    def by_arm(self, for_pairs: Any, sign: float = -1.0) -> Floats:
        """Add each pair's value to its lower arm, and `sign` times that value to its higher."""
        for_low = np.bincount(self.low, for_pairs, self.arms)
        return for_low + sign * np.bincount(self.high, for_pairs, self.arms)

    def laplacian(self, for_pairs: Any) -> Floats:
        matrix = np.diag(self.by_arm(for_pairs, 1.0))
        matrix[self.low, self.high] = matrix[self.high, self.low] = -for_pairs
        return matrix

    def dispersion(self, expected: Floats) -> float:
        """Return the variance of the leads, as a share of what it would be with no ties."""
        squared = self.weight @ expected**2
        share = (self.weight @ self.lead**2 - squared) / (self.weight.sum() - squared + 1e-300)
        return max(_LEAST_DISPERSION, float(share))
