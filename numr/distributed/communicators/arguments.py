"""The arguments and the results of a communicator's calls, as one rank sees them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from numr.core.apply import check_writable
from numr.core.array import Array, ArrayLike, Scalar, wrap
from numr.core.device import Device
from numr.core.shapes import Shape, as_integer, as_integers
from numr.core.spec import Spec
from numr.core.tracing import Traced, all_recordings, recordings
from numr.distributed.pieces import even_counts
from numr.ops.casting import assign
from numr.ops.conversion import CPU, asarray
from numr.ops.mapping import as_target, written
from numr.ops.outputs import can_receive


def refuse_recording(name: str) -> None:
    if all_recordings and recordings.count:
        raise TypeError(f"{name}: a graph cannot hold communication; call it outside the compiled function")


def as_message(name: str, x: ArrayLike | None) -> Array:
    if x is None:
        raise TypeError(f"{name}: there is no array to send, only None")
    refuse_recording(name)
    x = x if isinstance(x, Array) else asarray(x)
    if isinstance(x, Traced):
        raise TypeError(f"{name}: gradients do not pass between ranks; call it on what grad() returns")
    return x


def as_rank(name: str, what: str, rank: int, size: int) -> int:
    rank = as_integer(name, what, rank)
    if not 0 <= rank < size:
        raise ValueError(f"{name}: {what} must be a rank from 0 to {size - 1}, not {rank}")
    return rank


def as_counts(name: str, counts: Sequence[int] | None, length: int, size: int) -> list[int]:
    if counts is None:
        return even_counts(length, size)
    listed = list(as_integers(name, counts, "counts"))
    if len(listed) != size or min(listed) < 0 or sum(listed) != length:
        raise ValueError(
            f"{name}: counts must be {size} lengths, one for each rank, that add up to {length}, not {listed}"
        )
    return listed


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def shape_in_words(shape: Shape, free_axis: int) -> str:
    lengths = ("any" if axis == free_axis else str(length) for axis, length in enumerate(shape))
    return f"({', '.join(lengths)}{',' * (len(shape) == 1)})"


def fresh(spec: Spec) -> Array:
    return wrap(_allocator(spec)(), spec)


@lru_cache(maxsize=256)
def _allocator(spec: Spec) -> Callable[[], Any]:
    return spec.device._unwrapped.allocator(spec)


def copy_into(target: Array, source: Array) -> None:
    """Copy between arrays of one spec. On the host that only moves memory, and needs no kernel."""
    if target._spec.device is CPU:
        target._storage[...] = source._storage
    else:
        assign(target, source)


def packed(x: Array) -> Array:
    """Return the elements as a vector without gaps, which is a view if they have none."""
    x = x._thawed()
    return flat(x if can_receive(x) else x.copy())


def flat(x: Array) -> Array:
    return x if len(x._spec.shape) == 1 else x.reshape(-1)


def checked_out(name: str, out: object, spec: Spec) -> Array:
    target = as_target(name, out)
    if isinstance(target, Traced):
        raise TypeError(f"{name}: gradients do not pass between ranks, so out cannot be a traced array")
    if target.dtype is not spec.dtype:
        raise TypeError(f"{name}: the result is {spec.dtype}, but out is {target.dtype}")
    if target.shape != spec.shape:
        raise ValueError(f"{name}: a result of shape {spec.shape} does not fit out's shape {target.shape}")
    check_writable(name, target)
    return target


class Result:
    """Row-major `memory` in which to make a result. It is `out`, if that suits and is none of `inputs`."""

    def __init__(self, name: str, spec: Spec, home: Device, out: Any, *inputs: Array) -> None:
        self._home, self._out = home, out
        self._target = target = None if out is None else checked_out(name, out, spec)
        is_direct = target is not None and target.device is spec.device and can_receive(target, *inputs)
        self.memory = target if target is not None and is_direct else fresh(spec)

    def delivered(self) -> Array:
        return _handed_over(self.memory, self._home, self._out, self._target)


class Arrivals:
    """Where arrays from single ranks go. One that does not fit its `out` is still taken off its sender."""

    def __init__(self, name: str, outs: Mapping[int, Any], sent: Sequence[Array]) -> None:
        self._name, self._outs, self._sent = name, outs, sent

    def place(self, source: int, spec: Spec) -> Array:
        out = self._outs[source]
        fits = type(out) is Array and out._spec is spec and out._is_writable()
        return out if fits and can_receive(out, *self._sent) else fresh(spec)

    def delivered(self, source: int, arrived: Array) -> Array:
        out = self._outs[source]
        target = out if out is None or out is arrived else checked_out(self._name, out, arrived._spec)
        return _handed_over(arrived, arrived.device, out, target)


def _handed_over(memory: Array, home: Device, out: Any, target: Array | None) -> Array:
    if target is None:
        result = memory if memory._spec.shape else wrap(memory._storage, memory._spec, Scalar)
        return result if home is memory._spec.device else result.to_device(home)
    if target is memory:
        target._owned().writes += 1
    else:
        assign(target, memory.to_device(target.device))
    return written(out, target)
