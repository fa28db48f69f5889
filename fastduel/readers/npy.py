"""Reads an array of numbers from NumPy's .npy format, without running code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fastduel.support.checks import InputError

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def explaining_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile, its codecs and NumPy's parser share no narrower class
        raise InputError("the file is damaged or cut short; save it again") from error


def npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def read_npy(stream: IO[bytes], check_shape: Callable[[tuple[int, ...]], None]) -> NDArray[Any]:
    """Read the array, if its header shows real numbers in a shape that passes the check."""
    shape, _, dtype = npy_header(stream)
    if dtype.kind not in "biuf":
        held = "pickled objects, which can run code when loaded" if dtype.hasobject else dtype
        raise InputError(f"the array holds {held}; save it as an array of floats")
    check_shape(shape)  # first, since NumPy allocates whatever the header claims
    stream.seek(0)
    return np.load(stream, allow_pickle=False)
