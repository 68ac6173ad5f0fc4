"""What the functions that rearrange arrays share: reading their arguments, and copying."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.core.apply import apply
from numr.core.array import Array, Scalar, wrap
from numr.core.backend import Launch
from numr.core.shapes import Shape, as_shape
from numr.core.spec import Spec
from numr.ops.casting import CAST, Cast, cast_expression
from numr.ops.conversion import as_operand
from numr.ops.views import remembered


def as_operands(values: Sequence[Any]) -> Sequence[Array]:
    """Return the values as arrays. Host values go to the device of the first array among them."""
    for value in values:
        if not isinstance(value, Array):
            beside = next((x for x in values if isinstance(x, Array)), None)
            return [as_operand(x, beside) for x in values]
    return values


def copier(source: Spec, target: Spec) -> Launch:
    """Return the launch that broadcasts and casts one storage into another."""
    return source.device._backend.map(cast_expression(source.dtype, target.dtype), (source,), (target,))


def spread(name: str, a: Array, shape: Shape) -> Array:
    """Return a new array of `shape`, to which `a` must broadcast."""
    result = apply(CAST, _spreading(name, a._spec, shape), a)
    return wrap(result._data, result._spec) if type(result) is Scalar else result


@remembered
def _spreading(name: str, source: Spec, shape: Shape) -> Cast:
    return source.dtype, False, as_shape(name, shape)
