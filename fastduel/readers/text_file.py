"""Reads a file's bytes and text, within limits. Errors leave it to the caller to name the file."""

import gzip
import io
import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from fastduel.display.text import for_terminal
from fastduel.support.checks import InputError, shown

MAX_LINE_BYTES = 32_000_000
# Names are too short to tell more encodings apart. cp932 is Shift-JIS as Windows writes it.
_ENCODINGS = ["ascii", "cp1252", "cp1251", "cp932", "utf-8", "utf-8-sig"]
_ENCODINGS += ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_CURE = "name its encoding, as in encoding='cp1250' (--encoding cp1250)"


@contextmanager
def naming(origin: str) -> Iterator[None]:
    """Put `origin` in front of the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(for_terminal(f"{origin}: {error}")) from None


def _encoding_of(content: bytes) -> str:
    import chardet  # slow to import, and most commands read no file

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"  # it names none for ASCII that is full of colour codes


class DataFile:
    """A file or pipe, gzipped or not, that can be read more than once."""

    def __init__(self, path: str | os.PathLike[str], max_bytes: int, encoding: Any = None) -> None:
        self._path, self._max_bytes, self._encoding = os.path.realpath(path), max_bytes, encoding
        self._is_checked = False
        with open(path, "rb") as file:
            self._status = os.fstat(file.fileno())
            rereadable = stat.S_ISREG(self._status.st_mode) and os.path.exists(self._path)
            self._piped = None if rereadable else file.read()
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except (LookupError, TypeError):
            raise InputError(f"unknown encoding {shown(encoding)}; {_CURE}") from None

    @contextmanager
    def binary(self) -> Iterator[Any]:
        with open(self._path, "rb") if self._piped is None else io.BytesIO(self._piped) as file:
            now = os.fstat(file.fileno()) if self._piped is None else self._status
            if (now.st_size, now.st_mtime_ns) != (self._status.st_size, self._status.st_mtime_ns):
                raise InputError("the file has changed since it was first opened; read it again")
            is_packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            try:
                yield gzip.GzipFile(fileobj=file) if is_packed else file
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"the gzip data is damaged ({error}); copy it again") from None

    def starts_with(self, *signatures: bytes) -> bool:
        with self.binary() as file:
            return file.read(8).startswith(signatures)

    def content(self, is_text: bool = False) -> bytes:
        """Measure the bytes before holding them, since a small gzip can unpack to gigabytes."""
        size = 0
        with self.binary() as file:
            while block := file.read(MAX_LINE_BYTES):
                size += len(block)
                if max(size, self._status.st_size) > self._max_bytes:
                    limit = f"{self._max_bytes / 1e6:,g} MB"
                    raise InputError(f"the file is over the limit of {limit}; is it the right one?")
                # JSON may well be one long line, but it has commas.
                if is_text and len(block) == MAX_LINE_BYTES and not re.search(b"[\r\n,]", block):
                    raise InputError("a line is over the limit of 32 MB; is it the right file?")
            file.seek(0)
            return file.read(size)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Open the file as text, in which every line ends in \\n."""
        if not self._is_checked:
            content = self.content(is_text=True)
            self._encoding, self._is_checked = self._encoding or _encoding_of(content), True
            del content
        try:
            with self.binary() as file, io.TextIOWrapper(file, self._encoding) as text:
                yield text
        except UnicodeError:
            raise InputError(
                f"the file is binary, or not all {self._encoding}. Save a workbook (.xlsx) or a "
                f"pickle as CSV; if it is text, save it as UTF-8, or {_CURE}"
            ) from None

    def whole_text(self) -> str:
        with self.text() as text:
            return text.read()

    def notes(self) -> list[str]:
        if str(self._encoding).lower().replace("-", "") in ("none", "ascii", "utf8", "utf8sig"):
            return []
        return [f"The text is read as {self._encoding}; if names look wrong, {_CURE}."]
