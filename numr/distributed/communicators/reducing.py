"""Reductions across ranks. The carrier only brings the terms together, and numr's kernels combine them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from numr.contract import DType, float32, is_integer, is_narrow_float
from numr.core.apply import prepared
from numr.core.array import Array
from numr.core.device import Device
from numr.core.launch import Deferred
from numr.core.spec import Spec
from numr.distributed.communicators.arguments import copy_into, fresh
from numr.distributed.communicators.engines import Carrier, Link
from numr.distributed.pieces import cut, even_counts
from numr.ops.reductions.extremes import MAX, MIN
from numr.ops.reductions.reducing import Options, Reduction
from numr.ops.reductions.totals import PROD, SUM

_REDUCTIONS = {"sum": SUM, "prod": PROD, "min": MIN, "max": MAX}
#: Up to so many bytes from all ranks, a second round of messages costs more than repeated arithmetic.
_MOST_GATHERED_BYTES = 128 << 10
#: And posting a message to each rank costs more than taking so many bytes from each.
_MESSAGE_BYTES = 16 << 10


class Fold(NamedTuple):
    """Combines the rows of a stack, which has one from each rank."""

    reduction: Reduction
    options: Options
    dtype: DType
    may_clamp: bool

    def __call__(self, stack: Array, target: Array) -> bool:
        """Return whether an integer was clamped."""
        status = prepared(self.reduction, self.options, stack)(stack._storage, target._storage)
        if not self.may_clamp:
            return False
        if not isinstance(status, Deferred):
            return bool(status)
        found: list[int] = []
        status.then(found.append)
        stack.device._backend.synchronize()
        return bool(found)

    def settle(self, device: Device) -> None:
        """If it will wait for a GPU, let the errors of earlier work come now, when all ranks can be told."""
        if self.may_clamp:
            device._backend.synchronize()

    def unrounded(self) -> tuple[Fold, Fold]:
        """Return the folds of a part of the terms, and of such subtotals, which together round only once."""
        if self.reduction is not SUM or not is_narrow_float(self.dtype):
            return self, self
        return Fold(SUM, _down(float32), float32, False), Fold(SUM, _down(self.dtype), self.dtype, False)


def _down(dtype: DType | None) -> Options:
    return 0, False, dtype, False, False


def fold_for(name: str, op: str, terms: Spec, ranks: int) -> Fold:
    if not isinstance(op, str) or op not in _REDUCTIONS:
        raise ValueError(f"{name}: op must be 'sum', 'prod', 'min' or 'max', not {op!r}")
    return _fold(op, terms.replace(()), ranks)


@cache
def _fold(op: str, terms: Spec, ranks: int) -> Fold:
    """The kernel is loaded now, so that no rank spins in a transfer while another compiles."""
    reduction, options, stack = _REDUCTIONS[op], _down(None), terms.replace((ranks, 1))
    result = reduction.rule(options, stack)
    assert isinstance(result, Spec)
    reduction.prepare(stack.device._backend, options, (stack,), (result,))
    return Fold(reduction, options, result.dtype, op in ("sum", "prod") and is_integer(terms.dtype))


def reduce_everywhere(link: Link, carrier: Carrier, fold: Fold, x: Array, target: Array) -> bool:
    """Reduce a vector into `target`, which may be `x`. Return whether this rank clamped anything."""
    if link.size == 1:
        return fold(x[None], target)
    if x.nbytes <= max(_MOST_GATHERED_BYTES // link.size, _MESSAGE_BYTES):
        stack = fresh(x._spec.replace((link.size, len(x))))
        copy_into(stack[link.rank], x)
        carrier.all_gather(stack, [len(x)] * link.size)
        return fold(stack, target)
    # A slab at a time bounds the working memory, and with few ranks keeps it in the cache.
    step, clamped = link.size * (carrier.piece_bytes // x.itemsize), False
    for start in range(0, x.size, step):
        slab, reduced = x[start : start + step], target[start : start + step]
        counts = even_counts(slab.size, link.size)
        clamped |= _reduce_own(link.rank, carrier, fold, cut(slab, counts), cut(reduced, counts)[link.rank])
        carrier.all_gather(reduced, counts)
    return clamped


def reduce_pieces(link: Link, carrier: Carrier, fold: Fold, pieces: Sequence[Array], target: Array) -> bool:
    """Reduce vector i of every rank into the target of rank i. Return whether this rank clamped anything."""
    step, clamped = carrier.piece_bytes // pieces[0].itemsize, False
    for start in range(0, max(map(len, pieces)), step):
        part = slice(start, start + step)
        clamped |= _reduce_own(link.rank, carrier, fold, [x[part] for x in pieces], target[part])
    return clamped


def _reduce_own(rank: int, carrier: Carrier, fold: Fold, pieces: Sequence[Array], target: Array) -> bool:
    stack = fresh(pieces[0]._spec.replace((len(pieces), target.size)))
    sends, receives = dict(enumerate(pieces)), dict(enumerate(stack))
    copy_into(receives.pop(rank), sends.pop(rank))
    carrier.transfer(sends, receives)
    return fold(stack, target)
