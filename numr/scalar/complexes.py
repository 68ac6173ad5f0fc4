"""Complex functions. Operands are scaled by powers of two, so a result that fits does not overflow."""

from __future__ import annotations

import math

from numr.contract import int32
from numr.scalar import coefficients, exponential, language
from numr.scalar.approximation import like
from numr.scalar.elements import Complex
from numr.scalar.floats import (
    FORMATS,
    at_least,
    copysign,
    is_finite,
    is_infinite,
    power_of_two,
    two_product,
    two_sum,
)
from numr.scalar.hyperbolic import sinh_and_cosh
from numr.scalar.language import Value, Values, branch, constant, convert, floor, fma, loop, select
from numr.scalar.logarithm import NATURAL, Base, log_of_sum
from numr.scalar.roots import hypot
from numr.scalar.trigonometric import atan2, sin_and_cos, take_out_whole

#: Whole powers under this are taken by multiplying, as in NumPy, so that `1j ** 2` is exactly -1.
_MOST_FACTORS = 100


def multiply(a: Complex, b: Complex) -> Complex:
    # No fma: it would leave a rounding error as the imaginary part of `z * conj(z)`.
    return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def divide(a: Complex, b: Complex) -> Complex:
    """Smith's method, which divides through by the larger part of `b` rather than squaring it."""
    form = FORMATS[a.real.dtype]
    limits = 2.0 ** (form.precision - form.bias), 2.0 ** (form.bias - 1)
    top, top_exponent = _rescaled(a, limits, up=2 * form.precision, down=2)
    bottom, bottom_exponent = _rescaled(b, limits, up=2 * form.precision, down=2)
    # Multiplying both by -i swaps the parts of the divisor.
    steep = abs(bottom.imag) > abs(bottom.real)
    top, bottom = (_select(steep, Complex(z.imag, -z.real), z) for z in (top, bottom))
    slope = bottom.imag / bottom.real
    divisor = fma(bottom.imag, slope, bottom.real)
    factor = power_of_two(top_exponent - bottom_exponent)
    ordinary = Complex(
        (top.real + top.imag * slope) / divisor * factor, (top.imag - top.real * slope) / divisor * factor
    )
    return _select(_is_zero(b), Complex(a.real / 0.0, a.imag / 0.0), ordinary)


def absolute(z: Complex) -> Value:
    return hypot(z.real, z.imag)


def sqrt(z: Complex) -> Complex:
    """Take the larger part of the root from `sqrt((|z| + |x|) / 2)`, which cannot cancel."""
    scaled, exponent = _safe_to_square(z)
    larger = language.sqrt((_length(scaled) + abs(scaled.real)) * 0.5) * power_of_two(exponent * 0.5)
    larger = select(_is_infinite(z), math.inf, larger)
    smaller = select(_is_zero(z), 0.0, select(is_infinite(z.imag), math.inf, abs(z.imag) / (larger + larger)))
    left = z.real < 0.0
    return Complex(select(left, smaller, larger), copysign(select(left, larger, smaller), z.imag))


def rsqrt(z: Complex) -> Complex:
    """Return `conj(root) / |root|²`, dividing twice because `|z|` itself may overflow."""
    root = sqrt(z)
    length = absolute(root)
    ordinary = Complex(root.real / length / length, -root.imag / length / length)
    signed_zero = copysign(like(length, 0.0), -z.imag)
    limit = Complex(select(_is_zero(z), math.inf, like(length, 0.0)), signed_zero)
    return _select(_is_zero(z) | _is_infinite(z), limit, ordinary)


def exp(z: Complex) -> Complex:
    return _from_polar(z, *exponential.exp_as_product(z.real), *sin_and_cos(z.imag))


