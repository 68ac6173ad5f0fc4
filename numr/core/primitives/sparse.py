"""The primitives that read sparse matrices."""

from __future__ import annotations

from typing import Literal, NamedTuple, Protocol

from numr.core.launch import Launch, Specs

#: A status, beside `CLAMPED`: an index or a pointer was out of range, and the outputs are undefined.
DAMAGED = 2
#: A triangular solve's status is this times one more than a row whose diagonal is zero or not finite.
BAD_PIVOT = 4


class Layout(NamedTuple):
    """How three vectors make a matrix: `data, indices, indptr`, or for "coo" `data, row, col`.

    The last two are both int32 or both int64. Their lengths fit, but their values may be anything, so a
    kernel checks each as it uses it. Entries may be in any order, and duplicates mean their sum.
    """

    format: Literal["csr", "csc", "coo"]
    rows: int
    columns: int


class SparsePrimitives(Protocol):
    """Part of `Backend`. No operand is a narrow float, and there are no batches."""

    def sparse_product(self, layout: Layout, inputs: Specs, outputs: Specs) -> Launch:
        """`*matrix, x -> matrix @ x`, for a dense vector or matrix whose dtype holds the matrix's.

        Integers are summed exactly, and clamped to the output's dtype.
        """

    def sparse_triangular_solve(
        self, layout: Layout, lower: bool, unit_diagonal: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        """`*matrix, b -> x`, from one triangle of a square "csr" or "csc" matrix.

        `b` is a vector or a matrix, of a float or complex dtype that holds the matrix's.
        """
