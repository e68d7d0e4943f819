"""Teaches numba the vector type of `simd`, and emits the LLVM instructions that it is made of."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

_INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, lanes: int, dtype: Any = types.float32) -> None:
        self.lanes, self.dtype = lanes, dtype
        super().__init__(f"Vector({lanes}, {dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def emit_repeat(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(blank, value, _INT(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT, lanes), None))


def emit_constant(kind: Any, value: float, lanes: int) -> Any:
    return ir.Constant(ir.VectorType(kind, lanes), [value] * lanes)


def emit_address(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: int
) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def emit_call(builder: Any, name: str, result: Any, arguments: list[Any], flags: Any = ()) -> Any:
    vector = arguments[-1].type
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, arguments, fastmath=flags)


def emit_convert(context: Any, builder: Any, value: Any, kind: Any, target: Vector) -> Any:
    """A number or a vector as a vector of the `target` type."""
    if not isinstance(kind, Vector):
        return emit_repeat(builder, context.cast(builder, value, kind, target.dtype), target.lanes)
    resize = builder.fpext if target.dtype == types.float64 else builder.fptrunc
    return value if kind == target else resize(value, context.get_value_type(target))


def lanewise(function: Any, arity: int, build: Callable[..., Any]) -> None:
    """Let kernels call `function` on vectors, repeating any number among them."""

    def result_type(*arguments: Any) -> Vector | None:
        if all(isinstance(argument, Vector | types.Number) for argument in arguments):
            vectors = (argument for argument in arguments if isinstance(argument, Vector))
            return max(vectors, key=lambda vector: vector.dtype.bitwidth, default=None)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            emit_convert(context, builder, value, kind, signature.return_type)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    typers: dict[int, Any] = {
        1: lambda a: result_type(a),
        2: lambda a, b: result_type(a, b),
        3: lambda a, b, c: result_type(a, b, c),
        4: lambda a, b, c, d: result_type(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[arity])
    for choice in range(2**arity - 1):
        kinds = [types.Number if choice >> place & 1 else Vector for place in range(arity)]
        lower_builtin(function, *kinds)(lower)


def kernels_only(name: str, arity: int, build: Callable[..., Any]) -> Any:
    def function(*arguments: Any) -> Any:
        raise TypeError(f"{name} is for compiled kernels only")

    lanewise(function, arity, build)
    return function


def emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)
