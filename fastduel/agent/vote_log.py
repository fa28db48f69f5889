"""An agent keeps its votes, so that it can count them again."""

from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastduel.agent.features import Span
from fastduel.readers.votes.log import Votes, counts_of
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import InputError
from fastduel.support.memory import check_memory

_BATCH = 100_000  # votes that are Python objects at one time
_NO_ROWS, _NO_ROWS_WITH_SPANS = np.zeros((0, 4)), np.zeros((0, 6))


class VoteLog:
    """Each field of a vote has a column, in the order in which the votes came."""

    def __init__(self, rows: Floats = _NO_ROWS) -> None:
        evaluator, first, second, outcome = rows.T
        self.evaluator = array("i", evaluator.astype(np.intc).tobytes())
        self.first = array("i", first.astype(np.intc).tobytes())
        self.second = array("i", second.astype(np.intc).tobytes())
        self.outcome = array("d", outcome.astype(float).tobytes())

    def rows(self) -> Floats:
        """Return a row for each vote, as a `Stepper` counts them and a file stores them."""
        return np.column_stack([self.evaluator, self.first, self.second, self.outcome])

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return self.evaluator[index], self.first[index], self.second[index], self.outcome[index]

    def __delitem__(self, index: int) -> None:
        for column in vars(self).values():
            del column[index]

    def indices_of(self, evaluator: int) -> Ints:
        return np.flatnonzero(np.asarray(self.evaluator) == evaluator)

    def pairs_of(self, evaluator: int) -> tuple[Ints, Ints]:
        indices = self.indices_of(evaluator)
        return np.asarray(self.first)[indices], np.asarray(self.second)[indices]

    def append(self, evaluator: int, first: int, second: int, outcome: float, span: Any) -> None:
        self.evaluator.append(evaluator)
        self.first.append(first)
        self.second.append(second)
        self.outcome.append(outcome)

    def copy(self, start: int = 0) -> "VoteLog":
        log = type(self)()
        for name, column in vars(self).items():
            setattr(log, name, column[start:])
        return log


class VoteLogWithFeatures(VoteLog):
    """Two more columns hold the `Span` of each vote's features."""

    def __init__(self, rows: Floats = _NO_ROWS_WITH_SPANS) -> None:
        super().__init__(rows[:, :4])
        self.start = array("q", rows[:, 4].astype(np.int64).tobytes())
        self.arms = array("i", rows[:, 5].astype(np.intc).tobytes())

    def rows(self) -> Floats:
        return np.column_stack([super().rows(), self.start, self.arms])

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return *super().__getitem__(index), Span(self.start[index], self.arms[index])

    def append(self, evaluator: int, first: int, second: int, outcome: float, span: Any) -> None:
        super().append(evaluator, first, second, outcome, span)
        self.start.append(span.start)
        self.arms.append(span.arms)


def single_votes(log: Votes, seed: int) -> Iterator[tuple[Any, ...]]:
    """Yield each vote of a log as the arguments of `Agent.observe`."""
    counts = counts_of(log)
    if np.any(counts % 1) or np.any(log.outcome % 0.5):
        raise InputError("an agent takes only whole votes and ties, not weights or shares; use fit")
    check_memory(100 * counts.sum(), "start from a part of the log")
    rows = np.repeat(np.arange(len(log)), counts.astype(np.int64))
    if log.count is not None:  # counted rows have no order, and a run of wins would mislead
        np.random.default_rng(seed).shuffle(rows)
    columns = (log.evaluator, log.first, log.second, log.outcome)
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        yield from zip(*(column[batch].tolist() for column in columns), strict=True)
