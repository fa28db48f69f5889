"""Your own rules, estimators, voters, problems and metrics. docs/plugins.md shows how."""

import inspect
import re
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from fastduel.engine.answers import STOPPING_COLUMNS
from fastduel.engine.columns import USER_METRICS, user_metric
from fastduel.engine.experiment import KEY_COLUMNS
from fastduel.engine.metrics import DEFAULT_METRICS
from fastduel.kernels import random
from fastduel.kernels.jit import Function, inlined
from fastduel.kernels.random import Stream, normal, uniform
from fastduel.policies.accessors import (
    cost,
    divergence,
    draw,
    evidence,
    preference,
    radius,
    raw_wins,
    reliability,
    set_pair,
    set_reliability,
    votes,
    votes_by,
    width,
    wins,
    wins_by,
)
from fastduel.policies.catalogue import ESTIMATORS, POLICIES, Recipe
from fastduel.policies.feature_accessors import LINEAR_NAMES, feature, theta, utility, utility_width
from fastduel.policies.rule import Rule
from fastduel.policies.rules.parts.picking import argmax, choice
from fastduel.policies.stopping import GOALS
from fastduel.policies.user.compiled import RuleCode, user_estimator, user_rule
from fastduel.policies.user.python_class import python_rule
from fastduel.problems.generated import PROBLEMS, user_problem
from fastduel.problems.voters import NO_VOTE, VOTERS, user_voter
from fastduel.support.checks import InputError, flag, one_of, shown
from fastduel.support.files import PathLike, as_path
from fastduel.user_code.source import following_edits, warn_if_unseeded

__all__ = [
    "NO_VOTE",
    "argmax",
    "beta",
    "choice",
    "cost",
    "divergence",
    "draw",
    "estimator",
    "evidence",
    "feature",
    "integer",
    "load",
    "metric",
    "normal",
    "policy_class",
    "preference",
    "problem",
    "radius",
    "raw_wins",
    "reliability",
    "rule",
    "set_pair",
    "set_reliability",
    "theta",
    "uniform",
    "utility",
    "utility_width",
    "voter",
    "votes",
    "votes_by",
    "width",
    "wins",
    "wins_by",
]


@inlined
def integer(rng: Stream, count: int) -> int:
    """Draw an integer uniformly at random.

    Parameters
    ----------
    rng
        The stream that a rule or a voter is given.
    count
        The number of choices.

    Returns
    -------
    An integer from 0 to `count` − 1.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, plugin.integer(rng, estimates.arms)
    >>> play(select)
    """
    return random.below(rng, count)


@inlined
def beta(rng: Stream, a: float, b: float) -> float:
    """Draw from the Beta(a, b) distribution.

    Parameters
    ----------
    rng
        The stream that a rule or a voter is given.
    a, b
        The shapes, above 0.

    Returns
    -------
    A number from 0 to 1.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.beta(rng, 2.0, 1.0) > 0.5 else 2
    >>> play(select)
    """
    if not (0.0 < a < 1e300 and 0.0 < b < 1e300):
        raise ValueError("beta needs positive, finite shapes")
    return random.beta(rng, a, b) if a >= 1.0 and b >= 1.0 else random.any_beta(rng, a, b)


def _check_name(name: Any) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[\w.+-]+", name):
        raise InputError(f"give a name of letters, digits and dashes first, not {shown(name)}")


def _check_column(name: Any) -> None:
    _check_name(name)
    if name in (*KEY_COLUMNS, *DEFAULT_METRICS, *STOPPING_COLUMNS, "series", "replicates"):
        raise InputError(f"results have a built-in column {name!r}; choose another name")


def _usual_estimator(rule: Rule) -> str:
    return "linear" if rule.source and rule.source.accessors & LINEAR_NAMES else "pooled"


def _add_policy(name: str, rule: Callable[[], Rule], estimator: str, definition: Any) -> None:
    about = inspect.cleandoc(definition.__doc__ or "your own")
    warn_if_unseeded(f"policy {name!r}", rule().source)
    POLICIES[name] = Recipe(name, estimator, about, user_rule=rule)


