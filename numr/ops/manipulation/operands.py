"""What the functions that rearrange arrays share: reading their arguments, and copying."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.contract import promote
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import PASSED_ON
from numr.core.device import Device
from numr.core.op import Op
from numr.core.shapes import as_integer
from numr.core.spec import Spec
from numr.ops.casting import cast_expression
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import PYTHON_SCALARS
from numr.ops.meeting import met
from numr.ops.operands import first_array, promotable


def as_operands(values: Sequence[Any]) -> Sequence[Array]:
    """Return the values as arrays. Host values go to the device of the first array among them."""
    for value in values:
        if not isinstance(value, Array):
            beside = first_array(values)
            return [as_operand(x, beside) for x in values]
    return values


def as_pieces(values: Sequence[Any]) -> Sequence[Array]:
    """As `as_operands`, for arrays that will be joined in one dtype."""
    arrays = as_operands(values)
    return arrays if arrays is values else met(values, arrays)


def as_count(name: str, what: str, value: Any) -> int:
    """Return an integer, or a whole float such as `ceil` gives, as an int."""
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    return (
        int(number) if isinstance(number, float) and number.is_integer() else as_integer(name, what, number)
    )


def promote_numbers(given: Sequence[Any], device: Device) -> list[Array]:
    """Return the values as arrays, with Python's numbers in the dtype in which all of them meet."""
    values = [
        x if type(x) in PYTHON_SCALARS or isinstance(x, Array) else asarray(x, device=device) for x in given
    ]
    kinds = set(map(promotable, values))
    dtype = promote(*kinds, default_float=device._backend.default_float)
    if dtype not in device._backend.dtypes:
        return list(as_pieces(given))
    return [asarray(x, dtype, device=device) if isinstance(promotable(x), type) else x for x in values]


def copier(source: Spec, target: Spec) -> Launch:
    """Return the launch that broadcasts and casts one storage into another."""
    return source.device._backend.map(cast_expression(source.dtype, target.dtype), (source,), (target,))


def _prepare_spread(backend: Backend, result: Spec, inputs: Specs, outputs: Specs) -> Launch:
    return backend.map(cast_expression(inputs[0].dtype, result.dtype), inputs, outputs)


#: A copy that broadcasts to the spec that is its option. The caller has checked that it can.
SPREAD = Op("spread", lambda result, _: result, _prepare_spread, derivative=PASSED_ON)


def spread(a: Array, result: Spec) -> Array:
    """Return a new array of that spec, to whose shape `a` must broadcast."""
    return apply(SPREAD, result, a)._thawed()
