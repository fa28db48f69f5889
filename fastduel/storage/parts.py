"""A sweep's finished work: Parquet files that are written once and never changed.

A part holds a row group for each chunk, which is a range of one series' replicates. Its name holds
its time stamp, size and CRC-32, since Parquet's own checksums cover neither headers nor footer.
"""

import io
import re
import threading
import time
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from fastduel.engine.curves import constant_column, task_table
from fastduel.engine.experiment import Task
from fastduel.storage.headers import PART_FORMAT, ChunkRecord, Entry, PartHeader, check_format
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError
from fastduel.support.files import atomic_write
from fastduel.support.formats import DAMAGE, header_of, open_parquet, write_tables
from fastduel.versions import ENGINE_VERSION

PARTS_FOLDER = "parts"
FLUSH_SECONDS = 2.0
_MOST_CHUNKS, _MOST_ROWS = 256, 200_000
_NAME = re.compile(r"\d+-(\d+)-([0-9a-f]{8})\.parquet")


class Chunk(NamedTuple):
    start: int
    stop: int
    source: Any  # a part's path, or a table in memory
    row_group: int = 0
    engine_version: int = 0


class Inventory(NamedTuple):
    chunks: dict[str, list[Chunk]]  # by series key, in order and without overlap
    damaged: list[Path]

    def engines(self, series: Iterable[Entry]) -> set[int]:
        """Return the engines that made these series' runs."""
        return {chunk.engine_version for one in series for chunk in self.chunks.get(one["key"], ())}

    def missing(self, key: str, replicates: int) -> list[range]:
        """Return the ranges of replicates that the series lacks."""
        chunks = self.chunks.get(key, [])
        starts, stops = [0, *(c.stop for c in chunks)], [*(c.start for c in chunks), replicates]
        gaps = (range(a, min(b, replicates)) for a, b in zip(starts, stops, strict=True))
        return [gap for gap in gaps if gap]


def _header(path: Path, size: str, checksum: str) -> PartHeader | None:
    """Return None if the part is damaged. An error in reading may pass, so it is raised."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}; try again", str(path)) from None
    if (len(content), zlib.crc32(content)) != (int(size), int(checksum, 16)):
        return None
    return header_of(open_parquet(pa.BufferReader(content)))


def take_inventory(folder: Path) -> Inventory:
    found, inventory = [], Inventory({}, [])
    for path in sorted((folder / PARTS_FOLDER).glob("*.parquet")):
        if not (name := _NAME.fullmatch(path.name)):
            continue
        if not (header := _header(path, *name.groups())):
            inventory.damaged.append(path)
            continue
        check_format(header, "sweep part", PART_FORMAT, path)
        for group, record in enumerate(header["chunks"]):
            chunk = Chunk(record["start"], record["stop"], path, group, header["engine_version"])
            found.append((record["series"], chunk))
    for key, chunk in sorted(found):
        kept = inventory.chunks.setdefault(key, [])
        if not kept or chunk.start >= kept[-1].stop:
            kept.append(chunk)
    return inventory


def read_row_groups(path: Path, groups: list[int], columns: Sequence[str]) -> pa.Table:
    """Read the rounds, and those of the columns that the part has."""
    try:
        with open_parquet(path) as parquet:
            present = [name for name in columns if name in parquet.schema.names]
            return parquet.read_row_groups(groups, ["round", *present], use_threads=False)
    except (*DAMAGE, OSError) as error:
        raise InputError(f"{path} cannot be read ({error}); load the sweep again") from None


class PartWriter:
    """Writes chunks every few seconds, on a thread that Ctrl-C cannot cut short."""

    def __init__(self, folder: Path, columns: Sequence[str]) -> None:
        self._folder, self._columns = folder / PARTS_FOLDER, columns
        self._pending: list[tuple[ChunkRecord, pa.Table]] = []
        self._lock, self._closing = threading.RLock(), threading.Event()

    def __enter__(self) -> "PartWriter":
        self._writing = ThreadPoolExecutor(1).submit(self._keep_writing)
        return self

    def __exit__(self, *details: Any) -> None:
        self._closing.set()
        self._writing.result()

    def add(self, task: Task, values: Floats, cpu: str) -> None:
        key, own, curves = task.job.key, task.replicates, task_table(task, values, self._columns)
        about = ChunkRecord(series=key, start=own.start, stop=own.stop, cpu_target=cpu)
        table = curves.append_column("series", constant_column(key, pa.string(), len(curves)))
        with self._lock:
            if self._writing.done():
                self._writing.result()  # raises what stopped it
            if self._closing.is_set():
                return
            self._pending.append((about, table))
            rows = sum(len(table) for _, table in self._pending)
            if rows >= _MOST_ROWS or len(self._pending) >= _MOST_CHUNKS:
                self._flush()

    def _keep_writing(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        with self._lock:
            pending, self._pending = self._pending, []
            if pending:
                self._write(pending)

    def _write(self, pending: list[tuple[ChunkRecord, pa.Table]]) -> None:
        header: PartHeader = {
            "format": "sweep part",
            "format_version": PART_FORMAT,
            "engine_version": ENGINE_VERSION,
            "chunks": [about for about, _ in pending],
        }
        sink = io.BytesIO()
        write_tables(sink, [table for _, table in pending], header, whole_groups=True)
        content, stamp = sink.getbuffer(), int(time.time())
        path = self._folder / f"{stamp}-{len(content)}-{zlib.crc32(content):08x}.parquet"
        with atomic_write(path) as file:
            file.write(content)
