"""Evenly spaced numbers, as functions of their position."""

from __future__ import annotations

from numr.contract import float32
from numr.scalar.elements import Complex, Number, from_parts, parts_of
from numr.scalar.floats import is_infinite
from numr.scalar.language import Value, constant, select


def stepped(position: Value, first: Value, second: Value) -> Value:
    """Return a term of the arithmetic sequence that begins with `first` and `second`."""
    term = position * (second - first) + first
    return select(position == 1, second, term) if term.dtype.kind == "f" else term


def spacing(start: Number, stop: Number, intervals: Value) -> tuple[Number, Number, Number]:
    """Return `step, first, scale`, such that `(i * step + first) * scale` runs from `start` to `stop`.

    The scale is a power of two: 1, unless the span would overflow or the step would underflow to zero.
    Each part of a complex number has its own.
    """
    parts = [_real_spacing(*ends, intervals) for ends in zip(parts_of(start), parts_of(stop), strict=True)]
    step, first, scale = (x[0] if len(x) == 1 else Complex(*x) for x in zip(*parts, strict=True))
    return step, first, scale


def _real_spacing(start: Value, stop: Value, intervals: Value) -> tuple[Value, Value, Value]:
    span, tiny = stop - start, 2.0 ** (-60 if start.dtype is float32 else -120)
    vanishes = (span / intervals == 0) & (span != 0)
    scale = select(is_infinite(span), 4.0, select(vanishes, tiny, constant(start.dtype, 1.0)))
    first = start / scale
    return (stop / scale - first) / intervals, first, scale


def spaced(position: Value, step: Number, first: Number, scale: Number, stop: Number, last: Value) -> Number:
    """Return a number that `spacing` describes; or exactly `stop`, at the position `last`."""
    parts = zip(*map(parts_of, (step, first, scale, stop)), strict=True)
    terms = [select(position == last, end, (position * d + origin) * unit) for d, origin, unit, end in parts]
    number = from_parts(step.dtype, terms)
    assert isinstance(number, Value | Complex)
    return number
