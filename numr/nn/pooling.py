"""Maxima and averages of the windows of images and of lines."""

from __future__ import annotations

from typing import Any, Literal, overload

from numr import ops
from numr.contract import compute_dtype, inexact_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.primitives.pooling import Pooling
from numr.core.shapes import Shape, ShapeLike, as_integer, as_integers
from numr.ops.conversion import as_operand
from numr.ops.views import remembered
from numr.ops.windows.geometry import per_axis
from numr.ops.windows.pooling import AVERAGE_POOL, MAX_POOL, MAX_POOL_POSITIONS

__all__ = ["adaptive_avg_pool2d", "avg_pool1d", "avg_pool2d", "max_pool1d", "max_pool2d"]

_LAYOUTS = {1: "([batch,] channels, length)", 2: "([batch,] channels, rows, columns)"}


def _check_layout(name: str, axes: int, shape: Shape) -> None:
    if len(shape) - axes not in (1, 2):
        raise ValueError(f"{name}: the input must be {_LAYOUTS[axes]}, but its shape is {shape}")
    if 0 in shape[-axes:]:
        raise ValueError(f"{name}: the input of shape {shape} has no elements to pool")


def _as_real(name: str, input: ArrayLike) -> Array:
    x = as_operand(input)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: the input must be real, not {x.dtype}")
    return x


def _as_float(name: str, input: ArrayLike) -> Array:
    x = _as_real(name, input)
    return x if x.dtype.kind == "f" else x.astype(inexact_dtype(x.dtype, x._spec.default_float))


def _windows(
    name: str, axes: int, x: Array, size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> Pooling:
    return _checked_windows(
        name,
        axes,
        x.shape,
        as_integers(name, size, "kernel_size"),
        as_integers(name, size if stride is None else stride, "stride"),
        as_integers(name, padding, "padding"),
        as_integers(name, dilation, "dilation"),
        bool(ceil_mode),
    )


@remembered
def _checked_windows(name: str, axes: int, shape: Shape, *arguments: Any) -> Pooling:
    _check_layout(name, axes, shape)
    least = {"kernel_size": 1, "stride": 1, "padding": 0, "dilation": 1}
    size, stride, padding, dilation = (
        per_axis(name, what, value[0] if len(value) == 1 else value, axes, least[what])
        for what, value in zip(least, arguments, strict=False)
    )
    pooling, image = Pooling(size, stride, padding, dilation, arguments[-1]), (1, *shape[-axes:])[-2:]
    window = f"kernel_size {size[-axes:]}, dilation {dilation[-axes:]} and padding {padding[-axes:]}"
    for axis, length in enumerate(image):
        if 2 * padding[axis] > size[axis]:
            raise ValueError(
                f"{name}: padding {padding[-axes:]} is more than half of kernel_size {size[-axes:]}"
            )
        if (count := pooling.windows(axis, length)) < 1:
            raise ValueError(f"{name}: no window of {window} fits the input of shape {shape}")
        starts = range(-padding[axis], min(0, count * stride[axis] - padding[axis]), stride[axis])
        if dilation[axis] > length and any(start % dilation[axis] >= length for start in starts):
            raise ValueError(f"{name}: a window of {window} steps over all of the input of shape {shape}")
    # Tables are sized by the strides, so one that is never taken is shortened.
    rows, columns = (min(stride[axis], length + padding[axis]) for axis, length in enumerate(image))
    shortened = pooling._replace(stride=(rows, columns))
    return (
        shortened if all(shortened.windows(*x) == pooling.windows(*x) for x in enumerate(image)) else pooling
    )


@overload
def max_pool1d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
) -> Array: ...
@overload
def max_pool1d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = ...,
) -> Any: ...
def max_pool1d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Array | tuple[Array, Array]:
    """Return the greatest element of each window along the last axis. See `max_pool2d`.

    >>> max_pool1d([[1.0, 3.0, 2.0, 0.0, 5.0]], 2, ceil_mode=True, return_indices=True)
    (Array([[3., 2., 5.]]), Array([[1, 2, 4]]))
    """
    x = _as_real("max_pool1d", input)
    pooling = _windows("max_pool1d", 1, x, kernel_size, stride, padding, dilation, ceil_mode)
    maxima = _of_lines(MAX_POOL, pooling, x)
    return (maxima, _of_lines(MAX_POOL_POSITIONS, pooling, x)) if return_indices else maxima


def _of_lines(op: Any, pooling: Pooling, x: Array) -> Array:
    """A line is an image of one row."""
    pooled: Array = apply(op, pooling, x.reshape(*x.shape[:-1], 1, x.shape[-1]))
    return pooled.reshape(*x.shape[:-1], pooled.shape[-1])


