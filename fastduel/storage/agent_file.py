"""A saved agent: a NumPy archive of numeric arrays, with its header as JSON in one of them."""

import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastduel.engine.curves import provenance
from fastduel.problems.features import LARGEST
from fastduel.storage.headers import AGENT_FORMAT, AgentHeader, AgentSettings, check_format, checked
from fastduel.storage.migrations.upgrades import upgrade_agent
from fastduel.support.checks import InputError
from fastduel.support.files import AlreadyExistsError, atomic_write
from fastduel.support.formats import DAMAGE
from fastduel.support.memory import check_memory

Arrays = Mapping[str, NDArray[Any]]
_MAGIC = b"PK\x03\x04"
_HEADER = "fastduel_agent"


def write_agent(path: Path, settings: AgentSettings, arrays: Arrays, overwrite: bool) -> None:
    """Write the file. An earlier save is replaced unasked, since a live agent saves often."""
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


def read_agent(path: Path) -> tuple[AgentHeader, dict[str, NDArray[Any]]]:
    """Return the header and the arrays, both in the newest format."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                check_memory(sum(item.file_size for item in archive.infolist()), "check the file")
                if archive.testzip():
                    raise ValueError("a checksum is wrong")
            file.seek(0)
            with np.load(file, allow_pickle=False) as entries:
                arrays = dict(entries)
            header = json.loads(bytes(arrays.pop(_HEADER, b"null")))
        except InputError:
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen kinds on broken bytes
            raise InputError(
                f"{path} is cut short, damaged or not a saved agent ({error}); use another copy"
            ) from None
    check_format(header, "agent", AGENT_FORMAT, path)
    try:
        return checked(upgrade_agent(header, arrays), AgentHeader), arrays
    except (*DAMAGE, OverflowError) as error:
        raise InputError(f"{path} cannot be loaded: {error}") from None


def check_arrays(saved: Arrays, fresh: Arrays, arms: int, largest: float) -> None:
    """Refuse wrong shapes and impossible values, since kernels trust their state."""
    for name, wanted in fresh.items():
        found = saved[name]
        if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            raise ValueError(f"{name} has the wrong shape or type")
        if re.search(r"\.state(\.\d+)?$", name):  # a user's, whose indices are checked
            continue
        if found.dtype == np.int64 and not np.all((found >= -1) & (found < arms)):
            raise ValueError(f"{name} names an arm that does not exist")
        if found.dtype == np.float64:
            bounded = found[found != np.inf] if name.endswith("width") else found
            if not np.all(np.abs(bounded) < largest):
                raise ValueError(f"{name} holds an impossible number")
    if not all(saved[name].any() for name in ("choices", "sides", "asks")):
        raise ValueError("a random stream is all zeros")


def check_votes(votes: NDArray[Any], arms: int, evaluators: int) -> None:
    """Refuse rows that are not an evaluator, two different arms, and an outcome of 0, ½ or 1."""
    in_range = votes.shape[1:] == (4,) and np.all(
        (votes >= 0) & (votes < (evaluators, arms, arms, 1.1))
    )
    if not in_range or np.any(votes % (1, 1, 1, 0.5)) or np.any(votes[:, 1] == votes[:, 2]):
        raise ValueError("its votes are not valid")


def check_features(features: NDArray[Any], dimension: int) -> None:
    is_shaped = features.dtype == np.float64 and features.shape[1:] == (dimension,)
    if not is_shaped or not np.all(np.abs(features) <= LARGEST):
        raise ValueError("its features are not valid")


def check_spans(spans: NDArray[Any], fewest: Any, arms: int, rows: int) -> None:
    """Refuse rows that are not the start and the number of arms of a set, in so many rows."""
    if spans.shape[1:] == (2,):
        start, count = spans.astype(float).T
        is_inside = (start >= 0) & (start + count <= rows) & (fewest <= count) & (count <= arms)
        if np.all(is_inside) and not np.any(spans % 1):
            return
    raise ValueError("it names features that it does not hold")


def check_unanswered(pairs: NDArray[Any], arms: int, evaluators: int) -> None:
    """Refuse rows that are not an evaluator and two arms."""
    is_shaped = pairs.dtype == np.int64 and pairs.shape[1:] == (3,)
    if not is_shaped or np.any((pairs < 0) | (pairs >= (evaluators, arms, arms))):
        raise ValueError("its unanswered pairs are not valid")


def check_fadings(fadings: NDArray[Any], votes: int, due: int) -> None:
    """Refuse fadings that are not rising counts of votes, or not as many as the rounds call for."""
    # The last one waits for the next round to begin.
    is_listed = fadings.dtype == np.int64 and fadings.shape in ((due,), (due - 1,))
    if not is_listed or np.any(np.diff(fadings, prepend=0, append=votes) < 0):
        raise ValueError("its fadings are not valid")
