"""A function of a matrix whose eigenvalues are close, from nothing but the function's values.

The Fourier transform of its values round a circle gives its Taylor coefficients at the centre. An analytic
function has no negative frequencies, so those show both whether it is one and how great the noise is.
Each coefficient is taken from the circle that gives it best, as Bornemann advises.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numr.ops as ops
from numr.core.array import Array
from numr.core.errors import raise_if_late

_EPSILON = 2.0**-52
_POINTS, _TERMS = 256, 128
#: A function is analytic in a circle if its negative frequencies are below this share of the greatest.
_MOST_NOISE = 1e-11
#: The search for a first circle shrinks it by this factor, at most so often.
_SHRINKING, _MOST_SHRINKINGS = 16, 80
#: Circles double at most so often, and then close in on a singularity by these factors.
_MOST_DOUBLINGS, _LAST_STEPS = 200, (2**0.5, 2**0.25)


class _Circle(NamedTuple):
    radius: float
    #: Each Taylor coefficient times that power of the radius, and the error in any of them.
    terms: list[complex]
    noise: float

    def log_of_error(self, degree: int) -> float:
        return math.log(self.noise) - degree * math.log(self.radius)

    def agrees_with(self, inner: _Circle) -> bool:
        ratio, slack = inner.radius / self.radius, 16 * (self.noise + inner.noise)
        pairs = enumerate(zip(self.terms, inner.terms, strict=True))
        return all(abs(own * ratio**degree - other) <= slack for degree, (own, other) in pairs)


def by_taylor_series(t: Array, values: Array, function: Callable[[Array], Array]) -> tuple[Array, float]:
    """Return f(T) for a complex128 triangle with f of its diagonal, and the likely error of an element.

    That is infinite if `function` is not analytic in a circle round the eigenvalues.
    """
    identity = ops.eye(len(t), dtype=t.dtype)
    centre = complex(ops.mean(t.diagonal()))
    shifted = t - centre * identity
    circles = _circles(function, centre, float(ops.max(abs(shifted.diagonal()))), _norm(shifted))
    if not circles:
        return identity, math.inf
    best = [min(circles, key=lambda circle: circle.log_of_error(degree)) for degree in range(_TERMS)]
    total, doubt = _sum_series(shifted, identity, best)
    if doubt < math.inf and not ops.any(total != 0) and not ops.any(values != 0):
        return total, 0.0  # no term stands out from the noise, and a zero has no relative error
    doubt += float(ops.max(abs(total.diagonal() - values)))
    return ops.where(identity == 0, total, values), doubt if doubt >= 0 else math.inf


def _norm(a: Array) -> float:
    return float(ops.max(ops.sum(abs(a), axis=1)))


@cache
def _fourier_tables() -> tuple[Array, Array]:
    """Return the points of the unit circle, and the matrix that takes values there to frequencies."""
    steps = ops.arange(_POINTS)
    # Quarter turns are exact. In a wide angle the rounding of π would leak into the next frequencies.
    quarter = ops.exp((steps[: _POINTS // 4] - _POINTS // 8) * (2j * math.pi / _POINTS))
    points = ops.roll(ops.concatenate([quarter * turn for turn in (1, 1j, -1, -1j)]), -_POINTS // 8)
    return points, ops.take(points, -steps[:, None] * steps % _POINTS) / _POINTS


def _sample(function: Callable[[Array], Array], centre: complex, radius: float) -> _Circle | None:
    points, transform = _fourier_tables()
    try:
        samples = function(centre + radius * points)
    except (ArithmeticError, TypeError, ValueError):
        raise_if_late()
        return None
    spectrum = transform @ samples
    sizes = abs(spectrum)
    greatest, noise = float(ops.max(sizes)), float(ops.max(sizes[-_POINTS // 4 :]))
    # Points are rounded to the centre's precision, which moves the values by their slope times that.
    if not noise <= _MOST_NOISE * greatest + _EPSILON * abs(centre) / radius * float(sizes[1]) < math.inf:
        return None
    return _Circle(radius, spectrum[:_TERMS].tolist(), max(noise, _EPSILON / 4 * greatest, math.ulp(0)))


def _circles(
    function: Callable[[Array], Array], centre: complex, spread: float, size: float
) -> list[_Circle]:
    """Grow outwards, and never past a circle that fails: a wider one might hide the same singularity."""
    least = max(1.125 * spread, 16 * _EPSILON * abs(centre), 1e-300)
    radius, circles = max(least, min(size, 1) / _SHRINKING), []
    for _ in range(_MOST_SHRINKINGS):
        # One circle cannot tell an analytic function from one that also depends on the radius.
        first = _sample(function, centre, radius)
        inner = first and _sample(function, centre, 0.75 * radius)
        if first and inner and first.agrees_with(inner):
            circles.append(first)
        if circles or radius == least:
            break
        radius = max(least, radius / _SHRINKING)

    def grows(factor: float) -> bool:
        wider = _sample(function, centre, factor * circles[-1].radius)
        if wider is None or not wider.agrees_with(circles[-1]):
            return False
        circles.append(wider)
        return True

    for _ in range(_MOST_DOUBLINGS if circles else 0):
        if circles[-1].radius >= 4 * size:
            break
        if not grows(2):
            for factor in _LAST_STEPS:
                grows(factor)
            break
    return circles


def _sum_series(m: Array, identity: Array, circles: list[_Circle]) -> tuple[Array, float]:
    """Return the series in `m`, and its error. Powers are kept at norm 1, so that none overflows."""
    total, doubt, largest = identity * 0, 0.0, 0.0
    power, log_of_norm = identity, 0.0
    # The logarithms of bounds on the coefficients.
    bounds = [x.log_of_error(k) + math.log1p(abs(x.terms[k]) / x.noise) for k, x in enumerate(circles)]
    for degree, circle in enumerate(circles):
        weight, term = _exp(log_of_norm - degree * math.log(circle.radius)), circle.terms[degree]
        if abs(term) > 2 * circle.noise:
            total, largest = total + power * (term * weight), max(largest, abs(term) * weight)
        doubt += circle.noise * weight
        power = power @ m
        norm = _norm(power)
        if norm == 0:
            return total, doubt
        power, log_of_norm = power / norm, log_of_norm + math.log(norm)
        growth = log_of_norm / (degree + 1)
        ahead = _exp(max(bounds[k] + k * growth for k in range(min(degree + 1, _TERMS - 8), _TERMS)))
        if not ahead > max(_EPSILON * largest, doubt) / 16:
            return total, doubt + ahead
    return total, doubt + _TERMS * ahead


def _exp(x: float) -> float:
    return math.inf if x > 709 else math.exp(x)
