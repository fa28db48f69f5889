"""Writing files so that nobody ever sees half of one."""

import contextlib
import errno
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from fastduel.support.checks import InputError, shown

PathLike = str | os.PathLike[str]
UNFINISHED = ".unfinished"
# A writer locks its file while it is new and empty. Without locks, only age shows that it died.
_SECONDS_TO_CLAIM, _SECONDS_TO_WRITE = 2, 86_400


class AlreadyExistsError(InputError, FileExistsError):
    """Writing would replace something that the user did not ask to replace."""


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"expected a path, not {shown(path)}")
    return Path(path).expanduser()


@contextlib.contextmanager
def atomic_write(path: Path, *, replace: bool = True) -> Iterator[BinaryIO]:
    """Write under a hidden name, flush to the disk, and only then take the real name.

    A file that is replaced keeps its permissions, and a link to it stays a link.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a folder or a device; give the name of a file")
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_leftovers(target.parent)
    hidden = target.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
    try:
        with hidden.open("xb") as file, _claimed(hidden):
            with contextlib.suppress(OSError):  # a new file, or a file system without modes
                shutil.copymode(target, hidden)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            if replace:
                hidden.replace(target)
            else:
                _take_free_name(hidden, target)
    except OSError as error:
        if error.filename in (None, str(hidden)) and error.errno:
            raise type(error)(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        hidden.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # not every system can sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextlib.contextmanager
def _claimed(path: Path) -> Iterator[bool]:
    """Lock the file until this process ends. Yield False if it is taken, or there are no locks."""
    with contextlib.ExitStack() as stack:
        held = False
        with contextlib.suppress(ImportError, OSError):
            import fcntl

            fcntl.flock(stack.enter_context(path.open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        yield held


def has_locks(folder: Path) -> bool:
    """Return whether files here can be locked. If not, filelock may report a lock as taken."""
    with (
        tempfile.NamedTemporaryFile(dir=folder, prefix=".") as file,
        _claimed(Path(file.name)) as held,
    ):
        return held or os.name == "nt"


def remove_leftovers(folder: Path) -> None:
    """Remove the hidden files of writers that were killed."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}{UNFINISHED}"):
        with contextlib.suppress(OSError):
            status = path.stat()
            age = time.time() - status.st_mtime
            if status.st_size or age > _SECONDS_TO_CLAIM:
                with _claimed(path) as abandoned:
                    if abandoned or age > _SECONDS_TO_WRITE:
                        path.unlink()


def _take_free_name(hidden: Path, path: Path) -> None:
    try:
        os.link(hidden, path)  # unlike a rename, this fails if another writer came first
    except OSError:
        if path.exists():
            raise AlreadyExistsError(f"{path} already exists; choose another name") from None
        hidden.replace(path)  # a file system without hard links


def check_writable(folder: Path) -> None:
    """Fail now if `folder` cannot be made or written to. Leaves nothing behind."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        if not nearest.is_dir():
            raise OSError(errno.ENOTDIR, f"{nearest} is not a folder")
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        reason = f"cannot write there ({error.strerror}); choose another folder"
        raise OSError(error.errno, reason, str(folder)) from None
