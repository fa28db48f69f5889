"""Families of arms that are drawn anew for each replicate."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.kernels.random import CYCLES, PREFERENCES, normal_rows
from fastduel.problems.crowd_change import OnePhase
from fastduel.problems.gaps import logistic
from fastduel.problems.instance import Instance
from fastduel.problems.problem import Reliability
from fastduel.problems.scores import check_scored, without_scores
from fastduel.problems.settings import (
    ARMS,
    CONDITIONS,
    PAIR_VARIANCE,
    RELIABILITY,
    SCORE_VARIANCE,
    SPREAD,
)
from fastduel.readers.matrix import Matrix
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import InputError, whole
from fastduel.support.settings import taking


@taking(CONDITIONS)
class BradleyTerry(OnePhase):
    """The paper's random instances, drawn anew for each replicate:

        p[i,j] = 1 / (1 + exp(s[j] − s[i])),    s ~ Normal(0, score_variance)

    There are 10 evaluators, unless `evaluators` or a list of reliabilities says otherwise.

    Parameters
    ----------
    arms
        Their number.
    score_variance
        The variance of the arms' scores. The larger, the easier they are to tell apart.

    Examples
    --------
    >>> problem = fd.BradleyTerry(arms=5, reliability="uniform(0.5,1)", tie_rate=0.1)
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

    def _check_scored(self) -> None:
        pass

    def _describe_arms(self) -> str:
        return f"{self.arms} random Bradley-Terry arms (score variance {self.score_variance:g})"


@taking(CONDITIONS)
class Intransitive(BradleyTerry):
    """Random matrices with cycles: each pair's log-odds gain a Normal(0, pair_variance) term.

    Parameters
    ----------
    arms, score_variance
        As for `BradleyTerry`.
    pair_variance
        The variance of each pair's own term. The larger, the more cycles.

    Examples
    --------
    >>> results = fd.simulate(fd.Intransitive(arms=4), "dts", 100, 2, gap="copeland")
    """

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

    def _check_scored(self) -> None:
        raise without_scores("no scores give intransitive arms their cycles")

    def _check_gap(self, gap: str) -> None:
        if gap == "condorcet":
            raise InputError(
                "intransitive matrices often have no Condorcet winner; use the gap 'copeland'"
            )

    def _describe_arms(self) -> str:
        variances = f"score variance {self.score_variance:g}, pair variance {self.pair_variance:g}"
        return f"{self.arms} random intransitive arms ({variances})"


def _shuffled_arms(seed: int, replicates: Ints, arms: int) -> Ints:
    return normal_rows(seed, replicates, PREFERENCES, arms).argsort(axis=1)


@taking(CONDITIONS)
class Mallows(OnePhase):
    """Arms in a random order, under Mallows' model of rankings with dispersion φ = `spread`.

    An arm beats the one d places behind it with chance

        Σ z·φ^(z−1) over z = 1..d, divided by (1 + ... + φ^(d−1))·(1 + ... + φ^d)

    Parameters
    ----------
    arms
        Their number.
    spread
        From 0, where the better arm always wins, to 1, where every duel is a coin toss.

    Examples
    --------
    >>> problem = fd.Mallows(arms=5, spread=0.5)
    """

    _kind, _own = "mallows", ("arms", "spread")

    def __init__(
        self, arms: int = ARMS.default, spread: float = SPREAD.default, **conditions: Any
    ) -> None:
        super().__init__(arms, **conditions)
        self.spread = SPREAD(spread)

    def _draw_preferences(self, seed: int, replicates: Ints) -> Floats:
        powers = self.spread ** np.arange(self.arms)
        sums, weighted = powers.cumsum(), (np.arange(1, self.arms + 1) * powers).cumsum()
        lead = np.concatenate([[0], weighted[:-1] / (sums[:-1] * sums[1:]) - 0.5])
        place = _shuffled_arms(seed, replicates, self.arms)
        behind = place[:, None, :] - place[:, :, None]
        return 0.5 + np.sign(behind) * lead[np.abs(behind)]

    def _describe_arms(self) -> str:
        return f"{self.arms} Mallows arms in random order (spread {self.spread:g})"


@taking(CONDITIONS)
class Submatrix(OnePhase):
    """Each replicate plays `arms` of a larger matrix's arms, picked at random.

    Parameters
    ----------
    matrix
        A square array or a `Matrix` of preferences.
    arms
        How many to pick.
    names
        A name for each of the matrix's arms.

    Examples
    --------
    >>> fd.Submatrix(instance.preferences, arms=3).arms
    3
    """

    _kind, _own = "submatrix", ("matrix", "arms", "_names")

    def __init__(
        self,
        matrix: ArrayLike | Matrix,
        arms: int = ARMS.default,
        *,
        names: Iterable[str] | None = None,
        **conditions: Any,
    ) -> None:
        whole_matrix = Instance(matrix, names=names)
        self.matrix, self._names = whole_matrix.preferences, whole_matrix.names
        super().__init__(whole("arms", arms, 2, len(self.matrix)), **conditions)

    def _draw_preferences(self, seed: int, replicates: Ints) -> Floats:
        picked = _shuffled_arms(seed, replicates, len(self.matrix))[:, : self.arms]
        return self.matrix[picked[:, :, None], picked[:, None, :]]

    def _draw_names(self, seed: int, replicate: int) -> list[str]:
        picked = _shuffled_arms(seed, np.array([replicate]), len(self.matrix))[0, : self.arms]
        return [self._names[arm] if self._names else str(arm) for arm in picked]

    def _check_scored(self) -> None:
        check_scored(self.matrix)

    def _check_gap(self, gap: str) -> None:
        if gap != "condorcet" or self.arms == 2:
            return
        beats = self.matrix > 0.5 + 1e-12
        losses = beats.sum(axis=0)
        while (losses > 0).any():  # peel off unbeaten arms, until only cycles are left
            if not (unbeaten := losses == 0).any():
                raise InputError(
                    "this matrix has a cycle, so a subset may have no Condorcet winner; use the "
                    "gap 'copeland' or 'borda'"
                )
            losses -= beats[unbeaten].sum(axis=0)
            losses[unbeaten] = -1

    def _describe_arms(self) -> str:
        return f"{self.arms} arms picked at random from a matrix of {len(self.matrix)}"
