"""What to do after a fit, and the words that say so."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from fastduel.display import page
from fastduel.display.tables import format_table
from fastduel.display.text import for_terminal
from fastduel.support.checks import InputError

DECIDED, DRAW, BUY, UNCLEAR = "decided", "draw", "buy", "unclear"
_PRINTED_PAIRS = 20


def check_plannable(method: str) -> None:
    if method == "pairwise":
        raise InputError("a plan needs scores in log-odds; leave out method='pairwise'")


def pair_table(first: Iterable[str], second: Iterable[str], votes: Iterable[int]) -> pa.Table:
    schema = pa.schema({"first": pa.string(), "second": pa.string(), "votes": pa.int64()})
    return pa.table([list(first), list(second), list(votes)], schema=schema)


@dataclass(frozen=True, eq=False, repr=False)
class VotePlan:
    """`Fit.plan` returns this. It prints as its advice, and the pairs to buy next.

    Attributes
    ----------
    verdict
        "decided", "draw" or "buy". It is "unclear" where more votes would not settle the question,
        as when the leader depends on a column.
    leader
        The arm that leads now. Under "decided" and "draw" it is the one to choose.
    votes, low, high
        The median of the further votes that are needed, and their 90% range. They are 0 under
        "decided" and "draw", and None under "unclear".
    pairs
        An Arrow table of `first`, `second` and `votes`: the batch to buy before planning again.
    evaluators
        The trusted evaluators, if it is their votes that are needed.
    advice
        The sentences that it prints.

    Examples
    --------
    >>> fit.plan().pairs.column_names
    ['first', 'second', 'votes']
    """

    verdict: str
    leader: str
    advice: tuple[str, ...]
    votes: int | None = 0
    low: int | None = 0
    high: int | None = 0
    pairs: pa.Table = field(default_factory=lambda: pair_table([], [], []))
    evaluators: tuple[str, ...] = ()

    def __repr__(self) -> str:
        blocks = ["\n".join(map(for_terminal, self.advice))]
        if len(self.pairs):
            blocks += [format_table(self.pairs[:_PRINTED_PAIRS]), *_rest(self, _PRINTED_PAIRS)]
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        return "\n".join(html_blocks(self, _PRINTED_PAIRS))


def _rest(plan: VotePlan, shown: int) -> list[str]:
    if len(plan.pairs) <= shown:
        return []
    votes = sum(plan.pairs["votes"][shown:].to_pylist())
    return [f"The other {len(plan.pairs) - shown:,} pairs take {votes:,} votes."]


def html_blocks(plan: VotePlan, most_pairs: int) -> list[str]:
    blocks = [page.paragraph(line) for line in plan.advice]
    if len(plan.pairs):
        blocks += [
            page.table(plan.pairs[:most_pairs]),
            *map(page.paragraph, _rest(plan, most_pairs)),
        ]
    return blocks
