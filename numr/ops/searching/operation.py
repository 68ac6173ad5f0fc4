"""From scalar functions to an operation that finds keys in a sorted table, and computes from their places."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numr.contract import DType, float32, int32, int64
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import NO_FLOAT_RESULTS, Derivative
from numr.core.op import Op
from numr.core.spec import Spec, check_supported
from numr.ops.signatures import predicate
from numr.scalar import Expression, functions, record
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Complex, Element, Number
from numr.scalar.language import Value, bitcast, branch, convert, select


class Rules(NamedTuple):
    """The options of a search. See `SearchingPrimitives.search`."""

    #: `(entry, key)`, as numbers that can be compared: whether the key belongs after the entry.
    before: Callable[[Any, Any], Value]
    #: `(key, place, *neighbours)`: the result. The key and the table's entries come as `before` gets them.
    finish: Callable[..., Element]
    #: The last operand gives the order of the table.
    indirect: bool = False


def search(name: str, derivative: Derivative = NO_FLOAT_RESULTS) -> Op:
    """Return the operation of `keys, table, *columns`. The table must be 1-d, and not empty."""

    def rule(rules: Rules, *inputs: Spec) -> Spec:
        return inputs[0].replace(dtype=_expressions(rules, inputs)[1].outputs[0])

    def prepare(backend: Backend, rules: Rules, inputs: Specs, outputs: Specs) -> Launch:
        return backend.search(*_expressions(rules, inputs), rules.indirect, inputs, outputs)

    def on_status(_status: int, _rules: Rules, inputs: Specs) -> None:
        raise ValueError(
            f"{name}: sorter holds an index outside 0 to {inputs[1].size - 1}; pass what argsort(a) returns"
        )

    return Op(name, rule, prepare, on_status, derivative=derivative)


def kept_apart(a: Number, b: Number) -> tuple[Number, Number]:
    """Return numbers that compare as these do, even on a device that takes float32 subnormals as zero."""
    if isinstance(a, Complex) and isinstance(b, Complex):
        real, imag = _magnified(a.real, b.real), _magnified(a.imag, b.imag)
        return Complex(real[0], imag[0]), Complex(real[1], imag[1])
    return _magnified(a, b) if isinstance(a, Value) and isinstance(b, Value) else (a, b)


def _magnified(a: Value, b: Value) -> tuple[Value, Value]:
    """Where neither has an exponent, count in units of the least subnormal. Beside a normal, zero will do."""
    if a.dtype is not float32:
        return a, b
    both = bitcast(a, int32), bitcast(b, int32)
    a, b = branch(
        (both[0] | both[1]) & 0x7F800000 == 0,
        lambda: tuple(convert(select(x < 0, -(x & 0x7FFFFF), x), float32) for x in both),
        (a, b),
    )
    return a, b


def sorts_before(a: Number, b: Number) -> Value:
    """The strict order of sorting. NaN is last; so is a complex number with one, the real part's later."""
    if isinstance(a, Complex) and isinstance(b, Complex):
        by_parts = sorts_before(a.real, b.real) | (
            ~sorts_before(b.real, a.real) & sorts_before(a.imag, b.imag)
        )
        a_real, a_imag, b_real, b_imag = map(functions.isnan, (a.real, a.imag, b.real, b.imag))
        return select((a_real ^ b_real) | ~(a_imag ^ b_imag), by_parts, b_imag)
    if isinstance(a, Value) and isinstance(b, Value) and a.dtype.kind == "f":
        return ~(a >= b) & (a == a)
    return functions.less(a, b)


def sorts_no_later(a: Number, b: Number) -> Value:
    return ~sorts_before(b, a)


def place_itself(_key: Number, place: Value, *_neighbours: Element) -> Value:
    return place


def _expressions(rules: Rules, inputs: Specs) -> tuple[Expression, Expression]:
    keys, table, *columns = inputs[: len(inputs) - rules.indirect]
    compared = predicate(keys.default_float, keys.dtype, table.dtype).operands
    for dtype in compared:
        check_supported(dtype, keys.device)
    neighbours = tuple(x.dtype for x in (table, *columns) for _ in range(1 + x.ndim))
    may_flush = keys.default_float is float32  # as Apple's GPUs do
    return _record(rules, keys.dtype, neighbours, may_flush, *compared)


@cache
def _record(
    rules: Rules, keys: DType, neighbours: tuple[DType, ...], may_flush: bool, key_as: DType, entry_as: DType
) -> tuple[Expression, Expression]:
    def before(entry: Element, key: Element) -> Value:
        pair = computable(cast(entry, entry_as)), computable(cast(key, key_as))
        return rules.before(*kept_apart(*pair) if may_flush else pair)

    def finish(key: Element, place: Element, below: Element, above: Element, *others: Element) -> Element:
        entries = (computable(cast(x, entry_as)) for x in (below, above))
        return rules.finish(computable(cast(key, key_as)), place, *entries, *others)

    return record(before, neighbours[0], keys), record(finish, keys, int64, *neighbours)
