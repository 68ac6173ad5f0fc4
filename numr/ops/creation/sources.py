"""Arrays from iterators and from bytes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

from numr.contract import DTypeLike, is_narrow_float
from numr.core.array import Array
from numr.core.device import DeviceLike
from numr.core.shapes import as_integer
from numr.core.tracing import Traced
from numr.ops.conversion import asarray
from numr.ops.creation.filled import new_spec
from numr.ops.views import view


def fromiter(
    iter: Iterable[Any], dtype: DTypeLike, count: SupportsIndex = -1, *, device: DeviceLike | None = None
) -> Array:
    """Return the vector of the first `count` numbers that an iterable gives; by default, of all.

    >>> fromiter((n * n for n in range(4)), int)
    Array([0, 1, 4, 9])
    """
    spec, count = new_spec("fromiter", (), dtype, device), as_integer("fromiter", "count", count)
    # A narrow float is rounded once, by our own cast.
    read_as = np.dtype(float) if is_narrow_float(spec.dtype) else spec.dtype.storage
    items = iter if count < 0 else itertools.islice(iter, count)
    # NumPy cannot read traced values. The first item tells, so that plain ones are never listed.
    first = [*itertools.islice(items := itertools.chain(items), 1)]
    items = itertools.chain(first, items)
    values = [*items] if first and isinstance(first[0], Traced) else np.fromiter(items, read_as)
    if len(values) < count:
        raise ValueError(f"fromiter: count is {count}, but the iterable ended after {len(values)}")
    return asarray(values, spec.dtype, device=spec.device)


def frombuffer(
    buffer: Any,
    dtype: DTypeLike = float,
    count: SupportsIndex = -1,
    offset: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return the vector of `count` elements that begins `offset` bytes into a buffer.

    On the CPU it shares the buffer's memory, unless that is unaligned or `dtype` is byte-swapped.

    >>> frombuffer(bytes([1, 0, 0, 1]), ">u2")
    Array([256,   1], dtype=uint16)
    """
    buffer = np.asarray(buffer) if isinstance(buffer, Array) else buffer
    wanted = new_spec("frombuffer", (), dtype, device).dtype
    stored = wanted.storage
    is_spelled_out = isinstance(dtype, np.dtype) or (isinstance(dtype, str) and dtype != wanted.name)
    if is_spelled_out and not np.dtype(dtype).isnative:
        stored = stored.newbyteorder()
    count, offset = as_integer("frombuffer", "count", count), as_integer("frombuffer", "offset", offset)
    return asarray(view(asarray(np.frombuffer(buffer, stored, count, offset)), wanted), device=device)
