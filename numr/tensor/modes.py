"""A tensor along one of its axes, which are called modes."""

from __future__ import annotations

import math

import numr.ops as ops
from numr.core.array import Array, ArrayLike
from numr.core.shapes import ShapeLike, as_shape, normalize_axis
from numr.ops.conversion import as_operand
from numr.ops.meeting import as_pair


def unfold(tensor: ArrayLike, mode: int) -> Array:
    """Return the matrix whose rows are the slices along `mode`. It is a view where it can be.

    >>> unfold([[[0, 1], [2, 3]], [[4, 5], [6, 7]]], 1)
    Array([[0, 1, 4, 5],
           [2, 3, 6, 7]])
    """
    x = as_operand(tensor)
    x = ops.moveaxis(x, normalize_axis("unfold", mode, x.shape), 0)
    return x.reshape(x.shape[0], math.prod(x.shape[1:]))


def fold(unfolded_tensor: ArrayLike, mode: int, shape: ShapeLike) -> Array:
    """Return the tensor of this shape from which `unfold` makes the matrix.

    >>> fold([[0, 1, 4, 5], [2, 3, 6, 7]], 1, (2, 2, 2))[1]
    Array([[4, 5],
           [6, 7]])
    """
    matrix, shape = as_operand(unfolded_tensor), as_shape("fold", shape)
    mode = normalize_axis("fold", mode, shape)
    others = (*shape[:mode], *shape[mode + 1 :])
    if matrix.shape != (wanted := (shape[mode], math.prod(others))):
        raise ValueError(f"fold: mode {mode} of the shape {shape} unfolds to {wanted}, not to {matrix.shape}")
    return ops.moveaxis(matrix.reshape(shape[mode], *others), 0, mode)


def mode_dot(tensor: ArrayLike, matrix_or_vector: ArrayLike, mode: int, transpose: bool = False) -> Array:
    """Return the tensor with a matrix, or its adjoint if `transpose`, applied to each line along `mode`.

    A vector takes the mode away. The dtype is that of `matmul`.

    >>> mode_dot([[1.0, 2.0], [3.0, 4.0]], [[1.0, 1.0]], 0)
    Array([[4., 6.]])
    """
    x, factor = as_pair(tensor, matrix_or_vector)
    return checked_mode_product("mode_dot", x, factor, mode, transpose)


def checked_mode_product(name: str, x: Array, factor: Array, mode: int, transpose: bool) -> Array:
    mode, given = normalize_axis(name, mode, x.shape), factor.shape
    if factor.ndim == 2 and transpose:
        factor = conjugate(factor).T
    if factor.ndim not in (1, 2) or factor.shape[-1] != x.shape[mode]:
        raise ValueError(
            f"{name}: mode {mode} of the shape {x.shape} needs a vector of {x.shape[mode]} elements, or a "
            f"matrix with as many {'rows' if transpose else 'columns'}, but the shape is {given}"
        )
    return mode_product(x, factor, mode)


def mode_product(x: Array, factor: Array, mode: int) -> Array:
    """A row-major tensor is read where it lies, and the result is row-major too."""
    before, length, after = x.shape[:mode], x.shape[mode], x.shape[mode + 1 :]
    slabs, lines = math.prod(before), math.prod(after)
    product = x.reshape(slabs, length) @ factor.T if lines == 1 else factor @ x.reshape(slabs, length, lines)
    return product.reshape((*before, *factor.shape[:-1], *after))


def conjugate(x: Array) -> Array:
    """A real array is not copied."""
    return ops.conj(x) if x.dtype.kind == "c" else x
