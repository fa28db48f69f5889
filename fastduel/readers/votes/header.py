"""What the names of the columns say about their roles."""

from dataclasses import dataclass, field
from typing import Any

from fastduel.readers.votes import spelling
from fastduel.readers.votes.spelling import key, option, words
from fastduel.support.checks import InputError, shown, suggestion


class NoArmsError(InputError):
    """No columns look like arms, so the source may be a matrix."""


def _names(role: str, given: Any, most: int) -> list[str]:
    names = list(given) if isinstance(given, list | tuple) else [given]
    if given is None or (given is False and role in ("evaluator", "count")):
        return []
    if not 0 < len(names) <= most or not all(isinstance(n, str) or type(n) is int for n in names):
        raise InputError(f"{role} must be the name of a column, not {shown(given)}")
    return list(map(str, names))


class Named:
    """The columns that the user named for each role, and the roles that they turned off."""

    def __init__(self, **given: Any) -> None:
        most = {"first": 99, "second": 99, "count": 3}
        self.of = {role: _names(role, name, most.get(role, 1)) for role, name in given.items()}
        self.off = {role for role, name in given.items() if name is False}
        if len(self.of["first"]) != len(self.of["second"]):
            raise InputError(f"name both arm columns: {option(first='...', second='...')}")
        if self.of["first"] and self.of["loser"]:
            raise InputError("name either the first and second columns or the loser, not both")

    def names(self) -> list[str]:
        return [name for names in self.of.values() for name in names]

    def rate_header(self, names: list[str]) -> int:
        """How much a line looks like the header: 0 not at all, 2 or more if it is enough."""
        header, keys = Header(names), set(map(key, names))
        given = sum(key(name) in keys for name in self.names())
        # A row of votes may well hold a bare 1 and 2, or x and y.
        pairs = [p for p in header.pairs() if p.stem or p.sides in spelling.COMMON_SIDES]
        has_arms = bool(pairs or header.called(spelling.LOSER_WORDS))
        outcome_words = spelling.WIN_WORDS | spelling.WINNER_WORDS | spelling.OUTCOME_WORDS
        has_outcome = any(outcome_words.intersection(words(name)) for name in names)
        return 2 * given + has_arms + has_outcome


@dataclass(frozen=True)
class Pair:
    """Two arm columns, and the words that tell them apart, such as ("a", "b")."""

    first: int
    second: int
    sides: tuple[str, str] | None = None
    stem: tuple[str, ...] = ()

    @property
    def is_plainly_arms(self) -> bool:
        return spelling.ARM_WORDS.issuperset(self.stem)

    def side_words(self) -> dict[str, float]:
        """The outcome that each word for a side stands for."""
        # The user may name `right` as the first column; "left" then still means the left one.
        first = 0.0 if self.sides and self.sides[::-1] in spelling.SIDES else 1.0
        outcomes: dict[str, float] = {}
        for one, other in spelling.COMMON_SIDES:
            outcomes |= {one: first, other: 1 - first}
        if self.sides in (("home", "away"), ("away", "home")):
            outcomes |= {"h": first, "a": 1 - first}
        return outcomes | ({self.sides[0]: 1.0, self.sides[1]: 0.0} if self.sides else {})


@dataclass
class Layout:
    """The positions of the columns to read. With several `pairs`, the cells must decide."""

    pairs: list[Pair]
    has_sides: bool = True
    winner: int | None = None
    flags: dict[int, float] = field(default_factory=dict)  # with the outcome that a 1 means
    ties: list[int] = field(default_factory=list)
    # Each has one column or none, but the cells must decide among several `counts`.
    evaluator: list[int] = field(default_factory=list)
    swapped: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)

    def roles(self) -> list[int]:
        arms = [position for pair in self.pairs for position in (pair.first, pair.second)]
        winner = [] if self.winner is None else [self.winner]
        return [*arms, *winner, *self.evaluator, *self.swapped, *self.counts]

    def positions(self) -> list[int]:
        return sorted({*self.roles(), *self.flags, *self.ties})


