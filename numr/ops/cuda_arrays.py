"""Taking another library's GPU array, through `__cuda_array_interface__`."""

from __future__ import annotations

from typing import Any

import numpy as np

from numr.contract import as_dtype
from numr.core.array import Array, wrap
from numr.core.device import Device
from numr.core.layout import may_overlap_itself
from numr.core.spec import spec_of
from numr.cuda.exchange import ordinal_of
from numr.gpu.views import row_major_strides


def borrowed(keeper: object, described: dict[str, Any], ordinal: int | None = None) -> Array:
    """Return the Array of the memory that such an interface describes, and that `keeper` keeps alive."""
    if described.get("mask") is not None:
        raise TypeError("asarray: a masked array would lose its mask")
    storage, shape = np.dtype(described["typestr"]), tuple(map(int, described["shape"]))
    if not storage.isnative:
        raise TypeError(f"asarray: a GPU cannot read the byte order of {storage}")
    dtype, (address, is_read_only) = as_dtype(storage), described["data"]
    strides = tuple(map(int, described.get("strides") or row_major_strides(shape, dtype.itemsize)))
    if ordinal is None:
        ordinal = 0 if 0 in shape and not address else ordinal_of(address)
    device: Any = Device(f"cuda:{ordinal}")
    data = address, is_read_only or may_overlap_itself(shape, strides, dtype.itemsize)
    view = device._backend.borrow(keeper, data, shape, strides, storage, described.get("stream"))
    result = wrap(view, spec_of(shape, dtype, device))
    result._owned().is_exposed = True
    return result
