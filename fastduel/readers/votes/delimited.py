"""Reads CSV and its relatives."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from fastduel.readers.separators import PADDING, SEPARATORS, best_lines, csv_rows, split_line
from fastduel.readers.text_file import DataFile
from fastduel.readers.votes.table import TextTable
from fastduel.support.checks import InputError, shown

_HEADER_SEARCH_LINES = 100
_MAX_HEADER_CHARACTERS = 100_000
# Quotes may enclose a whole cell, or its first words on one line. A comma stands for the separator.
_QUOTED_CELL = r'"(?:[^"]++|"")*+"(?= *[,\n])'
_QUOTED_WORDS = r'"(?:[^"\n]++|"")*+"'
_SOUND_CELLS = rf'(?: *+(?:{_QUOTED_CELL}|{_QUOTED_WORDS}|(?!"))[^,\n]*+[,\n])*+'


class DelimitedTable(TextTable):
    """The header is the earliest line that `rate_header` likes best. With None, there is none."""

    def __init__(self, file: DataFile, rate_header: Callable[[list[str]], int] | None) -> None:
        self._file, self.has_header = file, rate_header is not None
        with file.text() as text:
            lines = [line[:_MAX_HEADER_CHARACTERS] for line in islice(text, _HEADER_SEARCH_LINES)]
        index, self._separator, self.names = _find_header(lines, rate_header or (lambda _: 2))
        self._first_line = index + 2 if self.has_header else 1
        if self.has_header:
            self.title_lines = sum(1 for line in lines[:index] if line.strip(PADDING))
        else:
            self.names = [str(position) for position in range(len(self.names))]
        self._check_quotes()

    def _lines(self) -> Iterator[str]:
        with self._file.text() as text:
            for line in islice(text, self._first_line - 1, None):
                yield line.replace("\t", " ") if self._separator == " " else line

    def _check_quotes(self) -> None:
        """Refuse a stray quote, since it would swallow the rows that follow."""
        body = bytearray()
        for line in self._lines():
            body += line.encode()
        body += b"\n"
        pattern = _SOUND_CELLS.replace(",", re.escape(self._separator)).encode()
        if b'"' in body and (sound := re.match(pattern, body)) and sound.end() < len(body):
            number = self._first_line + body.count(b"\n", 0, sound.end())
            raise InputError(
                f"line {number} has a quote that is not closed at the end of its cell; close it, "
                'and write a quote inside a quoted cell as ""'
            )

    def _rows(self, positions: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
        self.short_rows, line, width = 0, self._first_line, len(self.names)
        with csv_rows(self._lines(), self._separator) as rows:
            for cells in rows:
                yield line, cells if len(cells) == width else self._evened(line, cells)
                line = self._first_line + rows.line_num

    def _evened(self, line: int, cells: list[str]) -> list[str]:
        cells, width = [cell.strip(PADDING) for cell in cells], len(self.names)
        if any(cells[width:]):
            raise InputError(
                f"line {line} has {len(cells)} cells but the header has {width}: "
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
