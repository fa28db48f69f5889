"""Who won each vote, from labels, arms' names or flags."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastduel.readers.votes import spelling
from fastduel.readers.votes.header import Pair
from fastduel.readers.votes.spelling import key, option
from fastduel.readers.votes.table import Column, Mask, RowError, as_text
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown

# As `first_wins`, this says that the winner column holds names, even if they look like sides.
BY_NAME = "name"
_MEANINGS = {1.0: "the first won", 0.0: "the second won", 0.5: "a tie"}
_FLAG_LABELS = spelling.TRUE | spelling.FALSE
_BITS = {"0", "1"}
_OPPOSITES = (
    *spelling.SIDES,
    *(("1", "-1"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("win", "loss")),
)


def given_labels(first_wins: Any, second_wins: Any, tie: Any) -> dict[str, float]:
    """The user's labels, as keys, with their outcomes."""
    outcomes: dict[str, float] = {}
    for name, labels, outcome in (
        ("first_wins", first_wins, 1.0),
        ("second_wins", second_wins, 0.0),
        ("tie", tie, 0.5),
    ):
        if labels is None:
            continue
        is_list = isinstance(labels, Iterable) and not isinstance(labels, str | bytes | dict)
        for label in labels if is_list else [labels]:
            if not isinstance(label, str | int | float | np.generic):
                raise InputError(f"{name} must be a label or a list of them, not {shown(labels)}")
            if outcomes.setdefault(key(as_text(label)), outcome) != outcome:
                raise InputError(f"the label {shown(label)} is given two meanings; keep one")
    return outcomes


def _looked_up(column: Column, outcomes: dict[str, float]) -> Floats:
    return column.map(lambda text: outcomes.get(key(text), np.nan), np.float64)


def _listed(texts: Iterable[str]) -> str:
    ordered = sorted(texts)
    return ", ".join(map(shown, ordered[:6])) + (", ..." if len(ordered) > 6 else "")


