"""From a scalar function to an element-wise operation: broadcasting, weak scalars and `out=`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypedDict

import numpy as np

from numr.contract import DType, DTypeLike, Promotable, as_dtype, can_cast
from numr.core.apply import apply, apply_into
from numr.core.array import Array, ArrayLike, wrap
from numr.core.backend import Backend, Launch, Specs
from numr.core.device import Device
from numr.core.op import Op
from numr.core.shapes import broadcast_together, broadcasts_to
from numr.core.spec import Spec, check_supported
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.signatures import Signature, Typing
from numr.scalar import Expression, record
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Element

#: Exactly these types are weak. NumPy's float64 is a subclass of float, and is not.
PYTHON_SCALARS = frozenset({bool, int, float, complex})

_new = object.__new__
#: A constant in a loop is the same object each time, so it is converted, and uploaded, once.
_last_weak: dict[tuple[Any, ...], tuple[object, Array]] = {}


class Options(TypedDict, total=False):
    """The keywords that every element-wise function takes."""

    where: ArrayLike
    dtype: DTypeLike | None
    casting: str


class _WeakSpec(Spec):
    """The spec of a Python number, which still promotes by its kind alone once it is an array."""

    __slots__ = ("kind",)

    kind: type


@dataclass(frozen=True, eq=False, slots=True)
class Elementwise(Op):
    """Its options are None, or the spec of the array that the result is to be written into."""

    function: Callable[..., Element] = field(kw_only=True)
    typing: Typing = field(kw_only=True)


def elementwise(function: Callable[..., Element], typing: Typing, name: str | None = None) -> Elementwise:
    """Return the operation that applies a function of the scalar language to broadcast operands."""

    def rule(out: Spec | None, *inputs: Spec) -> Spec:
        shape = broadcast_together(op.name, [x.shape for x in inputs])
        result = _signature(op, inputs[0].device, *map(_promotable, inputs)).result
        if out is None:
            return inputs[0].replace(shape, result)
        if not broadcasts_to(shape, out.shape):
            raise ValueError(
                f"{op.name}: a result of shape {shape} does not fit the output's shape {out.shape}"
            )
        if not can_cast(result, out.dtype, "same_kind"):
            raise TypeError(f"{op.name}: a {result} result cannot be stored as {out.dtype}; use astype()")
        return inputs[0].replace(out.shape, out.dtype)

    def prepare(backend: Backend, _: Spec | None, inputs: Specs, outputs: Specs) -> Launch:
        dtypes = tuple(x.dtype for x in inputs)
        signature = _signature(op, inputs[0].device, *map(_promotable, inputs))
        return backend.map(_expression(function, signature, dtypes, outputs[0].dtype), inputs, outputs)

    op = Elementwise(name or function.__name__, rule, prepare, function=function, typing=typing)
    return op


def unary(op: Elementwise, x: ArrayLike, out: Array | None = None, options: Options | None = None) -> Array:
    if out is None and not options and isinstance(x, Array):
        return apply(op, None, x)
    return variadic(op, (x,), out, options)


def binary(
    op: Elementwise, x1: ArrayLike, x2: ArrayLike, out: Array | None = None, options: Options | None = None
) -> Array:
    if options:
        return variadic(op, (x1, x2), out, options)
    if not isinstance(x1, Array):
        if type(x1) not in PYTHON_SCALARS or not isinstance(x2, Array):
            return variadic(op, (x1, x2), out)
        x1 = _weak(x1, (op, 0, x2._spec.device.name, type(x1), x2._spec.dtype.name))
    elif not isinstance(x2, Array):
        if type(x2) not in PYTHON_SCALARS:
            return variadic(op, (x1, x2), out)
        x2 = _weak(x2, (op, 1, x1._spec.device.name, x1._spec.dtype.name, type(x2)))
    if out is not None:
        return _write(op, out, x1, x2)
    # This is the library's commonest call, so what `apply` does on a hit is written out.
    direct = op.direct.get((None, x1._spec, x2._spec))
    if direct is None:
        return apply(op, None, x1, x2)
    launch, allocate, spec, kind = direct
    result = _new(kind)
    result._data, result._spec, result._owner = allocate(), spec, None
    launch(x1._data, x2._data, result._data)
    return result


def variadic(
    op: Elementwise, values: tuple[ArrayLike, ...], out: Array | None = None, options: Options | None = None
) -> Array:
    """Apply `op` to operands of any kind. Host values go to the device of the arrays among them."""
    if options:
        raise TypeError(f"{op.name}: the keywords {', '.join(options)} are not supported")
    beside = None
    for value in (out, *values):
        beside = value if isinstance(value, Array) else beside
    device = CPU if beside is None else beside._spec.device
    operands: list[Any] = [x if type(x) in PYTHON_SCALARS else as_operand(x, beside) for x in values]
    kinds = [x._spec.dtype.name if isinstance(x, Array) else type(x) for x in operands]
    for position, operand in enumerate(operands):
        if not isinstance(operand, Array):
            operands[position] = _weak(operand, (op, position, device.name, *kinds))
    return apply(op, None, *operands) if out is None else _write(op, out, *operands)


def from_number(number: Any, spec: Spec) -> Array:
    """Return a Python number as a 0-d array. An integer that does not fit is an OverflowError."""
    dtype = spec.dtype
    if dtype.storage.kind != dtype.kind:
        return asarray(number, dtype, device=spec.device)
    return wrap(spec.device._backend.upload(np.array(number, dtype.storage)), spec)


def check_out(name: str, out: object) -> None:
    if not isinstance(out, Array):
        raise TypeError(f"{name}: out must be an Array, not a {type(out).__name__}; asarray() shares memory")


def _write(op: Elementwise, out: Array, *operands: Array) -> Array:
    check_out(op.name, out)
    apply_into(op, out._spec, out, *operands)
    return out


def _weak(number: Any, place: tuple[Any, ...]) -> Array:
    """Convert a Python number for its place: (op, position, device name, *dtype names or Python types)."""
    last = _last_weak.get(place)
    if last is None:
        op, position, name, *kinds = place
        operands = (as_dtype(x) if isinstance(x, str) else x for x in kinds)
        weak = _WeakSpec((), _signature(op, Device(name), *operands).operands[position], Device(name))
        weak.kind = type(number)
        spec: Spec = weak
    elif last[0] is number:
        return last[1]
    else:
        spec = last[1]._spec
    array = from_number(number, spec)
    _last_weak[place] = number, array
    return array


def _signature(op: Elementwise, device: Device, *operands: Promotable) -> Signature:
    signature = op.typing(device._backend.default_float, *operands)
    if signature is None:
        names = " and ".join(x.name if isinstance(x, DType) else f"a Python {x.__name__}" for x in operands)
        raise TypeError(f"{op.name} is not defined for {names}; convert with astype() first")
    for dtype in signature.operands:
        check_supported(dtype, device)
    return signature


def _promotable(spec: Spec) -> Promotable:
    return spec.kind if isinstance(spec, _WeakSpec) else spec.dtype


@cache
def _expression(
    function: Callable[..., Element], signature: Signature, inputs: tuple[DType, ...], output: DType
) -> Expression:
    def with_casts(*elements: Element) -> Element:
        operands = map(computable, map(cast, elements, signature.operands))
        return cast(cast(function(*operands), signature.result), output)

    return record(with_casts, *inputs)
