"""Python's operators and builtins on our types, inside a kernel: the same code as when staging."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from numba.core import types

from numr.cpu.jit.functions import Const, Staged
from numr.cpu.jit.types import NumbaType, PointerType, VectorType
from numr.cpu.jit.values import convert, select, unify

_BINARY = "add sub mul truediv floordiv mod and or xor lshift rshift"
_COMPARISONS = "lt le gt ge eq ne"


def _binary(name: str) -> Staged:
    python = getattr(operator, f"__{name}__")
    return Staged(lambda a, b: python(a, b))


def _store(target: Any, index: Any, value: Any) -> None:
    target[index] = value


def _least(a: Any, b: Any) -> Any:
    a, b = unify(a, b)
    return select(b < a, b, a)


def _greatest(a: Any, b: Any) -> Any:
    a, b = unify(a, b)
    return select(b > a, b, a)


def _member(members: Any, index: Const) -> Any:
    return members[index]


class _Indexing(Staged):
    """A tuple takes its index at compile time; pointers and vectors, at run time."""

    _of_tuple = Staged(_member)

    def resolve(self, arguments: Any, keywords: Any) -> Any:
        if isinstance(arguments[0], types.BaseTuple):
            return self._of_tuple.resolve(arguments, keywords)
        return super().resolve(arguments, keywords)


OPERATORS: dict[Callable[..., Any], Staged] = {
    **{getattr(operator, f"__{name}__"): _binary(name) for name in f"{_BINARY} {_COMPARISONS}".split()},
    **{getattr(operator, f"__i{name}__"): _binary(name) for name in _BINARY.split()},
    operator.neg: Staged(lambda a: -a),
    operator.invert: Staged(lambda a: ~a),
    operator.getitem: _Indexing(lambda source, index: source[index]),
    operator.setitem: Staged(_store),
    abs: Staged(lambda a: abs(a)),
    min: Staged(_least),
    max: Staged(_greatest),
    int: Staged(lambda a: convert(a, types.int64)),
    float: Staged(lambda a: convert(a, types.float64)),
}
#: Numba builds these, and complex arithmetic, by running its whole compiler again.
ALWAYS_OURS = abs, min, max, int, float
PARTS = {"real": Staged(lambda a: a.real), "imag": Staged(lambda a: a.imag)}


def is_ours(python: Callable[..., Any], arguments: tuple[NumbaType, ...]) -> bool:
    """Return whether this call takes our definition rather than Numba's."""
    if python in ALWAYS_OURS:
        return True
    if python is operator.getitem and isinstance(arguments[0], types.BaseTuple):
        return isinstance(arguments[1], types.Literal)
    ours = PointerType | VectorType | types.Complex
    return python in OPERATORS and any(isinstance(kind, ours) for kind in arguments)
