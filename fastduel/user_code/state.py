"""A user's options, and the state that their `start` gives."""

import collections
import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.filling import copy_into
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import python_generator
from fastduel.support.arrays import Ints, buffer
from fastduel.support.checks import InputError, flag, number, shown
from fastduel.support.settings import Check, Setting, real_number
from fastduel.support.sizes import Sizes, horizon_for
from fastduel.user_code.function import blaming

_SUPPLIED = ("horizon", "dimension", "rng")
_serial = itertools.count()


class Backup(NamedTuple):
    """All of a user's arrays are views of `words`, so one copy resets them."""

    words: Ints
    initial: Ints


@inlined
def restore(backup: Backup) -> None:
    copy_into(backup.words, backup.initial)


def packed(owner: str, state: Any) -> tuple[Any, Backup]:
    """Copy a user's state into one block of memory, and return it with a backup of that block."""
    items = state if isinstance(state, tuple) else (state,)
    for item in items:
        if np.asarray(item).dtype.kind not in "biuf" or isinstance(item, list | tuple):
            raise InputError(
                f"{owner}: start must return a NumPy array of numbers, or a tuple of such arrays "
                f"and numbers, not {shown(item)}"
            )
    words = buffer(sum(np.asarray(item).nbytes // 8 + 1 for item in items), np.int64)
    views, offset = [], 0
    for item in items:
        view = item
        if isinstance(item, np.ndarray):
            view = np.ndarray(item.shape, item.dtype, words, 8 * offset)
            view[...] = item
            offset += item.nbytes // 8 + 1
        views.append(view)
    whole = getattr(state, "_make", tuple)(views) if isinstance(state, tuple) else views[0]
    return whole, Backup(words, words.copy())


def _whole_if_it_is(name: str, value: Any) -> int | float:
    return int(value) if number(name, value, -1e12).is_integer() else float(value)


_CHECKS: dict[type, Check] = {
    bool: flag,
    int: _whole_if_it_is,
    float: real_number(-1e12),
    str: lambda name, value: str(value),
}


def own_options(owner: str, parameters: Iterable[inspect.Parameter]) -> tuple[Setting, ...]:
    """Turn a user's keywords into settings. Each takes values of its default's kind."""
    options = []
    for parameter in parameters:
        name, default = parameter.name, parameter.default
        if name in ("estimator", "label"):
            raise InputError(f"{owner}: the option {name!r} is one of fastduel's; rename it")
        if type(default) not in _CHECKS:
            raise InputError(f"{owner}: give the option {name!r} a number as its default")
        options.append(Setting(name, default, _CHECKS[type(default)], f"of {owner}", is_users=True))
    return tuple(options)


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def state_class(*fields: str) -> Any:
    """Make a NamedTuple with a fresh name, since Numba tells such classes apart by name."""
    return collections.namedtuple(f"UserState{next(_serial)}", fields)


class Starter:
    """A user's `start(arms, evaluators, ...)`. It may ask for those in `_SUPPLIED` too."""

    def __init__(self, owner: str, start: Any, purpose: int) -> None:
        self._owner, self._purpose = owner, purpose
        self._start = start or (lambda arms, evaluators: np.zeros(0))
        if not callable(self._start) or len(parameters := parameters_of(self._start)) < 2:
            raise InputError(f"{owner}: start must be a function of (arms, evaluators)")
        self.wants = {
            p.name for p in parameters[2:] if p.name in _SUPPLIED and p.default is p.empty
        }
        self.options = own_options(owner, (p for p in parameters[2:] if p.name not in self.wants))

    def __call__(self, sizes: Sizes, options: Mapping[str, Any]) -> tuple[Any, Backup]:
        given = {option.name: options[option.name] for option in self.options}
        if "horizon" in self.wants:
            given["horizon"] = horizon_for(sizes, options)
        if "dimension" in self.wants:
            given["dimension"] = sizes.dimension
        if "rng" in self.wants:
            given["rng"] = python_generator(sizes.seed, sizes.replicate, self._purpose)
        with blaming(lambda: f"the start of {self._owner}"):
            state = self._start(sizes.arms, sizes.evaluators, **given)
        return packed(self._owner, state)
