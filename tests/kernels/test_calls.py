"""States that are passed by address, and functions that are called by it."""

import collections

import numpy as np
import pytest

from fastduel.kernels.calls import call, prepared
from fastduel.kernels.jit import Kernel, inlined
from fastduel.support.arrays import record

# Only the package's own NamedTuples go by address.
Inner = collections.namedtuple("Inner", "cube flag pair", module="fastduel.kernels.states")
Outer = collections.namedtuple(
    "Outer", "count inner key now share", module="fastduel.kernels.states"
)
Holder = collections.namedtuple("Holder", "total add", module="fastduel.kernels.states")


@inlined
def read_every_field(out, outer):
    inner = outer.inner
    bytes_, number = inner.pair
    out[0], out[1], out[2] = outer.count, outer.share, outer.key >> np.uint64(60)
    out[3], out[4], out[5] = inner.flag, inner.cube[1, -1, 2], inner.cube[1][2, 3]
    out[6], out[7], out[8] = inner.cube.size, inner.cube.strides[0], len(inner.cube[0])
    out[9], out[10] = bytes_[2], number
    outer.now[0]["t"] += 1


@Kernel
def run(handle):
    return call(handle)


@pytest.mark.parametrize("seed", range(3))
def test_every_kind_of_field_reads_as_it_does_in_python(seed):
    rng = np.random.default_rng(seed)
    cube, pair = (
        rng.normal(size=(2, 3 + seed, 4)),
        (rng.integers(256, size=3, dtype=np.uint8), -0.5),
    )
    inner = Inner(cube, bool(seed), pair)
    outer = Outer(
        -seed, inner, np.uint64(2**64 - 1 - seed), record(share=float, t=int), rng.random()
    )
    fast, slow = np.zeros((2, 11))
    assert run(prepared(read_every_field, fast, outer, owner="a test")) == 0
    read_every_field(slow, outer)
    assert fast.tolist() == slow.tolist()
    assert outer.now[0]["t"] == 2


@inlined
def add_scaled(factor, holder, values, offset):
    holder.total[0] += factor * values.sum() + offset
    return holder.total[0]


@inlined
def add_twice(holder, values):
    return call(holder.add, holder, values, 1) + call(holder.add, holder, values, 2)


def test_a_state_may_hold_a_call_that_takes_more_arguments():
    values, holder = np.arange(3.0), Holder(np.zeros(1), np.zeros(3, np.int64))
    holder = holder._replace(
        add=prepared(add_scaled, 10.0, then=(holder, values, 0), owner="a test")
    )
    holder.add.link()
    assert run(prepared(add_twice, holder, values, owner="a test")) == 31 + 63
