"""Spelling a kernel's parameters as the arguments of its template."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from numr.contract import DType, float32
from numr.scalar.expression import Expression
from numr.scalar.language import bits_of
from numr.scalar.metal_printer import element_type, metal_source, table_source


class Table(NamedTuple):
    """Numbers for a shader: a struct with `SIZE` and `at(index)`."""

    dtype: DType
    entries: tuple[float, ...]


class Spelling:
    """Collects the definitions that the arguments need, each once.

    | Python | Metal |
    |---|---|
    | int, bool | itself, or in a tuple `Integer<n>` |
    | None, "" | `None` |
    | "some_word" | the struct `SomeWord`, which the shader declares or defines |
    | DType, Expression | see `numr.scalar.metal_printer` |
    | tuple | `Tuple` of its items |
    | NamedTuple, dataclass | a struct with `A_NUMBER`, `AType`, and for an expression `a_function(...)` |
    """

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._names: dict[Hashable, str] = {}

    def argument(self, value: Any) -> str:
        return str(value).lower() if isinstance(value, int) else self._type(value)

    def _type(self, value: Any) -> str:
        if isinstance(value, DType):
            return element_type(value)
        if isinstance(value, int):
            return f"Integer<{value:d}>"
        if value is None or (isinstance(value, str) and not value):
            return "None"
        if isinstance(value, str) and value.isidentifier():
            self.definitions.append(f"struct {_camel_case(value)};")
            return f"::{_camel_case(value)}"
        if type(value) is tuple:
            return f"Tuple<{', '.join(map(self._type, value))}>"
        if not isinstance(value, tuple) and not dataclasses.is_dataclass(value):
            raise TypeError(f"a shader cannot be specialised on {value!r}")
        key: tuple[Any, Any] = type(value), value
        if key not in self._names:
            name = self._names[key] = f"{type(value).__name__}{len(self._names)}"
            self.definitions.append(self._definition(value, name))
        return self._names[key]

    def _definition(self, value: Any, name: str) -> str:
        if isinstance(value, Expression):
            return metal_source(value, name)
        if isinstance(value, Table):
            return _table(value, name)
        return "\n    ".join([f"struct {name} {{", *self._members(value)]) + "\n};"

    def _members(self, record: Any) -> Iterator[str]:
        fields = getattr(record, "_fields", None) or [x.name for x in dataclasses.fields(record)]
        properties = [name for name, x in vars(type(record)).items() if isinstance(x, property)]
        for name in (*fields, *properties):
            if isinstance(member := getattr(record, name), int):
                kind = "bool" if isinstance(member, bool) else "int" if abs(member) < 2**31 else "long"
                yield f"CONSTANT {kind} {name.upper()} = {self.argument(member)};"
                continue
            spelt = self._type(member)
            yield f"using {_camel_case(name)} = {spelt};"
            if isinstance(member, Expression):
                call = f"return {spelt}::apply(parts...);"
                yield f"template <class... Parts> static {spelt}::Outputs {name}(Parts... parts) {{ {call} }}"


def _camel_case(word: str) -> str:
    return word.title().replace("_", "")


def _table(table: Table, name: str) -> str:
    dtype, kind = table.dtype, element_type(table.dtype)
    entry = f"{f'as_type<{kind}>' if dtype is float32 else kind}({name}_bits[index])"
    members = f"CONSTANT int SIZE = {len(table.entries)}; static {kind} at(int index) {{ return {entry}; }}"
    bits = [bits_of(dtype, x) for x in table.entries] or [0]
    return f"{table_source(f'{name}_bits', dtype, bits)}\nstruct {name} {{ {members} }};"
