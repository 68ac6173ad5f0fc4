"""The operation behind each Fourier transform. All compose from the complex one along one axis."""

from __future__ import annotations

import math
from enum import Enum
from functools import cache, lru_cache
from typing import Any

from numr.contract import DType, linalg_dtype, real_dtype, spectrum_dtype
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.op import Op
from numr.core.primitives.fourier import Transform
from numr.core.spec import Spec
from numr.fft.arguments import Norm, Options, axes_and_lengths


class Form(Enum):
    """Which side of a transform, if either, is half a spectrum. The other side is then real."""

    WHOLE, TO_HALF, FROM_HALF = range(3)


def transform_op(name: str, form: Form, *, inverse: bool) -> Op:
    return _Definition(name, form, inverse).op


# A first call at a short length is mostly this file's work, and its rule and its launch ask the same.
_axes_and_lengths = lru_cache(maxsize=8)(axes_and_lengths)
_spectrum_dtype, _linalg_dtype = cache(spectrum_dtype), cache(linalg_dtype)


class _Definition:
    def __init__(self, name: str, form: Form, inverse: bool) -> None:
        self._name, self._inverse = name, inverse
        self._to_half, self._from_half = form is Form.TO_HALF, form is Form.FROM_HALF
        self.op = Op(name, self._rule, self._prepare, composed=self._composed)

    def _resolve(self, options: Options, x: Spec) -> Transform:
        axes, lengths = _axes_and_lengths(self._name, options, x.shape, from_half=self._from_half)
        norm, scale = options[2], 1.0
        if norm == "ortho":
            scale = math.sqrt(1 / math.prod(lengths))
        elif self._inverse != (norm == "forward"):
            scale = 1 / math.prod(lengths)
        return Transform(axes, lengths, self._inverse, scale)

    def _rule(self, options: Options, x: Spec) -> Spec:
        name, dtype, shape = self._name, _spectrum_dtype(x.dtype, x.default_float), list(x.shape)
        if self._to_half and x.dtype.kind == "c":
            whole = name.replace("rfft", "fft").replace("hfft", "fft")
            raise TypeError(
                f"{name}: the input must be real, but is {x.dtype} of shape {x.shape}; use {whole}()"
            )
        axes, lengths = _axes_and_lengths(name, options, x.shape, from_half=self._from_half)
        if not axes and (self._to_half or self._from_half):
            raise ValueError(f"{name}: at least one axis must be transformed, of an array of shape {x.shape}")
        for at, axis in enumerate(axes):
            shape[axis] = lengths[at]
        if self._to_half:
            shape[axes[-1]] = lengths[-1] // 2 + 1
        return x.replace(tuple(shape), real_dtype(dtype) if self._from_half else dtype)

    def _taken_as(self, x: Spec) -> DType:
        if self._from_half:
            return _spectrum_dtype(x.dtype, x.default_float)
        return _linalg_dtype(x.dtype, default_float=x.default_float)

    def _prepare(self, backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch | None:
        (x,) = inputs
        transform = self._resolve(options, x)
        if len(transform.axes) == 1 and x.dtype.kind == "c" and not self._from_half:
            return backend.fft(transform.axes[0], transform.inverse, transform.scale, inputs, outputs)
        override = getattr(backend, "fftn", None)
        if override is None or not transform.axes or x.dtype is not self._taken_as(x):
            return None
        return override(transform, inputs, outputs)

    def _composed(self, options: Options, x: Array) -> Array:
        if x.dtype is not self._taken_as(x._spec):
            return apply(self.op, options, x.astype(self._taken_as(x._spec)))
        axes, lengths, _, _ = self._resolve(options, x._spec)
        x = x.astype(_spectrum_dtype(x.dtype, x._spec.default_float), copy=not axes)
        op, steps = (
            IFFT if self._inverse else FFT,
            [(n, axes[at], options[2]) for at, n in enumerate(lengths)],
        )
        if self._to_half:
            length, axis, _ = last = steps.pop()
            x = apply(op, last, x)[_along(axis, slice(length // 2 + 1))].copy()
        for step in steps[:-1] if self._from_half else steps:
            x = apply(op, step, x)
        return _real_from_half(op, x, *steps[-1]) if self._from_half else x


def _along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


def _real_from_half(op: Op, x: Array, length: int, axis: int, norm: Norm) -> Array:
    """A term and its missing conjugate add up to twice its real part; the two ends have no such partner."""
    terms = x[_along(axis, slice(length // 2 + 1))] * 2
    for end in (0,) if length % 2 else (0, length // 2):
        index = _along(axis, slice(end, end + 1))
        terms[index] = x[index].real
    return apply(op, (length, axis, norm), terms).real.copy()


FFT: Op = transform_op("fft", Form.WHOLE, inverse=False)
IFFT: Op = transform_op("ifft", Form.WHOLE, inverse=True)
