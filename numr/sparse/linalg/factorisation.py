"""What the sparse factorisations share: operands, right-hand sides, devices and pickles."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from numr import ops
from numr.contract import DType, as_dtype, linalg_dtype
from numr.core.array import Array, ArrayLike, wrap
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.spec import spec_of
from numr.core.tally import count_handover
from numr.cpu.memory import allocator
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, all_below, is_permutation, never_falls
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.meeting import is_pythons

_Result = TypeVar("_Result", bound=type)
#: `kernel(b, x)` writes the solution `x`. Both are row-major, 2-d and not empty, in the factor's dtype.
SolveKernel = Callable[[HostArray, HostArray], object]


def public_result(kind: _Result) -> _Result:
    """Give a result type its public address, which pickles record. Its module's `__all__` must list it."""
    kind.__module__ = "numr.sparse.linalg"
    return kind


def from_host(values: HostArray, device: Device = CPU) -> Array:
    """Return the array that takes over this memory."""
    return wrap(values, spec_of(values.shape, as_dtype(values.dtype), CPU)).to_device(device)


def too_much_fill(name: str, error: MemoryError) -> MemoryError:
    return MemoryError(
        f"{name}: the factors fill in too much to fit: {error}. "
        "Leave the ordering at its default, or use a narrower dtype or an iterative solver."
    )


class Factorisation:
    """The base of the result objects. One never changes, and keeps its factors on the CPU."""

    #: The function that makes it, for messages and for `tally`.
    _name: ClassVar[str]
    _pickle_version: ClassVar[int]

    def __init__(self, shape: tuple[int, int], dtype: DType, device: Device) -> None:
        self._shape, self._dtype, self._device = shape, dtype, device

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix that was factored."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The dtype of the factors."""
        return self._dtype

    @property
    def device(self) -> Device:
        """The matrix's device, on which factors and permutations are returned."""
        return self._device

    @property
    def nnz(self) -> int:
        raise NotImplementedError

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of shape {self.shape} and dtype {self.dtype}, with {self.nnz} entries>"
        )

    def _solve(self, b: ArrayLike, kernel: SolveKernel, rows: int, unknowns: int) -> Array:
        """Solve for a vector or a matrix of any layout, dtype and device, that must have so many `rows`."""
        is_weak = self._device is not CPU and is_pythons(b)
        b = asarray(b, device=self._device) if is_weak else as_operand(b)
        if not 1 <= b.ndim <= 2 or b.shape[0] != rows:
            raise ValueError(f"{self._name}: solve needs b of shape ({rows},) or ({rows}, k), not {b.shape}")
        device = b._spec.device if b._spec.device is not CPU else self._device
        if device is CPU and b._spec.dtype is self._dtype:
            return _run(kernel, b, unknowns)
        dtype = linalg_dtype(
            self._dtype, b.dtype, default_float=spec_of((), self._dtype, device).default_float
        )
        if device is not CPU:
            count_handover(device, self._name)
        return _run_in(self._dtype, kernel, b.to_device(CPU).astype(dtype, copy=False), unknowns).to_device(
            device
        )

    def _solve_adjoint(self, b: Array) -> Array:
        """Apply the adjoint of `solve`, for a derivative."""
        raise NotImplementedError

    def _check_same_pattern(self, shape: tuple[int, ...], *pairs: tuple[HostArray, HostArray]) -> None:
        """For `refactor`. Each pair is an old and a new index vector, of one dtype."""
        if shape != self._shape:
            raise ValueError(f"{self._name}: refactor needs the shape {self._shape} again, not {shape}")
        if any(old.tobytes() != new.tobytes() for old, new in pairs):
            raise ValueError(
                f"{self._name}: refactor needs a matrix with the same stored entries as the first, zeros "
                f"included; for another pattern, call {self._name} again"
            )

    def _fields(self) -> dict[str, Any]:
        """Return what a pickle keeps: NumPy vectors and Python scalars."""
        raise NotImplementedError

    def _restore(self, stored: Stored) -> None:
        """Take those fields back, checking all that a kernel will trust. Shape, dtype and device are set."""
        raise NotImplementedError

    def __getstate__(self) -> tuple[Any, ...]:
        return self._pickle_version, self._shape, self._dtype.name, self._device.name, self._fields()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] != self._pickle_version:
            raise ValueError(
                f"this {type(self).__name__} was pickled in format {state[0]}, by a later numr; "
                "upgrade to read it"
            )
        _, shape, dtype, device, fields = state
        stored = Stored(type(self).__name__, fields)
        stored.require(len(shape) == 2 and all(type(n) is int and 0 <= n < 2**31 for n in shape), "shape")
        stored.require(dtype in ("float32", "float64", "complex64", "complex128"), "dtype")
        self._shape, self._dtype, self._device = (shape[0], shape[1]), as_dtype(dtype), Device(device)
        self._restore(stored)


