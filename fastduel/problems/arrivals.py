"""The order in which evaluators arrive."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.problems.notation import parse_call, written
from fastduel.support.arrays import Floats
from fastduel.support.checks import (
    MAX_EVALUATORS,
    InputError,
    all_within,
    float_array,
    one_of,
    shown,
)


@dataclass(frozen=True)
class Arrivals:
    """The order in which evaluators come. Build one with a method, or give a problem its text.

    Parameters
    ----------
    kind
        "uniform", "round-robin", "chosen", "weights", "sequence" or "zipf".
    values
        The numbers that the last three need.

    Examples
    --------
    >>> fd.BradleyTerry(arrivals="zipf(1.5)").arrivals == fd.Arrivals.zipf(1.5)
    True
    """

    kind: str
    values: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        without_numbers = ("uniform", "round-robin", "chosen")
        one_of("kind of arrivals", self.kind, (*without_numbers, "weights", "sequence", "zipf"))
        name = f"the arrival {self.kind}"
        values = all_within(name, float_array(name, self.values), 0, 1e300)
        if self.kind in without_numbers:
            if values.size:
                raise InputError(f"{self.kind} arrivals take no numbers; write {self.kind!r}")
        elif values.ndim != 1 or not values.size:
            raise InputError(f"{name} must be a list of numbers, not {shown(self.values)}")
        elif self.kind == "zipf" and values.size != 1:
            raise InputError("zipf arrivals take one exponent; write zipf(1.5)")
        elif self.kind == "weights" and not values.sum():
            raise InputError("the arrival weights are all 0; make at least one positive")
        elif self.kind == "sequence" and np.any((values % 1 != 0) | (values >= MAX_EVALUATORS)):
            raise InputError(f"{name} must hold evaluators' indices, not {shown(self.values)}")
        object.__setattr__(self, "values", tuple(values.tolist()))

    @classmethod
    def weighted(cls, weights: ArrayLike) -> Arrivals:
        """Draw each round's evaluator in proportion to their weight.

        Parameters
        ----------
        weights
            A number of 0 or more for each evaluator.

        Returns
        -------
        `Arrivals`.

        Examples
        --------
        >>> print(fd.Arrivals.weighted([3, 1, 1]))
        weights(3,1,1)
        """
        return cls("weights", weights)  # type: ignore[arg-type]

    @classmethod
    def sequence(cls, evaluators: ArrayLike) -> Arrivals:
        """Let these evaluators come in turn, and start again when the list ends.

        Parameters
        ----------
        evaluators
            A list of indices.

        Returns
        -------
        `Arrivals`.

        Examples
        --------
        >>> print(fd.Arrivals.sequence([0, 1, 0, 2]))
        sequence(0,1,0,2)
        """
        return cls("sequence", evaluators)  # type: ignore[arg-type]

    @classmethod
    def zipf(cls, exponent: float = 1.0) -> Arrivals:
        """Draw evaluator m in proportion to (m + 1)^(−exponent), which has a heavy tail.

        Parameters
        ----------
        exponent
            The larger, the more the first evaluators dominate.

        Returns
        -------
        `Arrivals`.

        Examples
        --------
        >>> print(fd.Arrivals.zipf(1.5))
        zipf(1.5)
        """
        return cls("zipf", (exponent,))

    def __str__(self) -> str:
        return f"{self.kind}({','.join(map(written, self.values))})" if self.values else self.kind


def as_arrivals(name: str, arrivals: Any) -> Arrivals:
    if isinstance(arrivals, Arrivals):
        return arrivals
    if isinstance(arrivals, str) and (call := parse_call(arrivals)).name and not call.keywords:
        return Arrivals(call.name, tuple(call.numbers))
    raise InputError(
        f"cannot read the {name} {shown(arrivals)}; use 'uniform', 'round-robin', 'zipf(1.5)', "
        f"'weights(3,1,1)' or 'sequence(0,1,0,2)', or Arrivals.weighted or Arrivals.sequence"
    )


def check_arrivals(arrivals: Arrivals, evaluators: int) -> None:
    if arrivals.kind == "weights" and len(arrivals.values) != evaluators:
        raise InputError(
            f"there are {len(arrivals.values)} arrival weights for {evaluators} evaluators; "
            f"give one for each"
        )
    if arrivals.kind == "sequence" and max(arrivals.values) >= evaluators:
        raise InputError(
            f"the arrival sequence names evaluator {max(arrivals.values):.0f}, "
            f"but the indices run from 0 to {evaluators - 1}"
        )


def arrival_shares(arrivals: Arrivals, evaluators: int) -> Floats:
    """Return the share of rounds that each evaluator gets in the long run."""
    weights = np.ones(evaluators)
    if arrivals.kind == "weights":
        weights = np.array(arrivals.values)
    elif arrivals.kind == "zipf":
        weights = np.arange(1.0, evaluators + 1) ** -arrivals.values[0]
    elif arrivals.kind == "sequence":
        weights = np.bincount(np.array(arrivals.values, int), minlength=evaluators).astype(float)
    return weights / weights.sum()
