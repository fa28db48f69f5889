"""Families of arms that are drawn anew for each replicate."""

from typing import Any

import numpy as np

from fastduel.kernels.random import CYCLES, PREFERENCES, normal_rows
from fastduel.problems.gaps import logistic
from fastduel.problems.problem import Problem, Reliability
from fastduel.problems.settings import ARMS, PAIR_VARIANCE, RELIABILITY, SCORE_VARIANCE
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import InputError


class BradleyTerry(Problem):
    """The paper's random instances, drawn anew for each replicate:

        p[i,j] = 1 / (1 + exp(s[j] − s[i])),    s ~ Normal(0, score_variance)

    There are 10 evaluators, unless `evaluators` or a list of reliabilities says otherwise.
    """

    _kind = "bradley-terry"
    _own: tuple[str, ...] = ("arms", "score_variance")

    def __init__(
        self,
        arms: int = ARMS.default,
        evaluators: int | None = None,
        score_variance: float = SCORE_VARIANCE.default,
        reliability: Reliability = RELIABILITY.default,
        **conditions: Any,
    ) -> None:
        super().__init__(arms, evaluators=evaluators, reliability=reliability, **conditions)
        self.score_variance = SCORE_VARIANCE(score_variance)

    def _draw_log_odds(self, seed: int, replicates: Ints) -> Floats:
        scores = normal_rows(seed, replicates, PREFERENCES, self.arms) * self.score_variance**0.5
        return scores[:, :, None] - scores[:, None, :]

    def _draw_preferences(self, seed: int, replicates: Ints) -> Floats:
        return logistic(self._draw_log_odds(seed, replicates))

    def _describe_arms(self) -> str:
        return f"{self.arms} random Bradley-Terry arms (score variance {self.score_variance:g})"


class Intransitive(BradleyTerry):
    """Random matrices with cycles: each pair's log-odds gain a Normal(0, pair_variance) term."""

    _kind, _own = "intransitive", ("arms", "score_variance", "pair_variance")

    def __init__(
        self,
        arms: int = ARMS.default,
        evaluators: int | None = None,
        score_variance: float = SCORE_VARIANCE.default,
        reliability: Reliability = RELIABILITY.default,
        *,
        pair_variance: float = 4.0,
        **conditions: Any,
    ) -> None:
        super().__init__(arms, evaluators, score_variance, reliability, **conditions)
        self.pair_variance = PAIR_VARIANCE(pair_variance)

    def _draw_log_odds(self, seed: int, replicates: Ints) -> Floats:
        noise = normal_rows(seed, replicates, CYCLES, self.arms**2) * self.pair_variance**0.5
        upper = np.triu(noise.reshape(-1, self.arms, self.arms), 1)
        return super()._draw_log_odds(seed, replicates) + upper - upper.transpose(0, 2, 1)

    def _check_gap(self, gap: str) -> None:
        if gap == "condorcet":
            raise InputError(
                "intransitive matrices often have no Condorcet winner; use the gap 'copeland'"
            )

    def _describe_arms(self) -> str:
        variances = f"score variance {self.score_variance:g}, pair variance {self.pair_variance:g}"
        return f"{self.arms} random intransitive arms ({variances})"
