"""Reads a preference matrix, or one of win counts, from a text or NumPy file."""

import io
import os
import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fastduel.readers.matrix import ROUNDING, Matrix, check_square, checked_preferences
from fastduel.readers.matrix_text import BLANKS, NUMBER, Row, find_square
from fastduel.readers.npy import ZIP_SIGNATURES, explaining_damage, npy_header, read_npy
from fastduel.readers.separators import ambiguous_numbers
from fastduel.readers.text_file import DataFile, naming
from fastduel.support.arrays import Flags, Floats
from fastduel.support.checks import InputError, flag, shown

# Room for the most arms, as np.savetxt prints them.
MAX_FILE_BYTES = 128_000_000
MAX_ROUNDING = 0.01
_COUNTS_OPTION = "counts=True (--counts)"


@dataclass(frozen=True)
class Cells:
    """A file's numbers, with NaN for empty cells, and how each was written and where."""

    values: Floats
    printed: Callable[[int, int], str]
    place: Callable[[int, int], str]
    names: tuple[str, ...] | None = None

    @property
    def pairs(self) -> Flags:
        return ~np.eye(len(self.values), dtype=np.bool_)

    def describe(self, i: int, j: int) -> str:
        return f"{self.printed(i, j)[:40]} ({self.place(i, j)})"


