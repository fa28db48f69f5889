"""Users' functions, checked and compiled as the steps of a rule or an estimator."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numba
import numpy as np

from fastduel.estimators.asking import Asking, anyone, ask_best_estimated
from fastduel.estimators.estimates import (
    ALL_PAIRS,
    ONE_PAIR,
    PUBLISHED,
    Estimates,
    Estimator,
    new_estimates,
)
from fastduel.kernels.calls import new_handles, prepared
from fastduel.kernels.jit import inlined, user_jit
from fastduel.kernels.random import ESTIMATOR_START, RULE_START, Stream, new_stream
from fastduel.policies.function_rule import vote_fields_of, with_steps
from fastduel.policies.rule import Rule, Vote
from fastduel.policies.rules.parts.ledger import new_ledger
from fastduel.policies.stopping import with_stopping
from fastduel.policies.user.by_address import UserEstimator, UserRule
from fastduel.support.arrays import Floats, Ints, buffer
from fastduel.support.checks import InputError, shown
from fastduel.support.settings import Setting
from fastduel.support.sizes import PLANNED_HORIZON, Sizes
from fastduel.user_code.function import UserFunction
from fastduel.user_code.source import SourceHash
from fastduel.user_code.state import Starter

_EXAMPLE_VOTE = Vote(0, 0, 1, 1.0)


class ArmError(InputError):
    def __init__(self, owner: str, first: Any, second: Any, arms: int) -> None:
        self.details = (owner, first, second, arms)
        super().__init__(
            f"{owner} chose the arms {shown(first)} and {shown(second)}; "
            f"return two whole numbers from 0 to {arms - 1}"
        )

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return ArmError, self.details


def _is_two_integers(kind: Any) -> bool:
    if not isinstance(kind, numba.types.BaseTuple):
        return False
    return len(kind) == 2 and all(isinstance(item, numba.types.Integer) for item in kind)


class RuleCode(NamedTuple):
    """The arguments of `plugin.rule`."""

    select: Any
    start: Any
    observe: Any
    recommend: Any
    ask: Any
    idle: Any
    records: dict[str, Any]
    stop: Any
    goal: str
    as_asked: bool


def _options_of(begin: Starter) -> tuple[Setting, ...]:
    return (*begin.options, PLANNED_HORIZON) if "horizon" in begin.wants else begin.options


def _hearing(function: Any, owner: str) -> UserFunction:
    """Wrap a function that takes a vote's first four fields, and may go on to name the others."""
    required = ("estimates", "state", *Vote._fields[:4])
    return UserFunction(function, owner, required, optional=Vote._fields[4:])


def _measurer(function: UserFunction) -> Callable[..., float]:
    measure = function.compiled
    return inlined(lambda state, estimates, *more: 1.0 * measure(estimates, state, *more))


def _asker(function: UserFunction) -> Callable[..., float]:
    whom = function.compiled

    def ask(state: Any, estimates: Estimates, asking: Asking) -> float:
        evaluator = whom(estimates, state, asking.now[0]["t"], asking.stream)
        if not 0 <= evaluator < estimates.evaluators:
            raise IndexError("its ask named an evaluator who does not exist")
        if asking.offered.size == estimates.evaluators:
            return evaluator
        for offered in asking.offered:
            if offered == evaluator:
                return offered
        return anyone(asking)

    return inlined(ask)


def _checked_select(function: UserFunction) -> Callable[..., None]:
    call_select, owner = function.compiled, function.owner

    def select(
        state: Any, duel: Ints, estimates: Estimates, evaluator: int, t: int, stream: Stream
    ) -> None:
        pair = call_select(estimates, state, evaluator, t, stream)
        first, second = np.int64(pair[0]), np.int64(pair[1])
        if not (0 <= first < estimates.arms and 0 <= second < estimates.arms):
            _refuse_arms(owner, first, second, estimates.arms)
        duel[0], duel[1] = first, second

    return inlined(select)


@user_jit
def _refuse_arms(owner: str, first: Any, second: Any, arms: int) -> None:
    raise ArmError(owner, first, second, arms)


def _listener(function: UserFunction) -> Callable[..., None]:
    hear, fields = function.compiled, vote_fields_of(function.function)

    def listen(state: Any, estimates: Estimates, *vote: Any) -> None:
        hear(estimates, state, *vote[:fields])

    return inlined(listen)


