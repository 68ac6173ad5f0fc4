"""The choice between direct sums and the FFT, and the arithmetic that keeps integers exact in either."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from numr import ops
from numr.contract import (
    DType,
    bool_,
    compute_dtype,
    float32,
    float64,
    integer_range,
    is_inexact,
    matmul_output_dtype,
)
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, reads_others
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.outputs import warn_of_clamping
from numr.ops.views import remembered
from numr.signal.direct import convolve_directly, correlations
from numr.signal.fourier import Layout, choose_layout, convolve_by_fft, transformed_axes
from numr.signal.regions import Region

METHODS = ("auto", "direct", "fft")
#: In nanoseconds, as the FFT's times: one real multiply-add, and moving one result.
_TERM_TIME, _RESULT_TIME = 0.055, 1.5
#: The direct sums are the more accurate for small results, so the FFT must be this much quicker.
_MARGIN = 1.1
#: Whole numbers below these are exact.
_EXACT_BELOW = {float32: 2**24, float64: 2**53}
#: An FFT of length n errs in no result by more than a few dozen times eps * log2(n) * |x| * |taps|, in
#: 2-norms. Below this product of norms, that is far from the half at which rounding would go wrong.
_ROUNDS_SAFELY_BELOW = 2**39


class _Plan(NamedTuple):
    name: str
    region: Region
    dtype: DType
    #: None for the direct sums.
    layout: Layout | None
    is_automatic: bool


def plan_convolution(
    name: str, a: Spec, b: Spec, region: Region, method: str
) -> Callable[[Array, Array], Array]:
    """Return the function that convolves such operands, which have the same axes and are not empty."""
    if a.size < b.size:
        swapped = plan_convolution(name, b, a, region, method)
        return lambda a, b: swapped(b, a)
    dtype = matmul_output_dtype(a.dtype, b.dtype, a.default_float)
    layout = None
    if method != "direct":
        axes = transformed_axes(a.shape, b.shape, range(len(a.shape)))
        layout = choose_layout(a.shape, b.shape, region, axes)
        if method == "auto" and _direct_time(a, b, region, dtype) < _MARGIN * layout.time:
            layout = None
    if layout is None and is_inexact(dtype) and a.dtype is b.dtype is compute_dtype(dtype):
        return partial(convolve_directly, name, region, dtype)
    return partial(apply, _PLANNED, _Plan(name, region, dtype, layout, method == "auto"))


@derivative(reads_others)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    plan: _Plan = call.options
    method = "auto" if plan.is_automatic else "fft" if plan.layout else "direct"

    def convolve(region: Region, a: Array, b: Array) -> Array:
        return _kept_plan(plan.name, a._spec, b._spec, region, method)(a, b)

    return correlations(convolve, plan.region, g, call)


_kept_plan = remembered(plan_convolution)
#: One operation, so that a graph leaves the choices that depend on values until it runs.
_PLANNED = Op(
    "convolve",
    lambda plan, x, _: x.replace(plan.region.shape, plan.dtype),
    lambda *_: None,
    composed=lambda plan, x, taps: (_of_floats if is_inexact(plan.dtype) else _of_integers)(plan, x, taps),
    derivative=_derivative,
)


def _direct_time(a: Spec, b: Spec, region: Region, dtype: DType) -> float:
    """A complex term is four real ones, and a complex transform only two."""
    lengths = zip(a.shape, b.shape, region.shape, strict=True)
    terms = math.prod(min(n, m) * min(count, max(n, m)) for n, m, count in lengths)
    return _TERM_TIME * terms * (2 if dtype.kind == "c" else 1) + _RESULT_TIME * math.prod(region.shape)


def _of_floats(plan: _Plan, x: Array, taps: Array) -> Array:
    work = compute_dtype(plan.dtype)
    x, taps = x.astype(work, copy=False), taps.astype(work, copy=False)
    if plan.layout is not None:
        result = convolve_by_fft(plan.layout, plan.region, x, taps)
        # A transform spreads a NaN, an infinity or an overflow over results that have no such term.
        if not plan.is_automatic or ops.isfinite(result.sum()):
            return result.astype(plan.dtype, copy=False)
    return convolve_directly(plan.name, plan.region, work, x, taps).astype(plan.dtype, copy=False)


def _of_integers(plan: _Plan, x: Array, taps: Array) -> Array:
    """Sum in floats where a bound shows them to be exact, and otherwise in wide integers."""
    name, region, dtype, layout, _ = plan
    floats = x.device._backend.dtypes
    product = _magnitude(x) * _magnitude(taps)
    bound = product * math.prod(map(min, x.shape, taps.shape))
    if layout and float64 in floats and product * math.sqrt(x.size * taps.size) < _ROUNDS_SAFELY_BELOW:
        sums = ops.rint(convolve_by_fft(layout, region, x.astype(float64), taps.astype(float64)))
    elif work := next(
        (kind for kind, limit in _EXACT_BELOW.items() if bound < limit and kind in floats), None
    ):
        sums = convolve_directly(name, region, work, x.astype(work), taps.astype(work))
    else:
        return convolve_directly(name, region, dtype, x, taps)
    if dtype is not bool_:
        least, greatest = integer_range(dtype)
        if bound > greatest and not (least <= float(sums.min()) and float(sums.max()) <= greatest):
            warn_of_clamping(name, dtype, takes_dtype=False)
    return sums.astype(dtype)


def _magnitude(x: Array) -> int:
    """Return a bound on the elements' size. For bytes, the dtype's own is small enough."""
    if x.dtype.itemsize == 1:
        return 1 if x.dtype is bool_ else max(map(abs, integer_range(x.dtype)))
    return max(int(x.max()), -int(x.min()))
