"""A saved agent: a NumPy archive of plain arrays, with its settings as JSON in one of them."""

import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastduel.engine.curves import provenance
from fastduel.support.checks import InputError
from fastduel.support.files import AlreadyExistsError, atomic_write
from fastduel.support.formats import check_format
from fastduel.support.memory import check_memory

AGENT_FORMAT = 2
Arrays = Mapping[str, NDArray[Any]]
_MAGIC = b"PK\x03\x04"
_HEADER = "fastduel_agent"


def write_agent(path: Path, settings: dict[str, Any], arrays: Arrays, overwrite: bool) -> None:
    """A live agent saves often, so an earlier save is replaced unasked. No other file is."""
    if path.is_file() and path.stat().st_size and not overwrite:
        with path.open("rb") as file:
            start = file.read(64)
        if not (start.startswith(_MAGIC) and _HEADER.encode() in start):
            raise AlreadyExistsError(
                f"{path} is not a saved agent; pass overwrite=True to replace it"
            )
    header = {"format": "agent", "format_version": AGENT_FORMAT, **provenance(), **settings}
    entries: Any = {_HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    with atomic_write(path) as file:
        np.savez(file, **entries)


def read_agent(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                check_memory(sum(item.file_size for item in archive.infolist()), "check the file")
                if archive.testzip():
                    raise ValueError("a checksum is wrong")
            file.seek(0)
            with np.load(file, allow_pickle=False) as entries:
                arrays = dict(entries)
            header = json.loads(arrays.pop(_HEADER).tobytes()) if _HEADER in arrays else None
        except InputError:
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen kinds on broken bytes
            raise InputError(
                f"{path} is cut short, damaged or not a saved agent ({error}); use another copy"
            ) from None
    check_format(header, "agent", AGENT_FORMAT, path)
    return header, arrays  # type: ignore[return-value]


def check_arrays(saved: Arrays, fresh: Arrays, arms: int) -> None:
    """Kernels trust their state, so it must have the right shapes and sane values."""
    for name, wanted in fresh.items():
        found = saved[name]
        if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            raise ValueError(f"{name} has the wrong shape or type")
        if re.search(r"\.state(\.\d+)?$", name):  # a user's, whose indices are checked
            continue
        if found.dtype == np.int64 and not np.all((found >= -1) & (found < arms)):
            raise ValueError(f"{name} names an arm that does not exist")
        if found.dtype == np.float64:
            sane = (np.abs(found) < 1e100) | ((found == np.inf) & name.endswith("width"))
            if not sane.all():
                raise ValueError(f"{name} holds an impossible number")
    if not all(saved[name].any() for name in ("choices", "sides", "asks")):
        raise ValueError("a random stream is all zeros")


def check_votes(votes: NDArray[Any], arms: int, evaluators: int) -> None:
    in_range = votes.shape[1:] == (4,) and np.all(
        (votes >= 0) & (votes < (evaluators, arms, arms, 1.1))
    )
    if not in_range or np.any(votes % (1, 1, 1, 0.5)) or np.any(votes[:, 1] == votes[:, 2]):
        raise ValueError("its votes are not valid")
