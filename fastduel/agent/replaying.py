"""Play a history again, from its start or a checkpoint, since no rule can take a vote back."""

import heapq
import math
from array import array

from fastduel.agent.history import History
from fastduel.agent.selection_log import HEARD, ROUND
from fastduel.agent.stepper import Stepper
from fastduel.support.arrays import Floats
from fastduel.support.sizes import Sizes

_FADING, _SELECTION, _VOTE = range(3)


class Replay:
    """It takes a new stepper through a history, which may grow between the calls of `catch_up`."""

    stepper: Stepper

    def __init__(self) -> None:
        self.fadings = array("q")
        self._sizes: Sizes | None = None
        self._votes = self._selections = 0

    def has_sizes(self, sizes: Sizes) -> bool:
        return sizes == self._sizes

    def resize(self, history: History, sizes: Sizes, reliability: Floats) -> None:
        """Build the first stepper, or one with more room that carries on from it."""
        start = history.checkpoints[-1] if history.checkpoints and not self._sizes else None
        if start:
            self._votes, self._selections = start.votes, start.selections
            self.fadings = history.fadings[: start.fadings]
        votes = history.votes.rows()[: self._votes]
        stepper = Stepper(history, sizes, reliability, votes, self.fadings, history.retired)
        if start:
            stepper.restore(start.memory)
        elif self._sizes:
            stepper.carry_on_from(self.stepper)
        self.stepper, self._sizes = stepper, sizes

    def catch_up(self, history: History) -> None:
        stepper, votes, selections = self.stepper, history.votes, history.selections
        rows, period = selections.rows()[self._selections :], stepper.fading.period
        # Events go by the votes before them, and then by their round. A vote ends its round.
        events = heapq.merge(
            (
                (history.fadings[index], (index + 1) * period + 1, _FADING, index)
                for index in range(len(self.fadings), len(history.fadings))
            ),
            ((int(row[HEARD]), int(row[ROUND]), _SELECTION, n) for n, row in enumerate(rows)),
            ((index, math.inf, _VOTE, index) for index in range(self._votes, len(votes))),
        )
        for _, _, kind, index in events:
            if kind == _FADING:
                stepper.fade()
                self.fadings.append(self._votes)
            elif kind == _SELECTION:
                menu, evaluator, t, stepper.choices[:], start = selections.read(rows[index])
                if history.sets and start is not None:
                    stepper.look_at(history.sets.at(start, len(history.arms)))
                stepper.choose(menu, evaluator, t)
                self._selections += 1
            else:
                stepper.observe(*votes[index])
                self._votes += 1
                if index < history.arms_changed_at:  # a stop then was about other arms
                    stepper.reopen()
