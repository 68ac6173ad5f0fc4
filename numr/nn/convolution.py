"""Convolutions of batches of lines and images, with PyTorch's layouts and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from numr.contract import DType, promote
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.op import Op
from numr.core.primitives.windows import Convolution
from numr.core.shapes import Shape, as_integer
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.meeting import met
from numr.ops.operands import first_array
from numr.ops.views import remembered
from numr.ops.windows.convolution import CONVOLVE_IMAGES, CONVOLVE_TRANSPOSED, adding_bias
from numr.ops.windows.geometry import Geometry, Pair, fitted, image_size, per_axis, span

__all__ = ["conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d", "depthwise_conv2d"]

#: One integer for all the axes, or one for each.
Sizes: TypeAlias = int | Sequence[int]


def conv1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Array:
    """Slide (filters, channels / groups, taps) along ([batch,] channels, length). See `conv2d`.

    >>> conv1d([[1.0, 2.0, 4.0, 8.0]], [[[-1.0, 1.0]]])
    Array([[1., 2., 4.]])
    """
    return _convolve(_request("conv1d", 1, stride, padding, dilation, groups), input, weight, bias)


def conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Array:
    """Slide (filters, channels / groups, rows, columns) across ([batch,] channels, height, width).

    The filters are not reversed. The padding is zeros: so many on both sides, or "valid" for none, or "same"
    to keep the size. The operands must promote to a real float, and narrow floats are summed in float32.
    Where a weight that is not finite meets the padding, the result may be NaN.

    >>> conv2d([[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]], [[[[1.0, 0.0], [0.0, 1.0]]]], bias=[0.5])
    Array([[[6.5, 8.5]]])
    """
    return _convolve(_request("conv2d", 2, stride, padding, dilation, groups), input, weight, bias)


def depthwise_conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
) -> Array:
    """Return `conv2d` with a group for each channel. The weight is (channels * multiplier, 1, rows, columns).

    >>> depthwise_conv2d([[[1.0, 2.0]], [[3.0, 4.0]]], [[[[1.0, 1.0]]], [[[-1.0, 1.0]]]]).tolist()
    [[[3.0]], [[1.0]]]
    """
    request = _request("depthwise_conv2d", 2, stride, padding, dilation, 1)
    return _convolve(request._replace(groups=None), input, weight, bias)


def conv_transpose1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """Return the transpose of `conv1d`. The weight is (channels, filters / groups, taps).

    >>> conv_transpose1d([[1.0, 10.0]], [[[1.0, 2.0, 3.0]]], stride=2)
    Array([[ 1.,  2., 13., 20., 30.]])
    """
    request = _request("conv_transpose1d", 1, stride, padding, dilation, groups)
    return _convolve(_transposed(request, output_padding), input, weight, bias)


def conv_transpose2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """Return the transpose of `conv2d`. The weight is (channels, filters / groups, rows, columns).

    Each pixel adds a copy of the weights to the result. `padding` is cut from both sides of that, and
    `output_padding` is given back at the far side, to choose among the sizes that a stride confuses.

    >>> conv_transpose2d([[[1.0, 10.0]]], [[[[1.0, 2.0], [3.0, 4.0]]]], stride=2)
    Array([[[ 1.,  2., 10., 20.],
            [ 3.,  4., 30., 40.]]])
    """
    request = _request("conv_transpose2d", 2, stride, padding, dilation, groups)
    return _convolve(_transposed(request, output_padding), input, weight, bias)


class _Request(NamedTuple):
    """The arguments that are not arrays. A line is an image of one row."""

    name: str
    axes: int
    strides: Pair
    #: None is "same".
    padding: Pair | None
    dilations: Pair
    #: None is one for each channel.
    groups: int | None
    #: Only a transposed convolution has it.
    output_padding: Pair | None = None

    def shown(self, pair: Shape) -> object:
        return pair[-1] if self.axes == 1 else pair[-2:]


def _request(name: str, axes: int, stride: Any, padding: Any, dilation: Any, groups: Any) -> _Request:
    if type(stride) is type(padding) is type(dilation) is type(groups) is int:
        return _kept_request(name, axes, stride, padding, dilation, groups)
    return _read_request(name, axes, stride, padding, dilation, groups)


def _read_request(name: str, axes: int, stride: Any, padding: Any, dilation: Any, groups: Any) -> _Request:
    strides = per_axis(name, "stride", stride, axes, 1)
    dilations = per_axis(name, "dilation", dilation, axes, 1)
    if (groups := as_integer(name, "groups", groups)) < 1:
        raise ValueError(f"{name}: groups must be at least 1, not {groups}")
    if not isinstance(padding, str) or "transpose" in name:
        return _Request(name, axes, strides, per_axis(name, "padding", padding, axes, 0), dilations, groups)
    if padding not in ("same", "valid"):
        raise ValueError(f"{name}: padding must be 'same', 'valid' or integers, not {padding!r}")
    if padding == "same" and strides != (1, 1):
        raise ValueError(f"{name}: padding='same' needs a stride of 1, not {stride}; give it in integers")
    return _Request(name, axes, strides, None if padding == "same" else (0, 0), dilations, groups)


_kept_request = remembered(_read_request)


def _transposed(request: _Request, output_padding: Any) -> _Request:
    added = per_axis(request.name, "output_padding", output_padding, request.axes, 0)
    if any(added[axis] >= max(request.strides[axis], request.dilations[axis]) for axis in range(2)):
        raise ValueError(
            f"{request.name}: output_padding {request.shown(added)} must be less than the stride "
            f"{request.shown(request.strides)} or the dilation {request.shown(request.dilations)}"
        )
    return request._replace(output_padding=added)


def _convolve(request: _Request, x: Any, w: Any, bias: Any) -> Array:
    operands = [x, w] if bias is None else [x, w, bias]
    if not (isinstance(x, Array) and isinstance(w, Array) and isinstance(operands[-1], Array)):
        beside = first_array(operands)
        operands = list(met(operands, [as_operand(value, beside) for value in operands]))
    op, convolution, dtype, shapes = _plan(request, *[value._spec for value in operands])
    is_batched = operands[0].ndim == request.axes + 2
    for at, value in enumerate(operands):
        value = value if value.dtype is dtype else value.astype(dtype)
        operands[at] = value if value.shape == shapes[at] else value.reshape(shapes[at])
    y = apply(op, convolution, *operands)
    if is_batched and request.axes == 2:
        return y
    return y.reshape(y.shape[not is_batched : 2] + y.shape[-request.axes :])


@remembered
def _plan(request: _Request, x: Spec, w: Spec, *bias: Spec) -> tuple[Op, Convolution, DType, list[Shape]]:
    """Check the operands, and return the call with their dtype and their shapes for it."""
    name, axes = request.name, request.axes
    if len(x.shape) - axes not in (1, 2):
        layout = "[batch,] channels, " + ("length" if axes == 1 else "height, width")
        raise ValueError(f"{name}: the input must be ({layout}), not of shape {x.shape}")
    if len(w.shape) != axes + 2 or 0 in w.shape[2:]:
        raise ValueError(f"{name}: the weight must have {axes + 2} axes and a tap, not the shape {w.shape}")
    image, window = ((1, *shape[:-axes])[-2:] + (1, *shape[-axes:])[-2:] for shape in (x.shape, w.shape))
    groups = request.groups or max(image[1], 1)
    filters = _count_filters(request, groups, x.shape, w.shape)
    if bias and bias[0].shape != (filters,):
        raise ValueError(f"{name}: the bias must have the shape {(filters,)}, not {bias[0].shape}")
    dtype = promote(*(value.dtype for value in (x, w, *bias)), default_float=x.default_float)
    if dtype.kind != "f":
        raise TypeError(f"{name}: is not defined for {dtype}; convert the operands to a real float")
    is_transposed = request.output_padding is not None
    geometry = (_transposed_geometry if is_transposed else _geometry)(request, image, window)
    convolution = Convolution(geometry._replace(groups=groups), adding_bias(dtype) if bias else None)
    op = CONVOLVE_TRANSPOSED if is_transposed else CONVOLVE_IMAGES
    return op, convolution, dtype, [image, window, (filters, 1, 1)]


def _count_filters(request: _Request, groups: int, x: Shape, w: Shape) -> int:
    name, channels = request.name, x[-1 - request.axes]
    if request.groups is None and (w[1] != 1 or w[0] % groups or not channels):
        raise ValueError(
            f"{name}: for an input of {channels} channels the weight must be "
            f"({channels} * multiplier, 1, rows, columns), not {w}"
        )
    if w[0] % groups:
        raise ValueError(f"{name}: groups={groups} does not divide the first axis of the weight {w}")
    expected = w[1] * groups if request.output_padding is None else w[0]
    if channels != expected:
        raise ValueError(
            f"{name}: the weight {w} with groups={groups} takes {expected} channels, "
            f"but the input {x} has {channels}"
        )
    return w[0] if request.output_padding is None else w[1] * groups


def _geometry(request: _Request, image: Shape, window: Shape) -> Geometry:
    rows, columns = map(span, window[2:], request.dilations)
    before = request.padding or ((rows - 1) // 2, (columns - 1) // 2)
    after = request.padding or (rows // 2, columns // 2)
    padded = tuple(map(sum, zip(before, image[2:], after, strict=True)))
    if rows > padded[0] or columns > padded[1]:
        raise ValueError(
            f"{request.name}: the kernel of size {request.shown(window)} with dilation "
            f"{request.shown(request.dilations)} is larger than the padded input, {request.shown(padded)}"
        )
    return fitted(Geometry(request.strides, before, after, request.dilations), image, window)


def _transposed_geometry(request: _Request, image: Shape, window: Shape) -> Geometry:
    before, added = request.padding, request.output_padding
    assert before is not None
    assert added is not None
    after = before[0] - added[0], before[1] - added[1]
    geometry = Geometry(request.strides, before, after, request.dilations)
    if 0 in image[2:]:
        raise ValueError(f"{request.name}: the input's size, {request.shown(image)}, leaves it no pixels")
    if min(size := image_size(geometry, image, window)) < 1:
        raise ValueError(
            f"{request.name}: padding {request.shown(before)} leaves a result of size {request.shown(size)}"
        )
    return geometry
