"""Gives the columns their roles, from their names and the user's options."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from fastduel.readers.votes import spelling
from fastduel.readers.votes.spelling import key, option, words
from fastduel.support.checks import InputError, shown, suggestion


class NoArmsError(InputError):
    """No columns look like arms, so the source may be a matrix."""


def ambiguity(what: str, choices: Iterable[str]) -> InputError:
    return InputError(f"more than one {what}; choose {' or '.join(choices)}")


def _names(role: str, given: Any, most: int = 1) -> list[str]:
    if given is None or (given is False and role in ("evaluator", "count", "unique")):
        return []
    names = list(given) if isinstance(given, list | tuple) else [given]
    if not 0 < len(names) <= most or not all(isinstance(n, str) or type(n) is int for n in names):
        raise InputError(f"{role} must be the name of a column, not {shown(given)}")
    return list(map(str, names))


class Named:
    """The columns that the user named for each role, and the roles that they turned off."""

    def __init__(
        self,
        first: Any,
        second: Any,
        winner: Any,
        loser: Any,
        voter: Any,
        count: Any,
        swapped: Any,
        unique: Any,
    ) -> None:
        self.first, self.second = _names("first", first, 99), _names("second", second, 99)
        self.winner, self.loser = _names("winner", winner, 99), _names("loser", loser)
        self.evaluator, self.no_evaluator = _names("evaluator", voter), voter is False
        self.count, self.no_count = _names("count", count, 99), count is False
        self.swapped = _names("swapped", swapped)
        self.unique, self.no_unique = _names("unique", unique, 99), unique is False
        if len(self.winner) > 1 and self.loser:
            raise InputError("a loser column goes with one winner column; name only that")
        if self.winner and len(self.count) > 1:
            raise InputError("name either the winner or the columns that count wins, not both")
        if len(self.first) != len(self.second):
            raise InputError(f"name both arm columns: {option(first='...', second='...')}")
        if self.first and self.loser:
            raise InputError("name either the first and second columns or the loser, not both")

    def names(self) -> list[str]:
        arms = self.first + self.second + self.winner + self.loser
        return arms + self.evaluator + self.count + self.swapped

    def rate_header(self, names: list[str]) -> int:
        """Rate how much a line looks like the header: 0 is not at all, and 2 is enough."""
        header, keys = Header(names), set(map(key, names))
        given = sum(key(name) in keys for name in self.names())
        # A row of votes may well hold a bare 1 and 2, or x and y.
        pairs = [p for p in header.pairs() if p.stem or p.sides in spelling.COMMON_SIDES]
        has_arms = bool(pairs or header.called(spelling.LOSER_WORDS))
        outcome_words = spelling.WIN_WORDS | spelling.WINNER_WORDS | spelling.OUTCOME_WORDS
        outcome_words |= spelling.SCORE_WORDS
        has_outcome = any(outcome_words.intersection(words(name)) for name in names)
        return 2 * given + int(has_arms) + int(has_outcome)


@dataclass(frozen=True)
class Pair:
    """Two arm columns, and the words that tell them apart, such as ("a", "b")."""

    first: int
    second: int
    sides: tuple[str, str] | None = None
    stem: tuple[str, ...] = ()  # the words that their names share, such as ("model",)

    @property
    def is_clearly_arms(self) -> bool:
        return spelling.ARM_WORDS.issuperset(self.stem)

    def side_words(self) -> dict[str, float]:
        """Return the outcome that each word for a side stands for."""
        # The user may name `right` as the first column; "left" then still means the left one.
        first = 0.0 if self.sides and self.sides[::-1] in spelling.SIDES else 1.0
        outcomes: dict[str, float] = {}
        for one, other in spelling.COMMON_SIDES:
            outcomes |= {one: first, other: 1 - first}
        if self.sides in (("home", "away"), ("away", "home")):
            outcomes |= {"h": first, "a": 1 - first}
        if self.sides:
            outcomes |= {self.sides[0]: 1.0, self.sides[1]: 0.0}
        return outcomes


@dataclass
class Layout:
    """The positions of the columns to read. With several `pairs`, the cells must decide."""

    pairs: list[Pair]
    has_sides: bool = True
    winners: list[int] = field(default_factory=list)
    reversed_winners: list[int] = field(default_factory=list)  # judged in the other order
    wins: list[int] = field(default_factory=list)  # the first arm's, then the second's
    wins_are_scores: bool = False
    ties: list[int] = field(default_factory=list)
    # Each has one column or none, but the cells must decide among several `counts`.
    evaluator: list[int] = field(default_factory=list)
    swapped: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)

    def roles(self) -> list[int]:
        arms = [position for pair in self.pairs for position in (pair.first, pair.second)]
        return [*arms, *self.winners, *self.wins, *self.evaluator, *self.swapped, *self.counts]

    def positions(self) -> list[int]:
        return sorted({*self.roles(), *self.ties})


class Header:
    def __init__(self, names: list[str], hint: str = "") -> None:
        self.names, self._hint = names, hint
        self._words = [spelling.RUN_TOGETHER.get(parts, parts) for parts in map(words, names)]

    def find(self, name: Any) -> int:
        """Find the column of this name, or else one that differs only in case or spacing."""
        found = [at for at, own in enumerate(self.names) if own == name]
        found = found or [at for at, own in enumerate(self.names) if key(own) == key(str(name))]
        if not found:
            message = f"there is no column {shown(name)}. {self._choices(name)}"
            if str(name).isdigit():
                message += ". If there is no header, pass header=False (--no-header)"
            raise InputError(message)
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {shown(name)}; rename all but one")
        return found[0]

    def _choices(self, near: Any = "") -> str:
        return suggestion(near, [name[:80] for name in self.names if name]) + self._hint

    def called(self, role_words: frozenset[str]) -> list[int]:
        """Find the columns named by one such word, alone or as in `worker_id`."""
        fillers = spelling.ARM_WORDS | {"human", "crowd"}
        joined = {word + ending for word in role_words for ending in ("id", "name", "model")}
        found = []
        for position, parts in enumerate(self._words):
            rest = set(parts) - fillers
            if "".join(parts) in joined or (len(rest) == 1 and rest <= role_words):
                found.append(position)
        return found

    def pairs(self) -> list[Pair]:
        """Find the pairs of columns that may hold the arms, leaving out the less likely kind."""
        position_of = {parts: position for position, parts in enumerate(self._words)}
        not_arms = spelling.DETAIL_WORDS | spelling.WIN_WORDS | spelling.EVALUATOR_WORDS
        second_side = dict(spelling.SIDES)
        found = []
        for position, parts in enumerate(self._words):
            for index, part in enumerate(parts):
                if part in second_side:
                    before, after = parts[:index], parts[index + 1 :]
                    other = position_of.get((*before, second_side[part], *after))
                    if other is not None and not_arms.isdisjoint(before + after):
                        sides = (part, second_side[part])
                        found.append(Pair(position, other, sides, before + after))
        return [pair for pair in found if pair.is_clearly_arms] or found

    def layout(self, named: Named) -> Layout:
        layout = self._arms_and_winner(named)
        layout.swapped = list(map(self.find, named.swapped))
        if len(layout.winners) > 1 and {*layout.swapped} <= {*layout.winners}:
            layout.reversed_winners, layout.swapped = layout.swapped, []
        voters = self.called(spelling.EVALUATOR_WORDS) or self.called(spelling.WEAK_EVALUATOR_WORDS)
        voters = [position for position in voters if position not in layout.roles()]
        if not named.no_evaluator and (voters or named.evaluator):
            layout.evaluator = [self._choose("evaluator", named.evaluator, voters)]
        if len(named.count) == 1:
            layout.counts = [self.find(named.count[0])]
        elif not named.no_count:
            counts = [at for at, name in enumerate(self.names) if spelling.may_count(name)]
            layout.counts = [at for at in counts if at not in layout.positions()]
        for position in layout.positions():
            name = self.names[position]
            self.find(name)  # which refuses two columns of one name
            if layout.roles().count(position) > 1 and (len(layout.pairs) == 1 or named.first):
                raise InputError(f"the column {shown(name)} has two roles; name another for one")
        return layout

    def _arms_and_winner(self, named: Named) -> Layout:
        pairs = list(map(self._pair, named.first, named.second)) or self.pairs()
        winners, losers = self.called(spelling.WINNER_WORDS), self.called(spelling.LOSER_WORDS)
        ties = self._spelt(spelling.TIE_FLAGS, spelling.TIE_FILLER_WORDS)
        has_arm_columns = named.first or any(pair.is_clearly_arms for pair in pairs)
        if named.loser or (losers and not has_arm_columns):
            if len(named.winner) > 1:
                raise InputError("several winner columns need a column for each side's arm")
            winner = self._choose("winner", named.winner, winners)
            loser = self._choose("loser", named.loser, losers)
            return Layout([Pair(winner, loser)], has_sides=False, ties=ties)
        if not pairs:
            raise NoArmsError(
                f"found no columns of arms; name them with {option(first='...', second='...')} "
                f"or {option(winner='...', loser='...')}. {self._choices()}"
            )
        if len(named.count) > 1:
            counts = list(map(self.find, named.count))
            return Layout(pairs, wins=counts[:2], ties=counts[2:])
        flags = {at: side for pair in pairs for at, side in self.flags(pair).items()}
        winners = [position for position in winners if position not in flags]
        if sorted(flags.values()) == [0, 1] and not winners and not named.winner:
            wins = sorted(flags, key=flags.__getitem__, reverse=True)
            return Layout(pairs, wins=wins, ties=sorted({*ties, *self._tie_counts()}))
        winners = winners or list(flags) or self.called(spelling.OUTCOME_WORDS)
        winners = list(map(self.find, named.winner)) or winners
        if scores := self._chosen_scores(pairs[0], winners, bool(named.winner)):
            return Layout(pairs, wins=scores, wins_are_scores=True)
        if not winners and len(games := self._with_word("winner")) > 1:
            every = option(winner=[self.names[at] for at in games])
            raise InputError(
                f"found no single winner column; if each of these is a vote, pass {every}. "
                "Otherwise name the one that counts"
            )
        if not named.winner:
            winners = [self._choose("winner", [], winners)]
        return Layout(pairs, winners=winners, ties=ties)

    def _with_word(self, word: str) -> list[int]:
        return [at for at, parts in enumerate(self._words) if word in parts]

    def _tie_counts(self) -> list[int]:
        """Find columns such as `ties` and `ties_bothbad`. A total counts only if it is alone."""
        found = [
            at
            for at, parts in enumerate(self._words)
            if re.search(spelling.TIE_COUNT, " ".join(parts))
            and spelling.NOT_COUNT_WORDS.isdisjoint(parts)
        ]
        return [at for at in found if "total" not in self._words[at]] or found

    def _chosen_scores(self, pair: Pair, winners: list[int], are_named: bool) -> list[int]:
        """Return the two sides' score columns, if they are to say who won."""
        found = self._sided(pair, spelling.SCORE_WORDS)
        scores = sorted(found, key=found.__getitem__, reverse=True)
        if are_named and {*winners} <= {*scores}:
            scores = [at for at in scores if at in winners] if len(winners) > 1 else scores
        elif winners:
            return []
        if [found[at] for at in scores] != [1, 0]:
            return []
        # Elsewhere a score may be a rating, and the winner in a column that we do not recognise.
        if len(winners) == 2 or (not winners and "home" in (pair.sides or ())):
            return scores
        both = option(winner=[self.names[at] for at in scores])
        raise InputError(
            f"found no winner column; if the higher score wins, pass {both}. Otherwise name the "
            f"column that says who won, with {option(winner='...')}. {self._choices()}"
        )

    def flags(self, pair: Pair) -> dict[int, float]:
        """Find columns such as `is_A_selected`, each with the outcome that a 1 in it means."""
        return self._sided(pair, spelling.WIN_WORDS)

    def _sided(self, pair: Pair, role_words: frozenset[str]) -> dict[int, float]:
        """Find the columns named by a side and one such word, each with its side's outcome."""
        sides = pair.side_words()
        found = {}
        for position, parts in enumerate(self._words):
            rest = [part for part in parts if part not in spelling.FILLER_WORDS | set(pair.stem)]
            side = [part for part in rest if part not in role_words]
            if len(rest) > len(side) == 1 and side[0] in sides:
                found[position] = sides[side[0]]
        return found

    def _spelt(self, spellings: frozenset[str], fillers: Collection[str] = ()) -> list[int]:
        """Find the columns whose words, less the fillers, join up to one of these spellings."""
        joined = ["".join(one for one in parts if one not in fillers) for parts in self._words]
        return [at for at, own in enumerate(joined) if own in spellings]

    def _pair(self, first: Any, second: Any) -> Pair:
        positions = self.find(first), self.find(second)
        one, other = (self._words[position] for position in positions)
        differences = [(a, b) for a, b in zip(one, other, strict=False) if a != b]
        if len(one) != len(other) or len(differences) != 1:
            return Pair(*positions)
        return Pair(*positions, differences[0], tuple(part for part in one if part in other))

    def _choose(self, role: str, given: list[str], found: list[int]) -> int:
        """Return the column that the user gave for this role, or else the only one found."""
        if given:
            return self.find(given[0])
        if not found:
            cure = option(**{role: "..."})
            raise InputError(f"found no {role} column; name it with {cure}. {self._choices()}")
        if len(found) > 1:
            self.find(self.names[found[0]])  # no option can choose between columns of one name
            choices = [option(**{role: self.names[position]}) for position in found]
            raise ambiguity(f"column could be the {role}", choices)
        return found[0]
