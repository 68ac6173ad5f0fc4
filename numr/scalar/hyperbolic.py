"""The real hyperbolic functions and their inverses."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numr.scalar import coefficients
from numr.scalar.approximation import (
    like,
    nearest_octave,
    ordered_sum,
    outside,
    padded_square,
    rough_quotient,
    series,
    unless,
)
from numr.scalar.exponential import (
    LN2,
    Reduced,
    normal_octaves,
    scale_any,
    spare_octaves,
    take_out_ln2,
    widest_octaves,
)
from numr.scalar.floats import FORMATS, at_most, copysign, from_bits, power_of_two, to_bits
from numr.scalar.language import Value, Values, bits_of, branch, fma, select, sqrt
from numr.scalar.logarithm import log_of_sum

#: The reach of the polynomial for tanh. Beyond it, subtracting from 1 loses nothing.
_SMALL_TANH = 0.625


def sinh(x: Value) -> Value:
    reduced = take_out_ln2(abs(x), offset=-1)
    return copysign(_up_to_overflow(_sinh(reduced, reduced.octave), reduced, abs(x)), x)


def cosh(x: Value) -> Value:
    reduced = take_out_ln2(abs(x), offset=-1)
    return _up_to_overflow(_cosh(reduced, reduced.octave), reduced, abs(x))


def sinh_and_cosh(x: Value) -> Values:
    """Return sinh x and cosh x, each still to be multiplied twice by the third result."""
    reduced = take_out_ln2(at_most(abs(x), widest_octaves(x) * LN2))
    spare = spare_octaves(reduced.k)
    growing = power_of_two(reduced.k - spare - spare - 1.0)
    factor = select(abs(x) == math.inf, math.inf, power_of_two(spare))
    return copysign(_sinh(reduced, growing), x), _cosh(reduced, growing), factor


def tanh(x: Value) -> Value:
    """With `2x = k ln 2 + 2r` and `t = tanh r`, `1 - tanh x = 2 (1 - t) / (2**k (1 + t) + 1 - t)`."""
    size = at_most(abs(x), (FORMATS[x.dtype].precision + 4) * LN2 / 2)
    k, octave = nearest_octave(size, 2 / LN2)
    small = size < _SMALL_TANH
    r = select(small, size, fma(k, -coefficients.LN2[x.dtype][0] / 2, size))
    t = _odd_function(r, coefficients.TANH[x.dtype])
    falling = 1.0 - t
    return copysign(select(small, t, fma(falling / fma(octave, t + 1.0, falling), -2.0, 1.0)), x)


def asinh(x: Value, octaves: Value | None = None) -> Value:
    """Return `log(x + sqrt(x² + 1))`. A huge `x` is first multiplied by `2**octaves`."""
    size = abs(x)
    root = sqrt(fma(x, x, 1.0))
    rise = root - 1.0
    residual = fma(-rise, rise, fma(x, x, rise * -2.0))
    total, lost = ordered_sum(root, size)
    ordinary = total, fma(residual, rough_quotient(0.5, root), lost), like(x, 0.0)
    huge = size, like(x, 0.0), like(x, 1.0) if octaves is None else octaves + 1.0
    total, low, exponent = branch(size > _too_large_to_square(x), lambda: huge, ordinary)
    return copysign(log_of_sum(total, low, exponent=exponent), x)


def acosh(x: Value) -> Value:
    """Return `log(x + sqrt(x² - 1))`."""
    square = fma(x, x, -1.0)
    root = sqrt(square)
    total, lost = ordered_sum(x, root)
    ordinary = total, fma(fma(-root, root, square), rough_quotient(0.5, root), lost), like(x, 0.0)
    total, low, exponent = branch(
        outside(x, 1.0, _too_large_to_square(x)),
        lambda: (select(x > 1.0, x, math.nan), like(x, 0.0), like(x, 1.0)),
        ordinary,
    )
    return log_of_sum(total, low, exponent=exponent)


def atanh(x: Value) -> Value:
    """Write `(1 + x) / (1 - x) = 2**k (1 + s) / (1 - s)`, so that `atanh x = k ln 2 / 2 + atanh s`.

    A difference of bits is a rough logarithm. Rounding it down keeps the two terms from cancelling.
    """
    form, size = FORMATS[x.dtype], abs(x)
    octaves = (to_bits(fma(size, 0.999, 1.0)) - to_bits(1.0 - size)) >> form.fraction_bits
    units = 2.0**form.fraction_bits  # the float whose last bit is worth 1
    k = from_bits(octaves | bits_of(x.dtype, units)) - units
    octave = power_of_two(k)
    shifted = fma(size, octave, 1.0 - octave)  # 1 - 2**k (1 - x), exactly
    s = (size + shifted) / ((size - shifted) + 2.0)
    rest = _odd_function(s, coefficients.ATANH[x.dtype])
    ordinary = fma(k, coefficients.LN2[x.dtype][0] / 2, rest)
    return copysign(
        unless(size >= 1.0, lambda: select(size == 1.0, math.inf, like(x, math.nan)), ordinary), x
    )


def _odd_function(x: Value, terms: Sequence[float]) -> Value:
    """Return `x + x³ P(x²)`."""
    square = padded_square(x)
    return fma(x, square * series(square, terms), x)


def _sinh(reduced: Reduced, growing: Value) -> Value:
    """Return `sinh(k ln 2) cosh r + cosh(k ln 2) sinh r`, given `2**k / 2`."""
    shrinking, square = rough_quotient(0.25, growing), padded_square(reduced.r)
    whole_sinh, whole_cosh = growing - shrinking, growing + shrinking
    odd = fma(square * reduced.r, reduced.odd_terms(), reduced.correction)
    tail = fma(whole_sinh, square * reduced.even_terms(), whole_cosh * odd)
    return fma(whole_cosh, reduced.head, whole_sinh) + tail


def _cosh(reduced: Reduced, growing: Value) -> Value:
    """Return `(2**k exp r + 2**-k exp -r) / 2`, given `2**k / 2`."""
    shrinking, square = rough_quotient(0.25, growing), padded_square(reduced.r)
    odd = fma(square * reduced.r, reduced.odd_terms(), reduced.r)
    up, down = fma(square, reduced.even_terms(), odd), fma(square, reduced.even_terms(), -odd)
    return growing + fma(growing, up, fma(shrinking, down, shrinking))


def _up_to_overflow(ordinary: Value, reduced: Reduced, size: Value) -> Value:
    large = size > normal_octaves(size) * LN2
    return unless(large, lambda: scale_any(reduced.growth() + 1.0, reduced.k - 1.0, size), ordinary)


def _too_large_to_square(x: Value) -> float:
    return 2.0 ** (FORMATS[x.dtype].bias // 2)
