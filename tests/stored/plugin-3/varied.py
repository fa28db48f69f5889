"""Code of the kinds that each version of Python compiles, or adds to, in its own way."""

import abc
import enum
import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from fastduel import plugin

LOW, HIGH = 0, 1
shift, keep = (lambda arm: arm + HIGH), (lambda arm: arm + LOW)
constant, nested = (lambda: 1), (lambda step: lambda arm: arm + step)


class Side(enum.IntEnum):
    LEFT = 0
    RIGHT = 1


class Pair(NamedTuple):
    first: int
    second: int = 1


@dataclass(frozen=True, slots=True, order=True)
class Ladder:
    step: int = 1
    rungs: list = field(default_factory=list)

    @property
    def top(self) -> int:
        return max([LOW for _ in self.rungs] + [HIGH])


class Base(abc.ABC):
    turn: int = 0

    @abc.abstractmethod
    def select(self, evaluator): ...

    @functools.cached_property
    def ladder(self):
        return Ladder()


@plugin.policy_class("varied")
class Varied(Base):
    def __init__(self, arms, evaluators, rng):
        self.arms = arms

    def select(self, evaluator: int) -> Pair:
        self.turn += constant()
        arms = [keep(arm) % self.arms for arm in (self.turn, shift(self.turn))]
        if any(arm > self.ladder.top for arm in arms):
            return Pair(nested(LOW)(arms[Side.LEFT]))
        return Pair(*arms)

    def observe(self, evaluator, first, second, outcome):
        pass
