"""A neighbour is one int64 key: its float32 distance in the high half, its row in the low half.

Rows are stored in a seeded order, so the smallest keys are the nearest rows with ties broken by
that order, whichever kernel finds them and in whatever sequence. `keys[rank, row]` rises with rank.

A query is a row that needs neighbours, and a reference is a row that may be one. `roles` is a round
of `Folds`: a row is never the neighbour of another with the same role.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from swarm_ray.kernels.jit import helper, intrinsic
from swarm_ray.kernels.simd import LANES
from swarm_ray.kernels.vector_type import (
    Vector,
    emit_address,
    emit_constant,
    emit_repeat,
)

_INT, _LONG = ir.IntType(32), ir.IntType(64)

VACANT = 0x7F7FFFFF_FFFFFFFF  # beaten by any finite distance
CLOSED = -1  # beaten by nothing: the row is not a query
ROW_BITS = 0xFFFFFFFF


@helper
def make_key(distance: float, row: int) -> np.int64:
    return np.int64(np.float32(distance).view(np.int32)) << 32 | row


@helper
def distance_of(key: int) -> np.float32:
    return np.int32(key >> 32).view(np.float32)


@helper
def radius_of(worst: int, first_row: int) -> np.float32:
    """The greatest distance at which a row from `first_row` on beats `worst`; -1 if none does."""
    return distance_of(worst - first_row - 1) if worst > first_row else np.float32(-1)


@helper(forceinline=True)
def insert(keys: np.ndarray, row: int, key: int) -> None:
    for rank in range(len(keys)):
        held = keys[rank, row]
        keys[rank, row] = min(held, key)
        key = max(held, key)


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


def pad(array: np.ndarray, length: int, filler: float, dtype: type) -> np.ndarray:
    longer: np.ndarray = np.full(length, filler, dtype)
    longer[: len(array)] = array
    return longer


def is_one_fold(roles: np.ndarray) -> bool:
    """Whether no row is both a query and a reference."""
    return not ((roles >= 0) & (roles != roles.max())).any()


def blank_keys(roles: np.ndarray) -> np.ndarray:
    return np.where(roles >= 0, VACANT, CLOSED)


@intrinsic
def radii(typing: Any, keys: Any, index: Any, first_row: Any) -> Any:
    """`radius_of` for the LANES keys from `index` on, with NaN in place of -1."""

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
    """`insert` of `row`, at these distances, for the LANES rows from `first` on."""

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
