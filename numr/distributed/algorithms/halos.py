"""The product of a rank's rows of a sparse matrix with a vector that is spread over the ranks."""

from __future__ import annotations

import itertools

from numr import ops
from numr.core.array import Array
from numr.core.spec import Spec
from numr.distributed.pieces import cut
from numr.distributed.protocol import Communicator
from numr.sparse import csr_array
from numr.sparse.linalg.operators import Applier
from numr.sparse.products_dense import repeated_product


class Halo:
    """The entries of a rank's rows that lie outside its own columns, and so need other ranks' elements.

    Nothing here is as long as the whole vector.
    """

    def __init__(self, name: str, rows: csr_array, own: range) -> None:
        self._name = name
        outside = ops.flatnonzero((rows.indices < own.start) | (rows.indices >= own.stop))
        self._columns, columns = ops.unique(rows.indices[outside].astype(int), return_inverse=True)
        lines = ops.searchsorted(rows.indptr, outside, side="right") - 1
        lines, places = ops.unique(lines, return_inverse=True)
        self._lines = _as_subscript(lines)
        self._matrix = csr_array((rows.data[outside], (places, columns)), (len(lines), len(self._columns)))

    def connect(self, comm: Communicator, counts: list[int], inner: Applier, like: Spec) -> Applier:
        """Tell each rank what is needed of it. Return the whole product, given the `inner` one."""
        starts = [0, *itertools.accumulate(counts)]
        bounds = ops.searchsorted(self._columns, starts).tolist()
        wanted = [stop - start for start, stop in itertools.pairwise(bounds)]
        askers = [rank for rank, count in enumerate(comm.all_to_all(wanted).tolist()) if count]
        asked = comm.exchange(_by_owner(self._columns, wanted), askers)
        offers = {
            rank: _as_subscript(columns.to_device(like.device) - starts[comm.rank])
            for rank, columns in asked.items()
        }
        ghosts, edge = (ops.empty(n, like.dtype, device=like.device) for n in self._matrix.shape[::-1])
        arrivals, lines = _by_owner(ghosts, wanted), self._lines
        outer = repeated_product(self._name, self._matrix, like)

        def multiply(x: Array, out: Array) -> None:
            comm.exchange({rank: x[places] for rank, places in offers.items()}, arrivals)
            inner(x, out)
            if arrivals:
                outer(ghosts, edge)
                out[lines] += edge

        return multiply if offers or arrivals else inner


def _by_owner(x: Array, counts: list[int]) -> dict[int, Array]:
    owners = [rank for rank, count in enumerate(counts) if count]
    return dict(zip(owners, cut(x, [counts[rank] for rank in owners]), strict=True))


def _as_subscript(ascending: Array) -> Array | slice:
    """A face of a grid is usually one run of places, which a view takes without a copy."""
    if len(ascending) and int(ascending[-1]) - (first := int(ascending[0])) == len(ascending) - 1:
        return slice(first, first + len(ascending))
    return ascending
