"""What the names of the columns say about their roles."""

from dataclasses import dataclass
from typing import Any, Literal

from fastduel.readers.votes import spelling
from fastduel.readers.votes.spelling import key, option, words
from fastduel.support.checks import InputError, shown, suggestion


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    first: str | None = None
    second: str | None = None
    winner: str | None = None
    loser: str | None = None
    evaluator: str | Literal[False] | None = None

    def __post_init__(self) -> None:
        for role, name in vars(self).items():
            if not (name is None or isinstance(name, str) or (role, name) == ("evaluator", False)):
                raise InputError(f"{role} must be the name of a column, not {shown(name)}")
        if (self.first is None) != (self.second is None):
            raise InputError(f"name both arm columns: {option(first='...', second='...')}")
        if self.first is not None and self.loser is not None:
            raise InputError("name either the first and second columns or the loser, not both")

    def rate_header(self, names: list[str]) -> int:
        """How much a line looks like the header: 0 not at all, 2 or more if it is enough."""
        header = Header(names)
        keys = set(map(key, names))
        given = sum(key(name) in keys for name in vars(self).values() if isinstance(name, str))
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
        return outcomes | ({self.sides[0]: 1.0, self.sides[1]: 0.0} if self.sides else {})


@dataclass(frozen=True)
class Layout:
    """The positions of the columns to read. With several `pairs`, the cells must decide."""

    pairs: list[Pair]
    has_sides: bool
    winner: int | None
    flags: dict[int, float]
    ties: list[int]
    evaluator: int | None

    def positions(self) -> list[int]:
        arms = [position for pair in self.pairs for position in (pair.first, pair.second)]
        wanted = [*arms, self.winner, *self.flags, *self.ties, self.evaluator]
        return sorted({position for position in wanted if position is not None})


class Header:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._words = [_with_side_apart(words(name)) for name in names]

    def find(self, name: Any) -> int:
        """The column of this name; failing that, the one that differs only in case or spacing."""
        found = [position for position, own in enumerate(self.names) if own == name] or [
            position for position, own in enumerate(self.names) if key(own) == key(str(name))
        ]
        if not found:
            raise InputError(f"there is no column {shown(name)}. {self._choices(name)}")
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {shown(name)}; rename all but one")
        return found[0]

    def _choices(self, near: Any = "") -> str:
        return suggestion(near, [name[:80] for name in self.names if name])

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
        layout = self._layout(named)
        pair = layout.pairs[0]
        roles = [pair.first, pair.second, layout.winner, layout.evaluator]
        for position in layout.positions():
            name = self.names[self.find(self.names[position])]
            if roles.count(position) > 1:
                raise InputError(f"the column {shown(name)} has two roles; name another for one")
        return layout

    def _layout(self, named: Named) -> Layout:
        pairs = self.pairs() if named.first is None else [self._pair(named.first, named.second)]
        losers = self.called(spelling.LOSER_WORDS)
        has_arm_columns = named.first is not None or any(pair.is_plainly_arms for pair in pairs)
        if named.loser is not None or (losers and not has_arm_columns):
            winner = self._one("winner", named.winner, self.called(spelling.WINNER_WORDS))
            pairs = [Pair(winner, self._one("loser", named.loser, losers))]
            return Layout(pairs, False, None, {}, self._ties(), self._evaluator(named, pairs))
        if not pairs:
            raise InputError(
                f"found no columns of arms; name them with {option(first='...', second='...')} "
                f"or {option(winner='...', loser='...')}. {self._choices()}"
            )
        evaluator = self._evaluator(named, pairs)
        flags = {p: side for pair in pairs for p, side in self.flags(pair).items()}
        winners = [p for p in self.called(spelling.WINNER_WORDS) if p not in flags]
        if named.winner is None and flags and not winners:
            if len(set(flags.values())) < len(flags):
                self._one("winner", None, list(flags))
            return Layout(pairs, True, None, flags, self._ties(), evaluator)
        winner = self._one("winner", named.winner, winners or self.called(spelling.OUTCOME_WORDS))
        return Layout(pairs, True, winner, {}, self._ties(), evaluator)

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

    def _ties(self) -> list[int]:
        fillers = spelling.FILLER_WORDS | spelling.WIN_WORDS
        spellings = {"tie", "tied", "draw", "bothbad", "bothgood", "tiebothbad", "tiebothgood"}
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

    def _evaluator(self, named: Named, pairs: list[Pair]) -> int | None:
        if named.evaluator is False:
            return None
        taken = {position for pair in pairs for position in (pair.first, pair.second)}
        found = self.called(spelling.EVALUATOR_WORDS) or self.called(spelling.WEAK_EVALUATOR_WORDS)
        found = [position for position in found if position not in taken]
        if named.evaluator is None and not found:
            return None
        return self._one("evaluator", named.evaluator, found)

    def _one(self, role: str, name: str | None, found: list[int]) -> int:
        if name is not None:
            return self.find(name)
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
