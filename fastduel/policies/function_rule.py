"""A function rule is a state, and the functions that `plugin.rule` describes.

Users' rules are written so, and so are most of ours. Such a rule knows no menus.
"""

import collections
import dataclasses
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import smaller
from fastduel.policies.rule import (
    SKIP,
    IdleStretch,
    Menu,
    Rule,
    Vote,
    choose,
    idle_rounds,
    nearest_on_menu,
    notice,
    rate_arms,
    reset_rule,
)
from fastduel.policies.rules.parts.ledger import (
    as_asked,
    clear_ledger,
    is_kept,
    new_ledger,
    note_duel,
)
from fastduel.policies.stopping import has_enough, with_stopping
from fastduel.support.arrays import Floats
from fastduel.support.settings import Setting, by_name
from fastduel.support.sizes import PLANNED_HORIZON, Sizes, horizon_for
from fastduel.user_code.state import packed, parameters_of, restore

_FIELDS = ("state", "backup", "ledger")


class Steps(NamedTuple):
    """Functions that a kernel can call."""

    select: Any
    observe: Any = None
    recommend: Any = None
    idle: Any = None
    stop: Any = None
    as_asked: bool = False


@method
def state_of(rule: Any) -> Any:
    """Return what the rule's steps take as their state."""
    return rule.state


@inlined
def reset_function_rule(rule: Any, estimates: Estimates, stream: Stream) -> None:
    restore(rule.backup)
    clear_ledger(rule.ledger)


def vote_fields_of(function: Callable[..., Any]) -> int:
    """Return how many of a vote's fields a function takes, after `estimates` and `state`."""
    parameters = parameters_of(function)
    if parameters[-1].kind is parameters[-1].VAR_POSITIONAL:
        return len(Vote._fields)
    return len(parameters) - 2


def implement_steps(rule_class: type, steps: Steps) -> None:
    """Make a NamedTuple with a `backup`, a `ledger` and a state a rule of the loop."""
    select, observe, recommend, idle, stop, keeps_ledger = steps
    fields = vote_fields_of(observe) if observe else 0

    @implements(choose, rule_class)
    def choose_arms(
        rule: Any, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
    ) -> tuple[int, int]:
        first, second = select(estimates, state_of(rule), evaluator, t, stream)
        if keeps_ledger and is_kept(rule.ledger):
            note_duel(rule.ledger, first, second)
        return nearest_on_menu(menu, first, second, stream)

    def hear(rule: Any, estimates: Estimates, vote: Vote, changed: int) -> None:
        first, second, outcome = vote.first, vote.second, vote.outcome
        if keeps_ledger and is_kept(rule.ledger):
            first, second, outcome = as_asked(rule.ledger, first, second, outcome)
        if first >= 0:
            state = state_of(rule)
            observe(estimates, state, vote.evaluator, first, second, outcome, *vote[4:fields])

    def rate(rule: Any, estimates: Estimates, merit: Floats) -> None:
        fill(merit, 0.0)
        recommend(estimates, state_of(rule), merit)

    def wait(
        rule: Any, estimates: Estimates, menu: Menu, stretch: IdleStretch, stream: Stream
    ) -> int:
        if not stretch.repeats:
            return -1
        rounds = 1.0 * idle(estimates, state_of(rule), stretch.arm, stretch.t, stream)
        return int(smaller(rounds, 1.0 * stretch.most)) if rounds >= 0.0 else -1

    def decide(rule: Any, estimates: Estimates, t: int, changed: int) -> bool:
        return bool(stop(estimates, state_of(rule), t))

    implements(reset_rule, rule_class)(reset_function_rule)
    for given, operation, code in (
        (observe, notice, hear),
        (recommend, rate_arms, rate),
        (idle, idle_rounds, wait),
        (stop, has_enough, decide),
    ):
        if given:
            implements(operation, rule_class)(code)


def with_steps(rule: Rule, idles: bool, keeps_ledger: bool) -> Rule:
    """Add the option and the saved array that these steps bring."""
    if idles and SKIP.name not in by_name(*rule.options):
        rule = dataclasses.replace(rule, options=(*rule.options, SKIP))
    if keeps_ledger:
        rule = dataclasses.replace(rule, saved=(*rule.saved, "ledger"))
    return rule


def function_rule(
    state: Any,
    start: Callable[..., Any],
    steps: Steps,
    options: tuple[Setting, ...] = (),
    *,
    scratch: tuple[str, ...] = (),
    goal: str | None = None,
    **declared: Any,
) -> Rule:
    """Declare a built-in rule. `start(arms, ...)` builds a `state` from the options it names.

    An agent saves all the state's arrays but the `scratch`. Integers in them must be arms, or −1.
    """
    # Numba's cache finds a class by its module and name.
    module = steps.select.__module__
    name = module.rpartition(".")[2].title().replace("_", "") + "Rule"
    rule_class = collections.namedtuple(name, _FIELDS, module=module)  # type: ignore[misc]
    setattr(sys.modules[module], name, rule_class)
    implement_steps(rule_class, steps)
    wanted = [parameter.name for parameter in parameters_of(start)[1:]]

    def begin(sizes: Sizes, settings: Mapping[str, Any]) -> Any:
        given = {key: settings[key] for key in wanted if key in settings}
        if "horizon" in wanted:
            given["horizon"] = horizon_for(sizes, settings)
        return start(sizes.arms, **given)

    def build(sizes: Sizes, settings: Mapping[str, Any], estimator: Any) -> Any:
        ledger = new_ledger(sizes.arms if steps.as_asked else 0)
        return rule_class._make((*packed(name, begin(sizes, settings)), ledger))

    arrays = [key for key, kind in state.__annotations__.items() if kind not in (int, float, bool)]
    saved = tuple(f"state.{key}" for key in arrays if key not in scratch)
    if "horizon" in wanted:
        options += (PLANNED_HORIZON,)
    rule = with_steps(Rule(build, options, saved, **declared), bool(steps.idle), steps.as_asked)
    return with_stopping(rule, goal) if goal else rule
