"""Prepared calls: a kernel calls a function that was compiled apart, with arguments set earlier.

The loop is therefore compiled and cached once for each policy, whatever the world and the metrics,
and one refit or one loop serves many rules. A call costs a few nanoseconds.
"""

import functools
import threading
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from fastduel.kernels.jit import JIT_ENABLED, build, inlined
from fastduel.kernels.states import WORD, Handle, Key, flatten, key_of, numba_type, read_value
from fastduel.support.arrays import Ints, buffer

# A handle holds the code's address, the arguments' address, and whether the call is under way.
HANDLE = 3
_CODE, _ARGUMENTS, _RUNNING = range(HANDLE)
_AS_PYTHON: weakref.WeakValueDictionary[int, Callable[..., Any]] = weakref.WeakValueDictionary()
_COMPILED: dict[Any, tuple[int, Any]] = {}
_TOKENS: dict[Key, object] = {}  # one for each type, which is quicker to hash
_LOCK = threading.Lock()


def new_handles(*shape: int) -> Ints:
    return buffer((*shape, HANDLE), np.int64)


class Calls:
    """This prepares calls, and keeps their arguments alive."""

    def __init__(self, as_python: bool = False) -> None:
        """Calls are never compiled if the kernel that makes them runs `as_python`."""
        self._is_compiled = JIT_ENABLED and not as_python
        self._prepared: list[tuple[Ints, str | None, Any]] = []
        self._unlinked: list[tuple[Any, ...]] = []
        self._flat: dict[int, tuple[object, list[int]]] = {}  # many calls share an argument

    def prepare(
        self,
        handle: Ints,
        function: Callable[..., float | None],
        *args: Any,
        then: tuple[Any, ...] = (),
        owner: str | None = None,
    ) -> None:
        """Make `call(handle, *more)` run the `inlined` `function(*args, *more)`.

        The call gives 0 for None. Nothing checks that `more` has the types of `then`. `owner`
        names a user's code.
        """
        words: list[int] = []
        if self._is_compiled:
            flat = [self._flattened(arg) for arg in args]
            words = [word for _, own in flat for word in own]
            key = function, key_of(then), *(token for token, _ in flat)
            self._unlinked.append((handle, key, args, owner))
        memory, as_python = np.array([*words, 0], np.int64), functools.partial(function, *args)
        handle[_ARGUMENTS], _AS_PYTHON[memory.ctypes.data] = memory.ctypes.data, as_python
        self._prepared.append((handle, owner, (memory, as_python)))

    def _flattened(self, value: Any) -> tuple[object, list[int]]:
        if id(value) not in self._flat:
            words: list[int] = []
            self._flat[id(value)] = _TOKENS.setdefault(flatten(value, words), object()), words
        return self._flat[id(value)]

    def link(self) -> None:
        """Compile what is new. It must come before any call."""
        while self._unlinked:
            handle, key, args, owner = self._unlinked[-1]
            if key not in _COMPILED:
                with _LOCK:
                    if key not in _COMPILED:
                        _COMPILED[key] = _compile(key[0], key_of(args), key[1], owner is None)
            handle[_CODE] = _COMPILED[key][0]
            self._unlinked.pop()

    def culprit(self) -> str | None:
        """Return the owner of the call that an error broke off, if there is one."""
        found = None
        for handle, owner, _ in self._prepared:
            if handle[_RUNNING]:
                found, handle[_RUNNING] = owner, 0
        return found


def prepared(
    function: Callable[..., float | None],
    *args: Any,
    then: tuple[Any, ...] = (),
    owner: str | None = None,
) -> Ints:
    """Return a handle for a state to hold. It is linked before a kernel runs on that state."""
    calls, words = Calls(), new_handles()
    calls.prepare(words, function, *args, then=then, owner=owner)
    handle = words.view(Handle)
    handle.link, handle.args = calls.link, args
    return handle


def _compile(function: Callable[..., float], args: Key, then: Key, cached: bool) -> tuple[int, Any]:
    def entry(words: Any, more: Any) -> float:
        result = target(*_unflatten(words), *more)  # type: ignore[name-defined]  # noqa: F821
        return _as_result(result)

    signature = types.CPointer(numba_type(args)), numba_type(then)
    bound = FunctionType(entry.__code__, {**globals(), "target": function})
    dispatcher = build(bound, function.__name__, signature, cached, returns=types.float64)
    (result,) = dispatcher.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name), dispatcher


@inlined
def _as_result(value: float | None) -> float:
    if value is None:
        return 0.0
    return 1.0 * value


@intrinsic
def _unflatten(typing_context: Any, pointer: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = builder.bitcast(args[0], WORD.as_pointer())
        return read_value(context, builder, pointer.dtype, words, 0)

    return pointer.dtype(pointer), emit


def _jump(code: int, arguments: int, more: tuple[Any, ...]) -> float:
    return _as_result(_AS_PYTHON[arguments](*more))


type_callable(_jump)(lambda context: lambda code, arguments, more: types.float64)


@lower_builtin(_jump, types.int64, types.int64, types.BaseTuple)
def _emit_jump(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    convention, takes = context.call_conv, [types.voidptr, signature.args[2]]
    kind = convention.get_function_type(types.float64, takes).as_pointer()
    code, words = builder.inttoptr(args[0], kind), builder.inttoptr(args[1], cgutils.voidptr_t)
    status, result = convention.call_function(builder, code, types.float64, takes, [words, args[2]])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@inlined
def call(handle: Ints, *more: Any) -> float:
    handle[_RUNNING] = 1
    result = _jump(handle[_CODE], handle[_ARGUMENTS], more)
    handle[_RUNNING] = 0
    return result
