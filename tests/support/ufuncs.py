"""Run an element-wise function's own typing, casts and scalar function, with nothing compiled."""

import numpy as np

import numr as nr
from numr.contract import as_dtype
from numr.ops.mapped import NO_KEYWORDS, signature_of
from numr.scalar import record
from tests.support.numpy_lanes import run


def on_lanes(function, *arrays):
    """Return the results of a ufunc, or of an operation, for NumPy arrays: a tuple, if there are several."""
    op, dtypes = getattr(function, "_op", function), [as_dtype(x.dtype) for x in arrays]
    signature = signature_of(op, NO_KEYWORDS, nr.Device("cpu"), *dtypes)
    expression = record(lambda *elements: op.evaluate(signature, *elements), *dtypes)
    raw = run(expression, *(x.view(dtype.storage) for x, dtype in zip(arrays, dtypes, strict=True)))
    results = tuple(x.view(dtype.dtype) for x, dtype in zip(raw, signature.results, strict=True))
    return results if op.results > 1 else results[0]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def every_code(dtype):
    """Return each bit pattern of a narrow float."""
    return np.arange(1 << dtype.bits).astype(f"u{dtype.itemsize}").view(dtype.dtype)
