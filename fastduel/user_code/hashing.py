"""The SHA-256 of a user's functions and classes, with the helpers and data that they name.

It reads what the user wrote, and nothing that Python generates, which differs between versions.
"""

import contextlib
import copy
import dataclasses
import enum
import hashlib
import importlib.util
import inspect
import os
import random
import re
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastduel.user_code import inspection

_CONSTANT = bool | int | float | complex | str | bytes | range | np.generic
_OUR_DATA = ("fastduel.problems", "fastduel.fitting.api")  # modules whose objects count by value
_GENERATORS = np.random.RandomState, np.random.Generator, random.Random
_UNSEEDED = re.compile(r"(numpy\.)?random\.(?!default_rng|RandomState|seed\b)[a-z]")
# Where a method, a partial or another wrapper keeps what it wraps.
_WRAPPED = ("__wrapped__", "__func__", "__self__", "__name__", "func", "args", "keywords", "pyfunc")


@dataclasses.dataclass(eq=False)
class UserCode:
    """The functions and classes of one registration, which are its `roots`."""

    roots: tuple[Any, ...]
    copies: dict[Any, Any] = dataclasses.field(default_factory=dict)

    def as_first_seen(self, key: Any, value: Any) -> Any:
        """Return the value as it first was, since a run may write to a list or a counter."""
        return self.copies.setdefault(key, (value, copy.copy(value)))[1]


