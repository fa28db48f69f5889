"""The options that several estimators share."""

from collections.abc import Iterable
from typing import Any

from fastduel.support.checks import MAX_EVALUATORS, whole
from fastduel.support.settings import Setting, choice, real_number


def _evaluators(name: str, value: Any) -> tuple[int | str, ...]:
    """Indices, or names for an agent. As text they are joined by "+"."""
    if isinstance(value, str):
        words = [word.strip() for word in value.strip("[]()").split("+")]
        value = [int(word) if word.isdecimal() else word for word in words if word]
    items = value if isinstance(value, Iterable) else [] if value is None else [value]
    keys = {key if isinstance(key, str) else whole(name, key, 0, MAX_EVALUATORS) for key in items}
    return tuple(sorted(keys, key=lambda key: (isinstance(key, str), key)))


ALPHA = Setting(
    "alpha", 0.51, real_number(0, above=True), "scales the squared confidence radius; > 0"
)
ALPHA_RULE = Setting(
    "alpha_rule",
    "adaptive",
    choice("adaptive", "fixed"),
    "with adaptive, alpha is scaled for each pair; with fixed it is not, as the theorems assume",
)
RADIUS = Setting(
    "radius",
    "per-evaluator",
    choice("per-evaluator", "pooled"),
    "either per-evaluator, as in the paper, or pooled, which is sqrt(alpha·ln t / N) for N votes",
)
WEIGHTING = Setting(
    "weighting",
    "equal",
    choice("equal", "counts"),
    "with equal, every evaluator's share of a pair weighs alike; with counts, by their votes",
)
TRUSTED = Setting(
    "trusted",
    (),
    _evaluators,
    "evaluators known to beat chance, as in trusted=0+3; bs-ts aims at what they prefer",
    list_is_value=True,
)
REFIT_GROWTH = Setting(
    "refit_growth",
    0.0,
    real_number(0, 100),
    "the share by which the votes grow between refits; above 0 is an approximation",
)
LEAST_SQUARES = (ALPHA, ALPHA_RULE, RADIUS, WEIGHTING)
ASK = Setting(
    "ask",
    "uniform",
    choice("uniform"),
    "how it picks the evaluator under chosen arrivals: uniform, best or thompson",
)
# Among the options of an estimator whose rule stops, this holds δ. No option can have the name.
STOPPING_RISK = "stopping risk"
