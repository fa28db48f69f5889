"""A log of votes, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastduel.support.checks import InputError, shown
from fastduel.support.text import for_terminal


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """One entry per vote, in the order of the source.

    `evaluator` indexes `evaluators`; `first` and `second` index `arms`. `outcome` is 1 where the
    first arm won, 0 where the second did and 0.5 for a tie. `has_sides` is False if the log does
    not show which arm came first. `notes` say how the source was understood.
    """

    arms: tuple[str, ...]
    evaluators: tuple[str, ...]
    evaluator: NDArray[np.int32]
    first: NDArray[np.int32]
    second: NDArray[np.int32]
    outcome: NDArray[np.float64]
    has_sides: bool = True
    notes: tuple[str, ...] = ()
    _read_codes: Callable[[str], NDArray[np.int32]] | None = field(default=None)

    def __len__(self) -> int:
        return len(self.outcome)

    def __repr__(self) -> str:
        counts = [
            counted(len(self), "vote"),
            counted(len(self.arms), "arm"),
            counted(len(self.evaluators), "evaluator"),
            counted(int(np.count_nonzero(self.outcome == 0.5)), "tie"),
        ]
        return "\n".join([", ".join(counts), *(f"  {for_terminal(note)}" for note in self.notes)])

    def codes(self, column: str) -> NDArray[np.int32]:
        """A code per vote, from 0 up, shared by the votes that have the same text in `column`."""
        if self._read_codes is None:
            raise InputError(f"these votes have no column {shown(column)}; use read_votes")
        codes = self._read_codes(column)
        if len(codes) != len(self):
            raise InputError(f"the column {shown(column)} no longer lines up with these votes")
        return codes


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
