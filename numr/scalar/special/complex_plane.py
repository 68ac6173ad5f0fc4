"""The error and gamma functions of complex arguments. Errors are small beside the result's modulus."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import wraps

from numr.scalar import complexes, exponential
from numr.scalar.approximation import like
from numr.scalar.complexes import divide, multiply
from numr.scalar.elements import Complex, Number
from numr.scalar.floats import FORMATS, at_least, at_most, copysign, is_finite, is_infinite, is_nan
from numr.scalar.language import Value, Values, branch, floor, fma, loop, select
from numr.scalar.special import error, pairs
from numr.scalar.special import gamma as real_gamma
from numr.scalar.special.error_coefficients import ERF_TAYLOR, WEIDEMAN
from numr.scalar.special.gamma_coefficients import PI, STIRLING, STIRLING_SERIES
from numr.scalar.special.pairs import Pair, choose, exact_product, exact_sum, exactly, tabled
from numr.scalar.trigonometric import atan2, sin_and_cos, take_out_whole

#: The length that maps the right half-plane to the disc in Weideman's series.
_WEIDEMAN_SCALE = 5.5
#: Stirling's series is used from this modulus up.
_STIRLING_REACH = 8
#: The phase of Γ loses a bit each time that the modulus doubles. Beyond this, too few are left.
_GAMMA_REACH = 1024.0


def for_both(
    real: Callable[[Value], Value], other: Callable[[Complex], Complex]
) -> Callable[[Number], Number]:
    """Return one function, with the name of the first, for real and for complex arguments."""
    return wraps(real)(lambda z: other(z) if isinstance(z, Complex) else real(z))


def erf(z: Complex) -> Complex:
    tail = _times_gaussian(_right_erfcx(_mirrored(z, z.real < 0.0)), z, -1.0)
    far = _mirrored(Complex(1.0 - tail.real, -tail.imag), z.real < 0.0)
    near = multiply(z, _polynomial(multiply(z, z), ERF_TAYLOR[z.real.dtype]))
    found = _pick(fma(z.real, z.real, z.imag * z.imag) < 1.0, near, far)
    on_axis = Complex(z.real, select(abs(z.imag) == math.inf, z.imag, found.imag))
    return _or_real(error.erf, z, _pick(z.real == 0.0, on_axis, found))


def erfc(z: Complex) -> Complex:
    tail = _times_gaussian(_right_erfcx(_mirrored(z, z.real < 0.0)), z, -1.0)
    found = _pick(z.real < 0.0, Complex(2.0 - tail.real, -tail.imag), tail)
    on_axis = Complex(like(z.real, 1.0), select(abs(z.imag) == math.inf, -z.imag, found.imag))
    return _or_real(error.erfc, z, _pick(z.real == 0.0, on_axis, found))


def erfcx(z: Complex) -> Complex:
    right = _right_erfcx(_mirrored(z, z.real < 0.0))

    def reflected() -> Complex:
        growth = _times_gaussian(_constant(z, 2.0), z, 1.0)
        return Complex(growth.real - right.real, growth.imag - right.imag)

    return _or_real(error.erfcx, z, _unless(z.real < 0.0, reflected, right))


def gamma(z: Complex) -> Complex:
    """Take Stirling's formula for `Γ(1 + w)`, where `w = ±z` is in the right half-plane."""
    is_left = z.real < 0.0
    w = _mirrored(z, is_left)
    steps, product = _climb(w, _constant(z, 1.0), multiply)
    size, phase = _log_gamma(exact_sum(w.real, steps), w.imag)
    sine, _ = _damped_sine_and_cosine(z)
    factor = divide(_pick(is_left, product, _constant(z, 1.0)), _pick(is_left, sine, multiply(product, z)))
    size = choose(is_left, -size - tabled(PI, z.real) * abs(z.imag), size)
    found = times_exp(factor, size, choose(is_left, -phase, phase))
    is_in_range = is_finite(found.real) & is_finite(found.imag) & ((found.real != 0.0) | (found.imag != 0.0))
    is_lost = (at_least(abs(z.real), abs(z.imag)) > _GAMMA_REACH) & is_in_range
    is_lost |= at_most(abs(z.real), abs(z.imag)) > 2.0 ** FORMATS[z.real.dtype].precision
    found = _pick(is_lost, _constant(z, math.nan, math.nan), found)
    found = _pick(is_finite(z.real) & (abs(z.imag) == math.inf), _constant(z, 0.0), found)
    return _or_real(real_gamma.gamma, z, found, poles=True)


