"""Pick a place in an array of any length, for function rules."""

import math

from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below, uniform
from fastduel.kernels.scalars import TIE, larger
from fastduel.support.arrays import Flags, Floats


@inlined
def argmax(rng: Stream, values: Floats) -> int:
    """Return the place of the largest value, with ties broken at random.

    Parameters
    ----------
    rng
        The stream that a rule or a voter is given.
    values
        A one-dimensional array.

    Returns
    -------
    An index.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, plugin.argmax(rng, np.array([0.0, 0.7, 0.7, 0.2]))
    >>> play(select)
    """
    most, tied, found = -math.inf, 0, 0
    for value in values:
        most = larger(1.0 * value, most)
    for place in range(len(values)):
        if values[place] >= most - TIE:
            tied, found = tied + 1, place
    if tied > 1:
        skip = below(rng, tied)
        for place in range(len(values)):
            found = place if skip >= 0 else found
            if values[place] >= most - TIE:
                skip -= 1
    return found


@inlined
def place_at(weights: Floats | Flags, point: float) -> int:
    """Return the place whose weight covers `point`, with the weights laid end to end."""
    found = 0
    for place in range(len(weights)):
        if (weights[place] > 0.0) & (point >= 0.0):  # unlike `and`, & avoids a branch
            found = place
        point -= weights[place]
    return found


@inlined
def choice(rng: Stream, weights: Floats | Flags) -> int:
    """Draw a place, in proportion to its weight. Among flags, it is any that is set.

    Parameters
    ----------
    rng
        The stream that a rule or a voter is given.
    weights
        A one-dimensional array of numbers of 0 or more, or of booleans.

    Returns
    -------
    An index.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, plugin.choice(rng, np.array([0.0, 2.0, 1.0, 1.0]))
    >>> play(select)
    """
    whole = 0.0
    for weight in weights:
        whole += weight
    return place_at(weights, whole * uniform(rng))


@inlined
def count_set(flags: Flags | Floats) -> int:
    count = 0
    for flag in flags:
        if flag > 0:
            count += 1
    return count


@inlined
def next_set(flags: Flags, after: int) -> int:
    """Return the first later place that is set, or −1."""
    for place in range(after + 1, len(flags)):
        if flags[place]:
            return place
    return -1


@inlined
def exponential_weights(chances: Floats, scores: Floats, explore: float) -> None:
    """Set chances = (1 − explore)·exp(scores) / Σ exp(scores) + explore/K."""
    most, whole = -math.inf, 0.0
    for score in scores:
        most = larger(score, most)
    for place in range(scores.size):
        chances[place] = math.exp(larger(scores[place] - most, -50.0))
        whole += chances[place]
    for place in range(scores.size):
        chances[place] = chances[place] * ((1.0 - explore) / whole) + explore / scores.size
