"""Pointers into global and shared memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import ir

from numr.contract import DType, bool_, uint8
from numr.cuda.jit.control import guarded
from numr.cuda.jit.emitter import GLOBAL, I8, I32, SHARED, builder, draft, llvm_type
from numr.cuda.jit.values import Number, Value, constant, convert, from_parts, parts_of, wide
from numr.scalar.expression import machine_parts

#: The widest access, in bytes.
VECTOR_BYTES = 16
#: What a block may have on every supported GPU.
MOST_SHARED_BYTES = 99 << 10


class Region(NamedTuple):
    """What a pointer must stay inside: an argument, or a shared array of `size` bytes."""

    start: Any
    size: int | None = None


class Pointer:
    """`p[i]` and `p + i` count elements, and are unchecked. A pointer cannot change: keep an offset."""

    def __init__(self, dtype: DType, address: Any, region: Region) -> None:
        self.dtype, self.region, self._address = dtype, region, address
        self._parts = machine_parts(dtype)
        self._stored = uint8 if dtype is bool_ else self._parts[0]

    @property
    def is_shared(self) -> bool:
        return self.region.size is not None

    def shifted(self, offset: Number) -> Pointer:
        """Return the pointer so many bytes on. Strides from the host are in bytes."""
        if isinstance(offset, int) and offset == 0:
            return self
        is_short = isinstance(offset, Value) and self.is_shared and offset.dtype.bits == 32
        moved = builder().gep(self._address, [(offset if is_short else wide(offset)).ir])
        return Pointer(self.dtype, moved, self.region)

    def __add__(self, count: Number) -> Pointer:
        is_exact = isinstance(count, int) or (self.is_shared and count.dtype.bits == 32)
        return self.shifted((count if is_exact else wide(count)) * self.dtype.itemsize)

    def as_dtype(self, dtype: DType) -> Pointer:
        return Pointer(dtype, self._address, self.region)

    def access(self, llvm: Any, size: int, alignment: int) -> Any:
        """Return the LLVM pointer to `size` bytes here. Every read and write comes this way."""
        return builder().bitcast(self._address, llvm.as_pointer(SHARED if self.is_shared else GLOBAL))

    def __getitem__(self, index: Number) -> Number:
        return (self + index)._load(1, self._natural_alignment)[0]

    def __setitem__(self, index: Number, element: Number) -> None:
        (self + index)._store([element], self._natural_alignment)

    def get(self, index: Number, condition: Value, otherwise: Number = 0) -> Number:
        """Return `self[index]` where the condition holds. Elsewhere memory is not touched."""
        instead = otherwise if hasattr(otherwise, "dtype") else constant(self.dtype, otherwise)
        return guarded(condition, lambda: self[index], instead)

    def load(self, count: int) -> list[Number]:
        """Read a power of two of elements by wide accesses. They must be aligned to their size, or to 16."""
        return self._load(count, min(VECTOR_BYTES, count * self.dtype.itemsize))

    def store(self, elements: Sequence[Number]) -> None:
        """The counterpart of `load`."""
        self._store(elements, min(VECTOR_BYTES, len(elements) * self.dtype.itemsize))

    @property
    def _natural_alignment(self) -> int:
        """A complex view of real numbers may start at any of them."""
        return self.dtype.itemsize if self.is_shared else self._stored.itemsize

    def _accesses(self, parts: int, size: int) -> tuple[int, Any, list[Any]]:
        """Return the parts in one access, its type, and where each access goes."""
        lanes, lane = size // self._stored.itemsize, llvm_type(self._stored)
        kind = ir.VectorType(lane, lanes) if lanes > 1 else lane
        # NVVM splits an access of more than four lanes, but not one of the same bits as words.
        moved = ir.VectorType(I32, size // 4) if lanes > 4 else kind
        return (
            lanes,
            kind,
            [self.shifted(at * size).access(moved, size, size) for at in range(parts // lanes)],
        )

    def _load(self, count: int, size: int) -> list[Number]:
        each = len(self._parts)
        lanes, kind, places = self._accesses(count * each, size)
        raw = [builder().bitcast(builder().load(place, align=size), kind) for place in places]
        if lanes > 1:
            raw = [builder().extract_element(vector, I32(at)) for vector in raw for at in range(lanes)]
        parts = [convert(Value(self._stored, x), self._parts[0]) for x in raw]
        return [from_parts(parts[at : at + each]) for at in range(0, len(parts), each)]

    def _store(self, elements: Sequence[Number], size: int) -> None:
        typed = [x if hasattr(x, "dtype") else constant(self.dtype, x) for x in elements]
        parts = [part for x in typed for part in parts_of(x)]
        if [part.dtype for part in parts] != [*self._parts] * len(elements):
            raise TypeError(f"memory of {self.dtype} cannot take {typed[0].dtype}; convert() it")
        lanes, kind, places = self._accesses(len(parts), size)
        raw = iter([convert(part, self._stored).ir for part in parts])
        for place in places:
            packed = next(raw) if lanes == 1 else ir.Constant(kind, None)
            for at in range(lanes if lanes > 1 else 0):
                packed = builder().insert_element(packed, next(raw), I32(at))
            builder().store(builder().bitcast(packed, place.type.pointee), place, align=size)


def global_pointer(dtype: DType, address: Value) -> Pointer:
    start = builder().inttoptr(address.ir, I8.as_pointer(GLOBAL))
    return Pointer(dtype, start, Region(start))


def shared(dtype: DType, count: int) -> Pointer:
    """Return uninitialised memory that a block's threads share, aligned to 16 bytes. Each call takes more."""
    kernel, module, size = draft(), builder().module, count * dtype.itemsize
    if "shared_memory" not in module.globals:
        ir.GlobalVariable(module, ir.ArrayType(I8, 0), "shared_memory", SHARED).align = 128
    start = module.globals["shared_memory"].gep([I32(0), I32(kernel.shared_bytes)])
    kernel.shared_bytes += -(-size // VECTOR_BYTES) * VECTOR_BYTES
    if kernel.shared_bytes > MOST_SHARED_BYTES:
        raise ValueError(
            f"a kernel takes {kernel.shared_bytes} bytes of shared memory, over {MOST_SHARED_BYTES}"
        )
    return Pointer(dtype, start, Region(start, size))


@dataclass(frozen=True)
class Matrix:
    """`m[row, column]`, by strides in bytes."""

    start: Pointer
    row_stride: Number
    column_stride: Number

    def at(self, row: Number, column: Number) -> Pointer:
        return self.start.shifted(row * self.row_stride + column * self.column_stride)

    def from_(self, row: Number, column: Number) -> Matrix:
        return Matrix(self.at(row, column), self.row_stride, self.column_stride)

    def __getitem__(self, place: tuple[Number, Number]) -> Number:
        return self.at(*place)[0]

    def __setitem__(self, place: tuple[Number, Number], element: Number) -> None:
        self.at(*place)[0] = element


def shared_matrix(dtype: DType, rows: int, columns: int, padding: int = 0) -> Matrix:
    """Return a row-major matrix in shared memory. Padding spreads a column over the banks."""
    pitch = columns + padding
    return Matrix(shared(dtype, rows * pitch), pitch * dtype.itemsize, dtype.itemsize)
