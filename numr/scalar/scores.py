"""The exponential as networks need it: of numbers that are not positive, and without a branch."""

from __future__ import annotations

from numr.contract import float32
from numr.scalar.exponential import take_out_ln2
from numr.scalar.floats import at_most
from numr.scalar.language import Value, fma, select


def decay(x: Value) -> Value:
    """Return exp(-x) for `x >= 0`, or 0 a little before it turns subnormal, which is many times slower."""
    limit = 83.0 if x.dtype is float32 else 703.0
    reduced = take_out_ln2(-at_most(x, limit))
    return select(x > limit, 0.0, fma(reduced.octave, reduced.growth(), reduced.octave))
