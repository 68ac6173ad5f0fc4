"""Integer scatters whose result is the same in any order, by atomics."""

from __future__ import annotations

from numr.contract import DType, integer_range, uint32
from numr.core.primitives.indexing import FLAGGED
from numr.cuda.jit import (
    Arguments,
    Number,
    Pointer,
    atomic,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    lane_index,
    loop,
    minimum,
    shared,
    thread_index,
    when,
    wide,
)
from numr.cuda.kernels.index.targets import Places

_BATCH = 4


def join_atomically(
    given: Arguments, how: str, dtype: DType, source: DType, key: DType, ndims: tuple[int, ...], room: int
) -> None:
    """A block joins a span of the values: see `Scattering.scatter_integers`.

    With `room`, it first joins them in shared memory, where lanes have copies of each element to meet less.
    """
    places, keys = Places.read(given, dtype, source, ndims), given.pointer(key)
    (count, span, elements, copies), columns = given.integers(4), given.divisor()
    least, greatest = integer_range(dtype)
    identity = {"max": least, "min": greatest}.get(how, 0)

    def join(place: Pointer, value: Number) -> None:
        old = atomic(how if how in ("max", "min") else "add", place, value)
        if how == "sum":
            new = old + value
            places.status.flag((old ^ new) & (value ^ new) < 0 if dtype.kind == "i" else new < old, FLAGGED)

    if room:
        partial = shared(uint32 if how == "count" else dtype, room)
        for slot in loop(wide(thread_index()), elements * copies, block_size()):
            partial[slot] = identity
        barrier()
    end = minimum((block_index() + 1) * span, count)
    for first in loop(block_index() * span + thread_index(), end, _BATCH * block_size()):
        items = [first + at * block_size() for at in range(_BATCH)]
        pairs = [columns.divmod(minimum(item, end - 1)) for item in items]
        targets = [wide(keys[position]) for position, _ in pairs]
        values = [1 if how == "count" else convert(places.value(*pair)[0], dtype) for pair in pairs]
        for item, target, (_, column), value in zip(items, targets, pairs, values, strict=True):
            with when(item < end):
                if room:
                    join(
                        partial + ((target * columns.value + column) * copies + (lane_index() & copies - 1)),
                        value,
                    )
                else:
                    join(places.element(target, column), value)
    if room:
        barrier()
        for slot in loop(wide(thread_index()), elements * copies, block_size()):
            with when(partial[slot] != constant(partial.dtype, identity)):
                join(places.element(*columns.divmod(slot // copies)), convert(partial[slot], dtype))
