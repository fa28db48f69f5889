"""The names and folders of Numba's cache files."""

import contextlib
import functools
import hashlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from fastduel.support.files import atomic_write

_PACKAGE = Path(__file__).parent.parent
# These hold the kernels, and the constants and classes that are compiled into them.
_KERNEL_FOLDERS = "agent engine estimators kernels policies problems support user_code world"
# This matches docstrings and comments, and captures other strings since they may hold a #.
_PROSE = re.compile(rb'""".*?"""|#[^\n]*|"([^"\n]*")' + rb"|'([^'\n]*')", re.DOTALL)


def short_hash(value: Any, digits: int) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:digits]


def code_of(source: bytes) -> bytes:
    """Drop a file's docstrings, comments and blank lines. Python's parser is too slow for this."""
    kept = b"".join(filter(None, _PROSE.split(source)))
    return b"\n".join(line.rstrip() for line in kept.splitlines() if line.strip())


def _read_sources() -> list[bytes]:
    sources = []
    for folder in _KERNEL_FOLDERS.split():
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            with contextlib.suppress(FileNotFoundError):  # an upgrade is under way
                sources.append(path.read_bytes())
    return sources


_SOURCES_AT_IMPORT = _read_sources()
# Numba watches only the entry point's file, so our names end in a hash of all the others.
SOURCE_TAG = "_src" + short_hash([code_of(source) for source in _SOURCES_AT_IMPORT], 8)


def sources_are_unchanged() -> bool:
    """Tell whether `SOURCE_TAG` still describes the files, from which more may be imported."""
    return _read_sources() == _SOURCES_AT_IMPORT


def writable_folder(function: Callable[..., Any]) -> Path | None:
    """Return the folder in which Numba would cache the function, if it finds one."""
    with contextlib.suppress(RuntimeError):
        return Path(numba.njit(cache=True)(function).stats.cache_path)
    return None


def read_only_files(function: Callable[..., Any], pattern: str) -> list[Path]:
    """Find the function's cache files in folders that Numba ignores, as it cannot write there."""
    found = list(Path(function.__code__.co_filename).parent.glob(f"__pycache__/{pattern}"))
    if numba.config.CACHE_DIR:
        found += Path(numba.config.CACHE_DIR).glob(f"*/{pattern}")
    return [path for path in found if not _is_writable(path.parent)]


def _is_writable(folder: Path) -> bool:
    with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=folder):
        return True
    return False


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="fastduel-", ignore_cleanup_errors=True)


def enable_cache(dispatcher: Any) -> None:
    """Turn a dispatcher's cache on, and copy into it what a read-only cache holds."""
    function, users_choice = dispatcher.py_func, numba.config.CACHE_DIR
    try:
        ready = read_only_files(function, f"*.{function.__qualname__}-*.nb[ic]")
        if ready and not writable_folder(function):
            numba.config.CACHE_DIR = _scratch_folder().name
        dispatcher.enable_caching()
        for path in ready:
            if not (copy := Path(dispatcher.stats.cache_path, path.name)).exists():
                with atomic_write(copy) as file:
                    file.write(path.read_bytes())
    except (RuntimeError, OSError):  # nowhere is writable, which costs only the cache
        pass
    finally:
        numba.config.CACHE_DIR = users_choice


def remove_cached(folder: str, is_unwanted: Callable[[str], bool]) -> bool:
    """Delete those of our cache files whose names are unwanted, and tell whether that worked."""
    try:
        for path in Path(folder).glob("*_src*.nb[ic]"):
            if is_unwanted(path.name):
                path.unlink(missing_ok=True)
    except OSError:
        return False
    return True
