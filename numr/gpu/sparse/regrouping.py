"""Any sparse matrix as rows. A stable sort keeps each row's entries in their order, so sums repeat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, int64, uint32, uint64
from numr.core.backend import Specs
from numr.core.primitives.sparse import Layout
from numr.gpu.sorting import Sorting
from numr.gpu.views import View
from numr.gpu.words import blocks_for

THREADS = 256
#: From this count on, indices and keys take 64 bits.
WIDE_COUNT = 2**31 - 1


class Rows(NamedTuple):
    """Three contiguous vectors of a csr matrix."""

    data: View
    indices: View
    pointers: View

    @property
    def pattern(self) -> tuple[View | int, ...]:
        """The words from which kernels read the pattern."""
        return self.indices, self.pointers, self.pointers.size - 1, self.indices.size


class Types(NamedTuple):
    """The dtypes of a matrix as it is stored, and of what regroups it."""

    data: DType
    indices: DType
    key: DType
    new_index: DType

    @classmethod
    def of(cls, layout: Layout, inputs: Specs) -> Types:
        data, index = inputs[:2]
        is_wide = max(layout.rows, layout.columns, data.size) >= WIDE_COUNT
        return cls(data.dtype, index.dtype, *((uint64, int64) if is_wide else (uint32, index.dtype)))

    def as_rows(self, layout: Layout) -> Types:
        return self if layout.format == "csr" else self._replace(indices=self.new_index)


class Regrouping(Sorting):
    def as_rows(self, layout: Layout, types: Types, vectors: Sequence[View], slot: View) -> Rows:
        """Entries with a bad row are left out and reported. A csr matrix is not checked."""
        stored = Rows(*[x if x.strides[0] == x.itemsize else self.copy_of(x) for x in vectors])
        if layout.format == "csr":
            return stored
        count, keys = stored.data.size, self.empty(stored.data.shape, types.key)
        if layout.format == "coo":
            kernel = self.kernel("sparse.regroup", "list_triplets", THREADS, types.indices, types.key)
            kernel(blocks_for(count, THREADS), stored.indices, slot, keys, count, layout.rows)
            return self.grouped(types, stored.data, keys, stored.pointers, layout.rows)
        columns = self.empty((count,), types.new_index)
        kernel = self.kernel("sparse.regroup", "list_columns", THREADS, *types[1:])
        kernel(
            blocks_for(max(count, layout.columns + 1), THREADS),
            *stored.pattern,
            slot,
            keys,
            columns,
            layout.rows,
        )
        return self.grouped(types.as_rows(layout), stored.data, keys, columns, layout.rows)

    def grouped(self, types: Types, data: View, keys: View, columns: View, rows: int) -> Rows:
        """Each key is an entry's row, or `rows` to leave it out."""
        keys, positions = self.sorted_with_positions(keys, rows.bit_length(), types.key)
        count, index = data.size, types.new_index
        result = Rows(
            self.empty((count,), types.data), self.empty((count,), index), self.empty((rows + 1,), index)
        )
        kernel = self.kernel("sparse.regroup", "gather_rows", THREADS, *types[:3], types.key, index)
        kernel(
            blocks_for(max(count, rows + 1), THREADS), data, columns, keys, positions, *result, count, rows
        )
        return result
