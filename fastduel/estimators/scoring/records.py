"""Each evaluator's record on each arm, with what it shows of a favourite.

Only records that have votes exist. Lists link an arm to its records, and a record to its cells, so
the work grows with the votes and not with the crowd.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.cells import LEAD, VOTES, SparseCells, clear_cells, locate, sparse_table
from fastduel.estimators.fading import fade_counts
from fastduel.estimators.scoring.crowd import vote_variance
from fastduel.kernels.filling import fill, fill_lanes
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import padded
from fastduel.kernels.scalars import larger
from fastduel.support.arrays import Floats, Record, buffer
from fastduel.support.sizes import Sizes

END = -1  # of a list
PULLS = 3  # the values that a fan's b may take
_UNEXPLAINED = 0.4  # the share of E[b²] that is still in doubt once E[b] is taken off the votes

_BELIEF = np.dtype(
    [
        ("votes", float),
        ("surplus", float, PULLS),  # the Bayes factor for a fan with each b, less 1
        ("chance", float),  # π: that this arm is the evaluator's favourite
        ("pull", float),  # E[b], where b is 0 for any other arm
        ("square", float),  # E[b²]
        ("information", float),  # H = Σ h, when tastes were last learnt
    ]
)
_LINK = np.dtype([("next_of_arm", np.int32), ("first_side", np.int32)])
_SIDE = np.dtype([("record", np.uint32), ("next", np.int32)])
# Rows of `Records.by_arm`: its votes, its cells, and the most votes that any record of it has had.
ARM_VOTES, ARM_CELLS, LONGEST = range(3)


class Records(NamedTuple):
    keys: SparseCells  # numbers the records in order of first vote; each one's "pair" is its arm
    beliefs: Record
    links: Record
    sides: Record  # cell c has its lower arm at 2c, and its higher at 2c + 1
    first_of_arm: Any
    by_arm: Floats

    @property
    def in_use(self) -> Record:
        """The beliefs of the records that exist, which are all that an agent need save."""
        return self.beliefs[: self.keys.used[0]]


def new_records(sizes: Sizes, cells: SparseCells) -> Records:
    keys = sparse_table(sizes.evaluators, sizes.arms, 2 * cells.group.size, planes=0)
    return Records(
        keys=keys,
        beliefs=buffer(keys.group.size, _BELIEF),
        links=buffer(keys.group.size, _LINK),
        sides=buffer(2 * cells.group.size, _SIDE),
        first_of_arm=buffer(sizes.arms, np.int32),
        by_arm=buffer((3, padded(sizes.arms))),
    )


@inlined
def clear_records(records: Records) -> None:
    clear_cells(records.keys)
    fill(records.first_of_arm, END)
    fill_lanes(records.by_arm, 0.0)


@inlined
def record_count(records: Records) -> int:
    return records.keys.used[0]


@inlined
def evaluator_of(records: Records, index: int) -> int:
    return records.keys.group[index]


@inlined
def arm_of(records: Records, index: int) -> int:
    return records.keys.pair[index]


@inlined
def _record_of(records: Records, evaluator: int, arm: int) -> int:
    """Return the evaluator's record on this arm, making it if it is new."""
    known = record_count(records)
    index = locate(records.keys, evaluator, arm)
    if index == known:
        link, belief = records.links[index], records.beliefs[index]
        link["first_side"], link["next_of_arm"] = END, records.first_of_arm[arm]
        records.first_of_arm[arm] = index
        belief["votes"] = belief["information"] = 0.0
        belief["chance"] = belief["pull"] = belief["square"] = 0.0
        fill(belief["surplus"], 0.0)
    return index


@inlined
def link_cell(records: Records, cells: SparseCells, cell: int) -> None:
    """Put a cell on the lists of its two records."""
    pair = int(cells.pair[cell])
    high = int(0.5 + math.sqrt(0.25 + 2.0 * pair))
    low = pair - high * (high - 1) // 2
    for side in range(2 * cell, 2 * cell + 2):
        arm = high if side & 1 else low
        index = _record_of(records, int(cells.group[cell]), arm)
        link = records.links[index]
        records.sides[side]["record"], records.sides[side]["next"] = index, link["first_side"]
        link["first_side"] = side
        records.by_arm[ARM_CELLS, arm] += 1.0


@inlined
def count_on_records(records: Records, cell: int) -> None:
    """Count one vote in a cell on both its records."""
    for side in range(2 * cell, 2 * cell + 2):
        index = records.sides[side]["record"]
        belief, arm = records.beliefs[index], arm_of(records, index)
        belief["votes"] += 1.0
        records.by_arm[ARM_VOTES, arm] += 1.0
        records.by_arm[LONGEST, arm] = larger(belief["votes"], records.by_arm[LONGEST, arm])


@inlined
def beliefs_of(records: Records, cell: int) -> tuple[Any, Any]:
    """Return the beliefs about a cell's evaluator, on its lower arm and on its higher."""
    low, high = records.sides[2 * cell]["record"], records.sides[2 * cell + 1]["record"]
    return records.beliefs[low], records.beliefs[high]


@inlined
def doubt_of(belief: Any) -> float:
    """Return 0.4·E[b²]·N: the variance that a favourite adds to a record, over that of luck."""
    return _UNEXPLAINED * belief["square"] * belief["votes"]


@inlined
def counted_votes(
    records: Records, cells: SparseCells, cell: int, honest_mean: float
) -> tuple[float, float]:
    """Return a cell's votes and lead, less the favourites' part, and weighed by their precision.

    With f = 1 − b[i] − b[j], a vote has the mean μ = b[i] − b[j] + f·w·q. Its precision is
    c = 1/(1 − min(μ², 0.9)), over 1 + the doubts of both records. The results are c·f²·n and
    c·f·(y − n·(b[i] − b[j])).
    """
    low, high = beliefs_of(records, cell)
    free, offset = larger(1.0 - low["pull"] - high["pull"], 0.0), low["pull"] - high["pull"]
    mean, votes = offset + free * honest_mean, cells.planes[VOTES, cell]
    scale = free / (vote_variance(mean) * (1.0 + doubt_of(low) + doubt_of(high)))
    return scale * free * votes, scale * (cells.planes[LEAD, cell] - votes * offset)


@inlined
def fade_records(records: Records, cells: SparseCells, factor: float) -> None:
    """Multiply the counts by `factor`, and link the cells again, since fading has moved them."""
    fade_counts(records.by_arm[ARM_VOTES], factor)
    fill_lanes(records.by_arm[ARM_CELLS], 0.0)
    for index in range(record_count(records)):
        records.beliefs[index]["votes"] *= factor
        records.beliefs[index]["information"] *= factor
        records.links[index]["first_side"] = END
    for cell in range(cells.used[0]):
        link_cell(records, cells, cell)
