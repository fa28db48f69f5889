"""Compiling a user's function, and saying why it does not compile."""

import contextlib
import dis
import linecache
import re
import types
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from fastduel.kernels.jit import JIT_ENABLED, user_jit
from fastduel.kernels.states import key_of, numba_type
from fastduel.support.checks import InputError, shown


class UserFunction:
    """A user's function. `compiled` is what kernels call."""

    def __init__(
        self, function: Any, owner: str, parameters: tuple[str, ...], optional: tuple[str, ...] = ()
    ) -> None:
        """`parameters` may have any names. After them it may name the first of `optional`."""
        self.function, self.owner = getattr(function, "py_func", function), owner
        names: tuple[str, ...] = ()
        if isinstance(self.function, types.FunctionType):
            names = self.function.__code__.co_varnames[: self.function.__code__.co_argcount]
        extra = names[len(parameters) :]
        if len(names) < len(parameters) or extra != optional[: len(extra)]:
            name = getattr(self.function, "__name__", shown(function))
            more = f", and may then name {', '.join(optional)}" if optional else ""
            raise InputError(
                f"{owner}: {name} must be a function of ({', '.join(parameters)}){more}"
            )
        self.compiled: Callable[..., Any] = user_jit(self.function)

    def compile(self, *examples: Any) -> Any:
        """Compile for such arguments, and return the result's type, or None with the JIT off."""
        if not JIT_ENABLED:
            return None
        dispatcher: Any = self.compiled
        signature = tuple(numba_type(key_of(example)) for example in examples)
        try:
            dispatcher.compile(signature)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise self.refusal(*self._explain(error)) from None
        return dispatcher.overloads[signature].signature.return_type

    def refusal(self, reason: str, line: int | None = None) -> InputError:
        code = self.function.__code__
        line = line or code.co_firstlineno
        source = linecache.getline(code.co_filename, line).strip()
        return InputError(
            f"{self.owner} does not compile, at line {line} of {code.co_filename}:\n"
            f"    {source}\n{reason}\n"
            f"Keep to what Numba supports, mark helpers with @numba.njit, or use a Python class."
        )

    def _explain(self, error: Exception) -> tuple[str, int | None]:
        """Return the gist of Numba's error, and the line of the user's code that it is about."""
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        file = re.escape(self.function.__code__.co_filename.replace("\\", "/").rpartition("/")[2])
        place = re.search(rf'{file}(?:", line | \()(\d+)', text)
        lines = [line.strip(" >") for line in text.splitlines() if line.strip()]
        first, *rest = [line for line in lines if not line.startswith("Failed in")] or [text]
        if first.startswith("No implementation of function"):
            first = f"Numba cannot call {rest[0]}"
        if re.match(r"Unknown attribute '\w+' of type array\(uint64", first):
            first = "rng has no methods here; draw with plugin.integer(rng, n), plugin.uniform(rng)"
        line = int(place[1]) if place else None
        if missing := re.search(r"name '(\w+)' is not defined", first):  # Numba gives no line
            uses = (
                step for step in dis.get_instructions(self.function) if step.argval == missing[1]
            )
            line = next((step.positions and step.positions.lineno for step in uses), line)
        return re.sub(r"Estimates_[0-9a-f]{8}", "estimates", first)[:200], line

    def compile_to_number(self, *examples: Any, whole: bool = False) -> None:
        wanted, noun = numba.types.Integer | numba.types.Float | numba.types.Boolean, "number"
        if whole:
            wanted, noun = numba.types.Integer, "whole number"
        if (kind := self.compile(*examples)) is not None and not isinstance(kind, wanted):
            raise self.refusal(f"It must always return a {noun}, not {kind}.")


@contextlib.contextmanager
def blaming(culprit: Callable[[], str | None]) -> Iterator[None]:
    """Say whose compiled code raised an error, and how to get the traceback that it lacks."""
    try:
        yield
    except (ArithmeticError, AssertionError, LookupError, ValueError) as error:
        if not (owner := culprit()) or isinstance(error, InputError):
            raise
        raise InputError(
            f"{owner} raised {type(error).__name__}: {error}. To see the line, run it from Python "
            f"with NUMBA_DISABLE_JIT=1."
        ) from error
