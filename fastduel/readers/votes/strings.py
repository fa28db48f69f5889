"""Numbers Arrow's strings inside Arrow, since Python takes a second for a million ids."""

from typing import Any

import numpy as np

from fastduel.readers.separators import PADDING
from fastduel.readers.votes.table import BLANK, Codes, Column

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that it loses no bits


def trimmed(cells: Any) -> Any:
    from pyarrow import compute  # slow to import

    return compute.utf8_trim(cells, PADDING)


def _surely_distinct(cells: Any) -> bool:
    """Try two proofs that are quicker than hashing, and that most ids and times pass."""
    from pyarrow import compute

    lengths = np.from_dlpack(compute.binary_length(cells))
    longer, later = np.diff(lengths), compute.less(cells[:-1], cells[1:]).cast("int8")
    if np.where(longer == 0, np.from_dlpack(later), longer > 0).all():
        return True  # they rise, by length and then by letter
    if longer.any() or lengths[0] < 16:
        return False
    # Random ids of one length differ in their first or last eight bytes.
    offsets, data = np.frombuffer(cells.buffers()[1], np.int64), cells.buffers()[2]
    rows = np.frombuffer(data, np.uint8, lengths.sum(), offsets[cells.offset]).reshape(
        len(cells), -1
    )
    head, tail = (np.ascontiguousarray(end).view(np.uint64) for end in (rows[:, :8], rows[:, -8:]))
    return bool(np.diff(np.sort((head * _MIXER + tail).ravel())).all())


def _distinct(cells: Any) -> tuple[Any, Any]:
    """Return the distinct large strings, less their padding, and each cell's index among them."""
    cells = trimmed(cells).combine_chunks()
    if len(cells) > 1 and _surely_distinct(cells):
        return cells, np.arange(len(cells), dtype=np.int32)
    found = cells.dictionary_encode()
    return found.dictionary, np.from_dlpack(found.indices).copy()


def column_of(name: str, cells: Any) -> Column:
    texts, codes = _distinct(cells)
    return Column(name, texts.to_pylist(), codes)


def codes_of(cells: Any) -> Codes:
    from pyarrow import compute

    texts, codes = _distinct(cells)
    return np.where(np.from_dlpack(compute.binary_length(texts))[codes], codes, BLANK)
