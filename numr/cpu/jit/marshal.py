"""Between Numba's (type, LLVM value) and what staged Python sees: values, tuples and records."""

from __future__ import annotations

import dataclasses
from typing import Any

from llvmlite import ir
from numba.core import types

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
        return tuple(_members(kind.types, llvm))
    if isinstance(kind, RecordType):
        return kind.cls(*_members(kind.fields.values(), llvm))
    if kind == types.none:
        return None
    return getattr(kind, "function", None) or Value(kind, llvm)


def _members(kinds: Any, aggregate: Any) -> list[Any]:
    return [unpack(kind, builder().extract_value(aggregate, at)) for at, kind in enumerate(kinds)]


def pack(value: Any) -> Value:
    """Return a staged object as one typed LLVM value."""
    if isinstance(value, tuple | list):
        members = [pack(member) for member in value]
        return _aggregate(types.BaseTuple.from_types([member.type for member in members]), members)
    if dataclasses.is_dataclass(value):
        fields = {}
        for field in dataclasses.fields(value):
            member, fixed = getattr(value, field.name), FIXED_TYPES.get(annotation_name(field.type))
            fields[field.name] = convert(member, fixed) if fixed else pack(member)
        kind = RecordType(type(value), {name: member.type for name, member in fields.items()})
        return _aggregate(kind, list(fields.values()))
    if value is None or hasattr(value, "numba_type"):
        kind = types.none if value is None else value.numba_type
        return Value(kind, ir.Constant(llvm_type(kind), None))
    return as_value(value)


def _aggregate(kind: NumbaType, members: list[Value]) -> Value:
    aggregate = ir.Constant(llvm_type(kind), ir.Undefined)
    for at, member in enumerate(members):
        aggregate = builder().insert_value(aggregate, member.ir, at)
    return Value(kind, aggregate)
