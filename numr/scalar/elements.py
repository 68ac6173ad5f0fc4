"""Symbolic elements of all 17 dtypes, built from machine values, and the recording of functions of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from numr.contract import DType, complex_dtype, is_narrow_float
from numr.scalar.expression import Expression, machine_parts
from numr.scalar.language import Value, Values, record_block, select


@dataclass(frozen=True, eq=False)
class Complex:
    """A pair of reals."""

    real: Value
    imag: Value

    @property
    def dtype(self) -> DType:
        return complex_dtype(self.real.dtype)


@dataclass(frozen=True, eq=False)
class Narrow:
    """The bits of a float of under 32 bits. It has no arithmetic: cast it to float32 first."""

    dtype: DType
    bits: Value


#: What arithmetic is done on.
Number: TypeAlias = Value | Complex
#: What an array holds.
Element: TypeAlias = Value | Complex | Narrow


def parts_of(x: Element) -> Values:
    """Return the machine values of an element, in the order of its memory."""
    if isinstance(x, Complex):
        return x.real, x.imag
    return (x.bits,) if isinstance(x, Narrow) else (x,)


def from_parts(dtype: DType, parts: Sequence[Value]) -> Element:
    """Return the element of `dtype` that these machine values hold."""
    if dtype.kind == "c":
        return Complex(*parts)
    return Narrow(dtype, *parts) if is_narrow_float(dtype) else parts[0]


def where(condition: Value, chosen: Element, otherwise: Element) -> Element:
    """Return `chosen` where `condition` holds, for two elements of any one dtype."""
    pairs = zip(parts_of(chosen), parts_of(otherwise), strict=True)
    return from_parts(chosen.dtype, [select(condition, a, b) for a, b in pairs])


def record(function: Callable[..., Element | tuple[Element, ...]], *inputs: DType) -> Expression:
    """Call `function` on a symbolic element of each dtype, and return what it computes.

    >>> from numr.contract import float32
    >>> record(lambda x, y: x * 2 < y, float32, float32).outputs
    (numr.bool,)
    """
    outputs: list[DType] = []

    def on_parts(*parts: Value) -> Values:
        remaining = iter(parts)
        returned = function(*(from_parts(x, [next(remaining) for _ in machine_parts(x)]) for x in inputs))
        results = returned if isinstance(returned, tuple) else (returned,)
        outputs.extend(result.dtype for result in results)
        return tuple(part for result in results for part in parts_of(result))

    body = record_block(on_parts, [part for dtype in inputs for part in machine_parts(dtype)])
    return Expression(inputs, tuple(outputs), body)
