"""An agent's view of its arms and evaluators."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastduel.agent.stepper import Stepper
from fastduel.display.tables import format_table
from fastduel.display.text import encodable
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.policies.policy import estimator_of
from fastduel.support.arrays import Z_95, Floats
from fastduel.support.roster import Roster

_MOST_PRINTED = 30


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """What `Agent.leaderboard` returns. It prints as two tables.

    Attributes
    ----------
    arms
        An Arrow table, best first. A score is the mean chance of beating another arm.
    evaluators
        An Arrow table of estimated reliabilities.

    Examples
    --------
    >>> agent.leaderboard().arms.column_names[:3]
    ['rank', 'arm', 'score']
    """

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


class View(NamedTuple):
    """A copy of what a leaderboard needs, so that the agent can go on meanwhile."""

    arms: list[Any]
    evaluators: list[Any]
    votes: Floats
    preferences: Floats
    radius: Floats
    reliability: Floats
    merit: Floats
    uncertainty: Any


def look_at(state: Stepper, arms: Roster, evaluators: Roster, votes: Floats, t: int) -> View:
    estimates, uncertainty = state.estimates, estimator_of(state.policy).uncertainty
    return View(
        arms.labels(), evaluators.labels(), votes, preference_matrix(estimates),
        radius_matrix(estimates, t), reliability_vector(estimates, len(evaluators)).copy(),
        state.merit(), uncertainty and uncertainty(state.estimator),
    )  # fmt: skip


def _cells(labels: list[Any]) -> list[Any]:
    return [encodable(label) if isinstance(label, str) else label for label in labels]


def build_leaderboard(view: View) -> Leaderboard:
    arms, evaluators, votes, preferences, radius, reliability, merit, uncertainty = view
    count = len(arms)

    def borda(matrix: Floats) -> Floats:
        return (matrix.clip(0, 1).sum(axis=1) - 0.5) / (count - 1)

    by_arm: dict[str, Any] = {"arm": _cells(arms), "score": borda(preferences)}
    by_evaluator: dict[str, Any] = {"evaluator": _cells(evaluators), "reliability": reliability}
    if uncertainty:
        draw_columns, deviation = uncertainty
        by_arm |= draw_columns()
        reach = 0.5 * Z_95 * deviation[: len(evaluators)]
        by_evaluator |= {
            "low": (reliability - reach).clip(0, 1),
            "high": (reliability + reach).clip(0, 1),
        }
    else:
        by_arm |= {"low": borda(preferences - radius), "high": borda(preferences + radius)}
    by_arm["votes"] = np.bincount(votes[:, 1:3].astype(int).ravel(), minlength=count)
    by_evaluator["votes"] = np.bincount(votes[:, 0].astype(int), minlength=len(evaluators))
    order = np.lexsort((-by_arm["score"], -merit))
    ranked = pa.table(by_arm).take(order).add_column(0, "rank", [np.arange(1, count + 1)])
    return Leaderboard(ranked, pa.table(by_evaluator))
