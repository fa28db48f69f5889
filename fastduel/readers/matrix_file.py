"""Reads a preference matrix, or one of win counts, from a text or NumPy file."""

import io
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastduel.readers.matrix import ROUNDING, Matrix, check_square, checked_preferences
from fastduel.readers.matrix_text import BLANKS, NUMBER, THOUSANDS, Table, find_table, not_a_number
from fastduel.readers.text_file import DataFile, naming
from fastduel.support.arrays import Flags, Floats
from fastduel.support.checks import InputError, flag, shown

# Room for the most arms, as np.savetxt prints them.
MAX_FILE_BYTES = 128_000_000
MAX_ROUNDING = 0.01
_MAX_NPY_HEADER_BYTES = 16_384
_MAX_NPZ_ARRAYS = 100
_COUNTS_OPTION = "counts=True (on the command line, --counts)"


@dataclass(frozen=True)
class _Cells:
    """A file's numbers, with NaN for empty cells, and how each was written and where."""

    values: Floats
    printed: Callable[[int, int], str]
    place: Callable[[int, int], str]
    names: tuple[str, ...] | None = None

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
        cells = matrix_cells(file := DataFile(path, MAX_FILE_BYTES, encoding), counts)
        notes = file.notes() + ([] if counts else _fill_blank_half(cells.values))
        preferences = _from_counts(cells) if counts else _from_chances(cells)
        # The sums were checked above, where the cells can be named as the file has them.
        return Matrix(checked_preferences(preferences, MAX_ROUNDING), cells.names, tuple(notes))


def matrix_cells(file: DataFile, counts: bool) -> _Cells:
    is_numpy = file.starts_with(b"PK\x03\x04", b"PK\x05\x06", np.lib.format.MAGIC_PREFIX)
    content = file.content(has_lines=False) if is_numpy else b""
    content = _npy_in_archive(content) if content.startswith(b"PK") else content
    if not content:
        return _text_cells(find_table(file.whole_text(), counts), counts)
    array = _load_npy(content)
    return _Cells(
        array.astype(np.float64), lambda i, j: str(array[i, j]), lambda i, j: f"cell [{i}, {j}]"
    )


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, its codecs and NumPy's parser share no narrower class
        raise InputError("the file is damaged or cut short; save it again") from error


