"""Opens a source as the right kind of table, and reads Parquet files and tables in memory."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.readers.separators import PADDING
from fastduel.readers.text_file import DataFile
from fastduel.readers.votes.delimited import DelimitedTable
from fastduel.readers.votes.header import Named
from fastduel.readers.votes.json_tables import JsonTable
from fastduel.readers.votes.strings import codes_of, column_of
from fastduel.readers.votes.table import Codes, Column, Table, as_text, coded
from fastduel.support.checks import InputError, shown

# Stricter than a first bracket, with which a title above a CSV header may start too.
# JSON under a comment or a Markdown fence is still JSON, and gets an error that says so.
_JSON_START = re.compile(r'\s*(?:(?://|#|```).*\n\s*)*(\{\s*["\'}]|\[\s*([{\[\]"]|$))')


def open_file(file: DataFile, named: Named, others: list[str], has_header: bool) -> Table:
    """Tell files apart by their content, since extensions are often wrong or missing."""
    if file.starts_with(b"PAR1"):
        return ParquetTable(file)
    with file.text() as text:
        if _JSON_START.match(text.read(4096).lstrip(PADDING)):
            return JsonTable(file, named.names() + others)
    return DelimitedTable(file, named.rate_header if has_header else None)


def open_table(source: Any) -> Table:
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "pandas" in libraries and hasattr(source, "columns"):
        return PandasTable(source)
    if "polars" in libraries and hasattr(source, "lazy"):
        frame = source.lazy().collect()
        too_wide = [name for name, kind in frame.schema.items() if str(kind).endswith("Int128")]
        return ArrowTable(frame.cast(dict.fromkeys(too_wide, str)).to_arrow())
    if isinstance(source, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return ArrowTable(pa.table(source))
    raise InputError(f"votes need a path or an Arrow, pandas or polars table, not {shown(source)}")


def _python_values(cells: Any) -> list[Any]:
    """Return the cells as Python values, or else as Arrow prints them."""
    if cells.type in (pa.string(), pa.large_string()):
        cells = cells.cast(pa.large_binary())  # since it may not be valid UTF-8
    try:
        return cells.to_pylist()
    except (ValueError, OverflowError, KeyError, ImportError, pa.ArrowException):
        # Python has no value for nanoseconds without pandas, the year 10000 or an unknown zone.
        whole = {"window": 2**30, "container_window": 2**30, "skip_new_lines": True}
        ones = (cells[row : row + 1] for row in range(len(cells)))
        return ["" if one.null_count else one.to_string(**whole).strip("[]") for one in ones]


def _strings(cells: Any) -> Any:
    """Return the cells as Arrow's strings, if Arrow spells them as `as_text` would. Else None."""
    kind = cells.type
    if not (pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string())):
        return None
    try:
        strings = cells.cast(pa.large_string())
        strings.validate(full=True)
    except pa.ArrowInvalid:  # the bytes are not UTF-8
        return None
    return strings.fill_null("") if strings.null_count else strings


def _arrow_codes(cells: Any) -> Codes:
    strings = _strings(cells.cast(pa.int64()) if pa.types.is_timestamp(cells.type) else cells)
    return _arrow_column("", cells).numbered() if strings is None else codes_of(strings)


def _arrow_column(name: str, cells: Any) -> Column:
    if (strings := _strings(cells)) is not None:
        return column_of(name, strings)
    try:
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        found = cells.dictionary_encode().combine_chunks()
    except pa.ArrowNotImplementedError:
        values = [value for chunk in cells.chunks for value in _python_values(chunk)]
        return coded(name, values, np.arange(len(cells)))
    return coded(name, _python_values(found.dictionary), found.indices.fill_null(-1).to_numpy())


def _numpy_cells(cells: Any) -> Any:
    """Return Arrow's numbers or times as NumPy's, in their own zone; or None for other types."""
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells.to_numpy()
    if not pa.types.is_timestamp(kind):
        return None
    from pyarrow import compute

    try:
        return compute.local_timestamp(cells).to_numpy()
    except pa.ArrowException:  # the zone is unknown
        return None


class ArrowTable(Table):
    def __init__(self, table: Any) -> None:
        self._table, self.names = table, table.schema.names

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        return [_arrow_column(self.names[at], self._table.column(at)[:limit]) for at in positions]

    def codes(self, positions: Sequence[int]) -> list[Codes]:
        return [_arrow_codes(self._table.column(at)) for at in positions]

    def cells(self, position: int) -> Any:
        found = _numpy_cells(self._table.column(position))
        return super().cells(position) if found is None else found


class PandasTable(Table):
    """Reads a frame without Arrow, which refuses a column that mixes numbers and text."""

    def __init__(self, frame: Any) -> None:
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        # A shallow copy keeps its rows in place if the user later sorts or filters the frame.
        self._frame = frame.reset_index(levels) if levels else frame.copy(deep=False)
        self.names = [as_text(name) for name in self._frame.columns]

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        columns = []
        for at in positions:
            cells = self._frame.iloc[:limit, at]
            try:
                indices, values = cells.factorize()
            except (TypeError, NotImplementedError):
                indices, values = cells.map(str, na_action="ignore").factorize()
            columns.append(coded(self.names[at], values, indices))
        return columns

    def cells(self, position: int) -> Any:
        cells = self._frame.iloc[:, position]
        found = _numpy_cells(pa.table({"cells": cells})[0]) if cells.dtype.kind in "iufM" else None
        return super().cells(position) if found is None else found


class ParquetTable(Table):
    def __init__(self, file: DataFile) -> None:
        self._file = file
        self.names = self._load(None, 0).schema.names

    def _load(self, names: list[str] | None, limit: int | None) -> Any:
        import pyarrow.parquet

        with self._file.binary() as file:
            try:
                parquet = pyarrow.parquet.ParquetFile(
                    file, pre_buffer=False, page_checksum_verification=True
                )
                if limit is None or not parquet.metadata.num_rows:
                    return parquet.read(names, use_threads=False)
                batches = parquet.iter_batches(limit + 1, columns=names, use_threads=False)
                return pa.table(next(batches))
            except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
                cause = shown(str(error))
                raise InputError(f"the Parquet data is damaged ({cause}); copy it again") from None

    def _columns(self, positions: Sequence[int], limit: int | None) -> list[Any]:
        names = [self.names[position] for position in positions]
        table = self._load(list(dict.fromkeys(names)), limit)
        # Of several columns with one name, only unused ones get here, so the first will do.
        return [table.column(table.column_names.index(name)) for name in names]

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        found = zip(positions, self._columns(positions, limit), strict=True)
        return [_arrow_column(self.names[at], cells) for at, cells in found]

    def codes(self, positions: Sequence[int]) -> list[Codes]:
        return list(map(_arrow_codes, self._columns(positions, None)))

    def cells(self, position: int) -> Any:
        return ArrowTable(self._load([self.names[position]], None)).cells(0)

    def place(self, row: int) -> str:
        return f"row {row + 1}"
