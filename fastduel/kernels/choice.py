"""Finding the largest values, with ties broken uniformly at random."""

import numpy as np

from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    at_least,
    count_bits,
    known_index,
    largest,
    load,
    maximum,
    minimum,
    runner_up,
    splat,
    store,
    tag_of,
    tagged,
)
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import TIE
from fastduel.support.arrays import Floats, Ints

_TAG_ERROR = 1e-12
_WORD_PLACES = 3 * LANES  # the ties among so many fit in a signed word
# A value that is never picked. Unlike −∞, it stays a number when it is tagged.
SHUT = -1e300
# _SET_BITS[byte, n] is the place of the byte's nth set bit.
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8)
_ONE_SHUT = np.where(np.arange(2 * LANES) == LANES, SHUT, 0.0)


@inlined
def _nth_bit(bits: int, skip: int) -> int:
    """Find a set bit among 16, after skipping some. Arithmetic on `high` avoids a branch."""
    in_low_byte = count_bits(bits & 255)
    high = int(skip >= in_low_byte)
    return 8 * high + int(_SET_BITS[(bits >> 8 * high) & 255, (skip - high * in_low_byte) & 7])


@inlined
def _pick_bit(bits: int, places: int, stream: Stream) -> int:
    """Draw one of the set bits among the first places, of which there are up to `_WORD_PLACES`."""
    tied, start = count_bits(bits), 0
    skip = below(stream, tied) if tied > 1 else 0
    while places > LANES:  # arithmetic on `is_later` avoids a branch
        here = count_bits(bits & ((1 << LANES) - 1))
        is_later = int(skip >= here)
        skip, bits, start = (
            skip - is_later * here,
            bits >> LANES * is_later,
            start + LANES * is_later,
        )
        places -= LANES
    return known_index(start + _nth_bit(bits, skip))


@inlined
def pick_best(values: Floats, penalty: Floats, stream: Stream) -> int:
    """Return the open place with the largest value. All values must be finite.

    Both arrays are padded. A place is open if its penalty is 0, and shut if it is −∞.
    Tagged values carry their places, so the next step need not wait for the check on ties.
    """
    high = add(tagged(load(values, 0), 0), load(penalty, 0))
    for later in range(LANES, penalty.size, LANES):
        high = maximum(add(tagged(load(values, later), later), load(penalty, later)), high)
    best = largest(high)
    floor = splat(best - TIE - _TAG_ERROR * abs(best))
    start, bits = 0, at_least(add(load(values, 0), load(penalty, 0)), floor)
    tied = count_bits(bits)
    for later in range(LANES, penalty.size, LANES):
        tied += count_bits(at_least(add(load(values, later), load(penalty, later)), floor))
    if tied == 1:
        return tag_of(best)
    skip = below(stream, tied)
    while skip >= count_bits(bits) and start + LANES < penalty.size:
        skip -= count_bits(bits)
        start += LANES
        bits = at_least(add(load(values, start), load(penalty, start)), floor)
    return known_index(start + _nth_bit(bits, skip) if bits else 0)


@inlined
def pick_other(stream: Stream, options: Ints, count: int, taken: int) -> int:
    """Draw any of the first `count` options but `taken`, which is among them. They must ascend."""
    place = below(stream, count - 1)
    return options[place + (options[place] >= taken)]  # adding the test avoids a branch


@inlined
def shut_lane(lanes: Floats, lane: int) -> Floats:
    """Return the lanes with this one at SHUT, if it is among them."""
    return add(lanes, load(_ONE_SHUT, LANES - lane)) if 0 <= lane < LANES else lanes


@inlined
def shut_place(values: Floats, place: int) -> None:
    """Set a value to SHUT. It stores a whole vector, since a load after a lone store stalls."""
    start = place & -LANES
    store(values, start, shut_lane(load(values, start), place - start))


@inlined
def pick_best_two(values: Floats, penalty: Floats, stream: Stream) -> tuple[int, int]:
    """Return `pick_best`, and the best of the rest. Without ties, one search finds both."""
    high, low = add(tagged(load(values, 0), 0), load(penalty, 0)), splat(-np.inf)
    for start in range(LANES, penalty.size, LANES):
        lanes = add(tagged(load(values, start), start), load(penalty, start))
        high, low = maximum(high, lanes), maximum(low, minimum(high, lanes))
    best, second_best = largest(high), runner_up(high, low)
    near = TIE + _TAG_ERROR * (abs(best) + abs(second_best))
    if best - second_best > near:
        floor, found = splat(second_best - near), 0
        for start in range(0, penalty.size, LANES):
            found += count_bits(at_least(add(load(values, start), load(penalty, start)), floor))
        if found == 2:
            return tag_of(best), tag_of(second_best)
    if penalty.size <= _WORD_PLACES:
        firsts = seconds = 0
        for start in range(0, penalty.size, LANES):
            lanes = add(load(values, start), load(penalty, start))
            firsts |= at_least(lanes, splat(best - near)) << start
            seconds |= at_least(lanes, splat(second_best - near)) << start
        first = _pick_bit(firsts, penalty.size, stream)
        return first, _pick_bit(seconds & ~(1 << first), penalty.size, stream)
    first = pick_best(values, penalty, stream)
    shut_place(values, first)
    return first, pick_best(values, penalty, stream)
