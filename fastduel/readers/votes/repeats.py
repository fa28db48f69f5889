"""Finds the rows that are not new votes: copies, and votes that a later one replaces."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastduel.display.text import for_terminal
from fastduel.readers.votes.header import Header
from fastduel.readers.votes.log import Origin, Votes, counted, subset
from fastduel.readers.votes.spelling import key, listed, option, words
from fastduel.readers.votes.table import BLANK, Codes, Column
from fastduel.readers.votes.times import clock_of
from fastduel.support.arrays import Flags, Ints
from fastduel.support.checks import shown

_ID_WORDS = {"id", "uuid", "guid", "uid"}
_TIME_WORDS = {"time", "timestamp"}
_ASPECT_WORDS = {"criterion", "criteria", "aspect", "dimension", "attribute", "metric", "turn"}
_FEW_VALUES = 20


class Roles(NamedTuple):
    """What the reading knows of the columns that are in use."""

    voter_columns: list[str]
    arm_columns: list[str]
    file_voters: set[str]  # the evaluators who are named for a file
    unknown_voters: set[str]  # the names that may stand for several people


def _combined(*columns: Any) -> Ints:
    """Return a number for each row, equal where all these codes are."""
    keys = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        size = int(codes.max(initial=0)) + 2
        if int(keys.max(initial=0)) * size > 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * size + codes + 1
    return keys


def _repeats(*columns: Any) -> int:
    """Count the rows whose codes all equal an earlier row's."""
    return int(np.count_nonzero(np.diff(np.sort(_combined(*columns))) == 0))


def _is_first(keys: Ints) -> Flags:
    found = np.zeros(len(keys), bool)
    found[np.unique(keys, return_index=True)[1]] = True
    return found


