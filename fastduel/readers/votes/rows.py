"""Turns the rows of a table into votes, with notes on how they were understood."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from fastduel.readers.votes import spelling
from fastduel.readers.votes.header import Header, Named, Pair, ambiguity
from fastduel.readers.votes.log import counted
from fastduel.readers.votes.outcomes import SKIP, WinnerColumn
from fastduel.readers.votes.spelling import as_number, key, listed, option, words
from fastduel.readers.votes.stack import stacked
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

    def _drop(self, rows: Flags, why: str, noun: str = "row") -> None:
        self._note_count(f"Skipped {{}} {why}.", rows.sum(), noun)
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
            flags = [self.columns[at] for at in self.layout.wins + self.layout.ties]
            found = [one.map(lambda text: text and key(text) in skips, bool) for one in flags]
            if "" in skips:
                # A blank count is 0, but a blank score is unknown.
                lacking = np.any if self.layout.wins_are_scores else np.all
                found.append(lacking([one.equals("") for one in flags], axis=0))
            self._drop(np.logical_or.reduce(found), "with no vote")

    def _may_count(self, column: Column) -> bool:
        """Judge by its cells whether a column with such a name may count each row's votes."""
        values = column.map(as_number, np.float64)[~column.equals("")]
        if key(column.name) == "n" and _numbers_rows(column):
            return False
        if self.layout.wins and spelling.WEIGHT_WORDS.isdisjoint(words(column.name)):
            wins = sum(self.columns[at].map(as_number, np.float64) for at in self.layout.wins)
            if np.any(wins > 1) and not self.layout.wins_are_scores:
                self.notes.append(f"{shown(column.name)} is taken for a total, and adds no votes.")
                return False
        return bool(2 * np.count_nonzero(~np.isnan(values)) > len(values))

    def _find_counts(self) -> None:
        layout = self.layout
        if len(self.named.count) != 1:
            layout.counts = [at for at in layout.counts if self._may_count(self.columns[at])]
        found = [self.columns[at] for at in layout.counts]
        if len(self.named.count) != 1 and found:
            choices = [*(option(count=column.name) for column in found), "count=False (--no-count)"]
            if len(found) > 1:
                raise ambiguity("column could count votes", choices)
            if not spelling.surely_counts(found[0].name) or _numbers_rows(found[0]):
                raise InputError(
                    f"the column {shown(found[0].name)} may be a weight. If it says how many votes "
                    f"each row stands for, pass {choices[0]}; if not, pass {choices[1]}"
                )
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
        sides = [[self.columns[pair.first], self.columns[pair.second]] for pair in pairs]
        return reduce(_joined, [stacked("", both) for both in sides])

    def _choose_pair(self, pairs: list[Pair]) -> Pair:
        flags = [at for pair in pairs for at in self.header.flags(pair)]
        if len(pairs) > 1 and self.layout.winners and self.layout.winners[0] not in flags:
            winner = self.columns[self.layout.winners[0]]
            evidence = []
            for pair in pairs:
                first, second = self.columns[pair.first], self.columns[pair.second]
                evidence.append(WinnerColumn(winner, first, second, pair, self.labels).evidence())
            pairs = [one for one, own in zip(pairs, evidence, strict=True) if own == max(evidence)]
        if len(pairs) == 1:
            return pairs[0]
        # Numbers beside names measure the arms, as shots do, unless they are called a setting.
        cells = {pair: self._arms([pair]).texts for pair in pairs}
        texts = [one for one in pairs if np.isnan(list(map(as_number, cells[one]))).mean() > 0.5]
        if texts:
            pairs = [one for one in pairs if one in texts or spelling.SETTING_WORDS & {*one.stem}]
        firsts = [self.table.names[pair.first] for pair in pairs]
        seconds = [self.table.names[pair.second] for pair in pairs]
        choices = [option(first=a, second=b) for a, b in zip(firsts, seconds, strict=True)]
        if len(self._arms(pairs).texts) > max(len(cells[one]) for one in pairs):
            together = option(first=firsts, second=seconds)
            choices.append(f"{together}, if an arm is several columns together")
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
        self.values["swapped"] = self._swapped()
        self._seat(self._arms(layout.pairs), self.values["swapped"])

    def _seat(self, arms: Column, swapped: Flags) -> None:
        """Split the first arms stacked on the second, and exchange them where they were swapped."""
        pair, names = self.layout.pairs[0], self.table.names
        one, other = np.split(arms.codes, 2)
        first, second = np.where(swapped, other, one), np.where(swapped, one, other)
        self.columns["first"] = Column(names[pair.first], arms.texts, first).only(...)
        self.columns["second"] = Column(names[pair.second], arms.texts, second).only(...)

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
        if layout.wins_are_scores:
            return self._compare_scores()
        if layout.wins:
            return self._find_wins(ties)
        tied = np.logical_or.reduce([np.zeros(len(self.rows), bool), *map(Column.flags, ties)])
        outcomes = [self._outcomes_in(at, tied) for at in layout.winners]
        outcome = np.column_stack(outcomes or [np.where(tied, 0.5, 1.0)]).ravel()
        if len(outcomes) > 1:
            self._repeat_for_each_winner()
        self.values["outcome"] = outcome
        self.notes += [f"The column {shown(column.name)} marks ties." for column in ties]
        self._drop(outcome == SKIP, "with no vote", "cell" if len(outcomes) > 1 else "row")

    def _outcomes_in(self, at: int, tied: Flags) -> Floats:
        outcome, pair = np.full(len(tied), 0.5), self.layout.pairs[0]
        if tied.all():
            return outcome
        # Where a tie is marked, the winner cell is often blank or arbitrary.
        winner, first, second = (self.columns[x].only(~tied) for x in (at, "first", "second"))
        if at in self.layout.reversed_winners:
            first, second = replace(second, name=first.name), replace(first, name=second.name)
        with self.table.placing(self.rows[~tied]):
            column = WinnerColumn(winner, first, second, pair, self.labels)
            outcome[~tied], note = column.outcomes(self.header.flags(pair).get(at))
        self.notes.append(note)
        return outcome

    def _repeat_for_each_winner(self) -> None:
        winners, size = self.layout.winners, len(self.rows)
        names, flags = (
            [self.table.names[at] for at in winners],
            self.header.flags(self.layout.pairs[0]),
        )
        marks = {key(text) for at in winners for text in self.columns[at].texts}
        if {flags.get(at) for at in winners} == {0, 1} and marks <= spelling.TRUE | spelling.FALSE:
            raise InputError(f"{listed(names)} mark the sides of one vote; leave out winner")
        self._keep(np.arange(size).repeat(len(winners)))
        turned = np.tile(np.isin(winners, self.layout.reversed_winners), size)
        self.values["swapped"] = self.values["swapped"] ^ turned
        self._seat(stacked("", [self.columns["first"], self.columns["second"]]), turned)
        note = f"Each of {listed(names)} is a vote. "
        if turned.any():
            note += f"For {shown(self.named.swapped[0])}, the second arm was shown first."
        else:
            note += "If one's labels are for the other order, name it as swapped (--swapped)."
        self.notes.append(note)

    def _compare_scores(self) -> None:
        sides = [self.columns[at] for at in self.layout.wins]
        for side in sides:
            lacking = np.isnan(side.map(as_number, np.float64))
            skip = option(skip=side.first_in(lacking))
            side.refuse(lacking, f"write a number; if that means unplayed, pass {skip}")
            side.refuse_thousands()
        self.values["outcome"] = (1 + np.sign(sides[0].numbers() - sides[1].numbers())) / 2
        names = " and ".join(shown(side.name) for side in sides)
        self.notes.append(f"The higher of {names} wins one vote, and equal scores tie.")

    def _find_wins(self, ties: list[Column]) -> None:
        """Read a column for each side, which either marks the winner or counts its wins."""
        sides = [self.columns[at] for at in self.layout.wins]
        counts = [column.counts(can_skip=True) for column in sides + ties]
        tied = sum(counts[2:], np.zeros(len(self.rows)))
        wins: Floats = np.column_stack([*counts[:2], tied])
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


def _numbers_rows(column: Column) -> bool:
    return len(column.codes) > 3 and bool((np.diff(column.map(as_number, np.float64)) == 1).all())


def _joined(left: Column, right: Column) -> Column:
    size = len(right.texts)
    used, codes = np.unique(left.codes.astype(np.int64) * size + right.codes, return_inverse=True)
    both = [(left.texts[code // size], right.texts[code % size]) for code in used]
    return coded("", [" / ".join(parts) if any(parts) else "" for parts in both], codes)
