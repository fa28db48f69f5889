"""Who won each vote, from labels, arms' names or flags."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastduel.readers.matrix_text import THOUSANDS
from fastduel.readers.votes import spelling
from fastduel.readers.votes.header import Pair
from fastduel.readers.votes.spelling import as_number, key, option
from fastduel.readers.votes.table import Column, Mask, RowError, as_text
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, shown

# As `first_wins`, this says that the winner column holds names, even if they look like sides.
BY_NAME = "name"
SKIP = -1.0  # in place of an outcome: the row is left out
_MEANINGS = {1.0: "the first won", 0.0: "the second won", 0.5: "a tie", SKIP: "no vote"}
_ROLES = {"first_wins": 1.0, "second_wins": 0.0, "tie": 0.5, "skip": SKIP}
_FLAG_LABELS = spelling.TRUE | spelling.FALSE
_BITS = {"0", "1"}
_OPPOSITES = (
    *spelling.SIDES,
    *(("1", "-1"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("win", "loss")),
)


def given_labels(**given: Any) -> dict[str, float]:
    """The user's labels, as keys, with their outcomes."""
    outcomes: dict[str, float] = {}
    for name, labels in given.items():
        if labels is None:
            continue
        is_list = isinstance(labels, Iterable) and not isinstance(labels, str | bytes | dict)
        for label in labels if is_list else [labels]:
            if not isinstance(label, str | int | float | np.generic):
                raise InputError(f"{name} must be a label or a list of them, not {shown(labels)}")
            if outcomes.setdefault(key(as_text(label)), _ROLES[name]) != _ROLES[name]:
                raise InputError(f"the label {shown(label)} is given two meanings; keep one")
    return outcomes


def _looked_up(column: Column, outcomes: dict[str, float]) -> Floats:
    return column.map(lambda text: outcomes.get(key(text), np.nan), np.float64)


def listed(texts: Iterable[str]) -> str:
    names = list(texts)
    return ", ".join(map(shown, names[:20])) + f" and {len(names) - 20:,} more" * (len(names) > 20)


