"""Explicit vectors of 16 doubles or 16 singles.

They are generic LLVM vectors, which the compiler splits to fit AVX-512, AVX2, SSE2 or NEON. Each
function's Python body says what it does, and is what runs with the JIT off.

Lanes have the precision of what they were loaded from, and `store` gives them the array's.
Arithmetic does not mix the two, and whatever gives or tags a single number needs doubles.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from fastduel.kernels.lowering import (
    INDEX,
    LANES,
    Lanes,
    call_llvm,
    converted,
    emit_load,
    emit_multiply_add,
    emit_splat,
    emit_store,
    halves,
    like_first,
    lowered,
    shuffle,
)
from fastduel.support.arrays import Flags, Floats

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
LANE_NUMBERS = np.arange(LANES, dtype=np.float64)
_TAG = 2047
_WORDS = ir.VectorType(ir.IntType(64), LANES)
MIX_A, MIX_B = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)  # of SplitMix64


def padded(length: int) -> int:
    """Return the least multiple of LANES that holds `length`."""
    return -(-length // LANES) * LANES


def _emit_like(builder: Any, model: Any, lanes: Any) -> Any:
    is_lanes = isinstance(model.type, ir.VectorType)
    return converted(builder, lanes, model.type.element if is_lanes else model.type.pointee)


def _emit_if_greater(builder: Any, x: Any, y: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), yes, no)


def _emit_larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _emit_smaller(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


def _fold(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    while vector.type.count > 1:
        vector = combine(builder, *halves(builder, vector))
    return builder.extract_element(vector, INDEX(0))


def _emit_runner_up(builder: Any, high: Any, low: Any) -> Any:
    while high.type.count > 1:
        highs, lows = halves(builder, high), halves(builder, low)
        low = _emit_larger(builder, _emit_smaller(builder, *highs), _emit_larger(builder, *lows))
        high = _emit_larger(builder, *highs)
    return builder.extract_element(low, INDEX(0))


def _emit_running_products(builder: Any, lanes: Any) -> Any:
    for shift in (1, 2, 4, 8):
        order = [LANES] * shift + list(range(LANES - shift))
        lanes = builder.fmul(lanes, shuffle(builder, lanes, order, lanes.type([1.0] * LANES)))
    return lanes


def _emit_at_least(builder: Any, x: Any, y: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">=", x, y), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _emit_tagged(builder: Any, lanes: Any, start: Any) -> Any:
    places = builder.or_(emit_splat(builder, start), _WORDS(list(range(LANES))))
    kept = builder.and_(builder.bitcast(lanes, _WORDS), _WORDS([~_TAG] * LANES))
    return builder.bitcast(builder.or_(kept, places), _VECTOR)


def _emit_hashed(builder: Any, data: Any, offset: Any, key: Any) -> Any:
    words = emit_load(builder, data, offset)
    words = builder.add(words, emit_splat(builder, key))
    for shift, factor in ((30, MIX_A), (27, MIX_B)):
        words = builder.xor(words, builder.lshr(words, _WORDS([shift] * LANES)))
        words = builder.mul(words, _WORDS([int(factor)] * LANES))
    # The fraction of a double in [1, 2), since only AVX-512 converts 64-bit integers.
    words = builder.or_(builder.lshr(words, _WORDS([12] * LANES)), _WORDS([1023 << 52] * LANES))
    return builder.fsub(builder.bitcast(words, _VECTOR), _VECTOR([1.0] * LANES))


def _emit_tag_of(builder: Any, value: Any) -> Any:
    word = ir.IntType(64)
    return builder.and_(builder.bitcast(value, word), word(_TAG))


def _emit_rarely(builder: Any, condition: Any) -> Any:
    kind = ir.FunctionType(condition.type, [condition.type] * 2)
    expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
    return builder.call(expect, [condition, condition.type(0)])


def _emit_known_index(builder: Any, index: Any) -> Any:
    builder.assume(builder.icmp_signed(">=", index, index.type(0)))
    return index


@lowered(like_first, emit_load)
def load(array: Floats, offset: int) -> Floats:
    """Read 16 lanes from a flat offset into a contiguous array."""
    return array.reshape(-1)[offset : offset + LANES].copy()


@lowered(types.none, emit_store)
def store(array: Floats, offset: int, lanes: Floats) -> None:
    array.reshape(-1)[offset : offset + LANES] = lanes


@lowered(like_first, emit_splat)
def splat(value: float) -> Floats:
    return np.full(LANES, value)


@lowered(like_first, _emit_like)
def like(model: Floats, lanes: Floats) -> Floats:
    """Return the lanes in the precision of `model`, which is an array or other lanes."""
    return lanes.astype(model.dtype)


@lowered(like_first, lambda b, model, value: _emit_like(b, model, emit_splat(b, value)))
def splat_like(model: Floats, value: float) -> Floats:
    return like(model, splat(value))


@lowered(like_first, ir.IRBuilder.fmul)
def multiply(x: Floats, y: Floats) -> Floats:
    return x * y


@lowered(like_first, ir.IRBuilder.fdiv)
def divide(x: Floats, y: Floats) -> Floats:
    return x / y


@lowered(like_first, emit_multiply_add)
def multiply_add(x: Floats, y: Floats, addend: Floats) -> Floats:
    exact: Any = x.astype(np.float64) * y + addend  # singles are rounded once, as if fused
    return exact.astype(x.dtype)


@lowered(lambda x, y, yes, no: yes, _emit_if_greater)
def if_greater(x: Floats, y: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(x > y, yes, no)


@lowered(like_first, ir.IRBuilder.fadd)
def add(x: Floats, y: Floats) -> Floats:
    return x + y


@lowered(like_first, _emit_larger)
def maximum(x: Floats, y: Floats) -> Floats:
    return np.where(x > y, x, y)


@lowered(like_first, _emit_smaller)
def minimum(x: Floats, y: Floats) -> Floats:
    return np.where(x < y, x, y)


@lowered(types.float64, lambda b, lanes: _fold(b, lanes, ir.IRBuilder.fadd))
def total(lanes: Floats) -> float:
    return lanes.sum()


@lowered(types.float64, lambda b, lanes: _fold(b, lanes, _emit_larger))
def largest(lanes: Floats) -> float:
    return lanes.max()


@lowered(types.float64, lambda b, lanes: b.extract_element(lanes, INDEX(LANES - 1)))
def last(lanes: Floats) -> float:
    return lanes[-1]


@lowered(like_first, _emit_running_products)
def running_products(lanes: Floats) -> Floats:
    return lanes.cumprod()


@lowered(types.float64, _emit_runner_up)
def runner_up(high: Floats, low: Floats) -> float:
    """Return the second largest of all 32 values, where high ≥ low in each lane."""
    return np.sort(np.concatenate([high, low]))[-2]


@lowered(like_first, lambda b, lanes: call_llvm(b, "llvm.sqrt", lanes))
def square_root(lanes: Floats) -> Floats:
    return np.sqrt(lanes)


@lowered(like_first, lambda b, lanes: call_llvm(b, "llvm.fabs", lanes))
def absolute(lanes: Floats) -> Floats:
    return np.abs(lanes)


@lowered(types.int64, _emit_at_least)
def at_least(x: Floats, y: Floats) -> int:
    """Return a word with a bit set for each lane where x ≥ y."""
    return sum(1 << lane for lane in np.flatnonzero(x >= y).tolist())


@lowered(types.int64, ir.IRBuilder.ctpop)
def count_bits(bits: int) -> int:
    return bits.bit_count()


@lowered(like_first, _emit_tagged)
def tagged(lanes: Floats, start: int) -> Floats:
    """Write each lane's place, below 2,048, into its lowest bits. It moves by under 1 in 10¹²."""
    return (lanes.view(np.int64) & ~_TAG | start + np.arange(LANES)).view(np.float64)


@lowered(Lanes(types.float64), _emit_hashed)
def hashed(words: NDArray[np.uint64], offset: int, key: np.uint64) -> Floats:
    """Hash each word plus the key to a uniform number in [0, 1)."""
    lanes = words[offset : offset + LANES] + key
    for shift, factor in ((30, MIX_A), (27, MIX_B)):
        lanes = (lanes ^ (lanes >> np.uint64(shift))) * factor
    return (lanes >> np.uint64(12)) * 2.0**-52


@lowered(types.int64, _emit_tag_of)
def tag_of(value: float) -> int:
    return int(np.float64(value).view(np.int64)) & _TAG


@lowered(types.int64, _emit_known_index)
def known_index(index: int) -> int:
    """Promise that an int64 is not negative, so that indexing by it need not wrap around."""
    return index


@lowered(types.uint8, lambda b, data: b.load_atomic(data, "monotonic", 1))
def is_raised(flag: Flags) -> bool:
    """Read a flag that another thread sets. An ordinary read could be hoisted out of a loop."""
    return flag[0]


@lowered(types.boolean, _emit_rarely)
def rarely(condition: bool) -> bool:
    """Return the condition, and tell the compiler to keep its branch out of the hot path."""
    return condition
