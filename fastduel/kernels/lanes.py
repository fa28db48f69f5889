"""Explicit vectors of 16 doubles.

They are generic LLVM vectors, which the compiler splits to fit AVX-512, AVX2, SSE2 or NEON. Each
function's Python body says what it does, and is what runs with the JIT off.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from fastduel.kernels.jit import Function
from fastduel.support.arrays import Flags, Floats

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FOUR = ir.VectorType(ir.DoubleType(), 4)
_TAG = 2047
_INDEX = ir.IntType(32)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
MIX_A, MIX_B = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)  # of SplitMix64


def padded(length: int) -> int:
    """Return the least multiple of LANES that holds `length`."""
    return -(-length // LANES) * LANES


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _lowered(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Compile a function as `emit(builder, *arguments)`, where an array is its data pointer."""

    def register(function: Function) -> Function:
        count = function.__code__.co_argcount
        typers = {
            1: lambda a: result,
            2: lambda a, b: result,
            3: lambda a, b, c: result,
            4: lambda a, b, c, d: result,
        }
        type_callable(function)(lambda context: typers[count])

        @lower_builtin(function, *[types.Any] * count)
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, args, strict=True)
            ]
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else value

        return function

    return register


def _address(builder: Any, data: Any, offset: Any, kind: Any = _VECTOR) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _emit_splat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, _INDEX(0))
    return _shuffle(builder, first, [0] * LANES)


