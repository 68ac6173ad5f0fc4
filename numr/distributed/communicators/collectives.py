"""The `Communicator` protocol, written once for every link and carrier.

A collective checks its arguments, takes its memory, and meets the other ranks. Only then does data move.
"""

from __future__ import annotations

import collections
import math
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from numr.contract import as_dtype
from numr.core.array import Array, ArrayLike, wrap
from numr.core.device import Device
from numr.core.shapes import as_integer, normalize_axis
from numr.core.spec import Spec, spec_of
from numr.distributed.agreement import Call, describe
from numr.distributed.communicators.arguments import (
    Arrivals,
    Result,
    as_counts,
    as_message,
    as_rank,
    copy_into,
    flat,
    fresh,
    packed,
    refuse_recording,
    shape_in_words,
    with_length,
)
from numr.distributed.communicators.engines import ALGORITHMS_LANE, USERS_LANE, Carrier, Checking, Link, Route
from numr.distributed.communicators.reducing import Fold, fold_for, reduce_everywhere, reduce_pieces
from numr.distributed.pieces import cut
from numr.distributed.protocol import Communicator, ReduceOp
from numr.ops.conversion import CPU
from numr.ops.outputs import warn_of_clamping

_BARRIER, _SPLIT, _CLAMPING = describe("barrier"), describe("split"), describe("the end of a reduction")
#: A second meeting must not match the first of a call that a rank starts again after an interrupt.
_GATHERING, _TRADING = describe("the end of all_gather"), describe("the end of all_to_all")
_MOST_PLANS = 256