def _rater(function: UserFunction) -> Callable[..., None]:
    recommend = function.compiled

    def rate(state: Any, estimates: Estimates, merit: Floats) -> None:
        recommend(estimates, state, merit[: estimates.arms])

    return inlined(rate)


def user_rule(name: str, code: RuleCode, source: SourceHash) -> Rule:
    owner = f"rule {name!r}"
    begin = Starter(owner, code.start, RULE_START)
    selector = UserFunction(code.select, owner, ("estimates", "state", "evaluator", "t", "rng"))
    observer = code.observe and _hearing(code.observe, owner)
    rater = code.recommend and UserFunction(code.recommend, owner, ("estimates", "state", "merit"))
    asker = code.ask and UserFunction(code.ask, owner, ("estimates", "state", "t", "rng"))
    recorders = {
        key: UserFunction(f, owner, ("estimates", "state")) for key, f in code.records.items()
    }
    idler = code.idle and UserFunction(code.idle, owner, ("estimates", "state", "arm", "t", "rng"))
    stopper = code.stop and UserFunction(code.stop, owner, ("estimates", "state", "t"))
    choose = _checked_select(selector)
    # The code of each other step, and examples of what the loop passes it after the estimates.
    steps: dict[str, Any] = {
        "observe": observer and (_listener(observer), _EXAMPLE_VOTE),
        "recommend": rater and (_rater(rater), (np.zeros(2),)),
        "idle": idler and (_measurer(idler), (0, 1, new_stream())),
        "stop": stopper and (_measurer(stopper), (1,)),
    }

    def build(sizes: Sizes, settings: Mapping[str, Any], estimator: Any) -> Any:
        (state, backup), estimates = begin(sizes, settings), estimator.estimates
        if observer:
            observer.compile(estimates, state, *_EXAMPLE_VOTE[: vote_fields_of(observer.function)])
        if rater:
            rater.compile(estimates, state, np.zeros(2))
        if asker:
            asker.compile_to_number(estimates, state, 1, new_stream(), whole=True)
        if idler:
            idler.compile_to_number(estimates, state, 0, 1, new_stream())
        if stopper:
            stopper.compile_to_number(estimates, state, 1)
        for recorder in recorders.values():
            recorder.compile_to_number(estimates, state)
        kind = selector.compile(estimates, state, 0, 1, new_stream())
        if kind is not None and not _is_two_integers(kind):
            raise selector.refusal(f"It must return two integers, not {kind}.")
        duel, handles = buffer(2, np.int64), dict.fromkeys(steps, new_handles())
        select = prepared(choose, state, duel, then=(estimates, 0, 1, new_stream()), owner=owner)
        for key, step in steps.items():
            if step:
                handles[key] = prepared(step[0], state, then=(estimates, *step[1]), owner=owner)
        ledger = new_ledger(sizes.arms if code.as_asked else 0)
        return UserRule(backup, ledger, duel, bool(observer), bool(rater), select, **handles)

    rule = Rule(
        build,
        _options_of(begin),
        saved=("state",),
        reads_evidence=True,
        forgets=True,
        source=source,
        starts_at_random="rng" in begin.wants,
        records={key: _measurer(recorder) for key, recorder in recorders.items()},
        ask=_asker(asker) if asker else None,
    )
    rule = with_steps(rule, bool(idler), code.as_asked)
    return with_stopping(rule, code.goal) if stopper else rule


def user_estimator(
    name: str, update: Any, start: Any, one_pair: bool, source: SourceHash
) -> Estimator:
    owner = f"estimator {name!r}"
    begin = Starter(owner, start, ESTIMATOR_START)
    updater = _hearing(update, owner)
    fields = vote_fields_of(updater.function)
    listen, changed = _listener(updater), ONE_PAIR if one_pair else ALL_PAIRS

    def build(sizes: Sizes, settings: Mapping[str, Any]) -> UserEstimator:
        estimates, (state, backup) = new_estimates(sizes), begin(sizes, settings)
        updater.compile(estimates, state, *_EXAMPLE_VOTE[:fields])
        handle = prepared(listen, state, then=(estimates, *_EXAMPLE_VOTE), owner=owner)
        return UserEstimator(estimates, backup, handle, changed)

    return Estimator(
        build,
        _options_of(begin),
        saved=(*PUBLISHED, "state"),
        learns=True,
        about=inspect.getdoc(update) or "",
        asks={"best": ask_best_estimated},
        source=source,
        starts_at_random="rng" in begin.wants,
    )
