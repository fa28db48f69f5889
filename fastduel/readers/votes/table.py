"""What every source of votes is reduced to: columns of text, each distinct text held once."""

import math
from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastduel.display.text import encodable
from fastduel.readers.votes.spelling import as_number
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown

Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]

# Besides white space: the mark that starts each of several joined files, and the DOS end of file.
_PADDING = " \t\r\n\xa0\u202f\u3000\u200b\ufeff\x1a"


class RowError(InputError):
    """A fault in one row. Whoever catches it knows where that row is in the source."""

    def __init__(self, rows: Mask, describe: Callable[[int], str]) -> None:
        self.row = int(rows.argmax())
        self.count = int(np.count_nonzero(rows))
        super().__init__(describe(self.row))


def as_text(value: Any) -> str:
    """A cell as text; blank if it is missing."""
    if isinstance(value, str):
        return encodable(str(value).strip(_PADDING))
    if isinstance(value, bytes):
        return as_text(value.decode(errors="backslashreplace"))
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        # pandas turns a column of integers into floats as soon as one cell is missing.
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    texts: list[str]
    codes: Codes

    def __getitem__(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def map(self, convert: Callable[[str], Any], dtype: type) -> NDArray[Any]:
        return np.array([convert(text) for text in self.texts], dtype=dtype)[self.codes]

    def equals(self, wanted: str) -> Mask:
        if wanted not in self.texts:
            return np.zeros(len(self.codes), dtype=bool)
        return self.codes == self.texts.index(wanted)

    def indices_in(self, names: Sequence[str]) -> Codes:
        """Where each cell is in `names`, or -1."""
        index = {name: position for position, name in enumerate(names)}
        return self.map(lambda text: index.get(text, -1), np.int32)

    def only(self, rows: Any) -> "Column":
        """These rows, without the texts that they do not use."""
        used = np.zeros(len(self.texts), dtype=bool)
        used[codes := self.codes[rows]] = True
        if used.all():
            return Column(self.name, self.texts, codes)
        texts = [text for text, kept in zip(self.texts, used, strict=True) if kept]
        return Column(self.name, texts, (used.cumsum(dtype=np.int32) - 1)[codes])

    def refuse(self, rows: Mask, cure: str) -> None:
        if rows.any():
            cell = shown(text) if (text := self[int(rows.argmax())]) else "blank"
            raise RowError(rows, lambda _: f"the {shown(self.name)} cell is {cell}; {cure}")

    def numbers(self, least: float = -1e100) -> Floats:
        values = self.map(as_number, np.float64)
        self.refuse(~(abs(values) < 1e100), "write a number there")
        self.refuse(values < least, f"write a number of {least:g} or more")
        return values


def coded(name: str, values: Iterable[Any], indices: Any) -> Column:
    """The column `values[indices]`, where the index −1 means a missing cell."""
    code_of: dict[str, int] = defaultdict(count().__next__)
    codes = np.array([code_of[as_text(value)] for value in (*values, None)], np.int32)
    return Column(name, list(code_of), codes).only(indices)


def columns_of(names: dict[int, str], batches: Iterable[list[Any]]) -> list[Column]:
    """Those at these positions, from batches of rows of text."""
    found = [(defaultdict(count().__next__), array("I")) for _ in names]  # type: ignore[var-annotated]
    for batch in batches:
        for position, (code_of, codes) in zip(names, found, strict=True):
            codes.fromlist([code_of[row[position]] for row in batch])
    return [coded(name, *own) for name, own in zip(names.values(), found, strict=True)]


class Table(ABC):
    """A source whose columns are read only when asked for."""

    names: list[str]
    notes: Sequence[str] = ()
    has_header = True
    hint = ""  # for a user who must name a column

    @abstractmethod
    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        """The columns at these distinct positions in `names`; perhaps only `limit` rows."""

    def place(self, row: int) -> str:
        return f"row {row}"