class Repeats:
    """Works on the source's rows, since one row may hold several votes."""

    def __init__(self, votes: Votes, origin: Origin, roles: Roles, spare: dict[int, Column]):
        self._votes, self._table, self._roles, self._spare = votes, origin.table, roles, spare
        starts_row = np.diff(origin.rows, prepend=-1) > 0
        self._row_of_vote, self._rows = starts_row.cumsum() - 1, origin.rows[starts_row]
        self._voter = votes.evaluator[starts_row]
        self._is_known = ~self._voter_is_in(roles.unknown_voters)
        first, second = votes.first[starts_row], votes.second[starts_row]
        self._pair = _combined(np.minimum(first, second), np.maximum(first, second))
        self._arms = _combined(first, second)
        self._seats = self._arms if votes.has_sides else self._pair
        self._kept = np.ones(len(self._rows), bool)
        self._notes: list[str] = []

    def _voter_is_in(self, names: set[str]) -> Flags:
        return np.array([name in names for name in self._votes.evaluators])[self._voter]

    def _codes(self, positions: Sequence[int]) -> list[Codes]:
        return [codes[self._rows] for codes in self._table.codes(positions)] if positions else []

    def resolve(self, unique: list[str]) -> Votes:
        """Count copies once. Then keep the last row for each `unique`, or warn if that is due."""
        named = {at: set(words(column.name)) for at, column in self._spare.items()}
        ids = [at for at in named if named[at] & _ID_WORDS]
        times = [at for at in named if named[at] & _TIME_WORDS or clock_of(self._spare[at])]
        marks = dict(zip(ids, self._codes(ids), strict=True))
        ids = [at for at in ids if np.bincount(marks[at] - BLANK).max() > 1]
        if len(ids) == len(marks):  # since one id that never repeats rules out copies
            times = [at for at in times if at not in marks]
            self._drop_copies(marks | dict(zip(times, self._codes(times), strict=True)), times)
        if unique:
            self._keep_last(unique)
        elif revotes := next(filter(None, (self._revotes(at, marks[at]) for at in ids)), None):
            warnings.warn(for_terminal(revotes), stacklevel=4)
            self._notes.append(revotes)
            self._votes = replace(self._votes, _revotes=(revotes,))
        return subset(self._votes, np.flatnonzero(self._kept[self._row_of_vote]), *self._notes)

    def _drop_copies(self, marks: dict[int, Codes], times: list[int]) -> None:
        if not marks or not _repeats(self._voter, self._seats, *marks.values()):
            return
        names = enumerate(self._table.names)
        rest = [at for at, name in names if at not in marks and name not in self._roles.arm_columns]
        rows = _combined(self._voter, self._arms, *marks.values(), *self._codes(rest))
        is_first = _is_first(rows)
        for at, mark in marks.items():
            copies = ~is_first & (mark != BLANK) & self._kept
            if at in times and np.count_nonzero(copies) <= 5 * self._by_chance(mark, is_first):
                continue
            if copies.any() and self._tells_votes_apart(mark, is_first, rows[copies]):
                self._kept &= ~copies
                self._notes.append(
                    f"Skipped {counted(int(copies.sum()), 'row')} that an earlier row equals in "
                    f"every column, {shown(self._table.names[at])} too. To count such duplicates, "
                    "pass unique=False (--no-unique)."
                )

    def _by_chance(self, time: Codes, is_first: Flags) -> float:
        """Estimate how many new votes share their evaluator, pair and time with another."""
        rows = is_first & (time != BLANK)
        voter, own, seats = self._voter[rows], time[rows], self._seats[rows]
        at_random = _repeats(voter, own) / max(len(np.unique(seats)), 1)
        return max(_repeats(voter, own, seats), at_random)

    def _tells_votes_apart(self, mark: Codes, is_first: Flags, copies: Ints) -> bool:
        """Judge whether equal rows are copies. Under a day or a prompt's id, new votes agree too.

        They are, if each evaluator's rows seldom share this mark, copies aside; or if the rows
        that share it and the pair almost never differ, as new votes would.
        """
        rows = is_first & (mark != BLANK)
        voter, own, size = self._voter[rows], mark[rows], np.count_nonzero(rows)
        if len(copies) >= 10 * size:
            return False
        # Where voters are not named, an id that repeats is one that several people saw.
        if _repeats(voter, own) <= size * (0.25 if self._is_known[rows].all() else 0.01):
            return True
        is_fine = size - _repeats(own) > _FEW_VALUES
        conflicts = _repeats(voter, own, self._seats[rows])
        return bool(is_fine and 20 * (1 + conflicts) < len(np.unique(copies)))

    def _keep_last(self, unique: list[str]) -> None:
        header, voters = Header(self._table.names), set(map(key, self._roles.voter_columns))
        columns = self._codes(
            sorted({header.find(one) for one in unique if key(one) not in voters})
        )
        if voters.intersection(map(key, unique)):
            columns.append(np.where(self._is_known, self._voter, BLANK))
        rows = np.flatnonzero(self._kept & np.all([one != BLANK for one in columns], axis=0))[::-1]
        file = np.where(self._voter_is_in(self._roles.file_voters), self._voter, BLANK)
        replaced = rows[~_is_first(_combined(file, *columns)[rows])]
        self._kept[replaced] = False
        self._notes.append(
            f"Kept the last row for each {listed(unique)}, and skipped {len(replaced):,} before it."
        )

    def _revotes(self, at: int, ids: Codes) -> str | None:
        """Describe the rows in which an evaluator judges the same pair again under one id."""
        rows = self._kept & self._is_known & (ids != BLANK)
        ballot = _combined(self._voter[rows], ids[rows])
        repeats = _repeats(ballot)
        again = _repeats(ballot, self._seats[rows]) if repeats else 0
        # The id of a session or a prompt covers many pairs, or very many votes.
        is_votes_id = again and _repeats(ballot, self._pair[rows]) >= 0.9 * repeats
        if not is_votes_id or repeats >= 0.9 * len(ballot):
            return None
        is_routine = again >= len(ballot) / 3
        aspects = [
            place
            for place, column in self._spare.items()
            if len(column.texts) <= _FEW_VALUES
            and (is_routine or _ASPECT_WORDS.intersection(words(column.name)))
            and not clock_of(column)
        ]
        seats = self._seats[rows]
        if any(_repeats(ballot, seats, one[rows]) == 0 for one in self._codes(aspects)):
            return None
        name = self._table.names[at]
        unique = [*self._roles.voter_columns[:1], name]
        if again < repeats and self._votes.has_sides:
            unique += self._roles.arm_columns
        return (
            f"In {counted(again, 'row')}, an evaluator votes again under the same {shown(name)}, "
            "and every one counts. If later rows correct earlier ones, keep the last by giving "
            f"read_votes {option(unique=unique)}."
        )
