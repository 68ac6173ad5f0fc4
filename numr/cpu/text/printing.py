"""From integers and float64 to decimal text. The shortest digits are found as in Giulietti's Schubfach.

A printer returns the position after the number, and may write anything in the `PADDING` bytes from there.
"""

from __future__ import annotations

from typing import Any

from numr.contract import int64, uint64
from numr.cpu.jit import Pointer, inline, kernel, staged
from numr.cpu.simd import cast, select
from numr.cpu.text.powers import log2_of_ten_to, log10_of_two_to
from numr.cpu.text.words import (
    FRACTION_BITS,
    INFINITY,
    SIGN,
    ZEROS,
    is_below,
    leading_words,
    leading_zeros,
    negated_if,
    spelled,
    store_word,
    ten_to,
    trailing_zeros,
    wide_product,
)

_HIDDEN_BIT = 1 << FRACTION_BITS
_LEAST_EXPONENT = -1074
_MOST_DIGITS = 17
_MINUS, _POINT, _ZERO = b"-.0"


@inline
def print_integer(text: Pointer, at: int, value: int, is_signed: bool) -> int:
    is_negative = is_signed & (value < 0)
    text[at] = _MINUS
    return print_unsigned(text, at + int(is_negative), negated_if(is_negative, value))


@inline
def print_unsigned(text: Pointer, at: int, value: int) -> int:
    if is_below(value, 10**8):
        return _print_short(text, at, value)
    return _print_long(text, at, value)


@inline
def print_real(text: Pointer, at: int, bits: int, precision: int) -> int:
    """Print `precision` digits, from 1 to 17, or if that is 0 the fewest that read back as the same float."""
    size = bits & ~SIGN
    if size > INFINITY:
        store_word(text + at, spelled("nan"))
        return at + 3
    text[at] = _MINUS
    at += int(bits < 0)
    if size == INFINITY:
        store_word(text + at, spelled("inf"))
        return at + 3
    if precision > 0:
        return _print_rounded(text, at, size, precision)
    if size == 0:
        text[at] = _ZERO
        return at + 1
    digits, power = _shortest_digits(size)
    count = _count_digits(digits)
    return _print_plainly(text, at, digits * ten_to(_MOST_DIGITS - count), power + count - 1)


