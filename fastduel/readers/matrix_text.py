"""Finds a square of cells, and the arms' names, in the text of a matrix file."""

import csv
import re
import unicodedata
from itertools import pairwise, zip_longest
from typing import NamedTuple

from fastduel.support.checks import MAX_ARMS, InputError, distinct_names, shown

NUMBER = re.compile(
    r"(?P<digits>[-+]?(?:[0-9]+(?:[.,][0-9]+|\.)?|\.[0-9]+))(?P<power>[eE][-+]?[0-9]+)?\s?%?|½|1/2"
)
THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
BLANKS = {"", "-", "--", "–", "—", "*", "x", "na", "n/a", "#n/a", "nan", "null", "none"}

# The comma is late because it may be a decimal mark. A space stands for any run of whitespace.
_SEPARATORS = "\t;|, "
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+(?:\s%(?!\S))?)')
_SPREADSHEET_ERROR = r"(?:N/A|DIV/0!|NAME\?|(?:NULL|NUM|REF|VALUE)!)"
_SKIPPED_LINE = re.compile(rf'#(?!{_SPREADSHEET_ERROR})|%|//|"?sep=')
# Quoted text is matched so as to be kept. `C#` and `run #2` are names, not comments.
_QUOTED_OR_COMMENT = re.compile(rf'("[^"]*")|\s#(?![0-9]|{_SPREADSHEET_ERROR}).*')
_TITLE_WORDS = re.compile(r"\b(matrix|preferences?|probabilities|table|of|for)\b|:$", re.I)
_MAX_LINES = 100_000
_MAX_CELLS_ACROSS = MAX_ARMS + 100
_MAX_LINE_LENGTH = 500 * MAX_ARMS


class Row(NamedTuple):
    line: int
    text: str
    cells: list[str]


class Table(NamedTuple):
    """K rows of K cells, in the order of `names`."""

    rows: list[Row]
    names: tuple[str, ...] | None


def find_table(text: str, counts: bool) -> Table:
    lines = _content_lines(text)
    errors = []
    for separator in _likely_separators(lines):
        rows = [Row(line, content, _split(line, content, separator)) for line, content in lines]
        rows = [row for row in rows if row.cells]
        try:
            return (separator != " " and _triangle(rows)) or _table(rows, separator, counts)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def not_a_number(place: str, cell: str) -> InputError:
    return InputError(f"{place} is {shown(cell) if cell else 'empty'}; put a number there")


def _content_lines(text: str) -> list[tuple[int, str]]:
    too_long = InputError(f"the file has too many lines for a matrix of up to {MAX_ARMS:,} arms")
    if text.count("\n") > _MAX_LINES:
        raise too_long
    lines = []
    for line, content in enumerate(text.split("\n"), 1):
        if len(content) > _MAX_LINE_LENGTH:
            raise InputError(f"line {line} is too long for a matrix of up to {MAX_ARMS:,} arms")
        start = content.lstrip()
        if start.strip(_SEPARATORS) and not _SKIPPED_LINE.match(start):
            lines.append(
                (line, _QUOTED_OR_COMMENT.sub(r"\1", content) if "#" in start else content)
            )
    if len(lines) > _MAX_CELLS_ACROSS:
        raise too_long
    return lines


def _split(line: int, text: str, separator: str) -> list[str]:
    """A line's cells, less the empty ones at its end, which spreadsheets add and editors trim."""
    if separator == " ":
        cells = [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(text)]
    elif '"' in text:
        try:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [text]
    else:
        cells = text.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) > _MAX_CELLS_ACROSS:
        raise InputError(f"line {line} has {len(cells):,} cells; the limit is {MAX_ARMS:,} arms")
    return cells


