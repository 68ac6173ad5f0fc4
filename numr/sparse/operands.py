"""Taking the operands of functions of sparse arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from numr.contract import DType
from numr.ops.conversion import as_operand
from numr.sparse.arguments import is_scipys
from numr.sparse.forms import from_array, from_scipy
from numr.sparse.stored import Stored, made_of

if TYPE_CHECKING:
    from numr.sparse.base import sparray
    from numr.sparse.compressed import csc_array, csr_array


def issparse(x: object) -> bool:
    """Return whether `x` is a sparse array, of numr's or of SciPy's.

    >>> from numr.sparse import csr_array
    >>> issparse(csr_array((2, 3))), issparse([[0, 1]])
    (True, False)
    """
    return isinstance(x, Stored) or is_scipys(x)


def as_sparse(name: str, a: Any, format: str = "csr") -> sparray:
    """Return a sparse array as numr's, in its own format, and a dense one in `format`."""
    if isinstance(a, Stored):
        return a  # type: ignore[return-value]
    if hasattr(a, "matvec"):
        raise TypeError(f"{name}: needs the entries of a matrix, which a linear operator does not give")
    return from_scipy(name, a) if is_scipys(a) else from_array(name, format, as_operand(a))


def as_matrix(name: str, a: Any, format: str = "csr") -> sparray:
    matrix = as_sparse(name, a, format)
    if len(matrix._shape) != 2:
        raise ValueError(f"{name}: needs a matrix, but the shape is {matrix.shape}")
    return matrix


@overload
def canonical(name: str, a: object, format: Literal["csr"], dtype: DType | None = None) -> csr_array: ...
@overload
def canonical(name: str, a: object, format: Literal["csc"], dtype: DType | None = None) -> csc_array: ...
def canonical(
    name: str, a: object, format: Literal["csr", "csc"], dtype: DType | None = None
) -> csr_array | csc_array:
    """Return a matrix of any kind, checked afresh, with sorted indices, no duplicates and no spare room.

    It never changes `a`, and may share its memory.
    """
    matrix = as_matrix(name, a, format)
    lines = matrix._lines(name, format)
    if dtype is not None and dtype is not lines.data._spec.dtype:
        lines = lines.holding(lines.data.astype(dtype))
    return made_of(format, matrix._shape, lines)