def _npy_header(content: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    stream = io.BytesIO(content)
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    return shape, dtype


def _check_npy_header(content: bytes) -> None:
    shape, dtype = _npy_header(content)
    if dtype.kind not in "biuf":
        held = "pickled objects, which can run code when loaded" if dtype.hasobject else dtype
        raise InputError(f"the array holds {held}; save it as an array of floats")
    check_square(shape)


def _load_npy(content: bytes) -> NDArray[Any]:
    with _reporting_damage():
        # NumPy allocates whatever the header claims, so that is checked first.
        _check_npy_header(content)
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


def _npy_in_archive(content: bytes) -> bytes:
    """The one matrix in an .npz file, or nothing if this is some other kind of archive."""
    with _reporting_damage(), zipfile.ZipFile(io.BytesIO(content)) as archive:

        def read(member: str, most: int = _MAX_NPY_HEADER_BYTES) -> bytes:
            with archive.open(member) as stream:
                return stream.read(most)

        members = [name for name in archive.namelist() if name.endswith(".npy")]
        if not members:
            return b""
        matrices = members
        if 1 < len(members) <= _MAX_NPZ_ARRAYS:
            matrices = [name for name in members if len(_npy_header(read(name))[0]) == 2]
        if len(matrices) != 1:
            listed = shown([name.removesuffix(".npy") for name in members])
            raise InputError(f"cannot tell which of {listed} is the matrix; save it on its own")
        _check_npy_header(read(matrices[0]))
        return read(matrices[0], MAX_FILE_BYTES)


def _text_cells(table: Table, counts: bool) -> _Cells:
    rows, names = table

    def place(i: int, j: int) -> str:
        return f"line {rows[i].line}, column {shown(names[j]) if names else j + 1}"

    def value(i: int, j: int, cell: str) -> float:
        match = NUMBER.fullmatch(cell)
        if not match:
            if cell.lower() in BLANKS:
                return np.nan
            raise not_a_number(place(i, j), cell)
        if not match["digits"]:
            return 0.5
        digits = match["digits"].replace(",", ".")
        number = float(digits + (match["power"] or ""))
        return number / 100 if cell.endswith("%") else number

    values = np.empty((len(rows), len(rows)))
    check_square(values.shape)
    for i, row in enumerate(rows):
        values[i] = [value(i, j, cell) for j, cell in enumerate(row.cells)]
    cells = _Cells(values, lambda i, j: rows[i].cells[j], place, names)
    # Next to plain whole numbers, 1,500 may be fifteen hundred wins or one and a half.
    if counts and any(cell.isdigit() for row in rows for cell in row.cells):
        grouped = np.array([[bool(THOUSANDS.fullmatch(c)) for c in row.cells] for row in rows])
        _refuse(cells, grouped, "is ambiguous; write counts without thousands separators")
    return cells


def _refuse(cells: _Cells, wrong: Flags, problem: str) -> None:
    if wrong.any():
        raise InputError(f"{cells.describe(*np.argwhere(wrong)[0])} {problem}")


def _off_diagonal(values: Floats) -> Flags:
    return ~np.eye(len(values), dtype=np.bool_)


def _fill_blank_half(values: Floats) -> list[str]:
    lower = np.tri(len(values), k=-1, dtype=bool)
    for name, half in (("lower", lower), ("upper", lower.T)):
        if np.isnan(values[half]).all() and np.isfinite(given := values.T[half]).all():
            is_percent = np.median(given) > 1
            if not (is_percent and given.max() > 100):
                values[half] = ((100 if is_percent else 1) - given).clip(0)
                return [f"The {name} half is blank, and is filled in from the other."]
    return []


def _check_filled(cells: _Cells) -> None:
    values = cells.values
    missing = np.isinf(values) | (np.isnan(values) & _off_diagonal(values))
    if missing.any():
        i, j = np.argwhere(missing)[0]
        raise not_a_number(cells.place(i, j), cells.printed(i, j))
    _refuse(cells, values < 0, "is negative; correct it")
    # Beyond this a float cannot count, and the sum of a pair could overflow.
    _refuse(cells, values > 2**53, "is too large; correct it")


def win_counts(cells: _Cells) -> Floats:
    _check_filled(cells)
    wins = np.nan_to_num(cells.values)
    _refuse(
        cells,
        ~_off_diagonal(wins) & (wins != 0),
        f"counts an arm's wins over itself; use 0, or for probabilities drop {_COUNTS_OPTION}",
    )
    if np.array_equal(wins, wins.T):
        warnings.warn(
            "the counts are symmetric, so every pair is tied. If they are games played, give "
            "instead how often each row's arm beat each column's.",
            stacklevel=4,
        )
    return wins


def _from_counts(cells: _Cells) -> Floats:
    wins, pairs = win_counts(cells), _off_diagonal(cells.values)
    games = wins + wins.T
    unplayed = pairs & (games == 0)
    if unplayed.any():
        i, j = np.argwhere(unplayed)[0]
        raise InputError(
            f"{cells.describe(i, j)} and {cells.describe(j, i)} show a pair that never played, "
            "so its preference is unknown; add its results, or remove one of the two arms"
        )
    return wins / np.where(pairs, games, 1)


def _from_chances(cells: _Cells) -> Floats:
    _check_filled(cells)
    values = np.nan_to_num(cells.values)
    pairs = _off_diagonal(values)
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
            raise InputError(
                f"{error}. If the file holds win counts, read it with {_COUNTS_OPTION}"
            ) from None
        raise
    return chances


def _check_sums(cells: _Cells, chances: Floats, total: int) -> None:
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
    """Significant digits, which for the larger chance of a pair are its decimal places."""
    mantissa = printed.lower().partition("e")[0]
    return len(re.sub(r"\D", "", mantissa).lstrip("0")) - int(chance >= 1)
