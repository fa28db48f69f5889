"""The hash of users' code that release 0.1.0 stored. It must not change."""

import contextlib
import hashlib
import inspect
import types
from typing import Any

import numpy as np


def first_hash(roots: tuple[Any, ...]) -> str:
    """Of the source of these, with the same-module helpers and constants that they name so far."""
    digest, seen = hashlib.sha256(), {}
    modules = {getattr(getattr(root, "py_func", root), "__module__", None) for root in roots}

    def visit(value: Any) -> None:
        value = getattr(value, "py_func", value)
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
                visit(
                    [item for key, item in vars(value).items() if callable(item) or key[:2] != "__"]
                )
            elif isinstance(value, types.FunctionType) and value.__module__ in modules:
                visit_function(value)

    def visit_function(function: types.FunctionType) -> None:
        try:
            digest.update(inspect.getsource(function).encode())
        except (OSError, TypeError):
            digest.update(function.__code__.co_code)
            visit(function.__code__.co_consts)
        names = (name for block in code_blocks(function.__code__) for name in block.co_names)
        visit(tuple(function.__globals__.get(name) for name in names))
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                visit(cell.cell_contents)

    visit(roots)
    return digest.hexdigest()


def code_blocks(code: types.CodeType) -> list[types.CodeType]:
    inner = [const for const in code.co_consts if isinstance(const, types.CodeType)]
    return [code, *(block for child in inner for block in code_blocks(child))]
