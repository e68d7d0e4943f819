"""Comparisons and bit masks over vector lanes, which only the neighbour kernels need."""

from typing import Any

from llvmlite import ir
from numba import types

from swarm_ray.kernels.jit import intrinsic
from swarm_ray.kernels.vector_type import (
    emit_call,
    kernels_only,
)

_LONG = ir.IntType(64)


def _if_equal(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)


if_equal = kernels_only("if_equal", 4, _if_equal)  # (a, b, x, y): x where a == b, else y
absolute = kernels_only("absolute", 1, lambda builder, x: emit_call(builder, "fabs", x.type, [x]))


@intrinsic
def at_most(typing: Any, vector: Any, limit: Any) -> Any:
    """A bit for each lane that is no greater than `limit`'s."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(vector.lanes))
        return builder.zext(bits, _LONG)

    return types.int64(vector, limit), build


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.uint64(types.int64), build


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def in_lanes(typing: Any, vector: Any, bits: Any) -> Any:
    """The vector in the lanes whose bit is set, and zero in the others."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low = builder.trunc(values[1], ir.IntType(vector.lanes))
        is_set = builder.bitcast(low, ir.VectorType(ir.IntType(1), vector.lanes))
        return builder.select(is_set, values[0], ir.Constant(values[0].type, None))

    return vector(vector, types.int64), build
