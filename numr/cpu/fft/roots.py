"""Roots of unity, exp(-2πi k / n), to about half an ulp: as constants, and at run time."""

from __future__ import annotations

import functools
import math
from fractions import Fraction
from typing import Any

from llvmlite import ir
from numba import types

from numr.cpu.jit import Pointer, kernel, staged
from numr.cpu.jit.emitter import builder
from numr.cpu.jit.types import ADDRESS, PointerType
from numr.cpu.jit.values import Value, convert
from numr.cpu.simd import multiply_add

_ONE = 1 << 160
_PI = Fraction("3.14159265358979323846264338327950288419716939937510")
#: A root is the nearest of this many anchors, turned by an angle so small that its own error is lost.
_ANCHORS = 256


@functools.cache
def exact_root(k: int, n: int) -> tuple[Fraction, Fraction]:
    """Return the parts of a root to 120 bits, by Taylor's series in fixed point."""
    angle = int(2 * _PI * (k % n) / n * _ONE)
    sums, term, power = [0, 0, 0, 0], _ONE, 0
    while term:
        sums[power % 4] += term
        power += 1
        term = term * angle // (_ONE * power)
    real, imag = (
        Fraction(round(Fraction(x, 1 << 40)), _ONE >> 40) for x in (sums[0] - sums[2], sums[3] - sums[1])
    )
    return real, imag


@staged
def _anchor(index: int) -> Any:
    """Return an anchor's real part, what rounding took from it, and likewise its imaginary part."""
    parts = [part for k in range(_ANCHORS + 1) for part in exact_root(k, _ANCHORS)]
    values = [x for part in parts for x in (float(part), float(part - Fraction(float(part))))]
    constant = ir.Constant(ir.ArrayType(ir.DoubleType(), len(values)), values)
    anchors = ir.GlobalVariable(builder().module, constant.type, builder().module.get_unique_name("anchors"))
    anchors.linkage, anchors.global_constant, anchors.initializer = "internal", True, constant
    table = Value(PointerType(types.float64), builder().bitcast(anchors, ADDRESS))
    return tuple(table[4 * index + at] for at in range(4))


@staged
def _root_less(k: int, n: int, less: int) -> Any:
    step = 1 / convert(n, types.float64)
    nearest = convert(convert(k * _ANCHORS, types.float64) * step + 0.5, types.int64)
    angle = convert(nearest * n - k * _ANCHORS, types.float64) * step * (2 * math.pi / _ANCHORS)
    square = angle * angle
    sine = angle + angle * square * (-1 / 6 + square * (1 / 120 - square * (1 / 5040)))
    cosine_less_one = square * (-1 / 2 + square * (1 / 24 - square * (1 / 720)))
    real, real_error, imag, imag_error = _anchor(nearest)
    real_change = multiply_add(-imag, sine, multiply_add(real, cosine_less_one, real_error))
    imag_change = multiply_add(real, sine, multiply_add(imag, cosine_less_one, imag_error))
    return (real - less) + real_change, imag + imag_change


@kernel
def write_root(target: Pointer, gap: int, k: int, n: int, less: int) -> None:
    """Write the root, minus `less`, with its imaginary part at `gap`. `k` is from 0 to `n`."""
    real, imag = _root_less(k, n, less)
    target[0] = real
    target[gap] = imag