def _is_text(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and cell.lower() not in BLANKS


def _has_numbers(cells: list[str]) -> bool:
    return any(map(NUMBER.fullmatch, cells))


def _likely_separators(lines: list[tuple[int, str]]) -> str:
    """Those that cut most of the last lines into numbers, after a possible name."""

    def fit(separator: str) -> tuple[int, int]:
        rows = [_split(line, text, separator)[1:] for line, text in lines[-12:]]
        clean = sum(_has_numbers(row) and not any(map(_is_text, row)) for row in rows)
        return clean, 0 if clean else sum(map(_has_numbers, rows))

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    return "".join(separator for separator in fits if fits[separator] == max(fits.values()))


def _triangle(rows: list[Row]) -> Table | None:
    """A matrix with names on both sides, and numbers on only one side of its diagonal."""
    for line, top in enumerate(rows[:-2], 1):
        body = rows[line : line + len(top.cells) - 1]
        names = [row.cells[0] for row in body]
        pairs = zip_longest(names, top.cells[1:], fillvalue="")
        if len(names) > 1 and all(_is_text(a) and _loosely(a) == _loosely(b) for a, b in pairs):
            body = [row._replace(cells=(row.cells + [""] * len(names))[1:]) for row in body]
            below = any(_has_numbers(row.cells[:i]) for i, row in enumerate(body))
            above = any(_has_numbers(row.cells[i + 1 :]) for i, row in enumerate(body))
            if (
                below != above
                and len(set(map(_loosely, names))) == len(names)
                and not any(any(row.cells[len(names) :]) for row in body)
            ):
                body = [row._replace(cells=row.cells[: len(names)]) for row in body]
                return _named(body, names, None)
    return None


def _table(rows: list[Row], separator: str, counts: bool) -> Table:
    while rows and not _has_numbers(rows[-1].cells):
        rows.pop()
    if len(rows) < 2:
        raise InputError(
            "found no matrix: give a line of numbers for each of at least 2 arms, separated by "
            "commas, semicolons, tabs or spaces. Lines that start with # are comments"
        )
    # Not the last row, which is a cell short when the diagonal is empty.
    width = len(rows[-2].cells)
    start = next((i for i, row in enumerate(rows[:-2]) if not _is_heading(row, width)), -2)
    rows = _without_empty_columns(rows, rows[start:])
    headings, body = rows[:start], rows[start:]
    if _starts_with_numeric_header(body, counts):
        headings.append(body.pop(0))
    if separator == " ":
        body = _with_diagonal_gaps(body)
    size = len(body)
    row_names = _row_names(body, headings)
    width = size + bool(row_names)
    if (
        any(len(row.cells) != width for row in body[:-1])
        or not 0 <= width - len(body[-1].cells) <= 1
    ):
        raise _shape_error(body, headings)
    for row in headings:
        if _stated_size(row, width) not in (None, size):
            raise InputError(
                f"line {row.line} gives the size as {row.text.strip()}, but the matrix has "
                f"{size} rows; correct or remove that line"
            )
    body = [row._replace(cells=[*row.cells, ""][width - size : width]) for row in body]
    return _named(body, row_names, _header(headings, row_names, size, separator))


def _without_empty_columns(rows: list[Row], body: list[Row]) -> list[Row]:
    columns = range(len(body[0].cells))
    empty = {i for i in columns if not any(any(row.cells[i : i + 1]) for row in body)}
    if not empty:
        return rows
    return [
        row._replace(cells=[cell for i, cell in enumerate(row.cells) if cell or i not in empty])
        for row in rows
    ]


def _stated_size(row: Row, width: int) -> int | None:
    cells = row.cells
    # In a matrix two cells wide, "50 50" is a row of percentages.
    repeated = cells == cells[:1] * 2 and (width > 2 or cells[0] == "2")
    is_size = (len(cells) == 1 or repeated) and re.fullmatch("[0-9]{1,9}", cells[0])
    return int(cells[0]) if is_size else None


def _is_heading(row: Row, width: int) -> bool:
    filled = row.cells[next(i for i, cell in enumerate(row.cells) if cell) :]
    return (
        not _has_numbers(filled)
        or any(map(_is_text, filled[1:]))
        or (_is_text(filled[0]) and len(row.cells) < width)
        or _stated_size(row, width) is not None
    )


def _is_numbering(labels: list[str]) -> bool:
    """Whether these are the labels that pandas and R give to unnamed rows and columns."""
    return any(
        labels == [f"{prefix}{first + i}" for i in range(len(labels))]
        for prefix, first in (("", 0), ("", 1), ("V", 1), ("X", 1))
    )


def _starts_with_numeric_header(body: list[Row], counts: bool) -> bool:
    top, size = body[0].cells, len(body) - 1
    labels, corner = top[-size:], top[:-size]
    if size < 2 or len(set(labels)) != size or len(corner) > 1 or _has_numbers(corner):
        return False
    if len(body[1].cells) == size:
        return not corner and _is_numbering(labels)
    side = [row.cells[0] for row in body[1:]]
    if all(map(_is_text, side)):
        return _is_numbering(labels)
    if sorted(labels) != sorted(side) and not (_is_numbering(labels) and _is_numbering(side)):
        return False
    diagonal = [cell for i, row in enumerate(body) for cell in row.cells[i : i + 1]]
    if any(cell.lower() not in BLANKS for cell in diagonal):
        return True
    # With an empty corner and diagonal, the labels could be the first arm's own results.
    if counts and not (labels == side and "0" in labels):
        raise InputError(
            f"line {body[0].line} could hold arm names or win counts; if names, put a word in "
            "its first cell, and if counts, put 0 there"
        )
    return labels == side or (size > 2 and _is_numbering(labels))


def _with_diagonal_gaps(body: list[Row]) -> list[Row]:
    """Restores an empty diagonal between spaces, if the alignment shows that there is one."""
    named = all(_is_text(row.cells[0]) for row in body)
    if any(len(row.cells) != len(body) - 1 + named for row in body):
        return body
    starts = [[word.start() for word in _WORD.finditer(row.text.expandtabs())] for row in body]
    if any(above[i] <= below[i] for i, (above, below) in enumerate(pairwise(starts), named)):
        return body
    return [
        row._replace(cells=[*row.cells[:i], "", *row.cells[i:]])
        for i, row in enumerate(body, named)
    ]


def _row_names(body: list[Row], headings: list[Row]) -> list[str]:
    side = [row.cells[0] for row in body]
    if len(body[0].cells) <= len(body) and not all(map(_is_text, side)):
        return []
    in_header = any(set(side) <= set(row.cells) for row in headings)
    return side if in_header or _is_numbering(side) or any(map(_is_text, side)) else []


def _shape_error(body: list[Row], headings: list[Row]) -> InputError:
    named = 2 * sum(_is_text(row.cells[0]) for row in body) > len(body)
    widths = [len(row.cells) for row in body]
    width = max(widths, key=lambda width: (widths.count(width), width))
    # A typing error makes the first row look like a heading.
    mistyped = [
        r for r in headings[-1:] if 2 * sum(map(_is_text, r.cells[named:])) <= width - named
    ]
    for row in [row for row in mistyped if len(row.cells) >= width] + body:
        for cell in filter(_is_text, row.cells[named:]):
            return InputError(
                f"line {row.line} has {shown(cell)} where a number belongs; correct it. Names go "
                "in the first column, in quotes if they hold a separator, and notes start with #"
            )
    for row in body:
        if len(row.cells) != width and not (row is body[-1] and len(row.cells) == width - 1):
            return InputError(
                f"line {row.line} has {len(row.cells)} cells but line "
                f"{body[widths.index(width)].line} has {width}; give every row a cell for each arm"
            )
    return InputError(
        f"the matrix is not square: lines {body[0].line} to {body[-1].line} hold {len(body)} rows "
        f"of {width - named} numbers. Give one row and one column for each arm, with no totals; "
        "arm names that are numbers must be in both the header and the first column"
    )


def _loosely(name: str) -> str:
    """A name without the differences that R's column names and careless typing bring."""
    return re.sub(r"^x(?=[0-9])|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _header(headings: list[Row], row_names: list[str], size: int, separator: str) -> Row | None:
    """The heading that names the columns, cut to those names. The others are titles."""
    known = set() if _is_numbering(row_names) else set(map(_loosely, row_names))
    candidates = [row for row in headings if _stated_size(row, size) is None]
    naming = [row for row in candidates if 2 * len(known & set(map(_loosely, row.cells))) >= size]
    if not candidates:
        return None
    row = (naming or candidates)[-1]
    cells = row.cells[next(i for i, cell in enumerate(row.cells) if cell) :]
    bare_words = separator == " " and '"' not in row.text
    if bare_words and not naming and (known or _TITLE_WORDS.search(row.text.strip())):
        return None
    if len(cells) == size or (row_names and len(cells) == size + 1):
        return row._replace(cells=cells[-size:])
    nearly_fits = separator != " " and len(cells) > 2 and abs(len(cells) - size) == 1
    if nearly_fits or (naming and size > 2):
        raise InputError(
            f"line {row.line} has {len(cells)} names for {size} columns; give one for each, "
            "quoting names that contain spaces or separators, or start the line with #"
        )
    return None


def _named(body: list[Row], row_names: list[str], header: Row | None) -> Table:
    names = header.cells if header else row_names
    for labels in (names, row_names):
        if "" in labels:
            raise InputError(f"arm {labels.index('') + 1} of {len(body)} has no name; give it one")
        distinct_names("arm", labels)
    if names and _loosely(names[-1]) in ("total", "totals", "grandtotal"):
        raise InputError(f"the last arm is {shown(names[-1])}; remove the totals, or rename it")
    if not header or not row_names:
        return Table(body, tuple(names) or None)
    for key in (str, _loosely):
        position = {key(name): i for i, name in enumerate(row_names)}
        if sorted(position) == sorted(map(key, names)):
            order = [position[key(name)] for name in names]
            return Table([body[i] for i in order], tuple(row_names[i] for i in order))
    if _is_numbering(row_names) or _is_numbering(names):
        return Table(body, tuple(names if _is_numbering(row_names) else row_names))
    stray = next(i for i, name in enumerate(row_names) if name not in names)
    raise InputError(
        f"the row name {shown(row_names[stray])} on line {body[stray].line} is not in the header "
        f"on line {header.line}; use the same names for rows and columns"
    )
