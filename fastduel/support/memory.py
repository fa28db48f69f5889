"""Refusing a job that cannot fit in memory, before anything is allocated."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from fastduel.support.checks import InputError

BYTES_PER_ROW = 96
_LIMIT_VARIABLE = "FASTDUEL_MAX_MEMORY_GB"
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class OutOfMemoryError(InputError, MemoryError):
    """A job turned out not to fit."""


def memory_limit() -> float:
    """Return the bytes that the environment variable allows, or else 80% of what can be had."""
    if text := os.environ.get(_LIMIT_VARIABLE):
        try:
            return float(text) * 1e9
        except ValueError:
            raise InputError(f"{_LIMIT_VARIABLE} must be a number, not {text!r}") from None
    sizes = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    if psutil.LINUX:
        process = psutil.Process()
        # `ulimit -v` counts the libraries that are already mapped.
        if (allowed := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            sizes.append(allowed - process.memory_info().vms)
    return 0.8 * min(sizes)


def check_memory(needed: float, cure: str) -> None:
    limit = memory_limit()
    if needed > limit:
        raise InputError(
            f"this job needs about {needed / 1e9:,.2f} GB of memory, and the limit is "
            f"{limit / 1e9:,.2f} GB (set by the machine, ulimit or {_LIMIT_VARIABLE}); {cure}"
        )


@contextlib.contextmanager
def explaining_exhaustion() -> Iterator[None]:
    """Explain a lack of memory that our estimates missed, even for the stack of a new thread."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "start new thread" not in str(error):
            raise
        raise OutOfMemoryError(
            "this job ran out of memory; use fewer workers or a smaller job, or raise ulimit -v"
        ) from error
