"""An agent's view of its arms and evaluators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.agent.stepper import Stepper
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.policies.policy import estimator_of
from fastduel.support.arrays import Floats
from fastduel.support.roster import Roster
from fastduel.support.tables import format_table

_MOST_PRINTED = 30


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """`arms` is best first. A score is the mean chance of beating another arm."""

    arms: pa.Table
    evaluators: pa.Table

    def _shown(self, format: str, gap: str) -> str:
        hidden = len(self.evaluators) - _MOST_PRINTED
        parts = [format_table(t, format) for t in (self.arms, self.evaluators[:_MOST_PRINTED])]
        return gap.join(parts + [f"and {hidden:,} more evaluators"] * (hidden > 0))

    def __repr__(self) -> str:
        return self._shown("text", "\n\n")

    def _repr_html_(self) -> str:
        return self._shown("html", "<br>")


def build_leaderboard(
    state: Stepper, arms: Roster, evaluators: Roster, votes: Floats, t: int
) -> Leaderboard:
    estimates, count = state.estimates, len(arms)
    preferences, radius = preference_matrix(estimates), radius_matrix(estimates, t)
    weight = estimates.weight[: len(evaluators)]

    def borda(matrix: Floats) -> Floats:
        return (matrix.clip(0, 1).sum(axis=1) - 0.5) / (count - 1)

    by_arm: dict[str, Any] = {"arm": arms.labels(), "score": borda(preferences)}
    by_evaluator: dict[str, Any] = {
        "evaluator": evaluators.labels(),
        "reliability": reliability_vector(estimates, len(evaluators)),
    }
    if uncertainty := estimator_of(state.policy).uncertainty:
        columns, deviation = uncertainty(state.estimator)
        by_arm |= columns
        reach = 1.96 * deviation[: len(evaluators)]
        for name, bound in (("low", weight - reach), ("high", weight + reach)):
            by_evaluator[name] = 0.5 + 0.5 * bound.clip(-1, 1)
    else:
        by_arm |= {"low": borda(preferences - radius), "high": borda(preferences + radius)}
    by_arm["votes"] = np.bincount(votes[:, 1:3].astype(int).ravel(), minlength=count)
    by_evaluator["votes"] = np.bincount(votes[:, 0].astype(int), minlength=len(evaluators))
    order = np.lexsort((-by_arm["score"], -state.merit()))
    ranked = pa.table(by_arm).take(order).add_column(0, "rank", [np.arange(1, count + 1)])
    return Leaderboard(ranked, pa.table(by_evaluator))
