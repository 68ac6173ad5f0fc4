"""The element-wise functions of two coordinates from which the gradients of distances are summed.

Where one has a kink, as at two equal coordinates, its slope is zero.
"""

from __future__ import annotations

from functools import cache

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import FLAT
from numr.ops.gradients import slopes
from numr.ops.mapped import Elementwise, elementwise
from numr.ops.signatures import floating, predicate
from numr.scalar.exponential import power
from numr.scalar.floats import copysign
from numr.scalar.language import Value, constant, convert, select


def _sign(x: Value) -> Value:
    return select(abs(x) > 0.0, copysign(constant(x.dtype, 1.0), x), x)


@cache
def gap_power(whole: int | None, is_odd: bool) -> Elementwise:
    """Return `a, b, scale, p -> (|a - b| * scale) ** p`, with the sign of `a - b` if it `is_odd`.

    `whole` is `p`, if that is small enough to be taken by multiplying.
    """

    def function(a: Value, b: Value, scale: Value, p: Value) -> Value:
        gap = (a - b) * scale if whole != 0 else a - b
        if whole is None:
            size = select(gap == 0.0, 0.0, power(abs(gap), p))
            return size * _sign(gap) if is_odd else size
        if whole == 0:
            return _sign(gap) if is_odd else constant(a.dtype, 1.0)
        total = gap if is_odd else abs(gap)
        for _ in range(whole - 1):
            total *= abs(gap)
        return total

    def for_first(g: Array, a: Array, b: Array, c: Array, d: Array) -> Array:
        return g * (c * d) * apply(gap_power(whole and whole - 1, not is_odd), None, a, b, c, d - 1)

    derivative = slopes(
        for_first, lambda g, a, b, c, d: for_first(-g, a, b, c, d), lambda g, c, d, y: g * (d * y / c), "p"
    )
    return elementwise(function, floating, "cdist", derivative=FLAT if whole == 0 else derivative)


def _flat(function: object) -> Elementwise:
    return elementwise(function, floating, "cdist", derivative=FLAT)  # type: ignore[arg-type]


def _is_widest(a: Value, b: Value, weight: Value, widest: Value) -> Value:
    return (weight > 0.0) & ~(abs(a - b) < widest)


IS_WIDEST = elementwise(_is_widest, predicate, "cdist", derivative=FLAT)
SIGN_IF_WIDEST = _flat(
    lambda a, b, weight, widest: _sign(select(_is_widest(a, b, weight, widest), a - b, 0.0))
)
DIFFER = _flat(lambda a, b: convert(a != b, a.dtype))
EITHER = _flat(lambda a, b: convert((a != 0.0) | (b != 0.0), a.dtype))


def _size(a: Value, b: Value) -> Value:
    return select((a == 0.0) & (b == 0.0), 1.0, abs(a) + abs(b))


def _over_size(x: Array, a: Array, b: Array) -> Array:
    size = abs(a) + abs(b)
    return x / ops.where(size == 0, 1, size)


def _curvature(g: Array, a: Array, b: Array, y: Array) -> Array:
    return g * _over_size(-2 * y * ops.sign(a), a, b)


#: The slope of `RELATIVE_GAP` in `a`. Between coordinates of opposite signs the gap is always 1.
RELATIVE_SLOPE = elementwise(
    lambda a, b: _sign(a - b) * (1.0 + _sign(a) * _sign(b)) * (abs(b) / _size(a, b)) / _size(a, b),
    floating,
    "cdist",
    derivative=slopes(
        _curvature,
        lambda g, a, b, y: g * _over_size(y * (abs(a) - abs(b)) / ops.where(b == 0, 1, b), a, b),
    ),
)
RELATIVE_GAP = elementwise(
    lambda a, b: abs(a - b) / _size(a, b),
    floating,
    "cdist",
    derivative=slopes(
        lambda g, a, b: g * apply(RELATIVE_SLOPE, None, a, b),
        lambda g, a, b: g * apply(RELATIVE_SLOPE, None, b, a),
    ),
)
