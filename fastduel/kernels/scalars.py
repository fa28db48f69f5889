"""Comparisons of single numbers."""

from fastduel.kernels.jit import inlined

# Values this close are tied. Otherwise the order of a sum, and so an arm's index, would decide.
TIE = 1e-10


@inlined
def larger(a: float, b: float) -> float:
    """`max` as one instruction: the built-in one spends more on NaN."""
    return a if a > b else b


@inlined
def smaller(a: float, b: float) -> float:
    return a if a < b else b
