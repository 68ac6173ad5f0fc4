"""The constructors' forms, which the three formats share."""

from __future__ import annotations

import numbers
from typing import Any

from numr import ops
from numr.contract import DTypeLike, is_integer
from numr.core.array import Array
from numr.core.device import DeviceLike
from numr.core.shapes import Shape
from numr.ops.conversion import CPU, asarray
from numr.sparse.arguments import (
    as_indices,
    as_sparse_shape,
    as_vector,
    device_of,
    dtype_on,
    is_scipys,
    plane_of,
    read_lines,
    read_triplets,
)
from numr.sparse.stored import FORMATS, Stored, made_of
from numr.sparse.structure.assembly import as_triplets, assemble, transpose
from numr.sparse.structure.checking import survey_triplets
from numr.sparse.structure.dense import from_dense
from numr.sparse.structure.records import Lines, Triplets, index_dtype


def construct(
    format: str, source: Any, shape: Any, dtype: DTypeLike | None, copy: bool, device: DeviceLike | None
) -> tuple[Shape, Lines | Triplets]:
    """Return the shape and the entries of a new array."""
    name = f"{format}_array"
    asked = None if shape is None else as_sparse_shape(name, shape)
    if isinstance(source, tuple):
        array = _from_tuple(name, format, source, asked, dtype, copy, device)
    elif isinstance(source, Stored) or is_scipys(source):
        given: Any = source if isinstance(source, Stored) else from_scipy(name, source)
        array = given.asformat(format, copy=copy)
        if dtype is not None:
            array = array.astype(dtype_on(device_of(device, array.data), dtype), copy=False)
        if device is not None:
            array = array.to_device(device)
    else:
        array = from_array(name, format, asarray(source, dtype, device=device))
    if asked is not None and asked != array._shape:
        raise ValueError(f"{name}: shape={asked} is not the shape of the first argument, {array._shape}")
    return array._shape, array._entries


def _from_tuple(
    name: str,
    format: str,
    parts: tuple[Any, ...],
    shape: Shape | None,
    dtype: DTypeLike | None,
    copy: bool,
    device: DeviceLike | None,
) -> Any:
    if all(map(_is_length, parts)):
        return empty(name, format, as_sparse_shape(name, parts), dtype, device)
    if len(parts) == 2:
        shape, triplets = read_triplets(name, parts[0], parts[1], shape, dtype, device)
        check_axes(name, format, shape)
        if format == "coo":
            return made_of(format, shape, triplets.copy() if copy else triplets)
        return made_of(format, shape, assemble(name, triplets if format == "csr" else triplets.T))
    if len(parts) != 3 or format == "coo":
        forms = "" if format == "coo" else ", (data, indices, indptr)"
        raise TypeError(f"{name}: a tuple must be a shape{forms} or (data, (row, col))")
    lines = read_lines(name, parts, _sides(name, format, shape) if shape else None, dtype, device)
    shape = shape or ((lines.height, lines.width) if format == "csr" else (lines.width, lines.height))
    return made_of(format, shape, lines.copy() if copy else lines)


def _is_length(value: object) -> bool:
    if isinstance(value, Array):
        return not value.ndim and is_integer(value.dtype)
    return type(value) is int or isinstance(value, numbers.Integral)


def _sides(name: str, format: str, shape: Shape) -> tuple[int, int]:
    check_axes(name, format, shape)
    return (shape[1], shape[0]) if format == "csc" else plane_of(shape)


def checked_format(name: str, format: str | None, default: str) -> str:
    if format is None:
        return default
    if not isinstance(format, str) or format not in FORMATS:
        raise ValueError(f"{name}: the format must be 'csr', 'csc' or 'coo', not {format!r}")
    return format


def check_axes(name: str, format: str, shape: Shape) -> None:
    if format == "csc" and len(shape) != 2:
        raise ValueError(f"{name}: a CSC array has two axes, not the shape {shape}; use CSR or COO")


def empty(name: str, format: str, shape: Shape, dtype: DTypeLike | None, device: DeviceLike | None) -> Any:
    """Return an array with no entries."""
    target, index, (height, width) = device_of(device), index_dtype(*shape), _sides(name, format, shape)
    indices, data = ops.empty(0, index, device=target), ops.empty(0, dtype_on(target, dtype), device=target)
    if format == "coo":
        return made_of(format, shape, Triplets(indices, indices.copy(), data, height, width))
    return made_of(format, shape, Lines(ops.zeros(height + 1, index, device=target), indices, data, width))


def from_array(name: str, format: str, dense: Array) -> Any:
    """Return the sparse form of a dense array."""
    shape = as_sparse_shape(name, dense.shape)
    check_axes(name, format, shape)
    matrix = dense if len(shape) == 2 else dense[None]
    # Reading in the order of memory and transposing the entries is quicker than reading across it.
    by_columns = matrix.flags.f_contiguous and not matrix.flags.c_contiguous
    lines = from_dense(matrix.T if by_columns else matrix)
    if by_columns != (format == "csc"):
        lines = transpose(lines)
    return made_of(format, shape, as_triplets(lines) if format == "coo" else lines)


def from_scipy(name: str, source: Any) -> Any:
    """Return the array that shares the memory of SciPy's, if that is CSR, CSC or COO."""
    shape = as_sparse_shape(name, source.shape)
    if source.format == "coo":
        *first, col = (as_indices(name, "coords", axis, CPU) for axis in source.coords)
        row, data = first[0] if first else ops.zeros_like(col), as_vector(name, "data", source.data, CPU)
        array = made_of("coo", shape, Triplets(row, col, data, *plane_of(shape)))
        array.col = col  # gives both one dtype
        survey_triplets(name, array._entries)
        return array
    if source.format not in ("csr", "csc"):
        return from_scipy(name, source.tocoo())
    parts, sides = (source.data, source.indices, source.indptr), _sides(name, source.format, shape)
    return made_of(source.format, shape, read_lines(name, parts, sides, None, None, narrows=False))
