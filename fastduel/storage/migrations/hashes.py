"""Users' code, hashed as releases 0.1.0 and 0.2.0 hashed it. These hashes must not change."""

import contextlib
import hashlib
import inspect
import site
import sysconfig
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastduel.user_code.hashing import Hasher, UserCode, bytecode
from fastduel.user_code.inspection import code_blocks, instructions, source_lines


def first_hashes(code: UserCode) -> Iterator[str]:
    """Yield each hash that 0.1.0 may have given the code.

    That release saw only the globals that were defined before the code was registered. So the
    hash is taken again and again, each time without the last global that it used.
    """
    hidden: set[str] = set()
    while True:
        found, used = _first_hash(code, hidden)
        yield found
        if not used:
            return
        hidden.add(max(used)[1])


def _first_hash(code: UserCode, hidden: set[str]) -> tuple[str, list[tuple[int, str]]]:
    """Return the hash, and the place and name of each global that it covers."""
    digest, seen, used = hashlib.sha256(), {}, []
    modules = {getattr(getattr(root, "py_func", root), "__module__", None) for root in code.roots}

    def visit(value: Any) -> None:
        value = getattr(value, "py_func", value)
        if isinstance(value, list | dict | np.ndarray):
            value = code.as_first_seen(id(value), value)
        if isinstance(value, np.ndarray):
            digest.update(value.tobytes())
        elif isinstance(value, bool | int | float | str | np.generic):
            digest.update(repr(value).encode())
        elif isinstance(value, property | staticmethod | classmethod):
            visit(value.fget if isinstance(value, property) else value.__func__)
        elif id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, tuple | list | dict):
                for item in value.items() if isinstance(value, dict) else value:
                    visit(item)
            elif isinstance(value, type) and value.__module__ in modules:
                visit(value.__bases__)
                visit(tuple(item for _, item in _all_members(value)))
            elif isinstance(value, types.FunctionType) and value.__module__ in modules:
                visit_function(value)

    def visit_function(function: types.FunctionType) -> None:
        try:
            digest.update(inspect.getsource(function).encode())
        except (OSError, TypeError):
            digest.update(function.__code__.co_code)
            visit(function.__code__.co_consts)
        for name in _all_names(function.__code__):
            if name in function.__globals__ and name not in hidden:
                used.append((list(function.__globals__).index(name), name))
                visit(function.__globals__[name])
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                visit(cell.cell_contents)

    visit(code.roots)
    return digest.hexdigest(), used


def _all_members(cls: type) -> Iterator[tuple[str, Any]]:
    return ((name, item) for name, item in vars(cls).items() if callable(item) or name[:2] != "__")


def _all_names(code: types.CodeType) -> list[str]:
    return [name for block in code_blocks(code) for name in block.co_names]


class SecondHasher(Hasher):
    """The hash of 0.2.0, which also covers what depends on the version of Python."""

    members_of = staticmethod(_all_members)
    globals_in = staticmethod(_all_names)

    @staticmethod
    def in_library(file: str) -> bool:  # type: ignore[override]
        folders = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
        return file.startswith(folders)

    def text_of(self, code: types.CodeType) -> Any:
        text = source_lines(code, code.co_filename) or bytecode(code)
        last = instructions(code)[-1].positions
        return (text, last.col_offset) if last and code.co_name == "<lambda>" else text

    def names_in(self, code: types.CodeType) -> list[str]:
        return [step.argval for step in instructions(code) if isinstance(step.argval, str)]

    def parts_of_object(self, value: Any) -> Iterable[Any]:
        if isinstance(value, property):
            return getattr(value, "__name__", None), value.fget, value.fset
        return super().parts_of_object(value)
