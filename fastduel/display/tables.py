"""Tables as text, HTML, Markdown, LaTeX, CSV and JSON."""

import csv
import html
import io
import json
import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import pyarrow as pa

from fastduel.display.latex import for_latex
from fastduel.display.naming import wrapped
from fastduel.display.text import (
    display_width,
    for_csv,
    for_html,
    for_markdown,
    for_terminal,
    with_math,
)
from fastduel.support.checks import InputError, flag, one_of, shown

# A field with this metadata holds numbers that were formatted for reading.
NUMERIC = {b"align": b"right"}
FOR_PROGRAMS = ("csv", "json")
WIDEST_HEADER = 18  # in LaTeX, where a longer one is broken into lines


class Markup(NamedTuple):
    """This holds what a table has beyond its cells. Rows count from 0 below the header."""

    math: bool = False
    bold: Collection[tuple[int, int]] = ()  # by row and column
    rules: Collection[int] = ()  # above these rows
    note: str = ""


def format_table(table: pa.Table, format: str = "text", *, math: bool = False) -> str:
    """Write any Arrow table as text. What its cells hold is escaped, so that it stays text.

    Parameters
    ----------
    table
        Such as `summary`, `compare` or `tune` return.
    format
        "text", "markdown", "latex", "html", "csv" or "json". LaTeX needs the package booktabs.
    math
        Leave what stands between dollar signs for LaTeX, Markdown or a notebook to typeset.

    Returns
    -------
    The table, with no final line break.

    Examples
    --------
    >>> import pyarrow as pa
    >>> print(fd.format_table(pa.table({"policy": ["dts"], "regret": [12.5]}), "markdown"))
    | policy | regret |
    | ------ | -----: |
    | dts    |   12.5 |
    """
    if not isinstance(table, pa.Table):
        raise InputError(f"{shown(type(table).__name__)} is no Arrow table; wrap it in pa.table()")
    return format_with_markup(table, format, Markup(flag("math", math)))


def check_table_format(format: str) -> str:
    return one_of("format", format, [*_WRITERS, *FOR_PROGRAMS])


def format_with_markup(table: pa.Table, format: str, markup: Markup) -> str:
    if check_table_format(format) in FOR_PROGRAMS:
        return _csv(table) if format == "csv" else _json(table)
    return _WRITERS[format](table, markup)


def display_table(text: dict[str, Any], numbers: dict[str, list[str]]) -> pa.Table:
    """Build a table from columns of names, and then columns of formatted numbers."""
    table = pa.table(text)
    for name, cells in numbers.items():
        field = pa.field(name, pa.string(), metadata=NUMERIC)
        table = table.append_column(field, pa.array(cells, pa.string()))
    return table


def with_error(mean: float | None, error: float | None) -> str:
    if mean is None:
        return ""
    digits = 1 if abs(mean) >= 10 else 3
    return f"{mean:,.{digits}f}" + ("" if error is None else f" ± {error:,.{digits}f}")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return "" if value is None else str(value)


def _header_and_rows(table: pa.Table) -> list[Any]:
    return [table.column_names, *zip(*(one.to_pylist() for one in table.columns), strict=True)]


def escaped_rows(
    table: pa.Table, markup: Markup, escape: Callable[[str], str], bold: str
) -> list[list[str]]:
    """Return the escaped header and body. `bold` is a format string for the bold cells."""
    rows = [
        [with_math(_cell(value), escape, markup.math) for value in row]
        for row in _header_and_rows(table)
    ]
    for row, column in markup.bold:
        rows[1 + row][column] = bold.format(rows[1 + row][column])
    return rows


def _numeric(table: pa.Table) -> list[bool]:
    return [
        pa.types.is_integer(field.type)
        or pa.types.is_floating(field.type)
        or field.metadata == NUMERIC
        for field in table.schema
    ]


def _aligned(rows: list[list[str]], numeric: list[bool]) -> list[list[str]]:
    widths = [max(3, *map(display_width, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, right: bool) -> str:
        space = " " * (width - display_width(cell))
        return space + cell if right else cell + space

    return [list(map(pad, row, widths, numeric)) for row in rows]


def _text(table: pa.Table, markup: Markup) -> str:
    header, *body = _aligned(escaped_rows(table, markup, for_terminal, "*{}*"), _numeric(table))
    rule = ["-" * display_width(cell) for cell in header]
    text = "\n".join("  ".join(row).rstrip() for row in (header, rule, *body))
    note = for_terminal(markup.note).replace("Bold", "Between stars", 1)
    return f"{text}\n\n{note}" if note else text


def _markdown(table: pa.Table, markup: Markup) -> str:
    numeric = _numeric(table)
    header, *body = _aligned(escaped_rows(table, markup, for_markdown, "**{}**"), numeric)
    rule = [
        "-" * (display_width(cell) - 1) + (":" if right else "-")
        for cell, right in zip(header, numeric, strict=True)
    ]
    text = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return f"{text}\n\n{for_markdown(markup.note)}" if markup.note else text


def _latex(table: pa.Table, markup: Markup) -> str:
    rows = escaped_rows(table, markup, for_latex, r"\textbf{{{}}}")
    for column, name in enumerate(table.column_names):
        if len(name) > WIDEST_HEADER and not (markup.math and "$" in name):
            stack = map(for_latex, wrapped(name, WIDEST_HEADER, len(name)))
            rows[0][column] = r"\shortstack[r]{" + r"\\".join(stack) + "}"
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    columns = "".join("r" if right else "l" for right in _numeric(table))
    return latex_tabular(columns, header, body, markup)


def latex_tabular(columns: str, header: str, rows: list[str], markup: Markup) -> str:
    """Put rows that are already LaTeX between the rules of booktabs."""
    body = [f"\\midrule\n{row}" if n in markup.rules else row for n, row in enumerate(rows)]
    comment = f"% Needs the package booktabs. {for_latex(markup.note)}".rstrip()
    lines = [comment, r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])


def _html(table: pa.Table, markup: Markup) -> str:
    sides = ["right" if right else "left" for right in _numeric(table)]

    def line(row: list[str], tag: str) -> str:
        cells = zip(row, sides, strict=True)
        inside = "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for cell, side in cells)
        return f"<tr>{inside}</tr>"

    def escape(cell: str) -> str:
        # Even mathematics is escaped, since a page would run what is in it.
        return html.escape(for_terminal(cell)) if markup.math else for_html(cell)

    header, *body = escaped_rows(table, markup._replace(math=False), escape, "<strong>{}</strong>")
    rows = "\n".join(line(row, "td") for row in body)
    note = f"<p>{for_html(markup.note)}</p>" if markup.note else ""
    return f"<table><thead>{line(header, 'th')}</thead><tbody>\n{rows}\n</tbody></table>{note}"


def _csv(table: pa.Table) -> str:
    lines = []
    for row in _header_and_rows(table):
        line = io.StringIO()
        csv.writer(line).writerow(for_csv(cell) if isinstance(cell, str) else cell for cell in row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    return "\n".join(lines)


def _json(table: pa.Table) -> str:
    def valid(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    rows = [{name: valid(value) for name, value in row.items()} for row in table.to_pylist()]
    return json.dumps(rows, indent=2)


_WRITERS = {"text": _text, "markdown": _markdown, "latex": _latex, "html": _html}