def read_matrix(
    path: str | os.PathLike[str], *, counts: bool = False, encoding: str | None = None
) -> Matrix:
    """Read a matrix whose cell [i, j] is the chance that arm i beats arm j.

    Bad content raises InputError, and a file that cannot be opened raises OSError.

    Parameters
    ----------
    path
        A CSV, TSV, whitespace-separated, .npy or .npz file.
    counts
        Cell [i, j] is how often arm i beat arm j.
    encoding
        Of a text file, in place of the one detected.

    Returns
    -------
    A `Matrix`.

    Examples
    --------
    >>> np.savetxt("wins.txt", [[0, 3], [1, 0]])
    >>> fd.read_matrix("wins.txt", counts=True).preferences[0]
    array([0.5 , 0.75])
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read_matrix needs the path of a file, not {shown(path)}")
    counts = flag("counts", counts)
    with naming(os.fspath(path)):
        file = DataFile(path, MAX_FILE_BYTES, encoding)
        cells = matrix_cells(file, counts)
        notes = file.notes()
        if counts:
            preferences = _from_counts(cells)
        else:
            notes += _fill_blank_half(cells.values)
            preferences = _from_chances(cells)
        # The sums were checked above, where the cells can be named as the file has them.
        return Matrix(checked_preferences(preferences, MAX_ROUNDING), cells.names, tuple(notes))


def matrix_cells(file: DataFile, counts: bool) -> Cells:
    if not file.starts_with(*ZIP_SIGNATURES, np.lib.format.MAGIC_PREFIX):
        with file.text() as text:
            return _text_cells(*find_square(text, counts), counts)
    with explaining_damage():
        array = _load_array(file.content())
    return Cells(array.astype(float), lambda i, j: str(array[i, j]), "cell [{}, {}]".format)


def _load_array(content: bytes) -> NDArray[Any]:
    """Return the array of an .npy file, or the one matrix in an .npz file."""
    stream: IO[bytes] = io.BytesIO(content)
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(stream)
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        if not members:
            raise InputError("this archive holds no NumPy array; save a workbook (.xlsx) as CSV")
        matrices = [name for name in members if len(npy_header(archive.open(name))[0]) == 2]
        if len(matrices) != 1 and len(members) > 1:
            listed = shown([name.removesuffix(".npy") for name in members])
            raise InputError(f"cannot tell which of {listed} is the matrix; save it on its own")
        stream = archive.open((matrices or members)[0])
    return read_npy(stream, check_square)


def _text_cells(rows: list[Row], names: tuple[str, ...] | None, counts: bool) -> Cells:
    def place(i: int, j: int) -> str:
        return f"line {rows[i].line}, column {shown(names[j]) if names else j + 1}"

    check_square((len(rows), len(rows)))
    values = np.array([[_value(cell) for cell in row.cells] for row in rows])
    cells = Cells(values, lambda i, j: rows[i].cells[j], place, names)
    if counts:
        ambiguous = ambiguous_numbers({cell for row in rows for cell in row.cells})
        grouped = np.array([[cell in ambiguous for cell in row.cells] for row in rows])
        _refuse(cells, grouped, "is ambiguous; write counts without thousands separators")
    return cells


def _value(cell: str) -> float:
    """Return NaN for a blank, and infinity for text, which `_check_filled` refuses."""
    match = NUMBER.fullmatch(cell)
    if not match:
        return np.nan if cell.lower() in BLANKS else np.inf
    number = float(match["number"].replace(",", ".")) if match["number"] else 0.5
    return number / 100 if cell.endswith("%") else number


def _refuse(cells: Cells, wrong: Flags, problem: str) -> None:
    if wrong.any():
        raise InputError(f"{cells.describe(*np.argwhere(wrong)[0])} {problem}")


def _fill_blank_half(values: Floats) -> list[str]:
    """Fill an empty triangle in place, with p[j,i] = 1 − p[i,j]. Return a note if there is one."""
    lower = np.tri(len(values), k=-1, dtype=bool)
    for name, half in (("lower", lower), ("upper", lower.T)):
        given = values.T[half]
        if np.isnan(values[half]).all() and np.isfinite(given).all():
            total = 100 if np.median(given) > 1 else 1
            if total == 1 or given.max() <= 100:
                values[half] = (total - given).clip(0)
                return [f"The {name} half is blank, and is filled in from the other."]
    return []


def _check_filled(cells: Cells) -> None:
    values = cells.values
    missing = np.isinf(values) | (np.isnan(values) & cells.pairs)
    if missing.any():
        i, j = np.argwhere(missing)[0]
        cell = shown(cells.printed(i, j)) if cells.printed(i, j) else "empty"
        raise InputError(f"{cells.place(i, j)} is {cell}; put a number there")
    _refuse(cells, values < 0, "is negative; correct it")
    # Beyond this a float cannot count, and the sum of a pair could overflow.
    _refuse(cells, values > 2**53, "is too large; correct it")


def win_counts(cells: Cells) -> Floats:
    _check_filled(cells)
    wins = np.nan_to_num(cells.values)
    cure = f"use 0, or for probabilities drop {_COUNTS_OPTION}"
    _refuse(cells, np.diag(wins.diagonal() != 0), f"counts an arm's wins over itself; {cure}")
    if np.array_equal(wins, wins.T):
        warnings.warn(
            "the counts are symmetric, so every pair is tied. If they are games played, give "
            "instead how often each row's arm beat each column's.",
            stacklevel=4,
        )
    return wins


def _from_counts(cells: Cells) -> Floats:
    wins, pairs = win_counts(cells), cells.pairs
    games = wins + wins.T
    unplayed = pairs & (games == 0)
    if unplayed.any():
        i, j = np.argwhere(unplayed)[0]
        raise InputError(
            f"{cells.describe(i, j)} and {cells.describe(j, i)} show a pair that never played, "
            "so its preference is unknown; add its results, or remove one of the two arms"
        )
    return wins / np.where(pairs, games, 1)


def _from_chances(cells: Cells) -> Floats:
    _check_filled(cells)
    values, pairs = np.nan_to_num(cells.values), cells.pairs
    total = 100 if abs(np.median((values + values.T)[pairs]) - 100) <= 1 + ROUNDING else 1
    chances = values / total
    try:
        _refuse(cells, chances > 1, f"is above {total}, so it is no probability; correct it")
        is_tie = (chances == 0) | (np.abs(chances - 0.5) <= ROUNDING)
        _refuse(cells, ~pairs & ~is_tie, f"is on the diagonal; use {total / 2:g}, 0 or nothing")
        _check_sums(cells, chances, total)
    except InputError as error:
        # A tie is half a win each way, so counts may end in .5.
        whole = not (values % (0.5 if np.median(values[pairs]) > 1 else 1)).any()
        if whole and not values.diagonal().any():
            raise InputError(f"{error}. If these are win counts, pass {_COUNTS_OPTION}") from None
        raise
    return chances


def _check_sums(cells: Cells, chances: Floats, total: int) -> None:
    misses = np.abs(chances + chances.T - 1)
    for i, j in np.argwhere(np.triu(misses > ROUNDING, 1)):
        # The longer of the two sets the precision, since spreadsheets drop trailing zeros.
        digits = max(_digits(cells.printed(a, b), chances[a, b]) for a, b in ((i, j), (j, i)))
        if misses[i, j] > min(10.0**-digits, MAX_ROUNDING) + 1e-12:
            scale = 100 if cells.printed(i, j).endswith("%") else total
            raise InputError(
                f"{cells.describe(i, j)} and {cells.describe(j, i)} sum to "
                f"{scale * (chances[i, j] + chances[j, i]):.7g}, not {scale}; correct one of them"
            )


def _digits(printed: str, chance: float) -> int:
    """Count significant digits, which for the larger chance of a pair are its decimal places."""
    mantissa = printed.lower().partition("e")[0]
    digits = len(re.sub(r"\D", "", mantissa).lstrip("0"))
    return digits - 1 if chance >= 1 else digits
