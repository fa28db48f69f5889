"""The settings of problems. This imports no Numba, since `--help` reads it."""

import json
import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from fastduel.problems.arrivals import Arrivals, as_arrivals
from fastduel.problems.crowds import Beta, as_crowd, as_rates
from fastduel.problems.features import Features, as_features, checked_theta
from fastduel.problems.notation import Call, parse_call, written
from fastduel.readers.matrix import Matrix, checked_preferences
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import (
    MAX_ARMS,
    MAX_DIMENSION,
    MAX_EVALUATORS,
    MAX_HORIZON,
    InputError,
    all_within,
    flag,
    float_array,
    number,
    shown,
    whole,
)
from fastduel.support.option_text import read_value
from fastduel.support.settings import Setting, by_name, choice, real_number, whole_number


def _file(name: str, value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _matrix(name: str, value: Any) -> str | Matrix:
    if isinstance(value := _file(name, value), str):
        return value
    return Matrix(checked_preferences(value), value.names if isinstance(value, Matrix) else None)


def _features(name: str, value: Any) -> str | Features:
    return value if isinstance(value := _file(name, value), str) else as_features(value)


def _theta(name: str, value: Any) -> Floats:
    if isinstance(value, str):
        words = re.split(r"\s*,\s*|\s+", value.strip().removeprefix("[").removesuffix("]").strip())
        value = list(map(read_value, words))
    return checked_theta(name, [value] if isinstance(value, int | float) else value)


def _favourites(name: str, value: Any) -> Ints | None:
    if isinstance(value, str) and value == "random":
        return None
    if np.any((arms := as_rates(name, value, MAX_ARMS)) % 1):
        raise InputError(f"{name} must be the indices of arms, not {shown(value)}")
    return arms.astype(np.int64)


def _tastes(name: str, value: Any) -> Floats:
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            raise InputError(
                f"cannot read the {name} {shown(value)}; write a row for each evaluator, as in "
                "'[[0,0,0],[1,0,-1]]'"
            ) from None
    if (tastes := float_array(name, value)).ndim != 2:
        raise InputError(
            f"{name} must have a row for each evaluator and a column for each arm, not "
            f"{shown(value)}; to draw them, give taste_variance"
        )
    return all_within(name, tastes, -1e12, 1e12)


def _delay(name: str, value: Any) -> int | str:
    call = parse_call(value) if isinstance(value, str) else Call("", [value], {})
    if call.name not in DELAYS or len(call.numbers) != 1 or call.keywords:
        raise InputError(
            f"cannot read the {name} {shown(value)}; write 50, 'geometric(50)' or 'batch(100)'"
        )
    if not call.name:
        return whole(name, call.numbers[0], 0, MAX_DELAY)
    if call.name == "batch":
        rounds = whole("the length of a batch", call.numbers[0], 1, MAX_DELAY)
        return f"batch({rounds})" if rounds > 1 else 0
    mean = number(f"the mean {name}", call.numbers[0], 0, MAX_DELAY)
    return f"geometric({written(mean)})" if mean else 0


def _budget(name: str, value: Any) -> float | None:
    if value is None or (isinstance(value, str | float) and str(value).lower() in ("none", "inf")):
        return None
    return number(name, value, 0, 1e24)


def _voter(name: str, value: Any) -> Any:
    from fastduel.problems.voters import as_voter

    return as_voter(value)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be a name, not {shown(value)}")
    return value


def _phases(name: str, value: Any) -> dict[int, dict[str, Any]]:
    """Read a table of tables, or text such as "2001:reliability=beta(1,2),tie_rate=0.1; 4001:"."""
    if isinstance(value, str):
        texts = re.split(r"[;\s]+(?=\d+:)", value.strip("; "))
        value = {}
        for text in texts:
            if text not in ("", "none"):
                start, changes = _phase(text)
                value[start] = value.get(start, {}) | changes
    if not isinstance(value, Mapping) or not all(isinstance(x, Mapping) for x in value.values()):
        raise InputError(f"cannot read the {name} {shown(value)}; write '2001:reliability=0.2'")
    return {
        whole("a phase's first round", read_value(str(start)), 2, MAX_HORIZON): {
            key: _change(key, given) for key, given in changes.items()
        }
        for start, changes in value.items()
    }


def _change(name: str, value: Any) -> Any:
    """Check what a phase sets, unless that may be an option of a user's problem or voter."""
    may_be_users = name in FEATURE_SETTINGS and isinstance(value, int | float | str)
    return SETTINGS[name](value) if name in SETTINGS and not may_be_users else value


def _phase(text: str) -> tuple[str, dict[str, Any]]:
    start, _, rest = text.partition(":")
    # A comma ends a setting only if another name follows it, outside any brackets.
    items = re.split(r",\s*(?=[\w.]+=)(?![^(]*\))", rest) if rest else []
    return start, {key: read_value(value) for key, _, value in (i.partition("=") for i in items)}


def _rate(name: str, help: str) -> Setting:
    return Setting(name, 0.0, as_rates, help, "P", list)


# A sweep reads such a setting's list of numbers as one for each evaluator, and not as an axis.
_per_evaluator = partial(Setting, takes=list, list_is_value=True)
MAX_DELAY = 1_000_000
DELAYS = ("", "geometric", "batch")  # a fixed one is a bare number
SPREAD = Setting(
    "spread",
    0.8,
    real_number(0, 1),
    "the spread of Mallows arms, from 0, a sure order, to 1, all coins",
    "PHI",
)
ARMS = Setting(
    "arms",
    10,
    whole_number(2, MAX_ARMS),
    "the number of random arms; with a matrix, how many to pick from it",
    "K",
)
SCORE_VARIANCE = Setting(
    "score_variance", 2.0, real_number(0), "the variance of random arms' scores", "V"
)
PAIR_VARIANCE = Setting(
    "pair_variance",
    0.0,
    real_number(0),
    "the variance of each pair's own log-odds, which makes cycles",
    "V",
)
DIMENSION = Setting(
    "dimension", 5, whole_number(1, MAX_DIMENSION), "the number of features of each arm", "D"
)
FEATURE_RANGE = Setting(
    "feature_range",
    1.0,
    real_number(1e-12),
    "random features are uniform between minus and plus this",
    "R",
)
FRESH = Setting(
    "fresh",
    None,
    flag,
    "every round has new features; by default it does, unless the features are one set",
    takes=bool,
    can_be_off=True,
)
FEATURES = Setting(
    "features",
    None,
    _features,
    "your own features, in an .npy file: K×d, or an N×K×d pool from which each round draws a set",
    "FILE",
    str,
)
THETA = Setting(
    "theta",
    None,
    _theta,
    "the weight of each feature in an arm's utility, as in 0.5 -1; by default they are drawn for "
    "each replicate",
    "W",
    list,
    list_is_value=True,
)
# Each implies the kind "linear", unless a user's problem or voter has an option of its name.
FEATURE_SETTINGS = by_name(DIMENSION, FEATURE_RANGE, FRESH, FEATURES, THETA)
SOURCE = Setting(
    "source",
    "model",
    choice("model", "logged"),
    "where replayed votes come from: model or logged",
    "S",
    str,
)
TABLE1 = Setting(
    "table1",
    None,
    whole_number(1, 3),
    "1, 2 or 3: the fixed arms of the paper's Table 1, with its crowd for that value of a",
    "A",
)
RELIABILITY = _per_evaluator(
    "reliability",
    Beta(2, 1),
    as_crowd,
    "each evaluator's chance of a true report: one number, one for each, or a distribution such "
    "as 'uniform(0.5,1)', 'beta(1,1,min_mean=0.55)' or "
    "'mix(honest=0.6,spammers=0.2,attackers=0.2)'",
    "ETA",
)
BUDGET = Setting(
    "budget",
    None,
    _budget,
    "the most that a run may spend; after that, a policy plays its recommendation against itself",
    "B",
)
CROWD_CHANGE = by_name(
    Setting(
        "change_at", None, whole_number(1, MAX_HORIZON), "the round at which the crowd changes", "T"
    ),
    _per_evaluator(
        "reliability_after", None, as_crowd, "the reliabilities from round change_at on", "ETA"
    ),
)
# These say who votes, and how. Each is a keyword of every problem.
CONDITIONS = by_name(
    Setting(
        "evaluators",
        None,
        whole_number(1, MAX_EVALUATORS),
        "the number of evaluators: 10, or as many as another setting lists",
        "M",
    ),
    RELIABILITY,
    Setting(
        "arrivals",
        Arrivals("uniform"),
        as_arrivals,
        "who votes in each round: uniform, round-robin, chosen (by the policy), 'zipf(1.5)', "
        "'weights(3,1,1)' or 'sequence(0,1)'",
        "ORDER",
        str,
    ),
    *CROWD_CHANGE.values(),
    Setting(
        "position_bias",
        0.0,
        partial(as_rates, least=-1),
        "the chance of just picking the first arm; if negative, the second",
        "B",
        list,
    ),
    Setting(
        "shuffle_sides",
        True,
        flag,
        "show the two arms in random order, and not the policy's first arm first",
        takes=bool,
        flags=("--no-shuffle",),
    ),
    _rate("tie_rate", "the chance that a vote is a tie"),
    _rate("abstain_rate", "the chance of no vote; the round still costs regret"),
    _rate("favourite_bias", "the chance of just picking one's favourite, if it is shown"),
    _per_evaluator(
        "favourites",
        None,
        _favourites,
        "each evaluator's favourite arm; by default they are drawn for each replicate",
        "ARM",
    ),
    Setting(
        "taste_variance",
        0.0,
        partial(as_rates, most=1e12),
        "the variance of an evaluator's own offset on each arm's log-odds",
        "V",
        list,
    ),
    Setting(
        "tastes",
        None,
        _tastes,
        "those offsets, with a row for each evaluator, as in '[[0,0,0],[1,0,-1]]'; by default they "
        "are drawn for each replicate",
        "ROWS",
        list,
    ),
    Setting(
        "delay",
        0,
        _delay,
        "the rounds until a vote is heard: 50; 'geometric(50)' for a random delay of that mean; or "
        "'batch(100)' to hear votes at the end of every 100th round",
        "D",
        str,
    ),
    _per_evaluator(
        "cost",
        1.0,
        partial(as_rates, most=1e12),
        "the price of a duel of two different arms, whether it is answered or not",
        "C",
    ),
    BUDGET,
    Setting(
        "drift",
        0.0,
        real_number(0, 1000),
        "the standard deviation of the step that each arm's Bradley-Terry score takes in a round",
        "SD",
    ),
    Setting(
        "voter", None, _voter, "your own model of an evaluator, as name:key=value", "NAME", str
    ),
)
# These hold throughout a phase, and are attributes of its problem.
PHASE_CONDITIONS = {name: one for name, one in CONDITIONS.items() if name not in CROWD_CHANGE}
SETTINGS = by_name(
    Setting(
        "kind",
        None,
        _text,
        "the family of random arms: bradley-terry, mallows, linear (with features) or your own",
        "NAME",
        str,
    ),
    ARMS,
    SCORE_VARIANCE,
    PAIR_VARIANCE,
    SPREAD,
    *FEATURE_SETTINGS.values(),
    Setting("matrix", None, _matrix, "a preference matrix: text, .npy or .npz", "FILE", str),
    Setting("counts", False, flag, "the matrix holds win counts", takes=bool),
    Setting("votes", None, _file, "replay the crowd of a vote log", "FILE", str),
    SOURCE,
    Setting("position", False, flag, "replay the log's position bias and ties", takes=bool),
    Setting("ties", False, flag, "replay the log's ties", takes=bool),
    TABLE1,
    Setting(
        "phases",
        None,
        _phases,
        "later changes, as in '2001:reliability=0.2' '4001:matrix=b.csv'",
        "T:CHANGES",
        list,
    ),
    *CONDITIONS.values(),
)
# These names always mean the built-in setting, and never a voter's or a policy's option.
COMMON_SETTINGS = {name: one for name, one in SETTINGS.items() if name not in FEATURE_SETTINGS}
FROM_LOG = ("evaluators", "reliability", "arrivals")  # what a replay decides