def _run(kernel: SolveKernel, b: Array, unknowns: int) -> Array:
    given = b._storage
    if not given.flags.c_contiguous:
        given = b.copy(order="C")._storage
    shape = (unknowns, *given.shape[1:])
    if given.size == 0 or unknowns == 0:
        return ops.zeros(shape, b.dtype, device=CPU)
    x = allocator(shape, given.dtype)()
    kernel(*((given, x) if given.ndim == 2 else (given[:, None], x[:, None])))
    return wrap(x, b._spec.replace(shape))


def _run_in(dtype: DType, kernel: SolveKernel, b: Array, unknowns: int) -> Array:
    """Solve in `dtype` for a `b` that may be complex where that is real, or of a higher precision."""
    if b.dtype is dtype or b.size == 0:
        return _run(kernel, b, unknowns)
    if b.dtype.kind != dtype.kind:
        columns = b.reshape(len(b), -1).copy(order="C")._storage
        parts = _run_in(dtype, kernel, from_host(columns.view(columns.real.dtype)), unknowns)
        return from_host(parts._storage.view(columns.dtype)).reshape(unknowns, *b.shape[1:])
    # Each column is brought into the range of the narrower dtype. A complex modulus may overflow.
    largest = ops.minimum(ops.max(ops.abs(b), axis=0), sys.float_info.max)
    scale = ops.where(largest > 0, largest, 1)
    return _run(kernel, (b / scale).astype(dtype), unknowns) * scale


class Stored:
    """The fields of a pickle, which are checked as they are taken."""

    def __init__(self, kind: str, fields: dict[str, Any]) -> None:
        self._kind, self._fields = kind, fields

    def require(self, holds: object, field: str) -> None:
        if not holds:
            raise ValueError(f"this pickle of a {self._kind} is damaged: its {field!r} is not valid")

    def scalar(self, field: str, kind: type) -> Any:
        self.require(type(self._fields.get(field)) is kind, field)
        return self._fields[field]

    def vector(self, field: str, dtype: np.dtype[Any], length: int | None = None) -> HostArray:
        """Return a contiguous copy, in this machine's byte order."""
        values: Any = self._fields.get(field)
        self.require(type(values) is np.ndarray and values.ndim == 1, field)
        self.require(values.dtype.newbyteorder("=") == dtype and length in (None, len(values)), field)
        return np.array(values, dtype)

    def numbers(self, field: str, limit: int, length: int | None = None) -> HostArray:
        """Return int32 numbers in `range(limit)`."""
        numbers = self.vector(field, NUMBER, length)
        self.require(all_below(numbers, limit), field)
        return numbers

    def permutation(self, field: str, length: int) -> HostArray:
        numbers = self.vector(field, NUMBER, length)
        self.require(is_permutation(numbers), field)
        return numbers

    def starts(self, field: str, length: int | None = None, dtype: np.dtype[Any] = POSITION) -> HostArray:
        """Return a vector like `indptr`, which begins at 0 and never falls."""
        starts = self.vector(field, dtype, length)
        self.require(len(starts) > 0 and starts[0] == 0 and never_falls(starts), field)
        return starts
