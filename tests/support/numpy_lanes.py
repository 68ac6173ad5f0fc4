"""Run a printed scalar function on NumPy arrays, one element to a lane, with nothing compiled.

It asserts the language's preconditions, which compiled code would break silently.
"""

import ctypes
import ctypes.util
from types import SimpleNamespace

import numpy as np

from numr.contract import as_dtype, integer_range, is_narrow_float
from numr.scalar import machine_parts, python_function, record

_LIBM = ctypes.CDLL(ctypes.util.find_library("m"))


def _libm_fma(name, c_type):
    return np.frompyfunc(ctypes.CFUNCTYPE(c_type, c_type, c_type, c_type)((name, _LIBM)), 3, 1)


_FMA = {4: _libm_fma("fmaf", ctypes.c_float), 8: _libm_fma("fma", ctypes.c_double)}


def _from_bits(dtype, bits):
    return np.array(bits, f"u{dtype.itemsize}").view(dtype.storage)


def _convert(dtype, x):
    if x.dtype.kind == "f" and dtype.kind != "f":
        least, greatest = integer_range(dtype)
        assert np.all((np.trunc(x) >= float(least)) & (x < float(greatest + 1)))
    return x.astype(dtype.storage)


def _quotient(a, b):
    assert np.all(b != 0)
    assert a.dtype.kind == "u" or not np.any((a == np.iinfo(a.dtype).min) & (b == -1))
    return (a - np.fmod(a, b)) // b


def _shift(direction):
    def shift(x, count):
        assert np.all((count >= 0) & (count < 8 * x.itemsize))
        return direction(x, count)

    return shift


def _merge(mask, chosen, otherwise):
    return tuple(np.where(mask, a, b) for a, b in zip(chosen, otherwise, strict=True))


def _branch(condition, otherwise, body, captured):
    return _merge(condition, body(*captured), otherwise) if condition.any() else otherwise


def _loop(limit, active, state, body, captured):
    for _ in range(limit):
        if not active.any():
            break
        unfinished, *following = body(*state, *captured)
        state, active = _merge(active, following, state), active & unfinished
    return state


_SAME_AS_NUMPY = ("add", "subtract", "multiply", "divide", "absolute", "sqrt", "floor", "rint", "less")
VOCABULARY = SimpleNamespace(
    **{name: getattr(np, name) for name in (*_SAME_AS_NUMPY, "less_equal", "equal")},
    negate=np.negative,
    quotient=_quotient,
    fma=lambda a, b, c: _FMA[a.itemsize](a, b, c).astype(a.dtype),
    bit_and=np.bitwise_and,
    bit_or=np.bitwise_or,
    bit_xor=np.bitwise_xor,
    bit_not=np.invert,
    shift_left=_shift(np.left_shift),
    shift_right=_shift(np.right_shift),
    select=np.where,
    constant=lambda dtype, bits: _from_bits(dtype, [bits]),
    convert=_convert,
    bitcast=lambda dtype, x: x.view(dtype.storage),
    lookup=lambda dtype, table, index: _from_bits(dtype, table)[index],
    branch=_branch,
    loop=_loop,
    named=lambda name, x, body, captured: body(x, *captured),
)


def run(expression, *arrays):
    """Return the outputs for these inputs. Each array has its dtype's storage type."""
    arrays = np.broadcast_arrays(*map(np.atleast_1d, arrays))
    parts = []
    for array, dtype in zip(arrays, expression.inputs, strict=True):
        flat = np.array(array).ravel().view(machine_parts(dtype)[0].storage)
        parts += [flat[0::2].copy(), flat[1::2].copy()] if dtype.kind == "c" else [flat]
    with np.errstate(all="ignore"):
        results = iter(python_function(expression, VOCABULARY)(*parts))
    outputs = []
    for dtype in expression.outputs:
        own = [np.broadcast_to(next(results), arrays[0].size) for _ in machine_parts(dtype)]
        assert is_narrow_float(dtype) or own[0].dtype == machine_parts(dtype)[0].storage
        outputs.append(np.stack(own, axis=-1).view(dtype.storage).reshape(arrays[0].shape))
    return outputs


def evaluate(function, *arrays):
    """Record `function` for the dtypes of these arrays, and return its one output."""
    (output,) = run(record(function, *(as_dtype(array.dtype) for array in arrays)), *arrays)
    return output
