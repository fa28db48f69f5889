"""Users' functions as rules and estimators of the compiled loop."""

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
    clear_estimates,
    count_vote,
    new_estimates,
    refit,
    reset_estimator,
)
from fastduel.kernels.jit import implements, inlined, user_jit
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import ESTIMATOR_START, RULE_START, Stream, new_stream
from fastduel.policies.function_rule import (
    FUNCTION_RULE_FIELDS,
    Steps,
    implement_steps,
    reset_function_rule,
    vote_fields_of,
    with_steps,
)
from fastduel.policies.rule import Rule, Vote, count_raw, reset_rule
from fastduel.policies.rules.parts.ledger import new_ledger
from fastduel.policies.stopping import with_stopping
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown
from fastduel.support.settings import Setting
from fastduel.support.sizes import PLANNED_HORIZON, Sizes
from fastduel.user_code.function import UserFunction
from fastduel.user_code.source import SourceHash
from fastduel.user_code.state import Starter, restore, state_class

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


def _recorder(function: UserFunction) -> Callable[..., float]:
    measure = function.compiled
    return inlined(lambda rule, estimates: 1.0 * measure(estimates, rule.state))


def _asker(function: UserFunction) -> Callable[..., float]:
    whom = function.compiled

    def ask(rule: Any, estimates: Estimates, asking: Asking) -> float:
        evaluator = whom(estimates, rule.state, asking.now[0]["t"], asking.stream)
        if not 0 <= evaluator < estimates.evaluators:
            raise IndexError("its ask named an evaluator who does not exist")
        if asking.offered.size == estimates.evaluators:
            return evaluator
        for offered in asking.offered:
            if offered == evaluator:
                return offered
        return anyone(asking)

    return inlined(ask)


def _checked_select(function: UserFunction) -> Callable[..., tuple[int, int]]:
    call_select, owner = function.compiled, function.owner

    @user_jit
    def refuse(first: int, second: int, arms: int) -> None:
        raise ArmError(owner, first, second, arms)

    def select(
        estimates: Estimates, state: Any, evaluator: int, t: int, stream: Stream
    ) -> tuple[int, int]:
        pair = call_select(estimates, state, evaluator, t, stream)
        first, second = int(np.int64(pair[0])), int(np.int64(pair[1]))
        if not (0 <= first < estimates.arms and 0 <= second < estimates.arms):
            refuse(first, second, estimates.arms)
        return first, second

    return inlined(select)


def _without_padding(function: UserFunction) -> Callable[..., None]:
    rate = function.compiled
    return inlined(lambda estimates, state, merit: rate(estimates, state, merit[: estimates.arms]))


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
    rule_class = state_class(*FUNCTION_RULE_FIELDS)
    steps = Steps(
        select=_checked_select(selector),
        observe=observer and observer.compiled,
        recommend=rater and _without_padding(rater),
        idle=idler and idler.compiled,
        stop=stopper and stopper.compiled,
        as_asked=code.as_asked,
    )
    implement_steps(rule_class, steps)
    implements(reset_rule, rule_class)(_reset_with_counts)
    implements(count_raw, rule_class)(_count_raw)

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
        return rule_class(state, backup, new_ledger(sizes.arms if code.as_asked else 0))

    rule = Rule(
        build,
        _options_of(begin),
        saved=("state",),
        reads_evidence=True,
        forgets=True,
        source=source,
        starts_at_random="rng" in begin.wants,
        records={key: _recorder(recorder) for key, recorder in recorders.items()},
        ask=_asker(asker) if asker else None,
    )
    rule = with_steps(rule, steps)
    return with_stopping(rule, code.goal) if stopper else rule


def _reset_with_counts(rule: Any, estimates: Estimates, stream: Stream) -> None:
    reset_function_rule(rule, estimates, stream)
    for place in np.ndindex(estimates.raw_wins.shape):
        estimates.raw_wins[place] = 0.0


@inlined
def _add_wins(wins: Floats, vote: Vote) -> None:
    wins[vote.first, vote.second] += vote.outcome
    wins[vote.second, vote.first] += 1.0 - vote.outcome


def _count_raw(rule: Any, estimates: Estimates, vote: Vote) -> None:
    planes = len(estimates.raw_wins)
    if planes > 0:
        _add_wins(estimates.raw_wins[planes - 1], vote)
    if planes > 1:
        _add_wins(estimates.raw_wins[vote.evaluator], vote)


def user_estimator(
    name: str, update: Any, start: Any, one_pair: bool, source: SourceHash
) -> Estimator:
    owner = f"estimator {name!r}"
    begin = Starter(owner, start, ESTIMATOR_START)
    updater = _hearing(update, owner)
    fields = vote_fields_of(updater.function)
    estimator_class = state_class("estimates", "state", "backup")
    call_update, changed = updater.compiled, ONE_PAIR if one_pair else ALL_PAIRS

    @implements(reset_estimator, estimator_class)
    def reset(estimator: Any, reliability: Floats) -> None:
        clear_estimates(estimator.estimates)
        restore(estimator.backup)

    @implements(count_vote, estimator_class)
    def count(estimator: Any, vote: Vote) -> None:
        estimator.estimates.votes[pair_index(vote.first, vote.second)] += 1.0
        call_update(estimator.estimates, estimator.state, *vote[:fields])

    implements(refit, estimator_class)(lambda estimator: changed)

    def build(sizes: Sizes, settings: Mapping[str, Any]) -> Any:
        estimator = estimator_class(new_estimates(sizes), *begin(sizes, settings))
        updater.compile(estimator.estimates, estimator.state, *_EXAMPLE_VOTE[:fields])
        return estimator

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
