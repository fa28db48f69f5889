"""From the rows of a table to votes, with notes on how they were understood."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastduel.readers.votes import spelling
from fastduel.readers.votes.groupings import read_groupings
from fastduel.readers.votes.header import Header, Named, Pair
from fastduel.readers.votes.log import Origin, Votes, counted, placing
from fastduel.readers.votes.outcomes import (
    SKIP,
    WinnerColumn,
    flag_counts,
    flag_values,
    listed,
    refuse_thousands,
)
from fastduel.readers.votes.spelling import as_number, key, option, words
from fastduel.readers.votes.table import Column, Mask, Table, as_text, coded
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown

POOLED_EVALUATOR = "everyone"
NO_VOTES = "there are no votes; add a row for each"
_SAMPLED_ROWS = 5000
_FIRST, _SECOND, _OUTCOME, _COUNT, _SWAPPED = range(-5, 0)  # beside the table's own positions


class Reading:
    """Each step may leave rows out, so `columns` and `values` always hold those of `rows`."""

    def __init__(
        self, table: Table, named: Named, labels: dict[str, float], anonymous: Any
    ) -> None:
        if not table.names:
            raise InputError(NO_VOTES)
        self.table, self.named, self.labels, self.anonymous = table, named, labels, anonymous
        self.header = Header(table.names, table.hint)
        self.layout = self.header.layout(named)
        positions = self.layout.positions()
        self.columns = dict(zip(positions, table.read(positions), strict=True))
        self.rows = np.arange(len(self.columns[positions[0]].codes), dtype=np.int32)
        self.values: dict[int, Any] = {}
        self.notes, self.skipped = [""], list(table.notes)

    def votes(self, origin: str, notes: list[str]) -> Votes:
        self._drop_rows_without_votes()
        for step in (self._find_counts, self._find_arms, self._find_outcomes, self._find_voters):
            with placing(self.table, self.rows):
                step()
        first, second = self.columns[_FIRST], self.columns[_SECOND]
        arms = tuple(sorted({*first.texts, *second.texts}))
        voters = self.columns[self.layout.evaluator[0]] if self.layout.evaluator else None
        voters = voters or Column("", [POOLED_EVALUATOR], np.zeros(len(self.rows), np.int32))
        evaluators = tuple(sorted(voters.texts))
        firsts, seconds = first.indices_in(arms), second.indices_in(arms)
        notes = self.notes + notes + self.skipped
        notes += _lookalikes("arms", arms) + _lookalikes("evaluators", evaluators)
        if against_itself := int(np.count_nonzero(firsts == seconds)):
            notes.append(f"Kept {counted(against_itself, 'vote')} between an arm and itself.")
        spare = [
            at
            for at, name in enumerate(self.table.names)
            if name and at not in self.layout.positions()
        ]
        unused = self.table.read(spare, _SAMPLED_ROWS) if spare else []
        groupings = read_groupings(self.table, dict(zip(spare, unused, strict=True)), arms)
        return Votes(
            arms, evaluators, voters.indices_in(evaluators), firsts, seconds, self.values[_OUTCOME],
            self.layout.has_sides, (*notes, *self._passed_over(unused)), self.values.get(_COUNT),
            Origin(origin, self.table, self.rows, self.values[_SWAPPED], unused, groupings),
        )  # fmt: skip

    def _keep(self, rows: Any) -> None:
        self.rows = self.rows[rows]
        if not len(self.rows):
            raise InputError(NO_VOTES)
        self.columns = {at: column.only(rows) for at, column in self.columns.items()}
        self.values = {at: values[rows] for at, values in self.values.items()}

    def _drop(self, rows: Mask, why: str) -> None:
        if rows.any() or not len(rows):
            self.skipped.append(f"Skipped {counted(int(rows.sum()), 'row')} {why}.")
            self._keep(~rows)

    def _drop_rows_without_votes(self) -> None:
        own = [at for at in self.columns if at not in self.layout.counts]
        blank = [self.columns[at].equals("") for at in own]
        self._drop(np.logical_and.reduce(blank), "with no arms and no winner")
        repeats = [self.columns[at].equals(as_text(self.columns[at].name)) for at in own]
        self._drop(np.logical_and.reduce(repeats) & self.table.has_header, "repeating the header")
        if len(self.layout.flags) == 2:
            skips = {label for label, outcome in self.labels.items() if outcome == SKIP}
            marks = [self.columns[at] for at in (*self.layout.flags, *self.layout.ties)]
            found = [one.map(lambda text: text and key(text) in skips, bool) for one in marks[:2]]
            unmarked = np.logical_and.reduce([one.equals("") for one in marks])
            self._drop(found[0] | found[1] | (unmarked & ("" in skips)), "with no vote")

    def _find_counts(self) -> None:
        def may_count(column: Column) -> bool:
            values = column.map(as_number, np.float64)
            numbers_rows = len(values) > 3 and bool((np.diff(values) == 1).all())
            return bool(np.mean(values >= 0) > 0.5) and not numbers_rows

        if not self.named.of["count"]:
            self.layout.counts = [at for at in self.layout.counts if may_count(self.columns[at])]
        found = [self.columns[at] for at in self.layout.counts]
        if len(found) > 1:
            choices = " or ".join(option(count=column.name) for column in found)
            raise InputError(
                f"more than one column could count votes; choose {choices}, or count=False "
                "(--no-count)"
            )
        for column in found:
            refuse_thousands(column)
            self.values[_COUNT] = column.numbers(least=0)
            self.notes.append(
                f"Each row stands for as many votes as its {shown(column.name)} cell says. If "
                "that is wrong, pass count=False (--no-count)."
            )
            self._drop(self.values[_COUNT] == 0, "with a count of 0")

    def _arms(self, pairs: list[Pair]) -> Column:
        """The first arms, and then the second."""
        count, texts, codes = len(self.rows), [""], np.zeros(2 * len(self.rows), np.int64)
        for part, pair in enumerate(pairs):
            one, other = self.columns[pair.first], self.columns[pair.second]
            own = one.texts + other.texts
            codes *= len(own)
            codes[:count] += one.codes
            codes[count:] += other.codes + len(one.texts)
            if part:
                used, codes = np.unique(codes, return_inverse=True)
                both = ((texts[code // len(own)], own[code % len(own)]) for code in used)
                own = [" / ".join(parts) if any(parts) else "" for parts in both]
            texts = own
        return coded("", texts, codes)

    def _choose_pair(self, pairs: list[Pair]) -> Pair:
        if len(pairs) > 1 and self.layout.winner is not None:
            winner, columns = self.columns[self.layout.winner], self.columns
            evidence = [
                WinnerColumn(
                    winner, columns[one.first], columns[one.second], one, self.labels
                ).evidence()
                for one in pairs
            ]
            pairs = [one for one, own in zip(pairs, evidence, strict=True) if own == max(evidence)]
        if len(pairs) == 1:
            return pairs[0]
        firsts, seconds = (
            [self.table.names[getattr(one, side)] for one in pairs] for side in ("first", "second")
        )
        if len(self._arms(pairs).texts) > max(len(self._arms([one]).texts) for one in pairs):
            raise InputError(
                "no one pair of columns tells the arms apart; if an arm is several columns "
                f"together, pass {option(first=firsts, second=seconds)}"
            )
        choices = " or ".join(
            option(first=a, second=b) for a, b in zip(firsts, seconds, strict=True)
        )
        raise InputError(f"more than one pair of columns could be the arms; choose {choices}")

    def _find_arms(self) -> None:
        layout, names, count = self.layout, self.table.names, len(self.rows)
        pairs = layout.pairs = (
            layout.pairs if self.named.of["first"] else [self._choose_pair(layout.pairs)]
        )
        self.values[_SWAPPED] = swapped = np.zeros(count, bool)
        for at in layout.swapped:
            if not layout.has_sides:
                raise InputError(
                    "winner and loser columns have no sides to swap; leave out swapped"
                )
            swapped |= flag_values(self.columns[at])
            self.notes.append(f"Where {shown(names[at])} is set, the second arm was shown first.")
        arms, places = self._arms(pairs), np.arange(count)
        for role, at, is_later in (
            (_FIRST, pairs[0].first, swapped),
            (_SECOND, pairs[0].second, ~swapped),
        ):
            self.columns[role] = Column(names[at], arms.texts, arms.codes).only(
                places + count * is_later
            )
        first, second = (
            listed(names[one.first] for one in pairs),
            listed(names[one.second] for one in pairs),
        )
        self.notes[0] = (
            f"Arms are in the columns {first} (first) and {second}."
            if layout.has_sides
            else f"Winners are in the column {first} and losers in {second}, so which arm came "
            "first is unknown."
        )

    def _find_outcomes(self) -> None:
        layout, ties = self.layout, [self.columns[at] for at in self.layout.ties]
        meanings = set(self.labels.values()) - {SKIP if layout.has_sides else None}
        if meanings and (not layout.has_sides or len(layout.flags) == 2):
            raise InputError(
                "first_wins, second_wins, tie and skip need one column of labels, which this log "
                f"does not use; leave them out, or name that column with {option(winner='...')}"
            )
        if len(layout.flags) == 2:
            return self._find_wins(ties)
        tied = np.logical_or.reduce([np.zeros(len(self.rows), bool), *map(flag_values, ties)])
        self.values[_OUTCOME] = outcome = np.where(tied, 0.5, 1.0)
        if layout.has_sides and not tied.all():
            at, pair = next(iter(layout.flags), layout.winner or 0), layout.pairs[0]
            # Where a tie is marked, the winner cell is often blank or arbitrary.
            winner, first, second = (self.columns[one].only(~tied) for one in (at, _FIRST, _SECOND))
            with placing(self.table, self.rows[~tied]):
                column = WinnerColumn(winner, first, second, pair, self.labels)
                outcome[~tied], note = column.outcomes(self.header.flags(pair).get(at))
            self.notes.append(note)
        self.notes += [f"The column {shown(column.name)} marks ties." for column in ties]
        self._drop(outcome == SKIP, "with no vote")

    def _find_wins(self, ties: list[Column]) -> None:
        """From a column for each side, which either marks the winner or counts its wins."""
        sides = [
            self.columns[at]
            for at in sorted(self.layout.flags, key=lambda at: -self.layout.flags[at])
        ]
        tied = sum(map(flag_counts, ties), np.zeros(len(self.rows)))
        wins: Floats = np.column_stack([*map(flag_counts, sides), tied])
        names = [column.name for column in sides + ties]
        is_marks = len(self.named.of["count"]) < 2 and np.isin(wins[:, :2], (0, 1)).all()
        if is_marks:
            wins[:, 2] = tied.clip(0, 1)
            sides[0].refuse(
                wins.sum(axis=1) != 1,
                f"set exactly one of {listed(names)}, marking ties in a column called 'tie'. If "
                f"they count wins, pass {option(count=names)}",
            )
        self.notes.append(
            f"The columns {listed(names)} "
            f"{'mark the winner' if is_marks else 'count the wins, and a blank is 0'}."
        )
        rows, result = np.nonzero(wins)
        self._keep(rows)
        self.values[_OUTCOME] = np.array([1, 0, 0.5])[result]
        if not is_marks:
            self.values[_COUNT] = self.values.get(_COUNT, 1) * wins[rows, result]

    def _find_voters(self) -> None:
        for role in (_FIRST, _SECOND):
            self.columns[role].refuse(
                self.columns[role].equals(""), "fill in the arm or remove the row"
            )
        if not self.layout.evaluator:
            reason = (
                "As asked," if "evaluator" in self.named.off else "There is no evaluator column, so"
            )
            self.notes.append(f"{reason} all votes count as one evaluator's.")
        for at in self.layout.evaluator:
            column, stand_in = self.columns[at], as_text(self.anonymous)
            column = self.columns[at] = coded(
                column.name, [text or stand_in for text in column.texts], column.codes
            )
            column.refuse(
                column.equals(""),
                "fill it in, give such votes one shared name with "
                f"{option(anonymous='anonymous')}, "
                "or pool all votes with evaluator=False (--no-evaluator)",
            )
            self.notes.append(f"Evaluators are in the column {shown(column.name)}.")

    def _passed_over(self, unused: list[Column]) -> Iterator[str]:
        if unused:
            yield f"Other columns: {listed(column.name for column in unused)}."
        for column in unused:
            parts, name = set(words(column.name)), shown(column.name)
            is_numeric = all(as_number(text) >= 0 for text in column.texts if text)
            if parts & spelling.COUNTS and is_numeric and "count" not in self.named.off:
                yield f"If {name} counts the votes in a row, pass {option(count=column.name)}."
            elif parts & spelling.SWAP_WORDS:
                yield (
                    f"If {name} marks arms shown in the other order, pass "
                    f"{option(swapped=column.name)}."
                )
            elif parts & spelling.OUTCOME_WORDS and not self.layout.has_sides:
                yield f"If {name} marks ties, put them in a column 'tie' of 1 and 0."
            elif any(key(text) == "rejected" for text in column.texts):
                yield (
                    f"The rows that {name} marks as rejected are counted; remove any that should "
                    "not be."
                )


def _lookalikes(kind: str, names: Sequence[str]) -> list[str]:
    """A note on the first two names that may be one name typed in two ways."""
    seen: dict[str, str] = {}
    for name in names:
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".\0")
        if (other := seen.setdefault(plain, name)) != name:
            return [f"The {kind} {shown(other)} and {shown(name)} look alike, but count as two."]
    return []
