"""Storing an array once, however many of a sweep's problems share it."""

from typing import Any

import numpy as np

from fastduel.storage.keys import digest

_LONGEST_INLINE = 16


def without_arrays(data: Any, arrays: dict[str, Any]) -> Any:
    """Move each long array of the JSON data to `arrays`, and leave its key in its place."""
    if isinstance(data, dict) and "zlib_float64" not in data:
        return {name: without_arrays(value, arrays) for name, value in data.items()}
    if isinstance(data, list) and data and isinstance(data[0], dict):
        return [without_arrays(item, arrays) for item in data]
    if isinstance(data, dict) or (isinstance(data, list) and np.size(data) > _LONGEST_INLINE):
        key = digest(data)
        arrays[key] = data
        return {"array": key}
    return data


def with_arrays(data: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(data, dict) and "array" in data:
        return arrays[data["array"]]
    if isinstance(data, dict):
        return {name: with_arrays(value, arrays) for name, value in data.items()}
    return [with_arrays(item, arrays) for item in data] if isinstance(data, list) else data
