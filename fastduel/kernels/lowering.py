"""What turns a small Python function into LLVM's vector instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from fastduel.kernels.jit import Function

LANES = 16
INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        element = manager.lookup(numba_type.dtype).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(element, LANES))


def like_first(first: Any, *others: Any) -> Lanes:
    """Return the type of lanes with the precision of a number, an array or other lanes."""
    return Lanes(getattr(first, "dtype", first))


def lowered(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Compile a function as `emit(builder, *arguments)`, where an array is its data pointer.

    `result` is a Numba type, or a function that finds it from the types of the arguments.
    """
    find = (lambda *kinds: result) if isinstance(result, types.Type) else result

    def register(function: Function) -> Function:
        count = function.__code__.co_argcount
        typers = {
            1: lambda a: find(a),
            2: lambda a, b: find(a, b),
            3: lambda a, b, c: find(a, b, c),
            4: lambda a, b, c, d: find(a, b, c, d),
            6: lambda a, b, c, d, e, f: find(a, b, c, d, e, f),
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


def _address(builder: Any, data: Any, offset: Any, count: int) -> Any:
    kind = ir.VectorType(data.type.pointee, count)
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def emit_load(builder: Any, data: Any, offset: Any, count: int = LANES) -> Any:
    return builder.load(_address(builder, data, offset, count), align=4)


def emit_store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    place = _address(builder, data, offset, vector.type.count)
    builder.store(converted(builder, vector, data.type.pointee), place, align=4)


def converted(builder: Any, vector: Any, element: Any) -> Any:
    """Return the vector in the precision of `element`."""
    if vector.type.element == element:
        return vector
    change = builder.fpext if element == ir.DoubleType() else builder.fptrunc
    return change(vector, ir.VectorType(element, vector.type.count))


def shuffle(builder: Any, vector: Any, order: list[int], second: Any = None) -> Any:
    places = ir.VectorType(INDEX, len(order))(order)
    return builder.shuffle_vector(vector, second or vector, places)


def emit_splat(builder: Any, value: Any, count: int = LANES) -> Any:
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, value, INDEX(0)), [0] * count)


def call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    kind = ir.FunctionType(vector, [vector] * len(operands))
    name = f"{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def emit_multiply_add(builder: Any, *operands: Any) -> Any:
    return call_llvm(builder, "llvm.fmuladd", *operands)


def halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    lanes = list(range(vector.type.count))
    half = len(lanes) // 2
    return shuffle(builder, vector, lanes[:half]), shuffle(builder, vector, lanes[half:])
