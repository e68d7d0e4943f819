"""The unit of dense work: the distances from LANES rows to LANES others, held in registers.

A block is (columns, LANES) float32, and tile[row, lane] is from that other row to that lane of the
query block. Distances come from differences, summed in column order, so every kernel gets the same
bits for a pair and nothing cancels as it does in the Gram identity.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from swarm_ray.kernels.jit import helper, intrinsic
from swarm_ray.kernels.simd import LANES, WIDE, load
from swarm_ray.kernels.vector_type import (
    emit_address,
    emit_call,
    emit_constant,
    emit_maximum,
    emit_minimum,
    emit_repeat,
)
from swarm_ray.learners.knn.keys import insert_lanes, radii
from swarm_ray.learners.knn.lanes import if_equal, lowest_bit

_INT, _INDEX = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_SUMS = WIDE // 4  # running sums at a time: as many as the registers hold


def _data(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each array as a pointer to its first element."""
    return [
        context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _vector_at(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, _VECTOR.as_pointer()), [index])


def _scalar_of(builder: Any, address: Any, lane: int) -> Any:
    scalars = builder.bitcast(address, ir.FloatType().as_pointer())
    return emit_repeat(builder, builder.load(builder.gep(scalars, [_INDEX(lane)])), LANES)


def _emit_tile(
    builder: Any,
    tile: Any,
    manhattan: Any,
    width: Any,
    differences: Callable[[Any, range], list[Any]],
    at_once: int = _SUMS,
) -> None:
    """`differences(place, rows)` emits each of these rows' difference in one column."""
    with builder.if_else(manhattan) as branches:
        for branch, absolute in zip(branches, (True, False), strict=True):
            with branch:
                for first in range(0, LANES, at_once):
                    _emit_sums(
                        builder, tile, absolute, width, differences, range(first, first + at_once)
                    )


def _emit_sums(
    builder: Any, tile: Any, absolute: bool, width: Any, differences: Any, rows: range
) -> None:
    zero = emit_constant(ir.FloatType(), 0.0, LANES)
    sums = [cgutils.alloca_once_value(builder, zero) for _ in rows]
    with cgutils.for_range(builder, width) as loop:
        for gap, total in zip(differences(loop.index, rows), sums, strict=True):
            if absolute:
                added = builder.fadd(
                    builder.load(total), emit_call(builder, "fabs", _VECTOR, [gap])
                )
            else:
                added = emit_call(builder, "fmuladd", _VECTOR, [gap, gap, builder.load(total)])
            builder.store(added, total)
    for row, total in zip(rows, sums, strict=True):
        builder.store(builder.load(total), _vector_at(builder, tile, _INDEX(row)), align=4)


@intrinsic
def fill_tile(
    typing: Any, tile: Any, manhattan: Any, width: Any, blocks: Any, query: Any, other: Any
) -> Any:
    """Distances from the rows of block `other` to those of block `query`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        tile, manhattan, width, blocks, query, other = _data(context, builder, signature, values)
        queries = _vector_at(builder, blocks, builder.mul(query, width))
        others = _vector_at(builder, blocks, builder.mul(other, width))

        def differences(place: Any, rows: range) -> list[Any]:
            column = builder.load(builder.gep(queries, [place]), align=4)
            address = builder.gep(others, [place])
            return [builder.fsub(column, _scalar_of(builder, address, row)) for row in rows]

        _emit_tile(builder, tile, manhattan, width, differences)

    return types.none(tile, types.boolean, types.int64, blocks, types.int64, types.int64), build


@intrinsic
def fill_from_boxes(
    typing: Any, tile: Any, manhattan: Any, width: Any, blocks: Any, query: Any, boxes: Any, at: Any
) -> Any:
    """Distances from LANES boxes. `boxes[at]` is a block of lower bounds, then one of upper."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        tile, manhattan, width, blocks, query, boxes, at = _data(
            context, builder, signature, values
        )
        queries = _vector_at(builder, blocks, builder.mul(query, width))
        lows = _vector_at(builder, boxes, builder.mul(builder.add(at, at), width))
        highs = builder.gep(lows, [width])

        def differences(place: Any, rows: range) -> list[Any]:
            column = builder.load(builder.gep(queries, [place]), align=4)
            low, high = builder.gep(lows, [place]), builder.gep(highs, [place])
            gaps = []
            for row in rows:
                nearest = emit_maximum(builder, column, _scalar_of(builder, low, row))
                nearest = emit_minimum(builder, nearest, _scalar_of(builder, high, row))
                gaps.append(builder.fsub(column, nearest))
            return gaps

        _emit_tile(builder, tile, manhattan, width, differences)

    index = types.int64
    return types.none(tile, types.boolean, index, blocks, index, boxes, index), build


