"""Twins: two numbers that lie side by side, so that one instruction serves both.

An array of twins has the shape (n, 2). Sixteen of them fill two vectors, a low and a high one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from fastduel.kernels.lowering import (
    INDEX,
    LANES,
    emit_load,
    emit_multiply_add,
    emit_splat,
    emit_store,
    like_first,
    lowered,
    shuffle,
)
from fastduel.support.arrays import Floats

_WORD = ir.IntType(64)
_ZIPPED = [lane + side for lane in range(LANES) for side in (0, LANES)]


def _offset(builder: Any, index: Any) -> Any:
    return builder.shl(builder.zext(index, _WORD), _WORD(1))


def _emit_twin(builder: Any, twins: Any, index: Any) -> Any:
    return emit_load(builder, twins, _offset(builder, index), 2)


def _emit_store_twins(builder: Any, twins: Any, start: Any, first: Any, second: Any) -> None:
    emit_store(builder, twins, _offset(builder, start), shuffle(builder, first, _ZIPPED, second))


def _emit_add_totals(builder: Any, sums: Any, couple: Any, x: Any, y: Any) -> Any:
    evens = [lane + side for lane in range(0, LANES, 4) for side in (0, 1, LANES, LANES + 1)]
    odds = [lane + 2 for lane in evens]
    both = builder.fadd(shuffle(builder, x, evens, y), shuffle(builder, x, odds, y))
    for swap in (8, 4):
        both = builder.fadd(both, shuffle(builder, both, [lane ^ swap for lane in range(LANES)]))
    couples = ir.VectorType(INDEX, LANES)([lane // 4 for lane in range(LANES)])
    is_here = builder.icmp_signed("==", couples, emit_splat(builder, builder.trunc(couple, INDEX)))
    return builder.select(is_here, builder.fadd(sums, both), sums)


def _emit_add_product(builder: Any, sums: Any, at: Any, x: Any, i: Any, y: Any, j: Any) -> None:
    twins = _emit_twin(builder, x, i), _emit_twin(builder, y, j), _emit_twin(builder, sums, at)
    emit_store(builder, sums, _offset(builder, at), emit_multiply_add(builder, *twins))


@lowered(like_first, lambda b, low, high: shuffle(b, low, list(range(0, 2 * LANES, 2)), high))
def firsts(low: Floats, high: Floats) -> Floats:
    """Return the first number of each twin."""
    return np.concatenate([low, high])[::2]


@lowered(like_first, lambda b, low, high: shuffle(b, low, list(range(1, 2 * LANES, 2)), high))
def seconds(low: Floats, high: Floats) -> Floats:
    return np.concatenate([low, high])[1::2]


@lowered(like_first, lambda b, twins, at: shuffle(b, _emit_twin(b, twins, at), [0, 1] * 8))
def repeated(twins: Floats, index: int) -> Floats:
    """Fill a vector with copies of one twin."""
    return np.resize(twins[index], LANES)


@lowered(types.none, _emit_store_twins)
def store_twins(twins: Floats, start: int, first: Floats, second: Floats) -> None:
    twins[start : start + LANES, 0], twins[start : start + LANES, 1] = first, second


@lowered(like_first, _emit_add_totals)
def add_totals(sums: Floats, couple: int, x: Floats, y: Floats) -> Floats:
    """Return `sums` with all twins of x added to twin 2·couple, and those of y to the next."""
    both = np.stack([x, y]).reshape(2, 4, 2, 2).sum(axis=2)  # in the order of the compiled sum
    added = sums.reshape(4, 2, 2).copy()
    added[couple] += (both[:, 0] + both[:, 2]) + (both[:, 1] + both[:, 3])
    return added.reshape(-1)


@lowered(types.none, _emit_add_product)
def add_product(sums: Floats, at: int, x: Floats, i: int, y: Floats, j: int) -> None:
    """Add the twin x[i]·y[j] to the twin sums[at]."""
    sums[at] = x[i].astype(float) * y[j] + sums[at]
