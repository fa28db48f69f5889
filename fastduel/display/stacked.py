"""A narrow LaTeX table, in which each error stands beneath its number."""

import re
from collections.abc import Sequence

import pyarrow as pa

from fastduel.display.latex import for_latex
from fastduel.display.tables import WIDEST_HEADER, Markup, escaped_rows, latex_tabular
from fastduel.display.text import with_math

# In points: a column of the class `article`, and at its 10 points a digit and a cell's padding.
_COLUMN, _DIGIT, _PADDING = 229, 5, 12
_WIDEST_VALUE, _WIDEST_NAME, _WIDEST_RANGE = 10, 14, 9  # letters


def is_too_wide(table: pa.Table) -> bool:
    """Estimate whether the plain table would overflow one column of a two-column page."""
    columns = zip(table.column_names, table.columns, strict=True)
    letters = [max(map(len, [name[:WIDEST_HEADER], *cells.to_pylist()])) for name, cells in columns]
    return _DIGIT * sum(letters) + _PADDING * len(letters) > _COLUMN


def _lines(text: str, width: int, math: bool) -> list[str]:
    """Escape a text, and break it after spaces and punctuation, but never within a word."""
    if math and "$" in text:
        return [with_math(text, for_latex, math)]
    lines = [""]
    for word in re.findall(".[^ ,:-]*[ ,:-]*", text, re.DOTALL):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [for_latex(line.rstrip()) for line in lines]


def _stack(lines: list[str], side: str, level: str = "t") -> str:
    """Put lines in one cell. The top one, or with "b" the bottom one, is level with its row."""
    if len(lines) == 1:
        return lines[0]
    start = rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}"
    return start + r"\\".join(lines) + r"\end{tabular}"


def _small(error: str) -> str:
    """Set an error in small type. A long range is broken after its dash."""
    lines = re.split("(?<=–)|(?<=to) ", error) if len(error) > _WIDEST_RANGE else [error]
    return rf"\scriptsize {_stack(list(map(for_latex, lines)), 'r')}" if error else ""


def stacked_latex(
    table: pa.Table, beneath: Sequence[Sequence[str]], title: str, markup: Markup
) -> str:
    """Write a table of text. Its last columns have `title` above, and `beneath[column][row]`."""
    keys = table.num_columns - len(beneath)

    def header(name: str, side: str) -> str:
        return _stack(_lines(name, _WIDEST_VALUE, markup.math), side, "b")

    sides = "l" * keys + "r" * len(beneath)
    head = " & ".join(map(header, table.column_names, sides)) + r" \\"
    if title:
        above = (
            rf"\multicolumn{{{len(beneath)}}}{{c}}{{{with_math(title, for_latex, markup.math)}}}"
        )
        rule = rf"\cmidrule(l){{{keys + 1}-{table.num_columns}}}"
        head = f"{'& ' * keys}{above} \\\\\n{rule}\n{head}"
    body = []
    for row, cells in enumerate(escaped_rows(table, markup, for_latex, r"\textbf{{{}}}")[1:]):
        names = [_lines(table[key][row].as_py(), _WIDEST_NAME, markup.math) for key in range(keys)]
        upper = [lines[0] for lines in names] + cells[keys:]
        lower = [_stack(lines[1:] or [""], "l") for lines in names]
        lower += [_small(own[row]) for own in beneath]
        text = " & ".join(upper) + r" \\"
        body.append(f"{text}[-1.5pt]\n{' & '.join(lower)} \\\\[2pt]" if any(lower) else text)
    tabular = latex_tabular(f"@{{}}{sides}@{{}}", head, body, markup)
    return f"{{\\footnotesize\\setlength{{\\tabcolsep}}{{2.5pt}}%\n{tabular}}}"
