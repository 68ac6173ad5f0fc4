"""The remainder by π/2 of an angle so large that it takes hundreds of digits of π."""

from __future__ import annotations

from numr.contract import DType, bool_, float32, float64
from numr.scalar import coefficients
from numr.scalar.approximation import like, ordered_sum
from numr.scalar.floats import FORMATS, at_least, low_bits, power_of_two, split_exponent, two_product, two_sum
from numr.scalar.language import Value, Values, constant, floor, fma, lookup, loop, rint

#: The width and number of the pieces of 2/π that an angle is multiplied by. They cover the
#: mantissa, the worst cancellation of any float (30 and 61 bits), and the precision of the result.
#: They are a little narrower than a float, so that two floats hold a cancelling sum exactly.
_PIECES = {float32: (20, 6), float64: (48, 5)}


def reduce_huge(x: Value) -> Values:
    """Return bits that end in the quadrant of `x > 0`, and the remainder as an unevaluated sum.

    This is Payne and Hanek's method: the pieces of 2/π that would add only whole turns are skipped.
    It is a loop because that compiles sooner.
    """
    (width, count), table = _PIECES[x.dtype], _two_over_pi(x.dtype)

    def add_piece(index: Value, factor: Value, quadrant: Value, high: Value, low: Value) -> Values:
        for quarters in two_product(factor, lookup(x.dtype, table, low_bits(index) & 0xFF)):
            high, lost = two_sum(high, fma(rint(quarters * 0.25), -4.0, quarters))
            low = low + lost
        whole = rint(high)
        return index + 1.0, factor * 2.0**-width, quadrant + whole, *two_sum(high - whole, low)

    last_bit = split_exponent(x)[1] - FORMATS[x.dtype].fraction_bits
    first = at_least(floor((last_bit - 1.5) * (1 / width)), 0.0)
    zero = like(x, 0.0)
    start = first, x * power_of_two((first + 1.0) * -width), zero, zero, zero
    quadrant, high, low = loop(lambda *_: constant(bool_, True), add_piece, start, count)[2:]

    half_pi, half_pi_low, _ = coefficients.HALF_PI[x.dtype]
    r, lost = two_product(high, half_pi)
    return low_bits(quadrant), *ordered_sum(r, fma(high, half_pi_low, fma(low, half_pi, lost)))


def _two_over_pi(dtype: DType) -> list[float]:
    """Return the digits of 2/π, a piece to each whole float."""
    width, count = _PIECES[dtype]
    ends = (width * (at + 1) for at in range(FORMATS[dtype].bias // width + count))
    return [
        float((coefficients.TWO_OVER_PI >> (coefficients.TWO_OVER_PI_BITS - end)) % (1 << width))
        for end in ends
    ]
