"""A rule with counts of its own credits only the votes that it asked for, so its requests are kept.

Each is a row of whole numbers: the votes heard before it, the evaluator, the round, whether the
arms had to differ, the random stream, and a bit for each arm on the menu. With features, it ends
with the row of the table at which they start.
"""

from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastduel.kernels.random import Stream
from fastduel.policies.rule import Menu, new_menu
from fastduel.support.checks import MAX_HORIZON

Rows = NDArray[np.uint64]
HEARD, EVALUATOR, ROUND, _DISTINCT, _STREAM = range(5)
_MENU = _STREAM + 4


class Selection(NamedTuple):
    menu: Menu
    evaluator: int
    round: int
    stream: Stream
    features_start: int | None


class SelectionLog:
    """The selections of a rule that plays this many arms, in order."""

    def __init__(self, arms: int, has_features: bool, rows: Rows | None = None) -> None:
        self.arms, self._has_features = arms, has_features
        self._menu_words = (arms + 63) // 64
        self._width = _MENU + self._menu_words + has_features
        self._words = array("Q", b"" if rows is None else rows.tobytes())

    def __len__(self) -> int:
        return len(self._words) // self._width

    def append(self, heard: int, selection: Selection) -> None:
        menu, evaluator, t, stream, features_start = selection
        bits = np.packbits(menu.penalty[: self.arms] == 0.0).tobytes()
        self._words.extend((heard, evaluator, t, menu.distinct))
        self._words.frombytes(stream.tobytes() + bits.ljust(8 * self._menu_words, b"\0"))
        if features_start is not None:
            self._words.append(features_start)

    def rows(self) -> Rows:
        return np.array(self._words, np.uint64).reshape(-1, self._width)

    def read(self, row: Rows) -> Selection:
        offered = np.flatnonzero(self._bits(row))
        menu = new_menu(self.arms, bool(row[_DISTINCT]), offered.tolist())
        start = int(row[-1]) if self._has_features else None
        return Selection(menu, int(row[EVALUATOR]), int(row[ROUND]), row[_STREAM:_MENU], start)

    def _bits(self, rows: Rows) -> NDArray[np.uint8]:
        words = np.ascontiguousarray(rows[..., _MENU:])
        return np.unpackbits(words.view(np.uint8), axis=-1, count=self.arms)

    def without_vote(self, index: int) -> "SelectionLog":
        rows = self.rows()
        rows[rows[:, HEARD] > index, HEARD] -= np.uint64(1)
        return SelectionLog(self.arms, self._has_features, rows)

    def with_saved(self, rows: Rows, votes: int, evaluators: int) -> "SelectionLog":
        """Return a log of these rows from a file, or refuse them, since kernels trust them."""
        is_shaped = rows.dtype == np.uint64 and rows.shape[1:] == (self._width,)
        if rows.size and not (
            is_shaped
            and np.all(rows[:, :_STREAM] < (votes + 1, evaluators, MAX_HORIZON + 2, 2))
            and np.all(rows[1:, HEARD] >= rows[:-1, HEARD])
            and rows[:, ROUND].all()
            and rows[:, _STREAM:_MENU].any(axis=1).all()
            and self._bits(rows).sum(axis=1).min() >= 2
        ):
            raise ValueError("its selections are not valid")
        return SelectionLog(self.arms, self._has_features, rows)
