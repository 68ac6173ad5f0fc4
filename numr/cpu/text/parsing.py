"""From words of decimal text to int64, uint64 or correctly rounded float64, with one word in each lane.

Floats are rounded by Eisel and Lemire's method. What the lanes leave undecided goes to `unusual`. A word has
at least one character, and is followed by a space, a line break or a percent sign, and `PADDING` more.
"""

from __future__ import annotations

from typing import Any

from numba import types

from numr.contract import int64, uint8, uint16, uint32, uint64
from numr.cpu.jit import Pointer, inline, staged
from numr.cpu.jit.emitter import builder, llvm_type
from numr.cpu.jit.types import VectorType
from numr.cpu.jit.values import Value
from numr.cpu.simd import (
    Vector,
    as_pointer,
    cast,
    from_lanes,
    lanes_of,
    load,
    select,
    shuffle,
    size_of,
    store_first,
)
from numr.cpu.simd.geometry import vector_type
from numr.cpu.text.layout import REAL, SIGNED
from numr.cpu.text.powers import LARGEST_POWER, log2_of_ten_to
from numr.cpu.text.unusual import parse_any_integer, parse_any_real
from numr.cpu.text.words import (
    EACH_BYTE,
    FRACTION_BITS,
    SIGN,
    ZEROS,
    bits_of,
    is_below,
    leading_words,
    leading_zeros,
    load_word,
    negated_if,
    trailing_zeros,
)

#: Two registers, whose long chains of steps overlap.
LANES = 2 * lanes_of(int64)

_WINDOW = 32
_WORD_DIGITS = 19
_PLUS, _MINUS, _POINT, _ZERO, _E = b"+-.0e"


@inline
def parse_words(
    text: Pointer, starts: Pointer, stops: Pointer, count: int, kind: int, values: Pointer
) -> int:
    """Parse `text[starts[i]:stops[i]]` into `values[i]`, and return how many precede the first that fails.

    The bounds must go on, with any within the text, to a multiple of `LANES`.
    """
    for group in range(0, count, LANES):
        if kind == REAL:
            parsed, undecided = _plain_reals(text, starts + group, stops + group)
        else:
            parsed, undecided = _short_integers(text, starts + group, stops + group, kind == SIGNED)
        store_first(values + group, parsed, count - group)
        while undecided != 0 and group + trailing_zeros(undecided) < count:
            at, undecided = group + trailing_zeros(undecided), undecided & undecided - 1
            word, length = text + starts[at], stops[at] - starts[at]
            if kind == REAL:
                values[at], is_number = parse_any_real(word, length)
            else:
                values[at], is_number = parse_any_integer(word, length, kind == SIGNED)
            if not is_number:
                return at
    return count


@staged
def _short_integers(text: Pointer, starts: Pointer, stops: Pointer, is_signed: bool) -> Any:
    """Return the values of words of up to eight characters, and a bit for each other word."""
    words = _words_at(text, starts)
    is_negative = (words & 0xFF == _MINUS) & is_signed
    size, is_short = _short_value(words, cast(is_negative, int64), load(stops, LANES) - load(starts, LANES))
    return negated_if(is_negative, size), bits_of(~is_short)


@staged
def _plain_reals(text: Pointer, starts: Pointer, stops: Pointer) -> Any:
    """Return the bits of the floats, and a bit for each word that is undecided."""
    windows, start = _windows_at(text, starts), load(starts, LANES)
    characters, initial = _regrouped(windows, uint8), _word_of_each(windows, 0) & 0xFF
    # These have a bit for each character. All beyond the window counts as no digit.
    skipped = _sign_length(initial)
    others = (_bits_of_each(characters - _ZERO > 9) | 3 << _WINDOW) - skipped
    has_point = others & -others & _bits_of_each(characters == _POINT) != 0
    ends = others & others - cast(has_point, int64)
    point, end = trailing_zeros(others), trailing_zeros(ends)
    first = trailing_zeros(ends | _bits_of_each(characters - (_ZERO + 1) < 9))

    is_within = has_point & (first < point)
    count = end - first - cast(is_within, int64)
    digits = _leading_digits(
        _windows_at(text, start + first), select(is_within, point - first, _WINDOW), count
    )
    exponent, is_plain = _exponents(_words_at(text, start + end), load(stops, LANES) - start - end, has_point)
    power = exponent + point - first + cast(first > point, int64) - _WORD_DIGITS
    bits, is_decided = _nearest_floats(digits, power, count > _WORD_DIGITS)
    is_plain &= (skipped + cast(has_point, int64) < end) & (end < _WINDOW)
    return bits | select(initial == _MINUS, SIGN, 0), bits_of(~(is_plain & is_decided))


