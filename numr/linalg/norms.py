"""Norms of vectors and matrices. Each takes one pass, and is right whenever it fits its dtype."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

from numr import ops
from numr.contract import DType, linalg_dtype, real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike, Axes, Scalar
from numr.core.derivative import Derivative
from numr.core.shapes import normalize_axes
from numr.linalg.norm_derivatives import of_euclidean, of_extreme_size, of_power_norm, of_total_size
from numr.linalg.singular import svdvals
from numr.ops.conversion import as_operand
from numr.ops.operands import from_number
from numr.ops.reductions.arguments import as_axes
from numr.ops.reductions.reducing import Reduction, reduce_by, reduction
from numr.scalar import functions, norms
from numr.scalar.floats import FORMATS
from numr.scalar.folds import Monoid

__all__ = ["matrix_norm", "norm", "vector_norm"]


def _norm(
    monoid: Callable[[DType], Monoid], derivative: Derivative, needs_elements: bool = False
) -> Reduction:
    return reduction(
        "norm",
        lambda request: monoid(linalg_dtype(request.source, default_float=request.default_float)),
        needs_elements=needs_elements,
        derivative=derivative,
    )


EUCLIDEAN, POWER_NORM = _norm(norms.euclidean, of_euclidean), _norm(norms.power_norm, of_power_norm)
TOTAL_SIZE = _norm(partial(norms.of_sizes, function=functions.add, identity=0.0), of_total_size)
GREATEST_SIZE = _norm(
    partial(norms.of_sizes, function=functions.maximum, identity=0.0), of_extreme_size(True)
)
LEAST_SIZE = _norm(
    partial(norms.of_sizes, function=functions.minimum, identity=math.inf), of_extreme_size(False), True
)

_BY_ORDER = {2: EUCLIDEAN, 1: TOTAL_SIZE, math.inf: GREATEST_SIZE, -math.inf: LEAST_SIZE}
_FROBENIUS = (None, "fro", "f")
_MATRIX_ORDERS = (*_FROBENIUS, "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the norm of vectors along one `axis`, or of matrices in two.

    Without `axis`, `x` is one vector or matrix; without `ord` too, it is the 2-norm of all elements.
    See `vector_norm` and `matrix_norm` for `ord`. Unlike NumPy's, it overflows or underflows only if the
    result does, and that of narrow floats is float32.

    >>> norm([3e200, 4e200]), norm([[1, -2], [3, 4]], 1), norm([[3, 4], [6, 8]], axis=1)
    (Array(5.e+200), Array(6.), Array([ 5., 10.]))
    """
    if type(x) is not Array:
        x = as_operand(x)
    ndim = len(x._spec.shape)
    if (type(axis) is int and ndim) or (axis is None and (ord is None or ndim == 1)):
        return _vector_norm("norm", x, ord, axis, keepdims)
    axes = _axes("norm", axis, x)
    if len(axes) == 1:
        return _vector_norm("norm", x, ord, axes, keepdims)
    if len(axes) == 2:
        return _matrix_norm("norm", x, ord, axes, keepdims)
    raise ValueError(
        f"norm: ord={ord!r} needs one axis or two, not the axes {axes} of the shape {x.shape}; "
        "pass axis=, or use vector_norm"
    )


def vector_norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2) -> Array:
    """Return `sum(abs(x) ** ord) ** (1 / ord)` over any axes, or over all.

    An infinite `ord` gives the greatest or the least absolute value, and 0 counts those that are not zero.

    >>> vector_norm([[1, 2], [2, -4]]), vector_norm([[1, 2], [2, -4]], axis=0, ord=1)
    (Array(5.), Array([3., 6.]))
    """
    x = as_operand(x)
    axes = None if axis is None else _axes("vector_norm", axis, x)
    return _vector_norm("vector_norm", x, ord, axes, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """Return the norm of each matrix, which lies in the last two axes.

    `ord` is "fro", "nuc" (the sum of the singular values), 2 (the greatest of them), 1 (the greatest sum
    of a column's absolute values) or infinity (of a row's). A negative one takes the least instead.

    >>> matrix_norm([[1, 2], [2, -4]]), matrix_norm([[1, 2], [2, -4]], ord=-1)
    (Array(5.), Array(3.))
    """
    x = as_operand(x)
    if x.ndim < 2:
        raise ValueError(f"matrix_norm: needs a matrix or a stack of them, but the shape is {x.shape}")
    return _matrix_norm("matrix_norm", x, ord, (x.ndim - 2, x.ndim - 1), keepdims)


def _axes(name: str, axis: Axes, x: Array) -> tuple[int, ...]:
    given = as_axes(name, axis)
    return tuple(range(x.ndim)) if given is None else normalize_axes(name, given, x.shape)


def _as_order(ord: Any) -> Any:
    return ord.item() if getattr(ord, "ndim", None) == 0 else ord


def _vector_norm(name: str, x: Array, ord: Any, axes: Axes, keepdims: bool) -> Array:
    if ord is None:
        ord = 2
    elif type(ord) is not int and type(ord) is not float:
        ord = _as_order(ord)
        if not isinstance(ord, numbers.Real):
            raise ValueError(f"{name}: the ord of a vector's norm is a real number, not {ord!r}")
    if op := _BY_ORDER.get(ord):
        return apply(op, (axes, bool(keepdims), None, False, False), x)
    real = real_dtype(linalg_dtype(x.dtype, default_float=x._spec.default_float))
    if ord == 0:
        return ops.count_nonzero(x, axes, keepdims=keepdims).astype(real)
    if abs(ord) > 2.0 ** (FORMATS[real].precision + 8):  # so high a root of any count rounds to 1
        return _vector_norm(name, x, math.inf if ord > 0 else -math.inf, axes, keepdims)
    power = (from_number(float(ord), x._spec.replace((), real), Scalar),)
    return reduce_by(POWER_NORM, x, axes, None, keepdims, others=power, parameters=power)


def _matrix_norm(name: str, x: Array, ord: Any, axes: tuple[int, ...], keepdims: bool) -> Array:
    ord = _as_order(ord)
    if getattr(ord, "ndim", 0) or ord not in _MATRIX_ORDERS:
        raise ValueError(f"{name}: the ord of a matrix's norm is 'fro', 'nuc', ±1, ±2 or ±inf, not {ord!r}")
    if ord in _FROBENIUS:
        return _vector_norm(name, x, 2, axes, keepdims)
    outer = 1 if ord == "nuc" else math.copysign(math.inf, ord)
    if ord in ("nuc", 2, -2):
        values = svdvals(ops.moveaxis(x, axes, (-2, -1)), errors="nan")
        result = _vector_norm(name, values, outer, -1, False)
        return ops.expand_dims(result, axes) if keepdims else result
    sums = _vector_norm(name, x, 1, axes[:1] if abs(ord) == 1 else axes[1:], True)
    return _vector_norm(name, sums, outer, axes, keepdims)
