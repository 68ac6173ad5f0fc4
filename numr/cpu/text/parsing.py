"""From decimal text to integers and correctly rounded float64, by Eisel and Lemire's method.

A parser returns a word and the position after the number, or `MALFORMED`. The text must end in a line
break, after which `PADDING` more bytes can be read.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from numr.contract import int64, uint64
from numr.cpu.jit import Pointer, Variable, inline, kernel, staged, when
from numr.cpu.jit.emitter import I32, builder, call_symbol
from numr.cpu.jit.types import ADDRESS
from numr.cpu.jit.values import Value
from numr.cpu.simd import bit_cast, cast, load, select, stack_array
from numr.cpu.text.powers import LARGEST_POWER, log2_of_ten_to
from numr.cpu.text.printing import print_integer
from numr.cpu.text.words import (
    EACH_BYTE,
    FRACTION_BITS,
    INFINITY,
    SIGN,
    ZEROS,
    is_below,
    leading_words,
    leading_zeros,
    load_word,
    negated_if,
    spelled,
    ten_to,
    trailing_zeros,
    wide_product,
)

MALFORMED = -1
_UNDECIDED = -1
_WORD_DIGITS = 19
#: No point halfway between two floats has as many significant digits, so later ones only break a tie.
_DECIDING_DIGITS = 800
_EXACT_ROOM = _DECIDING_DIGITS + 64
#: Beyond any exponent that the digits of one line could make up for.
_HUGE_EXPONENT = 10**12
_NAN = INFINITY | 1 << (FRACTION_BITS - 1)
_LOWER_CASE = 0x20 * EACH_BYTE
_TENTH_OF_WORD = (1 << 64) // 10
_PLUS, _MINUS, _POINT, _ZERO, _D, _E = b"+-.0de"


@inline
def parse_integer(text: Pointer, at: int, is_signed: bool) -> Any:
    """Parse an int64 or a uint64. One that is out of range is malformed."""
    is_negative, at = _parse_sign(text, at)
    count = _count_digits(text + at)
    if 0 < count <= _WORD_DIGITS:
        size, at = _append_digits(0, text + at, count), at + count
    else:
        size, at = _parse_long_integer(text, at)
    value = negated_if(is_negative, size)
    fits = size == 0 or ((value < 0) == is_negative if is_signed else not is_negative)
    return value, at if fits else MALFORMED


@inline
def parse_index(text: Pointer, at: int) -> Any:
    """As `parse_integer` for a uint64, and quickest for a few plain digits."""
    count = _count_digits(text + at)
    if 0 < count <= 8:
        return _digits_value(text + at, count), at + count
    return _parse_long_index(text, at)


@kernel
def _parse_long_index(text: Pointer, at: int) -> Any:
    return parse_integer(text, at, False)


@inline
def parse_real(text: Pointer, at: int) -> Any:
    """Parse the bits of a float64. Fortran's exponents are allowed: `1.5D+03`, and `1.5-300`."""
    is_negative, start = _parse_sign(text, at)
    whole = _count_digits(text + start)
    at, places = start + whole, 0
    has_point = text[at] == _POINT
    if has_point:
        places = _count_digits(text + at + 1)
        at += 1 + places
    if 0 < whole + places <= _WORD_DIGITS:
        digits = _append_digits(0, text + start, whole)
        if has_point:
            digits = _append_digits(digits, text + at - places, places)
        exponent, end = _parse_exponent(text, at, has_point)
        bits = _nearest_float(digits, exponent - places)
        if bits != _UNDECIDED:
            return bits | SIGN * is_negative, end
    bits, end = _parse_unusual_real(text, start)
    return bits | SIGN * is_negative, end


@inline
def _parse_sign(text: Pointer, at: int) -> Any:
    is_negative = text[at] == _MINUS
    return is_negative, at + int(is_negative | (text[at] == _PLUS))


@inline
def _is_digit(character: int) -> bool:
    return is_below(character - _ZERO, 10)


@staged
def _count_digits(text: Pointer) -> Any:
    """Return how many digits the text begins with, up to 32."""
    others = builder().bitcast((load(text, 32) - _ZERO > 9).ir, I32)
    return trailing_zeros(cast(Value(types.uint32, others), int64) | 1 << 32)


