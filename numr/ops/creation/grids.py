"""The coordinates of the points of a grid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numr.contract import DTypeLike, int64, promote
from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.core.shapes import ShapeLike, as_shape
from numr.ops.casting import assign
from numr.ops.creation.filled import empty
from numr.ops.creation.ranges import arange, linspace
from numr.ops.manipulation.operands import as_operands, spread
from numr.ops.views import along, broadcast_to, reshape


def _crossed(lines: Sequence[Array], axes: Sequence[int] | None = None) -> list[Array]:
    """Return each array's elements along an axis of its own, so that they broadcast to a grid."""
    count = len(lines)
    return [
        reshape(line, (1,) * axis + (line.size,) + (1,) * (count - axis - 1))
        for line, axis in zip(lines, axes or range(count), strict=True)
    ]


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Return, for each vector, its coordinate at every point of the grid that the vectors span.

    With `indexing="xy"` the first two vectors run along columns and rows, and with "ij" along rows and
    columns. `sparse` leaves the results to broadcast. Without `copy`, dense results are read-only.

    >>> meshgrid([1, 2, 3], [7, 8])
    (Array([[1, 2, 3],
           [1, 2, 3]]), Array([[7, 7, 7],
           [8, 8, 8]]))
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    lines, axes = as_operands(xi), list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    crossed, shape = _crossed(lines, axes), tuple([lines[axis].size for axis in axes])
    if sparse:
        return tuple([x.copy() for x in crossed] if copy else crossed)
    return tuple([spread(x, x._spec.replace(shape)) if copy else broadcast_to(x, shape) for x in crossed])


def _stacked(lines: Sequence[Array], dtype: DTypeLike, device: DeviceLike | None) -> Array:
    result = empty((len(lines), *(x.size for x in lines)), dtype, device=device)
    for axis, line in enumerate(_crossed(lines)):
        assign(along(result, 0, axis), line)
    return result


def indices(
    dimensions: ShapeLike, dtype: DTypeLike = int, sparse: bool = False, *, device: DeviceLike | None = None
) -> Any:
    """Return the index, along each axis, of every element of this shape; if `sparse`, left to broadcast.

    >>> indices((1, 3))
    Array([[[0, 0, 0]],
    <BLANKLINE>
           [[0, 1, 2]]])
    """
    lines = [arange(length, dtype=dtype, device=device) for length in as_shape("indices", dimensions)]
    return tuple(_crossed(lines)) if sparse else _stacked(lines, dtype, device)


def fromfunction(
    function: Callable[..., Any],
    shape: ShapeLike,
    *,
    dtype: DTypeLike = float,
    device: DeviceLike | None = None,
    **kwargs: Any,
) -> Any:
    """Return `function(*indices(shape, dtype), **kwargs)`.

    >>> fromfunction(lambda i, j: i + j, (2, 2), dtype=int)
    Array([[0, 1],
           [1, 2]])
    """
    return function(*indices(shape, dtype, device=device), **kwargs)


def slice_as_range(name: str, part: slice, device: DeviceLike | None = None) -> Array:
    """Return the values of `start:stop:step`. An imaginary step is their number, and includes `stop`."""
    if not isinstance(part, slice) or part.stop is None:
        raise TypeError(f"{name}: each index must be a slice with a stop, not {part!r}")
    start = 0 if part.start is None else part.start
    if _is_count(part.step):
        return linspace(start, part.stop, int(abs(complex(part.step))), device=device)
    return arange(start, part.stop, part.step, device=device)


def _is_count(step: Any) -> bool:
    return isinstance(step, complex) or getattr(getattr(step, "dtype", None), "kind", None) == "c"


def _axis_of_grid(name: str, part: slice) -> Array:
    """NumPy's grids multiply the step itself, where `arange` takes it from its first two values."""
    line = slice_as_range(name, part)
    if line.dtype.kind != "f" or part.step is None or _is_count(part.step):
        return line
    return arange(line.size, dtype=line.dtype, device=line.device) * float(part.step) + float(part.start or 0)


class Grid:
    """`mgrid[...]` is the stacked coordinates of the grid that some slices span, and `ogrid[...]` a tuple
    of them that is left to broadcast. An imaginary step is a number of points, and includes the stop.

    >>> mgrid[0:1:3j], ogrid[:2, 5:7]
    (Array([0. , 0.5, 1. ]), (Array([[0],
           [1]]), Array([[5, 6]])))
    """

    def __init__(self, name: str, sparse: bool) -> None:
        self._name, self._sparse = name, sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if not isinstance(key, tuple):
            return slice_as_range(self._name, key)
        lines = [_axis_of_grid(self._name, part) for part in key]
        dtype = promote(int64, *(x.dtype for x in lines))
        if self._sparse:
            return tuple(_crossed([x.astype(dtype, copy=False) for x in lines]))
        return _stacked(lines, dtype, lines[0].device if lines else None)

    def __repr__(self) -> str:
        return f"numr.{self._name}"


mgrid, ogrid = Grid("mgrid", sparse=False), Grid("ogrid", sparse=True)
