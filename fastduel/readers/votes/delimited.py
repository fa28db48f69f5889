"""CSV and its relatives."""

import csv
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.csv

from fastduel.readers.votes.log import counted
from fastduel.readers.votes.stream import VoteFile, blocks
from fastduel.readers.votes.table import Cells, Table, as_text
from fastduel.support.checks import InputError, shown

_SEPARATORS = ",\t;| "
_HEADER_SEARCH_LINES = 100
_MAX_HEADER_CHARACTERS = 100_000


class DelimitedTable(Table):
    """The header is the earliest line, split by any separator, that `rate_header` likes best."""

    def __init__(self, file: VoteFile, rate_header: Callable[[list[str]], int]) -> None:
        self._file = file
        with file.text() as text:
            lines = [line[:_MAX_HEADER_CHARACTERS] for line in islice(text, _HEADER_SEARCH_LINES)]
        self._header_line, self._separator, self.names = _find_header(lines, rate_header)
        self._title_lines = sum(bool(line.strip()) for line in lines[: self._header_line - 1])

    def read(self, positions: Sequence[int]) -> Cells:
        cells = self._read_regular(positions) or self._read_irregular(positions)
        if self._title_lines:
            cells.notes.append(f"Skipped {counted(self._title_lines, 'line')} above the header.")
        return cells

    @contextmanager
    def _body(self) -> Iterator[IO[str]]:
        with self._file.text() as text:
            for _ in range(self._header_line):
                text.readline()
            yield text

    def _read_regular(self, positions: Sequence[int]) -> Cells | None:
        """Fast, but only where every line is one whole row."""
        if self._separator == " ":
            return None
        builders = self._builders(positions)
        wanted = [str(position) for position in positions]
        names = [str(position) for position in range(len(self.names))]
        parsing = pa.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False)
        converting = pa.csv.ConvertOptions(
            include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
        )
        with self._body() as text:
            for block in blocks(text):
                # Arrow would keep such a quote as part of the name.
                if '"' in block and f'{self._separator} "' in block:
                    return None
                # A quote left open on the last line swallows this extra one, and so is noticed.
                content = f"{block}\n".encode()
                reading = pa.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content) + 1
                )
                try:
                    rows = pa.csv.read_csv(pa.BufferReader(content), reading, parsing, converting)
                except pa.ArrowInvalid:
                    return None
                if len(rows) != content.count(b"\n"):
                    return None
                for builder, column in zip(builders, rows.columns, strict=True):
                    builder.add_arrow(column[:-1])
        return Cells([builder.finish() for builder in builders], "line", self._header_line + 1)

    def _read_irregular(self, positions: Sequence[int]) -> Cells:
        builders = self._builders(positions)
        targets = list(zip(positions, builders, strict=True))
        width = len(self.names)
        named_width = max(position for position, name in enumerate(self.names) if name) + 1
        numbers = array("q")
        short_rows = 0
        for line, row in self._rows():
            if len(row) < width:
                short_rows += len(row) < named_width and any(map(as_text, row))
                row += [""] * (width - len(row))
            elif len(row) > width and any(map(as_text, row[width:])):
                raise InputError(
                    f"line {line} has {len(row)} cells but the header has {width}: {shown(row)}; "
                    f"put quotes around any cell that contains {self._separator!r}"
                )
            numbers.append(line)
            for position, builder in targets:
                builder.add(row[position])
        cells = Cells([builder.finish() for builder in builders], "line", numbers=numbers)
        if short_rows:
            cells.notes.append(f"Found {counted(short_rows, 'row')} shorter than the header.")
        return cells

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        line = self._header_line + 1
        # A cell may hold a whole conversation.
        usual_limit = csv.field_size_limit(2**31 - 1)
        try:
            with self._body() as text:
                rows = csv.reader(
                    text, delimiter=self._separator, skipinitialspace=True, strict=True
                )
                for row in rows:
                    yield line, row
                    line = self._header_line + rows.line_num + 1
        except csv.Error:
            raise InputError(
                f"line {line} has a quote that is not closed at the end of its cell; "
                'close it, and write a quote inside a quoted cell as ""'
            ) from None
        finally:
            csv.field_size_limit(usual_limit)


def _find_header(
    lines: list[str], rate_header: Callable[[list[str]], int]
) -> tuple[int, str, list[str]]:
    best: tuple[tuple[int, bool, int], tuple[int, str, list[str]]] | None = None
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [as_text(cell) for cell in cells]
            filled = sum(map(bool, names))
            if not filled:
                continue
            # Prose splits at spaces too, so they count only if the header is then fully understood.
            rating = rate_header(names) if filled > 1 else 0
            if separator == " " and (rating < 2 or any(mark in line for mark in _SEPARATORS[:-1])):
                continue
            merit = (rating, separator != " ", min(filled, 3))
            if best is None or merit > best[0]:
                best = merit, (number, separator, names)
    if best is None:
        raise InputError("the file is empty; it needs a header and a row for each vote")
    return best[1]