def digamma(z: Complex) -> Complex:
    is_left, one = z.real < 0.0, _constant(z, 1.0)
    w = _mirrored(z, is_left)

    def add_reciprocal(total: Complex, term: Complex) -> Complex:
        inverse = 1.0 / fma(term.real, term.real, term.imag * term.imag)
        return Complex(fma(term.real, inverse, total.real), fma(-term.imag, inverse, total.imag))

    steps, reciprocals = _climb(w, _constant(z, 0.0), add_reciprocal)
    far = Complex(w.real + steps, w.imag)
    inverse, logarithm = divide(one, far), complexes.log(far)
    slopes = [(2 * k + 1) * c for k, c in enumerate(STIRLING_SERIES[z.real.dtype])]
    series = multiply(inverse, _polynomial(multiply(inverse, inverse), slopes))
    deficit = multiply(inverse, Complex(series.real + 0.5, series.imag))
    sine, cosine = _damped_sine_and_cosine(z)
    pole = divide(_pick(is_left, cosine, one), _pick(is_left, sine, z))
    found = Complex(
        logarithm.real - deficit.real - reciprocals.real - pole.real,
        logarithm.imag - deficit.imag - reciprocals.imag - pole.imag,
    )
    return _or_real(real_gamma.digamma, z, found, poles=True)


def times_exp(factor: Complex, size: Pair, phase: Pair) -> Complex:
    """Return `factor exp(size + i phase)`. The phase is of no account where the modulus is zero."""
    vanishes = size.high < -2.0 * FORMATS[size.high.dtype].bias
    for angle in (phase.high, phase.low):
        sine, cosine = sin_and_cos(select(vanishes, 0.0, angle))
        factor = multiply(factor, Complex(cosine, sine))
    mantissa, k = pairs.exp_parts(size)
    return Complex(pairs.scaled(factor.real * mantissa.high, k), pairs.scaled(factor.imag * mantissa.high, k))


def _right_erfcx(z: Complex) -> Complex:
    """Weideman's rational series, which holds in the whole right half-plane."""
    inverse = divide(_constant(z, 1.0), Complex(z.real + _WEIDEMAN_SCALE, z.imag))
    in_disc = Complex(fma(inverse.real, 2 * _WEIDEMAN_SCALE, -1.0), inverse.imag * (2 * _WEIDEMAN_SCALE))
    series = multiply(inverse, _polynomial(in_disc, WEIDEMAN[z.real.dtype]))
    found = multiply(inverse, Complex(series.real + 1 / math.sqrt(math.pi), series.imag))
    return _pick(is_infinite(z.real) | is_infinite(z.imag), _constant(z, 0.0), found)


def _times_gaussian(factor: Complex, z: Complex, sign: float) -> Complex:
    """Return `factor exp(sign z²)`."""
    size = exact_sum(z.real, z.imag) * exact_sum(z.real, -z.imag)
    return times_exp(factor, size.times_octave(sign), exact_product(z.real, z.imag).times_octave(2 * sign))


