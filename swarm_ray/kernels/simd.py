"""Vectors of floats for kernels, where the compiler's own vectoriser falls short.

They are plain LLVM vectors, so they compile for any processor. `+`, `-`, `*` and `/` work on them,
with a number on either side too. They are float32 unless loaded from a float64 array or mixed with
such a vector. An index counts elements from the start of a C-ordered array, and nothing is
bounds-checked: pad arrays to whole vectors.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from swarm_ray.kernels.jit import WIDE as WIDE
from swarm_ray.kernels.jit import intrinsic
from swarm_ray.kernels.vector_type import (
    Vector,
    emit_address,
    emit_call,
    emit_constant,
    emit_convert,
    emit_maximum,
    emit_minimum,
    emit_repeat,
    kernels_only,
    lanewise,
)

LANES = 16
WIDEST = 64  # a multiple of every processor's WIDE: pad to this whatever another node may use

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return emit_call(builder, "fmuladd", a.type, [a, b, c])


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


lanewise(operator.add, 2, ir.IRBuilder.fadd)
lanewise(operator.sub, 2, ir.IRBuilder.fsub)
lanewise(operator.mul, 2, ir.IRBuilder.fmul)
lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)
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
        stored = emit_convert(
            context, builder, values[2], vector, Vector(vector.lanes, array.dtype)
        )
        builder.store(stored, address, align=4)

    return types.none(array, types.intp, vector), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element's cache line in."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, values[1:]
        )
        arguments = [builder.bitcast(address, ir.IntType(8).as_pointer()), *map(_INT, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), arguments)

    return types.none(array, types.intp), build


def _conversion(dtype: Any) -> Any:
    @intrinsic
    def convert(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit_convert(context, builder, values[0], vector, signature.return_type)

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