def _call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    kind = ir.FunctionType(vector, [vector] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{vector.count}f64")
    return builder.call(function, operands)


def _emit_multiply_add(builder: Any, *operands: Any) -> Any:
    return _call_llvm(builder, "llvm.fmuladd", *operands)


def _emit_larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _emit_smaller(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


def _halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    lanes = list(range(vector.type.count))
    half = len(lanes) // 2
    return _shuffle(builder, vector, lanes[:half]), _shuffle(builder, vector, lanes[half:])


def _fold(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    while vector.type.count > 1:
        vector = combine(builder, *_halves(builder, vector))
    return builder.extract_element(vector, _INDEX(0))


def _emit_runner_up(builder: Any, high: Any, low: Any) -> Any:
    while high.type.count > 1:
        highs, lows = _halves(builder, high), _halves(builder, low)
        low = _emit_larger(builder, _emit_smaller(builder, *highs), _emit_larger(builder, *lows))
        high = _emit_larger(builder, *highs)
    return builder.extract_element(low, _INDEX(0))


def _emit_take_four(builder: Any, data: Any, offset: Any) -> Any:
    place = _address(builder, data, offset, _FOUR)
    sums = builder.load(place, align=8)
    builder.store(_FOUR([0.0] * 4), place, align=8)
    return _fold(builder, sums, ir.IRBuilder.fadd)


def _emit_add_products(builder: Any, data: Any, offset: Any, x: Any, y: Any) -> None:
    place = _address(builder, data, offset, _FOUR)
    sums = builder.load(place, align=8)
    for start in range(0, LANES, 4):
        parts = [_shuffle(builder, lanes, list(range(start, start + 4))) for lanes in (x, y)]
        sums = _emit_multiply_add(builder, *parts, sums)
    builder.store(sums, place, align=8)


def _emit_at_least(builder: Any, x: Any, y: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">=", x, y), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _emit_tagged(builder: Any, lanes: Any, start: Any) -> Any:
    places = builder.or_(_emit_splat(builder, start), _WORDS(list(range(LANES))))
    kept = builder.and_(builder.bitcast(lanes, _WORDS), _WORDS([~_TAG] * LANES))
    return builder.bitcast(builder.or_(kept, places), _VECTOR)


def _emit_hashed(builder: Any, data: Any, offset: Any, key: Any) -> Any:
    words = builder.load(_address(builder, data, offset, _WORDS), align=8)
    words = builder.add(words, _emit_splat(builder, key))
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


@_lowered(_LANES, lambda b, data, at: b.load(_address(b, data, at), align=8))
def load(array: Floats, offset: int) -> Floats:
    """Read 16 lanes from a flat offset into a contiguous array."""
    return array.reshape(-1)[offset : offset + LANES].copy()


@_lowered(types.none, lambda b, data, at, lanes: b.store(lanes, _address(b, data, at), align=8))
def store(array: Floats, offset: int, lanes: Floats) -> None:
    array.reshape(-1)[offset : offset + LANES] = lanes


@_lowered(_LANES, _emit_splat)
def splat(value: float) -> Floats:
    return np.full(LANES, value)


@_lowered(_LANES, ir.IRBuilder.fmul)
def multiply(x: Floats, y: Floats) -> Floats:
    return x * y


@_lowered(_LANES, ir.IRBuilder.fdiv)
def divide(x: Floats, y: Floats) -> Floats:
    return x / y


@_lowered(_LANES, _emit_multiply_add)
def multiply_add(x: Floats, y: Floats, addend: Floats) -> Floats:
    return x * y + addend


@_lowered(_LANES, lambda b, x, y, yes, no: b.select(b.fcmp_ordered(">", x, y), yes, no))
def if_greater(x: Floats, y: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(x > y, yes, no)


@_lowered(_LANES, ir.IRBuilder.fadd)
def add(x: Floats, y: Floats) -> Floats:
    return x + y


@_lowered(_LANES, _emit_larger)
def maximum(x: Floats, y: Floats) -> Floats:
    return np.where(x > y, x, y)


@_lowered(_LANES, _emit_smaller)
def minimum(x: Floats, y: Floats) -> Floats:
    return np.where(x < y, x, y)


@_lowered(types.float64, lambda b, lanes: _fold(b, lanes, ir.IRBuilder.fadd))
def total(lanes: Floats) -> float:
    return lanes.sum()


@_lowered(types.float64, lambda b, lanes: _fold(b, lanes, _emit_larger))
def largest(lanes: Floats) -> float:
    return lanes.max()


@_lowered(types.float64, _emit_runner_up)
def runner_up(high: Floats, low: Floats) -> float:
    """Return the second largest of all 32 values, where high ≥ low in each lane."""
    return np.sort(np.concatenate([high, low]))[-2]


@_lowered(types.none, _emit_add_products)
def add_products(array: Floats, offset: int, x: Floats, y: Floats) -> None:
    """Add x·y to four partial sums, which puts off the slow sum across lanes."""
    array.reshape(-1)[offset : offset + 4] += (x * y).reshape(-1, 4).sum(axis=0)


@_lowered(types.float64, _emit_take_four)
def take_four(array: Floats, offset: int) -> float:
    """Return the total of four partial sums, and set them back to zero."""
    found = array[offset : offset + 4].sum()
    array[offset : offset + 4] = 0.0
    return found


@_lowered(_LANES, lambda b, lanes: _call_llvm(b, "llvm.sqrt", lanes))
def square_root(lanes: Floats) -> Floats:
    return np.sqrt(lanes)


@_lowered(types.int64, _emit_at_least)
def at_least(x: Floats, y: Floats) -> int:
    """Return a word with a bit set for each lane where x ≥ y."""
    return sum(1 << lane for lane in np.flatnonzero(x >= y).tolist())


@_lowered(types.int64, ir.IRBuilder.ctpop)
def count_bits(bits: int) -> int:
    return bits.bit_count()


@_lowered(_LANES, _emit_tagged)
def tagged(lanes: Floats, start: int) -> Floats:
    """Write each lane's place, below 2,048, into its lowest bits. It moves by under 1 in 10¹²."""
    return (lanes.view(np.int64) & ~_TAG | start + np.arange(LANES)).view(np.float64)


@_lowered(_LANES, _emit_hashed)
def hashed(words: NDArray[np.uint64], offset: int, key: np.uint64) -> Floats:
    """Hash each word plus the key to a uniform number in [0, 1)."""
    lanes = words[offset : offset + LANES] + key
    for shift, factor in ((30, MIX_A), (27, MIX_B)):
        lanes = (lanes ^ (lanes >> np.uint64(shift))) * factor
    return (lanes >> np.uint64(12)) * 2.0**-52


@_lowered(types.int64, _emit_tag_of)
def tag_of(value: float) -> int:
    return int(np.float64(value).view(np.int64)) & _TAG


@_lowered(types.int64, _emit_known_index)
def known_index(index: int) -> int:
    """Promise that an int64 is not negative, so that indexing by it need not wrap around."""
    return index


@_lowered(types.uint8, lambda b, data: b.load_atomic(data, "monotonic", 1))
def is_raised(flag: Flags) -> bool:
    """Read a flag that another thread sets. An ordinary read could be hoisted out of a loop."""
    return flag[0]


@_lowered(types.boolean, _emit_rarely)
def rarely(condition: bool) -> bool:
    """Return the condition, and tell the compiler to keep its branch out of the hot path."""
    return condition
