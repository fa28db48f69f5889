"""Forgetting: after every `period` rounds, all counts are multiplied by 2^(−period/half_life)."""

from typing import Any, NamedTuple

from fastduel.kernels.jit import inlined, method
from fastduel.support.arrays import Floats
from fastduel.support.checks import MAX_HORIZON
from fastduel.support.settings import Setting, real_number

HALF_LIFE = Setting(
    "half_life",
    None,
    real_number(1),
    "the rounds after which a vote counts half, for arms or crowds that change; >= 1",
)
# A count below this becomes 0, so that none underflows, and a sparse cell can be given up.
VANISHED = 1e-6
_FADINGS_PER_HALF_LIFE = 10  # so that none takes more than 7% of a count, if rounds allow


class Fading(NamedTuple):
    period: int  # in rounds
    factor: float


def fading_for(half_life: float | None) -> Fading:
    """Return how often counts fade, and by how much. Without a half-life, no run lasts so long."""
    if half_life is None:
        return Fading(MAX_HORIZON + 1, 1.0)
    period = max(1, int(half_life / _FADINGS_PER_HALF_LIFE))
    return Fading(period, 2.0 ** (-period / half_life))


@method
def fade(estimator: Any, factor: float) -> None:
    """Multiply every count by `factor`. The next `refit` must bring all pairs up to date."""
    raise NotImplementedError


@inlined
def faded(count: float, factor: float) -> float:
    count *= factor
    return count if count >= VANISHED else 0.0


@inlined
def fade_counts(counts: Floats, factor: float) -> None:
    for index in range(counts.size):
        counts[index] = faded(counts[index], factor)