class Hasher:
    in_library = staticmethod(inspection.in_library)

    def __init__(self, code: UserCode) -> None:
        self.code, self.digest, self.unseeded = code, hashlib.sha256(b"2"), False
        homes = (getattr(getattr(root, "py_func", root), "__module__", None) for root in code.roots)
        self.homes = {name.partition(".")[0] for name in homes if name} - {"fastduel"}
        self.seen: dict[Any, Any] = {}
        self.names: set[str] = set()
        self.accessors: set[str] = set()  # the names that surely mean ours
        self.modules: list[types.ModuleType] = []
        self.visit(code.roots)
        # Any name that the code uses may be an attribute of any of the user's modules.
        while waiting := [
            (module, name)
            for module in self.modules
            for name in sorted(self.names & vars(module).keys())
            if (id(module), name) not in self.seen and not name.startswith("__")
        ]:
            for module, name in waiting:
                self.seen[id(module), name] = module
                self.visit(vars(module)[name])
        self.hash = self.digest.hexdigest()

    def is_users(self, name: str | None) -> bool:
        """Return whether the module of this name is the user's own."""
        package, module = (name or "").partition(".")[0], sys.modules.get(name or "")
        place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        is_own_file = place and package != "fastduel" and not self.in_library(place)
        return bool(is_own_file) or package in (*self.homes, "__main__")

    def visit(self, value: Any) -> None:
        if isinstance(value, list | dict | set | np.ndarray):
            value = self.code.as_first_seen(id(value), value)
        if isinstance(value, np.ndarray) and value.dtype != object:
            self.digest.update(value.tobytes() + f"{value.shape}{value.dtype}".encode())
        elif isinstance(value, _CONSTANT):
            self.digest.update(f"{value!r},".encode(errors="backslashreplace"))
        elif id(value) not in self.seen:
            self.seen[id(value)] = value  # kept alive, so that its id is not used again
            for part in self.parts_of(value):
                self.visit(part)

    def parts_of(self, value: Any) -> Iterable[Any]:
        if isinstance(value, tuple | list | np.ndarray):
            return value.flat if isinstance(value, np.ndarray) else value
        if isinstance(value, dict | types.MappingProxyType):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(type(self)(UserCode((item,), self.code.copies)).hash for item in value)
        if isinstance(value, types.ModuleType):
            if self.is_users(value.__name__):
                self.modules.append(value)
            return ()
        if isinstance(value, type) and self.is_users(value.__module__):
            return self.parts_of_class(value)
        # A function that `exec` made, as in a doctest, may belong to no module.
        if isinstance(value, types.FunctionType) and self.is_users(value.__module__ or "__main__"):
            return self.parts_of_function(value)
        if hasattr(value, "py_func") and not value.__module__.startswith("fastduel."):
            return self.parts_of_function(value.py_func)  # compiled in, wherever it is installed
        return self.parts_of_object(value)

    def parts_of_class(self, cls: type) -> Iterator[Any]:
        methods = [getattr(item, "__func__", item) for item in vars(cls).values()]
        assigned = {
            step.argval
            for method in methods
            if isinstance(method, types.FunctionType)
            for step in inspection.instructions(method.__code__)
            if step.opname == "STORE_ATTR"
        }
        yield cls.__bases__
        for name, item in self.members_of(cls):
            is_counter = name in assigned and isinstance(item, _CONSTANT)
            yield self.code.as_first_seen((cls, name), item) if is_counter else item

    def members_of(self, cls: type) -> Iterator[tuple[str, Any]]:
        """Yield what the class's body declares, and not the methods that Python adds to it."""
        choices: Any = cls.__members__ if isinstance(cls, enum.EnumMeta) else {}
        yield from ((name, (name, choice.value)) for name, choice in choices.items())
        if dataclasses.is_dataclass(cls):
            for one in dataclasses.fields(cls):
                yield one.name, (one.name, one.default, one.default_factory, one.compare)
        for name, item in vars(cls).items():
            inner = inspect.unwrap(getattr(item, "__func__", item))
            if not (name.startswith("_") and name.endswith("_")):
                is_written = name not in choices
            elif isinstance(inner, types.FunctionType):
                generated = re.search("__create_fn__|__annotate__", inner.__code__.co_qualname)
                is_written = not generated and self.is_users(inner.__module__ or "__main__")
            else:
                is_written = not choices and (callable(item) or not name.startswith("__"))
            if is_written:
                yield name, item

    def parts_of_function(self, function: types.FunctionType) -> Iterator[Any]:
        code, known = function.__code__, function.__globals__
        steps = inspection.instructions(code)
        self.names.update(self.names_in(code))
        uses = inspection.module_uses(function)
        self.accessors.update(use.rpartition(".")[2] for use in uses if use.startswith("fastduel."))
        self.unseeded |= any(map(_UNSEEDED.match, uses))
        self.unseeded |= "default_rng()" in (inspection.source_lines(code, code.co_filename) or "")
        yield self.text_of(code)
        assigned = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        for name in self.globals_in(code):
            if name in known and not name.startswith("__"):
                value = known[name]
                yield self.code.as_first_seen((code, name), value) if name in assigned else value
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                yield cell.cell_contents
        for name in inspection.imported_names(function):
            with contextlib.suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(name.partition(".")[0])
                places = (spec.origin, *(spec.submodule_search_locations or ())) if spec else ()
                if not any(place and self.in_library(place) for place in places):
                    yield importlib.import_module(name)
        yield function.__defaults__, function.__kwdefaults__, tuple(vars(function).values())

    def text_of(self, code: types.CodeType) -> Any:
        """Return the code's text, or its bytecode if it has no text."""
        read = inspection.lambda_text if code.co_name == "<lambda>" else inspection.source_lines
        return read(code, code.co_filename) or bytecode(code)

    def names_in(self, code: types.CodeType) -> list[str]:
        """Return the names and strings in the code, since `getattr` makes a name of a string."""
        blocks = inspection.code_blocks(code)
        items = (item for block in blocks for item in (*block.co_names, *block.co_consts))
        return [*code.co_freevars, *(item for item in items if isinstance(item, str))]

    def globals_in(self, code: types.CodeType) -> Iterable[str]:
        """Return the global names in the order of the text, which no compiler changes."""
        steps = sorted(inspection.instructions(code), key=inspection.start_of)
        uses = ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME")
        return dict.fromkeys(step.argval for step in steps if step.opname in uses)

    def parts_of_object(self, value: Any) -> Iterable[Any]:
        self.unseeded |= isinstance(getattr(value, "__self__", value), _GENERATORS)
        if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType | np.ufunc):
            self.names.add(value.__name__)
            if str(getattr(value, "__module__", "")).startswith("fastduel."):
                self.accessors.add(value.__name__)
            return [value.__name__]  # a library's
        if isinstance(value, property):
            return value.fget, value.fset
        if hasattr(value, "kwds") and hasattr(value, "dist"):  # a frozen SciPy distribution
            return value.dist.name, value.args, value.kwds
        if isinstance(value, os.PathLike):
            return [os.path.basename(value)]
        if hasattr(value, "__array__"):
            return [self.code.as_first_seen(id(value), value).__array__()]
        kind = type(value)
        is_data = kind is types.SimpleNamespace or kind.__module__.startswith(_OUR_DATA)
        if is_data or self.is_users(kind.__module__):
            slots = tuple(getattr(value, name, None) for name in getattr(value, "__slots__", ()))
            return kind, getattr(value, "__dict__", None), slots
        if callable(value) or hasattr(value, "__get__"):
            return [getattr(value, name, None) for name in (*_WRAPPED, "fget", "fset")]
        return ()


def bytecode(code: types.CodeType) -> tuple[Any, ...]:
    return tuple((one.co_code, one.co_consts, one.co_names) for one in inspection.code_blocks(code))
