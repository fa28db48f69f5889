"""How Python functions become machine code.

`inlined` marks a piece of a kernel, `method` a piece that depends on the type of a state, and
`Kernel` an entry point that Python calls. Pieces stay Python functions, so the same code runs with
the JIT off.
"""

import contextlib
import functools
import gc
import logging
import os
import struct
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core import event
from numba.extending import overload

from fastduel.kernels import cache

Function = TypeVar("Function", bound=Callable[..., Any])

JIT_ENABLED = not numba.config.DISABLE_JIT
COMPILE_LOG = logging.getLogger("fastduel.compile")
COMPILING = "Compiling %s; this takes a few seconds."

# Without reference counting (the private `_nrt`), passing a state costs nothing and a kernel
# cannot allocate. NumPy's error model drops the check before each division.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED, _ENTRY = {**_OPTIONS, "forceinline": True}, {**_OPTIONS, "nogil": True}
# Our pipelines subclass Numba's compiler, so they are used only where the tests have passed.
_TESTED_NUMBA = {(0, minor) for minor in range(61, 69)}
OWN_PIPELINES = numba.version_info.short in _TESTED_NUMBA and not os.getenv("FASTDUEL_PLAIN_NUMBA")
if OWN_PIPELINES:
    from fastduel.kernels.pipelines import KernelCompiler, PieceCompiler

    _INLINED["pipeline_class"], _ENTRY["pipeline_class"] = PieceCompiler, KernelCompiler
_IMPLEMENTATIONS: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}
_STATE_CLASSES: set[type] = set()
_CACHE_LOCK = threading.Lock()  # `enable_cache` may change a setting of Numba's for a moment


def inlined(function: Function) -> Function:
    """Let kernels call `function`, at no cost."""
    overload(function, jit_options=_INLINED, strict=False)(lambda *args: function)
    return function


def method(declaration: Function) -> Function:
    """Declare an operation whose code depends on the class of its first argument.

    Numba picks the code while compiling. Unlike passing functions around, this can be cached.
    The declaration's own body serves a class that implements nothing else.
    """
    by_class: dict[type, Callable[..., Any]] = {}

    @functools.wraps(declaration)
    def dispatch(state: Any, *args: Any) -> Any:
        return by_class.get(type(state), declaration)(state, *args)

    overload(dispatch, jit_options=_INLINED, strict=False)(
        lambda state, *args: by_class.get(state.instance_class, declaration)
    )
    _IMPLEMENTATIONS[dispatch] = by_class
    return cast(Function, dispatch)


def implements(operation: Callable[..., Any], *classes: type) -> Callable[[Function], Function]:
    """Give the code of a `method` for states of these NamedTuple classes."""

    def register(function: Function) -> Function:
        _STATE_CLASSES.update(classes)
        _IMPLEMENTATIONS[operation].update(dict.fromkeys(classes, function))
        return function

    return register


def is_implemented(operation: Callable[..., Any]) -> Callable[[Any], bool]:
    """Return a test of whether a state has its own code for a `method`. Kernels can call it."""
    by_class = _IMPLEMENTATIONS[operation]

    def check(state: Any) -> bool:
        return type(state) in by_class

    def constant(state: Any) -> Callable[[Any], bool]:
        return (lambda state: True) if state.instance_class in by_class else (lambda state: False)

    overload(check, jit_options=_INLINED, strict=False)(constant)
    return check


