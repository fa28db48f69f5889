"""Holds a log of votes as arrays, and reads further columns of its source."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from fastduel.display.text import for_terminal
from fastduel.readers.text_file import naming
from fastduel.readers.votes.groupings import Grouping
from fastduel.readers.votes.header import Header
from fastduel.readers.votes.table import Codes, Column, Table
from fastduel.support.arrays import Flags, Floats, Ints
from fastduel.support.checks import InputError, shown


@dataclass(frozen=True, eq=False)
class Origin:
    """Where votes came from. Further columns are read when asked for, so no text is held."""

    name: str
    table: Table
    rows: Codes  # the table's row for each vote
    swapped: Flags  # the votes whose second arm column was shown first
    unused: list[Column]  # the first rows of the columns that have no role
    groupings: list[Grouping]  # each row's group, by the unused columns that may form groups


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """A log of votes. Its arrays have an entry for each vote, in the order of the source.

    Parameters
    ----------
    arms, evaluators
        The names.
    evaluator
        Who voted, as an index into `evaluators`.
    first, second
        The arms, as indices into `arms`.
    outcome
        The first arm's share of the vote: 1 if it won, 0 if it lost and 0.5 for a tie.
    has_sides
        False if the log does not show which arm came first.
    notes
        How the source was understood.
    count
        How many votes each entry stands for, or None if each is one.

    Examples
    --------
    >>> len(votes), votes.arms
    (600, ('0', '1', '2', '3'))
    """

    arms: tuple[str, ...]
    evaluators: tuple[str, ...]
    evaluator: Codes
    first: Codes
    second: Codes
    outcome: Floats
    has_sides: bool = True
    notes: tuple[str, ...] = ()
    count: Floats | None = None
    _origin: Origin | None = None
    _revotes: tuple[str, ...] = ()  # the warning, if some rows may correct others

    def __len__(self) -> int:
        return len(self.outcome)

    def __repr__(self) -> str:
        counts = counts_of(self)
        sizes = {
            "vote": counts.sum(),
            "arm": len(self.arms),
            "evaluator": len(self.evaluators),
            "tie": counts[self.outcome == 0.5].sum(),
        }
        heading = ", ".join(counted(size, noun) for noun, size in sizes.items())
        return "\n".join([heading, *(f"  {for_terminal(note)}" for note in self.notes)])

    def codes(self, column: str) -> Codes:
        """Number the values of another column of the source, which is read again and must be
        unchanged.

        Parameters
        ----------
        column
            Its name.

        Returns
        -------
        An integer for each vote, equal where that column's cells are equal.

        Examples
        --------
        >>> len(set(votes.codes("round")))
        600
        """
        with _reading(self, column) as (cells, _):
            return cells.indices_in(sorted(cells.texts))


@contextmanager
def _reading(votes: Votes, name: str, blanks: bool = False) -> Iterator[tuple[Column, Origin]]:
    """Read a column, with a cell for each vote, and say where any error in its use stands."""
    origin = votes._origin
    if origin is None:
        raise InputError(f"these votes have no column {shown(name)}; use read_votes")
    if len(origin.rows) != len(votes):
        raise InputError(f"the column {shown(name)} no longer lines up with these votes")
    with naming(origin.name), origin.table.placing(origin.rows):
        column = origin.table.read([Header(origin.table.names).find(name)])[0].only(origin.rows)
        if not blanks:
            column.refuse(column.equals(""), "fill it in or use another column")
        yield column, origin


def counts_of(votes: Votes) -> Floats:
    return np.ones(len(votes)) if votes.count is None else votes.count


def unused_columns(votes: Votes) -> list[Column]:
    return votes._origin.unused if votes._origin else []


def revote_warnings(votes: Votes) -> tuple[str, ...]:
    return votes._revotes


def groupings_of(votes: Votes) -> list[Grouping]:
    """Return each vote's group by each unused column, if the votes still match their source."""
    origin = votes._origin
    if origin is None or len(origin.rows) != len(votes):
        return []
    return [one._replace(codes=one.codes[origin.rows]) for one in origin.groupings]


def differences_in(votes: Votes, name: str) -> Floats:
    """Read a column of the first arm's value less the second's, negated where they were swapped."""
    with _reading(votes, name) as (column, origin):
        if any(text.lstrip("-").isdigit() for text in column.texts):
            column.refuse_thousands()
        return np.where(origin.swapped, -1, 1) * column.numbers()


def split_by(votes: Votes, name: str, most: int) -> dict[str, Votes]:
    """Return the votes for each value of a column, with only their own arms and evaluators."""
    parts = {}
    with _reading(votes, name, blanks=True) as (column, _):
        if len(column.texts) > most:
            raise InputError(f"{shown(name)} has over {most:,} values; split by another column")
        for value in sorted(column.texts):
            cell = shown(value) if value else "blank"
            note = f"These are the votes where {shown(name)} is {cell}."
            parts[value] = subset(votes, np.flatnonzero(column.equals(value)), note)
    return parts


def subset(votes: Votes, rows: Ints, *notes: str) -> Votes:
    """Return the votes at these rising indices, with only their own arms and evaluators."""
    if len(rows) == len(votes):
        return replace(votes, notes=(*votes.notes, *notes))
    both = np.concatenate([votes.first[rows], votes.second[rows]])
    arms = Column("", list(votes.arms), both).only(...)
    voters = Column("", list(votes.evaluators), votes.evaluator).only(rows)
    origin = votes._origin
    return replace(
        votes,
        arms=tuple(arms.texts),
        evaluators=tuple(voters.texts),
        evaluator=voters.codes,
        first=arms.codes[: len(rows)],
        second=arms.codes[len(rows) :],
        outcome=votes.outcome[rows],
        notes=(*votes.notes, *notes),
        count=None if votes.count is None else votes.count[rows],
        _origin=origin and replace(origin, rows=origin.rows[rows], swapped=origin.swapped[rows]),
    )


def counted(count: float, noun: str) -> str:
    return f"{round(count, 2):,.15g} {noun}{'' if count == 1 else 's'}"