@overload
def max_pool2d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
) -> Array: ...
@overload
def max_pool2d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = ...,
) -> Any: ...
def max_pool2d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Array | tuple[Array, Array]:
    """Return the greatest element of each window over the last two axes, or NaN if it holds one.

    `stride` is `kernel_size` by default, and padding never wins. `ceil_mode` keeps a last window that
    overhangs. `return_indices` adds the row-major place in its plane of each first maximum or first NaN,
    which is the element that gets the gradient.

    >>> max_pool2d([[[1.0, 2.0, 0.0, 1.0], [4.0, 3.0, 1.0, 0.0]]], 2)
    Array([[[4., 1.]]])
    """
    x = _as_real("max_pool2d", input)
    pooling = _windows("max_pool2d", 2, x, kernel_size, stride, padding, dilation, ceil_mode)
    maxima: Array = apply(MAX_POOL, pooling, x)
    return (maxima, apply(MAX_POOL_POSITIONS, pooling, x)) if return_indices else maxima


def avg_pool1d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """Return the mean of each window along the last axis. See `avg_pool2d`.

    >>> avg_pool1d([[2.0, 4.0, 6.0]], 2, padding=1, count_include_pad=False)
    Array([[2., 5.]])
    """
    x = _as_float("avg_pool1d", input)
    pooling = _windows("avg_pool1d", 1, x, kernel_size, stride, padding, 1, ceil_mode)
    return _of_lines(
        AVERAGE_POOL, pooling if count_include_pad else pooling._replace(counts_padding=False), x
    )


def avg_pool2d(
    input: ArrayLike,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """Return the mean of each window over the last two axes. That of integers is a float.

    Padding is zeros, which are counted unless `count_include_pad` is false. `divisor_override` replaces the
    count. The other arguments are those of `max_pool2d`.

    >>> avg_pool2d([[[1.0, 2.0, 0.0, 1.0], [4.0, 3.0, 1.0, 0.0]]], 2)
    Array([[[2.5, 0.5]]])
    """
    name = "avg_pool2d"
    x = _as_float(name, input)
    pooling = _windows(name, 2, x, kernel_size, stride, padding, 1, ceil_mode)
    if divisor_override is not None:
        pooling = pooling._replace(divisor=as_integer(name, "divisor_override", divisor_override))
        if not 0 < abs(pooling.divisor) < 2**63:
            raise ValueError(f"{name}: divisor_override cannot be {divisor_override}")
    return apply(AVERAGE_POOL, pooling if count_include_pad else pooling._replace(counts_padding=False), x)


def adaptive_avg_pool2d(input: ArrayLike, output_size: int | tuple[int | None, int | None]) -> Array:
    """Return the means of as many windows as `output_size` says, spread evenly. None keeps an axis's length.

    Window `i` of `n` along an axis runs from `floor(i * length / n)` to `ceil((i + 1) * length / n)`.

    >>> adaptive_avg_pool2d([[[1.0, 2.0, 6.0], [3.0, 2.0, 2.0]]], (1, 2))
    Array([[[2., 3.]]])
    """
    name = "adaptive_avg_pool2d"
    x = _as_float(name, input)
    _check_layout(name, 2, x.shape)
    image, wanted = x.shape[-2:], output_size
    if isinstance(output_size, tuple | list) and len(output_size) == 2:
        wanted = tuple(own if n is None else n for n, own in zip(output_size, image, strict=True))  # type: ignore[assignment]
    counts = per_axis(name, "output_size", wanted, 2, 1)
    if counts == (1, 1):
        return ops.mean(x, (-2, -1), keepdims=True)
    if not (image[0] % counts[0] or image[1] % counts[1]):
        return avg_pool2d(x, (image[0] // counts[0], image[1] // counts[1]))
    sums, rows = _uneven_sums(x.astype(compute_dtype(x.dtype), copy=False).mT, counts[0])
    sums, columns = _uneven_sums(sums.mT, counts[1])
    return (sums / (rows[:, None] * columns).astype(sums.dtype)).astype(x.dtype, copy=False)


def _uneven_sums(x: Array, count: int) -> tuple[Array, Array]:
    """Return the sums of so many windows along the last axis, and their lengths."""
    length, numbers = x.shape[-1], ops.arange(count, device=x.device)
    starts, stops = numbers * length // count, -(-(numbers + 1) * length // count)
    places = ops.arange(-(-length // count) + 1, device=x.device)[:, None] + starts
    return ops.sum(ops.take(x, places, -1, mode="clip"), -2, where=places < stops), stops - starts
