"""Running a backend's own form of a structural operation.

The sizes of the results depend on values, so the launches allocate them, and are kept by dtypes alone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.core.array import Array, wrap
from numr.core.op import enrol
from numr.core.tracing import tracer_of
from numr.sparse.structure.records import Lines

_launches: dict[tuple[Any, ...], Callable[..., Any] | None] = {}
enrol(_launches)


def override(task: str, *operands: Array, option: Any = None) -> Callable[..., Any] | None:
    """Return the launch of `task` for the dtypes and the device of these arrays, if there is one."""
    key: tuple[Any, ...] = task, option
    for operand in operands:
        if type(operand) is not Array and tracer_of(operands):
            return None
        key += (id(operand._spec.kin),)  # one for each dtype and device, and it lives for ever
    try:
        return _launches[key]
    except KeyError:
        prepare = getattr(operands[0].device._backend, "sparse_structure", None)
        launch = _launches[key] = prepare and prepare(task, option, tuple(x._spec for x in operands), ())
        return launch


def like(storage: Any, model: Array) -> Array:
    """Return the array of a launch's result, which has the dtype of `model`."""
    return wrap(storage, model._spec.replace(storage.shape))


def lines_like(storage: tuple[Any, Any, Any], index: Array, data: Array, width: int) -> Lines:
    return Lines(like(storage[0], index), like(storage[1], index), like(storage[2], data), width)
