"""Kernels that compute roots of unity. See `numr.gpu.fft.tables`."""

from __future__ import annotations

from collections.abc import Callable

from numr.contract import DType, real_dtype, uint64
from numr.cuda.jit import (
    Arguments,
    Complex,
    Number,
    Value,
    constant,
    convert,
    global_index,
    high_product,
    leave_if,
    minimum,
    select,
    wide,
)
from numr.gpu.fft.roots import POINT, cosine_and_sine


def _roots(given: Arguments, dtype: DType) -> tuple[Value, Callable[[Value, Number], Complex]]:
    """Return the order, and what gives `exp(-2πi power / order) - less`."""
    order, (step, step_fraction) = given.integer(), given.integers(2, uint64)

    def root(power: Value, less: Number) -> Complex:
        power %= order
        quarters = (8 * power + order) // (2 * order)
        rest = 4 * power - quarters * order
        count = convert(abs(rest), uint64)
        angle = count * step + high_product(count, step_fraction)
        cosine, sine = map(wide, cosine_and_sine(angle, lambda x: constant(uint64, x), high_product))
        real, imag = cosine, select(rest < 0, sine, -sine)
        real, imag = select(quarters & 1 == 1, [imag, -real], [real, imag])
        real, imag = select(quarters & 2 == 2, [-real, -imag], [real, imag])
        return Complex(*(convert(x, real_dtype(dtype)) * 2.0**-POINT for x in (real - (less << POINT), imag)))

    return order, root


def fill_roots(given: Arguments, dtype: DType) -> None:
    table, size, (_, root) = given.pointer(dtype), given.integer(), _roots(given, dtype)
    first_row, row_step, columns, less = given.integers(4)
    leave_if((at := global_index()) >= size)
    (table + at).store([root((first_row + at // columns * row_step) * (at % columns), less)])


def fill_chirp(given: Arguments, dtype: DType) -> None:
    """The chirp runs both ways from each multiple of a period, and is zero beyond half its order."""
    table, size, (order, root) = given.pointer(dtype), given.integer(), _roots(given, dtype)
    period = given.integer()
    leave_if((at := global_index()) >= size)
    distance = minimum(at, period - at)
    # In two parts, the square cannot overflow at any length that memory holds.
    square = ((distance >> 16) * distance % order << 16) + (distance & 0xFFFF) * distance
    (table + at).store([select(2 * distance < order, root(square, 0), constant(dtype, 0))])
