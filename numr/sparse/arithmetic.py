"""Element-wise functions of sparse arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from numr import ops
from numr.contract import bool_
from numr.core.array import Array
from numr.core.errors import warn
from numr.core.operators import is_array_like
from numr.core.primitives.patterns import CANONICAL
from numr.core.shapes import broadcast_together
from numr.core.tracing import Traced
from numr.ops.conversion import as_operand
from numr.ops.meeting import met
from numr.ops.operands import PYTHON_SCALARS
from numr.sparse.arguments import as_sparse_shape, is_scipys
from numr.sparse.forms import from_array, from_scipy
from numr.sparse.reshaping import stretched
from numr.sparse.stored import SparseEfficiencyWarning, Stored, made_of
from numr.sparse.structure.assembly import keep, line_numbers
from numr.sparse.structure.combination import kronecker, merge
from numr.sparse.structure.records import Lines

Function: TypeAlias = Callable[[Array], Array]

#: Only in these dtypes is a scaled sum the sum of the scaled terms, to working precision.
_DISTRIBUTIVE = frozenset({"float32", "float64", "complex64", "complex128"})
_TRUE_OF_ZEROS = frozenset({"equal", "less_equal", "greater_equal"})


def map_values(name: str, a: Stored, function: Function) -> Any:
    """Return the array of `function(values)`, with the pattern of `a` once its duplicates are summed."""
    entries = a._settled(name)
    return _holding(a, entries, function(entries.data))


def map_linearly(name: str, a: Stored, function: Callable[[Any], Array]) -> Any:
    """As `map_values`, for a linear function of the entries. That spares sorting, if all stays finite."""
    entries, order = a._surveyed(name)
    if order == CANONICAL:
        return _holding(a, entries, function(entries))
    if entries.data.dtype.name in _DISTRIBUTIVE:
        values = function(entries)
        if isinstance(values, Traced) or ops.isfinite(values.sum()):
            return _holding(a, entries, values)
    entries = a._settled(name)
    return _holding(a, entries, function(entries))


def _holding(a: Stored, entries: Any, values: Array) -> Any:
    """The pattern is copied, because SciPy and users edit patterns in place."""
    return made_of(
        a.format, a._shape, entries._make((entries[0].copy(), entries[1].copy(), values, *entries[3:]))
    )


def drop_zeros(entries: Any) -> Any:
    """As `nonzeros_of`, but a traced zero stays, since its derivative need not be zero."""
    return entries if isinstance(entries.data, Traced) else nonzeros_of(entries)


def nonzeros_of(entries: Any) -> Any:
    """Return checked lines or triplets without their explicit zeros."""
    mask = entries.data.astype(bool_, copy=False)
    if isinstance(entries, Lines):
        return keep(entries, mask)
    return entries if ops.all(mask) else entries.where(mask)


def as_other(name: str, a: Stored, other: Any) -> Any:
    """Return an operand as a number, an Array or a sparse array, or None if it is none of these."""
    if type(other) in PYTHON_SCALARS:
        return other
    if is_scipys(other):
        return from_scipy(name, other).to_device(a.device)
    if not isinstance(other, Stored | Array):
        return as_operand(other, a.data) if isinstance(other, np.generic) or is_array_like(other) else None
    if other.device is not a.device:
        problem = f"the operands are on two devices, {a.device} and {other.device}"
        raise ValueError(f"{name}: {problem}; move one with to_device()")
    return other


def is_number(other: Any) -> bool:
    return type(other) in PYTHON_SCALARS or not other.shape


def binary(name: str, a: Any, other: Any, reflected: bool = False) -> Any:
    """Return `name(a, other)`, or with `reflected` `name(other, a)`, for an element-wise function."""
    if (other := as_other(name, a, given := other)) is None:
        return NotImplemented
    if other is not given:
        a, other = met((a, given), (a, other))
    function = getattr(ops, name)
    if isinstance(other, Stored):
        return _of_sparse(name, function, *((other, a) if reflected else (a, other)))
    ordered: Any = (lambda x, y: function(y, x)) if reflected else function
    if name == "divide" and reflected:
        raise TypeError(
            "divide: dividing by a sparse array divides by its zeros; use toarray(), or power(-1)"
        )
    if name not in ("multiply", "divide"):
        return _with_number(name, a, ordered, other) if is_number(other) else ordered(a.toarray(), other)
    if is_number(other):
        return map_linearly(name, a, lambda entries: ordered(entries.data, other))
    return _scaled(name, a, ordered, other)


def _with_number(name: str, a: Any, function: Any, number: Any) -> Any:
    is_shift = name in ("add", "subtract")
    if is_shift and isinstance(number, Traced):
        raise NotImplementedError(f"{name}: a traced number would fill a sparse array; use toarray()")
    if not function(ops.zeros((), a.dtype, device=a.device), number):
        result = map_values(name, a, lambda values: function(values, number))
        result._entries = drop_zeros(result._entries)
        return result
    if is_shift:
        raise NotImplementedError(f"{name}: a number other than 0 would fill a sparse array; use toarray()")
    _warn_of_filling(name)
    return from_array(name, a.format, function(a.toarray(), number))


def _warn_of_filling(name: str) -> None:
    warn(
        f"{name}: the result is stored wherever the sparse array is zero; it is dense",
        SparseEfficiencyWarning,
    )


def _of_sparse(name: str, function: Any, a: Any, b: Any) -> Any:
    format = "csc" if a.format == "csc" else "csr"
    if a._shape != b._shape:
        if name != "multiply":
            raise ValueError(f"{name}: sparse arrays must have one shape, not {a._shape} and {b._shape}")
        return _broadcast_product(name, a, b).asformat(format)
    if name == "divide":
        return function(a.toarray(), b.toarray())
    if name in _TRUE_OF_ZEROS:
        _warn_of_filling(name)
        return from_array(name, format, function(a.toarray(), b.toarray()))
    first = a._lines(name, format)
    return made_of(format, a._shape, merge(function, first, first if b is a else b._lines(name, format)))


def _broadcast_product(name: str, a: Any, b: Any) -> Any:
    """Only an operand that is one row or column is made dense."""
    shape = broadcast_together(name, (a._shape, b._shape))
    if shape in (a._shape, b._shape):
        whole, line = (a, b) if a._shape == shape else (b, a)
        product = _scaled(name, whole, ops.multiply, line.toarray())
    else:  # a row and a column
        product = made_of("coo", shape, kronecker(*(x._as_triplets(x._settled(name)) for x in (a, b))))
    product._entries = drop_zeros(product._entries)
    return product


def _scaled(name: str, a: Any, function: Any, dense: Array) -> Any:
    """Multiply or divide the stored entries by the elements of a dense array that broadcasts."""
    shape = as_sparse_shape(name, broadcast_together(name, (a._shape, dense.shape)))
    a, factors = stretched(a, shape), dense if dense.ndim == 2 else dense[None]
    factors = factors.T if a.format == "csc" else factors

    def scale(entries: Any) -> Array:
        if factors.shape[0] == 1:
            picked = factors[0] if factors.shape[1] == 1 else ops.take(factors[0], entries[1])
        else:
            rows = line_numbers(entries) if isinstance(entries, Lines) else entries.row
            picked = ops.take(factors[:, 0], rows) if factors.shape[1] == 1 else factors[rows, entries[1]]
        return function(entries.data, picked)

    return map_linearly(name, a, scale)


def scale_in_place(name: str, a: Any, other: Any) -> Any:
    """Do `a *= number` or `a /= number` in the stored values. Python rebinds `a` for any other operand."""
    if (number := as_other(name, a, other)) is None or not is_number(number):
        return NotImplemented
    entries = a._settled(name) if a._surveyed(name)[1] != CANONICAL else a._entries
    getattr(ops, name)(entries.data, number, entries.data)
    a._entries = entries
    return a


def power(a: Stored, exponent: Any, dtype: Any) -> Any:
    if (number := as_other("power", a, exponent)) is None or not is_number(number):
        raise NotImplementedError("power: the exponent of a sparse array must be one number")
    if number == 0:
        raise NotImplementedError("power: the exponent 0 would fill a sparse array; use ones(a.shape)")
    return map_values(
        "power", a, lambda values: (values if dtype is None else values.astype(dtype)) ** number
    )
