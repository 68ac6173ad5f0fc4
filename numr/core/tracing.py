"""The seam through which derivatives and recorded graphs see every operation."""

from __future__ import annotations

from typing import Any, Protocol

from numr.core.array import Array
from numr.core.late import ops
from numr.core.op import Op, View
from numr.core.spec import Spec


class Tracer(Protocol):
    #: Where traces nest, the highest level is asked first.
    level: int

    def process(self, op: Op | View, options: Any, operands: tuple[Array, ...]) -> Any:
        """Return the result of an operation, one of whose operands is this tracer's."""

    def write(self, target: Array, value: Array) -> None:
        """Record `target[...] = value`, where either is this tracer's."""


class Traced(Array):
    """An array that stands for a value in a trace. It has no memory of its own."""

    __slots__ = ("tracer",)

    def __init__(self, tracer: Tracer, like: Spec) -> None:
        self.tracer = tracer
        # No prepared launch is ever kept under a private spec, so plain calls pay nothing for the seam.
        self._spec = Spec(like.shape, like.dtype, like.device)

    def __getitem__(self, index: Any) -> Array:
        return ops.get_item(self, index)

    def __getattr__(self, name: str) -> Any:
        if name == "_storage":
            raise TypeError("a traced array has no values to read; use numr's operations on it")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def tracer_of(operands: tuple[Array, ...]) -> Tracer | None:
    """Return the innermost tracer among the operands', or None."""
    innermost = None
    for operand in operands:
        if isinstance(operand, Traced) and (innermost is None or operand.tracer.level > innermost.level):
            innermost = operand.tracer
    return innermost
