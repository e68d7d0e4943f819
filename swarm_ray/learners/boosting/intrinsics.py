"""The integer instructions that growing a tree needs. They compile for any processor."""

from typing import Any

from llvmlite import ir
from numba import types

from swarm_ray.kernels.jit import intrinsic
from swarm_ray.kernels.simd import LANES
from swarm_ray.kernels.vector_type import Vector, emit_address, emit_constant, emit_repeat

WORD = 64  # a set of rows is an array of words, with a bit for each row

_BYTE, _HALF, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(WORD)


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), build


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


@intrinsic
def load_sums(typing: Any, histograms: Any, index: Any) -> Any:
    """LANES packed sums, as a vector of gradients and one of hessians."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = emit_address(context, builder, histograms, values[0], values[1], LANES)
        sums = builder.load(address, align=8)
        halves = builder.bitcast(sums, ir.VectorType(_HALF, 2 * LANES))
        vectors = []
        for half in (1, 0):  # numba runs only on little-endian processors
            places = ir.Constant(ir.VectorType(_HALF, LANES), list(range(half, 2 * LANES, 2)))
            chosen = builder.shuffle_vector(halves, halves, places)
            vectors.append(builder.sitofp(chosen, ir.VectorType(ir.FloatType(), LANES)))
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(Vector(LANES), 2)(histograms, types.intp), build


@intrinsic
def route(
    typing: Any, nodes: Any, bins: Any, at: Any, parent: Any, child: Any, low: Any, high: Any
) -> Any:
    """Move those of WORD rows that are in `parent` to `child` if low <= bin <= high, else to the
    node after it. Returns a word for each of the two."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = emit_address(context, builder, nodes, values[0], values[2], WORD)
        now = builder.load(address, align=1)
        source = emit_address(context, builder, bins, values[1], values[2], WORD)
        own = builder.load(source, align=1)
        parent, child, low, high = (
            emit_repeat(builder, builder.trunc(value, _BYTE), WORD) for value in values[3:]
        )
        moves = builder.icmp_unsigned("==", now, parent)
        inside = builder.icmp_unsigned("<=", builder.sub(own, low), builder.sub(high, low))
        target = builder.select(inside, child, builder.add(child, emit_constant(_BYTE, 1, WORD)))
        builder.store(builder.select(moves, target, now), address, align=1)
        moved, first = builder.bitcast(moves, _WORD), builder.bitcast(inside, _WORD)
        words = [builder.and_(moved, first), builder.and_(moved, builder.not_(first))]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.int64, 2)(nodes, bins, *[types.intp] * 5), build
