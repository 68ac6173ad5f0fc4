"""The variates that one word gives by inversion, and the further words of a rejection sampler."""

from __future__ import annotations

import math
from collections.abc import Callable

from numr.contract import DType, float32, uint32
from numr.scalar.approximation import series, unless
from numr.scalar.coefficients import LOG
from numr.scalar.floats import FORMATS, from_bits, to_bits
from numr.scalar.language import Value, Values, bits_of, constant, convert, fma, loop, select, sqrt
from numr.scalar.logarithm import log_of_sum
from numr.scalar.random import coefficients
from numr.scalar.random.ciphers import rotate

#: Every sampler accepts over three attempts in five, so this many all fail less than once in 10**50 draws.
_MOST_ATTEMPTS = 128
#: The first fractional bits of π and of e. Spare lanes hold zeros, from which a supply would never move.
_NOT_ZERO = 0x243F6A8885A308D3, 0xB7E151628AED2A6A
#: The normal quantile's central polynomial is fitted for `-log(1 - x²)` up to twice this.
_MIDDLE_DEPTH = 3.125


def fraction(word: Value, real: DType, digits: int) -> Value:
    """Return the word's leading bits as a number in [0, 1)."""
    leading = word >> (64 - digits)
    return convert(convert(leading, uint32) if digits < 32 else leading, real) * 2.0**-digits


def fine_fraction(word: Value, real: DType) -> Value:
    """Return `(word + 1/2) / 2**64` rounded. It keeps its digits near 0, and may be 1."""
    if real is float32:  # AVX2 converts words to float32 one lane at a time
        high, low = (convert(convert(half, uint32), real) for half in (word >> 32, word))
        return fma(high, 2.0**-32, fma(low, 2.0**-64, 2.0**-65))
    return fma(convert(word, real), 2.0**-64, 2.0**-65)


def both_tails(word: Value, real: DType) -> tuple[Value, Value]:
    """Return whether the word is in the upper half, and the share of all words that are further out."""
    upper = word >= 1 << 63
    return upper, fine_fraction(select(upper, ~word, word), real) * 2.0


def exponential(word: Value, real: DType) -> Value:
    """Return `-log(1 - u)`, which is never 0. Both tails use every bit of the word."""
    upper, outside = both_tails(word, real)
    tail = outside * 0.5
    rest = 1.0 - tail
    return -log_of_sum(select(upper, tail, rest), select(upper, 0.0, (1.0 - rest) - tail))


def normal(word: Value, real: DType) -> Value:
    """Invert the distribution function. That needs no table and no second word, and reaches 9.1."""
    upper, outside = both_tails(word, real)
    depth = _less_log(-_MIDDLE_DEPTH, outside * (2.0 - outside))

    def in_the_tail() -> Value:
        return series(sqrt(depth + _MIDDLE_DEPTH) - 4.5625, coefficients.TAIL[real])

    factor = unless(depth > _MIDDLE_DEPTH, in_the_tail, series(depth, coefficients.CENTRE[real]))
    return factor * select(upper, 1.0 - outside, outside - 1.0)


def _less_log(start: float, x: Value) -> Value:
    """Return `start - log x` for a positive normal `x`.

    Unlike `log` it has no special cases, and only a small absolute error. That saves a sixth of a draw.
    """
    form, least = FORMATS[x.dtype], bits_of(x.dtype, math.sqrt(0.5))
    bits, units = to_bits(x) + (bits_of(x.dtype, 1.0) - least), 2.0**form.fraction_bits
    octave = from_bits((bits >> form.fraction_bits) | bits_of(x.dtype, units)) - (units + form.bias)
    mantissa = from_bits((bits & (1 << form.fraction_bits) - 1) + least)
    s = (1.0 - mantissa) / (mantissa + 1.0)
    return fma(s, series(s * s, (2.0, *LOG[x.dtype])), fma(octave, -math.log(2), start))


def series_reach(x: Value) -> float:
    """Return the size under which six terms of a power series in `x` are enough."""
    return 2.0 ** -(FORMATS[x.dtype].precision // 5)


class Supply:
    """A draw's private words: Blackman and Vigna's xoroshiro128**, started from two words of the stream.

    However many attempts a draw makes, it takes just those two, so no draw depends on another.
    """

    def __init__(self, state: Values, real: DType) -> None:
        self.state = state
        #: The float type that the device computes in.
        self.real = real

    @classmethod
    def seeded(cls, first: Value, second: Value, real: DType) -> Supply:
        return cls((first ^ _NOT_ZERO[0], second ^ _NOT_ZERO[1]), real)

    def word(self) -> Value:
        first, second = self.state
        second = second ^ first
        self.state = rotate(first, 24) ^ second ^ (second << 16), rotate(second, 37)
        turned = rotate(first + (first << 2), 7)
        return turned + (turned << 3)

    def until_accepted(self, needed: Value, attempt: Callable[[Supply], Values], unneeded: Value) -> Value:
        """Return the first value for which `attempt` gives `(True, value)`, where one is `needed`."""

        def again(_needed: Value, _value: Value, *state: Value) -> Values:
            supply = Supply(state, self.real)
            accepted, value = attempt(supply)
            return ~accepted, value, *supply.state

        _, value, *state = loop(lambda left, *_: left, again, (needed, unneeded, *self.state), _MOST_ATTEMPTS)
        self.state = tuple(state)
        return value

    def exponential_if(self, needed: Value) -> Value:
        """Return an exponential variate where it is needed, and 0 elsewhere."""
        word = self.word()
        return unless(needed, lambda: exponential(word, self.real), constant(self.real, 0.0))


def scrambled(word: Value) -> Value:
    """Stafford's 13th mixer: a bijection in which each bit of the result depends on every bit."""
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)
