"""The protocols through which other libraries read an array, or hand a call back to numr."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from numr.core.late import interop, ops
from numr.core.launch import HostArray


class Exports:
    """A base of `Array`."""

    __slots__ = ()

    _hasna = False  # pandas asks this of any value whose dtype is not NumPy's, as in `series[0] = x.mean()`
    __array_priority__ = 0.0  # an ndarray's. Dask's products read it of every chunk

    def to_numpy(self: Any) -> HostArray:
        """Return a NumPy array: of the same memory on the CPU, and a copy from any other device."""
        return self.to_device("cpu").__array__()

    def __array_ufunc__(self: Any, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return interop.call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self: Any, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return interop.call_function(function, types, arguments, keywords)

    def __array_namespace__(self: Any, /, *, api_version: str | None = None) -> Any:
        """Return `numr.array_api`."""
        return interop.namespace(api_version)

    def __dask_tokenize__(self: Any) -> tuple[Any, ...]:
        return interop.dask_token(self)

    def __sizeof__(self: Any) -> int:
        """Count the elements, but once what is broadcast. Dask places and spills its chunks by this."""
        distinct = math.prod(
            n if stride else min(n, 1) for n, stride in zip(self.shape, self.strides, strict=True)
        )
        return object.__sizeof__(self) + distinct * self.itemsize

    def __dlpack__(
        self: Any,
        /,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        return ops.to_capsule(self, stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        return ops.dlpack_device(self)

    @property
    def __cuda_array_interface__(self: Any) -> dict[str, Any]:
        describe = getattr(self.device._backend, "cuda_interface", None)
        if describe is None or self.dtype.storage.kind != self.dtype.kind:
            raise AttributeError(f"an array of {self.dtype} on {self.device} has no __cuda_array_interface__")
        self._owned().expose()
        described = describe(self._storage)
        return described if self._is_mutable else described | {"data": (described["data"][0], True)}

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> HostArray:
        """Return the NumPy array that shares this memory."""
        if dtype is copy is None and self._is_mutable and self._spec.device.name == "cpu":
            values = self._storage.view(self._spec.dtype.dtype)  # the commonest case, written out
            (self._owner or self._owned()).expose()
            return values
        if self.device != "cpu":
            raise TypeError(f"NumPy cannot read the device {self.device}; use to_device('cpu') first")
        if dtype is not None and self.dtype.kind == "b":
            interop.refuse_mask_as_positions(sys._getframe().f_back)
        values = self._storage.view(self.dtype.dtype)  # a view of its own, whose shape NumPy may change
        if not self._is_mutable:
            if copy is False:
                raise ValueError("a scalar result is immutable, so NumPy must copy it")
            copy = True
        if not copy:
            self._owned().expose()
        return np.array(values, dtype=dtype, copy=copy)