def _leading_digits(windows: Vector, before: Vector, count: Vector) -> Any:
    """Return `count` digits as a number, cut or filled with zeros to 19. A point follows `before` of them."""

    def first_bytes(count: Any, most: int) -> Any:
        bits = 4 * select(count < 0, 0, select(count > most, most, count))
        return ~(-1 << bits << bits)  # one shift by 64 would be undefined

    words, eights = [_word_of_each(windows, at) for at in range(4)], []
    for at, most in enumerate((8, 8, 3)):
        later = cast(cast(words[at], uint64) >> 8, int64) | words[at + 1] << 56
        closed = later ^ (later ^ words[at]) & first_bytes(before - 8 * at, 8)
        eights.append(_joined(((closed ^ ZEROS) & first_bytes(count - 8 * at, most)) << 8 * (8 - most)))
    return (eights[0] * 10**8 + eights[1]) * 1000 + eights[2]


def _exponents(words: Vector, lengths: Vector, has_point: Vector) -> Any:
    """Return the values of what follows the digits, and whether that is nothing or a short exponent."""
    has_letter = words & 0xFF | 0x21 == _E  # or D, in either case
    sign = select(has_letter, words >> 8, words) & 0xFF
    skipped = cast(has_letter, int64) + _sign_length(sign)
    size, is_short = _short_value(words, skipped, lengths)
    is_exponent = is_short & (has_letter | has_point & (skipped == 1) & (lengths == 4))
    return select(is_exponent, negated_if(sign == _MINUS, size), 0), is_exponent | (lengths == 0)


def _nearest_floats(digits: Vector, power: Vector, is_cut: Vector) -> Any:
    """Return the bits of `digits * 10**power`, and whether that is zero or a normal float, and surely right.

    The product's high word is too small: by under 1 for the power's lost bits, by under 3 for the partial
    products' low halves, and by under 16 if digits were cut. That matters only just below a halfway point.
    """
    is_listed = is_below(power + LARGEST_POWER, 2 * LARGEST_POWER + 1)
    listed = select(is_listed, power, 0)
    scale = from_lanes([leading_words(listed[lane])[0] for lane in range(LANES)])
    spare = leading_zeros(digits | 1)
    (a, b), (c, d) = ((x >> 32, x & 0xFFFFFFFF) for x in (cast(digits << spare, uint64), scale))
    high = a * c + (a * d >> 32) + (b * c >> 32)
    dropped = 10 + (high >> 63)
    half = 1 << dropped - 1
    is_clear = half - (high & 2 * half - 1) > 4 + 16 * cast(is_cut, uint64)
    # The fraction's leading bit adds one to the exponent, or two if it was rounded up to a power of two.
    exponent = log2_of_ten_to(power) - spare + cast(dropped, int64) + 1075
    bits = (exponent << FRACTION_BITS) + cast((high >> dropped - 1) + 1 >> 1, int64)
    return select(digits == 0, 0, bits), (digits == 0) | is_listed & is_clear & is_below(exponent, 2046)


def _short_value(words: Vector, skipped: Vector, lengths: Vector) -> Any:
    """Return the value of the characters from `skipped` on, and whether they are digits within the word."""
    digits = (words ^ ZEROS) >> 8 * skipped << 8 * skipped << (-8 * lengths & 63)
    are_digits = cast((digits + (128 - 10) * EACH_BYTE) | digits, uint64) & 128 * EACH_BYTE == 0
    return _joined(digits), are_digits & (skipped < lengths) & (lengths <= 8)


def _joined(digits: Vector) -> Any:
    """Return the value of a digit in each byte. Neighbours join into pairs, fours and an eight."""
    pairs = _regrouped(digits, uint16) * (10 << 8 | 1) >> 8
    fours = _regrouped(_regrouped(pairs, uint32) * (100 << 16 | 1) >> 16, uint64)
    return cast((fours & 0xFFFFFFFF) * 10_000 + (fours >> 32), int64)


def _sign_length(characters: Vector) -> Any:
    return cast((characters == _MINUS) | (characters == _PLUS), int64)


def _words_at(text: Pointer, offsets: Any) -> Any:
    return from_lanes([load_word(text + offsets[lane]) for lane in range(LANES)])


def _windows_at(text: Pointer, offsets: Any) -> Any:
    """Return the four words at each offset, end to end."""
    parts = [load(as_pointer(text + offsets[lane], int64), _WINDOW // 8) for lane in range(LANES)]
    while len(parts) > 1:
        parts = [shuffle(a, b, range(2 * a.type.lanes)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _word_of_each(windows: Vector, at: int) -> Any:
    return shuffle(windows, windows, range(at, windows.type.lanes, _WINDOW // 8))


def _bits_of_each(mask: Vector) -> Any:
    kind = VectorType(types.uint32, LANES)
    return cast(Value(kind, builder().bitcast(mask.ir, llvm_type(kind))), int64)


def _regrouped(vector: Vector, element: Any) -> Any:
    kind = vector_type(element, vector.type.lanes * size_of(vector) // size_of(element))
    return Value(kind, builder().bitcast(vector.ir, llvm_type(kind)))
