"""Which kind of table a source is; Parquet files, and tables in memory."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.readers.text_file import DataFile
from fastduel.readers.votes.delimited import DelimitedTable
from fastduel.readers.votes.header import Named
from fastduel.readers.votes.json_tables import JsonTable
from fastduel.readers.votes.table import Column, Table, as_text, coded
from fastduel.support.checks import InputError, shown

# Stricter than a first bracket, with which a title above a CSV header may start too.
# JSON under a comment or a Markdown fence is still JSON, and gets an error that says so.
_JSON_START = re.compile(r'\s*(?:(?://|#|```).*\n\s*)*(\{\s*["\'}]|\[\s*([{\[\]"]|$))')


def open_table(source: Any, named: Named, has_header: bool) -> Table:
    """Files are told apart by content, since extensions are often wrong or missing."""
    if isinstance(source, DataFile):
        if source.starts_with(b"PAR1"):
            return ParquetTable(source)
        with source.text() as text:
            if _JSON_START.match(text.read(4096).lstrip("\ufeff")):
                return JsonTable(source, named.names())
        return DelimitedTable(source, named.rate_header if has_header else None)
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "pandas" in libraries and hasattr(source, "columns"):
        return PandasTable(source)
    if "polars" in libraries and hasattr(source, "lazy"):
        return ArrowTable(source.lazy().collect().to_arrow())
    if isinstance(source, pa.Table | pa.RecordBatch):
        return ArrowTable(pa.table(source))
    if isinstance(source, pa.RecordBatchReader):
        return ArrowTable(source.read_all())
    raise InputError(
        f"votes must come from a path or an Arrow, pandas or polars table, not {shown(source)}"
    )


def _arrow_column(name: str, cells: Any) -> Column:
    try:
        plain = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
        found = plain.dictionary_encode().combine_chunks()
    except pa.ArrowNotImplementedError:
        return coded(name, cells.to_pylist(), np.arange(len(cells)))
    return coded(name, found.dictionary.to_pylist(), found.indices.fill_null(-1).to_numpy())


class ArrowTable(Table):
    def __init__(self, table: Any) -> None:
        self._table, self.names = table, table.schema.names

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        return [_arrow_column(self.names[at], self._table.column(at)[:limit]) for at in positions]


class PandasTable(Table):
    """Not by way of Arrow, which refuses a column that mixes numbers and text."""

    def __init__(self, frame: Any) -> None:
        # A shallow copy keeps its rows in place if the user later sorts or filters the frame.
        self._frame = frame.copy(deep=False)
        self.names = [as_text(name) for name in frame.columns]
        self._levels = [name for name in frame.index.names if name and str(name) not in self.names]
        self.names += map(str, self._levels)

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        frame, width, columns = self._frame.iloc[:limit], len(self._frame.columns), []
        for at in positions:
            cells = (
                frame.iloc[:, at]
                if at < width
                else frame.index.get_level_values(self._levels[at - width])
            )
            try:
                indices, values = cells.factorize()
            except (TypeError, NotImplementedError):
                indices, values = cells.map(str, na_action="ignore").factorize()
            columns.append(coded(self.names[at], values, indices))
        return columns


class ParquetTable(Table):
    def __init__(self, file: DataFile) -> None:
        self._file = file
        self.names = self._load(None, 0).schema.names

    def _load(self, names: list[str] | None, limit: int | None) -> Any:
        import pyarrow.parquet

        with self._file.binary() as file:
            try:
                parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
                if limit is None or not parquet.metadata.num_rows:
                    return parquet.read(names, use_threads=False)
                return pa.table(
                    next(parquet.iter_batches(limit + 1, columns=names, use_threads=False))
                )
            except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
                raise InputError(
                    f"the Parquet data is damaged ({shown(str(error))}); copy or write it again"
                ) from None

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        table = self._load(names := [self.names[position] for position in positions], limit)
        return [_arrow_column(name, table[name]) for name in names]

    def place(self, row: int) -> str:
        return f"row {row + 1}"
