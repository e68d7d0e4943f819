"""The unit of dense work: the distances from LANES rows to LANES others, held in registers.

A block is (columns, LANES) float32, and tile[row, lane] is from that other row to that lane of the
query block. Distances come from differences, summed in column order, so every kernel gets the same
bits for a pair and nothing cancels as it does in the Gram identity.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from swarm_ray.kernels.jit import intrinsic
from swarm_ray.kernels.simd import LANES, WIDE
from swarm_ray.kernels.vector_type import (
    emit_call,
    emit_constant,
    emit_maximum,
    emit_minimum,
    emit_repeat,
)

_INDEX = ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_SUMS = WIDE // 4  # as many as the registers hold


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
    """From the rows of block `other`."""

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
    """From the nearest points of LANES boxes. `boxes[at]` is a block of lows, then one of highs."""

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
    """From the rows `listed[at:]` of row-major `points`, in the columns `places` of both them and
    the query `block`."""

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

        _emit_tile(
            builder, tile, manhattan, width, differences, min(_SUMS, 8)
        )  # pointers need registers too

    return types.none(tile, types.boolean, places, block, points, listed, types.int64), build
