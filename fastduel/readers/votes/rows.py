"""Turns the rows of a table into votes, with notes on how they were understood."""

from functools import reduce
from typing import Any

import numpy as np

from fastduel.readers.votes.header import Header, Named, Pair, ambiguity
from fastduel.readers.votes.log import counted
from fastduel.readers.votes.outcomes import SKIP, WinnerColumn
from fastduel.readers.votes.spelling import as_number, key, listed, option
from fastduel.readers.votes.table import Column, Table, as_text, coded
from fastduel.support.arrays import Flags, Floats
from fastduel.support.checks import InputError, shown

POOLED_EVALUATOR = "everyone"
NO_VOTES = "there are no votes; add a row for each"


class Reading:
    """Finds the parts of each vote in steps, any of which may leave rows out.

    `rows` lists the table's rows that remain. `columns` has their cells by position, and then as
    "first", "second" and "evaluator". `values` has their "outcome", "count" and "swapped".
    """

    def __init__(
        self, table: Table, named: Named, labels: dict[str, float], anonymous: Any
    ) -> None:
        if not table.names:
            raise InputError(NO_VOTES)
        self.table, self.named, self.labels, self.anonymous = table, named, labels, anonymous
        self.header = Header(table.names, table.hint)
        self.layout = self.header.layout(named)
        positions = self.layout.positions()
        self.columns: dict[Any, Column] = dict(zip(positions, table.read(positions), strict=True))
        self.rows = np.arange(len(self.columns[positions[0]].codes), dtype=np.int32)
        self.values: dict[str, Any] = {}
        self.notes: list[str] = []
        self._note_count("Skipped {} above the header.", table.title_lines, "line")
        self._note_count("Found {} shorter than the header.", table.short_rows, "row")

    @property
    def has_voters(self) -> bool:
        return bool(self.layout.evaluator)

    def finish(self, kept: Flags, voter: str | None) -> None:
        """Find the votes in these rows. `voter` casts them, if no column says who did."""
        if not kept.all():
            self._keep(kept)
        self._drop_rows_without_votes()
        for step in (self._find_counts, self._find_arms, self._find_outcomes):
            with self.table.placing(self.rows):
                step()
        with self.table.placing(self.rows):
            self._find_voters(voter)
            for side in (self.columns["first"], self.columns["second"]):
                side.refuse(side.equals(""), "fill in the arm or remove the row")

    def _note_count(self, note: str, count: Any, noun: str) -> None:
        if count:
            self.notes.append(note.format(counted(int(count), noun)))

    def _keep(self, rows: Any) -> None:
        self.rows = self.rows[rows]
        if self.rows.size == 0:
            raise InputError(NO_VOTES)
        self.columns = {at: column.only(rows) for at, column in self.columns.items()}
        self.values = {name: values[rows] for name, values in self.values.items()}

    def _drop(self, rows: Flags, why: str) -> None:
        self._note_count(f"Skipped {{}} {why}.", rows.sum(), "row")
        if rows.any() or rows.size == 0:
            self._keep(~rows)

    def _drop_rows_without_votes(self) -> None:
        own = [at for at in self.columns if at not in self.layout.counts]
        blank = [self.columns[at].equals("") for at in own]
        self._drop(np.logical_and.reduce(blank), "with no arms and no winner")
        if self.table.has_header:
            repeats = [self.columns[at].equals(as_text(self.columns[at].name)) for at in own]
            self._drop(np.logical_and.reduce(repeats), "repeating the header")
        if self.layout.wins:
            skips = {label for label, outcome in self.labels.items() if outcome == SKIP}
            flags = [self.columns[at] for at in self.layout.wins]
            found = [one.map(lambda text: text and key(text) in skips, bool) for one in flags]
            if "" in skips:
                marks = flags + [self.columns[at] for at in self.layout.ties]
                found.append(np.logical_and.reduce([one.equals("") for one in marks]))
            self._drop(np.logical_or.reduce(found), "with no vote")

    def _find_counts(self) -> None:
        def may_count(column: Column) -> bool:
            values = column.map(as_number, np.float64)
            numbers_rows = len(values) > 3 and bool((np.diff(values) == 1).all())
            return bool(np.mean(values >= 0) > 0.5) and not numbers_rows

        if not self.named.count:
            self.layout.counts = [at for at in self.layout.counts if may_count(self.columns[at])]
        found = [self.columns[at] for at in self.layout.counts]
        if len(found) > 1:
            choices = [*(option(count=column.name) for column in found), "count=False (--no-count)"]
            raise ambiguity("column could count votes", choices)
        if found:
            found[0].refuse_thousands()
            self.values["count"] = found[0].numbers(least=0)
            self.notes.append(
                f"Each row stands for as many votes as its {shown(found[0].name)} cell says. If "
                "that is wrong, pass count=False (--no-count)."
            )
            self._drop(self.values["count"] == 0, "with a count of 0")

    def _arms(self, pairs: list[Pair]) -> Column:
        """Stack the first arms on the second. Several pairs give names such as "blur / 4"."""
        parts = []
        for pair in pairs:
            one, other = self.columns[pair.first], self.columns[pair.second]
            codes = np.concatenate([one.codes, other.codes + len(one.texts)])
            parts.append(coded("", one.texts + other.texts, codes))
        return reduce(_joined, parts)

    def _choose_pair(self, pairs: list[Pair]) -> Pair:
        flags = [at for pair in pairs for at in self.header.flags(pair)]
        if len(pairs) > 1 and self.layout.winner is not None and self.layout.winner not in flags:
            winner = self.columns[self.layout.winner]
            evidence = []
            for pair in pairs:
                first, second = self.columns[pair.first], self.columns[pair.second]
                evidence.append(WinnerColumn(winner, first, second, pair, self.labels).evidence())
            pairs = [one for one, own in zip(pairs, evidence, strict=True) if own == max(evidence)]
        if len(pairs) == 1:
            return pairs[0]
        firsts = [self.table.names[pair.first] for pair in pairs]
        seconds = [self.table.names[pair.second] for pair in pairs]
        if len(self._arms(pairs).texts) > max(len(self._arms([one]).texts) for one in pairs):
            raise InputError(
                "no one pair of columns tells the arms apart; if an arm is several columns "
                f"together, pass {option(first=firsts, second=seconds)}"
            )
        choices = [option(first=a, second=b) for a, b in zip(firsts, seconds, strict=True)]
        raise ambiguity("pair of columns could be the arms", choices)

    def _find_arms(self) -> None:
        layout, names = self.layout, self.table.names
        if not self.named.first:
            layout.pairs = [self._choose_pair(layout.pairs)]
        firsts = [names[pair.first] for pair in layout.pairs]
        seconds = [names[pair.second] for pair in layout.pairs]
        if layout.has_sides:
            note = f"Arms are in the columns {listed(firsts)} (first) and {listed(seconds)}."
        else:
            note = f"Winners are in the column {listed(firsts)} and losers in {listed(seconds)}, "
            note += "so which arm came first is unknown."
        self.notes.insert(0, note)
        swapped = self.values["swapped"] = self._swapped()
        arms = self._arms(layout.pairs)
        one, other = np.split(arms.codes, 2)
        first, second = np.where(swapped, other, one), np.where(swapped, one, other)
        self.columns["first"] = Column(firsts[0], arms.texts, first).only(...)
        self.columns["second"] = Column(seconds[0], arms.texts, second).only(...)

    def _swapped(self) -> Flags:
        if not self.layout.swapped:
            return np.zeros(len(self.rows), bool)
        if not self.layout.has_sides:
            raise InputError("winner and loser columns have no sides to swap; leave out swapped")
        column = self.columns[self.layout.swapped[0]]
        self.notes.append(f"Where {shown(column.name)} is set, the second arm was shown first.")
        return column.flags()

    def _find_outcomes(self) -> None:
        layout, ties = self.layout, [self.columns[at] for at in self.layout.ties]
        meanings = set(self.labels.values())
        if layout.has_sides:
            meanings.discard(SKIP)
        if meanings and (not layout.has_sides or layout.wins):
            raise InputError(
                "first_wins, second_wins, tie and skip need one column of labels, which this log "
                f"does not use; leave them out, or name that column with {option(winner='...')}"
            )
        if layout.wins:
            return self._find_wins(ties)
        tied = np.logical_or.reduce([np.zeros(len(self.rows), bool), *map(Column.flags, ties)])
        self.values["outcome"] = outcome = np.where(tied, 0.5, 1.0)
        if layout.winner is not None and not tied.all():
            at, pair = layout.winner, layout.pairs[0]
            # Where a tie is marked, the winner cell is often blank or arbitrary.
            winner, first, second = (self.columns[x].only(~tied) for x in (at, "first", "second"))
            with self.table.placing(self.rows[~tied]):
                column = WinnerColumn(winner, first, second, pair, self.labels)
                outcome[~tied], note = column.outcomes(self.header.flags(pair).get(at))
            self.notes.append(note)
        self.notes += [f"The column {shown(column.name)} marks ties." for column in ties]
        self._drop(outcome == SKIP, "with no vote")

    def _find_wins(self, ties: list[Column]) -> None:
        """Read a column for each side, which either marks the winner or counts its wins."""
        sides = [self.columns[at] for at in self.layout.wins]
        tied = sum(map(Column.counts, ties), np.zeros(len(self.rows)))
        wins: Floats = np.column_stack([*map(Column.counts, sides), tied])
        names = [column.name for column in sides + ties]
        is_marks = len(self.named.count) < 2 and np.isin(wins[:, :2], (0, 1)).all()
        if is_marks:
            wins[:, 2] = tied.clip(0, 1)
            sides[0].refuse(
                wins.sum(axis=1) != 1,
                f"set exactly one of {listed(names)}, marking ties in a column called 'tie'. If "
                f"they count wins, pass {option(count=names)}",
            )
        meaning = "mark the winner" if is_marks else "count the wins, and a blank is 0"
        self.notes.append(f"The columns {listed(names)} {meaning}.")
        rows, result = np.nonzero(wins)
        self._keep(rows)
        self.values["outcome"] = np.array([1, 0, 0.5])[result]
        if not is_marks:
            self.values["count"] = self.values.get("count", 1) * wins[rows, result]

    def _find_voters(self, voter: str | None) -> None:
        if not self.has_voters:
            reason = "As asked," if self.named.no_evaluator else "There is no evaluator column, so"
            whose = f"those of {shown(voter)}" if voter else "one evaluator's"
            self.notes.append(f"{reason} all votes count as {whose}.")
            names = [voter or POOLED_EVALUATOR]
            self.columns["evaluator"] = Column("", names, np.zeros_like(self.rows))
            return
        column = self.columns[self.layout.evaluator[0]]
        texts = [text or self.anonymous for text in column.texts]
        self.columns["evaluator"] = column = coded(column.name, texts, column.codes)
        column.refuse(
            column.equals(""),
            f"fill it in, give such votes one shared name with {option(anonymous='anonymous')}, "
            "or pool all votes with evaluator=False (--no-evaluator)",
        )
        instead = f", so none is called {shown(voter)}" if voter else ""
        self.notes.append(f"Evaluators are in the column {shown(column.name)}{instead}.")


def _joined(left: Column, right: Column) -> Column:
    size = len(right.texts)
    used, codes = np.unique(left.codes.astype(np.int64) * size + right.codes, return_inverse=True)
    both = [(left.texts[code // size], right.texts[code % size]) for code in used]
    return coded("", [" / ".join(parts) if any(parts) else "" for parts in both], codes)
