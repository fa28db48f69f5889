"""The sizes that the state of a rule, an estimator or a voter is built for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.support.checks import MAX_HORIZON
from fastduel.support.settings import Setting, whole_number


class Sizes(NamedTuple):
    arms: int
    evaluators: int
    votes: int  # the most votes that a state must hold
    growing: bool = False  # a live agent keeps one layout, since another would need compiling
    with_evidence: bool = True  # the rule reads `Estimates.evidence`
    raw_planes: int = 0  # how many planes `Estimates.raw_wins` has
    seed: int = 0
    replicate: int = 0  # the first replicate that the state will play
    dimension: int = 0  # the features of an arm
    has_one_set: bool = False  # of features, for the whole run
    with_pairs: bool = False  # the rule reads p̂ or its radius, which features do not give at once

    @property
    def pairs(self) -> int:
        return self.arms * (self.arms - 1) // 2


PLANNED_HORIZON = Setting(
    "horizon",
    None,
    whole_number(1, MAX_HORIZON),
    "the rounds that it plans for; by default those of the run",
)


def horizon_for(sizes: Sizes, options: Mapping[str, Any]) -> int:
    return options.get("horizon") or sizes.votes
