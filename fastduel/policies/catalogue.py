"""The one table from policy names to a rule over an estimator."""

import importlib
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fastduel.estimators import known, known_scores, pooled, scores, unknown
from fastduel.estimators.estimates import Estimator
from fastduel.estimators.linear import logistic, weighted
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

    @property
    def aim(self) -> str | None:
        """The kind of winner that it seeks. A user's rule says so only by its goal, if it stops."""
        if self.user_rule:
            return {"borda": "borda", "unbeaten": "condorcet"}.get(self.declaration().goal or "")
        return _AIMS.get(self.rule, "condorcet")

    def estimator_called(self, name: str, is_chosen: bool) -> Estimator:
        """Return a user's estimator of this name first, unless it is a built-in policy's own."""
        return (ESTIMATORS if is_chosen or self.user_rule else _BUILT_IN_ESTIMATORS)[name]()


# The other rules aim at a Condorcet winner. With features, all kinds of winner are one arm.
_AIMS = {
    **dict.fromkeys(("borda-ucb", "dueling-exp3", "borda-elimination", "active-ranking"), "borda"),
    **dict.fromkeys(("thompson", "dts", "dts-plus", "ccb", "ecw-rmed"), "copeland"),
    **dict.fromkeys(("uniform", "maxinp", "maxpair-ucb", "colstim", "rcdb", "linear-thompson")),
}
_BY_COUNTS = {"radius": "pooled", "weighting": "counts"}
_NARROW = {**_BY_COUNTS, "explore": 0.03}
_MERGING, _HOEFFDING = {**_BY_COUNTS, "alpha": 1.01}, {**_BY_COUNTS, "alpha": 0.5}

BUILT_IN = {
    "ucb": Recipe("borda-ucb", "pooled", "Borda UCB, blind to bias"),
    "bs-k": Recipe("borda-ucb", "known", "bias-sensitive UCB, told each reliability"),
    "bs-un": Recipe("borda-ucb", "unknown", "bias-sensitive UCB, learns the reliabilities"),
    "bs-k-pooled": Recipe("borda-ucb", "known", "bs-k with a narrower radius", _NARROW),
    "bs-un-pooled": Recipe("borda-ucb", "unknown", "bs-un with a narrower radius", _NARROW),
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
    "bs-ts-k": Recipe("thompson", "known-scores", "bs-ts, told each reliability"),
    "dts-plus": Recipe("dts-plus", "pooled", "dts that breaks ties by regret"),
    "rmed2": Recipe("rmed2", "pooled", "rmed1 that finds each arm's cheapest eliminator"),
    "rmed2fh": Recipe("rmed2fh", "pooled", "rmed2 for a fixed horizon"),
    "ccb": Recipe("ccb", "pooled", "Copeland confidence bound", _BY_COUNTS),
    "ecw-rmed": Recipe("ecw-rmed", "pooled", "efficient Copeland winners RMED"),
    "merge-rucb": Recipe("merge-rucb", "pooled", "rucb in batches, for many arms", _MERGING),
    "merge-dts": Recipe("merge-dts", "pooled", "dts in batches, for many arms", _MERGING),
    "self-sparring": Recipe("self-sparring", "pooled", "Thompson sampling against itself"),
    "sparring": Recipe("sparring", "pooled", "two UCB learners"),
    "versatile-db": Recipe("versatile-db", "pooled", "two Tsallis-INF learners"),
    "rex3": Recipe("rex3", "pooled", "relative exponential weights"),
    "dueling-exp3": Recipe("dueling-exp3", "pooled", "exponential weights for Borda regret"),
    "if2": Recipe("if2", "pooled", "interleaved filter 2", {**_BY_COUNTS, "alpha": 4}),
    "btm": Recipe("btm", "pooled", "beat the mean"),
    "savage": Recipe("savage", "pooled", "Condorcet SAVAGE", _HOEFFDING),
    "ws-w": Recipe("ws-w", "pooled", "winner stays, for weak regret"),
    "ws-s": Recipe("ws-s", "pooled", "winner stays, for strong regret"),
    "btw-reset": Recipe("btw-reset", "pooled", "beat the winner reset, for arms that change"),
    "knockout": Recipe("knockout", "pooled", "stops at an unbeaten arm", _HOEFFDING),
    "borda-elimination": Recipe("borda-elimination", "pooled", "stops at the Borda winner"),
    "active-ranking": Recipe("active-ranking", "pooled", "stops at the top k, or a full ranking"),
    "bs-find": Recipe("bs-find", "scores", "bs-ts that stops at an unbeaten arm"),
    "maxinp": Recipe("maxinp", "linear", "with features: the widest pair that may be best"),
    "maxpair-ucb": Recipe("maxpair-ucb", "linear", "with features: the most optimistic pair"),
    "colstim": Recipe("colstim", "linear", "with features: a noisy leader and its best rival"),
    "rcdb": Recipe("rcdb", "linear", "maxpair-ucb for corrupted votes", {"corruption": 25}),
    "bs-lin": Recipe("linear-thompson", "linear-scores", "bs-ts with features"),
    "bs-lin-k": Recipe("linear-thompson", "known-linear-scores", "bs-lin, told each reliability"),
}

_BUILT_IN_ESTIMATORS: dict[str, Callable[[], Estimator]] = {
    "pooled": lambda: pooled.ESTIMATOR,
    "known": lambda: known.ESTIMATOR,
    "unknown": lambda: unknown.ESTIMATOR,
    "scores": lambda: scores.ESTIMATOR,
    "known-scores": lambda: known_scores.ESTIMATOR,
    "linear": lambda: logistic.ESTIMATOR,
    "linear-scores": lambda: weighted.ESTIMATOR,
    "known-linear-scores": lambda: weighted.KNOWN_ESTIMATOR,
}
# A user's name wins over a built-in one, so that a new built-in name cannot break a plugin.
ESTIMATORS = dict(_BUILT_IN_ESTIMATORS)
POLICIES = ChainMap({}, BUILT_IN)


def built_in_options() -> dict[str, Setting]:
    parts: list[Any] = [unknown.ESTIMATOR, scores.ESTIMATOR, logistic.ESTIMATOR]
    rules = [recipe.declaration() for recipe in BUILT_IN.values()]
    return by_name(ASK, *(option for part in parts + rules for option in part.options))
