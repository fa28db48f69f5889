"""Rank an agent's arms, and list its evaluators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.agent.live_state import LiveState
from fastduel.display.tables import format_table
from fastduel.display.text import encodable
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.support.arrays import Z_95, Floats

_MOST_PRINTED = 30
_BY_LATEST = "The arms are ranked by their latest features. Pass features= for others."


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """`Agent.leaderboard` returns this. It prints as two tables.

    Attributes
    ----------
    arms
        An Arrow table, best first. A score is the mean chance of beating another arm. Arms that
        are `retired` come last, and have no rank. A policy for features adds each `utility`.
    evaluators
        An Arrow table of estimated reliabilities. Under bs-ts and bs-find, `favours` names the arm
        that an evaluator almost surely picks more often than judging explains, and is else null.
    note
        It says so if the arms are ranked by the latest features, and is otherwise empty.

    Examples
    --------
    >>> agent.leaderboard().arms.column_names[:3]
    ['rank', 'arm', 'score']
    """

    arms: pa.Table
    evaluators: pa.Table
    note: str = ""

    def _shown(self, format: str, gap: str) -> str:
        hidden = len(self.evaluators) - _MOST_PRINTED
        has_retired = any(self.arms["retired"].to_pylist())
        arms = self.arms if has_retired else self.arms.drop_columns("retired")
        parts = [format_table(t, format) for t in (arms, self.evaluators[:_MOST_PRINTED])]
        if hidden > 0:
            parts.append(f"and {hidden:,} more evaluators")
        return gap.join([self.note, *parts] if self.note else parts)

    def __repr__(self) -> str:
        return self._shown("text", "\n\n")

    def _repr_html_(self) -> str:
        return self._shown("html", "<br>")


def _cells(labels: list[Any]) -> list[Any]:
    return [encodable(label) if isinstance(label, str) else label for label in labels]


def _borda(chances: Floats) -> Floats:
    """Return each arm's mean chance of beating another."""
    return (chances.clip(0, 1).sum(axis=1) - 0.5) / (len(chances) - 1)


def build_leaderboard(live: LiveState, features: Any) -> Leaderboard:
    history, uncertainty = live.history, live.history.policy.estimator_code.uncertainty
    with live.lock:  # take copies, so that the agent can go on during the slow work
        arms, evaluators = history.arms.labels(), history.evaluators.labels()
        votes, estimates = history.votes.copy(), live.read(features).estimates
        is_by_latest = features is None and history.features_to_read(None) is not None
        merit, utilities = live.stepper.merit(), estimates.context.utilities[: len(arms)].copy()
        preferences, radius = preference_matrix(estimates), radius_matrix(estimates, history.round)
        reliability = reliability_vector(estimates, len(evaluators))
        posterior = uncertainty(live.stepper.estimator) if uncertainty else None
        retired, remaining = (
            np.isin(range(len(arms)), list(history.retired)),
            live.stepper.remaining,
        )
        chance_best = remaining.chance_best() if posterior and remaining else None
    by_arm: dict[str, Any] = {"arm": _cells(arms)}
    if len(utilities):
        by_arm["utility"] = utilities
    by_arm["score"] = _borda(preferences)
    by_evaluator: dict[str, Any] = {"evaluator": _cells(evaluators), "reliability": reliability}
    if posterior:
        by_arm |= posterior.arm_columns()
        if chance_best:
            by_arm["chance_best"][retired], by_arm["chance_best"][~retired] = 0.0, chance_best()
        reach = 0.5 * Z_95 * posterior.weight_deviation[: len(evaluators)]  # w = 2η − 1
        by_evaluator["low"] = (reliability - reach).clip(0, 1)
        by_evaluator["high"] = (reliability + reach).clip(0, 1)
    else:
        by_arm |= {"low": _borda(preferences - radius), "high": _borda(preferences + radius)}
    by_arm["votes"] = np.bincount(np.append(votes.first, votes.second), minlength=len(arms))
    by_arm["retired"] = retired
    by_evaluator["votes"] = np.bincount(np.asarray(votes.evaluator), minlength=len(evaluators))
    if posterior and len(posterior.favours):
        favours = posterior.favours[: len(evaluators)]
        by_evaluator["favours"] = pa.array(by_arm["arm"]).take(pa.array(favours, mask=favours < 0))
    order = np.lexsort((-by_arm["score"], -merit, retired))
    ranks = pa.array(np.arange(1, len(arms) + 1), mask=retired[order])
    ranked = pa.table(by_arm).take(order).add_column(0, "rank", ranks)
    return Leaderboard(ranked, pa.table(by_evaluator), _BY_LATEST if is_by_latest else "")
