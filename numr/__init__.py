"""numr: arrays, linear algebra and FFT that read like NumPy and run on their own compiled kernels."""

import importlib
from math import e, inf, nan, pi
from typing import TYPE_CHECKING

from numr import ops as _ops
from numr._config import show_config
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
from numr.core.errors import DeviceUnavailableError, SaturationWarning
from numr.core.numerics import numerics
from numr.core.tally import tally
from numr.cpu.threads.state import get_num_threads, set_num_threads

newaxis = None

_PACKAGES = (
    "array_api",
    "cuda",
    "distributed",
    "exceptions",
    "fft",
    "graph",
    "io",
    "lib",
    "linalg",
    "metal",
    "nn",
    "polynomial",
    "random",
    "signal",
    "sparse",
    "spatial",
    "special",
    "stats",
    "tensor",
    "testing",
)
_FROM_IO = ("genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "savez_compressed")
_FROM_AUTOGRAD = (
    "checkpoint",
    "custom_vjp",
    "grad",
    "hessian",
    "jacobian",
    "jvp",
    "stop_gradient",
    "value_and_grad",
    "vjp",
)
#: The names that are built on more than `ops`, and the module of each.
_HOMES = {
    **dict.fromkeys(_FROM_IO, "numr.io"),
    **dict.fromkeys(_FROM_AUTOGRAD, "numr.autograd"),
    "compile": "numr.graph.compiling",
    "elementwise": "numr.graph.kernels",
    **dict.fromkeys(("convolve", "correlate"), "numr.signal.vectors"),
    **dict.fromkeys(("polyfit", "polyval", "roots"), "numr.polynomial.descending"),
    **dict.fromkeys(("bartlett", "blackman", "hamming", "hanning", "kaiser"), "numr.signal.named_windows"),
}

if TYPE_CHECKING:
    from numr import array_api as array_api
    from numr import cuda as cuda
    from numr import distributed as distributed
    from numr import exceptions as exceptions
    from numr import fft as fft
    from numr import graph as graph
    from numr import io as io
    from numr import lib as lib
    from numr import linalg as linalg
    from numr import metal as metal
    from numr import nn as nn
    from numr import polynomial as polynomial
    from numr import random as random
    from numr import signal as signal
    from numr import sparse as sparse
    from numr import spatial as spatial
    from numr import special as special
    from numr import stats as stats
    from numr import tensor as tensor
    from numr import testing as testing
    from numr.autograd import checkpoint as checkpoint
    from numr.autograd import custom_vjp as custom_vjp
    from numr.autograd import grad as grad
    from numr.autograd import hessian as hessian
    from numr.autograd import jacobian as jacobian
    from numr.autograd import jvp as jvp
    from numr.autograd import stop_gradient as stop_gradient
    from numr.autograd import value_and_grad as value_and_grad
    from numr.autograd import vjp as vjp
    from numr.graph.compiling import compile as compile
    from numr.graph.kernels import elementwise as elementwise
    from numr.io import genfromtxt as genfromtxt
    from numr.io import load as load
    from numr.io import loadtxt as loadtxt
    from numr.io import save as save
    from numr.io import savetxt as savetxt
    from numr.io import savez as savez
    from numr.io import savez_compressed as savez_compressed
    from numr.ops import *
    from numr.polynomial.descending import polyfit as polyfit
    from numr.polynomial.descending import polyval as polyval
    from numr.polynomial.descending import roots as roots
    from numr.signal.named_windows import bartlett as bartlett
    from numr.signal.named_windows import blackman as blackman
    from numr.signal.named_windows import hamming as hamming
    from numr.signal.named_windows import hanning as hanning
    from numr.signal.named_windows import kaiser as kaiser
    from numr.signal.vectors import convolve as convolve
    from numr.signal.vectors import correlate as correlate
else:
    _OWN = [
        "Array",
        "DType",
        "Device",
        "DeviceUnavailableError",
        "SaturationWarning",
        "__version__",
        "bfloat16",
        "bool",
        "complex64",
        "complex128",
        "devices",
        "e",
        "fft",
        "float8_e4m3fn",
        "float8_e5m2",
        "float16",
        "float32",
        "float64",
        "get_num_threads",
        "inf",
        "int8",
        "int16",
        "int32",
        "int64",
        "io",
        "linalg",
        "matmul_accumulator",
        "matmul_output_dtype",
        "mean_output_dtype",
        "nan",
        "newaxis",
        "numerics",
        "pi",
        "polynomial",
        "random",
        "set_num_threads",
        "show_config",
        "signal",
        "sparse",
        "spatial",
        "special",
        "stats",
        "sum_accumulator",
        "sum_output_dtype",
        "synchronize",
        "tally",
        "tensor",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
    ]

    def __getattr__(name):
        if name in _PACKAGES:
            return importlib.import_module(f"numr.{name}")
        if name == "__all__":
            return [*_OWN, *_ops.__all__, *_HOMES]
        found = getattr(importlib.import_module(_HOMES[name]), name) if name in _HOMES else _ops.public(name)
        if found is None:
            raise AttributeError(f"module 'numr' has no attribute {name!r}")
        return globals().setdefault(name, found)

    def __dir__():
        return sorted({*__getattr__("__all__"), *_PACKAGES})
