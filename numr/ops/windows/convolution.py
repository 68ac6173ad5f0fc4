"""A convolution, its transpose and the gradient of its weights. The derivatives of each are the other two.

See `WindowPrimitives` for their operands, and `Convolution` for their options.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numr import ops
from numr.contract import DType, compute_dtype
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Derivative, Fresh, Gradient, no_derivative, reads_others
from numr.core.op import Op
from numr.core.primitives.windows import Convolution, Geometry
from numr.core.primitives.windows import adding_bias as adding_bias
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.ops.indexing.operations import MAP
from numr.ops.windows.geometry import image_size, result_size, window_size


def _result(convolution: Convolution, first: Spec, shape: Shape) -> Spec:
    return first.replace(shape, convolution.epilogue.outputs[0] if convolution.epilogue else first.dtype)


def _forward_rule(convolution: Convolution, x: Spec, w: Spec, *_: Spec) -> Spec:
    size = result_size(convolution.geometry, x.shape, w.shape)
    return _result(convolution, x, (x.shape[0], w.shape[0], *size))


def _transposed_rule(convolution: Convolution, y: Spec, w: Spec, *_: Spec) -> Spec:
    size = image_size(convolution.geometry, y.shape, w.shape)
    return _result(convolution, y, (y.shape[0], w.shape[1] * convolution.geometry.groups, *size))


def _weights_rule(convolution: Convolution, x: Spec, y: Spec) -> Spec:
    size = window_size(convolution.geometry, x.shape, y.shape)
    return x.replace((y.shape[1], x.shape[1] // convolution.geometry.groups, *size))


def _asking_for(primitive: str) -> Callable[[Backend, Convolution, Specs, Specs], Launch | None]:
    def prepare(backend: Backend, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
        override = getattr(backend, primitive, None)
        is_empty = any(0 in x.shape for x in (*inputs, *outputs))
        return override(convolution, inputs, outputs) if override and not is_empty else None

    return prepare


def _padded_zeros(geometry: Geometry, shape: Shape, like: Array) -> tuple[Array, Array]:
    """Return zeros for padded images of that shape, and the view of them that lacks the padding."""
    size = (geometry.before[axis] + shape[2 + axis] + max(geometry.after[axis], 0) for axis in range(2))
    whole = ops.zeros((*shape[:2], *size), compute_dtype(like.dtype), device=like.device)
    top, left = geometry.before
    return whole, whole[:, :, top : top + shape[2], left : left + shape[3]]


def _padded(geometry: Geometry, x: Array) -> Array:
    whole, inside = _padded_zeros(geometry, x.shape, x)
    inside[...] = x
    return whole


def _taps(geometry: Geometry, padded: Array, w: Shape, y: Shape) -> Iterator[tuple[Any, Array]]:
    """Give the index of each tap in the weights, and the view of the elements that it meets."""
    for tap in itertools.product(range(w[2]), range(w[3])):
        rows, columns = (
            slice(at * dilation, at * dilation + (count - 1) * stride + 1, stride)
            for at, dilation, stride, count in zip(
                tap, geometry.dilations, geometry.strides, y[2:], strict=True
            )
        )
        yield (..., *tap), padded[:, :, rows, columns]


def _image_matrices(geometry: Geometry, x: Array) -> Array:
    """Return (batch, groups, a group's channels, pixels)."""
    batch, channels, rows, columns = x.shape
    shape = batch, geometry.groups, channels // geometry.groups, rows * columns
    return x.astype(compute_dtype(x.dtype), copy=False).reshape(shape)


def _grouped_weights(geometry: Geometry, w: Array) -> Array:
    shape = geometry.groups, w.shape[0] // geometry.groups, *w.shape[1:]
    return w.astype(compute_dtype(w.dtype), copy=False).reshape(shape)


def _finished(convolution: Convolution, sums: Array, dtype: DType, extras: Sequence[Array]) -> Array:
    if convolution.epilogue is None:
        return sums.astype(dtype)
    return apply(MAP, convolution.epilogue, sums, *extras)


def _forward_by_taps(convolution: Convolution, x: Array, w: Array, *extras: Array) -> Array:
    geometry, shape = convolution.geometry, _forward_rule(convolution, x._spec, w._spec).shape
    weights = _grouped_weights(geometry, w)
    sums = ops.zeros(shape, weights.dtype, device=x.device)
    for tap, met in _taps(geometry, _padded(geometry, x), w.shape, shape):
        sums += (weights[tap] @ _image_matrices(geometry, met)).reshape(shape)
    return _finished(convolution, sums, x.dtype, extras)


def _transposed_by_taps(convolution: Convolution, y: Array, w: Array, *extras: Array) -> Array:
    geometry, shape = convolution.geometry, _transposed_rule(convolution, y._spec, w._spec).shape
    weights, matrices = _grouped_weights(geometry, w), _image_matrices(geometry, y)
    whole, sums = _padded_zeros(geometry, shape, y)
    for tap, met in _taps(geometry, whole, w.shape, y.shape):
        met[...] += (weights[tap].mT @ matrices).reshape(met.shape)
    return _finished(convolution, sums, y.dtype, extras)


def _weights_by_taps(convolution: Convolution, x: Array, y: Array) -> Array:
    geometry, shape = convolution.geometry, _weights_rule(convolution, x._spec, y._spec).shape
    matrices, w = _image_matrices(geometry, y), ops.empty(shape, x.dtype, device=x.device)
    for tap, met in _taps(geometry, _padded(geometry, x), shape, y.shape):
        w[tap] = ops.sum(matrices @ _image_matrices(geometry, met).mT, axis=0).reshape(shape[:2])
    return w


def _linear(*gradients: Callable[[Convolution, Array, Array], Array]) -> Derivative:
    """Make a rule from `(options, g, the other operand) -> gradient` for each of the two operands."""

    def rule(g: Array, call: Call) -> list[Gradient]:
        if call.options.epilogue not in (None, adding_bias(call.inputs[0].dtype)):
            raise no_derivative(call.op.name)
        plain = Convolution(call.options.geometry)
        found: list[Gradient] = [
            Fresh(gradient(plain, g, call.operands[1 - at])) if call.needs[at] else None
            for at, gradient in enumerate(gradients)
        ]
        return found + [g] * (len(call.needs) - 2)

    return Derivative(rule, lambda _, needs: reads_others(None, needs[:2]))


#: `x, w, *extras -> y`
CONVOLVE_IMAGES: Op = Op(
    "convolution",
    _forward_rule,
    _asking_for("convolve_images"),
    composed=_forward_by_taps,
    derivative=_linear(
        lambda plain, g, w: apply(CONVOLVE_TRANSPOSED, plain, g, w),
        lambda plain, g, x: apply(CONVOLVE_FOR_WEIGHTS, plain, x, g),
    ),
)
#: `y, w, *extras -> x`
CONVOLVE_TRANSPOSED: Op = Op(
    "transposed_convolution",
    _transposed_rule,
    _asking_for("convolve_transposed"),
    composed=_transposed_by_taps,
    derivative=_linear(
        lambda plain, g, w: apply(CONVOLVE_IMAGES, plain, g, w),
        lambda plain, g, y: apply(CONVOLVE_FOR_WEIGHTS, plain, g, y),
    ),
)
#: `x, y -> w`
CONVOLVE_FOR_WEIGHTS: Op = Op(
    "convolution_weights",
    _weights_rule,
    _asking_for("convolve_for_weights"),
    composed=_weights_by_taps,
    derivative=_linear(
        lambda plain, g, y: apply(CONVOLVE_TRANSPOSED, plain, y, g),
        lambda plain, g, x: apply(CONVOLVE_IMAGES, plain, x, g),
    ),
)