class Collectives(Communicator):
    """See `Communicator`."""

    _lane = USERS_LANE

    def __init__(self, link: Link, carrier: Carrier, *, owns_link: bool = True) -> None:
        self._link, self._carrier = link, carrier
        self._sent_to_itself: collections.deque[Array] = collections.deque()
        self._plans: dict[tuple[str, Spec], _Plan] = {}
        if owns_link:
            weakref.finalize(self, link.close)

    @property
    def rank(self) -> int:
        return self._link.rank

    @property
    def size(self) -> int:
        return self._link.size

    @property
    def device(self) -> Device:
        return CPU

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: rank {self.rank} of {self.size}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a communicator cannot be pickled or copied; each process calls init() for its own")

    def _for_algorithms(self) -> Collectives:
        """Return this communicator in a lane of its own, where `recv` cannot take what the user has sent."""
        twin = object.__new__(type(self))
        # The link closes when its owner is dropped.
        vars(twin).update(vars(self), _lane=ALGORITHMS_LANE, _sent_to_itself=collections.deque(), _owner=self)
        return twin

    def _carrier_of(self, device: Device) -> Carrier:
        return self._carrier

    def _on_link(self, link: Link) -> Collectives:
        """Return a communicator of this kind for a part of the ranks."""
        raise NotImplementedError

    def _ready(self, name: str, x: ArrayLike | None) -> tuple[Array, Carrier, Device]:
        """Return the array where its carrier can reach it, the carrier, and where the array was."""
        x = as_message(name, x)
        carrier = self._carrier_of(home := x.device)
        return x.to_device(carrier.working_device(name, home)), carrier, home

    def all_reduce(self, x: ArrayLike, op: ReduceOp = "sum", *, out: Array | None = None) -> Array:
        link, name = self._link, "all_reduce"
        with Checking(link, name):
            x, carrier, home = self._ready(name, x)
            call, fold, spec, own, stack = self._plan(op, x._spec, carrier)
            if stack is None:
                # Each element is read before its result is written, but a clamped sum may be done again.
                inputs = () if out is x and not fold.may_clamp else (x._thawed(),)
                result, x = Result(name, spec, home, out, *inputs), packed(x)
                fold.settle(spec.device)
            else:
                result, own[...] = Result(name, spec, home, out), x._storage
        link.meet(call)
        target = flat(result.memory)
        if stack is not None:
            clamped = fold(stack, target)
        else:
            with link.committed:
                clamped = x.size > 0 and self._reduce_everywhere(carrier, fold, x, target)
            clamped = fold.may_clamp and self._anywhere(clamped)
        return _reduced(name, result, clamped)

    def _plan(self, op: str, spec: Spec, carrier: Carrier) -> _Plan:
        if isinstance(op, str) and (plan := self._plans.get((op, spec))):
            return plan
        link, fold = self._link, fold_for("all_reduce", op, spec, self.size)
        call = _call("all_reduce", spec.shape, spec, carrier, {"op": op})
        own = stack = None
        if spec.device is CPU and 0 < (size := spec.size * spec.dtype.itemsize) <= len(link.own):
            own = link.own[:size].view(spec.dtype.storage).reshape(spec.shape)
            stack = wrap(link.brought[:, :size].view(own.dtype), spec.replace((link.size, spec.size)))
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        return self._plans.setdefault(
            (op, spec), _Plan(call, fold, spec.replace(dtype=fold.dtype), own, stack)
        )

    def _reduce_everywhere(self, carrier: Carrier, fold: Fold, x: Array, target: Array) -> bool:
        return reduce_everywhere(self._link, carrier, fold, x, target)

    def _reduce_pieces(self, carrier: Carrier, fold: Fold, pieces: Sequence[Array], target: Array) -> bool:
        return reduce_pieces(self._link, carrier, fold, pieces, target)

    def _anywhere(self, is_so_here: bool) -> bool:
        return any(self._link.gather(_CLAMPING, is_so_here))

    def reduce_scatter(
        self,
        x: ArrayLike,
        op: ReduceOp = "sum",
        *,
        axis: int = 0,
        counts: Sequence[int] | None = None,
        out: Array | None = None,
    ) -> Array:
        link, name = self._link, "reduce_scatter"
        with Checking(link, name):
            x, carrier, home = self._ready(name, x)
            axis, fold = normalize_axis(name, axis, x.shape), fold_for(name, op, x._spec, link.size)
            counts = as_counts(name, counts, x.shape[axis], link.size)
            spec = x._spec.replace(with_length(x.shape, axis, counts[link.rank]), fold.dtype)
            result, pieces = Result(name, spec, home, out, x), [*map(packed, cut(x, counts, axis))]
            fold.settle(spec.device)
        link.meet(_call(name, x.shape, x._spec, carrier, {"op": op, "the axis": axis, "the counts": counts}))
        with link.committed:
            clamped = x.size > 0 and self._reduce_pieces(carrier, fold, pieces, flat(result.memory))
        return _reduced(name, result, fold.may_clamp and self._anywhere(clamped))

    def broadcast(self, x: ArrayLike | None, root: int = 0, *, out: Array | None = None) -> Array:
        link, name, layout = self._link, "broadcast", None
        with Checking(link, name):
            refuse_recording(name)
            root = as_rank(name, "root", root, link.size)
            if x is not None or link.rank == root:
                x = as_message(name, x)
                layout = x.shape, x.dtype.name, self._carrier_of(x.device) is not self._carrier
        layouts = link.gather(describe(name, {"the root": root}), layout if link.rank == root else None)
        with Checking(link, name):
            shape, dtype, is_on_gpu = layout or layouts[root]
            home = x.device if isinstance(x, Array) else self.device if is_on_gpu else CPU
            carrier = self._carrier_of(home)
            spec = spec_of(shape, as_dtype(dtype), carrier.working_device(name, home))
            result = Result(name, spec, home, out)
            source = x.to_device(spec.device) if link.rank == root and isinstance(x, Array) else None
        link.meet(_call(name, shape, spec, carrier))
        with link.committed:
            if source is not None:
                copy_into(result.memory, source)
            carrier.broadcast(result.memory, root)
        return result.delivered()

    def all_gather(self, x: ArrayLike, *, axis: int = 0, out: Array | None = None) -> Array:
        link, name = self._link, "all_gather"
        with Checking(link, name):
            x, carrier, home = self._ready(name, x)
            x = x if x.ndim else x.reshape(1)
            axis = normalize_axis(name, axis, x.shape)
        call = _call(name, shape_in_words(x.shape, axis), x._spec, carrier, {"the axis": axis})
        lengths = link.gather(call, x.shape[axis])
        with Checking(link, name):
            joined = _Joined(name, x._spec, axis, lengths, home, out, x)
        link.meet(_GATHERING)
        with link.committed:
            copy_into(joined.pieces[link.rank], x)
            carrier.all_gather(joined.vector, joined.sizes)
        return joined.delivered()

    def all_to_all(
        self,
        x: ArrayLike,
        *,
        split_axis: int = 0,
        concat_axis: int = 0,
        counts: Sequence[int] | None = None,
        out: Array | None = None,
    ) -> Array:
        link, name = self._link, "all_to_all"
        with Checking(link, name):
            x, carrier, home = self._ready(name, x)
            split_axis, concat_axis = (
                normalize_axis(name, split_axis, x.shape),
                normalize_axis(name, concat_axis, x.shape),
            )
            pieces = cut(x, counts := as_counts(name, counts, x.shape[split_axis], link.size), split_axis)
            sends = {rank: packed(piece) for rank, piece in enumerate(pieces) if rank != link.rank}
        terms: dict[str, object] = {"split_axis": split_axis, "concat_axis": concat_axis}
        if split_axis != concat_axis:
            terms["the counts"] = counts
        link.meet(_call(name, shape_in_words(x.shape, concat_axis), x._spec, carrier, terms))
        lengths = link.transpose([piece.shape[concat_axis] for piece in pieces])
        with Checking(link, name):
            joined = _Joined(name, pieces[link.rank]._spec, concat_axis, lengths, home, out, x)
        link.meet(_TRADING)
        with link.committed:
            receives = dict(enumerate(joined.pieces))
            copy_into(receives.pop(link.rank), pieces[link.rank])
            carrier.transfer(sends, receives)
        return joined.delivered()

    def barrier(self) -> None:
        with Checking(self._link, "barrier"):
            refuse_recording("barrier")
        self._link.meet(_BARRIER)

    def split(self, color: int, key: int = 0) -> Collectives:
        return self._on_link(self._split_link(color, key))

    def _split_link(self, color: int, key: int = 0) -> Link:
        with Checking(self._link, "split"):
            color, key = as_integer("split", "color", color), as_integer("split", "key", key)
        choices = enumerate(self._link.gather(_SPLIT, (color, key)))
        members = sorted((their_key, rank) for rank, (theirs, their_key) in choices if theirs == color)
        return self._link.split([rank for _, rank in members])

    def send(self, x: ArrayLike, dest: int) -> None:
        self._exchange("send", {as_rank("send", "dest", dest, self.size): x}, {})

    def recv(self, source: int, *, out: Array | None = None) -> Array:
        source = as_rank("recv", "source", source, self.size)
        return self._exchange("recv", {}, {source: out})[source]

    def exchange(
        self, outgoing: Mapping[int, ArrayLike], sources: Iterable[int] | Mapping[int, Array | None]
    ) -> dict[int, Array]:
        name, size = "exchange", self.size
        if not isinstance(outgoing, Mapping):
            raise TypeError(f"{name}: outgoing must map ranks to arrays, and is a {type(outgoing).__name__}")
        if not isinstance(sources, Iterable):
            raise TypeError(
                f"{name}: sources must be a list of ranks or map them to outputs, not {sources!r}"
            )
        outs = sources.items() if isinstance(sources, Mapping) else ((rank, None) for rank in sources)
        return self._exchange(
            name,
            {as_rank(name, "each destination", rank, size): x for rank, x in outgoing.items()},
            {as_rank(name, "each source", rank, size): out for rank, out in outs},
        )

    def _exchange(
        self, name: str, outgoing: Mapping[int, ArrayLike], outs: Mapping[int, Any]
    ) -> dict[int, Array]:
        refuse_recording(name)
        rank, kept = self.rank, self._sent_to_itself
        sends = {dest: self._ready(name, x)[0]._thawed() for dest, x in outgoing.items()}
        if rank in sends:
            kept.append(sends.pop(rank).copy())
        if rank in outs and not kept:
            raise RuntimeError(f"{name}: rank {rank} would wait for ever, since it has sent itself nothing")
        arrivals = Arrivals(name, outs, [*sends.values()])
        gpu = None if self.device is CPU else self._carrier_of(self.device)
        if gpu is not None:
            gpu.working_device(name, self.device)  # which refuses a capture, even of receiving alone
        sources = [source for source in outs if source != rank]
        received = self._link.exchange(name, sends, sources, Route(self._lane, arrivals.place, gpu))
        if rank in outs:
            received[rank] = kept.popleft()
        return {source: arrivals.delivered(source, received[source]) for source in outs}


