"""NumPy's `convolve` and `correlate`, which `numr` exports."""

from __future__ import annotations

from collections.abc import Callable

from numr import ops
from numr.contract import is_inexact
from numr.core.array import Array, ArrayLike
from numr.core.spec import Spec
from numr.ops.meeting import as_pair
from numr.ops.views import remembered
from numr.signal.convolution import check_not_empty
from numr.signal.direct import mirrored
from numr.signal.methods import plan_convolution
from numr.signal.regions import MODES, Mode, Region, check_choice

_NUMBERED_MODES = {0: "valid", 1: "same", 2: "full"}


def convolve(a: ArrayLike, v: ArrayLike, mode: Mode = "full") -> Array:
    """Return the convolution of two vectors. For `mode="same"` it is as long as the longer.

    Integers give the exact result, clamped once, and two int8 give int32. If both are long, floats go
    through an FFT, whose errors are small beside the largest result, but not beside a tiny one; for the
    sums themselves, use `numr.signal.convolve` with `method="direct"`. A NaN never spreads beyond its terms.

    >>> convolve([1, 2, 3], [0, 1, 0.5])
    Array([0. , 1. , 2.5, 4. , 1.5])
    """
    return _of_vectors("convolve", *as_pair(a, v), mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: Mode = "valid") -> Array:
    """Return `sum(a[n + k] * conj(v[n]))` for each lag `k`. It differs from NumPy's as `convolve` does.

    >>> correlate([1, 2, 3], [0, 1, 0.5], "same")
    Array([2. , 3.5, 3. ])
    """
    return _of_vectors("correlate", *as_pair(a, v), mode)


def _of_vectors(name: str, a: Array, v: Array, mode: str) -> Array:
    if type(mode) is not str:
        mode = _NUMBERED_MODES.get(mode, mode) if isinstance(mode, int) else mode
        check_choice(name, "mode", mode, MODES)
    return _planned(name, a._spec, v._spec, mode)(a, v)


@remembered
def _planned(name: str, a: Spec, v: Spec, mode: str) -> Callable[[Array, Array], Array]:
    check_choice(name, "mode", mode, MODES)
    if len(a.shape) > 1 or len(v.shape) > 1:
        raise ValueError(
            f"{name}: the operands must be vectors, but their shapes are {a.shape} and {v.shape}; "
            f"use numr.signal.{name}()"
        )
    if not (a.shape and v.shape):
        of_vectors = _planned(name, a.replace((a.size,)), v.replace((v.size,)), mode)
        return lambda a, v: of_vectors(a.reshape(-1), v.reshape(-1))
    check_not_empty(name, a, v)
    if name == "correlate" and mode == "valid" and a.size == v.size and is_inexact(a.dtype):
        return lambda a, v: ops.vecdot(v, a)[None]
    short, long = sorted((a.size, v.size))
    # NumPy centres a correlation as if its longer operand came first.
    middle = short // 2 if name == "correlate" and a.size < v.size else (short - 1) // 2
    spans = {"full": (0, long + short - 1), "same": (middle, long), "valid": (short - 1, long - short + 1)}
    start, count = spans[mode]
    plan = plan_convolution(name, a, v, Region((start,), (count,)), "auto")
    return plan if name == "convolve" else lambda a, v: plan(a, mirrored(v))
