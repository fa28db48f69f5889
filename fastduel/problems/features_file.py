"""Reads arms' features from a NumPy file."""

import os
from functools import partial

import numpy as np

from fastduel.problems.features import Features, check_shape
from fastduel.readers.npy import ZIP_SIGNATURES, explaining_damage, read_npy
from fastduel.readers.text_file import DataFile, naming
from fastduel.support.checks import MAX_POOL, InputError

_CURE = "save one array with np.save('features.npy', array)"


def read_features(path: str | os.PathLike[str]) -> Features:
    """Read one K×d set, or an N×K×d pool, from an .npy file."""
    with naming(os.fspath(path)):
        file = DataFile(path, 16 * MAX_POOL)
        if file.starts_with(*ZIP_SIGNATURES):
            raise InputError(f"this is an archive, such as .npz or .pt, and not .npy; {_CURE}")
        if not file.starts_with(np.lib.format.MAGIC_PREFIX):
            raise InputError(f"this is not an .npy file; {_CURE}")
        with explaining_damage(), file.binary() as stream:
            array = read_npy(stream, partial(check_shape, "the array"))
            if stream.read(1):  # as when np.save was called for each batch, on one open file
                raise InputError(f"the file has more data after its first array; {_CURE}")
        return Features(array)
