"""Vectors of floats for kernels, where the compiler's own vectoriser falls short.

They are plain LLVM vectors, so they compile for any processor. `+`, `-`, `*` and `/` work on them,
with a number on either side too. They are float32 unless loaded from a float64 array or mixed with
such a vector. An index counts elements from the start of a C-ordered array, and nothing is
bounds-checked: pad arrays to whole vectors.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from swarm_ray.fitness.jit import intrinsic

LANES = 16
# Four registers: a few accumulators of this width keep the arithmetic units busy.
WIDE = 64 if binding.get_host_cpu_features().get("avx512f") else 16

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class Vector(types.Type):
    def __init__(self, lanes: int, dtype: Any = types.float32) -> None:
        self.lanes, self.dtype = lanes, dtype
        super().__init__(f"Vector({lanes}, {dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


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


def _convert(context: Any, builder: Any, value: Any, kind: Any, target: Vector) -> Any:
    """A number or a vector as a vector of the `target` type."""
    if not isinstance(kind, Vector):
        return emit_repeat(builder, context.cast(builder, value, kind, target.dtype), target.lanes)
    resize = builder.fpext if target.dtype == types.float64 else builder.fptrunc
    return value if kind == target else resize(value, context.get_value_type(target))


def _lanewise(function: Any, arity: int, build: Callable[..., Any]) -> None:
    """Let kernels call `function` on vectors, repeating any number among them."""

    def result_type(*arguments: Any) -> Vector | None:
        if all(isinstance(argument, Vector | types.Number) for argument in arguments):
            vectors = (argument for argument in arguments if isinstance(argument, Vector))
            return max(vectors, key=lambda vector: vector.dtype.bitwidth, default=None)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            _convert(context, builder, value, kind, signature.return_type)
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

    _lanewise(function, arity, build)
    return function


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return emit_call(builder, "fmuladd", a.type, [a, b, c])


def emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _if_below(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


# Fitted to 2**x on [-1/2, 1/2], highest power first.
_EXP2 = (1.535336e-4, 1.339887e-3, 9.618437e-3, 5.550332e-2, 2.402265e-1, 6.931472e-1, 1.0)


def _exp2(builder: Any, x: Any) -> Any:
    lanes = x.type.count
    # The floor keeps products clear of denormals.
    x = emit_maximum(builder, x, emit_constant(_FLOAT, -60.0, lanes))
    # Adding this leaves the nearest integer in the low bits.
    rounder = emit_constant(_FLOAT, 1.5 * 2**23, lanes)
    rounded = builder.fadd(x, rounder)
    fraction = builder.fsub(x, builder.fsub(rounded, rounder))
    power = emit_constant(_FLOAT, _EXP2[0], lanes)
    for coefficient in _EXP2[1:]:
        power = _fma(builder, power, fraction, emit_constant(_FLOAT, coefficient, lanes))
    bits = ir.VectorType(_INT, lanes)
    exponent = builder.shl(builder.bitcast(rounded, bits), emit_constant(_INT, 23, lanes))
    return builder.bitcast(builder.add(builder.bitcast(power, bits), exponent), x.type)


_lanewise(operator.add, 2, ir.IRBuilder.fadd)
_lanewise(operator.sub, 2, ir.IRBuilder.fsub)
_lanewise(operator.mul, 2, ir.IRBuilder.fmul)
_lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)
fma = kernels_only("fma", 3, _fma)  # a * b + c
maximum = kernels_only("maximum", 2, emit_maximum)
minimum = kernels_only("minimum", 2, emit_minimum)
if_below = kernels_only("if_below", 4, _if_below)  # (a, b, x, y): x where a < b, else y
exp2 = kernels_only("exp2", 1, _exp2)  # float32 only, for x < 128; never less than 2**-60


@intrinsic(prefer_literal=True)
def splat(typing: Any, value: Any, lanes: Any) -> Any:
    """`value` in each of `lanes` lanes (LANES or WIDE)."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_repeat(builder, values[0], lanes.literal_value)

    return Vector(lanes.literal_value)(types.float32, lanes), build


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` elements of a float array (LANES or WIDE), from `index` on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = emit_address(context, builder, array, values[0], values[1], lanes.literal_value)
        return builder.load(address, align=4)

    return Vector(lanes.literal_value, array.dtype)(array, types.intp, lanes), build


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = emit_address(context, builder, array, values[0], values[1], vector.lanes)
        stored = _convert(context, builder, values[2], vector, Vector(vector.lanes, array.dtype))
        builder.store(stored, address, align=4)

    return types.none(array, types.intp, vector), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element's cache line in."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = emit_address(context, builder, array, values[0], values[1], 1)
        arguments = [builder.bitcast(address, ir.IntType(8).as_pointer()), *map(_INT, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), arguments)

    return types.none(array, types.intp), build


def _conversion(dtype: Any) -> Any:
    @intrinsic
    def convert(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _convert(context, builder, values[0], vector, signature.return_type)

        return Vector(vector.lanes, dtype)(vector), build

    return convert


single, double = _conversion(types.float32), _conversion(types.float64)


def _reduction(name: str, *start: float) -> Any:
    @intrinsic
    def reduce(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            flags = ("nnan", "nsz", "reassoc")
            element = values[0].type.element
            arguments = [*map(element, start), values[0]]
            return emit_call(builder, f"vector.reduce.{name}", element, arguments, flags)

        return vector.dtype(vector), build

    return reduce


largest = _reduction("fmax")
smallest = _reduction("fmin")
total = _reduction("fadd", 0.0)

TAGS = 4096


@intrinsic
def tagged(typing: Any, vector: Any, index: Any) -> Any:
    """Each lane with its own index (below TAGS) in place of its last 12 bits.

    The largest lane then says where it came from, which makes an argmax as cheap as a max.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.VectorType(_INT, vector.lanes)
        kept = builder.and_(
            builder.bitcast(values[0], bits), emit_constant(_INT, -TAGS, vector.lanes)
        )
        first = emit_repeat(builder, builder.trunc(values[1], _INT), vector.lanes)
        indices = builder.add(first, ir.Constant(bits, list(range(vector.lanes))))
        return builder.bitcast(builder.or_(kept, indices), values[0].type)

    return vector(vector, types.intp), build


@intrinsic
def tag_of(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tag = builder.and_(builder.bitcast(values[0], _INT), _INT(TAGS - 1))
        return builder.zext(tag, context.get_value_type(types.intp))

    return types.intp(types.float32), build
