"""Random numbers: xoshiro256++ streams, named by a seed, a replicate and a purpose.

NumPy's distributions may change between its releases. These change only with the engine version.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fastduel.kernels.jit import Kernel, inlined
from fastduel.kernels.lanes import MIX_A, MIX_B, known_index
from fastduel.support.arrays import Floats, Ints, buffer

Stream = NDArray[np.uint64]

# What a stream is for. Separate streams let every policy meet the same problem and arrivals.
PREFERENCES, CROWD, ROUNDS, ASKS, POLICY, SIDES, LATER_CROWD, CYCLES = range(8)
FAVOURITES, DRAWS, VOTER_START, RULE_START, ESTIMATOR_START, FEATURES = range(8, 14)
PURPOSES = 64  # adding a multiple of this gives another stream for the same purpose

_U = np.uint64
_GOLDEN = _U(0x9E3779B97F4A7C15)
_ULP = 2.0**-53


def new_stream() -> Stream:
    return buffer(4, np.uint64)


@inlined
def scramble(word: np.uint64) -> np.uint64:
    """Take one step of SplitMix64, a bijection that spreads every bit over the word."""
    word = word + _GOLDEN
    word = (word ^ (word >> _U(30))) * MIX_A
    word = (word ^ (word >> _U(27))) * MIX_B
    return word ^ (word >> _U(31))


@inlined
def stream_key(seed: int, replicate: int, purpose: int) -> np.uint64:
    return scramble(scramble(scramble(_U(seed)) ^ _U(replicate)) ^ _U(purpose))


@inlined
def seed_stream(stream: Stream, seed: int, replicate: int, purpose: int) -> None:
    word = stream_key(seed, replicate, purpose)
    for index in range(4):
        word = scramble(word)
        stream[index] = word


def python_generator(seed: int, replicate: int, purpose: int) -> np.random.Generator:
    """Make a NumPy Generator, as users' Python functions are given."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replicate, purpose)))


@inlined
def bits_at(key: np.uint64, place: int) -> np.uint64:
    """Read any place of a SplitMix64 stream, so that what is skipped need not be drawn."""
    return scramble(key + _U(place) * _GOLDEN)


def counter_words(count: int) -> NDArray[np.uint64]:
    """Return the words from which `hashed` reads the first places of a SplitMix64 stream."""
    return np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN


@inlined
def spread_into(stream: Stream, bits: np.uint64) -> None:
    """Seed a stream from random bits, for a few draws and at little cost."""
    turned = (bits >> _U(32)) ^ bits
    stream[0], stream[1] = bits * _GOLDEN, turned * MIX_A
    stream[2], stream[3] = bits * MIX_A + _GOLDEN, turned * MIX_B


@inlined
def as_share(bits: np.uint64) -> float:
    """Turn random bits into a number in [0, 1)."""
    return float(np.int64(bits >> _U(11))) * _ULP


@inlined
def next_bits(stream: Stream) -> np.uint64:
    a, b, c, d = stream[0], stream[1], stream[2], stream[3]
    mixed = a + d
    c ^= a
    d ^= b
    stream[0] = a ^ d
    stream[1] = b ^ c
    stream[2] = c ^ (b << _U(17))
    stream[3] = (d << _U(45)) | (d >> _U(19))
    return ((mixed << _U(23)) | (mixed >> _U(41))) + a


@inlined
def uniform(stream: Stream) -> float:
    """Draw a uniform number.

    Parameters
    ----------
    stream
        The `rng` that a rule or a voter is given.

    Returns
    -------
    A number in [0, 1).

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.uniform(rng) < 0.1 else 2
    >>> play(select)
    """
    return as_share(next_bits(stream))


@inlined
def below(stream: Stream, count: int) -> int:
    """Draw an integer in [0, count)."""
    return known_index(int(uniform(stream) * count))


# Marsaglia and Tsang's ziggurat: 256 layers of equal area under exp(−x²/2).
_TAIL_START, _LAYER_AREA = 3.6541528853610088, 0.00492867323399


def _layer_edges() -> Floats:
    edges = [_LAYER_AREA / math.exp(-(_TAIL_START**2) / 2), _TAIL_START]
    while len(edges) < 256:
        height = _LAYER_AREA / edges[-1] + math.exp(-(edges[-1] ** 2) / 2)
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _layer_edges()
_HEIGHTS = np.array([math.exp(-edge * edge / 2) for edge in _EDGES])


