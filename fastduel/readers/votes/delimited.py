"""Reads CSV and its relatives, with Arrow's parser."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fastduel.readers.separators import PADDING, SEPARATORS, best_lines, split_line
from fastduel.readers.text_file import DataFile
from fastduel.readers.votes.strings import codes_of, column_of, trimmed
from fastduel.readers.votes.table import Codes, Column, Table, coded
from fastduel.support.checks import InputError, shown

_Parsed = tuple[Any, list[tuple[int, str]]]  # Arrow's table, and the uneven rows that it left out

_BLOCK_BYTES = 1 << 20
_HEADER_SEARCH_LINES = 100
_MAX_HEADER_CHARACTERS = 100_000

# In these patterns, the comma stands for the file's separator.
_QUOTED = r'"(?:[^"]++|"")*+"'
_CELL_START = r"(?<![^,\n])"
_ROW = rf'(?:{_CELL_START}{_QUOTED}|[^"\n]++|")*+\n'
_PADDED_CELL = rf'{_CELL_START}(?=[ "]) *+({_QUOTED})?'
# A quote may stand inside a cell, quote a whole cell, or quote a cell's first words on one line.
_SOUND_QUOTES = rf'(?:[^"]++|{_CELL_START}{_QUOTED}(?= *[,\n])|(?<=[^,\n])"|"(?:[^"\n]++|"")*+")*+'
_UNPADDED_QUOTES = rf'(?:[^"]++|{_CELL_START}{_QUOTED}|(?<! )")*+'


class DelimitedTable(Table):
    """The header is the earliest line that `rate_header` likes best. With None, there is none."""

    def __init__(self, file: DataFile, rate_header: Callable[[list[str]], int] | None) -> None:
        self._file, self.has_header = file, rate_header is not None
        with file.text() as text:
            lines = [line[:_MAX_HEADER_CHARACTERS] for line in islice(text, _HEADER_SEARCH_LINES)]
        index, self._separator, self.names = _find_header(lines, rate_header or (lambda _: 2))
        self._lines_above = index + 1 if self.has_header else 0
        if self.has_header:
            self.title_lines = sum(1 for line in lines[:index] if line.strip(PADDING))
        else:
            self.names = [str(position) for position in range(len(self.names))]
        # Some programs end every row with a separator, but not the header.
        first_row = split_line("".join(lines[index + 1 : index + 2]), self._separator)
        self._width = len(self.names) + (1 if first_row[len(self.names) :] == [""] else 0)
        self._is_padded = self._separator == " "
        self._check_quotes()

    def _pattern(self, pattern: str) -> Any:
        return re.compile(pattern.replace(",", re.escape(self._separator)).encode())

    def _body(self) -> bytes | bytearray:
        """Return the rows as UTF-8, without the spaces that would hide a quote from Arrow."""
        body = bytearray()
        with self._file.text() as text:
            for _ in range(self._lines_above):
                text.readline()
            while block := text.read(_BLOCK_BYTES):
                body += block.encode()
        if not body.endswith(b"\n"):
            body += b"\n"
        return self._pattern(_PADDED_CELL).sub(rb"\1", body) if self._is_padded else body

    def _check_quotes(self) -> None:
        """Refuse a stray quote, since Arrow would let it swallow the rows that follow."""
        body = self._body()
        if b' "' in body and not self._pattern(_UNPADDED_QUOTES).fullmatch(body):
            self._is_padded = True
            body = self._body()
        end = self._pattern(_SOUND_QUOTES).match(body).end()
        if end < len(body):
            raise InputError(
                f"{self._line_at(body, end)} has a quote that is not closed at the end of its "
                'cell; close it, and write a quote inside a quoted cell as ""'
            )

    def _line_at(self, body: bytes | bytearray, offset: int) -> str:
        return "line " + str(self._lines_above + body.count(b"\n", 0, offset) + 1)

    def _offset_of(self, body: bytes | bytearray, row: int) -> int:
        found = next(islice(self._pattern(_ROW).finditer(body), row, None), None)
        return found.start() if found else len(body)

    def place(self, row: int) -> str:
        body = self._body()
        return self._line_at(body, self._offset_of(body, row))

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        table, uneven = self._load(positions, limit)
        # Arrow refuses rows with more or fewer cells than the header, so they are put back here.
        self.short_rows = 0
        evened = [self._evened(row, text) for row, text in uneven]
        places = np.array([row - earlier for earlier, (row, _) in enumerate(uneven)], np.intp)
        columns = []
        for position in positions:
            column = column_of(self.names[position], table[str(position)])
            if evened:
                codes = np.insert(column.codes + len(evened), places, np.arange(len(evened)))
                texts = [cells[position] for cells in evened] + column.texts
                column = coded(column.name, texts, codes)
            columns.append(column)
        return columns

    def codes(self, positions: Sequence[int]) -> list[Codes]:
        table, uneven = self._load(positions, None)
        if uneven:
            return super().codes(positions)
        return [codes_of(table[str(position)]) for position in positions]

    def cells(self, position: int) -> Any:
        table, uneven = self._load([position], None)
        if uneven:
            return super().cells(position)
        return trimmed(table[str(position)]).to_pylist()

    def _load(self, positions: Sequence[int], limit: int | None) -> _Parsed:
        body = self._body()
        if limit is not None:
            body = body[: self._offset_of(body, limit)]
        try:
            return self._parse(body, positions, _BLOCK_BYTES)
        except pa.ArrowInvalid:  # small blocks save memory, but a row must fit in one
            return self._parse(body, positions, min(len(body), 2**31 - 1))

    def _parse(self, body: Any, positions: Sequence[int], block_bytes: int) -> _Parsed:
        uneven = []

        def set_aside(row: Any) -> str:
            uneven.append((row.number - 1, row.text))
            return "skip"

        names = [str(position) for position in range(self._width)]
        unnamed = names[len(self.names) :]
        types = dict.fromkeys([*map(str, positions), *unnamed], pa.large_string())
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=names, block_size=block_bytes, use_threads=False),
            csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(include_columns=list(types), column_types=types),
            memory_pool=pa.system_memory_pool(),  # Arrow's own pool keeps what it has freed
        )
        if unnamed and table[-1].unique().to_pylist() != [""]:
            self._width = len(self.names)
            return self._parse(body, positions, block_bytes)
        return table, uneven

    def _evened(self, row: int, text: str) -> list[str]:
        cells, width = split_line(text, self._separator), len(self.names)
        if any(cells[width:]):
            raise InputError(
                f"{self.place(row)} has {len(cells)} cells but the header has {width}: "
                f"{shown(cells)}; put quotes around any cell that contains {self._separator!r}"
            )
        if any(cells) and any(self.names[len(cells) :]):
            self.short_rows += 1
        return cells + [""] * (width - len(cells))


def _find_header(lines: list[str], rate: Callable[[list[str]], int]) -> tuple[int, str, list[str]]:
    """Return the index of the header's line, the separator and the names."""

    def rate_line(cells: list[str], separator: str) -> tuple[int, ...]:
        filled = sum(1 for cell in cells if cell)
        rating = rate(cells) if filled > 1 else 0
        # Prose splits at spaces too, so they count only if the header is then fully understood.
        if separator == " " and (rating < 2 or set("".join(cells)) & set(SEPARATORS.strip(" "))):
            return 0, 0, 0
        return rating, separator != " ", min(filled, 3)

    if not any(line.strip(PADDING) for line in lines):
        raise InputError("the file is empty; it needs a header and a row for each vote")
    best = best_lines(lines, rate_line)
    index = min(indices[0] for indices in best.values())
    splits = {one: split_line(lines[index], one) for one in best if index in best[one]}
    separator = max(splits, key=lambda one: len(splits[one]))
    return index, separator, splits[separator]