@dataclass(frozen=True)
class WinnerColumn:
    """A column that gives the winner as a side or by name. NaN stands for "not understood"."""

    winner: Column
    first: Column
    second: Column
    pair: Pair
    given: dict[str, float]

    def evidence(self) -> int:
        """How plainly the labels refer to this pair of columns, and not to another."""
        labels = set(map(key, self.winner.texts)) - spelling.TIES - set(self.given)
        if labels & {key(self.first.name), key(self.second.name)}:
            return 2
        if labels - _BITS and not np.isnan(self._by_name()).any():
            return 2
        return int(any(side in labels and side.isalpha() for side in self.pair.sides or ()))

    def outcomes(self, flag: float | None) -> tuple[Floats, str]:
        """The outcomes and a note. `flag` is what a 1 means, if the column's name says so."""
        labels = set(map(key, self.winner.texts))
        if self.given.get(BY_NAME) == 1 and BY_NAME not in labels:
            return self._finish_by_name(self._by_name())
        sides = self._side_labels(labels, flag)
        by_side = _looked_up(self.winner, sides)
        if flag is not None or {0.0, 1.0} & set(self.given.values()):
            return self._finish_by_side(by_side, sides)
        by_name = self._by_name()
        if labels - spelling.TIES <= _BITS and np.isnan(by_side).any():
            # With arms called 0 and 1, a bare flag reads just as well as their names.
            raise self._unknown(np.isnan(by_side), sides)
        side_misses, name_misses = np.isnan(by_side).sum(), np.isnan(by_name).sum()
        if side_misses == name_misses == 0:
            differ = (by_side != by_name) & ~self._against_itself()
            if differ.any():
                raise RowError(differ, lambda row: self._side_or_name(row, sides))
        if name_misses < side_misses:
            return self._finish_by_name(by_name)
        return self._finish_by_side(by_side, sides)

    def _side_labels(self, labels: set[str], flag: float | None) -> dict[str, float]:
        usual = {}
        for side, outcome in self.pair.side_words().items():
            # Next to a 0, the label 1 may be a flag or count from zero.
            if side.isdigit() and ("0" in labels or "2" not in labels):
                continue
            stems = {"", "".join(self.pair.stem), "response", "answer", *spelling.ARM_WORDS}
            for form in (form for stem in stems for form in (stem + side, side + stem)):
                for ending in ("", "wins", "won", "better", "isbetter"):
                    usual[form + ending] = outcome
        for column, outcome in ((self.first, 1.0), (self.second, 0.0)):
            if not key(column.name).isdigit():
                usual[key(column.name)] = outcome
        if flag is not None:
            usual |= dict.fromkeys(spelling.TRUE, flag) | dict.fromkeys(spelling.FALSE, 1 - flag)
        chosen = {label: outcome for label, outcome in self.given.items() if outcome != 0.5}
        if any(usual.get(label, outcome) != outcome for label, outcome in chosen.items()):
            usual = {}
        known = usual | dict.fromkeys(spelling.TIES, 0.5) | self.given
        # first_wins=1 is enough for a column of 0 and 1.
        rest = labels - set(known) - {""}
        if len(rest) == 1 and len(set(chosen.values())) == 1:
            (other,) = rest
            for label, outcome in chosen.items():
                if (label, other) in _OPPOSITES or (other, label) in _OPPOSITES:
                    known[other] = 1 - outcome
        return known

    def _is_winner(self, arm: Column) -> Mask:
        return arm.indices_in(self.winner.texts) == self.winner.codes

    def _against_itself(self) -> Mask:
        return self.first.indices_in(self.second.texts) == self.second.codes

    def _by_name(self) -> Floats:
        outcome = _looked_up(self.winner, dict.fromkeys(spelling.TIES, 0.5))
        first_won, second_won = self._is_winner(self.first), self._is_winner(self.second)
        outcome[first_won] = 1
        outcome[second_won] = 0
        # A name cannot say which side won when both have it.
        outcome[first_won & second_won] = 0.5
        outcome[_looked_up(self.winner, self.given) == 0.5] = 0.5
        return outcome

    def _finish_by_name(self, outcome: Floats) -> tuple[Floats, str]:
        unknown = np.isnan(outcome)
        if unknown.any():
            raise RowError(
                unknown,
                lambda row: (
                    f"the winner {shown(self.winner[row])} is neither {shown(self.first[row])} "
                    f"nor {shown(self.second[row])}; correct it or, if it means a tie, pass "
                    f"{option(tie=self.winner[row])}"
                ),
            )
        note = f"The column {shown(self.winner.name)} names the winning arm."
        arms = {*self.first.texts, *self.second.texts}
        for label in self.winner.texts:
            if label in arms and key(label) in spelling.TIES and key(label) not in self.given:
                self._refuse_arm_or_tie(label)
                note += f" There {shown(label)} is the arm of that name, not a tie."
        return outcome, note

    def _refuse_arm_or_tie(self, label: str) -> None:
        labelled = self.winner.equals(label)
        takes_part = self.first.equals(label) | self.second.equals(label)
        if (labelled & ~takes_part).any() and (labelled & takes_part).any():
            raise RowError(
                labelled & takes_part,
                lambda _: (
                    f"the winner {shown(label)} may be a tie or the arm of that name; rename the "
                    f"arm, or count all as ties with {option(tie=label)}"
                ),
            )

    def _finish_by_side(self, outcome: Floats, sides: dict[str, float]) -> tuple[Floats, str]:
        unknown = np.isnan(outcome)
        if unknown.any():
            raise self._unknown(unknown, sides)
        meanings = [
            f"{_listed(labels)} means {meaning}"
            for value, meaning in _MEANINGS.items()
            if (labels := [text for text in self.winner.texts if sides[key(text)] == value])
        ]
        return outcome, f"In the column {shown(self.winner.name)}, {'; '.join(meanings)}."

    def _unknown(self, rows: Mask, sides: dict[str, float]) -> RowError:
        label, column = self.winner[int(rows.argmax())], shown(self.winner.name)
        unknown = [text for text in self.winner.texts if key(text) not in sides]
        is_bare = all(key(text) in _FLAG_LABELS for text in unknown)
        if not label:
            problem = f"the {column} cell is blank; fill it in, remove the row, or count such "
            problem += f"rows as ties with {option(tie='')}"
        elif is_bare and not any(sides.get(key(text), 0.5) != 0.5 for text in self.winner.texts):
            label = max(unknown, key=lambda text: key(text) in spelling.TRUE)
            problem = (
                f"the column {column} holds {_listed(unknown)}, which does not say who won; pass "
                f"{option(first_wins=label)} if {shown(label)} means that "
                f"{shown(self.first.name)} won, or else {option(second_wins=label)}"
            )
            if set(unknown) <= {*self.first.texts, *self.second.texts}:
                problem += f", or {option(first_wins=BY_NAME)} if these are names of arms"
        else:
            problem = (
                f"unknown label {shown(label)} in the column {column}; correct it, or say what it "
                f"means with {option(first_wins=label)}, {option(second_wins=label)} or "
                f"{option(tie=label)}"
            )
            problem += f". All unknown labels: {_listed(unknown)}" if len(unknown) > 1 else ""
        return RowError(rows, lambda _: problem)

    def _side_or_name(self, row: int, sides: dict[str, float]) -> str:
        label = self.winner[row]
        role = "first_wins" if sides[key(label)] == 1 else "second_wins"
        as_label = option(**{"tie" if sides[key(label)] == 0.5 else role: label})
        return (
            f"the winner {shown(label)} may be a label or the arm of that name; pass "
            f"{as_label} for labels, or {option(first_wins=BY_NAME)} for names"
        )


def flag_values(column: Column) -> Mask:
    """Blank counts as not set, as in a sheet where only the chosen column is marked."""
    values = dict.fromkeys(spelling.TRUE, 1.0) | dict.fromkeys([*spelling.FALSE, ""], 0.0)
    found = _looked_up(column, values)
    if np.isnan(found).any():
        raise RowError(
            np.isnan(found),
            lambda row: f"the {shown(column.name)} cell is {shown(column[row])}; write 1 or 0",
        )
    return found == 1


def one_hot_outcomes(first_won: Column, second_won: Column, tied: Mask) -> Floats:
    first, second = flag_values(first_won), flag_values(second_won)
    wrong = first.astype(np.int8) + second + tied != 1
    if wrong.any():
        raise RowError(
            wrong,
            lambda row: (
                f"{shown(first_won.name)} is {shown(first_won[row])}, {shown(second_won.name)} is "
                f"{shown(second_won[row])} and {'a' if tied[row] else 'no'} tie is marked; set "
                "exactly one of the three, marking ties in a column called 'tie'"
            ),
        )
    return np.where(tied, 0.5, first)
