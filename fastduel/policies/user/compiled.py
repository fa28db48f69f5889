"""Users' functions as rules and estimators of the compiled loop."""

import collections
import inspect
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numba
import numpy as np

from fastduel.estimators.estimates import (
    ALL_PAIRS,
    ONE_PAIR,
    PUBLISHED,
    Estimates,
    Estimator,
    Sizes,
    clear_estimates,
    count_vote,
    new_estimates,
    refit,
    reset_estimator,
)
from fastduel.kernels.jit import implements, inlined, user_jit
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, new_stream
from fastduel.policies.rule import (
    Menu,
    Rule,
    Vote,
    choose,
    nearest_on_menu,
    notice,
    rate_arms,
    reset_rule,
)
from fastduel.policies.user.function import UserFunction
from fastduel.policies.user.source import SourceHash
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.checks import InputError, flag, shown
from fastduel.support.settings import Check, Setting, real_number, whole_number
from fastduel.versions import FIRST_OPTIONS

_VOTE_PARAMETERS = ("estimates", "state", "evaluator", "first", "second", "outcome")
_RESERVED = ("estimator", "label", *FIRST_OPTIONS)
_serial = itertools.count()


class ArmError(InputError):
    def __init__(self, owner: str, first: Any, second: Any, arms: int) -> None:
        self.details = (owner, first, second, arms)
        super().__init__(
            f"{owner} chose the arms {shown(first)} and {shown(second)}; "
            f"return two whole numbers from 0 to {arms - 1}"
        )

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return ArmError, self.details


class Backup(NamedTuple):
    """All of a user's arrays are views of `words`, so one copy resets them."""

    words: Ints
    initial: Ints


@inlined
def _restore(backup: Backup) -> None:
    for index in range(backup.words.size):
        backup.words[index] = backup.initial[index]


def _packed(owner: str, state: Any) -> tuple[Any, Backup]:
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
    packed = getattr(state, "_make", tuple)(views) if isinstance(state, tuple) else views[0]
    return packed, Backup(words, words.copy())


def own_options(owner: str, function: Callable[..., Any], leading: int) -> tuple[Setting, ...]:
    """The parameters after the leading ones. Each takes values of its default's type."""
    checks: dict[type, Check] = {
        bool: flag,
        int: whole_number(-(10**12), 10**12),
        float: real_number(-1e12),
        str: lambda name, value: str(value),
    }
    options = []
    for parameter in list(inspect.signature(function).parameters.values())[leading:]:
        name, default = parameter.name, parameter.default
        if name in _RESERVED:
            raise InputError(f"{owner}: the option {name!r} is one of fastduel's; rename it")
        if type(default) not in checks:
            raise InputError(f"{owner}: give the option {name!r} a number as its default")
        options.append(Setting(name, default, checks[type(default)], f"an option of {owner}"))
    return tuple(options)


def _no_state(arms: int, evaluators: int) -> Floats:
    return np.zeros(0)


def _state_class(*fields: str) -> Any:
    # Numba tells NamedTuples apart by name, so a redefinition needs a new one.
    state = collections.namedtuple(f"UserState{next(_serial)}", fields)  # type: ignore[misc]
    state.holds_user_code = True  # type: ignore[attr-defined]
    return state


def _starter(
    owner: str, start: Any
) -> tuple[Callable[..., tuple[Any, Backup]], tuple[Setting, ...]]:
    start = start or _no_state
    if not callable(start) or len(inspect.signature(start).parameters) < 2:
        raise InputError(f"{owner}: start must be a function of (arms, evaluators)")
    options = own_options(owner, start, 2)

    def begin(sizes: Sizes, settings: Mapping[str, Any]) -> tuple[Any, Backup]:
        own = {option.name: settings[option.name] for option in options}
        return _packed(owner, start(sizes.arms, sizes.evaluators, **own))

    return begin, options


def _is_two_integers(kind: Any) -> bool:
    if not isinstance(kind, numba.types.BaseTuple):
        return False
    return len(kind) == 2 and all(isinstance(item, numba.types.Integer) for item in kind)


