"""The dtype of each kind of result. It depends on the inputs' dtypes, never on their values."""

from __future__ import annotations

from numr.contract.dtypes import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    complex_dtype,
    float32,
    float64,
    int8,
    int32,
    int64,
    is_inexact,
    is_narrow_float,
)
from numr.contract.promotion import promote


def inexact_dtype(dtype: DType, default_float: DType = float64) -> DType:
    """Return the dtype of `/`, `sqrt`, `exp` and other functions whose values are not whole."""
    return dtype if is_inexact(dtype) else default_float


def power_scalar_dtype(base: DType, exponent: int | float, default_float: DType = float64) -> DType:
    """Return the dtype of `pow_scalar(base, exponent)`: integers stay for a whole exponent >= 0."""
    if is_inexact(base):
        return base
    if exponent >= 0 and (isinstance(exponent, int) or exponent.is_integer()):
        return promote(base, int)
    return default_float


def power_operator_dtype(base: DType, exponent: int | float, default_float: DType = float64) -> DType:
    """Return the dtype of `base ** exponent`: as `pow_scalar`, but any Python float gives a float."""
    if isinstance(exponent, float):
        return inexact_dtype(base, default_float)
    return power_scalar_dtype(base, exponent, default_float)


def sum_output_dtype(dtype: DTypeLike) -> DType:
    """Return the dtype of a sum, product or scan. Integers keep theirs, and bools are counted.

    >>> sum_output_dtype("int8"), sum_output_dtype(bool)
    (numr.int8, numr.int64)
    """
    source = as_dtype(dtype)
    return int64 if source is bool_ else source


def mean_output_dtype(dtype: DTypeLike, default_float: DType = float64) -> DType:
    """Return the dtype of a mean.

    >>> mean_output_dtype("int8"), mean_output_dtype("float16")
    (numr.float64, numr.float16)
    """
    return inexact_dtype(as_dtype(dtype), default_float)


def matmul_output_dtype(a_dtype: DTypeLike, b_dtype: DTypeLike, default_float: DType = float64) -> DType:
    """Return the dtype of a contraction. `int8` with `int8` widens to `int32`; nothing else widens.

    >>> matmul_output_dtype("int8", "int8"), matmul_output_dtype("uint8", "uint8")
    (numr.int32, numr.uint8)
    """
    a, b = as_dtype(a_dtype, default_float), as_dtype(b_dtype, default_float)
    return int32 if a is b is int8 else promote(a, b, default_float=default_float)


def matmul_bias_dtype(a: DType, b: DType, bias: DType, default_float: DType = float64) -> DType:
    """Return the dtype of a product plus a bias. An `int8` product takes only an `int32` bias."""
    if a is b is int8 and bias is not int32:
        raise TypeError(f"matmul_bias: an int8 product takes an int32 bias, not {bias}")
    return promote(matmul_output_dtype(a, b, default_float), bias, default_float=default_float)


def linalg_dtype(*dtypes: DType, default_float: DType = float64) -> DType:
    """Return the dtype in which factorisations and transforms take these operands, and answer."""
    taken = (float32 if is_narrow_float(x) else inexact_dtype(x, default_float) for x in dtypes)
    return promote(*taken)


def spectrum_dtype(dtype: DType, default_float: DType = float64) -> DType:
    """Return the dtype of a Fourier transform, general eigenvalues or roots: always complex."""
    return complex_dtype(linalg_dtype(dtype, default_float=default_float))