def exp2(z: Complex) -> Complex:
    """What rounding `y ln 2` lost is put back as a small turn, for as long as it is small."""
    ln2, ln2_low = coefficients.LN2[z.real.dtype]
    angle, lost = two_product(z.imag, ln2)
    lost = fma(z.imag, ln2_low, lost)
    sine, cosine = sin_and_cos(angle)
    small = (lost != 0.0) & (abs(lost) < 2.0 ** -(FORMATS[lost.dtype].precision // 2))
    sine, cosine = (
        select(small, fma(lost, cosine, sine), sine),
        select(small, fma(-lost, sine, cosine), cosine),
    )
    return _from_polar(z, *exponential.exp2_as_product(z.real), sine, cosine)


def expm1(z: Complex) -> Complex:
    """Near the imaginary axis, the real part is `expm1(x) cos y - (1 - cos y)`."""
    sine, cosine = sin_and_cos(z.imag)
    whole = _from_polar(z, *exponential.exp_as_product(z.real), sine, cosine)
    versine = select(cosine > 0.0, sine * sine / (cosine + 1.0), 1.0 - cosine)
    near = fma(exponential.expm1(z.real), cosine, -versine)
    return Complex(select(abs(z.real) < 1.0, near, whole.real - 1.0), whole.imag)


def log(z: Complex, base: Base = NATURAL) -> Complex:
    angle = atan2(z.imag, z.real)
    return Complex(
        _log_of_length(z, None, base), angle if base.of_e is None else angle * base.of_e[angle.dtype][0]
    )


def log1p(z: Complex) -> Complex:
    real, lost = two_sum(z.real, like(z.real, 1.0))
    return Complex(_log_of_length(Complex(real, z.imag), lost, NATURAL), atan2(z.imag, real))


def sin(z: Complex) -> Complex:
    sine, cosine = sin_and_cos(z.real)
    sinh, cosh, factor = sinh_and_cosh(z.imag)
    imag = select((z.imag == 0.0) & ~is_finite(z.real), z.imag, cosine * sinh * factor * factor)
    return Complex(_times(sine, cosh, factor), select(_unbounded(z), math.inf, imag))


def cos(z: Complex) -> Complex:
    sine, cosine = sin_and_cos(z.real)
    sinh, cosh, factor = sinh_and_cosh(z.imag)
    imag = select((z.imag == 0.0) & ~is_finite(z.real), z.imag, sine * sinh * factor * factor)
    imag = select(z.real == 0.0, z.real * copysign(like(sine, 1.0), z.imag), imag)
    return Complex(select(_unbounded(z), math.inf, cosine * cosh * factor * factor), -imag)


def tan(z: Complex) -> Complex:
    return swap(tanh(swap(z)))


def sinh(z: Complex) -> Complex:
    return swap(sin(swap(z)))


def cosh(z: Complex) -> Complex:
    return cos(Complex(-z.imag, z.real))


def tanh(z: Complex) -> Complex:
    """Return `(sinh x cosh x + i sin y cos y) / (sinh² x + cos² y)`, in which nothing cancels."""
    sine, cosine = sin_and_cos(z.imag)
    sinh, cosh, factor = sinh_and_cosh(z.real)
    far = abs(z.real) > FORMATS[sine.dtype].precision / 2  # so that tanh x rounds to ±1
    divisor = select(far, cosh * factor * factor, fma(sinh, sinh, cosine * cosine))
    real = select(far, copysign(like(sine, 1.0), z.real), sinh * cosh / divisor)
    imag = sine * cosine / divisor / select(far, divisor, 1.0)
    vanishes = (z.imag == 0.0) | (is_infinite(z.real) & ~is_finite(z.imag))
    return Complex(
        select(z.real == 0.0, z.real, real), select(vanishes, copysign(like(sine, 0.0), z.imag), imag)
    )


def sinc(z: Complex) -> Complex:
    r, odd = take_out_whole(z.real)
    sine = sin(Complex(r * math.pi, z.imag * math.pi))
    ratio = divide(_select(odd, Complex(-sine.real, -sine.imag), sine), z)
    # Below this, the square of z is lost beside 1, and πz may be subnormal.
    tiny = abs(z.real) + abs(z.imag) < 2.0 ** -FORMATS[r.dtype].precision
    near_zero = Complex(like(r, 1.0), z.real * z.imag * (-(math.pi**2) / 3))
    return _select(tiny, near_zero, Complex(ratio.real / math.pi, ratio.imag / math.pi))


def swap(z: Complex) -> Complex:
    """Return `i conj(z)`. Done before and after, it turns an odd circular function into its hyperbolic."""
    return Complex(z.imag, z.real)


def power(z: Complex, w: Complex) -> Complex:
    few_factors = (w.imag == 0.0) & (floor(w.real) == w.real) & (abs(w.real) < _MOST_FACTORS)
    product = _whole_power(z, convert(select(few_factors, abs(w.real), 0.0), int32))
    product = _select(w.real < 0.0, divide(_real(z, 1.0), product), product)

    def by_logarithm() -> Values:
        general = exp(multiply(w, log(z)))
        return general.real, general.imag

    result = Complex(*branch(~few_factors, by_logarithm, (product.real, product.imag)))
    of_zero = select(w.real > 0.0, 0.0, constant(w.real.dtype, math.nan))
    return _select(_is_zero(z) & ~_is_zero(w), Complex(of_zero, of_zero), result)


def _from_polar(z: Complex, size: Value, factor: Value, sine: Value, cosine: Value) -> Complex:
    """Return an exponential of `z`, whose modulus is `size * factor²`."""
    # An infinite real part decides the size, even where the angle is undefined.
    size_only = is_infinite(z.real) & ~is_finite(z.imag)
    real = select(size_only, size, cosine * size * factor * factor)
    return Complex(real, select(size_only & (z.real < 0.0), 0.0, _times(sine, size, factor)))


def _log_of_length(z: Complex, real_low: Value | None, base: Base) -> Value:
    """Halve the logarithm of `|z + real_low|²`, held in twice the precision because it cancels near 1."""
    scaled, exponent = _safe_to_square(z)
    real_square, low = two_product(scaled.real, scaled.real)
    imag_square, imag_low = two_product(scaled.imag, scaled.imag)
    if real_low is not None:
        low = select(exponent == 0.0, fma(real_low, fma(z.real, 2.0, real_low), low), low)
    square, lost = two_sum(real_square, imag_square)
    square, low = two_sum(square, lost + (low + imag_low))
    return select(_is_infinite(z), math.inf, log_of_sum(square, low, base, exponent + exponent) * 0.5)


def _whole_power(z: Complex, count: Value) -> Complex:
    def use_one_bit(count: Value, *parts: Value) -> Values:
        product, square = Complex(*parts[:2]), Complex(*parts[2:])
        product = _select((count & 1) == 1, multiply(product, square), product)
        square = multiply(square, square)
        return count >> 1, product.real, product.imag, square.real, square.imag

    first, square = _select((count & 1) == 1, z, _real(z, 1.0)), multiply(z, z)
    start = count >> 1, first.real, first.imag, square.real, square.imag
    return Complex(*loop(lambda count, *_: count != 0, use_one_bit, start, _MOST_FACTORS.bit_length())[1:3])


def _rescaled(z: Complex, limits: tuple[float, float], up: int, down: int) -> tuple[Complex, Value]:
    """Return `z / 2**k` and `k`, which is `-up` for a `z` below the limits and `down` above them."""
    size = at_least(abs(z.real), abs(z.imag))
    exponent = select(size < limits[0], -up, select(size > limits[1], down, constant(size.dtype, 0.0)))
    factor = power_of_two(-exponent)
    return Complex(z.real * factor, z.imag * factor), exponent


def _safe_to_square(z: Complex) -> tuple[Complex, Value]:
    """Rescale by an even power of two, so that the larger part's square has all its bits."""
    range_ = FORMATS[z.real.dtype].bias + 1
    limit = 2.0 ** (3 * range_ // 8)
    return _rescaled(z, (1 / limit, limit), up=3 * range_ // 4, down=3 * range_ // 4)


def _length(z: Complex) -> Value:
    return language.sqrt(fma(z.real, z.real, z.imag * z.imag))


def _times(sine: Value, size: Value, factor: Value) -> Value:
    """Multiply in order. A sine is zero only for a zero angle, and then even infinity leaves it so."""
    return select(sine == 0.0, sine, sine * size * factor * factor)


def _unbounded(z: Complex) -> Value:
    """Return whether sin z and cos z are infinite in no particular direction."""
    return is_infinite(z.imag) & ~is_finite(z.real)


def _real(like: Complex, number: float) -> Complex:
    return Complex(constant(like.real.dtype, number), constant(like.real.dtype, 0.0))


def _select(condition: Value, a: Complex, b: Complex) -> Complex:
    return Complex(select(condition, a.real, b.real), select(condition, a.imag, b.imag))


def _is_zero(z: Complex) -> Value:
    return (z.real == 0.0) & (z.imag == 0.0)


def _is_infinite(z: Complex) -> Value:
    return is_infinite(z.real) | is_infinite(z.imag)
