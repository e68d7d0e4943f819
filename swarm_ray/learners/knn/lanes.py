"""Vector instructions for the neighbour kernels. An index counts elements, as in `simd`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from swarm_ray.kernels.jit import intrinsic
from swarm_ray.kernels.simd import LANES
from swarm_ray.kernels.vector_type import (
    Vector,
    emit_address,
    emit_call,
    emit_constant,
    emit_repeat,
    kernels_only,
)

_INT, _LONG = ir.IntType(32), ir.IntType(64)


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
def reaches(typing: Any, keys: Any, index: Any, first_row: Any) -> Any:
    """`keys.reach_of` for the LANES keys from `index` on, with NaN in place of -1."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        worst = builder.load(
            emit_address(context, builder, keys, values[0], values[1], LANES), align=8
        )
        beaten = builder.sub(worst, emit_repeat(builder, builder.add(values[2], _LONG(1)), LANES))
        high = builder.lshr(beaten, emit_constant(_LONG, 32, LANES))
        bits = builder.trunc(high, ir.VectorType(_INT, LANES))
        return builder.bitcast(bits, ir.VectorType(ir.FloatType(), LANES))

    return Vector(LANES)(keys, types.int64, types.int64), build


@intrinsic
def insert_lanes(typing: Any, keys: Any, first: Any, distances: Any, row: Any) -> Any:
    """`keys.insert` of `row`, at these distances, for the LANES rows from `first` on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        bits = builder.bitcast(values[2], ir.VectorType(_INT, LANES))
        high = builder.zext(bits, ir.VectorType(_LONG, LANES))
        high = builder.shl(high, emit_constant(_LONG, 32, LANES))
        carried = cgutils.alloca_once(builder, high.type)
        builder.store(builder.or_(high, emit_repeat(builder, values[3], LANES)), carried)
        shape = context.make_array(keys)(context, builder, values[0]).shape
        depth, stride = cgutils.unpack_tuple(builder, shape)
        with cgutils.for_range(builder, depth) as loop:
            index = builder.add(values[1], builder.mul(loop.index, stride))
            address = emit_address(context, builder, keys, values[0], index, LANES)
            held, key = builder.load(address, align=8), builder.load(carried)
            nearer = builder.icmp_signed("<", key, held)
            builder.store(builder.select(nearer, key, held), address, align=8)
            builder.store(builder.select(nearer, held, key), carried)

    return types.none(keys, types.int64, distances, types.int64), build