def rule(
    name: str,
    *,
    estimator: str | None = None,
    start: Callable[..., Any] | None = None,
    observe: Callable[..., None] | None = None,
    recommend: Callable[..., None] | None = None,
    ask: Callable[..., int] | None = None,
    idle: Callable[..., float] | None = None,
    records: Mapping[str, Callable[..., float]] | None = None,
    stop: Callable[..., bool] | None = None,
    goal: str = "best",
    as_asked: bool = False,
) -> Callable[[Function], Function]:
    """Register `select(estimates, state, evaluator, t, rng) -> (first, second)` as a policy.

    Parameters
    ----------
    name
        Letters, digits and dashes. It is the policy's name from then on.
    estimator
        Its default estimator; "name:estimator=known" picks another. Unless given, it is "linear"
        for code that calls `utility`, `utility_width` or `theta`, and otherwise "pooled".
    start
        `start(arms, evaluators, option=default, ...)` gives the state at the start of each run: an
        array, or a tuple of arrays and numbers. It is not compiled. Parameters called `horizon`,
        `dimension` and `rng` that have no default are given the run's horizon, the number of an
        arm's features and a seeded NumPy Generator.
    observe
        `observe(estimates, state, evaluator, first, second, outcome)` hears each vote.
    recommend
        `recommend(estimates, state, merit)` fills `merit`; the arm with the most is recommended.
    ask
        `ask(estimates, state, t, rng)` names the evaluator, where arrivals are "chosen".
    idle
        `idle(estimates, state, arm, t, rng)` is called after a round t of `arm` against itself. It
        gives the number of further rounds in which that is sure to repeat, which are skipped.
    records
        Functions of `(estimates, state)`, each of which becomes a column of that name.
    stop
        `stop(estimates, state, t)` is called after each vote. Once it is true, the recommended arm
        is the answer, and plays itself from then on.
    goal
        What a right answer is: "best" by the run's gap; "unbeaten" by more than the rule's option
        `epsilon`; or "borda", for the top `k` by Borda score, to within `epsilon`.
    as_asked
        `observe` hears only the duels that `select` asked for, with their arms in that order,
        however they were shown.

    Returns
    -------
    A decorator, which registers `select` and gives it back unchanged.

    Examples
    --------
    >>> @plugin.rule("first-against-any")
    ... def select(estimates, state, evaluator, t, rng):
    ...     return 0, plugin.integer(rng, estimates.arms)
    >>> results = fd.simulate(problem, "first-against-any", horizon=100, replicates=2)
    """
    _check_name(name)
    if estimator is not None:
        one_of("estimator", estimator, ESTIMATORS)
    one_of("goal", goal, GOALS)
    for column in records or ():
        _check_column(column)

    def register(select: Function) -> Function:
        functions, columns = (select, start, observe, recommend, ask, idle), dict(records or {})
        code = RuleCode(*functions, columns, stop, goal, flag("as_asked", as_asked))
        # A keyword that is left at its default adds nothing to the hash.
        roots = *functions, stop, stop and goal, as_asked or None, *columns, *columns.values()
        declare = following_edits(partial(user_rule, name, code), *roots)
        _add_policy(name, declare, estimator or _usual_estimator(declare()), select)
        return select

    return register


def estimator(
    name: str, *, start: Callable[..., Any] | None = None, one_pair: bool = False
) -> Callable[[Function], Function]:
    """Register `update(estimates, state, evaluator, first, second, outcome)` as an estimator.

    It is called after each vote, and publishes with `set_pair` and `set_reliability`.

    Parameters
    ----------
    name
        What the option `estimator` calls it.
    start
        As for `rule`.
    one_pair
        A promise that a vote changes only its own pair, which lets rules do less work.

    Returns
    -------
    A decorator, which registers `update` and gives it back unchanged.

    Examples
    --------
    >>> @plugin.estimator("last-vote", one_pair=True)
    ... def update(estimates, state, evaluator, first, second, outcome):
    ...     plugin.set_pair(estimates, first, second, outcome, 1.0, 1.0)
    >>> results = fd.simulate(problem, "ucb:estimator=last-vote", horizon=100, replicates=2)
    """
    one_pair = flag("one_pair", one_pair)
    return _registrar(ESTIMATORS, user_estimator, "estimator", name, start, one_pair)


