"""The CPU's sparse primitives. Nothing that this module imports may import Numba."""

from __future__ import annotations

from functools import cache
from typing import Any

from numr.contract import ExactInteger, int64, is_integer, matmul_accumulator
from numr.core.launch import HostArray, Launch, Specs
from numr.core.primitives.sparse import Layout
from numr.cpu.memory import allocator, with_scratch
from numr.cpu.sparse.products.sizes import STRIP_ROWS, most_diagonals
from numr.store.loader import load_entry

_DENSE, _PAIRS = "numr.cpu.sparse.products.entry", "numr.cpu.sparse.products.pairs"
_TRIANGULAR, _STRIPS = "numr.cpu.sparse.triangular.entry", "numr.cpu.sparse.products.strips"
_SAMPLED = "numr.cpu.sparse.products.sampled"
#: Each lane of a sampled product adds its terms in order, so longer rows are left to a pairwise sum.
_LONGEST_SAMPLED_ROW = 2048
#: Repacking takes as long as about ten products, and gains nothing on a matrix of fewer entries.
_CALLS_BEFORE_REPACKING, _FEWEST_REPACKED = 24, 4096
#: What follows the first axis of a dense operand that has one column.
_ONE = (), (1,)
#: A product of sparse matrices with at most this many terms is given room for them all, and not counted.
MOST_SPARE_ROOM = 1 << 25


class SparseMultiplying:
    """See `SparsePrimitives`."""

    def sparse_product(self, layout: Layout, inputs: Specs, outputs: Specs) -> Launch:
        (data, index, _, x), (out,) = inputs, outputs
        variant = layout.format, data.dtype, index.dtype, x.dtype, out.dtype, x.shape[1:] in _ONE
        return _by_size(inputs, data.size, (_DENSE, "sparse_product", *variant))

    def repeated_sparse_product(self, layout: Layout, inputs: Specs, outputs: Specs) -> Launch:
        """As `sparse_product`, for one csr matrix that stays as it is, and contiguous floating vectors."""
        launch, calls = self.sparse_product(layout, inputs, outputs), 0
        if inputs[0].size < _FEWEST_REPACKED:
            return launch

        def repeated(*arrays: HostArray) -> int:
            nonlocal launch, calls
            calls += 1
            if calls == _CALLS_BEFORE_REPACKING:
                launch = _repacked(layout, inputs, *arrays[:3]) or launch
            return launch(*arrays)

        return repeated

    def sampled_product(self, layout: Layout, inputs: Specs, outputs: Specs) -> Launch | None:
        """`*pattern, y, x ->` the elements of `y @ xᴴ` at the entries. The factors have one inexact dtype."""
        index, _, y, x = inputs
        if x.size > _LONGEST_SAMPLED_ROW * layout.columns:
            return None
        is_by_rows = layout.format == "csr"
        variant = layout.format == "coo", x.shape[1:] in _ONE, y.dtype.kind == "c" and not is_by_rows
        launch = with_scratch(load_entry(_SAMPLED, "sampled_product", index.dtype, y.dtype, *variant))
        return launch if is_by_rows else lambda first, second, y, x, out: launch(first, second, x, y, out)

    def sparse_triangular_solve(
        self, layout: Layout, lower: bool, unit_diagonal: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        data, index, _, b = inputs
        variant = layout.format, data.dtype, index.dtype, b.dtype, b.shape[1:] in _ONE
        return with_scratch(load_entry(_TRIANGULAR, "triangular_solve", *variant), lower, unit_diagonal)

    def count_sparse_product(self, columns: int, inputs: Specs, outputs: Specs) -> Launch:
        """`indices, indptr` of two csr matrices `->` an int64 `indptr` with room for each row of the product.

        The room is a quick upper bound if the total of that is moderate, and is otherwise exact.
        """
        return with_scratch(load_entry(_PAIRS, "count", inputs[0].dtype), columns, MOST_SPARE_ROOM)

    def fill_sparse_product(self, columns: int, inputs: Specs, outputs: Specs) -> Launch:
        """`*a, *b, what was counted -> data, indices, indptr`, for csr matrices of the same dtypes.

        Rows are not sorted, and sums that are zero are left out. The outputs may have room to spare.
        """
        dtypes = inputs[0].dtype, inputs[1].dtype, outputs[0].dtype, outputs[1].dtype
        return _by_size(inputs, inputs[0].size * inputs[3].size, (_PAIRS, "fill", *dtypes), columns)


def _repacked(layout: Layout, inputs: Specs, *matrix: HostArray) -> Launch | None:
    """Return the launch on strips of diagonals, if most of the entries lie on them."""
    data, index, _, x = inputs
    room = most_diagonals(data.size)
    lengths = -(-layout.rows // STRIP_ROWS) + 1, room, room * STRIP_ROWS
    try:
        strips = [
            allocator((n,), d.storage)() for n, d in zip(lengths, (int64, int64, data.dtype), strict=True)
        ]
    except MemoryError:
        return None
    packed = load_entry(_STRIPS, "pack_strips", data.dtype, index.dtype)(layout.columns, *matrix, *strips)
    if 2 * packed < data.size:
        return None
    return with_scratch(load_entry(_STRIPS, "multiply_strips", data.dtype, index.dtype, x.dtype), *strips)


def _by_size(inputs: Specs, terms: int, kernel: tuple[Any, ...], *options: int) -> Launch:
    """Return the launch that sums integers in int64 if they must fit it. Inputs 0 and 3 hold the factors."""

    @cache
    def launch_for(fits_int64: bool) -> Launch:
        return with_scratch(load_entry(*(*kernel, fits_int64)), *options)

    left, right = inputs[0].dtype, inputs[3].dtype
    if not is_integer(right) or matmul_accumulator(left, right, terms) == ExactInteger(64):
        return launch_for(True)
    fits = load_entry("numr.cpu.sparse.products.bounds", "fits_int64", left, right)
    return lambda *arrays: launch_for(bool(fits(terms, arrays[0], arrays[3])))(*arrays)
