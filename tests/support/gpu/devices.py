"""What tests that run on every GPU need to know of each."""

import numpy as np

import numr as nr
from numr.contract import DType
from tests.support.gpu import cuda, metal

GPUS = (*cuda.GPUS, *metal.GPUS)
_WIDE = "float64", "complex128"


def is_metal(gpu):
    return gpu.startswith("metal")


def is_wide(parameter):
    """Return whether it is, or has, float64 or complex128: a name, or a dtype of ours or of NumPy's."""
    if type(parameter) in (tuple, list):
        return any(map(is_wide, parameter))
    if isinstance(parameter, type) and issubclass(parameter, np.generic):
        parameter = np.dtype(parameter)
    return isinstance(parameter, str | DType | np.dtype) and str(parameter) in _WIDE


def default_float(gpu):
    return "float32" if is_metal(gpu) else "float64"


def default_complex(gpu):
    return "complex64" if is_metal(gpu) else "complex128"


def may_flush_subnormals(gpu):
    """Apple's GPUs may take a float32 subnormal as zero. Of the stand-ins, the second does."""
    return is_metal(gpu) and (metal.IS_REAL or gpu == "metal:1")


def settings(gpu):
    """Return `numr.cuda` or `numr.metal`."""
    return nr.metal if is_metal(gpu) else nr.cuda
