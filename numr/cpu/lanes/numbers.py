"""Arithmetic on one number of each matrix: a real vector, or a `Split` pair of them. For staged code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numr.contract import DType, complex64, complex128, int32, int64
from numr.cpu.jit import Variable
from numr.cpu.jit.types import VectorType, numba_type
from numr.cpu.simd import bit_cast, multiply_add, select, size_of, splat, squared_modulus, taxicab_modulus


@dataclass(frozen=True)
class Split:
    """Complex lanes with their parts apart, so that a product needs no shuffle. A real operand goes right."""

    real: Any
    imag: Any

    @property
    def type(self) -> VectorType:
        """What `squared_modulus` and `taxicab_modulus` ask, so that they serve here too."""
        dtype = complex64 if size_of(self.real) == 4 else complex128
        return VectorType(numba_type(dtype), self.real.type.lanes)

    def __neg__(self) -> Split:
        return Split(-self.real, -self.imag)

    def __add__(self, other: Any) -> Split:
        return Split(self.real + other.real, self.imag + other.imag if is_split(other) else self.imag)

    def __sub__(self, other: Any) -> Split:
        return self + -other

    def __mul__(self, other: Any) -> Split:
        if not is_split(other):
            return Split(self.real * other, self.imag * other)
        return add_product(other * self.real, Split(-other.imag, other.real), self.imag)

    def __truediv__(self, real: Any) -> Split:
        return Split(self.real / real, self.imag / real)


def is_split(number: Any) -> bool:
    return isinstance(number, Split)


def parts_of(number: Any) -> tuple[Any, ...]:
    return (number.real, number.imag) if is_split(number) else (number,)


def from_parts(parts: list[Any]) -> Any:
    return Split(*parts) if len(parts) == 2 else parts[0]


def conjugate(number: Any) -> Any:
    return Split(number.real, -number.imag) if is_split(number) else number


def add_product(total: Any, a: Any, b: Any) -> Any:
    """Return `total + a * b`, fused. Either factor may be real when the total is complex."""
    if is_split(a) and is_split(b):
        return add_product(add_product(total, b, a.real), Split(-b.imag, b.real), a.imag)
    if is_split(b):
        a, b = b, a
    if is_split(a):
        return Split(multiply_add(a.real, b, total.real), multiply_add(a.imag, b, total.imag))
    return multiply_add(a, b, total)


def choose(mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `select`, and either side may be complex."""
    if is_split(chosen) or is_split(otherwise):
        return Split(select(mask, chosen.real, otherwise.real), select(mask, chosen.imag, otherwise.imag))
    return select(mask, chosen, otherwise)


def greater(a: Any, b: Any) -> Any:
    """Return the greater real, or `a` if either is NaN."""
    return select(b > a, b, a)


def largest_part(number: Any) -> Any:
    return greater(abs(number.real), abs(number.imag)) if is_split(number) else abs(number)


def _format_of(real: Any) -> tuple[DType, int, int]:
    """Return the integer as wide as a real, the bits of its fraction, and the bias of its exponent."""
    return (int32, 23, 127) if size_of(real) == 4 else (int64, 52, 1023)


def unit_scale(size: Any) -> Any:
    """Return a normal power of two that brings a positive real to between 1 and 4, or a subnormal near."""
    integer, fraction_bits, bias = _format_of(size)
    exponent = bit_cast(size, integer) & ((2 * bias + 1) << fraction_bits)
    return bit_cast(greater((2 * bias << fraction_bits) - exponent, 1 << fraction_bits), size)


def exponent_of(power: Any) -> Any:
    """Return the integer logarithm of a normal power of two."""
    integer, fraction_bits, bias = _format_of(power)
    return (bit_cast(power, integer) >> fraction_bits) - bias


def times_power_of_two(number: Any, exponent: Any) -> Any:
    """Return a number of about 1 times `2**exponent`, rounded once."""
    _, fraction_bits, bias = _format_of(number.real)
    limit = 2 * (bias - 1)
    exponent = -greater(-greater(exponent, -limit), -limit)
    for share in (exponent >> 1, exponent - (exponent >> 1)):
        number = number * bit_cast((share + bias) << fraction_bits, number.real)
    return number


class Divisor:
    """A number made ready to divide others: truly, so that equal rows cancel, and without overflow."""

    def __init__(self, number: Any) -> None:
        self._number = number
        if is_split(number):
            self._scale = 0.5 * unit_scale(largest_part(number))  # below 1, so that products shrink
            self._number = number * self._scale

    def into(self, dividend: Any) -> Any:
        if not is_split(self._number):
            return dividend / self._number
        a, b = dividend * self._scale, self._number
        # The imaginary part is not fused, so that a number divided by itself is exactly 1.
        real = multiply_add(a.imag, b.imag, a.real * b.real)
        return Split(real, a.imag * b.real - a.real * b.imag) / squared_modulus(b)


class Running:
    """As `Variable`, and it may be complex."""

    def __init__(self, initial: Any) -> None:
        self._parts = [Variable(part) for part in parts_of(initial)]

    @property
    def value(self) -> Any:
        return from_parts([part.value for part in self._parts])

    @value.setter
    def value(self, new: Any) -> None:
        for part, value in zip(self._parts, (new.real, new.imag), strict=False):
            part.value = value


def constant(value: float, like: Any) -> Any:
    """Return a real constant in the form of the number `like`."""
    return from_parts([splat(x, part) for x, part in zip((value, 0), parts_of(like), strict=False)])


def is_zero(number: Any) -> Any:
    return taxicab_modulus(number) == 0
