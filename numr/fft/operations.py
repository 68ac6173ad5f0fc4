"""The operation behind each Fourier transform. All compose from the complex one along one axis."""

from __future__ import annotations

import math
from enum import Enum
from functools import cache
from typing import Any

from numr.contract import DType, linalg_dtype, real_dtype, spectrum_dtype
from numr.core.apply import apply, apply_into
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Derivative, Gradient, reads_nothing
from numr.core.op import Op
from numr.core.primitives.fourier import Transform
from numr.core.spec import Spec
from numr.fft.adjoints import OPPOSITE_NORMS, inverse_name, resized, weighted
from numr.fft.arguments import Norm, Options, axes_and_lengths, scale_of
from numr.ops.mapping import as_target, written
from numr.ops.outputs import can_receive, deliver
from numr.ops.views import along


class Form(Enum):
    """Which side of a transform, if either, is half a spectrum. The other side is then real."""

    WHOLE, TO_HALF, FROM_HALF = range(3)


@cache
def transform_op(name: str, form: Form, *, inverse: bool) -> Op:
    return _Definition(name, form, inverse).op


def apply_to_out(op: Op, options: Any, x: Array, out: Any) -> Array:
    """Return the result, in `out` if there is one: directly, once such a call has been prepared."""
    if out is not None and (direct := op.direct.get((options, x._spec))):
        target = as_target(op.name, out)
        if target._spec is direct[2] and can_receive(target, x):
            apply_into(op, options, target, x)
            return written(out, target)
    return deliver(op.name, apply(op, options, x), out)


_spectrum_dtype, _linalg_dtype = cache(spectrum_dtype), cache(linalg_dtype)


def float_dtype(x: Spec) -> DType:
    """Return the dtype in which a transform takes `x`."""
    return _linalg_dtype(x.dtype, default_float=x.default_float)


class _Definition:
    def __init__(self, name: str, form: Form, inverse: bool) -> None:
        self._name, self._inverse = name, inverse
        self._to_half, self._from_half = form is Form.TO_HALF, form is Form.FROM_HALF
        derivative = Derivative(self._adjoint, reads_nothing)
        self.op = Op(name, self._rule, self._prepare, composed=self._composed, derivative=derivative)

    def _resolve(self, options: Options, x: Spec) -> Transform:
        axes, lengths = axes_and_lengths(self._name, options, x.shape, from_half=self._from_half)
        return Transform(
            axes, lengths, self._inverse, scale_of(options[2], self._inverse, math.prod(lengths))
        )

    def _rule(self, options: Options, x: Spec) -> Spec:
        name, dtype, shape = self._name, _spectrum_dtype(x.dtype, x.default_float), list(x.shape)
        if self._to_half and x.dtype.kind == "c":
            whole = name.replace("rfft", "fft").replace("hfft", "fft")
            raise TypeError(
                f"{name}: the input must be real, but is {x.dtype} of shape {x.shape}; use {whole}()"
            )
        axes, lengths = axes_and_lengths(name, options, x.shape, from_half=self._from_half)
        if not axes and (self._to_half or self._from_half):
            raise ValueError(f"{name}: at least one axis must be transformed, of an array of shape {x.shape}")
        for at, axis in enumerate(axes):
            shape[axis] = lengths[at]
        if self._to_half:
            shape[axes[-1]] = lengths[-1] // 2 + 1
        return x.replace(tuple(shape), real_dtype(dtype) if self._from_half else dtype)

    def _taken_as(self, x: Spec) -> DType:
        return _spectrum_dtype(x.dtype, x.default_float) if self._from_half else float_dtype(x)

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
            x = along(apply(op, last, x), axis, slice(length // 2 + 1)).copy()
        for step in steps[:-1] if self._from_half else steps:
            x = apply(op, step, x)
        return _real_from_half(op, x, *steps[-1]) if self._from_half else x

    def _adjoint(self, g: Array, call: Call) -> list[Gradient]:
        """In half a spectrum, each term but those at the ends stands for its conjugate too."""
        axes, lengths, _, _ = self._resolve(call.options, call.inputs[0])
        form = Form.FROM_HALF if self._to_half else Form.TO_HALF if self._from_half else Form.WHOLE
        inverse = transform_op(inverse_name(self._name), form, inverse=not self._inverse)
        if self._to_half:
            g = weighted(g, axes[-1], _unpaired(lengths[-1]), 1.0, 0.5)
        g = apply(inverse, (lengths, axes, OPPOSITE_NORMS[call.options[2]]), g)
        if self._from_half:
            g = weighted(g, axes[-1], _unpaired(lengths[-1]), 1.0, 2.0)
        return [resized(g, call.inputs[0].shape)]


def _unpaired(length: int) -> tuple[int, ...]:
    return (0,) if length % 2 else (0, length // 2)


def _real_from_half(op: Op, x: Array, length: int, axis: int, norm: Norm) -> Array:
    """A term and its missing conjugate add up to twice its real part; the two ends have no such partner."""
    terms = along(x, axis, slice(length // 2 + 1)) * 2
    for end in _unpaired(length):
        own = slice(end, end + 1)
        along(terms, axis, own)[...] = along(x, axis, own).real
    return apply(op, (length, axis, norm), terms).real.copy()


FFT: Op = transform_op("fft", Form.WHOLE, inverse=False)
IFFT: Op = transform_op("ifft", Form.WHOLE, inverse=True)
