"""Between lines and dense matrices."""

from __future__ import annotations

from numr import ops
from numr.core.array import Array, wrap
from numr.sparse.structure.assembly import line_numbers
from numr.sparse.structure.overrides import like, override
from numr.sparse.structure.records import Lines, index_dtype, worth_storing


def from_dense(x: Array) -> Lines:
    """Return the canonical rows of a matrix."""
    height, width = x.shape
    mask = worth_storing(x).reshape(-1)
    if launch := override("keep_dense", x):
        indptr, indices, data = launch(
            ops.ascontiguousarray(x)._storage, ops.ascontiguousarray(mask)._storage
        )
        pointers = wrap(indptr, x._spec.replace(indptr.shape, index_dtype(height, width, len(data))))
        return Lines(pointers, like(indices, pointers), like(data, x), width)
    places = ops.flatnonzero(mask)
    index = index_dtype(height, width, len(places))
    bounds = ops.arange(height + 1, device=x.device) * width
    indices = (places % max(width, 1)).astype(index)
    return Lines(ops.searchsorted(places, bounds).astype(index), indices, x.reshape(-1)[places], width)


def to_dense(lines: Lines) -> Array:
    """Return the matrix whose rows are these canonical lines."""
    indptr, indices, data, width = lines
    dense = ops.zeros((lines.height, width), data.dtype, device=data.device)
    if launch := override("spread", indices, data):
        launch(indptr._storage, indices._storage, data._storage, dense._storage)
    elif lines.entries:
        dense[line_numbers(lines), indices] = data
    return dense
