"""The one table from policy names to a rule over an estimator."""

import importlib
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fastduel.estimators import known, pooled, scores, unknown
from fastduel.estimators.estimates import Estimator
from fastduel.estimators.options import ASK
from fastduel.policies.rule import Rule
from fastduel.support.settings import Setting, by_name


@dataclass(frozen=True)
class Recipe:
    rule: str  # a built-in one is declared in the file of this name in `rules/`
    estimator: str
    about: str
    options: Mapping[str, Any] = field(default_factory=dict)
    user_rule: Callable[[], Rule] | None = None

    def declaration(self) -> Rule:
        if self.user_rule:
            return self.user_rule()
        return importlib.import_module(f"{__package__}.rules.{self.rule.replace('-', '_')}").RULE


_BY_COUNTS = {"radius": "pooled", "weighting": "counts"}
_AS_RUN = {**_BY_COUNTS, "explore": 0.03}

BUILT_IN = {
    "ucb": Recipe("borda-ucb", "pooled", "Borda UCB, blind to bias"),
    "bs-k": Recipe("borda-ucb", "known", "bias-sensitive UCB, told each reliability"),
    "bs-un": Recipe("borda-ucb", "unknown", "bias-sensitive UCB, learns the reliabilities"),
    "bs-k-pooled": Recipe("borda-ucb", "known", "bs-k with a narrower radius", _AS_RUN),
    "bs-un-pooled": Recipe("borda-ucb", "unknown", "bs-un with a narrower radius", _AS_RUN),
    "bs-ts": Recipe("thompson", "scores", "bias-aware Thompson sampling, learns the reliabilities"),
    "rucb": Recipe("rucb", "pooled", "relative UCB"),
    "rcs": Recipe("rcs", "pooled", "relative confidence sampling"),
    "dts": Recipe("dts", "pooled", "double Thompson sampling"),
    "mbtw": Recipe("mbtw", "pooled", "modified beat the winner"),
    "rmed1": Recipe("rmed1", "pooled", "relative minimum empirical divergence"),
    "rucb-b": Recipe("rucb", "unknown", "rucb that learns the reliabilities", _BY_COUNTS),
    "rcs-b": Recipe("rcs", "unknown", "rcs that learns the reliabilities", _BY_COUNTS),
    "dts-b": Recipe("dts", "unknown", "dts that learns the reliabilities", _BY_COUNTS),
    "uniform": Recipe("uniform", "pooled", "two different arms at random"),
}

ESTIMATORS: dict[str, Callable[[], Estimator]] = {
    "pooled": lambda: pooled.ESTIMATOR,
    "known": lambda: known.ESTIMATOR,
    "unknown": lambda: unknown.ESTIMATOR,
    "scores": lambda: scores.ESTIMATOR,
}
# Users register in front, so that a later built-in name cannot break a plugin.
POLICIES = ChainMap({}, BUILT_IN)


def built_in_options() -> dict[str, Setting]:
    parts: list[Any] = [module.ESTIMATOR for module in (unknown, scores)]
    rules = [recipe.declaration() for recipe in BUILT_IN.values()]
    return by_name(ASK, *(option for part in parts + rules for option in part.options))
