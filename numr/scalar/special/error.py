"""The error function and the normal distribution, for real arguments."""

from __future__ import annotations

from numr.scalar.approximation import padded_square, series
from numr.scalar.exponential import take_out_ln2
from numr.scalar.floats import at_most, copysign
from numr.scalar.language import Value, fma, select
from numr.scalar.special.error_coefficients import ERF_FAR, ERF_NEAR


def erf(x: Value) -> Value:
    size = at_most(abs(x), 6.0)
    square = padded_square(size)
    near = fma(size, series(square, ERF_NEAR[x.dtype]), size)
    reduced = take_out_ln2(-square)
    bell = fma(reduced.octave, reduced.growth(), reduced.octave)
    far = fma(-bell, series(size - 1.5, ERF_FAR[x.dtype]), 1.0)
    return copysign(select(size < 1.0, near, at_most(far, 1.0)), x)
