"""A user's Python class as a rule. The loop then runs as Python, slowly, on the same streams."""

import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.jit import PythonObject, implements
from fastduel.kernels.random import Stream
from fastduel.policies.rule import (
    Menu,
    Rule,
    Vote,
    choose,
    nearest_on_menu,
    notice,
    rate_arms,
    rate_by_copeland,
    reset_rule,
)
from fastduel.policies.user.compiled import ArmError
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, whole
from fastduel.support.sizes import Sizes
from fastduel.user_code.source import SourceHash, following_edits
from fastduel.user_code.state import own_options, parameters_of


class PythonRule(NamedTuple):
    make: Callable[[np.random.Generator], Any]
    player: PythonObject
    later_fields: Any  # those of a vote that `observe` names, after the first four
    featured: Any  # the methods that name `features`


def python_rule(name: str, cls: Any) -> Callable[[], Rule]:
    owner = f"policy {name!r}"
    for method in ("select", "observe"):
        if not callable(getattr(cls, method, None)):
            raise InputError(f"{owner}: the class {cls.__name__} needs a method {method}")
    if len(inspect.signature(cls).parameters) < 3:
        raise InputError(f"{owner}: {cls.__name__}.__init__ must take (arms, evaluators, rng)")
    options = own_options(owner, parameters_of(cls)[3:])
    later_fields = {one.name for one in parameters_of(cls.observe)} & {*Vote._fields[4:]}

    featured = {
        method
        for method in ("select", "observe")
        if "features" in inspect.signature(getattr(cls, method)).parameters
    }

    def build(sizes: Sizes, settings: Mapping[str, Any], estimator: Any) -> PythonRule:
        own = {option.name: settings[option.name] for option in options}
        return PythonRule(
            lambda rng: cls(sizes.arms, sizes.evaluators, rng, **own),
            PythonObject(),
            later_fields,
            featured,
        )

    def declare(source: SourceHash) -> Rule:
        return Rule(build, options, nanoseconds=(40_000, 0), in_python=True, source=source)

    return following_edits(declare, cls)


def _features_for(method: str, rule: PythonRule, estimates: Estimates) -> dict[str, Floats]:
    """Return the keyword that gives a K×d array, if the method names it."""
    if method not in rule.featured:
        return {}
    shown = estimates.context.features[:, : estimates.arms]
    return {"features": shown.T.reshape(estimates.arms, estimates.dimension).copy()}


@implements(reset_rule, PythonRule)
def _reset(rule: PythonRule, estimates: Estimates, stream: Stream) -> None:
    rule.player.value = rule.make(np.random.default_rng(stream.tolist()))


@implements(choose, PythonRule)
def _choose(
    rule: PythonRule, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    player = rule.player.value
    pair = player.select(int(evaluator), **_features_for("select", rule, estimates))
    first, second = pair if np.shape(pair) == (2,) else (pair, "nothing")
    for arm in (first, second):
        if not (isinstance(arm, numbers.Integral) and 0 <= int(arm) < estimates.arms):
            raise ArmError(type(player).__name__, first, second, estimates.arms)
    return nearest_on_menu(menu, int(first), int(second), stream)


@implements(notice, PythonRule)
def _notice(rule: PythonRule, estimates: Estimates, vote: Vote, changed: int) -> None:
    values = [kind(value) for kind, value in zip(Vote.__annotations__.values(), vote, strict=True)]
    named = {name: values[Vote._fields.index(name)] for name in rule.later_fields}
    rule.player.value.observe(*values[:4], **named, **_features_for("observe", rule, estimates))


@implements(rate_arms, PythonRule)
def _rate(rule: PythonRule, estimates: Estimates, merit: Floats) -> None:
    if hasattr(rule.player.value, "recommend"):
        arm = whole("the recommended arm", rule.player.value.recommend(), 0, estimates.arms - 1)
        merit[:] = np.arange(merit.size) == arm
    else:
        rate_by_copeland(estimates, merit)
