"""Parsing any number, a character at a time. A parser returns a word's bits, and whether it is a number."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from numr.contract import int64
from numr.cpu.jit import Pointer, inline, kernel, staged
from numr.cpu.jit.emitter import call_symbol
from numr.cpu.jit.types import ADDRESS
from numr.cpu.jit.values import Value
from numr.cpu.simd import bit_cast, stack_array
from numr.cpu.text.printing import print_integer
from numr.cpu.text.words import (
    EACH_BYTE,
    FRACTION_BITS,
    INFINITY,
    SIGN,
    is_below,
    load_word,
    negated_if,
    spelled,
)

#: No point halfway between two floats has as many significant digits, so later ones only break a tie.
_DECIDING_DIGITS = 800
_EXACT_ROOM = _DECIDING_DIGITS + 64
#: Beyond any exponent that the digits of one line could make up for.
_HUGE_EXPONENT = 10**12
_NAN = INFINITY | 1 << (FRACTION_BITS - 1)
_LOWER_CASE = 0x20 * EACH_BYTE
_TENTH_OF_WORD = (1 << 64) // 10
_PLUS, _MINUS, _POINT, _ZERO, _E = b"+-.0e"


@kernel
def parse_any_integer(text: Pointer, length: int, is_signed: bool) -> Any:
    """Parse an int64 or a uint64. One that is out of range is no number."""
    size, start = 0, _sign_length(text)
    for at in range(start, length):
        digit = int(text[at]) - _ZERO
        if not is_below(digit, 10) or is_below(_TENTH_OF_WORD - int(digit > 5), size):
            return 0, False
        size = _append_digit(size, digit)
    is_negative = text[0] == _MINUS
    value = negated_if(is_negative, size)
    fits = size == 0 or ((value < 0) == is_negative if is_signed else not is_negative)
    return value, fits and length > start


@kernel
def parse_any_real(text: Pointer, length: int) -> Any:
    """Parse a float64. Fortran's exponents are allowed: `1.5D+03`, and `1.5-300`."""
    start = _sign_length(text)
    bits, is_number = _parse_size(text + start, length - start)
    return bits | SIGN * (text[0] == _MINUS), is_number


@inline
def _parse_size(text: Pointer, length: int) -> Any:
    kept = stack_array(text, _EXACT_ROOM)
    count, power, has_point, has_more, at = 0, 0, False, False, 0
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
    if at == int(has_point):
        return _parse_name(text, length)
    exponent, is_number = _parse_exponent(text + at, length - at, has_point)
    kept[count], kept[count + 1] = _ZERO + int(has_more), _E
    kept[print_integer(kept, count + 2, power + exponent - 1, True)] = 0
    return _convert_exactly(kept), is_number


@inline
def _parse_exponent(text: Pointer, length: int, has_point: bool) -> Any:
    """Parse what follows a number's digits, which may be nothing."""
    if length == 0:
        return 0, True
    has_letter = int(text[0]) | 0x21 == _E  # or D, in either case
    start = int(has_letter) + _sign_length(text + int(has_letter))
    size, at = 0, start
    while _is_digit(text[at]):
        size, at = min(10 * size + int(text[at]) - _ZERO, _HUGE_EXPONENT), at + 1
    is_introduced = has_letter or (has_point and start == 1 and length == 4)
    return negated_if(text[int(has_letter)] == _MINUS, size), is_introduced and start < at == length


@inline
def _parse_name(text: Pointer, length: int) -> Any:
    word = load_word(text) | _LOWER_CASE
    if length == 3 and word & 0xFFFFFF == spelled("nan"):
        return _NAN, True
    is_short = length == 3 and word & 0xFFFFFF == spelled("inf")
    return INFINITY, is_short or (length == 8 and word == spelled("infinity"))


@staged
def _convert_exactly(text: Pointer) -> Any:
    """Call the C library, whose arithmetic is exact. The text has no point, so the locale plays no part."""
    nearest = call_symbol("strtod", ir.DoubleType(), text.ir, ADDRESS(None))
    return bit_cast(Value(types.float64, nearest), int64)


@staged
def _append_digit(word: int, digit: int) -> Any:
    """This is staged because the word may pass 2^63, which Numba takes not to happen."""
    return word * 10 + digit


@inline
def _sign_length(text: Pointer) -> int:
    return int((text[0] == _MINUS) | (text[0] == _PLUS))


@inline
def _is_digit(character: int) -> bool:
    return is_below(character - _ZERO, 10)
