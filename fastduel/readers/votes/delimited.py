"""CSV and its relatives."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from fastduel.readers.text_file import DataFile
from fastduel.readers.votes.log import counted
from fastduel.readers.votes.table import Column, Table, as_text, columns_of
from fastduel.support.checks import InputError, shown

_SEPARATORS = ",\t;| "
_HEADER_SEARCH_LINES = 100
_MAX_HEADER_CHARACTERS = 100_000


class DelimitedTable(Table):
    """The header is the earliest line, split by any separator, that `rate_header` likes best."""

    def __init__(self, file: DataFile, rate_header: Callable[[list[str]], int] | None) -> None:
        self._file, self.has_header = file, rate_header is not None
        with file.text() as text:
            lines = [line[:_MAX_HEADER_CHARACTERS] for line in islice(text, _HEADER_SEARCH_LINES)]
        above, self._separator, self.names = _find_header(lines, rate_header or (lambda _: 2))
        self._skipped = above + 1 if self.has_header else 0
        self._titles = sum(bool(line.strip()) for line in lines[:above]) * self.has_header
        if not self.has_header:
            self.names = [str(position) for position in range(len(self.names))]

    @contextmanager
    def _rows(self, strict: bool = False) -> Iterator[Any]:
        """They end in an extra blank one, which a quote that is left open would swallow."""
        usual_limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a whole conversation
        try:
            with self._file.text() as text:
                lines = chain([text.readline().lstrip("\ufeff")], text, ["\n"])
                body = islice(lines, self._skipped, None)
                yield csv.reader(
                    body, delimiter=self._separator, skipinitialspace=True, strict=strict
                )
        finally:
            csv.field_size_limit(usual_limit)

    def place(self, row: int, strict: bool = False) -> str:
        line = self._skipped + 1
        with self._rows(strict) as rows:
            try:
                for _ in islice(rows, row):
                    line = self._skipped + rows.line_num + 1
            except csv.Error:
                raise InputError(
                    f"line {line} has a quote that is not closed at the end of its cell; "
                    'close it, and write a quote inside a quoted cell as ""'
                ) from None
        return f"line {line}"

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        self.notes = [f"Skipped {counted(self._titles, 'line')} above the header."] * bool(
            self._titles
        )
        with self._rows() as rows:
            batches = self._batches(islice(rows, limit))
            columns = columns_of(
                {position: self.names[position] for position in positions}, batches
            )
            if rows.line_num != len(columns[0].codes):
                # A cell with a line break is either meant, or a stray quote has swallowed rows.
                self.place(len(columns[0].codes), strict=True)
        return [column.only(slice(-1)) for column in columns]

    def _batches(self, rows: Iterator[list[str]]) -> Iterator[list[list[str]]]:
        width, done, short = len(self.names), 0, 0
        named_width = max(position for position, name in enumerate(self.names) if name) + 1
        while batch := list(islice(rows, 256)):
            for number, row in enumerate(batch if set(map(len, batch)) != {width} else (), done):
                if any(map(as_text, row[width:])):
                    raise InputError(
                        f"{self.place(number)} has {len(row)} cells but the header has {width}: "
                        f"{shown(row)}; put quotes around any cell that contains "
                        f"{self._separator!r}"
                    )
                short += len(row) < named_width and any(map(as_text, row))
                row += [""] * (width - len(row))
            done += len(batch)
            yield batch
        self.notes = [
            *self.notes,
            *[f"Found {counted(short, 'row')} shorter than the header."] * bool(short),
        ]


def _find_header(lines: list[str], rate: Callable[[list[str]], int]) -> tuple[int, str, list[str]]:
    found = []
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = csv.reader([line.lstrip("\ufeff")], delimiter=separator, skipinitialspace=True)
            names = [as_text(cell) for cell in next(cells, [])]
            filled = sum(map(bool, names))
            rating = rate(names) if filled > 1 else 0
            # Prose splits at spaces too, so they count only if the header is then fully understood.
            is_prose = rating < 2 or any(mark in line for mark in _SEPARATORS[:-1])
            if filled and not (separator == " " and is_prose):
                found.append(
                    ((rating, separator != " ", min(filled, 3)), (above, separator, names))
                )
    if not found:
        raise InputError("the file is empty; it needs a header and a row for each vote")
    return max(found, key=lambda candidate: candidate[0])[1]
