"""The text in a file, whichever encoding and line ends it was saved with."""

import codecs
import os
import re

from fastduel.support.checks import InputError

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_BINARY_FORMATS = {
    b"PK\x03\x04": "a workbook (.xlsx, .ods) or zip archive, not text; save the table as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls), not text; save the table as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"PAR1\x15": "a Parquet file, not text; save the table as CSV",
    b"%PDF-": "a PDF document, not text; save the table as CSV",
    b"MATLAB 5.0 MAT": "a MATLAB file, not text; save the table as CSV",
    b"\x89HDF": "an HDF5 file, not text; save the table as CSV",
    **dict.fromkeys(
        (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
        "a pickle, which can run code when loaded; save the table as CSV",
    ),
}
_NOT_TEXT = "the file is binary, damaged or in an unknown encoding; save it as UTF-8 text"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_bytes(path: str | os.PathLike[str], max_bytes: int) -> bytes:
    """The content of a file or pipe. Errors leave it to the caller to name the file."""
    with open(path, "rb") as file:
        # A pipe reports no size, so the read is bounded too.
        if os.fstat(file.fileno()).st_size <= max_bytes:
            content = file.read(max_bytes + 1)
            if len(content) <= max_bytes:
                return content
    raise InputError(f"the file is over the limit of {max_bytes / 1e6:g} MB; is it the right one?")


def decode_text(content: bytes) -> str:
    """Text with no byte-order mark and with \\n line ends. Errors do not name the file."""
    _refuse_binary_formats(content)
    for encoding in _likely_encodings(content):
        try:
            # Some DOS programs end a file with Ctrl-Z.
            text = content.decode(encoding).lstrip("\ufeff").removesuffix("\x1a")
        except UnicodeDecodeError:
            continue
        if not _CONTROL_CHARACTER.search(text):
            # \r\r\n is what Python's csv module writes on Windows without newline="".
            return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(_NOT_TEXT)


def encoding_of(start: bytes) -> str:
    """The encoding of a file too long to hold, from its first bytes. 8-bit text gives UTF-8."""
    _refuse_binary_formats(start)
    for encoding in _likely_encodings(start):
        errors = "replace" if encoding == "utf-8" else "strict"
        try:
            # Incremental, because `start` may end in the middle of a character.
            text = codecs.getincrementaldecoder(encoding)(errors).decode(start)
        except UnicodeDecodeError:
            continue
        if not _CONTROL_CHARACTER.search(text.removesuffix("\x1a").partition("\n")[0]):
            return encoding
    raise InputError(_NOT_TEXT)


def _refuse_binary_formats(content: bytes) -> None:
    for signature, problem in _BINARY_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"the file is {problem}")


def _likely_encodings(content: bytes) -> list[str]:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return [encoding]
    start = content[:4096]
    # Digits and separators have zero high bytes in UTF-16 and UTF-32; other text has no zeros.
    if start.count(0) * 20 <= len(start):
        return ["utf-8", "cp1252"]
    little_endian = start[1::2].count(0) > start[::2].count(0)
    return ["utf-32-le", "utf-32-be", "utf-16-le" if little_endian else "utf-16-be"]
