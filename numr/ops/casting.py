"""Copies, casts and assignment."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from numpy.exceptions import ComplexWarning

from numr.contract import DType, DTypeLike, as_dtype
from numr.core.apply import apply, apply_into
from numr.core.array import Array, ArrayLike, Scalar, wrap
from numr.core.backend import Backend, Launch, Specs
from numr.core.errors import warn
from numr.core.op import Op
from numr.core.shapes import Shape, broadcasts_to
from numr.core.spec import Spec
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import PYTHON_SCALARS, from_number
from numr.scalar import Expression, record
from numr.scalar.casts import cast

__all__ = ["ascontiguousarray", "astype", "copy"]


class Cast(NamedTuple):
    dtype: DType
    saturate: bool = False
    #: What the source is broadcast to, if not its own shape.
    shape: Shape | None = None


def _cast_rule(options: Cast, source: Spec) -> Spec:
    if options.shape is not None and not broadcasts_to(source.shape, options.shape):
        raise ValueError(
            f"assignment: a value of shape {source.shape} does not fit the shape {options.shape}"
        )
    return source.replace(options.shape, options.dtype)


def _prepare_cast(backend: Backend, options: Cast, inputs: Specs, outputs: Specs) -> Launch:
    return backend.map(cast_expression(inputs[0].dtype, options.dtype, options.saturate), inputs, outputs)


@cache
def cast_expression(source: DType, target: DType, saturate: bool = False) -> Expression:
    return record(lambda x: cast(x, target, saturate=saturate), source)


CAST = Op("assignment", _cast_rule, _prepare_cast)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, saturate: bool = False) -> Array:
    """Return the values in another dtype, row-major; or `x` itself, if it has that dtype and not `copy`.

    A float becomes an integer by truncating and clamping, and NaN becomes 0. Integers wrap, or are
    clamped if `saturate`.

    >>> astype([1.9, -1e9, float("nan")], "int8"), astype([300], "uint8", saturate=True)
    (Array([   1, -128,    0], dtype=int8), Array([255], dtype=uint8))
    """
    x = as_operand(x)
    target = as_dtype(dtype, x._spec.default_float)
    if target is x.dtype and not copy:
        return x
    warn_if_imaginary_is_lost("astype", x.dtype, target)
    result = apply(CAST, Cast(target, bool(saturate)), x)
    return result if isinstance(x, Scalar) else _mutable(result)


def copy(a: ArrayLike) -> Array:
    """Return a writable copy. Unlike NumPy's, it is always row-major.

    >>> copy([1, 2])
    Array([1, 2])
    """
    a = as_operand(a)
    return _mutable(apply(CAST, Cast(a.dtype), a))


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Return `a` in row-major order and with at least one axis, copying only if it must.

    >>> ascontiguousarray(asarray([[1, 2], [3, 4]]).T).strides
    (16, 8)
    """
    a = as_operand(a)
    a = a if a.ndim else a.reshape(1)
    return astype(a, a.dtype if dtype is None else dtype, copy=not _is_row_major(a))


def assign(target: Array, value: ArrayLike) -> None:
    """Write `value`, broadcast and cast, into all of `target`."""
    spec = target._spec
    if type(value) in PYTHON_SCALARS:
        value = from_number(value, spec.replace(()))
    elif not isinstance(value, Array):
        value = asarray(value, spec.dtype if isinstance(value, list | tuple) else None, device=spec.device)
    extra = value.ndim - len(spec.shape)
    if extra > 0 and value.shape[:extra] == (1,) * extra:
        value = value.reshape(value.shape[extra:])
    warn_if_imaginary_is_lost("assignment", value.dtype, spec.dtype)
    apply_into(CAST, Cast(spec.dtype, False, spec.shape), target, value)


def warn_if_imaginary_is_lost(name: str, source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "bc":
        warn(f"{name}: casting {source} to {target} discards the imaginary part; use real()", ComplexWarning)


def _mutable(fresh: Array) -> Array:
    return wrap(fresh._data, fresh._spec) if type(fresh) is Scalar else fresh


def _is_row_major(a: Array) -> bool:
    expected = a.itemsize
    for length, stride in zip(reversed(a.shape), reversed(a.strides), strict=True):
        if length > 1 and stride != expected:
            return False
        expected *= length
    return True
