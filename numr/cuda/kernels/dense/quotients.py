"""Division and square roots from the hardware's estimates.

The exactly rounded instructions call a subroutine for extreme operands, which costs registers, and they
would be on the critical path of every step. Here one correction doubles an estimate's digits, and makes a
result that can be exact come out so: thus equal rows cancel.
"""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import float32, int32, integer_dtype
from numr.cuda.jit import Complex, Number, Value, bitcast, constant, convert, fma, maximum, minimum, select
from numr.cuda.jit.emitter import assemble

#: Below its reciprocal, a square is scaled before its root is taken.
_LARGE = 2.0**64


def taxicab_size(x: Number) -> Value:
    return abs(x.real) + abs(x.imag) if isinstance(x, Complex) else abs(x)


def powers_near(size: Value) -> tuple[Value, Value]:
    """Return a normal power of two near a size, and its reciprocal. Scaling by them is exact."""
    raw = integer_dtype(size.dtype.bits, signed=False)
    digits, bias = (23, 127) if size.dtype is float32 else (52, 1023)
    field = minimum(maximum(convert(bitcast(size, raw) >> digits, int32), 1), 2 * bias - 1)
    power, reciprocal = (bitcast(convert(x, raw) << digits, size.dtype) for x in (field, 2 * bias - field))
    return power, reciprocal


def _estimate(function: str, x: Value) -> Value:
    text = f"{function}.approx.ftz.f{x.dtype.bits} $0, $1;"
    return Value(x.dtype, *assemble(text, [x.ir.type], [x.ir], is_pure=True))


def _corrected(guess: Number, slope: Value, residual: Number) -> Number:
    """An infinite operand makes the residual NaN, and the guess is then right as it is."""
    return select(residual == residual, fma(slope, residual, guess), guess)


class Denominator(NamedTuple):
    """A real number far from overflow and underflow, and more than half the digits of its reciprocal."""

    value: Value
    inverse: Value

    @classmethod
    def of(cls, x: Value) -> Denominator:
        guess = _estimate("rcp", x)
        return cls(x, guess if x.dtype is float32 else _corrected(guess, guess, fma(-x, guess, 1)))

    @classmethod
    def root_of(cls, square: Value) -> Denominator:
        """The square may be any positive, finite number."""
        is_small, one = square < 1 / _LARGE, constant(square.dtype, 1)
        square, gain = square * select(is_small, _LARGE, one), select(is_small, _LARGE**0.5, one)
        inverse = _estimate("rsqrt", square)
        if square.dtype is not float32:
            inverse = fma(inverse * 0.5, fma(-(square * inverse), inverse, 1), inverse)
        guess = square * inverse
        root = fma(inverse * 0.5, fma(-guess, guess, square), guess)
        return cls(root * select(is_small, _LARGE**-0.5, one), inverse * gain)

    def divide(self, x: Number) -> Number:
        guess = x * self.inverse
        return _corrected(guess, self.inverse, fma(-self.value, guess, x))


class Pivot(NamedTuple):
    """Any divisor, brought near 1 so that neither its square nor its reciprocal can overflow."""

    scale: Value
    scaled: Number
    inverse: Value

    @classmethod
    def of(cls, divisor: Number) -> Pivot:
        _, scale = powers_near(taxicab_size(divisor))
        scaled = divisor * scale
        return cls(scale, scaled, Denominator.of(_over_real(scaled, scaled).real).inverse)

    def divide(self, x: Number) -> Number:
        denominator = Denominator(_over_real(self.scaled, self.scaled).real, self.inverse)
        return denominator.divide(_over_real(x * self.scale, self.scaled))


def _over_real(x: Number, divisor: Number) -> Number:
    """Return the numerator once the divisor is made real. Fused products would not cancel."""
    if not isinstance(divisor, Complex):
        return x
    a, b = divisor.real, divisor.imag
    return Complex(x.real * a + x.imag * b, x.imag * a - x.real * b)
