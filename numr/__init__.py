"""numr: arrays, linear algebra and FFT that read like NumPy and run on their own compiled kernels."""

import importlib
from math import e, inf, nan, pi
from typing import TYPE_CHECKING

from numr._version import __version__
from numr.contract import (
    DType,
    bfloat16,
    complex64,
    complex128,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    matmul_accumulator,
    matmul_output_dtype,
    mean_output_dtype,
    sum_accumulator,
    sum_output_dtype,
    uint8,
    uint16,
    uint32,
    uint64,
)
from numr.contract import bool_ as bool
from numr.core.array import Array
from numr.core.device import Device, devices, synchronize
from numr.core.errors import SaturationWarning
from numr.cpu.threads.state import get_num_threads, set_num_threads
from numr.ops import (
    arange,
    array,
    asarray,
    broadcast_shapes,
    broadcast_to,
    empty,
    empty_like,
    expand_dims,
    eye,
    full,
    full_like,
    linspace,
    matrix_transpose,
    ones,
    ones_like,
    ravel,
    reshape,
    squeeze,
    swapaxes,
    transpose,
    zeros,
    zeros_like,
)

newaxis = None

if TYPE_CHECKING:
    from numr import fft, io, linalg
else:

    def __getattr__(name):
        if name in ("fft", "io", "linalg"):
            return importlib.import_module(f"numr.{name}")
        raise AttributeError(f"module 'numr' has no attribute {name!r}")


__all__ = [
    "Array",
    "DType",
    "Device",
    "SaturationWarning",
    "__version__",
    "arange",
    "array",
    "asarray",
    "bfloat16",
    "bool",
    "broadcast_shapes",
    "broadcast_to",
    "complex64",
    "complex128",
    "devices",
    "e",
    "empty",
    "empty_like",
    "expand_dims",
    "eye",
    "fft",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "full",
    "full_like",
    "get_num_threads",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "linalg",
    "linspace",
    "matmul_accumulator",
    "matmul_output_dtype",
    "matrix_transpose",
    "mean_output_dtype",
    "nan",
    "newaxis",
    "ones",
    "ones_like",
    "pi",
    "ravel",
    "reshape",
    "set_num_threads",
    "squeeze",
    "sum_accumulator",
    "sum_output_dtype",
    "swapaxes",
    "synchronize",
    "transpose",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "zeros",
    "zeros_like",
]