def user_rule(
    name: str, select: Any, start: Any, observe: Any, recommend: Any, source: SourceHash
) -> Rule:
    owner = f"rule {name!r}"
    begin, options = _starter(owner, start)
    selector = UserFunction(select, owner, ("estimates", "state", "evaluator", "t", "rng"))
    observer = observe and UserFunction(observe, owner, _VOTE_PARAMETERS)
    rater = recommend and UserFunction(recommend, owner, ("estimates", "state", "merit"))
    rule_class = _state_class("state", "backup")
    call_select = selector.compiled
    call_observe: Any = observer and observer.compiled
    call_rate: Any = rater and rater.compiled

    @user_jit
    def refuse(first: int, second: int, arms: int) -> None:
        raise ArmError(owner, first, second, arms)

    @implements(reset_rule, rule_class)
    def reset(rule: Any, estimates: Estimates, stream: Stream) -> None:
        _restore(rule.backup)

    @implements(choose, rule_class)
    def choose_arms(
        rule: Any, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
    ) -> tuple[int, int]:
        pair = call_select(estimates, rule.state, evaluator, t, stream)
        first, second = int(np.int64(pair[0])), int(np.int64(pair[1]))
        if not (0 <= first < estimates.arms and 0 <= second < estimates.arms):
            refuse(first, second, estimates.arms)
        return nearest_on_menu(menu, first, second, stream)

    def hear(rule: Any, estimates: Estimates, vote: Vote, changed: int) -> None:
        call_observe(estimates, rule.state, vote.evaluator, vote.first, vote.second, vote.outcome)

    def rate(rule: Any, estimates: Estimates, merit: Floats) -> None:
        for arm in range(merit.size):
            merit[arm] = 0.0
        call_rate(estimates, rule.state, merit[: estimates.arms])

    if observer:
        implements(notice, rule_class)(hear)
    if rater:
        implements(rate_arms, rule_class)(rate)

    def build(sizes: Sizes, settings: Mapping[str, Any], estimator: Any) -> Any:
        state, backup = begin(sizes, settings)
        estimates = new_estimates(Sizes(2, 1, 1))
        if observer:
            observer.compile(estimates, state, 0, 0, 1, 1.0)
        if rater:
            rater.compile(estimates, state, np.zeros(2))
        kind = selector.compile(estimates, state, 0, 1, new_stream())
        if kind is not None and not _is_two_integers(kind):
            raise selector.refusal(f"It must return two integers, not {kind}.")
        return rule_class(state, backup)

    return Rule(build, options, ("state",), reads_evidence=True, source=source)


def user_estimator(
    name: str, update: Any, start: Any, one_pair: bool, source: SourceHash
) -> Estimator:
    owner = f"estimator {name!r}"
    begin, options = _starter(owner, start)
    updater = UserFunction(update, owner, _VOTE_PARAMETERS)
    estimator_class = _state_class("estimates", "state", "backup")
    call_update, changed = updater.compiled, ONE_PAIR if one_pair else ALL_PAIRS

    @implements(reset_estimator, estimator_class)
    def reset(estimator: Any, reliability: Floats) -> None:
        clear_estimates(estimator.estimates)
        _restore(estimator.backup)

    @implements(count_vote, estimator_class)
    def count(estimator: Any, evaluator: int, first: int, second: int, outcome: float) -> None:
        estimator.estimates.votes[pair_index(first, second)] += 1.0
        call_update(estimator.estimates, estimator.state, evaluator, first, second, outcome)

    implements(refit, estimator_class)(lambda estimator: changed)

    def build(sizes: Sizes, settings: Mapping[str, Any]) -> Any:
        estimator = estimator_class(new_estimates(sizes), *begin(sizes, settings))
        updater.compile(estimator.estimates, estimator.state, 0, 0, 1, 1.0)
        return estimator

    return Estimator(build, options, (*PUBLISHED, "state"), learns=True, source=source)
