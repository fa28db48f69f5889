"""The `fastduel` command. Nothing slow is imported until a command runs."""

import atexit
import functools
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from fastduel.cli.arguments import build_parser
from fastduel.display.text import for_terminal

BAD_INPUT, INTERRUPTED = 2, 130


def _say(kind: str, message: object) -> None:
    lines = "\n".join(map(for_terminal, str(message).split("\n")))
    print(f"fastduel: {kind}: {lines}", file=sys.stderr)


def _as_typed(word: str) -> str:
    """Decode a label's UTF-8, which Python leaves undecoded under an ASCII locale."""
    if "label=" not in word:
        return word
    return word.encode(errors="surrogateescape").decode(errors="replace")


def _run(arguments: Any) -> int:
    # Arrow's own allocator keeps what each thread has freed, which is much in a long sweep.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.disable()  # imports make many objects and no garbage
    from fastduel.cli.commands import COMMANDS
    from fastduel.engine.progress import compile_notices
    from fastduel.plugin import load
    from fastduel.support.checks import InputError
    from fastduel.support.memory import explaining_exhaustion

    gc.freeze()
    gc.enable()
    try:
        with warnings.catch_warnings(), compile_notices(), explaining_exhaustion():
            warn_once = functools.cache(functools.partial(_say, "warning"))
            warnings.showwarning = lambda message, *details, **more: warn_once(str(message))
            for path in getattr(arguments, "plugin", ()):
                load(path)
            COMMANDS[arguments.command](arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # the reader has gone, so Python's last flush must go nowhere
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        _say("error", error)
        return BAD_INPUT
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return BAD_INPUT
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    words = list(map(_as_typed, sys.argv[1:]) if argv is None else argv)
    arguments = build_parser().parse_args(words)
    arguments.words = words
    if hasattr(sys.stdout, "reconfigure"):
        # Text is for the terminal. The other formats are for programs, whatever the locale.
        encoding = None if getattr(arguments, "format", "text") == "text" else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    atexit.register(gc.freeze)  # collecting what the compiler left would delay the exit
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        print("fastduel: interrupted", file=sys.stderr, flush=True)
        # A thread may be inside the compiler, which neither stops nor survives a normal exit.
        os._exit(INTERRUPTED)