def _shares(labels: set[str], chosen: dict[str, float]) -> dict[str, float]:
    """The numbers between the two ends of a scale. One end is enough for shares from 0 to 1."""
    ends = {as_number(label): outcome for label, outcome in chosen.items()}
    numbers = {label: value for label in labels if not np.isnan(value := as_number(label))}
    if set(ends) in ({0}, {1}) and all(0 <= value <= 1 for value in numbers.values()):
        ends |= {1 - end: 1 - outcome for end, outcome in ends.items()}
    if sorted(ends.values()) != [0, 1]:
        return {}
    loss, win = sorted(ends, key=ends.__getitem__)
    shares = {label: abs(value - loss) / abs(win - loss) for label, value in numbers.items()}
    return {one: shares[one] for one in numbers if min(ends) <= numbers[one] <= max(ends)}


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
        if labels - spelling.TIES - self._skipped() <= _BITS and np.isnan(by_side).any():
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

    def _skipped(self) -> set[str]:
        return {label for label, outcome in self.given.items() if outcome == SKIP}

    def _usual_labels(self, labels: set[str], flag: float | None) -> dict[str, float]:
        usual, sides = {}, self.pair.side_words()
        # Next to a 0, the label 1 may be a flag or count from zero. Among many, it is a grade.
        digits_are_sides = "2" in labels and "0" not in labels and sum(map(str.isdigit, labels)) < 4
        stems = {"", "".join(self.pair.stem), "response", "answer", *spelling.ARM_WORDS}
        for side, outcome in sides.items():
            forms = (form for stem in stems for form in (stem + side, side + stem))
            for form in forms if digits_are_sides or not side.isdigit() else ():
                for ending in ("", "wins", "won", "better", "isbetter"):
                    usual[form + ending] = outcome
        for sign, outcome in ((">", 1), (">>", 1), ("<", 0), ("<<", 0)):
            usual[f"a{sign}b"], usual[f"b{sign}a"] = sides["ba"[outcome]], sides["ab"[outcome]]
        for column, side_outcome in ((self.first, 1.0), (self.second, 0.0)):
            if not key(column.name).isdigit():
                usual[key(column.name)] = side_outcome
        if flag is not None:
            usual |= dict.fromkeys(spelling.TRUE, flag) | dict.fromkeys(spelling.FALSE, 1 - flag)
        return usual

    def _side_labels(self, labels: set[str], flag: float | None) -> dict[str, float]:
        usual = self._usual_labels(labels, flag)
        chosen = {label: outcome for label, outcome in self.given.items() if outcome in (0, 1)}
        foreign, assumed = chosen.keys() - usual.keys(), labels & usual.keys()
        if any(usual.get(label, outcome) != outcome for label, outcome in chosen.items()):
            usual = {}
        elif (
            flag is None
            and foreign
            and (min(map(len, foreign)) < 2 or len({usual[one] for one in assumed}) < 2)
        ):
            # Beside labels that are not ours, a lone letter or digit may mean anything.
            usual = {label: outcome for label, outcome in usual.items() if len(label) > 1}
        known = usual | dict.fromkeys(spelling.TIES, 0.5) | self.given
        # first_wins=1 is enough for a column of 0 and 1.
        rest = labels - set(known) - {""}
        if len(rest) == 1 and len(set(chosen.values())) == 1:
            for label, outcome in chosen.items():
                if (label, *rest) in _OPPOSITES or (*rest, label) in _OPPOSITES:
                    known |= dict.fromkeys(rest, 1 - outcome)
        return _shares(labels, chosen or ({} if flag is None else {"1": flag})) | known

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
        given = _looked_up(self.winner, self.given)
        return np.where((given == 0.5) | (given == SKIP), given, outcome)

    def _finish_by_name(self, outcome: Floats) -> tuple[Floats, str]:
        unknown = np.isnan(outcome)
        if unknown.any():
            raise RowError(
                unknown,
                lambda row: (
                    f"the winner {shown(self.winner[row])} is neither {shown(self.first[row])} "
                    f"nor {shown(self.second[row])}; correct it, leave such rows out with "
                    f"{option(skip=self.winner[row])} or, if it means a tie, pass "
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
        meant = {text: sides[key(text)] for text in sorted(self.winner.texts)}
        meanings = [
            f"{listed(labels)} means {meaning}"
            for value, meaning in _MEANINGS.items()
            if (labels := [text for text in meant if meant[text] == value])
        ]
        if share := next((text for text in meant if meant[text] not in _MEANINGS), None):
            meanings.append(
                f"numbers are shares, so {share} gives the first {meant[share]:.3g} of a vote"
            )
        return outcome, f"In the column {shown(self.winner.name)}, {'; '.join(meanings)}."

    def _unknown(self, rows: Mask, sides: dict[str, float]) -> RowError:
        label, texts = self.winner[int(rows.argmax())], sorted(self.winner.texts)
        holds = f"the column {shown(self.winner.name)} holds {listed(texts)}"
        unknown = [text for text in texts if text and key(text) not in sides]
        is_bare = all(key(text) in _FLAG_LABELS or 0 < as_number(text) < 1 for text in unknown)
        if not label:
            problem = (
                f"the {shown(self.winner.name)} cell is blank; fill it in, leave such rows out "
                f"with {option(skip='')}, or count them as ties with {option(tie='')}"
            )
        elif is_bare and not any(sides.get(key(text)) in (0, 1) for text in texts):
            label = max(unknown, key=lambda text: key(text) in spelling.TRUE)
            label = label if key(label) in _FLAG_LABELS else "1"
            problem = (
                f"{holds}, which does not say who won; pass {option(first_wins=label)} if "
                f"{shown(label)} means that {shown(self.first.name)} won, or else "
                f"{option(second_wins=label)}"
            )
            if set(unknown) <= {*self.first.texts, *self.second.texts}:
                problem += f", or {option(first_wins=BY_NAME)} if these are names of arms"
        else:
            problem = (
                f"unknown label {shown(label)}: {holds}. Correct it, or say what every one means "
                f"with {option(first_wins='...', second_wins='...', tie='...')}; for a scale of "
                f"numbers, give its two ends. If it means no vote, pass {option(skip=label)}"
            )
        return RowError(rows, lambda _: problem)

    def _side_or_name(self, row: int, sides: dict[str, float]) -> str:
        label = self.winner[row]
        role = "first_wins" if sides[key(label)] == 1 else "second_wins"
        as_label = option(**{"tie" if sides[key(label)] == 0.5 else role: label})
        return (
            f"the winner {shown(label)} may be a label or the arm of that name; pass "
            f"{as_label} for labels, or {option(first_wins=BY_NAME)} for names"
        )


def flag_counts(column: Column) -> Floats:
    """1 where it is set. Blank is 0, as in a sheet where only the chosen column is marked."""
    flags = dict.fromkeys(spelling.TRUE, 1.0) | dict.fromkeys([*spelling.FALSE, ""], 0.0)
    found = column.map(lambda text: flags.get(key(text), as_number(text)), np.float64)
    if not (is_valid := (found >= 0) & (found < 1e15)).all():
        skip = option(skip=column[int(is_valid.argmin())])
        column.refuse(~is_valid, f"write 1 or 0, or a count; or leave such rows out with {skip}")
    refuse_thousands(column)
    return found


def refuse_thousands(column: Column) -> None:
    """Among whole numbers, 1,500 may be fifteen hundred or one and a half."""
    grouped = column.map(lambda text: THOUSANDS.fullmatch(text), bool)
    if (grouped | column.map(lambda text: text.isdigit() or not text, bool)).all():
        column.refuse(grouped, "that is ambiguous; write counts without thousands separators")


def flag_values(column: Column) -> Mask:
    found = flag_counts(column)
    column.refuse((found != 0) & (found != 1), "write 1 or 0")
    return found == 1
