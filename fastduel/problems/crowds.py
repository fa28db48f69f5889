"""Crowds: how the evaluators' reliabilities are given or drawn."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastduel.problems.notation import parse_call, written
from fastduel.support.arrays import Floats, frozen
from fastduel.support.checks import InputError, all_within, float_array, number, one_of, shown

_LEAST_ACCEPTANCE = 1e-3


class Crowd(ABC):
    """A recipe for any number of evaluators. `str` gives its notation."""

    @abstractmethod
    def _for(self, evaluators: int) -> "Beta | Floats":
        """The reliabilities, or what to draw them from."""


@dataclass(frozen=True)
class Beta(Crowd):
    """Reliabilities from Beta(a, b), drawn again until the crowd's mean is above `min_mean`."""

    a: float
    b: float
    min_mean: float = 0.0

    def __post_init__(self) -> None:
        number("Beta's a", self.a, 1e-6, 1e9)
        number("Beta's b", self.b, 1e-6, 1e9)
        number("min_mean", self.min_mean, 0, 1)

    def __str__(self) -> str:
        condition = f",min_mean={written(self.min_mean)}" if self.min_mean else ""
        return f"beta({written(self.a)},{written(self.b)}{condition})"

    def _for(self, evaluators: int) -> "Beta":
        if self.min_mean:
            from scipy.special import betainc

            # A crowd's mean is close to the Beta distribution with the same two moments.
            scale = (evaluators * (self.a + self.b + 1) - 1) / (self.a + self.b)
            if betainc(self.b * scale, self.a * scale, 1 - self.min_mean) < _LEAST_ACCEPTANCE:
                raise InputError(
                    f"under 1 in 1,000 crowds of {evaluators} from {self} reach that mean; "
                    f"lower min_mean or raise a"
                )
        return self


@dataclass(frozen=True)
class Mixture(Crowd):
    """Shares of honest evaluators, spammers (0.5) and attackers, who take indices in that order."""

    honest: float = 0.0
    spammers: float = 0.0
    attackers: float = 0.0
    honest_reliability: float = 0.9
    attacker_reliability: float = 0.1

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            number(name, value, 0, 1)
        if abs((total := self.honest + self.spammers + self.attackers) - 1) > 1e-6:
            raise InputError(f"honest, spammers and attackers sum to {total:g}; make them sum to 1")

    def __str__(self) -> str:
        changed = (f"{n}={written(v)}" for n, v in vars(self).items() if v != getattr(Mixture, n))
        return f"mix({','.join(changed)})"

    def _for(self, evaluators: int) -> Floats:
        """Whole numbers of each kind, by largest remainders."""
        exact = np.array([self.honest, self.spammers, self.attackers]) * evaluators
        counts = np.floor(exact + 1e-9).astype(int)
        counts[np.argsort(counts - exact, kind="stable")[: evaluators - counts.sum()]] += 1
        return np.repeat([self.honest_reliability, 0.5, self.attacker_reliability], counts)


_KINDS: dict[str, tuple[Any, str]] = {
    "beta": (Beta, "beta(2,1) or beta(1,1,min_mean=0.55)"),
    "mix": (Mixture, "mix(honest=0.6,spammers=0.2,attackers=0.2)"),
}


def as_crowd(name: str, reliability: Any) -> Crowd | Floats:
    """A recipe, or an array of reliabilities that has no axis if it is one number."""
    if isinstance(reliability, Crowd):
        return reliability
    if isinstance(reliability, str):
        call = parse_call(reliability)
        if call.name:
            kind, example = _KINDS[one_of("kind of crowd", call.name, _KINDS)]
            try:
                return kind(*call.numbers, **call.keywords)
            except TypeError:
                raise InputError(
                    f"cannot read {shown(reliability)}; write it as {example}"
                ) from None
        reliability = (
            call.numbers[0] if len(call.numbers) == 1 and "[" not in reliability else call.numbers
        )
    values = float_array(name, reliability)
    if values.ndim > 1 or not values.size or isinstance(reliability, bool):
        raise InputError(
            f"{name} must be one number, a list with a number for each evaluator, or a crowd "
            f"such as 'beta(2,1)', not {shown(reliability)}"
        )
    return all_within(name, values, 0, 1)


def for_each(name: str, crowd: Crowd | Floats | float, evaluators: int) -> Beta | Floats:
    """A value for each evaluator, or what to draw them from."""
    values = crowd._for(evaluators) if isinstance(crowd, Crowd) else np.asarray(crowd)
    if isinstance(values, Beta):
        return values
    if values.ndim and len(values) != evaluators:
        raise InputError(
            f"{name} lists {len(values)} values, but evaluators is {evaluators}; "
            f"give one value for each evaluator, or a single number for all"
        )
    return frozen(np.full(evaluators, values))


def as_rates(name: str, rates: Any) -> Floats:
    """One chance, or one for each evaluator."""
    if isinstance(values := as_crowd(name, rates), Crowd):
        raise InputError(f"{name} must be a number or a list, not {values}")
    return values


def describe_crowd(crowd: Beta | Floats) -> str:
    if isinstance(crowd, Beta):
        return f"drawn from {crowd}"
    if np.ptp(crowd) == 0:
        return f"{crowd[0]:g}"
    if len(crowd) <= 6:
        return ", ".join(f"{value:g}" for value in crowd)
    return f"from {crowd.min():.2f} to {crowd.max():.2f} (mean {crowd.mean():.2f})"
