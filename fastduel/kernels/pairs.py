"""How arrays over unordered pairs of arms are laid out."""

import numpy as np

from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index
from fastduel.support.arrays import Floats


@inlined
def pair_index(i: int, j: int) -> int:
    """Return the place of two different arms, as in `np.tril_indices`. New arms only append."""
    high = i if i > j else j
    return known_index(((high * (high - 1)) >> 1) + (i + j - high))


def as_matrix(values: Floats, arms: int, sign: float = 1.0) -> Floats:
    """Build a K×K matrix with a zero diagonal; the lower triangle is `sign` times the upper."""
    high, low = np.tril_indices(arms, -1)
    matrix = np.zeros((arms, arms))
    matrix[low, high] = values[: len(low)]
    matrix[high, low] = sign * values[: len(low)]
    return matrix


def by_pair(matrices: Floats) -> Floats:
    """Return the upper triangle of a matrix, or of each in a stack, in `pair_index` order."""
    high, low = np.tril_indices(matrices.shape[-1], -1)
    return matrices[..., low, high]
