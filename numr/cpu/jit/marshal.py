"""Between Numba's (type, LLVM value) and what staged Python sees: values, tuples and records."""

from __future__ import annotations

import dataclasses
from typing import Any

from llvmlite import ir
from numba.core import types

from numr.cpu.jit.builder import Struct
from numr.cpu.jit.emitter import builder, llvm_type
from numr.cpu.jit.types import NumbaType, RecordType
from numr.cpu.jit.values import Value, as_value, convert

#: The annotations that fix a type. Any other leaves a parameter, field or result generic.
FIXED_TYPES = {"int": types.int64, "bool": types.boolean, "None": types.none}


def annotation_name(annotation: object) -> str:
    return annotation if isinstance(annotation, str) else getattr(annotation, "__name__", str(annotation))


def unpack(kind: NumbaType, llvm: Any) -> Any:
    """Return the Python object that stands for a value while staging."""
    if isinstance(kind, types.Literal):
        return kind.literal_value
    if isinstance(kind, types.BaseTuple):
        return tuple(unpack(x.type, x.ir) for x in members(Value(kind, llvm)))
    if isinstance(kind, RecordType):
        return kind.cls(*(unpack(x.type, x.ir) for x in members(Value(kind, llvm))))
    if kind == types.none:
        return None
    return getattr(kind, "function", None) or Value(kind, llvm)


def pack(value: Any) -> Value:
    """Return a staged object as one typed LLVM value."""
    if isinstance(value, tuple | list):
        packed = [pack(member) for member in value]
        return aggregate(types.BaseTuple.from_types([x.type for x in packed]), [x.ir for x in packed])
    if dataclasses.is_dataclass(value):
        fields = {}
        for field in dataclasses.fields(value):
            member, fixed = getattr(value, field.name), FIXED_TYPES.get(annotation_name(field.type))
            fields[field.name] = convert(member, fixed) if fixed else pack(member)
        kind = RecordType(type(value), {name: member.type for name, member in fields.items()})
        return aggregate(kind, [member.ir for member in fields.values()])
    if value is None or hasattr(value, "numba_type"):
        kind = types.none if value is None else value.numba_type
        return Value(kind, ir.Constant(llvm_type(kind), None))
    return as_value(value)


def aggregate(kind: NumbaType, fields: list[Any]) -> Value:
    """Return a tuple, a record or another struct, made of these LLVM values."""
    return Value(kind, Struct(llvm_type(kind), fields))


def members(value: Value) -> list[Value]:
    """Return what a tuple, a record or a pair holds."""
    kind = value.type
    if isinstance(kind, RecordType):
        kinds = tuple(kind.fields.values())
    else:
        kinds = (kind.first_type, kind.second_type) if isinstance(kind, types.Pair) else kind.types
    return [Value(member, builder().extract_value(value.ir, at)) for at, member in enumerate(kinds)]
