"""Your own rules, estimators and policy classes. docs/plugins.md shows how."""

import re
import sys
import traceback
import types
from collections.abc import Callable
from functools import partial
from typing import Any

from fastduel.kernels import random
from fastduel.kernels.jit import Function, inlined
from fastduel.kernels.random import Stream, normal, uniform
from fastduel.policies.catalogue import ESTIMATORS, POLICIES, Recipe
from fastduel.policies.rule import Rule
from fastduel.policies.user.accessors import (
    preference,
    radius,
    reliability,
    set_pair,
    set_reliability,
    votes,
    wins,
)
from fastduel.policies.user.compiled import user_estimator, user_rule
from fastduel.policies.user.python_class import python_rule
from fastduel.policies.user.source import following_edits
from fastduel.support.checks import InputError, flag, one_of, shown
from fastduel.support.files import PathLike, as_path

__all__ = [
    "beta",
    "estimator",
    "integer",
    "load",
    "normal",
    "policy_class",
    "preference",
    "radius",
    "reliability",
    "rule",
    "set_pair",
    "set_reliability",
    "uniform",
    "votes",
    "wins",
]

# The names of release 0.1.0. A user's name takes the place of any later built-in one.
_TAKEN = re.compile(
    "ucb|bs-(k|un)(-pooled)?|bs-ts|(rucb|rcs|dts)(-b)?|mbtw|rmed1|uniform|borda-ucb|thompson|"
    "pooled|known|unknown|scores"
)


@inlined
def integer(rng: Stream, count: int) -> int:
    """A random integer in [0, count)."""
    return random.below(rng, count)


@inlined
def beta(rng: Stream, a: float, b: float) -> float:
    """A Beta(a, b) draw."""
    if not (0.0 < a < 1e300 and 0.0 < b < 1e300):
        raise ValueError("beta needs positive, finite shapes")
    return random.beta(rng, a, b) if a >= 1.0 and b >= 1.0 else random.any_beta(rng, a, b)


def _check_name(name: Any) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[\w.+-]+", name):
        raise InputError(f"give a name of letters, digits and dashes first, not {shown(name)}")
    if _TAKEN.fullmatch(name):
        raise InputError(f"{name!r} is built in; choose another name")


def _add_policy(name: str, rule: Callable[[], Rule], estimator: str, definition: Any) -> None:
    about = (definition.__doc__ or "your own").strip().split("\n")[0]
    POLICIES[name] = Recipe(name, estimator, about, user_rule=rule)


def rule(
    name: str,
    *,
    estimator: str = "pooled",
    start: Callable[..., Any] | None = None,
    observe: Callable[..., None] | None = None,
    recommend: Callable[..., None] | None = None,
) -> Callable[[Function], Function]:
    """Register `select(estimates, state, evaluator, t, rng) -> (first, second)` as a policy.

    Parameters
    ----------
    estimator
        Its default estimator; "name:estimator=known" picks another.
    start
        `start(arms, evaluators, option=default, ...)` gives the state at the start of each run:
        an array, or a tuple of arrays and numbers. It is plain Python.
    observe
        `observe(estimates, state, evaluator, first, second, outcome)` hears each vote.
    recommend
        `recommend(estimates, state, merit)` fills `merit`; the arm with the most is recommended.
    """
    _check_name(name)
    one_of("estimator", estimator, ESTIMATORS)

    def register(select: Function) -> Function:
        code = select, start, observe, recommend
        _add_policy(
            name, following_edits(partial(user_rule, name, *code), *code), estimator, select
        )
        return select

    return register


def estimator(
    name: str, *, start: Callable[..., Any] | None = None, one_pair: bool = False
) -> Callable[[Function], Function]:
    """Register `update(estimates, state, evaluator, first, second, outcome)` as an estimator.

    It publishes with `set_pair` and `set_reliability`. `one_pair=True` promises that a vote changes
    only its own pair, which lets rules do less work. `start` is as for `rule`.
    """
    _check_name(name)

    def register(update: Function) -> Function:
        code = update, start, flag("one_pair", one_pair)
        ESTIMATORS[name] = following_edits(partial(user_estimator, name, *code), *code)
        return update

    return register


def policy_class(name: str) -> Callable[[type], type]:
    """Register a plain class, `cls(arms, evaluators, rng)`, with `select` and `observe`."""
    _check_name(name)

    def register(cls: type) -> type:
        _add_policy(name, python_rule(name, cls), "pooled", cls)
        return cls

    return register


def load(path: PathLike) -> None:
    """Run a Python file of yours, so that what it registers can be used. `--plugin` calls this."""
    file = as_path(path)
    source = file.read_bytes()
    module = types.ModuleType(f"fastduel_plugin_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if (folder := str(file.resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)  # as `python FILE` does
    try:
        # Not an import, which would leave bytecode beside the file.
        exec(compile(source, str(file), "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{file}, line {line}: {kind}{error}") from error
