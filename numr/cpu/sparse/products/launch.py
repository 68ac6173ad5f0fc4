"""The CPU's sparse primitives. Nothing that this module imports may import Numba."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.core.primitives.sparse import Layout
from numr.cpu.memory import with_scratch
from numr.store.loader import load_entry

_DENSE, _PAIRS = "numr.cpu.sparse.products.entry", "numr.cpu.sparse.products.pairs"
_TRIANGULAR = "numr.cpu.sparse.triangular.entry"
#: What follows the first axis of a dense operand that has one column.
_ONE = (), (1,)


class SparseMultiplying:
    """See `SparsePrimitives`."""

    def sparse_product(self, layout: Layout, inputs: Specs, outputs: Specs) -> Launch:
        (data, index, _, x), (out,) = inputs, outputs
        dtypes = data.dtype, index.dtype, x.dtype, out.dtype
        return with_scratch(load_entry(_DENSE, "sparse_product", layout.format, *dtypes, x.shape[1:] in _ONE))

    def sparse_triangular_solve(
        self, layout: Layout, lower: bool, unit_diagonal: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        data, index, _, b = inputs
        variant = layout.format, data.dtype, index.dtype, b.dtype, b.shape[1:] in _ONE
        return with_scratch(load_entry(_TRIANGULAR, "triangular_solve", *variant), lower, unit_diagonal)

    def count_sparse_product(self, columns: int, inputs: Specs, outputs: Specs) -> Launch:
        """`indices, indptr` of two csr matrices `->` the int64 `indptr` of the pattern of their product."""
        return with_scratch(load_entry(_PAIRS, "count", inputs[0].dtype), columns)

    def fill_sparse_product(self, columns: int, inputs: Specs, outputs: Specs) -> Launch:
        """`*a, *b, what was counted -> data, indices, indptr`, for csr matrices of the same dtypes.

        Rows are not sorted. Sums that are zero are left out, so the outputs may have room to spare.
        """
        dtypes = inputs[0].dtype, inputs[1].dtype, outputs[0].dtype, outputs[1].dtype
        return with_scratch(load_entry(_PAIRS, "fill", *dtypes), columns)
