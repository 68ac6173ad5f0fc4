"""SciPy's convolutions, in any number of dimensions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

from numr import ops
from numr.contract import linalg_dtype
from numr.core.array import Array, ArrayLike
from numr.core.shapes import Axes, as_integers, normalize_axes
from numr.core.spec import Spec
from numr.ops.meeting import as_pair
from numr.ops.views import remembered
from numr.signal.direct import mirrored
from numr.signal.fourier import Layout, choose_layout, convolve_by_fft, transformed_axes
from numr.signal.methods import METHODS, plan_convolution
from numr.signal.regions import MODES, Mode, Region, check_choice, region_of

Method: TypeAlias = Literal["auto", "direct", "fft"]


def convolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto") -> Array:
    """Return the convolution of two arrays that have the same number of axes.

    Integers give the exact result by every method, clamped once, and two int8 give int32. With
    `method="auto"`, a NaN or an infinity reaches only the results that it is a term of.

    >>> convolve([[1, 2], [3, 4]], [[1, 1]])
    Array([[1, 3, 2],
           [3, 7, 4]])
    """
    return _convolve("convolve", *as_pair(in1, in2), mode, method)


def correlate(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto") -> Array:
    """Return the cross-correlation: `convolve` with `in2` reversed and conjugated.

    >>> correlate([1.0, 2.0, 3.0], [0.0, 1.0, 0.5])
    Array([0.5, 2. , 3.5, 3. , 0. ])
    """
    x, taps = as_pair(in1, in2)
    return _convolve("correlate", x, mirrored(taps), mode, method)


def _convolve(name: str, a: Array, b: Array, mode: str, method: str) -> Array:
    check_choice(name, "mode", mode, MODES)
    check_choice(name, "method", method, METHODS)
    return _planned(name, a._spec, b._spec, mode, method)(a, b)


@remembered
def _planned(name: str, a: Spec, b: Spec, mode: str, method: str) -> Callable[[Array, Array], Array]:
    _check_same_axes(name, a, b)
    if not a.shape:
        of_vectors = _planned(name, a.replace((1,)), b.replace((1,)), mode, method)
        return lambda a, b: of_vectors(a.reshape(1), b.reshape(1))[0]
    check_not_empty(name, a, b)
    return plan_convolution(name, a, b, region_of(name, a.shape, b.shape, mode, range(len(a.shape))), method)


def check_not_empty(name: str, a: Spec, b: Spec) -> None:
    if not (a.size and b.size):
        raise ValueError(f"{name}: neither operand may be empty, but the shapes are {a.shape} and {b.shape}")


def _check_same_axes(name: str, a: Spec, b: Spec) -> None:
    if len(a.shape) != len(b.shape):
        raise ValueError(
            f"{name}: the shapes {a.shape} and {b.shape} must have the same number of axes; "
            "add axes of length 1, as in x[None]"
        )


def fftconvolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: Axes = None) -> Array:
    """Return the convolution over `axes`, by default all, as a product of spectra. Other axes broadcast.

    Integers are taken as floats. Errors are small beside the largest result, and a NaN spreads far. The
    larger operand is cut into blocks wherever that is quicker.

    >>> fftconvolve([1, 2, 3], [1, 1]).round(12)
    Array([1., 3., 5., 3.])
    """
    return _by_fft("fftconvolve", *as_pair(in1, in2), mode, axes)


def oaconvolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: Axes = None) -> Array:
    """The same as `fftconvolve`, which also works in overlapping blocks where that pays.

    >>> oaconvolve([1, 2, 3], [1, 1], "same").round(12)
    Array([1., 3., 5.])
    """
    return _by_fft("oaconvolve", *as_pair(in1, in2), mode, axes)


def _by_fft(name: str, a: Array, b: Array, mode: str, axes: Axes) -> Array:
    check_choice(name, "mode", mode, MODES)
    _check_same_axes(name, a._spec, b._spec)
    dtype = linalg_dtype(a.dtype, b.dtype, default_float=a._spec.default_float)
    a, b = a.astype(dtype, copy=False), b.astype(dtype, copy=False)
    if not a.ndim:
        return a * b
    if not (a.size and b.size):
        return ops.empty(0, dtype, device=a.device)
    layout, region = _laid_out(
        name, a._spec, b._spec, mode, None if axes is None else as_integers(name, axes, "axes")
    )
    return convolve_by_fft(layout, region, *((b, a) if a.size < b.size else (a, b)))


@remembered
def _laid_out(name: str, a: Spec, b: Spec, mode: str, named: tuple[int, ...] | None) -> tuple[Layout, Region]:
    if named == ():
        raise ValueError(f"{name}: axes is empty; pass None to convolve over all of them")
    convolved = range(len(a.shape)) if named is None else sorted(normalize_axes(name, named, a.shape))
    axes = transformed_axes(a.shape, b.shape, convolved)
    region = region_of(name, a.shape, b.shape, mode, axes)
    x, taps = (b, a) if a.size < b.size else (a, b)
    return choose_layout(x.shape, taps.shape, region, axes), region
