"""The parameters of the floating-point formats."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract.dtypes import DType, bfloat16, float8_e4m3fn, float8_e5m2, float16, float32, float64


class FloatFormat(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    #: Without infinities, the highest exponent holds numbers too, and only its last code is NaN.
    has_infinity: bool = True


FLOAT_FORMATS: dict[DType, FloatFormat] = {
    float8_e4m3fn: FloatFormat(4, 3, has_infinity=False),
    float8_e5m2: FloatFormat(5, 2),
    bfloat16: FloatFormat(8, 7),
    float16: FloatFormat(5, 10),
    float32: FloatFormat(8, 23),
    float64: FloatFormat(11, 52),
}
