"""Comparisons of single numbers."""

from fastduel.kernels.jit import inlined

# Values this close are tied. Otherwise the order of a sum, and so an arm's index, would decide.
TIE = 1e-10


@inlined
def larger(a: float, b: float) -> float:
    """Return the larger in one instruction. The built-in `max` spends more, to handle NaN."""
    return a if a > b else b


@inlined
def smaller(a: float, b: float) -> float:
    return a if a < b else b
