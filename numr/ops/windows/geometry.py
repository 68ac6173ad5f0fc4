"""The sizes that go with a `Geometry`, and the making of one from a public function's arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numr.core.primitives.windows import Geometry as Geometry
from numr.core.primitives.windows import Pair as Pair
from numr.core.shapes import Shape, as_integers

#: Kernels work out positions in 64 bits, and GPUs in 32.
_LARGEST = 2**31 - 1


def span(taps: int, dilation: int) -> int:
    """Return the length that a window covers."""
    return (taps - 1) * dilation + 1


def _axes(geometry: Geometry, first: Shape, second: Shape) -> Iterator[tuple[int, ...]]:
    """Give each axis's stride, whole padding and dilation, and its length in two shapes."""
    paddings = map(sum, zip(geometry.before, geometry.after, strict=True))
    return zip(geometry.strides, paddings, geometry.dilations, first[-2:], second[-2:], strict=True)


def result_size(geometry: Geometry, image: Shape, window: Shape) -> Shape:
    """Return how many windows there are each way. Only the last two axes of a shape count, here and below."""
    return tuple(
        (length + padding - span(taps, dilation)) // stride + 1
        for stride, padding, dilation, length, taps in _axes(geometry, image, window)
    )


def image_size(geometry: Geometry, result: Shape, window: Shape) -> Shape:
    return tuple(
        (count - 1) * stride + span(taps, dilation) - padding
        for stride, padding, dilation, count, taps in _axes(geometry, result, window)
    )


def window_size(geometry: Geometry, image: Shape, result: Shape) -> Shape:
    return tuple(
        (length + padding - (count - 1) * stride - 1) // dilation + 1
        for stride, padding, dilation, length, count in _axes(geometry, image, result)
    )


def fitted(geometry: Geometry, image: Shape, window: Shape) -> Geometry:
    """Return the geometry with its padding cut back to the end of the last whole window."""
    reached = image_size(geometry, result_size(geometry, image, window), window)
    rows, columns = (geometry.after[axis] + reached[axis] - image[axis - 2] for axis in range(2))
    return geometry._replace(after=(rows, columns))


def per_axis(name: str, what: str, value: Any, axes: int, least: int) -> Pair:
    """Return an argument that is one integer, or one for each axis. A line is an image of one row."""
    values = as_integers(name, value, what)
    if len(values) not in (1, axes):
        raise ValueError(f"{name}: {what} must be one integer{' or two' * (axes - 1)}, not {value!r}")
    if not least <= min(values) <= max(values) <= _LARGEST:
        bound = f"at least {least}" if min(values) < least else "less than 2**31"
        raise ValueError(f"{name}: {what} must be {bound}, not {value!r}")
    return (least if axes == 1 else values[0]), values[-1]