def _climb(w: Complex, start: Complex, join: Callable[[Complex, Complex], Complex]) -> tuple[Value, Complex]:
    """Join `w + 1`, `w + 2` and so on to `start`, up to the first `w + k` that Stirling's series takes."""

    def is_near(k: Value, *_: Value) -> Value:
        return fma(w.real + k, w.real + k, w.imag * w.imag) < float(_STIRLING_REACH**2)

    def advance(k: Value, real: Value, imag: Value) -> Values:
        joined = join(Complex(real, imag), Complex(w.real + k, w.imag))
        return k + 1.0, joined.real, joined.imag

    steps, real, imag = loop(is_near, advance, (like(w.real, 1.0), start.real, start.imag), _STIRLING_REACH)
    return steps, Complex(real, imag)


def _log_gamma(x: Pair, y: Value) -> tuple[Pair, Pair]:
    """Return the two parts of `log Γ(x + iy)` by Stirling's series."""
    huge = 2.0 ** (FORMATS[y.dtype].bias // 2 - 2)
    x, y = choose(x.high > huge, exactly(like(y, huge)), x), at_least(at_most(y, huge), -huge)
    radial = pairs.log(x * x + exact_product(y, y)).times_octave(0.5) - 1.0
    # The angle from the nearer axis is the smaller, and so is its rounding error.
    is_steep = abs(y) > x.high
    turn = atan2(select(is_steep, -x.high, abs(y)), select(is_steep, abs(y), x.high))
    angle = (tabled(PI, y).times_octave(select(is_steep, 0.5, like(y, 0.0))) + turn).times_octave(
        copysign(like(y, 1.0), y)
    )
    inverse = divide(Complex(like(y, 1.0), like(y, 0.0)), Complex(x.high, y))
    excess = multiply(inverse, _polynomial(multiply(inverse, inverse), STIRLING_SERIES[y.dtype]))
    size = radial * (x - 0.5) - angle * y + (tabled(STIRLING, y) + excess.real)
    return size, radial * y + angle * (x - 0.5) + excess.imag


def _damped_sine_and_cosine(z: Complex) -> tuple[Complex, Complex]:
    """Return `sin(πz) / π` and `cos(πz)`, each times `exp(-π |Im z|)`."""
    r, odd = take_out_whole(z.real)
    sine, cosine = (select(odd, -x, x) for x in sin_and_cos(r * math.pi))
    half_fall = exponential.expm1(abs(z.imag) * (-2 * math.pi)) * 0.5
    cosh, sinh = half_fall + 1.0, copysign(half_fall, z.imag)
    return Complex(sine * cosh / math.pi, cosine * sinh / math.pi), Complex(cosine * cosh, -sine * sinh)


def _polynomial(z: Complex, coefficients: Sequence[float]) -> Complex:
    real, imag = like(z.real, coefficients[-1]), like(z.real, 0.0)
    for coefficient in reversed(coefficients[:-1]):
        real, imag = fma(real, z.real, fma(-imag, z.imag, coefficient)), fma(real, z.imag, imag * z.real)
    return Complex(real, imag)


def _or_real(function: Callable[[Value], Value], z: Complex, found: Complex, poles: bool = False) -> Complex:
    """Return `found`, but on the real axis the real function, which has the limits and exact values."""

    def on_axis() -> Complex:
        value = function(z.real)
        if poles:
            value = select((z.real <= 0.0) & (floor(z.real) == z.real), math.nan, value)
        return Complex(value, select(is_nan(value), value, z.imag))

    return _unless(z.imag == 0.0, on_axis, found)


def _unless(rare: Value, exception: Callable[[], Complex], ordinary: Complex) -> Complex:
    def parts() -> Values:
        found = exception()
        return found.real, found.imag

    return Complex(*branch(rare, parts, (ordinary.real, ordinary.imag)))


def _pick(condition: Value, chosen: Complex, otherwise: Complex) -> Complex:
    return Complex(
        select(condition, chosen.real, otherwise.real), select(condition, chosen.imag, otherwise.imag)
    )


def _mirrored(z: Complex, condition: Value) -> Complex:
    return _pick(condition, Complex(-z.real, -z.imag), z)


def _constant(z: Complex, real: float, imag: float = 0.0) -> Complex:
    return Complex(like(z.real, real), like(z.real, imag))