class Header:
    def __init__(self, names: list[str], hint: str = "") -> None:
        self.names, self._hint = names, hint
        self._words = [_with_side_apart(words(name)) for name in names]

    def find(self, name: Any) -> int:
        """The column of this name; failing that, the one that differs only in case or spacing."""
        found = [position for position, own in enumerate(self.names) if own == name] or [
            position for position, own in enumerate(self.names) if key(own) == key(str(name))
        ]
        if not found:
            hint = ". If there is no header, pass header=False (--no-header)" * str(name).isdigit()
            raise InputError(f"there is no column {shown(name)}. {self._choices(name)}{hint}")
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {shown(name)}; rename all but one")
        return found[0]

    def _choices(self, near: Any = "") -> str:
        return suggestion(near, [name[:80] for name in self.names if name]) + self._hint

    def called(self, role_words: frozenset[str]) -> list[int]:
        """The columns named by one such word, alone or as in `worker_id` and `winning_model`."""
        fillers = spelling.ARM_WORDS | {"human", "crowd"}
        joined = {word + ending for word in role_words for ending in ("id", "name", "model")}
        return [
            position
            for position, parts in enumerate(self._words)
            if "".join(parts) in joined
            or (len(rest := set(parts) - fillers) == 1 and rest <= role_words)
        ]

    def pairs(self) -> list[Pair]:
        """The pairs of columns that may hold the arms, leaving out the less likely kind."""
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
        return [pair for pair in found if pair.is_plainly_arms] or found

    def layout(self, named: Named) -> Layout:
        layout, of = self._arms_and_winner(named), named.of
        layout.swapped = list(map(self.find, of["swapped"]))
        voters = self.called(spelling.EVALUATOR_WORDS) or self.called(spelling.WEAK_EVALUATOR_WORDS)
        voters = [position for position in voters if position not in layout.roles()]
        if "evaluator" not in named.off and (voters or of["evaluator"]):
            layout.evaluator = [self._one("evaluator", named, voters)]
        if len(of["count"]) == 1:
            layout.counts = [self.find(of["count"][0])]
        elif "count" not in named.off:
            layout.counts = [
                at for at in self._spelt(spelling.COUNTS) if at not in layout.positions()
            ]
        for position in layout.positions():
            name = self.names[self.find(self.names[position])]
            if layout.roles().count(position) > 1 and (len(layout.pairs) == 1 or of["first"]):
                raise InputError(f"the column {shown(name)} has two roles; name another for one")
        return layout

    def _arms_and_winner(self, named: Named) -> Layout:
        of, losers = named.of, self.called(spelling.LOSER_WORDS)
        pairs = list(map(self._pair, of["first"], of["second"])) or self.pairs()
        winners, ties = self.called(spelling.WINNER_WORDS), self._spelt(spelling.TIE_FLAGS)
        has_arm_columns = of["first"] or any(pair.is_plainly_arms for pair in pairs)
        if of["loser"] or (losers and not has_arm_columns):
            pair = Pair(self._one("winner", named, winners), self._one("loser", named, losers))
            return Layout([pair], has_sides=False, ties=ties)
        if not pairs:
            raise NoArmsError(
                f"found no columns of arms; name them with {option(first='...', second='...')} "
                f"or {option(winner='...', loser='...')}. {self._choices()}"
            )
        if len(of["count"]) > 1:
            first, second, *tied = map(self.find, of["count"])
            return Layout(pairs, flags={first: 1.0, second: 0.0}, ties=tied)
        flags = {at: side for pair in pairs for at, side in self.flags(pair).items()}
        winners = [position for position in winners if position not in flags]
        if flags and not winners and not of["winner"]:
            if len(set(flags.values())) < len(flags):
                self._one("winner", named, list(flags))
            ties += self._spelt(spelling.TIE_COUNTS) * (len(flags) == 2)
            return Layout(pairs, flags=flags, ties=ties)
        winner = self._one("winner", named, winners or self.called(spelling.OUTCOME_WORDS))
        return Layout(pairs, winner=winner, ties=ties)

    def flags(self, pair: Pair) -> dict[int, float]:
        """Columns such as `is_A_selected`, each with the outcome that a 1 in it means."""
        sides = pair.side_words()
        found = {}
        for position, parts in enumerate(self._words):
            rest = [part for part in parts if part not in spelling.FILLER_WORDS | set(pair.stem)]
            side = [part for part in rest if part not in spelling.WIN_WORDS]
            if len(rest) > len(side) == 1 and side[0] in sides:
                found[position] = sides[side[0]]
        return found

    def _spelt(self, spellings: frozenset[str]) -> list[int]:
        fillers = spelling.FILLER_WORDS | spelling.WIN_WORDS if "tie" in spellings else ()
        return [
            position
            for position, parts in enumerate(self._words)
            if "".join(part for part in parts if part not in fillers) in spellings
            and "id" not in parts
        ]

    def _pair(self, first: Any, second: Any) -> Pair:
        positions = self.find(first), self.find(second)
        one, other = (self._words[position] for position in positions)
        differences = [(a, b) for a, b in zip(one, other, strict=False) if a != b]
        if len(one) != len(other) or len(differences) != 1:
            return Pair(*positions)
        return Pair(*positions, differences[0], tuple(part for part in one if part in other))

    def _one(self, role: str, named: Named, found: list[int]) -> int:
        if named.of[role]:
            return self.find(named.of[role][0])
        if not found:
            raise InputError(
                f"found no {role} column; name it with {option(**{role: '...'})}. {self._choices()}"
            )
        if len(found) > 1:
            self.find(self.names[found[0]])
            choices = " or ".join(option(**{role: self.names[position]}) for position in found)
            raise InputError(f"more than one column could be the {role}; choose {choices}")
        return found[0]


def _with_side_apart(parts: tuple[str, ...]) -> tuple[str, ...]:
    """`modela` and `LEFTITEM` have no hump or underscore to be split at."""
    if len(parts) == 1:
        for side in (side for sides in spelling.COMMON_SIDES for side in sides):
            if parts[0].endswith(side) and parts[0][: -len(side)] in spelling.ARM_WORDS:
                return parts[0][: -len(side)], side
            if len(side) > 1 and parts[0].removeprefix(side) in spelling.ARM_WORDS - {parts[0]}:
                return side, parts[0].removeprefix(side)
    return parts
