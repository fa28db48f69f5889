"""Crowds: how the evaluators' reliabilities are given or drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fastduel.problems.notation import Call, parse_call, written
from fastduel.support.arrays import Floats, frozen
from fastduel.support.checks import InputError, all_within, float_array, number, one_of, shown

_LEAST_ACCEPTANCE = 1e-3
# A function of (attempt, a, b, which replicates) that draws a row of Beta(a, b) for each.
BetaRows = Callable[..., Floats]


class Crowd:
    """A recipe for any number of evaluators. `str` gives its notation."""

    def _for(self, evaluators: int) -> "Crowd | Floats":
        """Return the reliabilities, or the crowd itself if each replicate draws its own."""
        return self

    def _draw(self, beta_rows: BetaRows) -> Floats:
        """Draw a row of reliabilities for each replicate."""
        raise NotImplementedError


@dataclass(frozen=True)
class Uniform(Crowd):
    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        number("uniform's upper end", self.high, number("uniform's lower end", self.low, 0, 1), 1)

    def __str__(self) -> str:
        return f"uniform({written(self.low)},{written(self.high)})"

    def _draw(self, beta_rows: BetaRows) -> Floats:
        return self.low + (self.high - self.low) * beta_rows(0, 1, 1)


class FromScipy(Crowd):
    """One of scipy.stats' distributions. Its quantiles are taken at our own random numbers."""

    def __init__(self, name: str, /, *shapes: Any, **keywords: Any) -> None:
        from scipy import stats

        family = getattr(stats, name, None)
        is_single = all(np.ndim(value) == 0 for value in (*shapes, *keywords.values()))
        if not (isinstance(family, stats.rv_continuous | stats.rv_discrete) and is_single):
            raise InputError(
                f"{shown(name)} is not one distribution of scipy.stats; draw the crowd in a "
                "Generated problem"
            )
        listed = [written(shape) for shape in shapes]
        listed += [f"{key}={written(value)}" for key, value in sorted(keywords.items())]
        self._text, self._frozen = f"scipy.{name}({','.join(listed)})", family(*shapes, **keywords)
        low, high = self._frozen.support()
        if not -1e-12 <= low <= high <= 1 + 1e-12:
            raise InputError(
                f"{self} runs from {low:g} to {high:g}, and a reliability from 0 to 1; use a "
                "bounded one, such as beta or truncnorm"
            )

    def __str__(self) -> str:
        return self._text

    def _draw(self, beta_rows: BetaRows) -> Floats:
        return self._frozen.ppf(beta_rows(0, 1, 1)).clip(0, 1)


@dataclass(frozen=True)
class Beta(Crowd):
    """Reliabilities from Beta(a, b), drawn again until the crowd's mean is above `min_mean`.

    Parameters
    ----------
    a, b
        The shapes. The mean reliability is a / (a + b).
    min_mean
        Above 0.5, it rules out crowds that are hostile as a whole.

    Examples
    --------
    >>> problem = fd.BradleyTerry(reliability=fd.Beta(1, 1, min_mean=0.55))
    """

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

    def _draw(self, beta_rows: BetaRows) -> Floats:
        rows, attempt = beta_rows(0, self.a, self.b), 0
        while self.min_mean and (poor := rows.mean(axis=1) <= self.min_mean).any():
            attempt += 1
            rows[poor] = beta_rows(attempt, self.a, self.b, poor)
        return rows


@dataclass(frozen=True)
class Mixture(Crowd):
    """Shares of honest evaluators, spammers (0.5) and attackers, who take indices in that order.

    Parameters
    ----------
    honest, spammers, attackers
        Shares that sum to 1. They are rounded to whole evaluators.
    honest_reliability, attacker_reliability
        The reliability of each of those kinds.

    Examples
    --------
    >>> problem = fd.BradleyTerry(reliability=fd.Mixture(honest=0.6, spammers=0.2, attackers=0.2))
    """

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
        """Round the shares to whole evaluators, by the largest remainders."""
        exact = np.array([self.honest, self.spammers, self.attackers]) * evaluators
        counts = np.floor(exact + 1e-9).astype(int)
        counts[np.argsort(counts - exact, kind="stable")[: evaluators - counts.sum()]] += 1
        return np.repeat([self.honest_reliability, 0.5, self.attacker_reliability], counts)


