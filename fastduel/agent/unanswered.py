"""Remember the pairs that `fresh=True` has handed out, until their votes come."""

import numpy as np

from fastduel.support.arrays import Ints
from fastduel.support.checks import MAX_ARMS


def _code(first: int, second: int) -> int:
    return min(first, second) * MAX_ARMS + max(first, second)


class Unanswered:
    """The fresh pairs that each evaluator was given and has not voted on, the oldest first."""

    def __init__(self) -> None:
        self._codes: dict[int, dict[int, None]] = {}

    def add(self, evaluator: int, first: int, second: int) -> None:
        self.discard(evaluator, first, second)
        self._codes.setdefault(evaluator, {})[_code(first, second)] = None

    def discard(self, evaluator: int, first: int, second: int) -> None:
        if codes := self._codes.get(evaluator):
            codes.pop(_code(first, second), None)
            if not codes:
                del self._codes[evaluator]

    def pairs_of(self, evaluator: int) -> tuple[Ints, Ints]:
        return np.divmod(np.fromiter(self._codes.get(evaluator, ()), np.int64), MAX_ARMS)

    def rows(self) -> Ints:
        """Return a row of the evaluator and two arms for each."""
        evaluators = np.repeat(list(self._codes), [len(codes) for codes in self._codes.values()])
        codes = np.array([code for codes in self._codes.values() for code in codes], np.int64)
        return np.column_stack([evaluators, *np.divmod(codes, MAX_ARMS)]).astype(np.int64)
