"""Reducing within each node first."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from numr.core.array import Array
from numr.core.device import Device
from numr.core.shapes import as_integer
from numr.distributed.agreement import describe
from numr.distributed.communicators.arguments import copy_into, fresh
from numr.distributed.communicators.collectives import Collectives
from numr.distributed.communicators.engines import Carrier, Checking, Link
from numr.distributed.communicators.reducing import Fold, reduce_everywhere, reduce_pieces
from numr.distributed.pieces import cut, even_counts
from numr.distributed.protocol import Communicator
from numr.ops.manipulation.joining import concatenate
from numr.ops.reductions.totals import PROD

_NAME = "HierarchicalCommunicator"


class HierarchicalCommunicator(Collectives):
    """The ranks of `comm`, whose reductions go within each node, then between nodes, and then back.

    A node is the ranks that share memory, or those that give the same number as `node`. Nodes may differ in
    size. Products, reductions of a few numbers and all other calls are those of `comm`.

    >>> from numr.distributed import init
    >>> comm = HierarchicalCommunicator(init())
    >>> comm.all_reduce([1, 5], "max")
    Array([1, 5])
    """

    def __init__(self, comm: Communicator, *, node: int | None = None) -> None:
        if not isinstance(comm, Collectives):
            raise TypeError(f"{_NAME}: comm must be one of numr's communicators, not {comm!r}")
        # The link is shared, and stays open as long as its owner lives.
        self._flat: Collectives = comm._flat if isinstance(comm, HierarchicalCommunicator) else comm
        super().__init__(comm._link, comm._carrier, owns_link=False)
        self._sent_to_itself = comm._sent_to_itself
        with Checking(comm._link, _NAME):
            self._node = comm._link.node if node is None else as_integer(_NAME, "node", node)
        nodes = comm._link.gather(describe(_NAME, {"whether node= is given": node is not None}), self._node)
        self._within = self._flat.split(self._node)
        self._between = self._flat.split(self._within.rank)
        #: So many ranks of each node speak for it, each for a part of the array.
        self._speakers = min(collections.Counter(nodes).values())

    @property
    def device(self) -> Device:
        return self._flat.device

    def _carrier_of(self, device: Device) -> Carrier:
        return self._flat._carrier_of(device)

    def _on_link(self, link: Link) -> Collectives:
        return HierarchicalCommunicator(self._flat._on_link(link), node=self._node)

    def _reduce_everywhere(self, carrier: Carrier, fold: Fold, x: Array, target: Array) -> bool:
        if fold.reduction is PROD:  # a node's product may overflow where the whole does not
            return super()._reduce_everywhere(carrier, fold, x, target)
        within, between = self._within, self._between
        near, far = within._carrier_of(x.device), between._carrier_of(x.device)
        counts = even_counts(x.size, self._speakers) + [0] * (within.size - self._speakers)
        own = cut(target, counts)[within.rank]
        first, second = fold.unrounded()
        subtotal = own if first is fold else fresh(own._spec.replace(dtype=first.dtype))
        clamped = reduce_pieces(within._link, near, first, cut(x, counts), subtotal)
        if fold.may_clamp and self._anywhere(clamped):
            # Other nodes may bring the total back into range, so only all the terms give the exact one.
            return super()._reduce_everywhere(carrier, fold, x, target)
        clamped = own.size > 0 and reduce_everywhere(between._link, far, second, subtotal, own)
        near.all_gather(target, counts)
        return clamped

    def _reduce_pieces(self, carrier: Carrier, fold: Fold, pieces: Sequence[Array], target: Array) -> bool:
        x = concatenate(pieces)
        whole = fresh(x._spec.replace(dtype=fold.dtype))
        clamped = self._reduce_everywhere(carrier, fold, x, whole)
        copy_into(target, cut(whole, [*map(len, pieces)])[self.rank])
        return clamped