_KINDS: dict[str, tuple[Any, str]] = {
    "beta": (Beta, "beta(2,1) or beta(1,1,min_mean=0.55)"),
    "uniform": (Uniform, "uniform(0.5,1)"),
    "mix": (Mixture, "mix(honest=0.6,spammers=0.2,attackers=0.2)"),
}


def _named_crowd(call: Call, text: str) -> Crowd:
    kind, example = partial(FromScipy, call.name.removeprefix("scipy.")), "scipy.beta(2,1)"
    if not call.name.startswith("scipy."):
        kind, example = _KINDS[one_of("kind of crowd", call.name, _KINDS)]
    try:
        return kind(*call.numbers, **call.keywords)
    except TypeError:
        raise InputError(f"cannot read {shown(text)}; write it as {example}") from None


def as_crowd(name: str, reliability: Any, most: float = 1, least: float = 0) -> Crowd | Floats:
    """Read a recipe, or an array of reliabilities that has no axis if it is one number."""
    if isinstance(reliability, Crowd):
        return reliability
    if hasattr(reliability, "dist") and hasattr(reliability, "kwds"):
        is_scipys = type(reliability.dist).__name__ == f"{reliability.dist.name}_gen"
        family = reliability.dist.name if is_scipys else type(reliability.dist).__name__
        return FromScipy(family, *reliability.args, **reliability.kwds)
    if isinstance(reliability, str):
        call = parse_call(reliability)
        if call.name:
            return _named_crowd(call, reliability)
        is_single = len(call.numbers) == 1 and "[" not in reliability
        reliability = call.numbers[0] if is_single else call.numbers
    values = float_array(name, reliability)
    if values.ndim > 1 or not values.size or isinstance(reliability, bool):
        raise InputError(
            f"{name} must be one number, a list with a number for each evaluator, or a crowd "
            f"such as 'beta(2,1)', not {shown(reliability)}"
        )
    return all_within(name, values, least, most)


def for_each(name: str, crowd: Crowd | Floats | float, evaluators: int) -> Crowd | Floats:
    """Return a value for each evaluator, or what to draw them from."""
    values = crowd._for(evaluators) if isinstance(crowd, Crowd) else np.asarray(crowd)
    if isinstance(values, Crowd):
        return values
    if values.ndim and len(values) != evaluators:
        raise InputError(
            f"{name} lists {len(values)} values, but evaluators is {evaluators}; "
            f"give one value for each evaluator, or a single number for all"
        )
    return frozen(values.copy()) if values.ndim else _repeated(values.item(), evaluators)


@lru_cache(64, typed=True)
def _repeated(value: float, evaluators: int) -> Floats:
    return np.broadcast_to(value, evaluators)


def as_rates(name: str, rates: Any, most: float = 1, least: float = 0) -> Floats:
    """Read one number, or one for each evaluator."""
    if isinstance(values := as_crowd(name, rates, most, least), Crowd):
        raise InputError(f"{name} must be a number or a list, not {values}")
    return values


def draw_crowd(crowd: Crowd | Floats, beta_rows: BetaRows) -> Floats:
    """Draw a row for each replicate, or return a single row that all share."""
    return crowd._draw(beta_rows) if isinstance(crowd, Crowd) else np.array(crowd, ndmin=2)


def describe_crowd(crowd: Crowd | Floats) -> str:
    if isinstance(crowd, Crowd):
        return f"drawn from {crowd}"
    if np.ptp(crowd) == 0:
        return f"{crowd[0]:g}"
    if len(crowd) <= 6:
        return ", ".join(f"{value:g}" for value in crowd)
    return f"from {crowd.min():.2f} to {crowd.max():.2f} (mean {crowd.mean():.2f})"
