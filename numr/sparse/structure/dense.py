"""Between lines and dense matrices."""

from __future__ import annotations

from numr import ops
from numr.contract import bool_
from numr.core.array import Array
from numr.sparse.structure.assembly import line_numbers
from numr.sparse.structure.overrides import override
from numr.sparse.structure.records import Lines, index_dtype


def from_dense(x: Array) -> Lines:
    """Return the canonical rows of a matrix."""
    height, width = x.shape
    mask = x.astype(bool_, copy=False).reshape(-1)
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
