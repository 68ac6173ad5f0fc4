"""The one-dimensional transforms. A backend must have the complex one; the rest compose from it."""

from __future__ import annotations

from functools import partial
from typing import Any, SupportsIndex

from numr.contract import DType, real_dtype, spectrum_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.fft.arguments import Norm, Options, checked, resolve


def _resized(x: Spec, axis: int, length: int, dtype: DType) -> Spec:
    return x.replace((*x.shape[:axis], length, *x.shape[axis + 1 :]), dtype)


def _along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


def _complex_rule(name: str, options: Options, x: Spec) -> Spec:
    axis, length, _ = resolve(name, options, x.shape)
    return _resized(x, axis, length, spectrum_dtype(x.dtype))


def _prepare_complex(
    name: str, backend: Backend, options: Options, inputs: Specs, outputs: Specs
) -> Launch | None:
    axis, length, scale = resolve(name, options, inputs[0].shape)
    if inputs[0].dtype.kind == "c":
        return backend.fft(axis, name == "ifft", scale, inputs, outputs)
    override = getattr(backend, "fft_from_real", None)
    return override(axis, length, name == "ifft", scale, inputs, outputs) if override else None


FFT: Op = Op(
    "fft",
    partial(_complex_rule, "fft"),
    partial(_prepare_complex, "fft"),
    composed=lambda options, x: apply(FFT, options, x.astype(spectrum_dtype(x.dtype))),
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
    options, x = checked("fft", x, n, axis, norm, workers, plan)
    return apply(FFT, options, x)


IFFT: Op = Op(
    "ifft",
    partial(_complex_rule, "ifft"),
    partial(_prepare_complex, "ifft"),
    composed=lambda options, x: apply(IFFT, options, x.astype(spectrum_dtype(x.dtype))),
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
    options, x = checked("ifft", x, n, axis, norm, workers, plan)
    return apply(IFFT, options, x)


def _rfft_rule(options: Options, x: Spec) -> Spec:
    if x.dtype.kind == "c":
        raise TypeError(f"rfft: the input must be real, but is {x.dtype} of shape {x.shape}; use fft()")
    axis, length, _ = resolve("rfft", options, x.shape)
    return _resized(x, axis, length // 2 + 1, spectrum_dtype(x.dtype))


def _prepare_rfft(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch | None:
    axis, length, scale = resolve("rfft", options, inputs[0].shape)
    override = getattr(backend, "fft_from_real", None)
    return override(axis, length, False, scale, inputs, outputs) if override else None


def _composed_rfft(options: Options, x: Array) -> Array:
    axis, length, _ = resolve("rfft", options, x.shape)
    return fft(x.astype(spectrum_dtype(x.dtype)), *options)[_along(axis, slice(length // 2 + 1))].copy()


RFFT = Op("rfft", _rfft_rule, _prepare_rfft, composed=_composed_rfft)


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
    options, x = checked("rfft", x, n, axis, norm, workers, plan)
    return apply(RFFT, options, x)


def _irfft_rule(options: Options, x: Spec) -> Spec:
    axis, length, _ = resolve("irfft", options, x.shape)
    return _resized(x, axis, length, real_dtype(x.dtype))


def _prepare_irfft(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch | None:
    axis, _, scale = resolve("irfft", options, inputs[0].shape)
    override = getattr(backend, "fft_to_real", None)
    return override(axis, scale, inputs, outputs) if override else None


def _composed_irfft(options: Options, x: Array) -> Array:
    """A term and its missing conjugate add up to twice its real part; the two ends have no such partner."""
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
    options, x = checked("irfft", x, n, axis, norm, workers, plan)
    if x._spec.dtype.kind != "c":
        x = x.astype(spectrum_dtype(x.dtype))
    return apply(IRFFT, options, x)
