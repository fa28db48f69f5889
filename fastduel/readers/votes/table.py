"""What every source of votes is reduced to: columns of text, each distinct text held once."""

import math
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastduel.support.checks import InputError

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
        return str(value).strip(_PADDING)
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

    def only(self, rows: Mask | None) -> "Column":
        """These rows (None for all), without the texts that they do not use."""
        codes = self.codes if rows is None else self.codes[rows]
        used = np.zeros(len(self.texts), dtype=bool)
        used[codes] = True
        if used.all():
            return Column(self.name, self.texts, codes)
        texts = [text for text, kept in zip(self.texts, used, strict=True) if kept]
        return Column(self.name, texts, (used.cumsum(dtype=np.int32) - 1)[codes])

    def require_filled(self, cure: str) -> None:
        blank = self.equals("")
        if blank.any():
            raise RowError(blank, lambda _: f"the {self.name!r} cell is blank; {cure}")


class ColumnBuilder:
    """Collects a column piece by piece."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._code_of: dict[str, int] = {}
        self._codes = array("i")

    def _code(self, value: Any) -> int:
        return self._code_of.setdefault(as_text(value), len(self._code_of))

    def add(self, value: Any) -> None:
        code = self._code_of.get(value) if type(value) is str else None
        self._codes.append(self._code(value) if code is None else code)

    def add_coded(self, values: Iterable[Any], indices: NDArray[Any]) -> None:
        """Add `values[indices]`, where the index -1 means a missing cell."""
        codes = np.array([*map(self._code, values), self._code(None)], dtype=np.intc)
        self._codes.frombytes(codes[indices].tobytes())

    def add_arrow(self, cells: Any) -> None:
        for chunk in cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]:
            try:
                coded = chunk if pa.types.is_dictionary(chunk.type) else chunk.dictionary_encode()
            except pa.ArrowNotImplementedError:
                self.add_coded(chunk.to_pylist(), np.arange(len(chunk)))
            else:
                indices = coded.indices.cast(pa.int64())
                self.add_coded(coded.dictionary.to_pylist(), _to_numpy(indices))

    def finish(self) -> Column:
        return Column(self._name, list(self._code_of), np.frombuffer(self._codes, dtype=np.int32))


def _to_numpy(indices: Any) -> NDArray[np.int64]:
    """Arrow's own conversion imports pandas where it is installed, which is slow."""
    if len(indices) == 0:
        return np.empty(0, dtype=np.int64)
    validity, data = indices.buffers()
    rows = slice(indices.offset, indices.offset + len(indices))
    values = np.frombuffer(data, dtype=np.int64, count=rows.stop)[rows]
    if indices.null_count == 0:
        return values
    valid = np.unpackbits(np.frombuffer(validity, dtype=np.uint8), bitorder="little")[rows]
    return np.where(valid, values, -1)


@dataclass(frozen=True)
class Cells:
    """Some columns of a table. Rows are numbered by `numbers`, or else upwards from `start`."""

    columns: list[Column]
    unit: str = "row"
    start: int = 1
    numbers: Sequence[int] | None = None
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.start + row if self.numbers is None else self.numbers[row]}"


class Table(ABC):
    """A source whose columns are read only when asked for."""

    names: list[str]

    @abstractmethod
    def read(self, positions: Sequence[int]) -> Cells:
        """The columns at these distinct positions in `names`."""

    def _builders(self, positions: Sequence[int]) -> list[ColumnBuilder]:
        return [ColumnBuilder(self.names[position]) for position in positions]
