"""A lower bound on regret, the paper's upper bounds, and how often its radius covers the truth."""

from fastduel.theory.bounds import (
    crowd_strength,
    known_bias_bound,
    lower_bound,
    tail_sum,
    unknown_bias_bound,
)
from fastduel.theory.plot import plot_bound
from fastduel.theory.radius_coverage import coverage, shortfall_sum

__all__ = [
    "coverage",
    "crowd_strength",
    "known_bias_bound",
    "lower_bound",
    "plot_bound",
    "shortfall_sum",
    "tail_sum",
    "unknown_bias_bound",
]
