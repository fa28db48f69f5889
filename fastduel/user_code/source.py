"""Identifying a user's code, so that results of two versions of it are never mixed."""

import contextlib
import copy
import dis
import functools
import hashlib
import importlib.util
import inspect
import linecache
import os
import random
import re
import site
import sys
import sysconfig
import types
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastduel.support.checks import InputError
from fastduel.user_code.first_hash import code_blocks, first_hash

Declaration = TypeVar("Declaration")
_CONSTANT = bool | int | float | complex | str | bytes | range | np.generic
_OURS = ("fastduel.problems", "fastduel.fitting.api")  # whose objects are data
# Where wrappers, such as a property or a partial, keep what they wrap.
_WRAPPED = (
    "__wrapped__",
    "__func__",
    "__self__",
    "__name__",
    "func",
    "args",
    "keywords",
    "pyfunc",
    "fget",
    "fset",
)
_GENERATORS = np.random.RandomState, np.random.Generator, random.Random
_UNSEEDED = re.compile(r"(?<![\w.])(numpy\.)?random\.(?!default_rng|RandomState|seed\b)[a-z]")
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class SourceHash(NamedTuple):
    full: str
    released: str  # as 0.1.0 took it, which missed helpers in other files and further down
    names: frozenset[str]  # that the code uses
    unseeded: bool  # it draws from a generator that the seed does not reach


def following_edits(
    declare: Callable[[SourceHash], Declaration], *roots: Any
) -> Callable[[], Declaration]:
    """Gives `declare`'s result, made anew whenever the code that `roots` run has changed."""
    first_sight: dict[Any, Any] = {}
    released = first_hash(roots)
    latest = functools.lru_cache(1)(declare)

    def current() -> Declaration:
        found = _Hasher(roots, first_sight)
        return latest(
            SourceHash(found.digest.hexdigest(), released, frozenset(found.names), found.unseeded)
        )

    current()  # a mistake shows where the code is registered
    return current


@functools.cache
def _source_of(code: types.CodeType, file: str) -> str | None:
    """None if there is no source, or if the file was edited after this code was loaded."""
    try:
        text = inspect.getsource(code)
        if Path(file).is_file():
            whole_file = compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True)
            return text if code in code_blocks(whole_file) else None
    except (OSError, TypeError, SyntaxError):
        return None
    return text