@inlined
def normal(stream: Stream) -> float:
    """Draw a standard normal number.

    Parameters
    ----------
    stream
        The `rng` that a rule or a voter is given.

    Returns
    -------
    A number with mean 0 and variance 1.

    Examples
    --------
    >>> def select(estimates, state, evaluator, t, rng):
    ...     return 0, 1 if plugin.normal(rng) > 1 else 2
    >>> play(select)
    """
    while True:
        bits = next_bits(stream)
        layer = np.int64(bits & _U(255))
        x = (float(np.int64(bits >> _U(11))) * (2 * _ULP) - 1.0) * _EDGES[layer]
        if abs(x) < _EDGES[layer + 1]:
            return x
        if layer == 0:
            while True:
                excess = -math.log(1.0 - uniform(stream)) / _TAIL_START
                if -2.0 * math.log(1.0 - uniform(stream)) > excess * excess:
                    return math.copysign(_TAIL_START + excess, x)
        rise = _HEIGHTS[layer + 1] - _HEIGHTS[layer]
        if _HEIGHTS[layer] + uniform(stream) * rise < math.exp(-0.5 * x * x):
            return x


@inlined
def normal_above(stream: Stream, edge: float) -> float:
    """Draw a normal number that is above an edge of 0 or more, by Robert's rejection method."""
    rate = 0.5 * (edge + math.sqrt(edge * edge + 4.0))
    while True:
        x = edge - math.log(1.0 - uniform(stream)) / rate
        if uniform(stream) < math.exp(-0.5 * (x - rate) * (x - rate)):
            return x


@inlined
def failures(stream: Stream, chance: float) -> float:
    """Draw how many trials fail before one of this chance succeeds. It may be infinite."""
    if chance > 0.0:
        return np.floor(math.log(1.0 - uniform(stream)) / math.log1p(-chance))
    return math.inf


@inlined
def gamma(stream: Stream, shape: float) -> float:
    """Draw from Gamma(shape ≥ 1), by Marsaglia and Tsang's method.

    Its chance of keeping x is at least 1 − (spread·x²)² / (12·min(root, 1)), which spares the logs.
    """
    centre = shape - 1.0 / 3.0
    spread = 1.0 / math.sqrt(9.0 * centre)
    while True:
        x = normal(stream)
        root = 1.0 + spread * x
        if root > 0.0:
            cube, square, u = root * root * root, x * x, 1.0 - uniform(stream)
            if 12.0 * (1.0 - u) * (root if root < 1.0 else 1.0) > (spread * square) ** 2:
                return centre * cube
            if math.log(u) < 0.5 * square + centre * (1.0 - cube + math.log(cube)):
                return centre * cube


@inlined
def beta(stream: Stream, a: float, b: float) -> float:
    """Draw from Beta(a ≥ 1, b ≥ 1)."""
    x = gamma(stream, a)
    return x / (x + gamma(stream, b))


@inlined
def any_beta(stream: Stream, a: float, b: float) -> float:
    """Draw from Beta(a > 0, b > 0). Gamma(s) is Gamma(s + 1)·U^(1/s); logs avoid underflow."""
    log_odds = 0.0
    for shape, sign in ((a, 1.0), (b, -1.0)):
        boosted = math.log(gamma(stream, shape + 1.0))
        log_odds += sign * (boosted + math.log(1.0 - uniform(stream)) / shape)
    return 0.5 + 0.5 * math.tanh(0.5 * log_odds)


@Kernel
def _fill(
    stream: Stream, seed: int, replicates: Ints, purpose: int, a: float, b: float, out: Floats
) -> None:
    """Draw from Beta(a, b), or a normal if a = 0. One kernel for both starts faster than two."""
    for row in range(replicates.size):
        seed_stream(stream, seed, replicates[row], purpose)
        for column in range(out.shape[1]):
            out[row, column] = normal(stream) if a == 0.0 else any_beta(stream, a, b)


def beta_rows(seed: int, replicates: Ints, purpose: int, count: int, a: float, b: float) -> Floats:
    """Draw a row of `count` Beta(a, b) numbers for each replicate."""
    out = np.empty((len(replicates), count))
    _fill(new_stream(), seed, np.array(replicates, np.int64), purpose, float(a), float(b), out)
    return out


def normal_rows(seed: int, replicates: Ints, purpose: int, count: int) -> Floats:
    """Draw a row of `count` standard normal numbers for each replicate."""
    return beta_rows(seed, replicates, purpose, count, 0.0, 0.0)
