"""The unit of dense work: the distances between two blocks of LANES rows, held in registers.

A block is (columns, LANES) float32. Distances come from differences, summed in column order, so
every kernel gets the same bits for a pair and nothing cancels as it does in the Gram identity.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from swarm_ray.fitness.jit import helper
from swarm_ray.fitness.knn.lanes import insert_lanes, lowest_bit, reaches, where_different
from swarm_ray.fitness.simd import (
    LANES,
    WIDE,
    emit_address,
    emit_call,
    emit_constant,
    emit_repeat,
    load,
)

_ROWS_AT_ONCE = WIDE // 4  # as many sums as the registers hold
_INT, _INDEX = ir.IntType(32), ir.IntType(64)


def _add_term(builder: Any, manhattan: bool, difference: Any, total: Any) -> Any:
    if manhattan:
        return builder.fadd(total, emit_call(builder, "fabs", total.type, [difference]))
    return emit_call(builder, "fmuladd", total.type, [difference, difference, total])


def _tile_filler(manhattan: bool) -> Any:
    @intrinsic
    def fill(typing: Any, tile: Any, blocks: Any, query: Any, other: Any, width: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
            out = emit_address(context, builder, tile, values[0], _INDEX(0), LANES)
            queries = emit_address(context, builder, blocks, values[1], values[2], LANES)
            others = emit_address(context, builder, blocks, values[1], values[3], LANES)
            zero = emit_constant(ir.FloatType(), 0.0, LANES)
            for first in range(0, LANES, _ROWS_AT_ONCE):
                rows = range(first, first + _ROWS_AT_ONCE)
                sums = {row: cgutils.alloca_once_value(builder, zero) for row in rows}
                with cgutils.for_range(builder, values[4]) as loop:
                    column = builder.load(builder.gep(queries, [loop.index]), align=4)
                    scalars = builder.gep(others, [loop.index])
                    scalars = builder.bitcast(scalars, ir.FloatType().as_pointer())
                    for row, total in sums.items():
                        value = builder.load(builder.gep(scalars, [_INDEX(row)]))
                        difference = builder.fsub(column, emit_repeat(builder, value, LANES))
                        added = _add_term(builder, manhattan, difference, builder.load(total))
                        builder.store(added, total)
                for row, total in sums.items():
                    builder.store(builder.load(total), builder.gep(out, [_INDEX(row)]), align=4)

        return types.none(tile, blocks, types.int64, types.int64, types.int64), build

    return fill


_fill_squared, _fill_manhattan = _tile_filler(False), _tile_filler(True)


@helper(forceinline=True)
def fill_tile(
    tile: np.ndarray, blocks: np.ndarray, query: int, other: int, width: int, manhattan: bool
) -> None:
    """tile[row, lane]: from that row of block `other` to that lane of block `query`."""
    size = width * LANES
    if manhattan:
        _fill_manhattan(tile, blocks, query * size, other * size, width)
    else:
        _fill_squared(tile, blocks, query * size, other * size, width)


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
    roles: np.ndarray,
    rows: np.ndarray,
    query: int,
    other: int,
) -> None:
    """Offer the `hits` of block `other` as neighbours to block `query`, except within a fold.

    `rows` has the row in each slot, negative where it may not be a neighbour.
    """
    start = query * LANES
    own_roles = load(roles, start, LANES)
    while hits:
        row = lowest_bit(hits)
        hits &= hits - 1
        slot = np.uint64(other * LANES) + row
        if rows[slot] >= 0:
            distances = where_different(load(tile, row * LANES, LANES), own_roles, roles[slot])
            insert_lanes(keys, start, distances, rows[slot])


@helper(forceinline=True)
def block_reach(keys: np.ndarray, block: int, first_row: int) -> Any:
    return reaches(keys, (len(keys) - 1) * keys.shape[1] + block * LANES, first_row)