@intrinsic
def fill_from_rows(
    typing: Any,
    tile: Any,
    manhattan: Any,
    places: Any,
    block: Any,
    points: Any,
    listed: Any,
    at: Any,
) -> Any:
    """Distances from the rows `listed[at:]` of row-major `points` to the query `block`, over the
    columns `places`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        width, stride = (
            cgutils.unpack_tuple(builder, context.make_array(kind)(context, builder, array).shape)[
                -1
            ]
            for kind, array in ((signature.args[2], values[2]), (signature.args[4], values[4]))
        )
        tile, manhattan, places, block, points, listed, at = _data(
            context, builder, signature, values
        )
        starts = []
        for row in range(LANES):
            number = builder.load(builder.gep(listed, [builder.add(at, _INDEX(row))]))
            starts.append(builder.gep(points, [builder.mul(builder.sext(number, _INDEX), stride)]))

        def differences(turn: Any, rows: range) -> list[Any]:
            place = builder.load(builder.gep(places, [turn]))
            column = builder.load(_vector_at(builder, block, place), align=4)
            addresses = [builder.gep(starts[row], [place]) for row in rows]
            return [builder.fsub(column, _scalar_of(builder, address, 0)) for address in addresses]

        # Each row's address takes a register too, so at most 8 are summed at once.
        _emit_tile(builder, tile, manhattan, width, differences, min(_SUMS, 8))

    return types.none(tile, types.boolean, places, block, points, listed, types.int64), build


@intrinsic
def add_products(
    typing: Any,
    sums: Any,
    first: Any,
    panel: Any,
    start: Any,
    places: Any,
    weights: Any,
    count: Any,
) -> Any:
    """For LANES rows: sums[first + row] += weights[i] * block[places[i], row], for i < count.

    `sums` and `weights` hold vectors, and the block starts at the element `start` of `panel`.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums, first, panel, start, places, weights, count = _data(
            context, builder, signature, values
        )
        block = builder.gep(panel, [start])
        for low in range(0, LANES, _SUMS):
            rows = range(low, low + _SUMS)
            targets = [_vector_at(builder, sums, builder.add(first, _INDEX(row))) for row in rows]
            totals = [
                cgutils.alloca_once_value(builder, builder.load(at, align=4)) for at in targets
            ]
            with cgutils.for_range(builder, count) as loop:
                weight = builder.load(_vector_at(builder, weights, loop.index), align=4)
                place = builder.load(builder.gep(places, [loop.index]))
                column = _vector_at(builder, block, builder.zext(place, _INDEX))
                for row, total in zip(rows, totals, strict=True):
                    terms = [_scalar_of(builder, column, row), weight, builder.load(total)]
                    builder.store(emit_call(builder, "fmuladd", _VECTOR, terms), total)
            for target, total in zip(targets, totals, strict=True):
                builder.store(builder.load(total), target, align=4)

    index = types.int64
    return types.none(sums, index, panel, index, places, weights, index), build


def _row_addresses(context: Any, builder: Any, tile_type: Any, tile: Any) -> list[Any]:
    start = emit_address(context, builder, tile_type, tile, _INDEX(0), LANES)
    return [builder.gep(start, [_INDEX(row)]) for row in range(LANES)]


@intrinsic
def rows_within(typing: Any, tile: Any, radius: Any) -> Any:
    """A bit for each row of the tile that some lane has within its radius."""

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

    return types.int64(tile, radius), build


@intrinsic
def lanes_within(typing: Any, tile: Any, radius: Any, first: Any) -> Any:
    """`rows_within` for the transposed tile and `radius[first:]`, without transposing it."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = emit_address(context, builder, radius, values[1], values[2], LANES)
        start = builder.bitcast(start, ir.FloatType().as_pointer())
        bits = emit_constant(ir.IntType(1), 0, LANES)
        for row, address in enumerate(_row_addresses(context, builder, tile, values[0])):
            limit = emit_repeat(builder, builder.load(builder.gep(start, [_INDEX(row)])), LANES)
            within = builder.fcmp_ordered("<=", builder.load(address, align=4), limit)
            bits = builder.or_(bits, within)
        return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), _INDEX)

    return types.int64(tile, radius, types.int64), build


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
        for _ in range(LANES.bit_length() - 1):  # log2(LANES) perfect shuffles transpose it
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, pick) for a, b in pairs for pick in picks]
        for row, address in zip(rows, addresses, strict=True):
            builder.store(row, address, align=4)

    return types.none(tile), build


@helper(forceinline=True)
def insert_hits(
    tile: np.ndarray,
    hits: int,
    keys: np.ndarray,
    query: int,
    own_roles: Any,
    other: int,
    roles: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Insert the `hits` of block `other` as neighbours of block `query`, except within a fold.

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
def block_radii(keys: np.ndarray, block: int, first_row: int) -> Any:
    """The search radius of each row of a block: the distance to its k-th neighbour so far."""
    return radii(keys, (len(keys) - 1) * keys.shape[1] + block * LANES, first_row)
