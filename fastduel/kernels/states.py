"""How a kernel receives a state: as the address of a row of words.

Numba would pass each of a NamedTuple's arrays as seven words or more, so every call between pieces
would copy hundreds. Here a field is read where it is used. Kernels read our states' fields by name
only. Other tuples, such as a user's state, stay tuples.
"""

import functools
import itertools
import struct
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate

from fastduel.kernels.cache import short_hash

# A type in a form that is quick to hash: (class, *keys) for a tuple, (dtype, dimensions) for an
# array, and the class of a number.
Key = Any
WORD = ir.IntType(64)


class Handle(np.ndarray):
    """An array that holds the address of some code once its `link` has been called."""

    link: Any
    args: tuple[Any, ...]  # that were fixed when it was prepared


def link_handles(value: Any) -> None:
    """Compile all that some states call by address."""
    if isinstance(value, Handle):
        value.link()
    elif isinstance(value, tuple):
        for item in value:
            link_handles(item)


class StateType(types.Type):
    """The Numba type of one of our NamedTuples that came from Python."""

    def __init__(self, instance_class: Any, kinds: tuple[Any, ...]) -> None:
        self.instance_class, self.kinds = instance_class, kinds
        super().__init__(f"{instance_class.__name__}_{short_hash(kinds, 8)}")

    @property
    def key(self) -> Any:
        return self.instance_class, self.kinds


def flatten(value: Any, words: list[int]) -> Key:
    """Append a value's numbers, and its arrays' addresses and shapes. Return its type's key."""
    if isinstance(value, tuple):
        return type(value), *[flatten(item, words) for item in value]
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        words += value.ctypes.data, *value.shape
        return value.dtype, value.ndim
    if isinstance(value, float | np.floating):
        words += struct.unpack("q", struct.pack("d", value))
    else:
        words += struct.unpack("q", struct.pack("Q", int(value) % 2**64))
    return type(value)


def key_of(value: Any) -> Key:
    return flatten(value, [])


def is_state(cls: Any) -> bool:
    return issubclass(cls, tuple) and cls.__module__.startswith("fastduel.")


@functools.cache
def numba_type(key: Key) -> Any:
    if not isinstance(key, tuple):
        return numba.typeof(key(0))
    if isinstance(key[0], np.dtype):
        return types.Array(numba.from_dtype(key[0]), key[1], "C")
    cls, kinds = key[0], tuple(map(numba_type, key[1:]))
    if is_state(cls):
        return StateType(cls, kinds)
    return types.BaseTuple.from_types(kinds, cls)


class Flat:
    """A value's words. They stay valid for as long as this object lives."""

    def __init__(self, value: Any) -> None:
        words: list[int] = []
        self.value, self.key = value, flatten(value, words)
        self.words = np.array(words, np.int64)
        self.address = self.words.ctypes.data


def _length(kind: Any) -> int:
    """Return how many words `flatten` writes for a value of this type."""
    if isinstance(kind, StateType):
        return sum(map(_length, kind.kinds))
    if isinstance(kind, types.BaseTuple):
        return sum(map(_length, kind))
    return 1 + getattr(kind, "ndim", 0)


def read_value(context: Any, builder: Any, kind: Any, words: Any, place: int) -> Any:
    """Emit the code that reads a value which starts at `words[place]`."""
    if isinstance(kind, StateType):
        return builder.gep(words, [WORD(place)], inbounds=True)
    if isinstance(kind, types.BaseTuple):
        places = itertools.accumulate(map(_length, kind), initial=place)
        items = zip(kind, places, strict=False)
        values = [read_value(context, builder, item, words, at) for item, at in items]
        return context.make_tuple(builder, kind, values)
    if isinstance(kind, types.Array):
        return _read_array(context, builder, kind, words, place)
    if isinstance(kind, types.Float):
        double = _read_word(builder, words, place, ir.DoubleType())
        return context.cast(builder, double, types.float64, kind)
    return context.cast(builder, _read_word(builder, words, place, WORD), types.int64, kind)


def _read_word(builder: Any, words: Any, place: int, kind: Any) -> Any:
    address = builder.gep(words, [WORD(place)], inbounds=True)
    loaded = builder.load(builder.bitcast(address, kind.as_pointer()))
    # So that the compiler may read it where it is used, or not at all.
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


def _read_array(context: Any, builder: Any, kind: Any, words: Any, place: int) -> Any:
    model, item = context.data_model_manager[kind], context.get_data_type(kind.dtype)
    shape = [_read_word(builder, words, place + 1 + axis, WORD) for axis in range(kind.ndim)]
    size = WORD(context.get_abi_sizeof(item))
    strides = list(itertools.accumulate(reversed(shape[1:]), builder.mul, initial=size))[::-1]
    fields = {
        "data": _read_word(builder, words, place, item.as_pointer()),
        "itemsize": size,
        "nitems": functools.reduce(builder.mul, shape or [WORD(1)]),
    }
    array = model.get_value_type()(None)
    for name, value in fields.items():
        array = builder.insert_value(array, value, model.get_field_position(name))
    for name, values in (("shape", shape), ("strides", strides)):
        for axis in range(kind.ndim):
            array = builder.insert_value(
                array, values[axis], [model.get_field_position(name), axis]
            )
    return array


@extending.register_model(StateType)
class _StateModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StateType) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = StateType

    def generic_resolve(self, state: StateType, name: str) -> Any:
        return dict(zip(state.instance_class._fields, state.kinds, strict=True)).get(name)


@extending.lower_getattr_generic(StateType)
def _read_field(context: Any, builder: Any, state: StateType, words: Any, name: str) -> Any:
    index = state.instance_class._fields.index(name)
    place = sum(map(_length, state.kinds[:index]))
    return read_value(context, builder, state.kinds[index], words, place)


@extending.unbox(StateType)
def _unbox(kind: StateType, address: Any, unboxer: Any) -> Any:
    pointer = unboxer.pyapi.long_as_voidptr(address)
    return extending.NativeValue(unboxer.builder.bitcast(pointer, WORD.as_pointer()))
