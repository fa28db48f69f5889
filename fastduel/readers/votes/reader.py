"""From a file or table to a log of votes."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastduel.readers.votes.header import Header, Layout, Named, Pair
from fastduel.readers.votes.log import Votes, counted
from fastduel.readers.votes.outcomes import (
    WinnerColumn,
    flag_values,
    given_labels,
    one_hot_outcomes,
)
from fastduel.readers.votes.sources import open_table
from fastduel.readers.votes.spelling import OUTCOME_WORDS, option
from fastduel.readers.votes.table import Cells, Codes, Column, Mask, RowError, Table, as_text
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown
from fastduel.support.text import for_terminal

Labels = str | float | Sequence[str | float] | None
Columns = dict[int, Column]

POOLED_EVALUATOR = "everyone"
_COUNT_WORDS = frozenset({"count", "counts", "n", "weight", "frequency", "freq", "times"})
_NO_VOTES = "there are no votes; add a row for each"


def read_votes(
    source: Any,
    *,
    first: str | None = None,
    second: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    evaluator: str | Literal[False] | None = None,
    first_wins: Labels = None,
    second_wins: Labels = None,
    tie: Labels = None,
) -> Votes:
    """Read votes from a CSV, TSV, JSON, JSON Lines or Parquet file, gzipped or not, or from an
    Arrow, pandas or polars table.

    The usual columns and labels are recognised, and `notes` of the result says how. Otherwise
    `first`, `second`, `winner`, `loser` and `evaluator` name columns, and `first_wins`,
    `second_wins` and `tie` each give a label, or a list of labels, in the winner column.
    `evaluator=False` pools all votes. Raises InputError for content that is wrong or ambiguous,
    and OSError for a file that cannot be opened.
    """
    named = Named(first, second, winner, loser, evaluator)
    labels = given_labels(first_wins, second_wins, tie)
    origin = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "the table"
    with _naming(origin):
        table = open_table(source, named.rate_header)
        if not table.names:
            raise InputError(_NO_VOTES)
        header = Header(table.names)
        layout = header.layout(named)
        cells = table.read(layout.positions())
        kept, skip_notes = _rows_with_votes(cells.columns)
        columns = {
            position: column.only(kept)
            for position, column in zip(layout.positions(), cells.columns, strict=True)
        }
        with _placing(cells, kept):
            pair = _choose_pair(layout, columns, labels)
            arm_columns = columns[pair.first], columns[pair.second]
            for column in arm_columns:
                column.require_filled("fill in the arm or remove the row")
            outcome, outcome_notes = _outcomes(header, layout, pair, columns, labels)
            evaluators, voters, voter_note = _evaluators(layout, columns, named, len(outcome))
    arms = tuple(sorted({text for column in arm_columns for text in column.texts}))
    firsts, seconds = (column.indices_in(arms) for column in arm_columns)
    notes = [_arms_note(layout, *arm_columns), *outcome_notes, voter_note]
    notes += cells.notes + skip_notes + _lookalikes("arms", arms)
    notes += _lookalikes("evaluators", evaluators) + _passed_over(header, layout)
    if against_itself := int(np.count_nonzero(firsts == seconds)):
        notes.append(f"Kept {counted(against_itself, 'vote')} between an arm and itself.")
    other_columns = _OtherColumns(origin, table, kept, len(cells.columns[0].codes))
    return Votes(
        arms, evaluators, voters, firsts, seconds, outcome, layout.has_sides, tuple(notes),
        other_columns.codes,
    )  # fmt: skip


@dataclass(frozen=True, eq=False)
class _OtherColumns:
    """Goes back to the source when asked, so that long texts are not held in memory."""

    origin: str
    table: Table
    kept: Mask | None
    row_count: int

    def codes(self, name: str) -> Codes:
        with _naming(self.origin):
            cells = self.table.read([Header(self.table.names).find(name)])
            if len(cells.columns[0].codes) != self.row_count:
                raise InputError("the rows have changed since the votes were read; read them again")
            column = cells.columns[0].only(self.kept)
            with _placing(cells, self.kept):
                column.require_filled("fill it in or use another column")
        return column.indices_in(sorted(column.texts))


@contextmanager
def _naming(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(for_terminal(f"{origin}: {error}")) from None


@contextmanager
def _placing(cells: Cells, kept: Mask | None) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        row = error.row if kept is None else int(np.flatnonzero(kept)[error.row])
        others = f" (and {error.count - 1:,} more)" if error.count > 1 else ""
        raise InputError(f"{cells.place(row)}{others}: {error}") from None


def _rows_with_votes(columns: list[Column]) -> tuple[Mask | None, list[str]]:
    """The rows to keep (None for all), and notes on the others."""
    blank = np.logical_and.reduce([column.equals("") for column in columns])
    headers = np.logical_and.reduce([column.equals(as_text(column.name)) for column in columns])
    kept = ~(blank | headers)
    if not kept.any():
        raise InputError(_NO_VOTES)
    notes = []
    if blank.any():
        notes.append(f"Skipped {counted(int(blank.sum()), 'row')} with no arms and no winner.")
    if headers.any():
        notes.append(f"Skipped {counted(int(headers.sum()), 'repeat')} of the header.")
    return (None if kept.all() else kept), notes


def _choose_pair(layout: Layout, columns: Columns, labels: dict[str, float]) -> Pair:
    pairs = layout.pairs
    if len(pairs) > 1 and layout.winner is not None:
        winner = columns[layout.winner]
        evidence = [
            WinnerColumn(winner, columns[pair.first], columns[pair.second], pair, labels).evidence()
            for pair in pairs
        ]
        pairs = [pair for pair, own in zip(pairs, evidence, strict=True) if own == max(evidence)]
    if len(pairs) > 1:
        choices = " or ".join(
            option(first=columns[pair.first].name, second=columns[pair.second].name)
            for pair in pairs
        )
        raise InputError(f"more than one pair of columns could be the arms; choose {choices}")
    return pairs[0]


def _outcomes(
    header: Header, layout: Layout, pair: Pair, columns: Columns, labels: dict[str, float]
) -> tuple[Floats, list[str]]:
    tied = np.zeros(len(columns[pair.first].codes), dtype=bool)
    for position in layout.ties:
        tied |= flag_values(columns[position])
    notes = [f"The column {shown(columns[position].name)} marks ties." for position in layout.ties]
    if labels and (not layout.has_sides or len(layout.flags) == 2):
        raise InputError(
            "first_wins, second_wins and tie need one column of labels, which this log does not "
            f"use; leave them out, or name that column with {option(winner='...')}"
        )
    if not layout.has_sides:
        return np.where(tied, 0.5, 1.0), notes
    if len(layout.flags) == 2:
        first_won, second_won = (
            columns[position] for position in sorted(layout.flags, key=lambda p: -layout.flags[p])
        )
        note = f"The columns {shown(first_won.name)} and {shown(second_won.name)} mark the winner."
        return one_hot_outcomes(first_won, second_won, tied), [note, *notes]
    position = next(iter(layout.flags)) if layout.winner is None else layout.winner
    outcome = np.full(len(tied), 0.5)
    if tied.all():
        return outcome, notes
    # Where a tie is marked, the winner cell is often blank or arbitrary.
    decided = ~tied if tied.any() else None
    winner, first, second = (columns[p].only(decided) for p in (position, pair.first, pair.second))
    try:
        outcome[~tied], note = WinnerColumn(winner, first, second, pair, labels).outcomes(
            header.flags(pair).get(position)
        )
    except RowError as error:
        error.row = int(np.flatnonzero(~tied)[error.row])
        raise
    return outcome, [note, *notes]


def _evaluators(
    layout: Layout, columns: Columns, named: Named, vote_count: int
) -> tuple[tuple[str, ...], Codes, str]:
    if layout.evaluator is None:
        reason = "As asked," if named.evaluator is False else "There is no evaluator column, so"
        note = f"{reason} all votes count as one evaluator's."
        return (POOLED_EVALUATOR,), np.zeros(vote_count, dtype=np.int32), note
    column = columns[layout.evaluator]
    column.require_filled("fill in the evaluator, or pool all votes with evaluator=False")
    names = tuple(sorted(column.texts))
    return names, column.indices_in(names), f"Evaluators are in the column {shown(column.name)}."


def _passed_over(header: Header, layout: Layout) -> list[str]:
    """Notes on unused columns whose names suggest that they change what a row means."""
    cures = dict.fromkeys(header.called(_COUNT_WORDS), "each row is one vote, so repeat rows")
    if not layout.has_sides:
        cures |= dict.fromkeys(
            header.called(frozenset(OUTCOME_WORDS)), "mark ties in a 1/0 column 'tie'"
        )
    unused = sorted(cures.keys() - set(layout.positions()))
    return [f"The column {shown(header.names[at])} is not used: {cures[at]}." for at in unused]


def _lookalikes(kind: str, names: Sequence[str]) -> list[str]:
    """A note on the first two names that may be one name typed in two ways."""
    seen: dict[str, str] = {}
    for name in names:
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        if (other := seen.setdefault(plain, name)) != name:
            return [f"The {kind} {shown(other)} and {shown(name)} look alike, but count as two."]
    return []


def _arms_note(layout: Layout, first: Column, second: Column) -> str:
    if layout.has_sides:
        return f"Arms are in the columns {shown(first.name)} (first) and {shown(second.name)}."
    return (
        f"Winners are in the column {shown(first.name)} and losers in {shown(second.name)}, "
        "so which arm came first is unknown."
    )
