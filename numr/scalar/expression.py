"""A recorded scalar function: plain, immutable data that printers read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from numr.contract import DType, integer_dtype, is_narrow_float, real_dtype

#: A constant's bits, a table's entries, the most rounds of a loop, or a function's name.
Literal: TypeAlias = int | tuple[int, ...] | str | None


class Step(NamedTuple):
    """One operation. Values are known by number, and each is assigned once."""

    operation: str
    operands: tuple[int, ...]
    results: tuple[int, ...]
    #: The machine type of each result.
    dtypes: tuple[DType, ...]
    literal: Literal = None
    #: What a branch, a loop or a named function runs.
    body: Block | None = None


class Block(NamedTuple):
    """Steps that run in order. They may also read the values of the blocks around them."""

    parameters: tuple[int, ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]

    def captured(self) -> tuple[int, ...]:
        """Return the values that the block reads from the blocks around it."""
        read, assigned = set(self.results), set(self.parameters)
        for step in self.steps:
            read.update(step.operands, step.body.captured() if step.body else ())
            assigned.update(step.results)
        return tuple(sorted(read - assigned))

    def all_steps(self) -> list[Step]:
        """Return the steps, those inside branches and loops included."""
        return [*self.steps, *(inner for step in self.steps if step.body for inner in step.body.all_steps())]


@dataclass(frozen=True, eq=False)
class Expression:
    """A function from one element of each input dtype to one element of each output dtype.

    The body takes and returns the elements' `machine_parts`, end to end. The `repr` spells out the
    whole function and is the same in every process, so it can key a store of kernels.
    """

    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]
    body: Block

    @cached_property
    def _text(self) -> str:
        return f"Expression(inputs={self.inputs}, outputs={self.outputs}, body={self.body})"

    def __repr__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self._text == other._text


def machine_parts(dtype: DType) -> tuple[DType, ...]:
    """Return the machine types that hold one element, in the order of its memory.

    >>> from numr.contract import bfloat16, complex64
    >>> machine_parts(complex64), machine_parts(bfloat16)
    ((numr.float32, numr.float32), (numr.uint16,))
    """
    if dtype.kind == "c":
        return real_dtype(dtype), real_dtype(dtype)
    if is_narrow_float(dtype):
        return (integer_dtype(dtype.bits, signed=False),)
    return (dtype,)
