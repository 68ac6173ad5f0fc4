"""Symbolic values of the machine types: bool, the integers, float32 and float64.

Arithmetic on a `Value` records a step. Both operands must have one type, and a Python number takes
the type of the value it meets, so nothing ever widens by accident.

Vector backends run every lane through a branch or loop that any lane needs. So a step's stated
precondition must hold for all inputs, not only for those whose result is kept.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import NoReturn, TypeAlias

from numr.contract import DType, bool_, float32, integer_range, uint64
from numr.scalar.expression import Block, Literal, Step

Operand: TypeAlias = "Value | bool | int | float"
Values: TypeAlias = "tuple[Value, ...]"


class Value:
    """One number of a machine type. Integers wrap, and floats round to nearest even."""

    __slots__ = ("dtype", "number")

    def __init__(self, number: int, dtype: DType) -> None:
        self.number = number
        self.dtype = dtype

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbolic value has no truth while it is recorded; use select() or branch()")

    def __add__(self, other: Operand) -> Value:
        return _uniform("add", "iuf", self, other)

    def __sub__(self, other: Operand) -> Value:
        return _uniform("subtract", "iuf", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return _uniform("subtract", "iuf", other, self)

    def __mul__(self, other: Operand) -> Value:
        return _uniform("multiply", "iuf", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return _uniform("divide", "f", self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return _uniform("divide", "f", other, self)

    def __neg__(self) -> Value:
        return _uniform("negate", "iuf", self)

    def __abs__(self) -> Value:
        return _uniform("absolute", "f", self)

    def __and__(self, other: Operand) -> Value:
        return _uniform("bit_and", "biu", self, other)

    def __or__(self, other: Operand) -> Value:
        return _uniform("bit_or", "biu", self, other)

    def __xor__(self, other: Operand) -> Value:
        return _uniform("bit_xor", "biu", self, other)

    def __invert__(self) -> Value:
        return _uniform("bit_not", "biu", self)

    def __lshift__(self, count: Operand) -> Value:
        """Shift left. The count must be less than the width."""
        return _uniform("shift_left", "iu", self, count)

    def __rshift__(self, count: Operand) -> Value:
        """Shift right, keeping the sign of a signed type. The count must be less than the width."""
        return _uniform("shift_right", "iu", self, count)

    def __lt__(self, other: Operand) -> Value:
        return _uniform("less", "iuf", self, other, result=bool_)

    def __le__(self, other: Operand) -> Value:
        return _uniform("less_equal", "iuf", self, other, result=bool_)

    def __gt__(self, other: Operand) -> Value:
        return _uniform("less", "iuf", other, self, result=bool_)

    def __ge__(self, other: Operand) -> Value:
        return _uniform("less_equal", "iuf", other, self, result=bool_)

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return _uniform("equal", "biuf", self, other, result=bool_)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return ~(self == other)

    __radd__ = __add__
    __rmul__ = __mul__


def constant(dtype: DType, number: bool | int | float) -> Value:
    """Return `number` as a value of `dtype`. A float is rounded; an integer must fit."""
    return _emit("constant", (), dtype, bits_of(dtype, number))


def bits_of(dtype: DType, number: bool | int | float) -> int:
    """Return the bit pattern of `number` in a machine type."""
    if dtype.kind == "f":
        return int.from_bytes(struct.pack("<f" if dtype is float32 else "<d", number), "little")
    least, greatest = (0, 1) if dtype is bool_ else integer_range(dtype)
    if not isinstance(number, int) or not least <= number <= greatest:
        raise TypeError(f"{number!r} is not a constant of type {dtype}")
    return number & ((1 << dtype.bits) - 1)


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """Return `a * b + c`, rounded once."""
    return _uniform("fma", "f", a, b, c)


def sqrt(x: Value) -> Value:
    """Return the correctly rounded square root."""
    return _uniform("sqrt", "f", x)


def floor(x: Value) -> Value:
    """Round down to a whole number."""
    return _uniform("floor", "f", x)


def rint(x: Value) -> Value:
    """Round to the nearest whole number, ties to even."""
    return _uniform("rint", "f", x)


def quotient(a: Value, b: Operand) -> Value:
    """Divide integers toward zero. `b` must not be 0, nor -1 where `a` is the least integer."""
    return _uniform("quotient", "iu", a, b)


def select(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    """Return `chosen` where `condition` holds. At least one alternative must be a `Value`."""
    _require((condition,), (bool_,), "a condition")
    alternatives = _of_one_type("select", "biuf", (chosen, otherwise))
    return _emit("select", (condition, *alternatives), alternatives[0].dtype)


def convert(x: Value, dtype: DType) -> Value:
    """Convert by value. Integers wrap; a float is truncated to an integer type that must hold it."""
    if x.dtype is dtype:
        return x
    return x != 0 if dtype is bool_ else _emit("convert", (x,), dtype)


def bitcast(x: Value, dtype: DType) -> Value:
    """Read the same bits as another numeric type of the same width."""
    if x.dtype.bits != dtype.bits or "b" in (x.dtype.kind, dtype.kind):
        raise TypeError(f"cannot read the bits of {x.dtype} as {dtype}")
    return x if x.dtype is dtype else _emit("bitcast", (x,), dtype)


def lookup(dtype: DType, table: Sequence[int | float], index: Value) -> Value:
    """Return `table[index]`, or the last entry for an index outside the table."""
    unsigned = convert(index, uint64)
    inside = select(unsigned < len(table), unsigned, len(table) - 1)
    return _emit("lookup", (inside,), dtype, tuple(bits_of(dtype, entry) for entry in table))


def branch(condition: Value, taken: Callable[[], Values], otherwise: Values) -> Values:
    """Return `taken()` where `condition` holds. Unlike `select`, it costs little when that is rare."""
    _require((condition,), (bool_,), "a condition")
    dtypes = tuple(value.dtype for value in otherwise)
    body = _recorder.get().block((), lambda: _require(taken(), dtypes, "a branch's results"))
    return _recorder.get().append("branch", (condition, *otherwise), dtypes, None, body)


def loop(
    unfinished: Callable[..., Value], advance: Callable[..., Values], state: Values, limit: int
) -> Values:
    """Replace `state` by `advance(*state)` while `unfinished(*state)`, at most `limit` times."""
    dtypes = tuple(value.dtype for value in state)

    def one_round(*current: Value) -> Values:
        following = _require(advance(*current), dtypes, "a loop's state")
        return unfinished(*following), *following

    start = _require((unfinished(*state),), (bool_,), "a condition")
    body = _recorder.get().block(dtypes, one_round)
    return _recorder.get().append("loop", (*start, *state), dtypes, limit, body)


def named(name: str, definition: Callable[[Value], Value], x: Value) -> Value:
    """Return `definition(x)`, which a backend that knows the name may compute by its own means."""
    dtypes: list[DType] = []

    def body(parameter: Value) -> Values:
        result = definition(parameter)
        dtypes.append(result.dtype)
        return (result,)

    block = _recorder.get().block((x.dtype,), body)
    return _recorder.get().append("named", (x,), tuple(dtypes), name, block)[0]


def record_block(function: Callable[..., Values], dtypes: Sequence[DType]) -> Block:
    """Call `function` on a symbolic value of each machine type, and return what it did."""
    token = _recorder.set(_Recorder())
    try:
        return _recorder.get().block(dtypes, function)
    finally:
        _recorder.reset(token)


class _Recorder:
    def __init__(self) -> None:
        self.count = 0
        self.steps: list[Step] = []
        #: The steps in scope, so that a repeated one is recorded once.
        self.known: dict[object, Value] = {}

    def fresh(self, dtypes: Sequence[DType]) -> Values:
        first, self.count = self.count, self.count + len(dtypes)
        return tuple(Value(first + offset, dtype) for offset, dtype in enumerate(dtypes))

    def append(
        self,
        operation: str,
        operands: Values,
        dtypes: tuple[DType, ...],
        literal: Literal,
        body: Block | None = None,
    ) -> Values:
        results = self.fresh(dtypes)
        self.steps.append(Step(operation, _numbers(operands), _numbers(results), dtypes, literal, body))
        return results

    def block(self, dtypes: Sequence[DType], function: Callable[..., Values]) -> Block:
        outer = self.steps, self.known
        self.steps, self.known = [], dict(self.known)
        parameters = self.fresh(dtypes)
        results = _numbers(function(*parameters))
        block = Block(_numbers(parameters), _needed(self.steps, results), results)
        self.steps, self.known = outer
        return block


_recorder: ContextVar[_Recorder] = ContextVar("numr.scalar.recorder")


def _numbers(values: Values) -> tuple[int, ...]:
    return tuple(value.number for value in values)


def _needed(steps: list[Step], results: tuple[int, ...]) -> tuple[Step, ...]:
    live, kept = set(results), []
    for step in reversed(steps):
        if not live.isdisjoint(step.results):
            live.update(step.operands, step.body.captured() if step.body else ())
            kept.append(step)
    return tuple(reversed(kept))


def _emit(operation: str, operands: Values, dtype: DType, literal: Literal = None) -> Value:
    recorder = _recorder.get()
    key = operation, _numbers(operands), dtype.name, literal
    if key not in recorder.known:
        (recorder.known[key],) = recorder.append(operation, operands, (dtype,), literal)
    return recorder.known[key]


def _uniform(operation: str, kinds: str, *operands: Operand, result: DType | None = None) -> Value:
    values = _of_one_type(operation, kinds, operands)
    return _emit(operation, values, result or values[0].dtype)


def _of_one_type(operation: str, kinds: str, operands: Sequence[Operand]) -> Values:
    dtypes = [x.dtype for x in operands if isinstance(x, Value)]
    if not dtypes or dtypes[0].kind not in kinds or any(dtype is not dtypes[0] for dtype in dtypes):
        raise TypeError(f"{operation} is not defined on values of types {dtypes}")
    return tuple(x if isinstance(x, Value) else constant(dtypes[0], x) for x in operands)


def _require(values: Values, dtypes: tuple[DType, ...], what: str) -> Values:
    found = tuple(value.dtype for value in values)
    if found != dtypes:
        raise TypeError(f"{what} must have types {dtypes}, not {found}")
    return values
