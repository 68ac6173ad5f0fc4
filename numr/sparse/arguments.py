"""Reading the arguments of the constructors."""

from __future__ import annotations

import sys
from typing import Any

from numr import ops
from numr.contract import DType, DTypeLike, as_dtype, int32, int64, is_integer
from numr.core.array import Array
from numr.core.device import Device, DeviceLike
from numr.core.shapes import Shape, as_shape
from numr.core.tracing import Traced
from numr.ops.conversion import CPU, asarray
from numr.sparse.structure.checking import check_lengths, refuse_index, span, survey
from numr.sparse.structure.records import Lines, Triplets, index_dtype

_MOST_INT64 = 2**63 - 1


def is_scipys(value: object) -> bool:
    """Whoever holds one of SciPy's sparse arrays or matrices has imported SciPy already."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and module.issparse(value)


def as_sparse_shape(name: str, value: Any) -> Shape:
    shape = as_shape(name, value)
    if not 1 <= len(shape) <= 2:
        raise ValueError(f"{name}: a sparse array has one or two axes, so the shape cannot be {shape}")
    if max(shape) >= _MOST_INT64:
        raise ValueError(f"{name}: the shape {shape} is too large for int64 indices")
    return shape


def device_of(device: DeviceLike | None, *values: object) -> Device:
    if device is not None:
        return Device(device)
    for value in values:
        if isinstance(value, Array):
            return value._spec.device
    return CPU


def dtype_on(device: Device, dtype: DTypeLike | None) -> DType:
    default = device._backend.default_float
    return default if dtype is None else as_dtype(dtype, default)


def as_vector(name: str, what: str, value: Any, device: Device, dtype: DTypeLike | None = None) -> Array:
    """Return a contiguous vector, which shares the memory of `value` if it can."""
    vector = asarray(value, dtype, device=None if device is CPU and type(value) is not Array else device)
    if len(vector._spec.shape) != 1:
        raise ValueError(f"{name}: {what} must have one axis, not the shape {vector.shape}")
    if isinstance(vector, Traced) or vector._storage.strides[0] == vector._spec.dtype.itemsize:
        return vector
    return vector.copy()


def as_indices(name: str, what: str, value: Any, device: Device) -> Array:
    """Return a contiguous vector of int32 or int64."""
    indices = as_vector(name, what, value, device)
    dtype = indices._spec.dtype
    if dtype is int32 or dtype is int64:
        return indices
    if not is_integer(dtype) and indices.size:
        raise TypeError(f"{name}: {what} must hold integers, not {dtype}; convert it with astype()")
    return indices.astype(int32 if dtype.itemsize < 4 else int64, saturate=True)


def read_triplets(
    name: str,
    values: Any,
    coords: Any,
    shape: Shape | None,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
) -> tuple[Shape, Triplets]:
    """Return the shape and the checked entries of `(data, (row, col))`, or of `(data, (positions,))`."""
    try:
        axes = tuple(coords)
    except TypeError:
        raise TypeError(f"{name}: a pair must be a shape or (data, (row, col))") from None
    if not 1 <= len(axes) <= 2 or (shape is not None and len(shape) != len(axes)):
        wanted = "one or two axes" if shape is None else f"the shape {shape}"
        raise ValueError(f"{name}: {len(axes)} arrays of coordinates do not fit an array of {wanted}")
    target, labels = device_of(device, values, *axes), ("row", "col")[-len(axes) :]
    data = as_vector(name, "data", values, target, dtype)
    places = [as_indices(name, label, axis, target) for label, axis in zip(labels, axes, strict=True)]
    spans = [span(axis) for axis in places]
    if shape is None:
        if not places[0].size:
            raise ValueError(f"{name}: with no entries there is nothing to infer the shape from; pass shape=")
        needs = zip(spans, places, strict=True)
        shape = as_sparse_shape(name, [x if x >= 0 else _length_for(axis) for x, axis in needs])
    for label, axis, needed, length in zip(labels, places, spans, shape, strict=True):
        if not 0 <= needed <= length:
            refuse_index(name, label, axis, length)
    index = index_dtype(*shape, len(data))
    places = [axis if axis._spec.dtype is index else axis.astype(index) for axis in places]
    row = places[0] if len(shape) == 2 else ops.zeros_like(places[0])
    triplets = Triplets(row, places[-1], data, *plane_of(shape))
    check_lengths(name, triplets)
    return shape, triplets


def _length_for(indices: Array) -> int:
    """Return a valid length whatever the indices are, so that the error can name a bad one."""
    return min(max(int(indices.max()) + 1, 0), _MOST_INT64 - 1)


def read_lines(
    name: str,
    parts: tuple[Any, ...],
    sides: tuple[int, int] | None,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
    *,
    narrows: bool = True,
) -> Lines:
    """Return the checked lines of `(data, indices, indptr)`. `sides` has their number and their width."""
    target = device_of(device, *parts)
    data = as_vector(name, "data", parts[0], target, dtype)
    indices, indptr = (
        as_indices(name, "indices", parts[1], target),
        as_indices(name, "indptr", parts[2], target),
    )
    if sides is None:
        if not (indices.size and indptr.size):
            raise ValueError(f"{name}: with no entries there is nothing to infer the shape from; pass shape=")
        sides = len(indptr) - 1, _length_for(indices)
    check_pointer_count(name, indptr, sides[0])
    index = index_dtype(*sides, len(indices))
    if index is int64 or indices._spec.dtype is not indptr._spec.dtype:
        indices, indptr = indices.astype(int64, copy=False), indptr.astype(int64, copy=False)
    lines = survey(name, Lines(indptr, indices, data, sides[1]))[0]
    return lines.indexed_by(index) if narrows else lines


def check_pointer_count(name: str, indptr: Array, lines: int) -> None:
    if indptr._spec.shape[0] != lines + 1:
        raise ValueError(f"{name}: indptr has {len(indptr)} elements, but the shape needs {lines + 1}")


def plane_of(shape: Shape) -> tuple[int, int]:
    """Return the rows and columns in which an array is stored: a vector is one row."""
    return (shape[0], shape[1]) if len(shape) == 2 else (1, shape[0])
