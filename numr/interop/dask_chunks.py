"""Arrays as the chunks of a Dask array. Dask is never imported here unless the user has done so."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

import numpy as np

from numr.core.array import Array


def register_with_dask() -> bool:
    """Tell Dask to wrap an Array rather than defer to it, and return whether that was news."""
    chunk_types = sys.modules.get("dask.array.chunk_types")
    if chunk_types is None or chunk_types.is_valid_chunk_type(Array):
        return False
    chunk_types.register_chunk_type(Array)
    return True


def is_dask_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def dask_array_among(values: Any) -> Any:
    """Return the first Dask array in a nest of lists and tuples, ready to meet an Array, or None."""
    if isinstance(values, list | tuple):
        return next((x for x in map(dask_array_among, values) if x is not None), None)
    if not is_dask_array(values):
        return None
    register_with_dask()
    return values


def dask_token(x: Array) -> tuple[Any, ...]:
    """Return what names an array in a graph: the same in every process, whatever the strides."""
    from dask.hashing import hash_buffer_hex

    register_with_dask()
    content = np.ascontiguousarray(x._download()).reshape(-1).view(np.uint8)
    digest = hash_buffer_hex(content)
    return "numr", type(x).__name__, x.dtype.name, x.device.name, x.shape, digest


def refuse_records_to_dask(caller: FrameType | None) -> None:
    """Dask's `argmax` and its kin would move to NumPy's records. Refused these, they keep two Arrays."""
    if (
        caller
        and caller.f_code.co_name in ("arg_chunk", "arg_combine")
        and str(caller.f_globals.get("__name__")).startswith("dask.")
    ):
        raise TypeError("numr has no dtype for records")
