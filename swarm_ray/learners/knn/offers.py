"""From a tile of distances to each row's nearest neighbours."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from swarm_ray.kernels.jit import helper, intrinsic
from swarm_ray.kernels.simd import LANES, load
from swarm_ray.kernels.vector_type import emit_address, emit_constant, emit_repeat
from swarm_ray.learners.knn.lanes import if_equal, insert_lanes, lowest_bit, reaches

_INT, _INDEX = ir.IntType(32), ir.IntType(64)


def _row_addresses(context: Any, builder: Any, tile_type: Any, tile: Any) -> list[Any]:
    start = emit_address(context, builder, tile_type, tile, _INDEX(0), LANES)
    return [builder.gep(start, [_INDEX(row)]) for row in range(LANES)]


@intrinsic
def rows_within(typing: Any, tile: Any, reach: Any) -> Any:
    """A bit for each row of the tile that some lane has within its reach."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = none = emit_constant(_INT, 0, LANES)
        for row, address in enumerate(_row_addresses(context, builder, tile, values[0])):
            within = builder.fcmp_ordered("<=", builder.load(address, align=4), values[1])
            bit = builder.select(within, emit_constant(_INT, 1 << row, LANES), none)
            bits = builder.or_(bits, bit)
        signature = ir.FunctionType(_INT, [bits.type])
        name = f"llvm.vector.reduce.or.v{LANES}i32"
        merge = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.zext(builder.call(merge, [bits]), _INDEX)

    return types.int64(tile, reach), build


@intrinsic
def lanes_within(typing: Any, tile: Any, reach: Any, first: Any) -> Any:
    """`rows_within` for the transposed tile and `reach[first:]`, without transposing it."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = emit_address(context, builder, reach, values[1], values[2], LANES)
        start = builder.bitcast(start, ir.FloatType().as_pointer())
        bits = emit_constant(ir.IntType(1), 0, LANES)
        for row, address in enumerate(_row_addresses(context, builder, tile, values[0])):
            limit = emit_repeat(builder, builder.load(builder.gep(start, [_INDEX(row)])), LANES)
            within = builder.fcmp_ordered("<=", builder.load(address, align=4), limit)
            bits = builder.or_(bits, within)
        return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), _INDEX)

    return types.int64(tile, reach, types.int64), build


@intrinsic
def transpose(typing: Any, tile: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        addresses = _row_addresses(context, builder, tile, values[0])
        rows = [builder.load(address, align=4) for address in addresses]
        half = LANES // 2
        weave = [lane // 2 + lane % 2 * LANES for lane in range(LANES)]
        picks = [
            ir.Constant(ir.VectorType(_INT, LANES), [lane + shift for lane in weave])
            for shift in (0, half)
        ]
        for _ in range(LANES.bit_length() - 1):  # so many perfect shuffles make a transpose
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, pick) for a, b in pairs for pick in picks]
        for row, address in zip(rows, addresses, strict=True):
            builder.store(row, address, align=4)

    return types.none(tile), build


@helper(forceinline=True)
def offer(
    tile: np.ndarray,
    hits: int,
    keys: np.ndarray,
    query: int,
    own_roles: Any,
    other: int,
    roles: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Offer the `hits` of block `other` as neighbours to block `query`, except within a fold.

    `rows` has the row in each slot, negative where it may not be a neighbour.
    """
    while hits:
        row = lowest_bit(hits)
        hits &= hits - 1
        slot = np.uint64(other * LANES) + row
        if rows[slot] >= 0:
            distances = if_equal(own_roles, roles[slot], np.inf, load(tile, row * LANES, LANES))
            insert_lanes(keys, query * LANES, distances, rows[slot])


@helper(forceinline=True)
def block_reach(keys: np.ndarray, block: int, first_row: int) -> Any:
    return reaches(keys, (len(keys) - 1) * keys.shape[1] + block * LANES, first_row)
