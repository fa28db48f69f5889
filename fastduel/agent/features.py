"""Check the features that an agent is given, and keep those that it must show again."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastduel.problems.features import LARGEST
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, all_within, float_array
from fastduel.support.memory import check_memory


class Span(NamedTuple):
    """Where a set of features lies in the table."""

    start: int
    arms: int


class FeatureSets:
    """The sets lie end to end in a table, with a row for each arm, and one that repeats lies once.

    Rows are only ever added, so a recount or a save can read them while other calls go on.
    """

    def __init__(self, dimension: int, first_arms: int) -> None:
        self.dimension, self.first_arms = dimension, first_arms
        self.last_selected = self._rows = np.zeros((0, dimension))
        self._used = 0
        self._start_by_hash: dict[int, int] = {}

    def table(self) -> Floats:
        return self._rows[: self._used]

    def at(self, start: int, arms: int) -> Floats:
        return self._rows[start : start + arms]

    def keep(self, features: Floats) -> Span:
        data, arms = features.tobytes(), len(features)
        start = self._start_by_hash.get(hash(data))
        if start is None or self.table()[start : start + arms].tobytes() != data:
            start = self._used
            self._make_room(start + arms)
            self._rows[start : start + arms] = features
            self._used, self._start_by_hash[hash(data)] = start + arms, start
        return Span(start, arms)

    def _make_room(self, rows: int) -> None:
        if rows > len(self._rows):
            check_memory(16 * rows * self.dimension, "start a new agent, with fewer features")
            larger = np.empty((2 * rows, self.dimension))
            larger[: self._used] = self.table()
            self._rows = larger

    def restore(self, table: Floats, spans: Iterable[tuple[int, int]]) -> None:
        """Take a saved table, in which these sets are in use."""
        self._rows, self._used = np.array(table, order="C"), len(table)
        self._start_by_hash = {hash(self.at(*span).tobytes()): span[0] for span in spans}

    def checked(self, given: Any, arms: int, may_be_older: bool = False) -> Floats:
        """Return a copy of a caller's set. An older one lacks the rows of the arms added since."""
        shape = arms, self.dimension
        if given is None:
            raise InputError(f"this agent's arms have features; pass features=, of shape {shape}")
        features, fewest = float_array("features", given), self.first_arms if may_be_older else arms
        if features.shape[1:] != shape[1:] or not fewest <= len(features) <= arms:
            raise InputError(
                f"features must have the shape {shape}, with a row for each of agent.arms in that "
                f"order, not {features.shape}"
            )
        if not np.abs(features).max() <= LARGEST:  # quicker than finding which
            all_within("features", features, -LARGEST, LARGEST)
        return features
