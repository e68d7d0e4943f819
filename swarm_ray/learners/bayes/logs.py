"""A vector logarithm. Calls to the C library's would take most of the multinomial kernel's time."""

import math
from typing import Any

from llvmlite import ir

from swarm_ray.kernels.vector_type import emit_constant, kernels_only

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


log = kernels_only("log", 1, _emit_log)  # of WIDTH positive float64
