"""An array's memory in a pickle: NumPy's array in format 1, and in format 2 a buffer of protocol 5."""

from __future__ import annotations

import pickle
import sys
from typing import Any

import numpy as np

from numr.core.launch import HostArray


class _Lent(np.ndarray[Any, Any]):
    """An array's bytes, and their `Owner`. What is loaded from them in this process is just another view."""

    owner: Any


def packed(array: Any, protocol: int) -> tuple[int, Any]:
    """Return the format and its content. In 2: a buffer, its shape, the order of its axes, the byte order."""
    values = array._download()
    if not array._is_mutable:
        return 1, values.copy()
    if protocol < 5:
        return 1, values
    owner = array._owned() if array.device == "cpu" else None
    outermost_first = sorted(range(values.ndim), key=lambda axis: -values.strides[axis])
    if not values.transpose(outermost_first).flags.c_contiguous:
        values, outermost_first, owner = np.ascontiguousarray(values), list(range(values.ndim)), None
    stored = values.transpose(outermost_first)
    lent = stored.reshape(-1).view(np.uint8).view(_Lent)
    lent.owner = owner
    axes = tuple(map(outermost_first.index, range(values.ndim)))
    return 2, (pickle.PickleBuffer(lent), stored.shape, axes, sys.byteorder)


def unpacked(dtype: np.dtype[Any], content: Any) -> tuple[HostArray, Any, bool]:
    """Return the values, their `Owner` if they have one, and whether other code may write their memory."""
    if isinstance(content, np.ndarray):
        # A copy is aligned, writable and in this machine's byte order, whatever the pickle's buffer was.
        return np.array(content, dtype, order="C"), None, False
    buffer, shape, axes, byte_order = content
    memory = memoryview(buffer)
    values = np.frombuffer(memory, dtype.newbyteorder("<" if byte_order == "little" else ">"))
    values = values.reshape(shape).transpose(axes)
    # In band, a read-only array's memory arrives as bytes, and that of any other as a new bytearray.
    if type(buffer) is bytes or not (values.flags.aligned and values.dtype.isnative):
        return values.astype(dtype), None, False
    if isinstance(memory.obj, _Lent) and (owner := getattr(memory.obj, "owner", None)):
        return values.view(dtype), owner, False
    return values.view(dtype), None, type(buffer) is not bytearray
