"""A file that can be read more than once, unpacked and decoded on the way."""

import codecs
import gzip
import io
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from fastduel.readers.text_file import encoding_of
from fastduel.support.checks import InputError

BLOCK_CHARACTERS = 1 << 22
_WINDOWS_FALLBACK = "fastduel-cp1252"


def _decode_as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


# The first byte that is not UTF-8 may come after millions of rows, too late to start again.
codecs.register_error(_WINDOWS_FALLBACK, _decode_as_windows)


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class VoteFile:
    """Errors leave it to the caller to name the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.path.realpath(path)
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            self._version = _version(status)
            # A pipe can be read only once.
            rereadable = stat.S_ISREG(status.st_mode) and os.path.exists(self._path)
            self._content = None if rereadable else file.read()

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with open(self._path, "rb") if self._content is None else io.BytesIO(self._content) as file:
            if self._content is None and _version(os.fstat(file.fileno())) != self._version:
                raise InputError("the file has changed since it was first opened; read it again")
            is_packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            try:
                yield gzip.GzipFile(fileobj=file) if is_packed else file  # type: ignore[misc]
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"the gzip data is damaged ({error}); copy it again") from None

    def start(self) -> bytes:
        with self.binary() as file:
            return file.read(4096)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """With \\n line ends and no byte-order mark."""
        start = self.start()
        encoding = encoding_of(start)
        mark = "\ufeff".encode(encoding)
        errors = _WINDOWS_FALLBACK if encoding == "utf-8" else "strict"
        with self.binary() as file:
            file.read(len(mark) if start.startswith(mark) else 0)
            try:
                with io.TextIOWrapper(file, encoding, errors) as text:
                    yield text
            except UnicodeDecodeError:
                raise InputError(f"the file is damaged {encoding} text; save it as UTF-8") from None


def blocks(text: IO[str]) -> Iterator[str]:
    """Runs of whole lines, each ending in a line end."""
    while block := text.read(BLOCK_CHARACTERS) + text.readline():
        yield block if block.endswith("\n") else f"{block}\n"
