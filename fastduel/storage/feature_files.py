"""Users' features, in files beside a run or a sweep. Each is named by its checksum.

A pool would make a header too large for other tools to read, and slow to hash and compare.
"""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fastduel.problems.features_file import read_features
from fastduel.problems.stored import attach_features, features_in, features_named
from fastduel.support.checks import InputError
from fastduel.support.files import atomic_write

_FOLDER = "features"


def save_features(folder: Path, problems: Iterable[Any]) -> None:
    """Write the features that these encoded problems refer to."""
    for checksum, features in features_in(problems).items():
        narrow = features.values.astype(np.float32)
        with atomic_write(folder / _FOLDER / f"{checksum}.npy") as file:
            np.save(file, narrow if np.array_equal(narrow, features.values) else features.values)


def load_features(folder: Path, problems: list[Any]) -> None:
    """Give these encoded problems their features. Without those, the results still open."""
    found = []
    for checksum in features_named(problems):
        if not re.fullmatch(r"[0-9a-f]+", checksum):
            continue
        path = folder / _FOLDER / f"{checksum}.npy"
        try:
            found.append(read_features(path))
            fault = "" if found[-1].checksum == checksum else "fails its checksum"
        except InputError:
            fault = "is damaged"
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        if fault:
            warnings.warn(
                f"{path} {fault}. The results are whole, but their problem needs that file; "
                "restore it, or run the same command again",
                stacklevel=1,
            )
    attach_features(problems, found)
