"""The types that kernels add to Numba's scalars and tuples."""

from __future__ import annotations

from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models, register_default

from numr.contract import DType
from numr.store.keys import source_digest

NumbaType: TypeAlias = Any

ADDRESS = ir.IntType(8).as_pointer()


class PointerType(types.Type):
    """The address of elements of one type. Indexing is unchecked, and a negative index goes backwards."""

    def __init__(self, element: NumbaType) -> None:
        self.element = element
        super().__init__(f"Pointer[{element}]")


class VectorType(types.Type):
    """SIMD lanes. Complex lanes are interleaved pairs, as in memory; bool lanes are masks."""

    def __init__(self, element: NumbaType, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector[{element} x {lanes}]")


class RecordType(types.Type):
    """An instance of a `@record` class, with fields of these types."""

    def __init__(self, cls: type, fields: dict[str, NumbaType]) -> None:
        self.cls, self.fields = cls, fields
        # The name enters the keys of shared kernels, whose own module may not import the class.
        origin = f"{cls.__qualname__}@{source_digest(cls.__module__)[:12]}"
        super().__init__(f"{origin}[{', '.join(map(str, fields.values()))}]")


@register_default(PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: PointerType) -> None:
        super().__init__(manager, pointer, ADDRESS)


@register_default(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(real_type(vector.element)).get_value_type()
        parts = 2 if is_complex(vector) else 1
        super().__init__(manager, vector, ir.VectorType(lane, parts * vector.lanes))


@register_default(RecordType)
class RecordModel(models.StructModel):
    def __init__(self, manager: Any, record: Any) -> None:
        super().__init__(manager, record, list(record.fields.items()))


def numba_type(dtype: DType | NumbaType) -> NumbaType:
    """Return the type in which kernels hold `dtype`: its bits, for a narrow float."""
    if not isinstance(dtype, DType):
        return dtype
    if dtype.kind == "f" and dtype.bits < 32:
        return getattr(types, f"uint{dtype.bits}")
    return types.boolean if dtype.kind == "b" else getattr(types, dtype.name)


def element_type(kind: NumbaType) -> NumbaType:
    """Return the type of a vector's lanes or of a pointer's elements, or a scalar type itself."""
    return getattr(kind, "element", kind)


def real_type(scalar: NumbaType) -> NumbaType:
    return getattr(scalar, "underlying_float", scalar)


def is_complex(kind: NumbaType) -> bool:
    return isinstance(element_type(kind), types.Complex)


def is_float(kind: NumbaType) -> bool:
    return isinstance(element_type(kind), types.Float)


def is_bool(kind: NumbaType) -> bool:
    return isinstance(element_type(kind), types.Boolean)


def is_signed(kind: NumbaType) -> bool:
    return getattr(element_type(kind), "signed", False)


def byte_size(scalar: NumbaType) -> int:
    return 1 if is_bool(scalar) else scalar.bitwidth // 8


def with_element(kind: NumbaType, element: NumbaType) -> NumbaType:
    """Return a type of the same shape, vector or scalar, with other lanes."""
    return VectorType(element, kind.lanes) if isinstance(kind, VectorType) else element
