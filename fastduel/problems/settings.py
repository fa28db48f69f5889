"""The settings of problems. This imports no Numba, since `--help` reads it."""

import os
from typing import Any

from fastduel.problems.arrivals import Arrivals, as_arrivals
from fastduel.problems.crowds import Beta, as_crowd, as_rates
from fastduel.readers.matrix import Matrix, checked_preferences
from fastduel.support.checks import MAX_ARMS, MAX_EVALUATORS, MAX_HORIZON, flag
from fastduel.support.settings import Setting, by_name, choice, real_number, whole_number


def _file(name: str, value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _matrix(name: str, value: Any) -> str | Matrix:
    if isinstance(value := _file(name, value), str):
        return value
    return Matrix(checked_preferences(value), value.names if isinstance(value, Matrix) else None)


ARMS = Setting("arms", 10, whole_number(2, MAX_ARMS), "the number of random arms", "K")
SCORE_VARIANCE = Setting("score_variance", 2.0, real_number(0), "of random arms' scores", "V")
PAIR_VARIANCE = Setting("pair_variance", 0.0, real_number(0), "makes random arms intransitive", "V")
SOURCE = Setting(
    "source", "model", choice("model", "logged"), "of replayed votes: model or logged", "S", str
)
TABLE1 = Setting("table1", None, whole_number(1, 3), "the Table 1 instance with this a", "A")
RELIABILITY = Setting(
    "reliability",
    Beta(2, 1),
    as_crowd,
    "one number, one for each evaluator, 'beta(1,1,min_mean=0.55)' or "
    "'mix(honest=0.6,spammers=0.2,attackers=0.2)'",
    "ETA",
    list,
    list_is_value=True,
)
# Who votes, and how. Each is a keyword of every problem, and an attribute.
CONDITIONS = by_name(
    Setting(
        "evaluators",
        None,
        whole_number(1, MAX_EVALUATORS),
        "their number: 10, or as many as are listed",
        "M",
    ),
    RELIABILITY,
    Setting(
        "arrivals",
        Arrivals("uniform"),
        as_arrivals,
        "uniform, round-robin, 'zipf(1.5)', 'weights(3,1,1)' or 'sequence(0,1)'",
        "ORDER",
        str,
    ),
    Setting(
        "change_at", None, whole_number(1, MAX_HORIZON), "the round at which the crowd changes", "T"
    ),
    Setting(
        "reliability_after",
        None,
        as_crowd,
        "the crowd from then on",
        "ETA",
        list,
        list_is_value=True,
    ),
    Setting("position_bias", 0.0, as_rates, "the chance of just picking the first arm", "B", list),
    Setting(
        "shuffle_sides",
        True,
        flag,
        "show the two arms in random order",
        takes=bool,
        flag="--no-shuffle",
    ),
)
SETTINGS = {
    **by_name(
        ARMS,
        SCORE_VARIANCE,
        PAIR_VARIANCE,
        Setting("matrix", None, _matrix, "a preference matrix: text, .npy or .npz", "FILE", str),
        Setting("counts", False, flag, "the matrix holds win counts", takes=bool),
        Setting("votes", None, _file, "replay the crowd of a vote log", "FILE", str),
        SOURCE,
        TABLE1,
    ),
    **CONDITIONS,
}
FROM_LOG = ("evaluators", "reliability", "arrivals")  # what a replay decides
