"""Which kind of table a source is; Parquet files, and tables in memory."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from fastduel.readers.votes.delimited import DelimitedTable
from fastduel.readers.votes.json_tables import json_table
from fastduel.readers.votes.stream import VoteFile
from fastduel.readers.votes.table import Cells, Table, as_text
from fastduel.support.checks import InputError, shown

# Stricter than a first bracket, with which a title above a CSV header may start too.
# JSON under a comment or a Markdown fence is still JSON, and gets an error that says so.
_JSON_START = re.compile(r'\s*(?:(?://|#|```).*\n\s*)*(\{\s*["\'}]|\[\s*([{\[\]"]|$))')


def open_table(source: Any, rate_header: Callable[[list[str]], int]) -> Table:
    """Files are told apart by content, since extensions are often wrong or missing."""
    if isinstance(source, str | os.PathLike):
        file = VoteFile(source)
        if file.start().startswith(b"PAR1"):
            return ParquetTable(file)
        with file.text() as text:
            is_json = _JSON_START.match(text.read(4096))
        return json_table(file) if is_json else DelimitedTable(file, rate_header)
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "pandas" in libraries and hasattr(source, "columns"):
        return PandasTable(source)
    if "polars" in libraries and hasattr(source, "lazy"):
        return ArrowTable(source.lazy().collect().to_arrow())
    if isinstance(source, pa.Table | pa.RecordBatch):
        return ArrowTable(source)
    if isinstance(source, pa.RecordBatchReader):
        return ArrowTable(source.read_all())
    raise InputError(
        f"votes must come from a path or an Arrow, pandas or polars table, not {shown(source)}"
    )


class ArrowTable(Table):
    def __init__(self, table: Any) -> None:
        self._table = table
        self.names = list(table.schema.names)

    def read(self, positions: Sequence[int]) -> Cells:
        builders = self._builders(positions)
        for position, builder in zip(positions, builders, strict=True):
            builder.add_arrow(self._table.column(position))
        return Cells([builder.finish() for builder in builders], start=0)


class PandasTable(Table):
    """Not by way of Arrow, which refuses a column that mixes numbers and text."""

    def __init__(self, frame: Any) -> None:
        # A shallow copy keeps its rows in place if the user later sorts or filters the frame.
        self._frame = frame.copy(deep=False)
        self.names = [as_text(name) for name in frame.columns]
        self._levels = [name for name in frame.index.names if name and str(name) not in self.names]
        self.names += map(str, self._levels)

    def read(self, positions: Sequence[int]) -> Cells:
        builders = self._builders(positions)
        width = len(self._frame.columns)
        for position, builder in zip(positions, builders, strict=True):
            if position < width:
                cells = self._frame.iloc[:, position]
            else:
                cells = self._frame.index.get_level_values(self._levels[position - width])
            try:
                indices, values = cells.factorize()
            except (TypeError, NotImplementedError):
                indices, values = cells.map(str, na_action="ignore").factorize()
            builder.add_coded(values, indices)
        return Cells([builder.finish() for builder in builders], start=0)


class ParquetTable(Table):
    def __init__(self, file: VoteFile) -> None:
        self._file = file
        with self._opened() as parquet:
            self.names = list(parquet.schema_arrow.names)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow.parquet

        with self._file.binary() as file:
            try:
                yield pyarrow.parquet.ParquetFile(file, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
                raise InputError(
                    f"the Parquet data is damaged ({shown(str(error))}); copy or write it again"
                ) from None

    def read(self, positions: Sequence[int]) -> Cells:
        builders = self._builders(positions)
        names = [self.names[position] for position in positions]
        with self._opened() as parquet:
            for batch in parquet.iter_batches(1 << 18, columns=names, use_threads=False):
                for name, builder in zip(names, builders, strict=True):
                    builder.add_arrow(batch.column(name))
        return Cells([builder.finish() for builder in builders])
