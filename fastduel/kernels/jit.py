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
from fastduel.kernels.states import Flat, Key, is_state, key_of, link_handles, numba_type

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

    Each mix of argument types has a dispatcher and cache files of its own, because processes that
    add signatures to one Numba cache index at the same time can overwrite each other's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._compiled: dict[Key, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, *args: Any, what: str | None = None) -> Any:
        """Run the kernel. If that needs compiling first, the log names `what`."""
        return self.bound(*args, what=what)()

    def bound(
        self, *args: Any, then: tuple[Any, ...] = (), what: str | None = None
    ) -> Callable[..., Any]:
        """Return the compiled kernel with its first arguments fixed.

        It takes numbers and arrays like those in `then`. It checks no types, so pass it no others.
        """
        if not JIT_ENABLED or PythonObject in _state_classes(args):
            return functools.partial(interpreted(self.function), *args)
        flats = [Flat(arg) for arg in args]
        code = self._machine_code(args, (*(flat.key for flat in flats), *map(key_of, then)), what)
        link_handles(args)
        given = [flat.address if is_state(type(flat.value)) else flat.value for flat in flats]
        function = functools.partial(code, *given)
        vars(function)["flats"] = flats  # it reads their words
        return function

    def compile(self, *args: Any, what: str | None = None) -> None:
        """Compile it for such arguments, but not the functions that it calls by address."""
        if JIT_ENABLED and PythonObject not in _state_classes(args):
            self._machine_code(args, tuple(map(key_of, args)), what)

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

    def _machine_code(self, args: tuple[Any, ...], keys: tuple[Key, ...], what: str | None) -> Any:
        with self._lock:
            if keys not in self._compiled:
                signature = tuple(map(numba_type, keys))
                dispatcher = build(self.function, self.name_for(args), signature, True, what)
                self._compiled[keys] = dispatcher, dispatcher.overloads[signature].entry_point
            return self._compiled[keys][1]


def _name_start(name: str) -> str:
    return cache.short_hash((name, _TARGET), 6)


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
