"""Exchanging memory with other libraries through DLPack.

NumPy makes and consumes the capsules, and so owns their deleters. It may lack bfloat16 and FP8, which pass
through it as unsigned integers, with the type code in the capsule changed on the way. A GPU's memory passes
through it unread, with the device changed likewise.
"""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

import numpy as np

from numr.contract import bfloat16, float8_e4m3fn, float8_e5m2
from numr.core.array import Array, Scalar, wrap
from numr.core.device import Device, DeviceLike
from numr.ops.conversion import asarray

__all__ = ["from_dlpack"]

_HOST, _CUDA = (1, 0), 2
#: The device types whose memory the host can read: its own, CUDA's and ROCm's pinned, and CUDA's managed.
_READABLE = (1, 3, 11, 13)
_UNSIGNED_CODE, _IS_COPIED = 1, 2
_CODES = {bfloat16: 4, float8_e4m3fn: 10, float8_e5m2: 12}
_DTYPES = {(code, dtype.bits): dtype for dtype, code in _CODES.items()}
#: This version added the codes of FP8.
_VERSION = (1, 1)


class _Tensor(ctypes.Structure):
    """The start of a DLTensor, and so of a capsule without a version."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_CAPSULE_ARGUMENTS = (ctypes.py_object, ctypes.c_char_p)
_is_named = ctypes.PYFUNCTYPE(ctypes.c_int, *_CAPSULE_ARGUMENTS)(("PyCapsule_IsValid", ctypes.pythonapi))
_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, *_CAPSULE_ARGUMENTS)(("PyCapsule_GetPointer", ctypes.pythonapi))


class _Producer(NamedTuple):
    """Hands NumPy a capsule that has been made already."""

    capsule: Any

    def __dlpack__(self, **_: Any) -> Any:
        return self.capsule


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """Return the Array that shares the memory of another library's array. Read-only memory stays so.

    An array on neither the host nor a CUDA GPU needs `device`, and is copied. `copy` is as for `asarray`.

    >>> from_dlpack(np.arange(3))
    Array([0, 1, 2])
    """
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: a {type(x).__name__} has no __dlpack__ method; use asarray()")
    place = tuple(x.__dlpack_device__())
    on_gpu = place[0] == _CUDA and (device is None or Device(device) != "cpu")
    capsule = _request_on_gpu(x, place[1], copy) if on_gpu else _request(x, place, device is not None, copy)
    tensor = _tensor_in(capsule)
    narrow = _DTYPES.get((tensor.code, tensor.bits))
    if narrow is not None:
        tensor.code = _UNSIGNED_CODE
    try:
        if on_gpu:
            result = _on_gpu(capsule, place)
        else:
            result = asarray(np.from_dlpack(_Producer(capsule)), copy=False if copy is False else None)
    except RuntimeError as error:
        raise BufferError(f"from_dlpack: cannot read this {type(x).__name__}: {error}") from None
    if narrow is not None:
        bits, result = result, wrap(result._storage, result._spec.replace(dtype=narrow))
        result._owner = bits._owner
    return asarray(result, device=device, copy=copy)


class _Unreadable:
    """Holds a NumPy array at a GPU's address, where no traceback will try to print it."""

    def __init__(self, capsule: Any) -> None:
        self.array = np.from_dlpack(_Producer(capsule))


def _on_gpu(capsule: Any, place: tuple[int, ...]) -> Array:
    from numr.ops.cuda_arrays import borrowed  # so that the CPU's users never import the backend

    tensor = _tensor_in(capsule)
    tensor.device[:] = _HOST
    try:
        keeper = _Unreadable(capsule)
    finally:
        tensor.device[:] = place
    return borrowed(keeper, keeper.array.__array_interface__, place[1])


def _request_on_gpu(x: Any, ordinal: int, copy: bool | None) -> Any:
    backend: Any = Device(f"cuda:{ordinal}")._backend
    options = {"copy": False} if copy is False else {}
    try:
        return x.__dlpack__(stream=backend.stream_handle, max_version=_VERSION, **options)
    except TypeError:  # a producer from before DLPack 1.0
        return x.__dlpack__(stream=backend.stream_handle)


def _request(x: Any, place: tuple[int, ...], may_move: bool, copy: bool | None) -> Any:
    options: dict[str, Any] = {"copy": False} if copy is False else {}
    if place[0] not in _READABLE:
        if not may_move:
            raise BufferError(
                f"from_dlpack: the {type(x).__name__} is on the DLPack device {place}, "
                "whose memory numr cannot share; pass device='cpu' for a copy"
            )
        return x.__dlpack__(max_version=_VERSION, dl_device=_HOST, **options)
    try:
        return x.__dlpack__(max_version=_VERSION, **options)
    except TypeError:  # a producer from before DLPack 1.0, which always shares its memory
        return x.__dlpack__()


def to_capsule(
    x: Array,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Return the capsule of `x.__dlpack__`. A Scalar is copied, since a consumer may write to its capsule."""
    place = dlpack_device(x) if dl_device is None else tuple(dl_device)
    if place not in (_HOST, getattr(x.device._backend, "dlpack_device", _HOST)):
        raise BufferError(f"__dlpack__: numr exports only to the host, {_HOST}, or in place, not to {place}")
    if place == _HOST and stream is not None:
        raise ValueError(f"__dlpack__: memory on the host has no stream, so pass None and not {stream!r}")
    must_copy = isinstance(x, Scalar) or (place == _HOST and x.device != "cpu")
    if must_copy and copy is False:
        raise BufferError("__dlpack__: a scalar result, or an array off the host, is exported only as a copy")
    if place == _HOST:
        # NumPy's copy also sets the flag by which a consumer knows that it is the sole owner.
        capsule = x._download().__dlpack__(max_version=max_version, copy=bool(copy or must_copy))
    else:
        backend: Any = x.device._backend
        capsule = backend.lend((x.copy() if copy or must_copy else x)._storage, stream).__dlpack__(
            max_version=max_version
        )
        _tensor_in(capsule).device[:] = place
        if (copy or must_copy) and (versioned := _versioned_in(capsule)) is not None:
            versioned.flags |= _IS_COPIED
    if not (copy or must_copy):
        x._owned().expose()
    if x.dtype in _CODES:
        _tensor_in(capsule).code = _CODES[x.dtype]
        if x.itemsize == 1 and (versioned := _versioned_in(capsule)) is not None:
            versioned.minor = max(versioned.minor, _VERSION[1])
    return capsule


def dlpack_device(x: Array) -> tuple[int, int]:
    """Return the device type and number of `x.__dlpack_device__`."""
    place = _HOST if x.device == "cpu" else getattr(x.device._backend, "dlpack_device", None)
    if place is None:
        raise BufferError(f"DLPack cannot reach the device {x.device}; use to_device('cpu') first")
    return place


def _versioned_in(capsule: Any) -> _Versioned | None:
    name = b"dltensor_versioned"
    return _Versioned.from_address(_address(capsule, name)) if _is_named(capsule, name) else None


def _tensor_in(capsule: Any) -> _Tensor:
    if _is_named(capsule, b"dltensor"):
        return _Tensor.from_address(_address(capsule, b"dltensor"))
    versioned = _versioned_in(capsule)
    if versioned is None or versioned.major != _VERSION[0]:
        raise BufferError("from_dlpack: __dlpack__ did not return an unused capsule of DLPack 1 or before")
    return versioned.tensor
