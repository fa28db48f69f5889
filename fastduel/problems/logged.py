"""An instance that was fitted to a vote log, and may repeat the log's own votes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.kernels.jit import inlined
from fastduel.problems.instance import Instance
from fastduel.problems.problem import Problem
from fastduel.readers.votes.log import Votes, counts_of
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, float_array

_CODE, _LOW_WON, _TIED = range(3)


def logged_cells(votes: Votes) -> Floats:
    """Return a sorted row for each evaluator and pair of arms low < high that has votes.

    It holds the code (evaluator·K + low)·K + high, the share that low won, and the share tied.
    """
    kept, arms = votes.first != votes.second, len(votes.arms)
    first, second, outcome = votes.first[kept], votes.second[kept], votes.outcome[kept]
    low, high = np.minimum(first, second), np.maximum(first, second)
    code = (votes.evaluator[kept].astype(np.int64) * arms + low) * arms + high
    codes, place = np.unique(code, return_inverse=True)
    counts, is_tie = counts_of(votes)[kept], outcome == 0.5
    for_low = np.where(is_tie, 0.0, np.where(first < second, outcome, 1 - outcome))
    totals = [np.bincount(place, counts * share) for share in (for_low, is_tie)]
    return np.column_stack([codes, *(totals / np.bincount(place, counts))])


class LoggedInstance(Instance):
    _kind, _own = "replay", ("preferences", "names", "_cells")

    def __init__(self, *arguments: Any, cells: ArrayLike = (), **keywords: Any) -> None:
        self._cells = float_array("cells", cells).reshape(-1, 3)
        super().__init__(*arguments, **keywords)

    def _check_conditions(self) -> None:
        if self._cells.size and (self.drift or self._count_tastes()):
            raise InputError("logged votes follow neither tastes nor drift; use the source 'model'")

    def _check_crowd_can_change(self) -> None:
        if self._cells.size:
            raise InputError(
                "logged votes do not follow a change of reliability; use the source 'model'"
            )

    def _describe_arms(self) -> str:
        if not len(self._cells):
            return f"{self.arms} arms fitted to a vote log, with votes from the fit"
        shares = np.array(self.arrivals.values) / np.sum(self.arrivals.values)
        evaluator = (self._cells[:, _CODE] // self.arms**2).astype(int)
        covered = shares[evaluator].sum() / (self.arms * (self.arms - 1) / 2)
        return (
            f"{self.arms} arms fitted to a vote log, with logged votes for {covered:.0%} of "
            f"random duels and the fit for the rest"
        )


def cells_of(problem: Problem) -> Floats:
    return problem._cells if isinstance(problem, LoggedInstance) else np.zeros((0, 3))


@inlined
def logged_vote(
    cells: Floats, arms: int, evaluator: int, first: int, second: int, luck: float
) -> float:
    """Draw one of the evaluator's logged votes on the pair, or return −1 if there is none."""
    low = first if first < second else second
    code = (evaluator * arms + low) * arms + first + second - low
    start, stop = 0, len(cells) - 1
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if cells[middle, _CODE] < code else (start, middle)
    if cells[start, _CODE] != code:
        return -1.0
    won = cells[start, _LOW_WON]
    for_low = 1.0 if luck < won else 0.5 * (luck < won + cells[start, _TIED])  # avoids a branch
    return for_low if first < second else 1.0 - for_low
