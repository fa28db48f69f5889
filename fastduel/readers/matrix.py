"""Holds a preference matrix, and checks that it is valid."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastduel.support.arrays import Floats
from fastduel.support.checks import MAX_ARMS, InputError, all_within, float_array

# Wide enough for a matrix that was computed in single precision.
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Matrix:
    """A preference matrix with its arms' names, if it has any. `np.asarray` gives the numbers.

    Parameters
    ----------
    preferences
        The K×K array.
    names
        A name for each arm, or None.
    notes
        What `read_matrix` has to say about the file.

    Examples
    --------
    >>> fd.Instance(fd.Matrix(np.array([[0.5, 0.7], [0.3, 0.5]]), ("new", "old"))).names
    ('new', 'old')
    """

    preferences: Floats
    names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.preferences, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.preferences)

    def __getitem__(self, index: Any) -> Any:
        return self.preferences[index]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape is (K, K), for K arms."""
        return self.preferences.shape


def check_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            f"preferences must be a square matrix, a row and a column for each arm, "
            f"but the shape is {shape}"
        )
    if not 2 <= shape[0] <= MAX_ARMS:
        raise InputError(f"a problem needs from 2 to {MAX_ARMS:,} arms, not {shape[0]:,}")


def checked_preferences(values: Any, tolerance: float = ROUNDING) -> Floats:
    """Return a copy with ½ on the diagonal and p[i,j] + p[j,i] = 1.

    A pair may miss that sum by `tolerance`, and its two cells then move by half the miss each.
    """
    matrix = float_array("preferences", values)
    check_square(matrix.shape)
    all_within("preferences", matrix, 0, 1)

    def cell(i: int, j: int) -> str:
        return f"preferences[{i}, {j}] = {matrix[i, j]:g}"

    for i, value in enumerate(matrix.diagonal()):
        if value != 0 and abs(value - 0.5) > ROUNDING:
            raise InputError(f"{cell(i, i)}, but an arm ties with itself: use 0.5 or 0")
    np.fill_diagonal(matrix, 0.5)
    miss = matrix + matrix.T - 1
    wrong = np.argwhere(np.abs(miss) > tolerance + 1e-12)
    if len(wrong):
        i, j = wrong[0]
        raise InputError(
            f"{cell(i, j)} and {cell(j, i)} sum to {1 + miss[i, j]:.7g}, not 1; correct one of them"
        )
    # An exact matrix passes unchanged, so that a stored problem gives the same numbers.
    return np.where(np.abs(miss) > 1e-15, matrix - miss / 2, matrix)
