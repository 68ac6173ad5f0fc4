"""An llvmlite builder that is several times quicker, and leaves LLVM less to clean up.

The common instructions become text at once, and one that repeats within a block is written once.
A struct stays a Python list of its members until memory or a call needs it whole.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir

_BIT = ir.IntType(1)
_STRUCTS = (ir.LiteralStructType, ir.ArrayType)
_RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_serial = itertools.count()


class _Named(ir.Value):
    """The result of an instruction."""

    def __init__(self, kind: Any, reference: str) -> None:
        self.type, self._reference = kind, reference

    def get_reference(self) -> str:
        return self._reference

    @property
    def function_type(self) -> Any:
        return self.type.pointee


class Struct(ir.Value):
    """A struct or an array that no instruction has built."""

    def __init__(self, kind: Any, members: list[Any]) -> None:
        self.type, self.members = kind, members


def scalar_types(kind: Any) -> list[Any]:
    """Return the types of the scalars, vectors and pointers in a value, however its structs nest."""
    if isinstance(kind, _STRUCTS):
        return [scalar for member in kind.elements for scalar in scalar_types(member)]
    return [kind]


def put_together(kind: Any, scalars: Iterator[Any]) -> Any:
    """Undo `Builder.take_apart`."""
    if isinstance(kind, _STRUCTS):
        return Struct(kind, [put_together(member, scalars) for member in kind.elements])
    return next(scalars)


def _binary(opcode: str) -> Callable[..., Any]:
    def write(self: Builder, a: Any, b: Any, name: str = "", flags: Sequence[str] = ()) -> Any:
        return self._compute(a.type, f"{opcode} {' '.join(flags)} {self._operand(a)}, {_alike(a, b)}")

    return write


def _conversion(opcode: str) -> Callable[..., Any]:
    def write(self: Builder, value: Any, kind: Any, name: str = "") -> Any:
        if value.type.is_pointer and kind.is_pointer:  # only llvmlite still tells pointers apart
            return _Named(kind, value.get_reference())
        if value.type == kind:
            return value
        return self._compute(kind, f"{opcode} {self._operand(value)} to {kind}")

    return write


def _alike(a: Any, b: Any) -> str:
    if a.type is not b.type and a.type != b.type:
        raise ValueError(f"the operands must have one type, not {a.type} and {b.type}")
    return b.get_reference()


class Builder(ir.IRBuilder):
    """Takes the arguments that llvmlite's own builder does, and ignores the names of values."""

    def __init__(self, block: Any) -> None:
        super().__init__(block)
        self._computed: dict[tuple[Any, str], str] = {}

    add, sub, mul, and_, or_, xor = map(_binary, ("add", "sub", "mul", "and", "or", "xor"))
    shl, lshr, ashr, fadd, fsub, fmul = map(_binary, ("shl", "lshr", "ashr", "fadd", "fsub", "fmul"))
    bitcast, trunc, zext, sext = map(_conversion, ("bitcast", "trunc", "zext", "sext"))

    def icmp_signed(self, relation: str, a: Any, b: Any, name: str = "") -> Any:
        return self._compare("s", relation, a, b)

    def icmp_unsigned(self, relation: str, a: Any, b: Any, name: str = "") -> Any:
        return self._compare("u", relation, a, b)

    def select(self, condition: Any, a: Any, b: Any, name: str = "") -> Any:
        if isinstance(a.type, _STRUCTS):
            pairs = zip(self.take_apart(a), self.take_apart(b), strict=True)
            return put_together(a.type, (self.select(condition, *pair) for pair in pairs))
        return self._compute(a.type, f"select {self._operands(condition, a, b)}")

    def insert_element(self, vector: Any, value: Any, index: Any, name: str = "") -> Any:
        return self._compute(vector.type, f"insertelement {self._operands(vector, value, index)}")

    def shuffle_vector(self, a: Any, b: Any, mask: Any, name: str = "") -> Any:
        kind = a.type if a.type.count == mask.type.count else ir.VectorType(a.type.element, mask.type.count)
        return self._compute(kind, f"shufflevector {self._operands(a, b, mask)}")

    def extract_value(self, struct: Any, index: Any, name: str = "") -> Any:
        if isinstance(index, list | tuple):
            return functools.reduce(self.extract_value, index, struct)
        if isinstance(struct, Struct):
            return struct.members[index]
        kind = struct.type.elements[index]
        if isinstance(struct, ir.Constant) and (struct.constant is None or struct.constant is ir.Undefined):
            return ir.Constant(kind, struct.constant)
        return self._compute(kind, f"extractvalue {self._operand(struct)}, {index}")

    def insert_value(self, struct: Any, value: Any, index: int, name: str = "") -> Any:
        members = [self.extract_value(struct, at) for at in range(len(struct.type.elements))]
        if isinstance(index, list | tuple):
            (index,) = index
        members[index] = value
        return Struct(struct.type, members)

    def take_apart(self, value: Any) -> list[Any]:
        """Return what a value holds, in the order of `scalar_types`."""
        if not isinstance(value.type, _STRUCTS):
            return [value]
        members = (self.extract_value(value, at) for at in range(len(value.type.elements)))
        return [scalar for member in members for scalar in self.take_apart(member)]

    def gep(self, pointer: Any, indices: Sequence[Any], inbounds: bool = False, name: str = "") -> Any:
        kind = pointer.type
        if len(indices) > 1:
            for index in indices:
                kind = kind.gep(index)
            kind = kind.as_pointer()
        operands = f"{pointer.type.pointee}, ptr {pointer.get_reference()}, {self._operands(*indices)}"
        return self._compute(kind, f"getelementptr {'inbounds' * inbounds} {operands}")

    def load(self, pointer: Any, name: str = "", align: int | None = None) -> Any:
        kind = pointer.type.pointee
        return self._define(kind, f"load {kind}, ptr {pointer.get_reference()}{_alignment(align)}")

    def store(self, value: Any, pointer: Any, align: int | None = None) -> None:
        self._write(f"store {self._operand(value)}, ptr {pointer.get_reference()}{_alignment(align)}")

    def call(self, function: Any, arguments: Sequence[Any], name: str = "") -> Any:
        kind = function.function_type.return_type
        text = f"call {kind} {function.get_reference()}({self._operands(*arguments)})"
        return self._write(text) if isinstance(kind, ir.VoidType) else self._define(kind, text)

    def ret(self, value: Any) -> Any:
        return super().ret(self._whole(value))

    def _compare(self, sign: str, relation: str, a: Any, b: Any) -> Any:
        kind = ir.VectorType(_BIT, a.type.count) if isinstance(a.type, ir.VectorType) else _BIT
        name = _RELATIONS[relation] if relation in ("==", "!=") else sign + _RELATIONS[relation]
        return self._compute(kind, f"icmp {name} {self._operand(a)}, {_alike(a, b)}")

    def _whole(self, value: Any) -> Any:
        if not isinstance(value, Struct):
            return value
        whole = ir.Constant(value.type, ir.Undefined)
        for at, member in enumerate(value.members):
            whole = self._compute(value.type, f"insertvalue {self._operands(whole, member)}, {at}")
        return whole

    def _operand(self, value: Any) -> str:
        return f"{'ptr' if value.type.is_pointer else value.type!s} {self._whole(value).get_reference()}"

    def _operands(self, *values: Any) -> str:
        return ", ".join(map(self._operand, values))

    def _compute(self, kind: Any, text: str) -> Any:
        """Return the result of an instruction that depends only on its operands."""
        key = self._block, text
        if key not in self._computed or self._anchor < len(self._block.instructions):
            self._computed[key] = self._define(kind, text).get_reference()
        return _Named(kind, self._computed[key])

    def _define(self, kind: Any, text: str) -> Any:
        reference = f"%_{next(_serial)}"
        self._write(f"{reference} = {text}")
        return _Named(kind, reference)

    def _write(self, text: str) -> None:
        self._block.instructions.insert(self._anchor, text)
        self._anchor += 1


def _alignment(align: int | None) -> str:
    return f", align {align}" if align else ""