class _Plan(NamedTuple):
    """What `all_reduce` does with arrays of one spec. If they fit in a meeting, it has views of the link."""

    call: Call
    fold: Fold
    result: Spec
    own: Any
    stack: Array | None


class _Joined:
    """A `vector` of `pieces` that arrive one after another, and the result that joins them along an axis."""

    def __init__(
        self, name: str, like: Spec, axis: int, lengths: Sequence[int], home: Device, out: Any, x: Array
    ) -> None:
        self._result = Result(name, like.replace(with_length(like.shape, axis, sum(lengths))), home, out, x)
        whole, self._axis, self._lengths = self._result.memory, axis, lengths
        self._is_in_place = math.prod(like.shape[:axis]) == 1 or len(lengths) == 1
        self.vector = flat(whole if self._is_in_place else fresh(whole._spec))
        shapes = [with_length(like.shape, axis, length) for length in lengths]
        self.sizes = [*map(math.prod, shapes)]
        self.pieces = (
            cut(whole, lengths, axis)
            if self._is_in_place
            else [*map(Array.reshape, cut(self.vector, self.sizes), shapes)]
        )

    def delivered(self) -> Array:
        if not self._is_in_place:
            for place, piece in zip(
                cut(self._result.memory, self._lengths, self._axis), self.pieces, strict=True
            ):
                copy_into(place, piece)
        return self._result.delivered()


def _call(
    name: str, shape: object, spec: Spec, carrier: Carrier, terms: Mapping[str, object] | None = None
) -> Call:
    layout = {"the shape": shape, "the dtype": spec.dtype, "where the array is": carrier.name}
    return describe(name, {**layout, **(terms or {})})


def _reduced(name: str, result: Result, clamped: bool) -> Array:
    delivered = result.delivered()
    if clamped:
        warn_of_clamping(name, delivered.dtype, takes_dtype=False)
    return delivered
