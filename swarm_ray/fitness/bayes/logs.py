"""A vector logarithm. Calls to the C library's would take most of the multinomial kernel's time."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from swarm_ray.fitness.simd import emit_address, emit_constant, emit_maximum, emit_repeat

WIDTH = 8
_ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of sqrt(1/2)
_TERMS = 7  # the next is below 1e-12


def _number(value: float) -> Any:
    return emit_constant(ir.DoubleType(), value, WIDTH)


def _emit_log(builder: Any, x: Any) -> Any:
    """With x = m * 2**e and m near 1: e * log(2) + 2 * atanh((m - 1) / (m + 1))."""
    long, fuse = ir.IntType(64), ["contract"]
    bits, shift = builder.bitcast(x, ir.VectorType(long, WIDTH)), emit_constant(long, 52, WIDTH)
    exponent = builder.ashr(builder.sub(bits, emit_constant(long, _ROOT_HALF, WIDTH)), shift)
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), x.type)
    ratio = builder.fdiv(builder.fsub(mantissa, _number(1)), builder.fadd(mantissa, _number(1)))
    square, series = builder.fmul(ratio, ratio), _number(2 / (2 * _TERMS - 1))
    for power in range(2 * _TERMS - 3, 0, -2):
        series = builder.fadd(
            builder.fmul(series, square, flags=fuse), _number(2 / power), flags=fuse
        )
    whole = builder.fmul(builder.sitofp(exponent, x.type), _number(math.log(2)))
    return builder.fadd(builder.fmul(series, ratio, flags=fuse), whole, flags=fuse)


@intrinsic
def add_log_counts(
    typing: Any, sums: Any, at: Any, weight: Any, counts: Any, whole: Any, held: Any, alpha: Any
) -> Any:
    """sums[at:] += weight * log(counts[whole:] - counts[held:] + alpha), for WIDTH elements."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = emit_address(context, builder, sums, values[0], values[1], WIDTH)
        total, part = (
            builder.load(emit_address(context, builder, counts, values[3], index, WIDTH), align=8)
            for index in values[4:6]
        )
        weight, alpha = (emit_repeat(builder, values[place], WIDTH) for place in (2, 6))
        count = emit_maximum(builder, builder.fsub(total, part), _number(0))
        term = builder.fmul(weight, _emit_log(builder, builder.fadd(count, alpha)))
        builder.store(builder.fadd(builder.load(target, align=8), term), target, align=8)

    index, number = types.int64, types.float64
    return types.none(sums, index, number, counts, index, index, number), build
