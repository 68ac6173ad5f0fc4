"""Roots of unity, exp(-2πi k / n), to about half an ulp: as constants, and at run time."""

from __future__ import annotations

import functools
import math
from fractions import Fraction
from typing import Any

from llvmlite import ir
from numba import types

from numr.cpu.fft.split import Split, lane_order, store_pairs
from numr.cpu.jit import Pointer, kernel, staged
from numr.cpu.jit.emitter import builder
from numr.cpu.jit.types import ADDRESS, PointerType
from numr.cpu.jit.values import Value, convert
from numr.cpu.simd import cast, from_lanes, lanes_of, multiply_add, store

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


def _anchors() -> Pointer:
    """Return each anchor's real part, what rounding took from it, and likewise its imaginary part."""
    parts = [part for k in range(_ANCHORS + 1) for part in exact_root(k, _ANCHORS)]
    values = [x for part in parts for x in (float(part), float(part - Fraction(float(part))))]
    constant = ir.Constant(ir.ArrayType(ir.DoubleType(), len(values)), values)
    anchors = ir.GlobalVariable(builder().module, constant.type, builder().module.get_unique_name("anchors"))
    anchors.linkage, anchors.global_constant, anchors.initializer = "internal", True, constant
    return Value(PointerType(types.float64), builder().bitcast(anchors, ADDRESS))


def _roots_less(k: Any, n: Any, less: Any) -> tuple[Any, Any]:
    """Return the parts of the roots for a vector of whole floats. Below 2**45 the angle's count is exact."""
    step, anchors = 1 / convert(n, types.float64), _anchors()
    nearest = cast(k * (_ANCHORS * step) + 0.5, types.int32)
    steps = cast(nearest, types.float64) * convert(n, types.float64) - k * _ANCHORS
    angle = steps * step * (2 * math.pi / _ANCHORS)
    square = angle * angle
    sine = angle + angle * square * (-1 / 6 + square * (1 / 120 - square * (1 / 5040)))
    cosine_less_one = square * (-1 / 2 + square * (1 / 24 - square * (1 / 720)))
    rows = [anchors + 4 * convert(nearest[lane], types.int64) for lane in range(k.type.lanes)]
    real, real_error, imag, imag_error = (from_lanes([row[at] for row in rows]) for at in range(4))
    real_change = multiply_add(-imag, sine, multiply_add(real, cosine_less_one, real_error))
    imag_change = multiply_add(real, sine, multiply_add(imag, cosine_less_one, imag_error))
    return (real - convert(less, types.float64)) + real_change, imag + imag_change


@staged
def _write_roots(target: Pointer, gap: int, ks: Any, n: int, less: int) -> None:
    real, imag = _roots_less(ks, n, less)
    store(target, cast(real, target))
    store(target + gap, cast(imag, target))


@staged
def _as_floats(numbers: Any) -> Any:
    return from_lanes([convert(number, types.float64) for number in numbers])


@kernel
def write_root(target: Pointer, gap: int, k: int, n: int, less: int) -> None:
    """Write the root, minus `less`, with its imaginary part at `gap`. `k` is from 0 to `n`."""
    _write_roots(target, gap, _as_floats((k,)), n, less)


@staged
def write_root_cell(cell: Pointer, row: int, start: int, spacing: int, n: int, less: int) -> None:
    """As `write_root`, for `k = row * column` in each lane, of every `spacing`-th column from `start`."""
    row, start, spacing = (convert(x, types.float64) for x in (row, start, spacing))
    columns = _as_floats(lane_order(cell)) * spacing + start
    _write_roots(cell, lanes_of(cell), columns * row, n, less)


@staged
def write_root_pairs(pairs: Pointer, ks: Pointer, n: int) -> None:
    """Write the roots for a vector's worth of `ks`, as interleaved complex numbers."""
    order = list(range(lanes_of(pairs)))
    real, imag = _roots_less(_as_floats([ks[lane] for lane in order]), n, 0)
    store_pairs(pairs, Split(cast(real, pairs), cast(imag, pairs)), order)
