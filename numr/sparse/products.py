"""`@` and `dot` on sparse arrays."""

from __future__ import annotations

from typing import Any, NoReturn

from numr.contract import DType, DTypeLike
from numr.core.array import Array
from numr.core.operators import is_array_like
from numr.core.shapes import Shape
from numr.ops.conversion import as_operand
from numr.ops.meeting import met
from numr.ops.products import result_dtype
from numr.sparse.arguments import dtype_on, is_scipys
from numr.sparse.forms import from_scipy
from numr.sparse.products_dense import DamagedError, explain_damage, times_dense
from numr.sparse.products_sparse import times_lines
from numr.sparse.stored import Stored, made_of
from numr.sparse.structure.assembly import group, line_numbers, transpose
from numr.sparse.structure.records import Lines, Triplets


class Products(Stored):
    """A base of `sparray`."""

    __slots__ = ()

    #: So that the operators of dense arrays leave a mixed expression to this class.
    __array_priority__ = 10.1

    def __matmul__(self, other: Any) -> Any:
        shape = self._shape
        if type(other) is Array and len(shape) == 2:
            sides = other._spec.shape
            if 0 < len(sides) <= 2 and sides[0] == shape[1]:
                return times_dense("matmul", self, other)
        return _product("matmul", self, other) if _is_operand(other) else NotImplemented

    def __rmatmul__(self, other: Any) -> Any:
        return _product("matmul", other, self) if _is_operand(other) else NotImplemented

    def dot(self, other: Any) -> Any:
        """Return `self @ other`: dense if `other` is, and else sparse. A number scales the array.

        Dtypes are those of `numr.matmul`. A sparse result holds no zeros, and its indices may be unsorted.

        >>> from numr.sparse import csr_array
        >>> a = csr_array([[1, 2], [0, 3]])
        >>> a.dot([1, 10]), a.dot(a).toarray().tolist()
        (Array([21, 30]), [[1, 8], [0, 9]])
        """
        if type(other) is Array and other._spec.shape == self._shape[1:] != ():
            return times_dense("dot", self, other)
        return _product("dot", self, other)

    @staticmethod
    def _own_product(name: str, a: Any, b: Any, dtype: DTypeLike | None, out: Any) -> Any:
        """`numr.matmul` and `numr.dot` hand over to this, and then fill any `out` themselves."""
        sparse = a if isinstance(a, Stored) else b
        asked = None if dtype is None else dtype_on(sparse.device, dtype)
        if out is not None:
            a, b = (_as_factor(name, x, sparse) for x in (a, b))
            dense = b if isinstance(a, Stored) else a
            if isinstance(dense, Stored) or not dense.ndim:
                raise TypeError(f"{name}: the result is sparse, so it cannot go into out=")
            asked = result_dtype(name, (sparse.data._spec, dense._spec), asked, out)
        return _product(name, a, b, asked)


def _is_operand(other: object) -> bool:
    return isinstance(other, Stored | Array) or is_scipys(other) or is_array_like(other)


def _as_factor(name: str, value: Any, beside: Stored) -> Any:
    if isinstance(value, Stored):
        return value
    if is_scipys(value):
        return from_scipy(name, value).to_device(beside.device)
    return as_operand(value, beside.data)


def _product(name: str, a: Any, b: Any, dtype: DType | None = None) -> Any:
    given = a, b
    a, b = (a, _as_factor(name, b, a)) if isinstance(a, Stored) else (_as_factor(name, a, b), b)
    if dtype is None and not (a is given[0] and b is given[1]):
        a, b = met(given, (a, b))
    left, right = a.shape, b.shape
    if name == "dot" and not (left and right):
        return a * b
    if not (0 < len(left) <= 2 and 0 < len(right) <= 2 and left[-1] == right[0]):
        _refuse(name, left, right)
    if a.device is not b.device:
        raise ValueError(
            f"{name}: the operands are on two devices, {a.device} and {b.device}; move one with to_device()"
        )
    if isinstance(b, Array):
        product = times_dense(name, a, b, dtype)
        return product if len(left) == 2 else product[0]
    if isinstance(a, Array):
        product = times_dense(name, b, a.T if len(left) == 2 else a, dtype, transposes=len(right) == 2)
        return product[0] if len(right) == 1 else product.T if len(left) == 2 else product
    try:
        return _times_sparse(name, a, b, dtype)
    except DamagedError:
        explain_damage(name, a, b)


def _refuse(name: str, a: Shape, b: Shape) -> NoReturn:
    shapes = f"the shapes {a} and {b}"
    if not (a and b):
        raise ValueError(f"{name}: {shapes} do not both have an axis; use * to scale by a number")
    if max(len(a), len(b)) > 2:
        raise ValueError(
            f"{name}: a sparse array multiplies only vectors and matrices, so {shapes} do not fit"
        )
    raise ValueError(f"{name}: {shapes} do not match: {a[-1]} columns against {b[0]} rows")


def _times_sparse(name: str, a: Stored, b: Stored, dtype: DType | None) -> Any:
    """The result is csc if both are matrices and `a` is csc, and else csr, or coo for a vector."""
    shape = (*a.shape[:-1], *b.shape[1:])
    if len(shape) == 2:
        if a.format == "csc":
            return made_of("csc", shape, times_lines(name, _along(name, b, "csc"), a._entries, dtype))
        return made_of("csr", shape, times_lines(name, _along(name, a, "csr"), _along(name, b, "csr"), dtype))
    # A vector is stored as a row, so it goes first.
    vector, other = (a, b) if a.ndim == 1 else (b, a)
    lines = _along(name, other, "csr" if other is b and b.ndim == 2 else "csc")
    row = times_lines(name, _along(name, vector, "csr"), lines, dtype)
    if not shape:
        return row.data.sum(dtype=row.data.dtype)
    return made_of("coo", shape, Triplets(line_numbers(row), row.indices, row.data, 1, row.width))


def _along(name: str, a: Stored, format: str) -> Lines:
    """Return the rows or the columns. Duplicates stay apart, so that integers are clamped only once."""
    if a.format == format:
        return a._entries
    entries = a._surveyed(name)[0]
    if a.format == "coo":
        return group(entries if format == "csr" else entries.T)
    return transpose(entries)