@staged
def _divide(value: int, divisor: int) -> Any:
    """Return the unsigned quotient and remainder."""
    quotient = cast(cast(value, uint64) // cast(divisor, uint64), int64)
    return quotient, value - quotient * divisor


@staged
def _eight_digits(value: int) -> Any:
    """Return a digit in each byte, by splitting into fours, pairs and ones, each time all at once."""
    high, low = _divide(value, 10_000)
    fours = high | low << 32
    hundreds = (fours * 10_486 >> 20) & 0x0000007F0000007F
    pairs = hundreds | (fours - 100 * hundreds) << 16
    tens = (pairs * 103 >> 10) & 0x000F000F000F000F
    return tens | (pairs - 10 * tens) << 8


@inline
def _print_short(text: Pointer, at: int, value: int) -> int:
    digits = _eight_digits(value)
    skipped = trailing_zeros(digits | 1 << 56) >> 3
    store_word(text + at, (digits | ZEROS) >> 8 * skipped)
    return at + 8 - skipped


@kernel
def _print_long(text: Pointer, at: int, value: int) -> int:
    upper, last = _divide(value, 10**8)
    first, middle = _divide(upper, 10**8)
    at = _print_short(text, at, first if first > 0 else middle)
    if first > 0:
        store_word(text + at, _eight_digits(middle) | ZEROS)
        at += 8
    store_word(text + at, _eight_digits(last) | ZEROS)
    return at + 8


@staged
def _count_digits(value: int) -> Any:
    fewest = log10_of_two_to(64 - leading_zeros(value))
    return fewest + cast(value >= ten_to(fewest), int64)


def _split(bits: Any) -> tuple[Any, Any]:
    """Return the integers for which a positive float is `significand * 2**exponent`."""
    below = select(bits < _HIDDEN_BIT, 0, (bits >> FRACTION_BITS) - 1)
    return bits - (below << FRACTION_BITS), below + _LEAST_EXPONENT


def _scaled(value: Any, exponent: Any, power: Any) -> Any:
    """Return the floor of `value * 2**exponent * 10**power`, made odd if a fraction was dropped.

    That compares with even numbers as the exact product does. The power's bits are rounded up, which adds at
    most `factor` to the lowest word; the tests prove that no product misses a whole number by so little.
    """
    first, second = leading_words(power)
    factor = cast(value << exponent + log2_of_ten_to(power) + 1, uint64)
    high, upper_middle = wide_product(factor, first)
    lower_middle, low = wide_product(factor, second + 1)
    middle = upper_middle + lower_middle
    return cast(
        high + cast(middle < upper_middle, uint64) | cast((middle != 0) | (low > factor), uint64), int64
    )


@staged
def _shortest_digits(bits: int) -> Any:
    """Return the digits, perhaps with zeros at the end, and their power of ten.

    In units of that power, the numbers that round to this float span at least 1 and less than 10. So they
    include at most one multiple of ten, and failing that one or both of the float's whole neighbours.
    """
    significand, exponent = _split(bits)
    is_lopsided = cast((significand == _HIDDEN_BIT) & (exponent > _LEAST_EXPONENT), int64)
    power = log10_of_two_to(exponent, is_lopsided)
    # These are in quarters. The ends round to this float only if it is even.
    centre = _scaled(4 * significand, exponent, -power)
    least = _scaled(4 * significand - 2 + is_lopsided, exponent, -power) + (significand & 1)
    most = _scaled(4 * significand + 2, exponent, -power) - (significand & 1)
    below = centre >> 2
    is_above_nearer = (centre & 3) + (below & 1) > 2
    goes_up = (4 * below < least) | (is_above_nearer & (4 * below + 4 <= most))
    tens = 10 * _divide(most, 40)[0]
    return select(4 * tens >= least, tens, below + cast(goes_up, int64)), power


@staged
def _rounded_digits(bits: int, precision: int) -> Any:
    """Return `precision` digits and zeros up to 17, and the first one's power of ten. Ties go to even."""
    significand, exponent = _split(bits)
    spare = leading_zeros(significand) - (63 - FRACTION_BITS)
    power = log10_of_two_to(exponent - spare) - 1
    quarters = _scaled(4 * significand << spare, exponent - spare, -power)
    count = _count_digits(quarters >> 2)  # 17 or 18
    unit = ten_to(count - precision)
    kept, rest = _divide(quarters, 4 * unit)
    digits = (kept + cast(rest + (kept & 1) > 2 * unit, int64)) * ten_to(_MOST_DIGITS - precision)
    has_carried = digits == 10**_MOST_DIGITS
    return select(has_carried, 10 ** (_MOST_DIGITS - 1), digits), power + count - 1 + cast(has_carried, int64)


@inline
def _spread(digits: int) -> Any:
    """Return the first of 17 digits, and the words of the next eight and the last eight."""
    upper, last = _divide(digits, 10**8)
    first, middle = _divide(upper, 10**8)
    return first, _eight_digits(middle), _eight_digits(last)


@inline
def _print_plainly(text: Pointer, at: int, digits: int, power: int) -> int:
    """Print 17 digits without their last zeros, and with an exponent only where Python would give one."""
    first, middle, last = _spread(digits)
    count = select(last != 0, 17 - (leading_zeros(last) >> 3), 9 - (leading_zeros(middle) >> 3))
    if -4 <= power < 0:
        store_word(text + at, spelled("0.000"))
        _store_digits(text + at + 1 - power, first, middle, last)
        return at + 1 - power + count
    has_exponent = not 0 <= power < 16
    point = 1 if has_exponent else power + 1
    _store_digits(text + at, first, middle, last)
    _insert_point(text + at, point, middle, last)
    at += select(count > point, count + 1, point)
    return _print_exponent(text, at, power) if has_exponent else at


@kernel
def _print_rounded(text: Pointer, at: int, bits: int, precision: int) -> int:
    digits, power = 0, 0
    if bits > 0:
        digits, power = _rounded_digits(bits, precision)
    first, middle, last = _spread(digits)
    _store_digits(text + at, first, middle, last)
    _insert_point(text + at, 1, middle, last)
    return _print_exponent(text, at + precision + int(precision > 1), power)


@inline
def _store_digits(text: Pointer, first: int, middle: int, last: int) -> None:
    text[0] = _ZERO + first
    store_word(text + 1, middle | ZEROS)
    store_word(text + 9, last | ZEROS)


@inline
def _insert_point(text: Pointer, point: int, middle: int, last: int) -> None:
    """Store the digits from `point` on again, one place later."""
    text[point] = _POINT
    if point <= 8:
        store_word(text + point + 1, (middle | ZEROS) >> 8 * (point - 1))
        store_word(text + 10, last | ZEROS)
    else:
        store_word(text + point + 1, (last | ZEROS) >> 8 * (point - 9))


@inline
def _print_exponent(text: Pointer, at: int, power: int) -> int:
    count = 2 + int(abs(power) >= 100)
    store_word(text + at, select(power < 0, spelled("e-"), spelled("e+")))
    store_word(text + at + 2, (_eight_digits(abs(power)) | ZEROS) >> 8 * (8 - count))
    return at + 2 + count
