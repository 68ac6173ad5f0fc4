"""Operations on masks. The size of a selection depends on values, so a backend's overrides allocate it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from numr.contract import DType, bool_, int64
from numr.core.apply import apply, apply_into, check_writable
from numr.core.array import Array, wrap
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import NO_FLOAT_RESULTS, Call, Gradient, derivative
from numr.core.late import ops
from numr.core.op import Op, enrol
from numr.core.spec import spec_of
from numr.core.tracing import Traced, tracer_of
from numr.ops.indexing.operations import Picked, apart_from, gather, selection_of
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.scalar.elements import where

_MOST_KEPT = 1024
#: The overrides' launches, by their operands' specs. None is kept under the size of its result.
_launches: dict[tuple[Any, ...], Callable[..., Any]] = {}
enrol(_launches)

#: Its options are the output's shape.
NONZERO = Op(
    "nonzero",
    lambda shape, mask: mask.replace(shape, int64),
    lambda backend, _, inputs, outputs: backend.nonzero(inputs, outputs),
    derivative=NO_FLOAT_RESULTS,
)


def _prepare_copy_where(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch:
    target, mask, values = inputs
    fills = mask.shape == target.shape and not values.shape and values.dtype is target.dtype
    if fills and hasattr(backend, "fill_true"):
        return backend.fill_true(inputs, outputs)
    return backend.map(_choosing(target.dtype, values.dtype), inputs, outputs)


@derivative(lambda *_: (1,))
def _copy_where_derivative(g: Array, call: Call) -> list[Gradient]:
    mask, (of_target, _, of_values) = call.operands[1], call.needs
    return [ops.where(mask, 0, g) if of_target else None, None, ops.where(mask, g, 0) if of_values else None]


COPY_WHERE = Op(
    "assignment",
    lambda _, target, mask, values: target.replace(target.shape),
    _prepare_copy_where,
    derivative=_copy_where_derivative,
)


def true_positions(mask: Array, *, flat: bool) -> Array:
    """Return the row-major positions of the true elements if `flat`, and else a row for each axis."""
    spec = mask._spec
    launch = _launches.get(("find_true", flat, spec)) or _override("find_true", (flat,), mask)
    if launch is None:
        count = int(ops.sum(mask))
        return apply(NONZERO, (count,) if flat else (mask.ndim, count), mask)
    data = launch(mask._storage)
    return wrap(data, spec_of(data.shape, int64, spec.device))


def coordinates(mask: Array) -> list[Array]:
    """Return the indices of the true elements along each axis."""
    if len(mask._spec.shape) == 1:
        return [true_positions(mask, flat=True)]
    rows = true_positions(mask, flat=False)
    return [rows[axis] for axis in range(mask.ndim)]


def select_true(x: Array, mask: Array) -> Array:
    """Return `x[mask]`, where the mask has the shape of `x`, or of its first axis."""
    spec = x._spec
    launch = _launches.get(("select_true", spec, mask._spec)) or _override("select_true", (), x, mask)
    if launch is None:
        if mask.ndim > 1 and (isinstance(x, Traced) or x.flags.c_contiguous):
            x, indices = x.reshape(-1), [true_positions(mask, flat=True)]
        else:
            indices = coordinates(mask)
        axes = tuple(range(len(indices)))
        return gather(Picked("index", x, selection_of(x.ndim, axes, 1, 0), indices, axes))
    data = launch(x._storage, mask._storage)
    return wrap(data, spec.replace(data.shape))


def assign_true(x: Array, mask: Array, values: Array) -> bool:
    """Try `x[mask] = values` by an override, for a mask of the shape of `x`, and return whether it did."""
    spec, given = x._spec, values._spec
    if len(given.shape) != 1 or given.dtype is not spec.dtype or given.device is not spec.device:
        return False
    if isinstance(values, Traced):
        return False
    launch = _launches.get(("assign_true", spec, mask._spec)) or _override("assign_true", (), x, mask)
    if launch is None:
        return False
    check_writable("assignment", x)
    values = apart_from(x, values) if values._storage.strides == (spec.dtype.itemsize,) else values.copy()
    x._owned().writes += 1
    return launch(x._storage, apart_from(x, mask)._storage, values._storage)


def _override(name: str, options: tuple[Any, ...], *operands: Array) -> Callable[..., Any] | None:
    specs = tuple([x._spec for x in operands])
    prepare = getattr(specs[0].device._backend, name, None)
    if prepare is None or specs[-1].device is not specs[0].device or tracer_of(operands):
        return None
    if len(_launches) >= _MOST_KEPT:
        _launches.clear()
    launch = _launches[name, *options, *specs] = prepare(*options, specs, ())
    return launch


def copy_where(target: Array, mask: Array, values: Array) -> None:
    """Write the values where the mask holds, in one pass. Both must broadcast to the target's shape."""
    apply_into(COPY_WHERE, None, target, target, mask, values)


@cache
def _choosing(target: DType, source: DType) -> Expression:
    return record(lambda old, mask, new: where(mask, cast(new, target), old), target, bool_, source)
