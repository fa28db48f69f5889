"""Works out who won each vote, from labels, arms' names or flags."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from typing import Any

import numpy as np

from fastduel.readers.votes import spelling
from fastduel.readers.votes.header import Pair
from fastduel.readers.votes.spelling import as_number, folded, key, listed, option
from fastduel.readers.votes.table import Column, RowError, as_text, coded
from fastduel.support.arrays import Flags, Floats
from fastduel.support.checks import InputError, shown

# As `first_wins`, this says that the winner column holds names, even if they look like sides.
BY_NAME = "name"
SKIP = -1.0  # in place of an outcome: the row is left out
_MEANINGS = {1.0: "the first won", 0.0: "the second won", 0.5: "a tie", SKIP: "no vote"}
_ROLES = {"first_wins": 1.0, "second_wins": 0.0, "tie": 0.5, "skip": SKIP}
_FLAG_LABELS = spelling.TRUE | spelling.FALSE
_BITS = {"0", "1"}
_OPPOSITES = {("1", "-1"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n")}
_OPPOSITES |= {("win", "loss"), *spelling.SIDES}


def given_labels(**given: Any) -> dict[str, float]:
    """Return the outcome of each label that the user gave, by its `key`."""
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


def _shares(labels: set[str], chosen: dict[str, float]) -> dict[str, float]:
    """Give each number x on a scale the outcome |x − loss| / |win − loss|.

    `chosen` has the scale's two ends, but one is enough for a scale from 0 to 1.
    """
    ends = {as_number(label): outcome for label, outcome in chosen.items()}
    numbers = {label: as_number(label) for label in labels if not np.isnan(as_number(label))}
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
        """Rate from 0 to 2 how clearly the labels refer to this pair of columns."""
        labels = set(map(key, self.winner.texts)) - spelling.TIES - set(self.given)
        names_a_column = labels & {key(self.first.name), key(self.second.name)}
        if names_a_column or (labels - _BITS and not np.isnan(self._by_name()).any()):
            return 2
        return int(any(side in labels and side.isalpha() for side in self.pair.sides or ()))

    def outcomes(self, flag: float | None) -> tuple[Floats, str]:
        """Return the outcomes and a note. `flag` is what a 1 means, if the column's name says."""
        labels = set(map(key, self.winner.texts))
        if self.given.get(BY_NAME) == 1 and BY_NAME not in labels:
            return self._finish_by_name(self._by_name(loosely=True))
        sides = self._side_labels(labels, flag)
        by_side = _looked_up(self.winner, sides)
        if flag is not None or {0.0, 1.0} & set(self.given.values()):
            return self._finish_by_side(by_side, sides)
        by_name = self._by_name()
        skipped = {label for label, outcome in self.given.items() if outcome == SKIP}
        if labels - spelling.TIES - skipped <= _BITS and np.isnan(by_side).any():
            # With arms called 0 and 1, a bare flag reads just as well as their names.
            raise self._unknown(np.isnan(by_side), sides)
        if np.isnan(by_side).any() and np.isnan(by_name).any():
            by_name = self._by_name(loosely=True)
        side_misses, name_misses = np.isnan(by_side).sum(), np.isnan(by_name).sum()
        if side_misses == name_misses == 0:
            against_itself = self.first.indices_in(self.second.texts) == self.second.codes
            differ = (by_side != by_name) & ~against_itself
            if differ.any():
                raise RowError(differ, _side_or_name(self.winner.first_in(differ), sides))
        if name_misses < side_misses:
            return self._finish_by_name(by_name)
        return self._finish_by_side(by_side, sides)

    def _usual_labels(self, labels: set[str], flag: float | None) -> dict[str, float]:
        """Return the outcomes of the labels that need no explaining."""
        usual, sides = {}, self.pair.side_words()
        # Next to a 0, the label 1 may be a flag or count from zero. Among many, it is a grade.
        digits_are_sides = "2" in labels and "0" not in labels and sum(map(str.isdigit, labels)) < 4
        stems = {"", "".join(self.pair.stem), "response", "answer", *spelling.ARM_WORDS}
        for side, outcome in sides.items():
            if digits_are_sides or not side.isdigit():
                for stem, ending in product(stems, ("", "wins", "won", "better", "isbetter")):
                    usual[stem + side + ending] = usual[side + stem + ending] = outcome
        usual |= dict.fromkeys(["a>b", "a>>b", "b<a", "b<<a"], sides["a"])
        usual |= dict.fromkeys(["b>a", "b>>a", "a<b", "a<<b"], sides["b"])
        for column, side_outcome in ((self.first, 1.0), (self.second, 0.0)):
            if not key(column.name).isdigit():
                usual[key(column.name)] = side_outcome
        if flag is not None:
            usual |= dict.fromkeys(spelling.TRUE, flag) | dict.fromkeys(spelling.FALSE, 1 - flag)
        return usual

    def _side_labels(self, labels: set[str], flag: float | None) -> dict[str, float]:
        """Return the outcomes of the user's labels, and of the usual ones that still apply."""
        usual = self._usual_labels(labels, flag)
        chosen = {label: outcome for label, outcome in self.given.items() if outcome in (0, 1)}
        foreign = chosen.keys() - usual.keys()
        has_both_sides = len({usual[label] for label in labels & usual.keys()}) > 1
        if any(usual.get(label, outcome) != outcome for label, outcome in chosen.items()):
            usual = {}
        elif flag is None and foreign and (min(map(len, foreign)) < 2 or not has_both_sides):
            # Beside labels that are not ours, a lone letter or digit may mean anything.
            usual = {label: outcome for label, outcome in usual.items() if len(label) > 1}
        known = usual | dict.fromkeys(spelling.TIES, 0.5) | self.given
        # first_wins=1 is enough for a column of 0 and 1.
        rest = labels - set(known) - {""}
        if len(rest) == 1 and len(set(chosen.values())) == 1:
            for label, outcome in chosen.items():
                if (label, *rest) in _OPPOSITES or (*rest, label) in _OPPOSITES:
                    known |= dict.fromkeys(rest, 1 - outcome)
        if not chosen and flag is not None:
            chosen = {"1": flag}
        return _shares(labels, chosen) | known

    def _by_name(self, loosely: bool = False) -> Floats:
        """Read the winners as names, and `loosely` also those in another case or spacing."""
        outcome = _looked_up(self.winner, dict.fromkeys(spelling.TIES, 0.5))
        first_won = self.first.indices_in(self.winner.texts) == self.winner.codes
        second_won = self.second.indices_in(self.winner.texts) == self.winner.codes
        if loosely:
            winner, first, second = (
                coded("", map(folded, one.texts), one.codes)
                for one in (self.winner, self.first, self.second)
            )
            is_first = first.indices_in(winner.texts) == winner.codes
            is_second = second.indices_in(winner.texts) == winner.codes
            is_open = np.isnan(outcome) & ~first_won & ~second_won & (is_first != is_second)
            first_won, second_won = first_won | is_open & is_first, second_won | is_open & is_second
        outcome[first_won] = 1
        outcome[second_won] = 0
        # A name cannot say which side won when both have it.
        outcome[first_won & second_won] = 0.5
        given = _looked_up(self.winner, self.given)
        return np.where((given == 0.5) | (given == SKIP), given, outcome)

    def _finish_by_name(self, outcome: Floats) -> tuple[Floats, str]:
        unknown, arms = np.isnan(outcome), {*self.first.texts, *self.second.texts}
        if unknown.any():
            label, cure = self.winner.first_in(unknown), "correct it"
            # Skipping an arm's name, or a misspelling of it, would take that arm's wins away.
            if not get_close_matches(folded(label), list(map(folded, arms)), cutoff=0.75):
                cure += f"; or pass {option(skip=label)} if it means no vote, or "
                cure += f"{option(tie=label)} if it means a tie"
            raise RowError(
                unknown,
                f"the winner {shown(label)} is neither {shown(self.first.first_in(unknown))} nor "
                f"{shown(self.second.first_in(unknown))}; {cure}",
            )
        note = f"The column {shown(self.winner.name)} names the winning arm."
        for label in self.winner.texts:
            if label in arms and key(label) in spelling.TIES and key(label) not in self.given:
                labelled = self.winner.equals(label)
                takes_part = self.first.equals(label) | self.second.equals(label)
                if (labelled & ~takes_part).any() and (labelled & takes_part).any():
                    raise RowError(
                        labelled & takes_part,
                        f"the winner {shown(label)} may be a tie or the arm of that name; rename "
                        "the arm",
                    )
                note += f" There {shown(label)} is the arm of that name, not a tie."
        return outcome, note

    def _finish_by_side(self, outcome: Floats, sides: dict[str, float]) -> tuple[Floats, str]:
        unknown = np.isnan(outcome)
        if unknown.any():
            raise self._unknown(unknown, sides)
        meant = {text: sides[key(text)] for text in sorted(self.winner.texts)}
        meanings = []
        for value, meaning in _MEANINGS.items():
            if labels := [text for text in meant if meant[text] == value]:
                meanings.append(f"{listed(labels)} means {meaning}")
        if shares := [text for text in meant if meant[text] not in _MEANINGS]:
            example = f"{shares[0]} gives the first {meant[shares[0]]:.3g} of a vote"
            meanings.append(f"numbers are shares, so {example}")
        return outcome, f"In the column {shown(self.winner.name)}, {'; '.join(meanings)}."

    def _unknown(self, rows: Flags, sides: dict[str, float]) -> RowError:
        label, texts = self.winner.first_in(rows), sorted(self.winner.texts)
        holds = f"the column {shown(self.winner.name)} holds {listed(texts)}"
        unknown = [text for text in texts if text and key(text) not in sides]
        is_bare = all(key(text) in _FLAG_LABELS or 0 < as_number(text) < 1 for text in unknown)
        if not label:
            problem = (
                f"the {shown(self.winner.name)} cell is blank; fill it in, or pass "
                f"{option(skip='')} if a blank means no vote, or {option(tie='')} if it means a tie"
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
                "numbers, give its two ends"
            )
            arms = map(folded, [*self.first.texts, *self.second.texts])
            if folded(label) not in arms:
                problem += f". If it means no vote, pass {option(skip=label)}"
        return RowError(rows, problem)


def _side_or_name(label: str, sides: dict[str, float]) -> str:
    role = {1: "first_wins", 0.5: "tie"}.get(sides[key(label)], "second_wins")
    cures = f"{option(**{role: label})} for labels, or {option(first_wins=BY_NAME)} for names"
    return f"the winner {shown(label)} may be a label or the arm of that name; pass {cures}"
