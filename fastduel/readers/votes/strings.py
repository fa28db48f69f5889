"""Numbers Arrow's strings inside Arrow, since Python takes a second for a million ids."""

from typing import Any

import numpy as np

from fastduel.readers.separators import PADDING
from fastduel.readers.votes.table import BLANK, Codes, Column


def trimmed(cells: Any) -> Any:
    from pyarrow import compute  # slow to import

    return compute.utf8_trim(cells, PADDING)


def _distinct(cells: Any) -> tuple[Any, Any]:
    """Return the distinct texts, less their padding, and each cell's index among them."""
    from pyarrow import compute

    cells = trimmed(cells).combine_chunks()
    if len(cells) > 1:
        # Ids and times often rise, by length and then by letter. That proves them distinct.
        longer = np.diff(np.from_dlpack(compute.binary_length(cells)))
        later = np.from_dlpack(compute.less(cells[:-1], cells[1:]).cast("int8"))
        if np.where(longer == 0, later, longer > 0).all():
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
