"""Conversions between the narrow floats and the machine's, by integer operations."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.contract import DType, bfloat16, float8_e4m3fn, float8_e5m2, float16, float32, int32, uint32
from numr.scalar.elements import Narrow
from numr.scalar.expression import machine_parts
from numr.scalar.floats import FORMATS, at_most, from_bits, is_nan, sign_bit, to_bits
from numr.scalar.language import Value, bitcast, bits_of, convert, named, select


class NarrowFormat(NamedTuple):
    fraction_bits: int
    bias: int
    #: The code that overflow gives: infinity, or the greatest number where there is none.
    overflow: int
    nan: int
    has_infinity: bool = True


NARROW_FORMATS = {
    float8_e4m3fn: NarrowFormat(3, 7, 0x7E, 0x7F, has_infinity=False),
    float8_e5m2: NarrowFormat(2, 15, 0x7C, 0x7E),
    bfloat16: NarrowFormat(7, 127, 0x7F80, 0x7FC0),
    float16: NarrowFormat(10, 15, 0x7C00, 0x7E00),
}


def widen(x: Narrow) -> Value:
    """Return the same number as a float32."""
    return named(f"{x.dtype}_to_float32", lambda bits: _widen(convert(bits, uint32), x.dtype), x.bits)


def round_to_narrow(x: Value, dtype: DType) -> Narrow:
    """Round a float32 or float64 once, to nearest even."""
    return Narrow(dtype, named(f"{x.dtype}_to_{dtype}", lambda number: _round(number, dtype), x))


def _widen(bits: Value, dtype: DType) -> Value:
    narrow, wide = NARROW_FORMATS[dtype], FORMATS[float32]
    if dtype is bfloat16:
        return from_bits(bits << 16)
    sign = (bits << (32 - dtype.bits)) & wide.sign_bit
    code = bitcast(bits & ((1 << (dtype.bits - 1)) - 1), int32)
    aligned = code << (wide.fraction_bits - narrow.fraction_bits)
    normal = aligned + ((wide.bias - narrow.bias) << wide.fraction_bits)
    special = code >= (narrow.overflow if narrow.has_infinity else narrow.nan)
    subnormal = convert(code, float32) * 2.0 ** (1 - narrow.bias - narrow.fraction_bits)
    size = from_bits(select(special, aligned | bits_of(float32, math.inf), normal))
    return from_bits(to_bits(select(code < (1 << narrow.fraction_bits), subnormal, size)) | sign)


def _round(x: Value, dtype: DType) -> Value:
    narrow, wide = NARROW_FORMATS[dtype], FORMATS[x.dtype]
    size = abs(x)
    dropped = wide.fraction_bits - narrow.fraction_bits
    bits = to_bits(size) - ((wide.bias - narrow.bias) << wide.fraction_bits)
    # Just under half carries past a tie only with the help of an odd last bit.
    code = (bits + ((1 << (dropped - 1)) - 1) + ((bits >> dropped) & 1)) >> dropped
    if narrow.bias != wide.bias:
        # Adding the float whose last bit is the least subnormal makes the hardware do the rounding.
        aligner = 2.0 ** (1 - narrow.bias + dropped)
        subnormal = to_bits(size + aligner) - bits_of(x.dtype, aligner)
        code = select(size < 2.0 ** (1 - narrow.bias), subnormal, at_most(code, narrow.overflow))
    code = select(is_nan(x), narrow.nan, code) | (sign_bit(x) >> (x.dtype.bits - dtype.bits))
    return convert(code, *machine_parts(dtype))
