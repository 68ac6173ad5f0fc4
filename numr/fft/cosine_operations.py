"""The operation behind each cosine and sine transform, and its composition from the Fourier transform."""

from __future__ import annotations

import math
from functools import cache
from typing import TypeAlias

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Derivative, Gradient, reads_nothing
from numr.core.op import Op
from numr.core.primitives.fourier import Cosines
from numr.core.spec import Spec
from numr.fft.adjoints import OPPOSITE_NORMS, inverse_name, resized, weighted
from numr.fft.arguments import Options, axes_and_lengths, scale_of
from numr.fft.operations import FFT, float_dtype

#: The options that Fourier transforms have too, the type, and whether to orthogonalise.
_Settings: TypeAlias = tuple[Options, int, bool]
#: Element `j` meets result `k` at the angle `π (j + a) (k + b) / N`, for a period of `2 N`.
#: These are `a` and `b` for each type of cosine transform. A sine transform has 1 for 0.
_SHIFTS = {1: (0.0, 0.0), 2: (0.5, 0.0), 3: (0.0, 0.5), 4: (0.5, 0.5)}
_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}


@cache
def cosine_op(name: str, *, is_sine: bool, inverse: bool) -> Op:
    return _Definition(name, is_sine, inverse).op


class _Definition:
    def __init__(self, name: str, is_sine: bool, inverse: bool) -> None:
        self._name, self._is_sine, self._inverse = name, is_sine, inverse
        derivative = Derivative(self._adjoint, reads_nothing)
        self.op = Op(name, self._rule, self._prepare, composed=self._composed, derivative=derivative)

    def _rule(self, settings: _Settings, x: Spec) -> Spec:
        options, number, _ = settings
        if number not in _SHIFTS:
            raise ValueError(f"{self._name}: type must be 1, 2, 3 or 4, not {number}")
        shape = list(x.shape)
        for axis, length in zip(*axes_and_lengths(self._name, options, x.shape), strict=True):
            if _half_period(number, self._is_sine, length) == 0:
                raise ValueError(
                    f"{self._name}: type 1 needs a length of at least 2, but it is 1 along axis {axis} "
                    f"for an array of shape {x.shape}"
                )
            shape[axis] = length
        return x.replace(tuple(shape), float_dtype(x))

    def _resolve(self, settings: _Settings, x: Spec) -> tuple[Cosines, tuple[int, ...]]:
        options, number, orthogonalize = settings
        axes, lengths = axes_and_lengths(self._name, options, x.shape)
        size = math.prod(2 * _half_period(number, self._is_sine, length) for length in lengths)
        scale = scale_of(options[2], self._inverse, size)
        number = _INVERSE_TYPES[number] if self._inverse else number
        return Cosines(axes, number, self._is_sine, orthogonalize, scale), lengths

    def _prepare(self, backend: Backend, settings: _Settings, inputs: Specs, outputs: Specs) -> Launch | None:
        (x,) = inputs
        transform, override = self._resolve(settings, x)[0], getattr(backend, "dctn", None)
        if override is None or not transform.axes or x.dtype is not float_dtype(x):
            return None
        return override(transform, inputs, outputs)

    def _composed(self, settings: _Settings, x: Array) -> Array:
        if x.dtype is not float_dtype(x._spec):
            return apply(self.op, settings, x.astype(float_dtype(x._spec)))
        transform, lengths = self._resolve(settings, x._spec)
        if len(lengths) != 1:
            (_, _, norm), *rest = settings
            for axis, length in zip(transform.axes, lengths, strict=True):
                x = apply(self.op, ((length, axis, norm), *rest), x)
            return x if lengths else x.copy()
        if x.dtype.kind != "c":
            return _by_fourier(transform, lengths[0], x)
        result = apply(self.op, settings, x.real).astype(x.dtype)
        result.imag[...] = apply(self.op, settings, x.imag)
        return result

    def _adjoint(self, g: Array, call: Call) -> list[Gradient]:
        """Unless it is orthogonalised, a transform halves its input on the mirrors, as does its inverse."""
        transform, lengths = self._resolve(call.options, call.inputs[0])
        (_, _, norm), *rest = call.options
        inverse = cosine_op(inverse_name(self._name), is_sine=self._is_sine, inverse=not self._inverse)

        def on_mirrors(x: Array, shift: float, factor: float) -> Array:
            for axis in () if transform.orthogonalize else transform.axes:
                if ends := _mirrored_ends(transform, shift, x.shape[axis]):
                    x = weighted(x, axis, ends, factor)
            return x

        of_input, of_result = _shifts(transform)
        g = apply(
            inverse, ((lengths, transform.axes, OPPOSITE_NORMS[norm]), *rest), on_mirrors(g, of_result, 2.0)
        )
        return [resized(on_mirrors(g, of_input, 0.5), call.inputs[0].shape)]


def _shifts(transform: Cosines) -> list[float]:
    return [shift or float(transform.is_sine) for shift in _SHIFTS[transform.type]]


def _mirrored_ends(transform: Cosines, shift: float, length: int) -> list[int]:
    half = _half_period(transform.type, transform.is_sine, length)
    return [end for end in {0, length - 1} if end + shift in (0, half)]


def _half_period(number: int, is_sine: bool, length: int) -> int:
    return length if number != 1 else length + 1 if is_sine else length - 1


def _by_fourier(transform: Cosines, length: int, x: Array) -> Array:
    """Take a Fourier transform over a whole period, with the shifts as phases before and after it."""
    (axis,), is_sine = transform.axes, transform.is_sine
    half = _half_period(transform.type, is_sine, length)
    a, b = _shifts(transform)
    x = ops.moveaxis(x, axis, -1)[..., :length]
    positions = ops.arange(length, dtype=x.dtype, device=x.device)
    before = ops.exp(positions * (-1j * math.pi * b / half))
    after = ops.exp((positions + b) * (-1j * math.pi * a / half)) * (2 * transform.scale)
    # An element on a mirror of the period has no twin there, so it counts half.
    weights = (math.sqrt(0.5), math.sqrt(0.5)) if transform.orthogonalize else (0.5, 1.0)
    for factors, shift, weight in zip((before, after), (a, b), weights, strict=True):
        for end in _mirrored_ends(transform, shift, length):
            factors[end] *= weight
    terms = apply(FFT, (2 * half, -1, None), x * before[: x.shape[-1]])[..., :length] * after
    return ops.moveaxis(-terms.imag if is_sine else terms.real, -1, axis).copy()
