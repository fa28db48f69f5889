"""Reduces every source of votes to columns of text, with each distinct text held once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastduel.display.text import encodable
from fastduel.readers.separators import PADDING, ambiguous_numbers
from fastduel.readers.votes.spelling import FALSE, TRUE, as_number, key, option
from fastduel.support.arrays import Flags, Floats
from fastduel.support.checks import InputError, shown

Codes = NDArray[np.int32]
BLANK = -1  # the code of a blank cell, where texts are not kept


class RowError(InputError):
    """A fault in some rows. Its message describes the first, and `Table.placing` says where."""

    def __init__(self, rows: Flags, message: str) -> None:
        self.row, self.count = int(rows.argmax()), int(np.count_nonzero(rows))
        super().__init__(message)


def as_text(value: Any) -> str:
    """Return a cell as text, which is blank if the cell is missing."""
    if isinstance(value, str):
        return encodable(str(value).strip(PADDING))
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
    """The cell in row i is `texts[codes[i]]`, and no two `texts` are equal."""

    name: str
    texts: list[str]
    codes: Codes

    def first_in(self, rows: Flags) -> str:
        return self.texts[self.codes[rows.argmax()]]

    def map(self, convert: Callable[[str], Any], dtype: type) -> NDArray[Any]:
        return np.array([convert(text) for text in self.texts], dtype=dtype)[self.codes]

    def equals(self, wanted: str) -> Flags:
        return self.map(lambda text: text == wanted, bool)

    def numbered(self) -> Codes:
        return np.where(self.equals(""), BLANK, self.codes)

    def indices_in(self, names: Sequence[str]) -> Codes:
        """Return each cell's index in `names`, or -1."""
        index = {name: position for position, name in enumerate(names)}
        return self.map(lambda text: index.get(text, -1), np.int32)

    def only(self, rows: Any) -> "Column":
        """Return these rows, without the texts that they do not use."""
        codes, used = self.codes[rows], np.zeros(len(self.texts), dtype=bool)
        used[codes] = True
        texts = [text for text, kept in zip(self.texts, used, strict=True) if kept]
        return Column(self.name, texts, (used.cumsum(dtype=np.int32) - 1)[codes])

    def refuse(self, rows: Flags, cure: str) -> None:
        if rows.any():
            cell = shown(self.first_in(rows)) if self.first_in(rows) else "blank"
            raise RowError(rows, f"the {shown(self.name)} cell is {cell}; {cure}")

    def numbers(self, least: float = -1e100) -> Floats:
        values = self.map(as_number, np.float64)
        self.refuse(~(abs(values) < 1e100), "write a number there")
        self.refuse(values < least, f"write a number of {least:g} or more")
        return values

    def counts(self, can_skip: bool = False) -> Floats:
        """Read counts or flags. A blank is 0, as in a sheet where only the winner is marked."""
        flags = dict.fromkeys(TRUE, 1.0) | dict.fromkeys([*FALSE, ""], 0.0)
        found = self.map(lambda text: flags.get(key(text), as_number(text)), np.float64)
        wrong = ~((found >= 0) & (found < 1e15))
        skip = f"; if it means no vote, pass {option(skip=self.first_in(wrong))}"
        self.refuse(wrong, "write 1 or 0, or a count" + (skip if can_skip else ""))
        self.refuse_thousands()
        return found

    def flags(self) -> Flags:
        found = self.counts()
        self.refuse((found != 0) & (found != 1), "write 1 or 0")
        return found == 1

    def refuse_thousands(self) -> None:
        grouped = self.indices_in(list(ambiguous_numbers(self.texts))) >= 0
        self.refuse(grouped, "that is ambiguous; write numbers without thousands separators")


def coded(name: str, values: Iterable[Any], indices: Any) -> Column:
    """Return the column `values[indices]`, where the index −1 means a missing cell."""
    code_of: dict[str, int] = {}
    codes = [code_of.setdefault(as_text(value), len(code_of)) for value in (*values, None)]
    return Column(name, list(code_of), np.array(codes, np.int32)).only(indices)


class Table(ABC):
    """A source whose columns are read only when asked for."""

    names: list[str]
    has_header = True
    title_lines = 0  # above the header
    short_rows = 0  # in the last `read`
    hint = ""  # for a user who must name a column

    @abstractmethod
    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        """Read the columns at these distinct positions in `names`. It may stop at `limit` rows."""

    def codes(self, positions: Sequence[int]) -> list[Codes]:
        """Number the values of these columns. A table may do that faster than it makes texts."""
        return [column.numbered() for column in self.read(positions)]

    def cells(self, position: int) -> Any:
        """Read a column whose values seldom repeat, without looking for those that do.

        It comes as a list of texts, or as NumPy's numbers or times if the source holds those.
        """
        column = self.read([position])[0]
        return np.array(column.texts, object)[column.codes].tolist()

    def place(self, row: int) -> str:
        return f"row {row}"

    @contextmanager
    def placing(self, rows: Codes) -> Iterator[None]:
        """Put its place in front of a RowError, from columns that hold only these rows."""
        try:
            yield
        except RowError as error:
            others = f" (and {error.count - 1:,} more)" if error.count > 1 else ""
            raise InputError(f"{self.place(int(rows[error.row]))}{others}: {error}") from None