@staged
def _digits_value(text: Pointer, count: int) -> Any:
    """Return the value of up to eight digits, by joining neighbours into pairs, fours and an eight."""
    half_shift = 32 - 4 * count  # a whole shift by 64 would be undefined
    word = cast(load_word(text) ^ ZEROS, uint64) << half_shift << half_shift
    word = (word * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    word = (word * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    return cast(word * (10_000 << 32 | 1) >> 32, int64)


@staged
def _append_digits(value: int, text: Pointer, count: int) -> Any:
    """Return `value` with up to 24 more digits."""

    def extended(value: Any, start: int) -> Any:
        some = select(count < start, 0, select(count > start + 8, 8, count - start))
        return value * ten_to(some) + _digits_value(text + start, some)

    total = Variable(extended(value, 0))
    with when(count > 8):
        total.value = extended(extended(total.value, 8), 16)
    return total.value


@kernel
def _parse_long_integer(text: Pointer, start: int) -> Any:
    value, at = 0, start
    while _is_digit(text[at]):
        digit = int(text[at]) - _ZERO
        if is_below(_TENTH_OF_WORD, value) or (value == _TENTH_OF_WORD and digit > 5):
            return 0, MALFORMED
        value, at = _scale_and_add(value, 10, digit), at + 1
    return value, at if at > start else MALFORMED


@staged
def _scale_and_add(word: int, factor: int, term: int) -> Any:
    """This is staged because the word may pass 2^63, which Numba takes not to happen."""
    return word * factor + term


@inline
def _parse_exponent(text: Pointer, at: int, has_point: bool) -> Any:
    """Return 0 and the same position if there is none."""
    letter = int(text[at]) | 0x20
    if (letter == _E) | (letter == _D):
        at += 1
    elif not (has_point and (text[at] == _PLUS or text[at] == _MINUS) and _count_digits(text + at + 1) == 3):
        return 0, at
    is_negative, at = _parse_sign(text, at)
    count = _count_digits(text + at)
    if 0 < count <= 8:
        size, end = _digits_value(text + at, count), at + count
    else:
        size, end = _parse_long_exponent(text, at)
    return -size if is_negative else size, end


@kernel
def _parse_long_exponent(text: Pointer, start: int) -> Any:
    size, at = 0, start
    while _is_digit(text[at]):
        size, at = min(10 * size + int(text[at]) - _ZERO, _HUGE_EXPONENT), at + 1
    return size, at if at > start else MALFORMED


@staged
def _nearest_float(digits: int, power: int) -> Any:
    """Return the bits of `digits * 10**power`, or `_UNDECIDED` if it is no normal float or may be a tie.

    The power's bits are cut short, so the product is too small: by under one unit of its high word if one
    word of the power is used, and by under two units of its low word if both are. That matters only just
    below a point halfway between two floats.
    """
    is_listed = is_below(power + LARGEST_POWER, 2 * LARGEST_POWER + 1)
    first, second = leading_words(select(is_listed, power, 0))
    spare = leading_zeros(digits | 1)
    factor = digits << spare
    high, low = wide_product(factor, first)
    dropped = 10 + (high >> 63)
    half = cast(1, uint64) << dropped - 1
    fraction = Variable((high >> dropped - 1) + 1 >> 1)
    is_decided = Variable(is_listed)
    with when(is_below((high & 2 * half - 1) - (half - 1), 2), likely=False):
        finer = low + wide_product(factor, second)[0]
        excess = (high & 2 * half - 1) + cast(finer < low, uint64) - half
        is_near = ((excess == 0) & (finer == 0)) | ((excess + 1 == 0) & (finer + 1 == 0))
        is_decided.value &= ~is_near
        fraction.value = (high >> dropped) + cast(cast(excess, int64) >= 0, uint64)
    # The fraction's leading bit adds one to the exponent, or two if it was rounded up to a power of two.
    exponent = log2_of_ten_to(power) - spare + cast(dropped, int64) + 1075
    bits = (exponent << FRACTION_BITS) + cast(fraction.value, int64)
    return select(digits == 0, 0, select(is_decided.value & is_below(exponent, 2046), bits, _UNDECIDED))


@kernel
def _parse_unusual_real(text: Pointer, start: int) -> Any:
    """Parse a name, or a number with any count of digits, after its sign."""
    kept = stack_array(text, _EXACT_ROOM)
    count, power, has_point, has_more, at = 0, 0, False, False, start
    while _is_digit(text[at]) or (text[at] == _POINT and not has_point):
        if text[at] == _POINT:
            has_point = True
        elif count < _DECIDING_DIGITS:
            kept[count] = text[at]
            count += int(count > 0 or text[at] != _ZERO)
            power -= int(has_point)
        else:
            has_more |= text[at] != _ZERO
            power += int(not has_point)
        at += 1
    if at - start == int(has_point):
        return _parse_name(text, start)
    exponent, end = _parse_exponent(text, at, has_point)
    kept[count] = _ZERO + int(has_more)
    return _round_digits(kept, count + 1, power + exponent - 1), end


@inline
def _round_digits(digits: Pointer, count: int, power: int) -> int:
    """Return the bits of the float nearest to these digits times `10**power`."""
    first = min(count, _WORD_DIGITS)
    below = _append_digits(0, digits, first)
    above = _scale_and_add(below, 1, int(first < count))
    bits = _nearest_float(below, power + count - first)
    if bits != _UNDECIDED and bits == _nearest_float(above, power + count - first):
        return bits
    digits[count] = _E
    digits[print_integer(digits, count + 1, power, True)] = 0
    return _convert_exactly(digits)


@staged
def _convert_exactly(text: Pointer) -> Any:
    """Call the C library, whose arithmetic is exact. The text has no point, so the locale plays no part."""
    nearest = call_symbol("strtod", ir.DoubleType(), text.ir, ADDRESS(None))
    return bit_cast(Value(types.float64, nearest), int64)


@inline
def _parse_name(text: Pointer, at: int) -> Any:
    word = load_word(text + at) | _LOWER_CASE
    if word == spelled("infinity"):
        return INFINITY, at + 8
    if word & 0xFFFFFF == spelled("inf"):
        return INFINITY, at + 3
    return _NAN, at + 3 if word & 0xFFFFFF == spelled("nan") else MALFORMED
