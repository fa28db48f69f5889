"""Users' features and θ, checked. This imports no Numba, since `--help` reads the settings."""

import functools
import hashlib
import os
from typing import Any

import numpy as np

from fastduel.support.arrays import Floats, frozen
from fastduel.support.checks import (
    MAX_ARMS,
    MAX_DIMENSION,
    MAX_POOL,
    InputError,
    all_within,
    float_array,
    shown,
)

LARGEST = 1e12  # so that sums of squares stay far from overflow
_NUMBERS_AT_ONCE = 1_000_000


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    """Check the shape of one K×d set of features, or of an N×K×d pool."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(
            f"{name} must have the shape (arms, dimension), or (sets, arms, dimension) for a pool, "
            f"not {shape}"
        )
    if not 2 <= shape[-2] <= MAX_ARMS:
        raise InputError(
            f"{name} has the shape {shape}, so the number of arms is {shape[-2]:,}; give from 2 to "
            f"{MAX_ARMS:,}, along the last axis but one"
        )
    if shape[-1] > MAX_DIMENSION:
        raise InputError(
            f"{name} gives each arm {shape[-1]:,} features, and the limit is {MAX_DIMENSION:,}; "
            "project them on their main components first"
        )
    if (count := int(np.prod(shape, dtype=object))) > MAX_POOL:
        raise InputError(
            f"{name} holds {count:,} numbers, and the limit is {MAX_POOL:,}; keep fewer sets, or "
            "fewer features"
        )


def checked_features(name: str, value: Any) -> Floats:
    if isinstance(value, str | os.PathLike):
        raise InputError(
            f"{name} must be an array, not the path {shown(value)}; pass np.load(path)"
        )
    if hasattr(value, "shape"):  # before a large one is copied
        check_shape(name, tuple(value.shape))
    features = float_array(name, value)
    check_shape(name, features.shape)
    return all_within(name, features, -LARGEST, LARGEST)


def checked_theta(name: str, value: Any) -> Floats:
    theta = float_array(name, value)
    if theta.ndim != 1 or not 1 <= len(theta) <= MAX_DIMENSION:
        raise InputError(
            f"{name} must be a list of 1 to {MAX_DIMENSION:,} numbers, one for each feature, not "
            f"{shown(value)}"
        )
    return all_within(name, theta, -LARGEST, LARGEST)


class Features:
    """One K×d set or an N×K×d pool, checked once. It never changes, so problems share it."""

    def __init__(self, values: Any) -> None:
        self.values = frozen(checked_features("features", values))

    @functools.cached_property
    def checksum(self) -> str:
        found = hashlib.sha256(str(self.values.shape).encode())
        found.update(self.values.astype("<f8", copy=False).data)
        return found.hexdigest()[:20]

    @functools.cached_property
    def spread(self) -> float:
        """This is sqrt(Σ over features of the variance across arms), with the mean over sets."""
        sets = self.values.reshape(-1, *self.values.shape[-2:])
        blocks = np.array_split(sets, 1 + sets.size // _NUMBERS_AT_ONCE)
        # Differences from the first arm make equal arms give exactly 0.
        sums = [(block - block[:, :1]).var(axis=1, ddof=1).sum(axis=1) for block in blocks]
        return float(np.sqrt(np.concatenate(sums).mean()))

    def __deepcopy__(self, memo: Any) -> "Features":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self.values,)  # an unpickled array may be writeable, or not aligned


def as_features(value: Any) -> Features:
    return value if isinstance(value, Features) else Features(value)
