"""The launches of sparse products. Their order of summation follows from the pattern and the shapes alone."""

from __future__ import annotations

from numr.contract import int64
from numr.core.backend import Launch, Specs
from numr.core.primitives.sparse import Layout
from numr.gpu.base import nothing
from numr.gpu.sparse.regrouping import Rows, Types
from numr.gpu.sparse.solving import SparseSolving
from numr.gpu.sparse.terms import Terms, Tiling
from numr.gpu.views import VECTOR_BYTES, View
from numr.gpu.words import blocks_for, divisor_words

THREADS, WARP_BITS = 256, 5
#: A thread's share of a tile, for a dense vector and for a dense matrix.
VECTOR_SHARE, MATRIX_SHARE = 8, 2
#: With more blocks than this for each processor, the cuts get a launch of their own.
FEW_WAVES = 8
#: The blocks on a processor, for real floats. The loads of one overlap the sums of the others.
RESIDENT = 6
_MOST_WIDTH = 4


class SparseMultiplying(SparseSolving):
    def vector_share(self, sum_bytes: int) -> int:
        """Return how many products with a vector a thread keeps in shared memory."""
        return VECTOR_SHARE // (1 + (sum_bytes > 8))

    def sparse_product(self, layout: Layout, inputs: Specs, outputs: Specs) -> Launch:
        if not outputs[0].size:
            return nothing
        types = Types.of(layout, inputs)
        product = _Product(self, layout, types.as_rows(layout), inputs, outputs)
        cuts_first = product.blocks > FEW_WAVES * self.runtime.processors

        def launch(*views: View) -> int:
            with self.status() as status:
                rows = self.as_rows(layout, types, views[:3], status.slot)
                cuts = product.cut(rows) if cuts_first else None
                product.run(rows, views[3], views[4], status.slot, cuts, product.may_cut_rows)
            return status

        return launch

    def repeated_sparse_product(self, layout: Layout, inputs: Specs, outputs: Specs) -> Launch:
        """As `sparse_product`, for one csr matrix that stays as it is. Only the first call cuts it."""
        if not outputs[0].size:
            return nothing
        types, general = Types.of(layout, inputs), self.sparse_product(layout, inputs, outputs)
        product, kept = _Product(self, layout, types, inputs, outputs), None

        def launch(*views: View) -> int:
            nonlocal kept
            if kept is None:
                if self.runtime.is_recording:
                    return general(*views)
                with self.status() as status:
                    rows = self.as_rows(layout, types, views[:3], status.slot)
                    cuts = product.cut(rows, status.slot)
                kept = rows, cuts, product.may_cut_rows and bool(self.now(status))
            with self.status() as status:
                product.run(kept[0], views[3], views[4], status.slot, *kept[1:])
            return status

        return launch


class _Product:
    """The kernels and the sizes of one shape of product."""

    def __init__(
        self, backend: SparseMultiplying, layout: Layout, types: Types, inputs: Specs, outputs: Specs
    ) -> None:
        (data, *_, dense), (out,) = inputs, outputs
        self._backend, self._terms = backend, Terms.of(data.dtype, dense.dtype, out.dtype, data.size)
        self._columns, self._sizes = out.size // layout.rows, (layout.rows, data.size)
        sum_bytes = sum(x.itemsize for x in self._terms.state)
        self._width = width = _width(self._columns, sum_bytes, dense.dtype.kind)
        room = THREADS * (MATRIX_SHARE if width else backend.vector_share(sum_bytes))
        tiling = Tiling(room, min(room // 8, 128))
        self._tiles = blocks_for(layout.rows + data.size, tiling.steps)
        lane_bits = min((self._columns // max(width, 1) - 1).bit_length(), WARP_BITS)
        groups = blocks_for(self._columns, max(width, 1) << lane_bits)
        self._lanes = (lane_bits, *divisor_words(groups)) if width else ()
        self.blocks, self.may_cut_rows = self._tiles * groups, self._tiles > 1
        self._cut = backend.kernel("sparse.path", "cut_path", THREADS, types.indices, tiling)
        resident = RESIDENT if dense.dtype.kind == "f" and not width and types.indices.bits == 32 else 1
        options = self._terms, types.indices, tiling, width
        self._multiply = [
            backend.kernel("sparse.product", "multiply", THREADS, *options, is_cut, resident)
            for is_cut in (False, True)
        ]
        self._join = backend.kernel("sparse.product", "join_seams", THREADS, self._terms)
        self._allocators = [
            backend.allocator(backend.spec((2 * self._tiles * count,), dtype))
            for dtype, count in ((int64, 1), *((x, self._columns) for x in self._terms.state))
        ]

    def cut(self, rows: Rows, slot: View | None = None) -> View:
        """Return where the tiles start. A status becomes 1 if any starts inside a row."""
        cuts, blocks = (
            self._backend.empty((self._tiles + 2, 2), int64),
            blocks_for(self._tiles + 1, THREADS >> WARP_BITS),
        )
        self._cut(blocks, rows.pointers, *self._sizes, cuts, slot or cuts[-1], self._tiles)
        return cuts

    def run(self, rows: Rows, dense: View, out: View, slot: View, cuts: View | None, joins: bool) -> None:
        backend, height, target = self._backend, dense.shape[0], out
        if not height:  # a damaged index is read as 0
            dense = backend.empty((1, self._columns), self._terms.dense)
        if self._width and not (
            dense.strides[1] == dense.itemsize and dense.is_aligned(self._width * dense.itemsize)
        ):
            dense = backend.copy_of(dense)
        if not out.is_row_major or (self._width > 1 and out.address % VECTOR_BYTES):
            target = backend.empty(out.shape, self._terms.result)
        seams = *[allocate() for allocate in self._allocators], self._columns
        operands = rows.data, rows.indices, dense, target, rows.pointers, *self._sizes, cuts or slot, slot
        self._multiply[cuts is not None](
            self.blocks, *operands, *seams, height, dense.strides[0], *self._lanes
        )
        if joins:
            lane_bits = min((self._columns - 1).bit_length(), WARP_BITS)
            self._join(
                blocks_for(self._tiles, THREADS >> WARP_BITS), target, slot, *seams, self._tiles, lane_bits
            )
        if target is not out:
            backend.copy(target, out)


def _width(columns: int, sum_bytes: int, kind: str) -> int:
    """Return how many columns a thread takes, or 0 for a vector."""
    if columns == 1:
        return 0
    widest = min(VECTOR_BYTES // sum_bytes, _MOST_WIDTH) if kind in "fc" else 1
    return widest if columns % widest == 0 else 1
