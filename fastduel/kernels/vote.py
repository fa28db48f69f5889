"""One vote, as the world casts it and as estimators and rules hear it."""

from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index
from fastduel.support.arrays import Floats


class Vote(NamedTuple):
    """A new field goes last, with a default, so that only the code that uses it need change."""

    evaluator: int
    first: int
    second: int
    outcome: float  # the first arm's share
    round: int = 0  # in which it was cast; a delayed vote is heard later


# A vote in an array, where it waits to be heard. A trace has its columns in this order.
VOTE = np.dtype([*{"round": int, **Vote.__annotations__, "heard_at": int}.items()], align=True)


@inlined
def read_vote(row: Any) -> Vote:
    """Return the vote that a row of type `VOTE` holds."""
    first, second = known_index(row["first"]), known_index(row["second"])
    return Vote(known_index(row["evaluator"]), first, second, row["outcome"], row["round"])


@inlined
def lead_of(vote: Vote) -> float:
    """Return the vote as +1, 0 or −1 for the arm with the lower index."""
    return (2.0 * vote.outcome - 1.0) * (1.0 if vote.first < vote.second else -1.0)


@inlined
def logged_vote(rows: Floats, row: int, earlier: int) -> Vote:
    """Read a row of evaluator, first, second and outcome. So many votes came before these rows."""
    evaluator, first, second = int(rows[row, 0]), int(rows[row, 1]), int(rows[row, 2])
    return Vote(evaluator, first, second, rows[row, 3], earlier + row + 1)