class _Hasher:
    """SHA-256 of functions and classes, with the user's helpers and the data that they name.

    What a run may write to, such as a list or a counter, counts as it was at `first_sight`.
    """

    def __init__(self, roots: tuple[Any, ...], first_sight: dict[Any, Any]) -> None:
        self.first_sight, self.digest, self.unseeded = first_sight, hashlib.sha256(b"2"), False
        homes = (getattr(getattr(root, "py_func", root), "__module__", None) for root in roots)
        self.homes = {name.partition(".")[0] for name in homes if name} - {"fastduel"}
        self.seen: dict[Any, Any] = {}
        self.names: set[str] = set()
        self.modules: list[types.ModuleType] = []
        self.visit(roots)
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

    def is_users(self, name: str | None) -> bool:
        package, module = (name or "").partition(".")[0], sys.modules.get(name or "")
        place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        is_own_file = place and package != "fastduel" and not place.startswith(_LIBRARIES)
        return bool(is_own_file) or package in (*self.homes, "__main__")

    def at_first_sight(self, key: Any, value: Any) -> Any:
        return self.first_sight.setdefault(key, (value, copy.copy(value)))[1]

    def visit(self, value: Any) -> None:
        if isinstance(value, list | dict | set | np.ndarray):
            value = self.at_first_sight(id(value), value)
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
            return sorted(_Hasher((item,), self.first_sight).digest.hexdigest() for item in value)
        if isinstance(value, types.ModuleType):
            self.modules += [value] * self.is_users(value.__name__)
            return ()
        if isinstance(value, type) and self.is_users(value.__module__):
            return self.parts_of_class(value)
        # One that `exec` made, as in a doctest, may belong to no module.
        if isinstance(value, types.FunctionType) and self.is_users(value.__module__ or "__main__"):
            return self.parts_of_function(value)
        if hasattr(value, "py_func") and not value.__module__.startswith("fastduel."):
            return self.parts_of_function(value.py_func)  # compiled in, wherever it is installed
        return self.parts_of_object(value)

    def parts_of_class(self, cls: type) -> Iterator[Any]:
        methods = [getattr(item, "__func__", item) for item in vars(cls).values()]
        written = {
            step.argval
            for method in methods
            if isinstance(method, types.FunctionType)
            for step in _steps(method.__code__)
            if step.opname == "STORE_ATTR"
        }
        yield cls.__bases__
        for name, item in vars(cls).items():
            if callable(item) or name[:2] != "__":  # __module__ depends on how the file was loaded
                is_counter = name in written and isinstance(item, _CONSTANT)
                yield self.at_first_sight((cls, name), item) if is_counter else item

    def parts_of_function(self, function: types.FunctionType) -> Iterator[Any]:
        code, known, steps = function.__code__, function.__globals__, _steps(function.__code__)
        blocks, source = code_blocks(code), _source_of(code, code.co_filename)
        names = [name for block in blocks for name in block.co_names]
        self.names.update(names, (step.argval for step in steps if isinstance(step.argval, str)))
        self.unseeded |= bool(_UNSEEDED.search(" ".join(_attribute_chains(steps, function))))
        self.unseeded |= "default_rng()" in (source or "")
        yield source or tuple((block.co_code, block.co_consts, block.co_names) for block in blocks)
        if code.co_name == "<lambda>":  # its line may hold others
            yield steps[-1].positions and steps[-1].positions.col_offset
        written = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        for name in (name for name in names if name in known and not name.startswith("__")):
            yield self.at_first_sight((code, name), known[name]) if name in written else known[name]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                yield cell.cell_contents
        yield from _imported(steps, known.get("__package__"))
        yield function.__defaults__, function.__kwdefaults__, tuple(vars(function).values())

    def parts_of_object(self, value: Any) -> Iterable[Any]:
        self.unseeded |= isinstance(getattr(value, "__self__", value), _GENERATORS)
        if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType | np.ufunc):
            self.names.add(value.__name__)
            return [value.__name__]  # a library's
        if hasattr(value, "kwds") and hasattr(value, "dist"):  # a frozen SciPy distribution
            return value.dist.name, value.args, value.kwds
        if isinstance(value, os.PathLike):
            return [os.path.basename(value)]
        if hasattr(value, "__array__"):
            return [self.at_first_sight(id(value), value).__array__()]
        module = type(value).__module__
        if (
            self.is_users(module)
            or module.startswith(_OURS)
            or type(value) is types.SimpleNamespace
        ):
            slots = tuple(getattr(value, name, None) for name in getattr(value, "__slots__", ()))
            return type(value), getattr(value, "__dict__", None), slots
        is_code = callable(value) or hasattr(value, "__get__")
        return [getattr(value, name, None) for name in _WRAPPED if is_code]


def _steps(code: types.CodeType) -> list[dis.Instruction]:
    return [step for block in code_blocks(code) for step in dis.get_instructions(block)]


def _attribute_chains(steps: list[dis.Instruction], function: types.FunctionType) -> list[str]:
    """Such as "numpy.random.rand", for each use of a module."""
    chains = [""]
    for step in steps:
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chains[-1] += f".{step.argval}"
        else:
            value = function.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
            chains.append(value.__name__ if isinstance(value, types.ModuleType) else "_")
    return chains


def warn_if_unseeded(owner: str, source: SourceHash | None) -> None:
    if source and source.unseeded:
        warnings.warn(
            f"{owner} uses np.random or random, which the seed does not reach, so its runs will "
            f"not repeat. Draw from its argument rng.",
            stacklevel=2,
        )


def _imported(steps: list[dis.Instruction], package: str | None) -> Iterator[Any]:
    """The user's modules that imports inside a function would give."""
    parent = ""
    for step in (step for step in steps if step.opname in ("IMPORT_NAME", "IMPORT_FROM")):
        parent = step.argval if step.opname == "IMPORT_NAME" else parent
        name = parent if step.opname == "IMPORT_NAME" else f"{parent}.{step.argval}".lstrip(".")
        for full_name in (name, *[f"{package}.{name}".rstrip(".")] * bool(package)):
            with contextlib.suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(full_name.partition(".")[0])
                places = (spec.origin, *(spec.submodule_search_locations or ())) if spec else ()
                if not any(place and place.startswith(_LIBRARIES) for place in places):
                    yield importlib.import_module(full_name)


class MissingCodeError(InputError):
    def __str__(self) -> str:
        return (
            f"the code of {self.args[0]} is not loaded here, or has changed; import it, or start "
            f"Dask workers with --preload FILE"
        )
