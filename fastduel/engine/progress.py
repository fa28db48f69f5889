"""A progress bar for terminals and notebooks, and the notice that code is being compiled."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator
from typing import Any, TextIO

from fastduel.kernels.jit import COMPILE_LOG

_QUIET_SECONDS = 0.3


def _in_notebook() -> bool:
    return type(sys.stdout).__module__.startswith(("ipykernel", "marimo", "google.colab"))


def is_watched() -> bool:
    """Tell whether output goes to a terminal or a notebook."""
    return _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


def _stream() -> TextIO:
    # Notebooks paint standard error red.
    return sys.stdout if _in_notebook() else sys.stderr


@contextlib.contextmanager
def compile_notices(wanted: bool = True) -> Iterator[None]:
    if not wanted or COMPILE_LOG.handlers:
        yield
        return
    handler, level = logging.StreamHandler(_stream()), COMPILE_LOG.level
    COMPILE_LOG.addHandler(handler)
    COMPILE_LOG.setLevel(logging.INFO)
    try:
        yield
    finally:
        COMPILE_LOG.removeHandler(handler)
        COMPILE_LOG.setLevel(level)


class ProgressBar:
    """This bar appears only once work has gone on for a moment."""

    def __init__(self, total: float, shown: bool) -> None:
        self.total, self.shown = total, shown
        self._bar: Any = None
        self._first_work: float | None = None

    def update(self, done: float) -> None:
        if not self.shown or not done:
            return
        self._first_work = self._first_work or time.monotonic()
        if self._bar is None and time.monotonic() - self._first_work > _QUIET_SECONDS:
            from tqdm import tqdm

            self._bar = tqdm(
                total=self.total,
                initial=done,
                smoothing=0,
                miniters=0,
                leave=False,
                file=_stream(),
                bar_format="{percentage:3.0f}% |{bar}| {remaining} left",
            )
        if self._bar is not None:
            self._bar.update(max(0, min(done, self.total) - self._bar.n))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
