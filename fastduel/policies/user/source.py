"""Identifying a user's code, so that results of two versions of it are never mixed."""

import contextlib
import copy
import dis
import functools
import hashlib
import importlib.util
import inspect
import linecache
import site
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

Declaration = TypeVar("Declaration")
_CONSTANT = bool | int | float | str | np.generic
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class SourceHash(NamedTuple):
    full: str
    released: str  # as 0.1.0 took it, which missed helpers in other files and further down


def following_edits(
    declare: Callable[[SourceHash], Declaration], *roots: Any
) -> Callable[[], Declaration]:
    """Gives `declare`'s result, made anew whenever the code that `roots` run has changed."""
    first_sight: dict[int, tuple[Any, Any]] = {}
    released = _Hasher(roots, None).hexdigest()
    latest = functools.lru_cache(1)(declare)

    def current() -> Declaration:
        return latest(SourceHash(_Hasher(roots, first_sight).hexdigest(), released))

    current()  # a mistake shows where the code is registered
    return current


@functools.cache
def _source_of(code: types.CodeType, file: str) -> str | None:
    """None if there is no source, or if the file was edited after this code was loaded."""
    try:
        text = inspect.getsource(code)
        if Path(file).is_file():
            whole_file = compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True)
            return text if code in _blocks(whole_file) else None
    except (OSError, TypeError, SyntaxError):
        return None
    return text


def _blocks(code: types.CodeType) -> list[types.CodeType]:
    inner = [const for const in code.co_consts if isinstance(const, types.CodeType)]
    return [code, *(block for child in inner for block in _blocks(child))]


class _Hasher:
    """SHA-256 of functions and classes, with the user's helpers and the data that they name.

    Lists, dicts and arrays count as they were at `first_sight`, since a run may log to them.
    Without it, this gives the hash of release 0.1.0.
    """

    def __init__(self, roots: tuple[Any, ...], first_sight: dict[int, Any] | None) -> None:
        self.is_full, self.first_sight = first_sight is not None, first_sight
        self.modules = {getattr(getattr(f, "py_func", f), "__module__", None) for f in roots}
        self.packages = {name.partition(".")[0] for name in self.modules if name}
        self.digest = hashlib.sha256(b"full" * self.is_full)
        self.seen: dict[int, Any] = {}
        self.hexdigest = self.digest.hexdigest
        self.visit(roots)

    def is_users(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        if module in self.modules or not self.is_full or package == "fastduel":
            return module in self.modules
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        in_library = file.startswith(_LIBRARIES) if file else package != "__main__"
        return package in self.packages or not in_library

    def visit(self, value: Any, names: Sequence[str] = ()) -> None:
        """`names` are those that the code uses, of which some may be a module's attributes."""
        if self.is_full and hasattr(value, "py_func") and "fastduel." not in value.__module__:
            self.modules.add(value.__module__)  # it is compiled in, wherever it is installed
        value = getattr(value, "py_func", value)
        if self.first_sight is not None and isinstance(value, list | dict | set | np.ndarray):
            value = self.first_sight.setdefault(id(value), (value, copy.copy(value)))[1]
        if isinstance(value, np.ndarray):
            self.digest.update(
                value.tobytes() + f"{value.shape}{value.dtype}".encode() * self.is_full
            )
        elif isinstance(value, _CONSTANT):
            self.digest.update(repr(value).encode() + b"," * self.is_full)
        elif isinstance(value, property | staticmethod | classmethod):
            self.visit(value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, types.ModuleType):
            for name in names if self.is_full and self.is_users(value.__name__) else ():
                self.visit(vars(value).get(name), [other for other in names if other != name])
        elif id(value) not in self.seen:
            self.seen[id(value)] = value  # kept alive, so that its id is not used again
            for part in self.parts_of(value):
                self.visit(part)

    def parts_of(self, value: Any) -> Iterable[Any]:
        if isinstance(value, tuple | list | dict):
            return value.items() if isinstance(value, dict) else value
        if isinstance(value, type) and self.is_users(value.__module__):
            # Names such as __module__ depend on how the file was loaded.
            own = (item for name, item in vars(value).items() if callable(item) or name[:2] != "__")
            return value.__bases__, tuple(own)
        if isinstance(value, types.FunctionType) and self.is_users(value.__module__):
            self.visit_function(value)
            return ()
        if not self.is_full or isinstance(value, type):
            return ()
        if isinstance(value, set | frozenset | bytes | complex | range):
            return sorted(map(repr, value)) if isinstance(value, set | frozenset) else [repr(value)]
        if self.is_users(type(value).__module__):
            return type(value), getattr(value, "__dict__", None)
        wrapped = ("__wrapped__", "__func__", "__self__", "func", "args", "keywords")
        return [getattr(value, name, None) for name in wrapped if callable(value)]

    def visit_function(self, function: types.FunctionType) -> None:
        code, blocks = function.__code__, _blocks(function.__code__)
        names = [name for block in blocks for name in block.co_names]
        source = _source_of(code, code.co_filename) if self.is_full else None
        with contextlib.suppress(OSError, TypeError):
            source = source if self.is_full else inspect.getsource(function)
        self.digest.update(code.co_code if source is None else source.encode())
        if source is None:
            self.visit(code.co_consts)
            self.visit(tuple((b.co_code, b.co_consts, b.co_names) for b in blocks if self.is_full))
        steps = [step for block in blocks if self.is_full for step in dis.get_instructions(block)]
        counters = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        used = [function.__globals__.get(name) for name in names if name not in counters]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                used.append(cell.cell_contents)
        for name in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
            used.append(_imported(name, function.__globals__.get("__package__")))
        if self.is_full:
            used += [
                function.__defaults__,
                function.__kwdefaults__,
                vars(function).get("__wrapped__"),
            ]
        for value in used:
            self.visit(value, names)


def _imported(name: str, package: str | None) -> Any:
    """The user's module that an import inside a function would give."""
    for full_name in (name, f"{package}.{name}".rstrip(".")):
        with contextlib.suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(full_name.partition(".")[0])
            if spec and not (spec.origin or "").startswith(_LIBRARIES):
                return importlib.import_module(full_name)
    return None