def user_jit(function: Function) -> Function:
    """Compile a user's function: it may allocate, its indices are checked, and it is not cached."""
    options = {**_OPTIONS, "_nrt": True, "boundscheck": True, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


class PythonObject:
    """This holds any value. A kernel whose state has one runs as Python."""

    value: Any = None


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run kernel code as Python, where integers must wrap and x/0 be infinite without warnings."""
    return np.errstate(all="ignore")(function)


def cpu_target() -> str:
    """Name the processor that code is compiled for. Results are bit-identical on one target."""
    return str(numba.config.CPU_NAME or binding.get_host_cpu_name())


_TARGET = cpu_target(), OWN_PIPELINES, numba.__version__, sys.version


def _state_classes(value: Any) -> list[type]:
    if isinstance(value, PythonObject):
        return [PythonObject]
    if not isinstance(value, tuple):
        return []
    return [type(value), *(found for field in value for found in _state_classes(field))]


class _Announcer(event.Listener):
    """This logs the first compilation that it sees. Loading from the cache is not one."""

    def __init__(self, what: str | None) -> None:
        self.what = what

    def on_start(self, _: Any) -> None:
        if self.what:
            COMPILE_LOG.info(COMPILING, self.what)
        self.what = None

    def on_end(self, _: Any) -> None:
        pass


class Kernel:
    """A compiled entry point that releases the GIL.

    Each mix of state classes has a dispatcher and cache files of its own, because processes that
    add signatures to one Numba cache index at the same time can overwrite each other's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._dispatchers: dict[Any, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, *args: Any, what: str | None = None) -> Any:
        """Run the kernel. If that needs compiling first, the log names `what`."""
        return self._dispatcher(args, what)(*args)

    def compile(self, *args: Any) -> Callable[..., Any]:
        """Return the machine code for these arguments. It checks no types, so pass it no others."""
        dispatcher = self._dispatcher(args, None)
        compiled = list(getattr(dispatcher, "overloads", {}).values())
        return compiled[0].entry_point if compiled else dispatcher

    def name_for(self, args: tuple[Any, ...]) -> str:
        """Name it by its states' classes, so that its cache is found without other arguments."""
        names = sorted({cls.__name__ for cls in _state_classes(args) if cls in _STATE_CLASSES})
        return "_".join([self.function.__name__, *names])

    def is_missing_from_cache(self, states: tuple[Any, ...]) -> bool:
        """Tell whether another process could usefully compile it for states of these classes."""
        if not JIT_ENABLED or not (folder := cache.writable_folder(self.function)):
            return False
        pattern = f"*.{_name_start(self.name_for(states))}*{cache.SOURCE_TAG}-*.nbc"
        is_cached = any(folder.glob(pattern)) or cache.read_only_files(self.function, pattern)
        return not is_cached and cache.sources_are_unchanged()

    def _dispatcher(self, args: tuple[Any, ...], what: str | None) -> Any:
        classes = tuple(_state_classes(args)[1:])
        if not JIT_ENABLED or PythonObject in classes:
            return interpreted(self.function)
        # A user's state may hold an int in one run and a float in the next.
        is_users = any(hasattr(state, "holds_user_code") for state in classes)
        key = flatten(args, []) if is_users else classes
        with self._lock:
            if key not in self._dispatchers:
                signature = tuple(numba.typeof(arg) for arg in args)
                name = self.name_for(args)
                self._dispatchers[key] = build(self.function, name, signature, not is_users, what)
            return self._dispatchers[key]


def _name_start(name: str) -> str:
    return cache.short_hash((name, _TARGET), 6)


def flatten(value: Any, words: list[int]) -> Any:
    """Append a value's numbers, and its arrays' addresses and shapes. Return its type's key."""
    if isinstance(value, tuple):
        return type(value), *[flatten(item, words) for item in value]
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        words += value.ctypes.data, *value.shape
        return value.dtype, value.ndim
    if isinstance(value, float | np.floating):
        words += struct.unpack("q", struct.pack("d", value))
    else:
        words += struct.unpack("q", struct.pack("Q", int(value) % 2**64))
    return type(value)


def build(
    function: Any,
    name: str,
    signature: tuple[Any, ...],
    cached: bool,
    what: str | None = None,
    returns: Any = None,
) -> Any:
    """Compile a dispatcher for this one signature, with cache files of its own."""
    # The files' names are short hashes, since Windows allows only 260 characters in a path.
    name = _name_start(name) + cache.short_hash((name, signature, _TARGET), 8) + cache.SOURCE_TAG
    twin = types.FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = name
    options = {**_ENTRY, "no_cpython_wrapper": returns is not None}
    dispatcher = numba.njit(**options)(twin)
    wanted = returns(*signature) if returns else signature
    if cached and cache.sources_are_unchanged():
        with _CACHE_LOCK:
            cache.enable_cache(dispatcher)
    folder = dispatcher.stats.cache_path
    with event.install_listener("numba:compile", _Announcer(what)), _collector_paused():
        try:
            dispatcher.compile(wanted)
        except Exception:
            if folder and not dispatcher.stats.cache_misses:  # the cached entry is damaged
                is_gone = cache.remove_cached(folder, lambda file: name in file)
                can_cache = is_gone and cache.writable_folder(twin) is not None
                dispatcher = numba.njit(cache=can_cache, **options)(twin)
                dispatcher.compile(wanted)
            elif not dispatcher.overloads:  # a full disk need only cost the cache
                raise
    dispatcher.disable_compile()
    if folder and dispatcher.stats.cache_misses:
        cache.remove_cached(folder, lambda file: cache.SOURCE_TAG not in file)
    return dispatcher


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, which would take a tenth of the compiler's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
