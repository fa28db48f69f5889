"""What can be read from an agent without changing it."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.agent.leaderboard import Leaderboard, build_leaderboard
from fastduel.agent.live_state import LiveState
from fastduel.agent.stepper import Stepper
from fastduel.display.text import encodable
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.policies.policy import Policy
from fastduel.readers.votes.log import Votes
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError


class Readings:
    """The base of `Agent`."""

    _live: LiveState

    @property
    def policy(self) -> Policy:
        """The policy that it runs, with its options."""
        return self._live.history.policy

    @property
    def round(self) -> int:
        """The current round: 1 + the larger of the pairs handed out and the votes seen."""
        return self._live.history.round

    @property
    def done(self) -> bool:
        """Whether the policy has stopped, so that no more votes are needed. Most never do."""
        return self.answer is not None

    @property
    def answer(self) -> Any:
        """The arm that it stopped at, or a list if its goal is several. It is None until `done`."""
        with self._live.lock:
            found = self._state.answer()
            if found is None:
                return None
            returned = self._live.history.returned
            return list(map(returned, found)) if isinstance(found, list) else returned(found)

    @property
    def arms(self) -> list[str] | list[int]:
        """The arms' names, or their indices if they have none."""
        with self._live.lock:
            return self._live.history.arms.labels()

    @property
    def evaluators(self) -> list[str] | list[int]:
        """The evaluators' names, or their indices if they have none."""
        with self._live.lock:
            return self._live.history.evaluators.labels()

    @property
    def preferences(self) -> Floats:
        """The K×K estimated chances that one arm beats another. Features are the latest ones."""
        with self._live.lock:
            return preference_matrix(self._live.read().estimates)

    @property
    def reliability(self) -> Floats:
        """The estimated reliability of each evaluator."""
        with self._live.lock:
            return reliability_vector(self._state.estimates, len(self._live.history.evaluators))

    @property
    def radius(self) -> Floats:
        """The confidence radius of p̂ in the current round, K×K. Features are the latest ones."""
        with self._live.lock:
            return radius_matrix(self._live.read().estimates, self.round)

    @property
    def theta(self) -> Floats:
        """θ̂, the estimated weight of each feature. An arm's utility is `features[arm] @ theta`."""
        with self._live.lock:
            estimates = self._state.estimates
            if not estimates.context.theta.size:
                raise InputError(
                    f"{self.policy.name} estimates no theta; use a policy such as bs-lin"
                )
            return estimates.context.theta[: estimates.dimension].copy()

    def leaderboard(self, features: ArrayLike | None = None) -> Leaderboard:
        """Rank the arms with their uncertainty, and list the evaluators. It changes no state.

        Parameters
        ----------
        features
            For an agent with a `dimension`: the K×d set to rank by. By default it is the latest,
            which is that of the last `select`, or else of the last vote.

        Returns
        -------
        A `Leaderboard`.

        Examples
        --------
        >>> len(agent.leaderboard().arms)
        3
        """
        return build_leaderboard(self._live, features)

    @property
    def votes(self) -> Votes:
        """The votes that it has observed, as a log that `fit` takes. It has no features."""
        with self._live.lock:
            log, labels = self._live.history.votes.copy(), (self.arms, self.evaluators)
        arms, evaluators = (tuple(encodable(str(name)) for name in names) for names in labels)
        evaluator, first, second = np.array([log.evaluator, log.first, log.second])
        return Votes(arms, evaluators, evaluator, first, second, np.asarray(log.outcome))

    @property
    def _state(self) -> Stepper:
        return self._live.stepper