def policy_class(name: str) -> Callable[[type], type]:
    """Register a Python class, `cls(arms, evaluators, rng)`, with `select` and `observe`.

    Parameters
    ----------
    name
        The policy's name. Its code runs as ordinary Python, which is slow but easy to debug.

    Returns
    -------
    A decorator, which registers the class and gives it back unchanged.

    Examples
    --------
    >>> @plugin.policy_class("stay")
    ... class WinnerStays:
    ...     def __init__(self, arms, evaluators, rng):
    ...         self.arms, self.rng, self.champion = arms, rng, 0
    ...     def select(self, evaluator):
    ...         return self.champion, self.rng.integers(self.arms)
    ...     def observe(self, evaluator, first, second, outcome):
    ...         self.champion = first if outcome else second
    >>> results = fd.simulate(problem, "stay", horizon=100, replicates=2)
    """
    _check_name(name)

    def register(cls: type) -> type:
        _add_policy(name, python_rule(name, cls), "pooled", cls)
        return cls

    return register


def _registrar(table: dict[str, Any], declare: Any, owner: str, name: str, *more: Any) -> Any:
    """Return a decorator that puts `declare(name, function, *more, hash)` into the table."""
    _check_name(name)

    def register(function: Function) -> Function:
        table[name] = following_edits(partial(declare, name, function, *more), function, *more)
        warn_if_unseeded(f"{owner} {name!r}", table[name]().source)
        return function

    return register


def voter(name: str, *, start: Callable[..., Any] | None = None) -> Callable[[Function], Function]:
    """Register `vote(state, p, eta, evaluator, first, second, t, rng)` as a model of an evaluator.

    `p` is the true chance that `first` wins, and `eta` the evaluator's reliability. It returns
    `first`'s share of the vote, from 0 to 1, or `NO_VOTE`.

    Parameters
    ----------
    name
        What a problem calls it, as in `BradleyTerry(voter="name:option=value")`.
    start
        As for `rule`. Its keywords are the voter's options.

    Returns
    -------
    A decorator, which registers `vote` and gives it back unchanged.

    Examples
    --------
    >>> @plugin.voter("shy")
    ... def vote(state, p, eta, evaluator, first, second, t, rng):
    ...     return plugin.NO_VOTE if 0.4 < p < 0.6 else 1.0 * (plugin.uniform(rng) < p)
    >>> results = fd.simulate(fd.BradleyTerry(4, voter="shy"), "ucb", horizon=100, replicates=2)
    """
    return _registrar(VOTERS, user_voter, "voter", name, start)


def problem(name: str) -> Callable[[Function], Function]:
    """Register `draw(rng, option=default, ...) -> Instance`, which is not compiled.

    Parameters
    ----------
    name
        What `Generated` calls it, or the `kind` of a sweep or a command.

    Returns
    -------
    A decorator, which registers `draw` and gives it back unchanged.

    Examples
    --------
    >>> @plugin.problem("pair")
    ... def draw(rng, lead=0.2):
    ...     return fd.Instance([[0.5, 0.5 + lead], [0.5 - lead, 0.5]], rng.uniform(0.6, 1, 3))
    >>> fd.Generated("pair", lead=0.1).evaluators
    3
    """
    return _registrar(PROBLEMS, user_problem, "problem", name)


def metric(name: str) -> Callable[[Function], Function]:
    """Register `measure(estimates, merit, preferences, reliability, t) -> float` as a metric.

    `merit` is the policy's rating of each arm. `preferences` and `reliability` are the truth.

    Parameters
    ----------
    name
        The column's name, by which `metrics=` asks for it.

    Returns
    -------
    A decorator, which registers `measure` and gives it back unchanged.

    Examples
    --------
    >>> @plugin.metric("first_pair_votes")
    ... def measure(estimates, merit, preferences, reliability, t):
    ...     return plugin.votes(estimates, 0, 1)
    >>> fd.simulate(problem, "ucb", 100, 2, metrics="first_pair_votes").curves.column_names[-1]
    'first_pair_votes'
    """
    _check_column(name)
    return _registrar(USER_METRICS, user_metric, "metric", name)


def load(path: PathLike) -> None:
    """Run a Python file of yours, so that what it registers can be used. `--plugin` calls this.

    Parameters
    ----------
    path
        The file. Modules beside it can be imported.

    Examples
    --------
    >>> _ = Path("mine.py").write_text("print('registering')")
    >>> plugin.load("mine.py")
    registering
    """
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
