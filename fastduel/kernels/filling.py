"""Changes to a whole array, since kernels cannot assign to slices."""

from typing import Any

from numpy.typing import NDArray

from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import LANES, load, splat, store
from fastduel.support.arrays import Flags, Floats, Ints


@inlined
def fill(array: Floats | Ints | Flags, value: float) -> None:
    for index in range(array.size):
        array[index] = value


@inlined
def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    for index in range(source.size):
        target[index] = source[index]


@inlined
def fill_lanes(array: Floats, value: float) -> None:
    """Fill a padded array, a whole vector at a time."""
    for start in range(0, array.size, LANES):
        store(array, start, splat(value))


@inlined
def copy_lanes(target: Floats, source: Floats) -> None:
    for start in range(0, source.size, LANES):
        store(target, start, load(source, start))


@inlined
def negate(array: Floats) -> None:
    for index in range(array.size):
        array[index] = -array[index]
