"""Finds what separates cells, and digits, in vote logs and matrices alike."""

import csv
import re
from collections.abc import Callable, Collection, Sequence

# The comma is late because it may be a decimal mark. A space stands for any run of spaces.
SEPARATORS = "\t;|, "
# Nobody sees these, so they never tell two names apart.
INVISIBLE = "\u200b\ufeff\x1a"
PADDING = " \t\r\n\xa0\u202f\u3000" + INVISIBLE
# Either quoted or bare. The space in "50 %" does not end a word.
WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+(?:\s%(?!\S))?)')
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def split_line(line: str, separator: str) -> list[str]:
    line = line.strip(INVISIBLE)
    if separator == " ":
        cells = [bare or quoted.replace('""', '"') for quoted, bare in WORD.findall(line)]
    else:
        usual_limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a whole conversation
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        csv.field_size_limit(usual_limit)
    return [cell.strip(PADDING) for cell in cells]


def best_lines(
    lines: Sequence[str], rate: Callable[[list[str], str], tuple[int, ...]]
) -> dict[str, list[int]]:
    """Split every line by every separator, and find where `rate(cells, separator)` is highest.

    Return the separators that reach that rating, each with the indices of the lines that do.
    """
    found: dict[tuple[int, ...], dict[str, list[int]]] = {}
    for separator in SEPARATORS:
        for index, line in enumerate(lines):
            rating = rate(split_line(line, separator), separator)
            found.setdefault(rating, {}).setdefault(separator, []).append(index)
    return found[max(found)] if found else {}


def ambiguous_numbers(texts: Collection[str]) -> set[str]:
    """Return those such as 1,500, unless another such as 2,5 shows the mark to be a decimal one."""
    grouped = set(filter(_THOUSANDS.fullmatch, texts))
    other_characters = set("".join(text for text in texts if text not in grouped))
    return {text for text in grouped if text[-4] not in other_characters}
