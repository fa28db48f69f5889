"""Tables as text, HTML, Markdown, LaTeX, CSV and JSON."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from fastduel.support.checks import one_of
from fastduel.support.text import (
    display_width,
    for_csv,
    for_html,
    for_latex,
    for_markdown,
    for_terminal,
)

# A field with this metadata holds numbers that were formatted for reading.
NUMERIC = {b"align": b"right"}


def format_table(table: pa.Table, format: str = "text") -> str:
    """Any table as "text", "markdown", "latex", "html", "csv" or "json". Text stays text."""
    return _WRITERS[one_of("format", format, _WRITERS)](table)


def display_table(text: dict[str, Any], numbers: dict[str, list[str]]) -> pa.Table:
    """Columns of names, and then columns of formatted numbers."""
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


def _values(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def _rows(table: pa.Table, escape: Callable[[str], str]) -> list[list[str]]:
    return [
        [escape(_cell(value)) for value in row] for row in (table.column_names, *_values(table))
    ]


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


def _text(table: pa.Table) -> str:
    header, *body = _aligned(_rows(table, for_terminal), _numeric(table))
    rule = ["-" * display_width(cell) for cell in header]
    return "\n".join("  ".join(row).rstrip() for row in (header, rule, *body))


def _markdown(table: pa.Table) -> str:
    numeric = _numeric(table)
    header, *body = _aligned(_rows(table, for_markdown), numeric)
    rule = [
        "-" * (display_width(cell) - 1) + (":" if right else "-")
        for cell, right in zip(header, numeric, strict=True)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def _latex(table: pa.Table) -> str:
    header, *body = (" & ".join(row) + r" \\" for row in _rows(table, for_latex))
    columns = "".join("r" if right else "l" for right in _numeric(table))
    opening = rf"\begin{{tabular}}{{{columns}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _html(table: pa.Table) -> str:
    sides = ["right" if right else "left" for right in _numeric(table)]

    def line(row: list[str], tag: str) -> str:
        cells = zip(row, sides, strict=True)
        inside = "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for cell, side in cells)
        return f"<tr>{inside}</tr>"

    header, *body = _rows(table, for_html)
    rows = "\n".join(line(row, "td") for row in body)
    return f"<table><thead>{line(header, 'th')}</thead><tbody>\n{rows}\n</tbody></table>"


def _csv(table: pa.Table) -> str:
    lines = []
    for row in (table.column_names, *_values(table)):
        line = io.StringIO()
        csv.writer(line).writerow(for_csv(cell) if isinstance(cell, str) else cell for cell in row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    return "\n".join(lines)


def _json(table: pa.Table) -> str:
    def valid(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    rows = [{name: valid(value) for name, value in row.items()} for row in table.to_pylist()]
    return json.dumps(rows, indent=2)


_WRITERS = {
    "text": _text,
    "markdown": _markdown,
    "latex": _latex,
    "html": _html,
    "csv": _csv,
    "json": _json,
}
