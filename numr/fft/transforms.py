"""The one-dimensional transforms. A backend must have the complex one; the rest compose from it.

Short transforms are mostly overhead, so each function passes the commonest call straight to `apply`.
"""

from __future__ import annotations

from functools import partial
from typing import Any, SupportsIndex

from numr.contract import DType, linalg_dtype, real_dtype, spectrum_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.fft.arguments import Norm, Options, checked, resolve
from numr.ops.conversion import as_operand


def _resized(x: Spec, axis: int, length: int, dtype: DType) -> Spec:
    return x.replace((*x.shape[:axis], length, *x.shape[axis + 1 :]), dtype)


def _along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


def _taken_as(x: Spec) -> DType:
    return linalg_dtype(x.dtype, default_float=x.default_float)


def _spectrum_of(x: Spec) -> DType:
    return spectrum_dtype(x.dtype, x.default_float)


def _complex_rule(name: str, options: Options, x: Spec) -> Spec:
    axis, length, _ = resolve(name, options, x.shape)
    return _resized(x, axis, length, _spectrum_of(x))


def _prepare_spectrum(
    name: str, backend: Backend, options: Options, inputs: Specs, outputs: Specs
) -> Launch | None:
    (x,) = inputs
    axis, length, scale = resolve(name, options, x.shape)
    if x.dtype.kind == "c":
        return backend.fft(axis, name == "ifft", scale, inputs, outputs)
    override = getattr(backend, "fft_from_real", None)
    if override is None or x.dtype is not _taken_as(x):
        return None
    return override(axis, length, name == "ifft", scale, inputs, outputs)


def _widened(x: Array) -> Array:
    """Return a real array as a float that transforms take, or if it is one already, as complex."""
    dtype = _taken_as(x._spec)
    return x.astype(_spectrum_of(x._spec) if dtype is x.dtype else dtype)


FFT: Op = Op(
    "fft",
    partial(_complex_rule, "fft"),
    partial(_prepare_spectrum, "fft"),
    composed=lambda options, x: apply(FFT, options, _widened(x)),
)


def fft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """Return the discrete Fourier transform along `axis`, after cutting `x` or padding it with zeros to `n`.

    Unlike in SciPy, `x` is never overwritten, and `workers` can only be None or -1: both mean the
    threads of `numr.set_num_threads`.

    >>> fft([1, 2, 3, 5]).tolist()
    [(11+0j), (-2+3j), (-3+0j), (-2-3j)]
    """
    if type(x) is Array and type(axis) is int and n is None and norm is None and workers is plan is None:
        return apply(FFT, (None, axis, None), x)
    return apply(FFT, checked("fft", n, axis, norm, workers, plan), as_operand(x))


IFFT: Op = Op(
    "ifft",
    partial(_complex_rule, "ifft"),
    partial(_prepare_spectrum, "ifft"),
    composed=lambda options, x: apply(IFFT, options, _widened(x)),
)


def ifft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """Return the inverse of `fft`, which also says how it differs from SciPy's.

    >>> ifft([11, -2 + 3j, -3, -2 - 3j]).real
    Array([1., 2., 3., 5.])
    """
    if type(x) is Array and type(axis) is int and n is None and norm is None and workers is plan is None:
        return apply(IFFT, (None, axis, None), x)
    return apply(IFFT, checked("ifft", n, axis, norm, workers, plan), as_operand(x))


def _rfft_rule(options: Options, x: Spec) -> Spec:
    if x.dtype.kind == "c":
        raise TypeError(f"rfft: the input must be real, but is {x.dtype} of shape {x.shape}; use fft()")
    axis, length, _ = resolve("rfft", options, x.shape)
    return _resized(x, axis, length // 2 + 1, _spectrum_of(x))


def _composed_rfft(options: Options, x: Array) -> Array:
    axis, length, _ = resolve("rfft", options, x.shape)
    x = _widened(x)
    if x.dtype.kind != "c":
        return apply(RFFT, options, x)
    return apply(FFT, options, x)[_along(axis, slice(length // 2 + 1))].copy()


RFFT = Op("rfft", _rfft_rule, partial(_prepare_spectrum, "rfft"), composed=_composed_rfft)


def rfft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """Return the first `n // 2 + 1` terms of the `fft` of real `x`; the others are their conjugates.

    It differs from SciPy's as `fft` does.

    >>> rfft([1, 2, 3, 5]).tolist()
    [(11+0j), (-2+3j), (-3+0j)]
    """
    if type(x) is Array and type(axis) is int and n is None and norm is None and workers is plan is None:
        return apply(RFFT, (None, axis, None), x)
    return apply(RFFT, checked("rfft", n, axis, norm, workers, plan), as_operand(x))


def _irfft_rule(options: Options, x: Spec) -> Spec:
    axis, length, _ = resolve("irfft", options, x.shape)
    return _resized(x, axis, length, real_dtype(_spectrum_of(x)))


def _prepare_irfft(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch | None:
    axis, _, scale = resolve("irfft", options, inputs[0].shape)
    override = getattr(backend, "fft_to_real", None)
    return override(axis, scale, inputs, outputs) if override and inputs[0].dtype.kind == "c" else None


def _composed_irfft(options: Options, x: Array) -> Array:
    """A term and its missing conjugate add up to twice its real part; the two ends have no such partner."""
    if x.dtype.kind != "c":
        return apply(IRFFT, options, x.astype(_spectrum_of(x._spec)))
    axis, length, _ = resolve("irfft", options, x.shape)
    terms = x[_along(axis, slice(length // 2 + 1))] * 2
    for end in (0,) if length % 2 else (0, length // 2):
        index = _along(axis, slice(end, end + 1))
        terms[index] = x[index].real
    return ifft(terms, length, axis, options[2]).real.copy()


IRFFT = Op("irfft", _irfft_rule, _prepare_irfft, composed=_composed_irfft)


def irfft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """Return the real signal of length `n`, by default `2 * (m - 1)`, whose `rfft` is the `m` terms of `x`.

    It differs from SciPy's as `fft` does.

    >>> irfft([11, -2 + 3j, -3])
    Array([1., 2., 3., 5.])
    """
    if type(x) is Array and type(axis) is int and n is None and norm is None and workers is plan is None:
        return apply(IRFFT, (None, axis, None), x)
    return apply(IRFFT, checked("irfft", n, axis, norm, workers, plan), as_operand(x))
