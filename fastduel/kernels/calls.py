"""Prepared calls: a kernel calls a function that was compiled apart, with arguments set earlier.

The loop is therefore compiled and cached once for each policy, whatever the world and the metrics.
A call costs a few nanoseconds. Its arguments lie in an array of words, as `flatten` writes them.
"""

import functools
import itertools
import threading
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable
from numba.np.arrayobj import populate_array

from fastduel.kernels.jit import JIT_ENABLED, build, flatten, inlined
from fastduel.support.arrays import Ints, buffer

# A handle holds the code's address, the arguments' address, and whether the call is under way.
HANDLE = 3
_CODE, _ARGUMENTS, _RUNNING = range(HANDLE)
_WORD = ir.IntType(64)
_AS_PYTHON: weakref.WeakValueDictionary[int, Callable[[], float]] = weakref.WeakValueDictionary()
_COMPILED: dict[Any, tuple[int, Any]] = {}
_TYPES: dict[Any, object] = {}  # a token for each type, which is quick to hash
_LOCK = threading.Lock()


def new_handles(*shape: int) -> Ints:
    return buffer((*shape, HANDLE), np.int64)


class Calls:
    """This prepares calls, and keeps their arguments alive."""

    def __init__(self) -> None:
        self._prepared: list[tuple[Ints, str | None, Any]] = []
        self._unlinked: list[tuple[Any, ...]] = []
        self._flat: dict[int, tuple[object, list[int]]] = {}  # many calls share an argument

    def prepare(
        self, handle: Ints, function: Callable[..., float], *args: Any, owner: str | None = None
    ) -> None:
        """Make `call(handle)` run the `inlined` `function(*args)`. `owner` names a user's code."""
        for arg in args:
            if id(arg) not in self._flat:
                own: list[int] = []
                self._flat[id(arg)] = _TYPES.setdefault(flatten(arg, own), object()), own
        key = function, *(self._flat[id(arg)][0] for arg in args)
        words = [word for arg in args for word in self._flat[id(arg)][1]]
        memory, as_python = np.array(words, np.int64), functools.partial(function, *args)
        handle[_ARGUMENTS], _AS_PYTHON[memory.ctypes.data] = memory.ctypes.data, as_python
        self._prepared.append((handle, owner, (memory, as_python)))
        self._unlinked.append((handle, key, args, owner))

    def link(self) -> None:
        """Compile what is new. It must come before any call."""
        while JIT_ENABLED and self._unlinked:
            handle, key, args, owner = self._unlinked.pop()
            if key not in _COMPILED:
                with _LOCK:
                    _COMPILED[key] = _COMPILED.get(key) or _compile(key[0], args, owner is None)
            handle[_CODE] = _COMPILED[key][0]

    def culprit(self) -> str | None:
        """Return the owner of the call that an error broke off, if there is one."""
        found = None
        for handle, owner, _ in self._prepared:
            if handle[_RUNNING]:
                found, handle[_RUNNING] = owner, 0
        return found


def _compile(
    function: Callable[..., float], args: tuple[Any, ...], cached: bool
) -> tuple[int, Any]:
    def entry(words: Any) -> float:
        return target(*_unflatten(words))  # type: ignore[name-defined]  # noqa: F821

    signature = (types.CPointer(numba.typeof(args)),)
    bound = FunctionType(entry.__code__, {**globals(), "target": function})
    dispatcher = build(bound, function.__name__, signature, cached, returns=types.float64)
    (result,) = dispatcher.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name), dispatcher


@intrinsic
def _unflatten(typing_context: Any, pointer: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, places = builder.bitcast(args[0], _WORD.as_pointer()), itertools.count()

        def word() -> Any:
            loaded = builder.load(builder.gep(words, [_WORD(next(places))]))
            # So that the compiler may read it where it is used, or not at all.
            loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
            return loaded

        def read(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(item) for item in kind])
            if isinstance(kind, types.Float):
                double = builder.bitcast(word(), ir.DoubleType())
                return context.cast(builder, double, types.float64, kind)
            if not isinstance(kind, types.Array):
                return context.cast(builder, word(), types.int64, kind)
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(word(), array.data.type)
            shape = [word() for _ in range(kind.ndim)]
            size = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
            strides = list(itertools.accumulate(reversed(shape[1:]), builder.mul, initial=size))
            populate_array(array, data, shape, strides[::-1][: kind.ndim], size, meminfo=None)
            return array._getvalue()

        return read(pointer.dtype)

    return pointer.dtype(pointer), emit


def _jump(code: int, arguments: int) -> float:
    return float(_AS_PYTHON[arguments]())


type_callable(_jump)(lambda context: lambda code, arguments: types.float64)


@lower_builtin(_jump, types.int64, types.int64)
def _emit_jump(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    convention, takes = context.call_conv, [types.voidptr]
    kind = convention.get_function_type(types.float64, takes).as_pointer()
    code, pointer = builder.inttoptr(args[0], kind), builder.inttoptr(args[1], cgutils.voidptr_t)
    status, result = convention.call_function(builder, code, types.float64, takes, [pointer])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@inlined
def call(handle: Ints) -> float:
    handle[_RUNNING] = 1
    result = _jump(handle[_CODE], handle[_ARGUMENTS])
    handle[_RUNNING] = 0
    return result
