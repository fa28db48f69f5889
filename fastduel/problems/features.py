"""Checks on users' features. This imports no Numba, since `--help` reads the settings."""

from typing import Any

import numpy as np

from fastduel.support.arrays import Floats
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


def spread_of(features: Floats) -> float:
    """Return sqrt(Σ over features of the variance across arms), with the mean taken over sets."""
    from_first = features - features[..., :1, :]  # so that equal arms give exactly 0
    return float(np.sqrt(from_first.var(axis=-2, ddof=1).sum(axis=-1).mean()))
