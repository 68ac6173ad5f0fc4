"""`range`, `//` and `%` as Numba means them, but without the branches that it writes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types

from numr.cpu.jit.emitter import builder
from numr.cpu.jit.marshal import aggregate, members, pack
from numr.cpu.jit.types import NumbaType
from numr.cpu.jit.values import Value, convert, select


def _range(result: NumbaType, *bounds: Value) -> Value:
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return aggregate(result, [convert(bound, result.dtype).ir for bound in (start, stop, step)])


def _iterate(result: NumbaType, numbers: Value) -> Value:
    start, stop, step = (builder().extract_value(numbers.ir, at) for at in range(3))
    stop = builder().select(builder().icmp_signed("==", step, step.type(0)), start, stop)
    slot = cgutils.alloca_once(builder(), start.type)
    builder().store(start, slot)
    return aggregate(result, [slot, stop, step, slot.type(None)])


def _advance(result: NumbaType, iterator: Value) -> Value:
    slot, stop, step = (builder().extract_value(iterator.ir, at) for at in range(3))
    index = builder().load(slot)
    builder().store(builder().add(index, step, flags=["nsw"]), slot)
    if getattr(step, "constant", 0) > 0:
        return aggregate(result, [index, builder().icmp_signed("<", index, stop)])
    # Inverting both sides reverses their order, as a negative step needs.
    sign = builder().ashr(step, step.type(step.type.width - 1))
    is_before = builder().icmp_signed("<", builder().xor(index, sign), builder().xor(stop, sign))
    return aggregate(result, [index, is_before])


def _divide(result: NumbaType, a: Value, b: Value) -> Value:
    """Return the floored quotient and the remainder, or zeros where the processor would trap."""
    kind: NumbaType = getattr(result, "dtype", result)
    a, b = convert(a, kind), convert(b, kind)
    traps = b == 0
    if kind.signed:
        traps |= (b == -1) & (a == kind.minval)
    a, b = select(traps, 0, a), select(traps, 1, b)
    quotient, remainder = a // b, a % b
    if not kind.signed:
        return pack((quotient, remainder))
    was_rounded_up = (remainder != 0) & ((remainder ^ b) < 0)
    return pack((quotient - convert(was_rounded_up, kind), remainder + select(was_rounded_up, b, 0)))


_DEFINITIONS: dict[Any, tuple[type, Callable[..., Value]]] = {
    range: (types.Integer, _range),
    "getiter": (types.RangeType, _iterate),
    "iternext": (types.RangeIteratorType, _advance),
    divmod: (types.Integer, _divide),
    operator.floordiv: (types.Integer, lambda *arguments: members(_divide(*arguments))[0]),
    operator.mod: (types.Integer, lambda *arguments: members(_divide(*arguments))[1]),
}


def definition(function: Any, arguments: tuple[NumbaType, ...]) -> Callable[..., Value] | None:
    """Return what writes this call, given its result's type and its arguments, if it is one of ours."""
    family, write = _DEFINITIONS.get(function, ((), None))
    return write if all(isinstance(kind, family) for kind in arguments) else None
