"""Finds a square of cells, and the arms' names, in the text of a matrix file."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import dropwhile, pairwise, zip_longest
from typing import NamedTuple

from fastduel.readers.separators import PADDING, SEPARATORS, WORD, best_lines, split_line
from fastduel.support.checks import MAX_ARMS, InputError, distinct_names, shown

_DECIMAL = r"[-+]?(?:[0-9]+(?:[.,][0-9]+|\.)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NUMBER = re.compile(rf"(?P<number>{_DECIMAL})\s?%?|½|1/2")
BLANKS = {"", "-", "--", "–", "—", "*", "x", "na", "n/a", "#n/a", "nan", "null", "none"}

_SPREADSHEET_ERROR = r"(?:N/A|DIV/0!|NAME\?|(?:NULL|NUM|REF|VALUE)!)"
_SKIPPED_LINE = re.compile(rf'#(?!{_SPREADSHEET_ERROR})|%|//|"?sep=')
# Quoted text is matched so as to be kept. `C#` and `run #2` are names, not comments.
_QUOTED_OR_COMMENT = re.compile(rf'("[^"]*")|\s#(?![0-9]|{_SPREADSHEET_ERROR}).*')
_TITLE_WORDS = re.compile(r"\b(matrix|preferences?|probabilities|table|of|for)\b|:$", re.I)
_MAX_LINES = MAX_ARMS + 100
_MAX_LINE_LENGTH = 500 * MAX_ARMS


class NoMatrixError(InputError):
    """The text has no lines of numbers."""


class Row(NamedTuple):
    line: int
    text: str
    cells: list[str]


# K rows of K cells, and the arms' names in the same order.
Square = tuple[list[Row], tuple[str, ...] | None]


def find_square(file: Iterable[str], counts: bool) -> Square:
    lines = _content_lines(file)
    best = best_lines([content for _, content in lines[-12:]], _rate_as_numbers)
    most = max(map(len, best.values()), default=0)
    errors = []
    for separator in [one for one in best if len(best[one]) == most] or [","]:
        rows = [_row(line, content, separator) for line, content in lines]
        rows = [row for row in rows if row.cells]
        try:
            triangle = None if separator == " " else _triangle(rows)
            return triangle or _full_square(rows, separator, counts)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _content_lines(file: Iterable[str]) -> list[tuple[int, str]]:
    """Return the lines that are neither blank nor comments, with their numbers."""
    lines: list[tuple[int, str]] = []
    for line, content in enumerate(file, 1):
        if len(lines) > _MAX_LINES:
            raise InputError(f"the file has too many lines for a matrix of up to {MAX_ARMS:,} arms")
        if len(content) > _MAX_LINE_LENGTH:
            raise InputError(f"line {line} is too long for a matrix of up to {MAX_ARMS:,} arms")
        start = content.lstrip(PADDING)
        if start.strip(SEPARATORS + PADDING) and not _SKIPPED_LINE.match(start):
            text = _QUOTED_OR_COMMENT.sub(r"\1", content) if "#" in content else content
            lines.append((line, text.rstrip("\n")))
    return lines


def _row(line: int, text: str, separator: str) -> Row:
    """Split a line, less the empty cells at its end, which spreadsheets add and editors trim."""
    cells = split_line(text, separator)
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, text, cells)


def _is_text(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and cell.lower() not in BLANKS


def _has_numbers(cells: list[str]) -> bool:
    return any(map(NUMBER.fullmatch, cells))


def _rate_as_numbers(cells: list[str], separator: str) -> tuple[bool, bool]:
    """Say whether the cells, after a possible name, hold some numbers, and nothing but numbers."""
    has_numbers = _has_numbers(cells[1:])
    return has_numbers, has_numbers and not any(map(_is_text, cells[1:]))


def _triangle(rows: list[Row]) -> Square | None:
    """Find a matrix with names on both sides, and numbers on only one side of its diagonal."""
    for line, top in enumerate(rows[:-2], 1):
        body = rows[line : line + len(top.cells) - 1]
        names = [row.cells[0] for row in body]
        pairs = zip_longest(names, top.cells[1:], fillvalue="")
        size = len(names)
        if size < 2 or not all(_is_text(a) and _loosely(a) == _loosely(b) for a, b in pairs):
            continue
        if len(set(map(_loosely, names))) < size or any(len(row.cells) > size + 1 for row in body):
            continue
        body = [row._replace(cells=(row.cells + [""] * size)[1 : size + 1]) for row in body]
        below = any(_has_numbers(row.cells[:i]) for i, row in enumerate(body))
        above = any(_has_numbers(row.cells[i + 1 :]) for i, row in enumerate(body))
        if below != above:
            return _named(body, names, None)
    return None


def _full_square(rows: list[Row], separator: str, counts: bool) -> Square:
    while rows and not _has_numbers(rows[-1].cells):
        rows.pop()
    if len(rows) < 2:
        raise NoMatrixError(
            "found no matrix: give a line of numbers for each of at least 2 arms, separated by "
            "commas, semicolons, tabs or spaces. Lines that start with # are comments"
        )
    # Not the last row, which is a cell short when the diagonal is empty.
    width = len(rows[-2].cells)
    start = next((i for i, row in enumerate(rows[:-2]) if not _is_heading(row, width)), -2)
    headings, body = rows[:start], rows[start:]
    _drop_empty_columns(rows, body)
    if _starts_with_numeric_header(body, counts):
        headings.append(body.pop(0))
    if separator == " ":
        _restore_diagonal(body)
    size = len(body)
    row_names = _row_names(body, headings)
    width = size + 1 if row_names else size
    *widths, last_width = [len(row.cells) for row in body]
    if set(widths) != {width} or last_width not in (width, width - 1):
        raise _shape_error(body, headings)
    for row in headings:
        if _stated_size(row, width) not in (None, size):
            raise InputError(
                f"line {row.line} gives the size as {row.text.strip()}, but the matrix has "
                f"{size} rows; correct or remove that line"
            )
    body = [row._replace(cells=[*row.cells, ""][width - size : width]) for row in body]
    return _named(body, row_names, _header(headings, row_names, size, separator))


def _drop_empty_columns(rows: list[Row], body: list[Row]) -> None:
    columns = range(len(body[0].cells))
    empty = {i for i in columns if not any(any(row.cells[i : i + 1]) for row in body)}
    for row in rows:
        row.cells[:] = [cell for i, cell in enumerate(row.cells) if cell or i not in empty]


def _stated_size(row: Row, width: int) -> int | None:
    """Return the size that a line such as "3" or "3 3" states, or None for any other line."""
    cells = row.cells
    # In a matrix two cells wide, "50 50" is a row of percentages.
    repeated = cells == cells[:1] * 2 and (width > 2 or cells[0] == "2")
    is_size = (len(cells) == 1 or repeated) and re.fullmatch("[0-9]{1,9}", cells[0])
    return int(cells[0]) if is_size else None


def _without_indent(row: Row) -> list[str]:
    return list(dropwhile(lambda cell: not cell, row.cells))


def _is_heading(row: Row, width: int) -> bool:
    filled = _without_indent(row)
    return (
        not _has_numbers(filled)
        or any(map(_is_text, filled[1:]))
        or (_is_text(filled[0]) and len(row.cells) < width)
        or _stated_size(row, width) is not None
    )


def _is_numbering(labels: list[str]) -> bool:
    """Say whether these are the labels that pandas and R give to unnamed rows and columns."""
    starts = ("", 0), ("", 1), ("V", 1), ("X", 1)
    return labels in [[f"{word}{first + i}" for i in range(len(labels))] for word, first in starts]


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


def _restore_diagonal(body: list[Row]) -> None:
    """Put back an empty diagonal between spaces, if the alignment shows that there is one."""
    first = 1 if all(_is_text(row.cells[0]) for row in body) else 0  # column of numbers
    if any(len(row.cells) != first + len(body) - 1 for row in body):
        return
    starts = [[word.start() for word in WORD.finditer(row.text.expandtabs())] for row in body]
    if all(above[i] > below[i] for i, (above, below) in enumerate(pairwise(starts), first)):
        for i, row in enumerate(body, first):
            row.cells.insert(i, "")


def _row_names(body: list[Row], headings: list[Row]) -> list[str]:
    side = [row.cells[0] for row in body]
    if len(body[0].cells) <= len(body) and not all(map(_is_text, side)):
        return []
    in_header = any(set(side) <= set(row.cells) for row in headings)
    return side if in_header or _is_numbering(side) or any(map(_is_text, side)) else []


def _shape_error(body: list[Row], headings: list[Row]) -> InputError:
    has_names = 2 * sum(_is_text(row.cells[0]) for row in body) > len(body)
    first = 1 if has_names else 0  # column of numbers
    widths = [len(row.cells) for row in body]
    width = max(widths, key=lambda width: (widths.count(width), width))
    suspects = body
    if headings and len(headings[-1].cells) >= width:
        # A typing error makes the first row look like a heading.
        texts = sum(map(_is_text, headings[-1].cells[first:]))
        if 2 * texts <= width - first:
            suspects = [headings[-1], *body]
    for row in suspects:
        if wrong := [cell for cell in row.cells[first:] if _is_text(cell)]:
            return InputError(
                f"line {row.line} has {shown(wrong[0])} where a number belongs; correct it. Names "
                "go in the first column, in quotes if they hold a separator, and notes start with #"
            )
    for row in body:
        if len(row.cells) != width and not (row is body[-1] and len(row.cells) == width - 1):
            return InputError(
                f"line {row.line} has {len(row.cells)} cells but line "
                f"{body[widths.index(width)].line} has {width}; give every row a cell for each arm"
            )
    return InputError(
        f"the matrix is not square: lines {body[0].line} to {body[-1].line} hold {len(body)} rows "
        f"of {width - first} numbers. Give one row and one column for each arm, with no totals; "
        "arm names that are numbers must be in both the header and the first column"
    )


def _loosely(name: str) -> str:
    """Return a name without the differences that R's column names and careless typing bring."""
    return re.sub(r"^x(?=[0-9])|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _header(headings: list[Row], row_names: list[str], size: int, separator: str) -> Row | None:
    """Find the heading that names the columns, cut to those names. The others are titles."""
    known = set() if _is_numbering(row_names) else set(map(_loosely, row_names))
    candidates = [row for row in headings if _stated_size(row, size) is None]
    if not candidates:
        return None
    naming = [row for row in candidates if 2 * len(known & set(map(_loosely, row.cells))) >= size]
    row = (naming or candidates)[-1]
    cells = _without_indent(row)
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


def _named(body: list[Row], row_names: list[str], header: Row | None) -> Square:
    """Name the arms, and put the rows in the order of the columns."""
    names = header.cells if header else row_names
    for labels in (names, row_names):
        if "" in labels:
            raise InputError(f"arm {labels.index('') + 1} of {len(body)} has no name; give it one")
        distinct_names("arm", labels)
    if names and _loosely(names[-1]) in ("total", "totals", "grandtotal"):
        raise InputError(f"the last arm is {shown(names[-1])}; remove the totals, or rename it")
    if not header or not row_names:
        return body, tuple(names) or None
    for key in (str, _loosely):
        position = {key(name): i for i, name in enumerate(row_names)}
        if sorted(position) == sorted(map(key, names)):
            order = [position[key(name)] for name in names]
            return [body[i] for i in order], tuple(row_names[i] for i in order)
    if _is_numbering(row_names) or _is_numbering(names):
        return body, tuple(names if _is_numbering(row_names) else row_names)
    stray = next(i for i, name in enumerate(row_names) if name not in names)
    raise InputError(
        f"the row name {shown(row_names[stray])} on line {body[stray].line} is not in the header "
        f"on line {header.line}; use the same names for rows and columns"
    )
