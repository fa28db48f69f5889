"""The options of `fit`, which its keywords, its flags and its help all read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fastduel.estimators import options
from fastduel.problems.settings import RELIABILITY
from fastduel.support.checks import InputError, distinct_names, flag, shown, whole
from fastduel.support.settings import Setting, by_name, choice, real_number, whole_number

_MOST_COVARIATES = 100


def _evaluators(name: str, value: Any) -> tuple[int | str, ...]:
    return options.TRUSTED.check(name, [value] if isinstance(value, str) else value)


def _column(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be the name of a column, not {shown(value)}")
    return value


def _column_or_false(name: str, value: Any) -> str | bool:
    return False if value is False else _column(name, value)


def _covariates(name: str, value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = [value]
    names = distinct_names("covariate", value)
    whole(f"the number of {name}", len(names), 0, _MOST_COVARIATES)
    return names


def _checked_against_the_log(name: str, value: Any) -> Any:
    return value


METHOD = Setting(
    "method",
    "bradley-terry",
    choice("bradley-terry", "pairwise"),
    "either bradley-terry, or pairwise for the paper's estimator",
    metavar="M",
    takes=str,
)
TRUSTED = Setting(
    "trusted",
    (),
    _evaluators,
    "the evaluators whose preference is the target; others count as far as they agree",
    metavar="WHO",
    takes=tuple,
)
FIT_SETTINGS = by_name(
    METHOD,
    TRUSTED,
    Setting(
        "cluster",
        None,
        _column_or_false,
        "a column, such as the prompt, whose votes share errors; by default, any that shows it",
        metavar="COLUMN",
        takes=str,
        can_be_off=True,
    ),
    Setting(
        "position",
        None,
        flag,
        "correct for each evaluator's pull to a seat; by default, if the log shows one",
        takes=bool,
        can_be_off=True,
    ),
    Setting(
        "covariates",
        (),
        _covariates,
        "numeric columns to correct for, each the first arm's value less the second's",
        metavar="COLUMN",
        takes=list,
    ),
    Setting(
        "by",
        None,
        _column,
        "a column, such as the criterion, each of whose values gets a fit of its own",
        metavar="COLUMN",
        takes=str,
    ),
    Setting(
        "anchor",
        None,
        _checked_against_the_log,
        "an arm to hold at the scale's zero, so that every interval is for the gap to it",
        metavar="ARM",
        takes=str,
    ),
    Setting(
        "scale",
        "log-odds",
        choice("log-odds", "elo"),
        "either log-odds, or elo, where 400 points are odds of 10 to 1 and the zero is at 1,000",
        metavar="S",
        takes=str,
    ),
    Setting(
        "bound_repeats",
        True,
        flag,
        "limit what one evaluator's taste or favourite can do, however often they vote",
        takes=bool,
        flags=("--no-bound-repeats",),
    ),
    Setting(
        "reliability",
        None,
        RELIABILITY.check,
        "fixed values in place of estimates; 1 gives plain Bradley-Terry",
        metavar="ETA",
        takes=str,
    ),
    Setting(
        "prior_variance",
        None,
        real_number(1e-6, 1e9),
        "give each score an independent Normal prior with this variance",
        metavar="V",
    ),
    replace(options.WEIGHTING, default="counts", metavar="W", takes=str),
    Setting(
        "max_iterations",
        None,
        whole_number(1, 10**9),
        "the iterations after which the fit gives up, and says so",
    ),
)
