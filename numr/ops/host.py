"""Operations that run on the CPU whatever the device. Nothing else falls back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Derivative
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tally import count_handover

#: The names of those that have been imported.
HOST_OPERATIONS: list[str] = []


def host_op(
    name: str,
    rule: Callable[..., Spec | Specs],
    method: str,
    on_status: Callable[[int, Any, Specs], None] | None = None,
    derivative: Derivative | None = None,
) -> Op:
    """Return the op that runs the CPU backend's `method(options, inputs, outputs)`.

    On another device every operand moves to the CPU, and every result moves back.
    """

    def prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch | None:
        return getattr(backend, method)(options, inputs, outputs) if inputs[0].device == "cpu" else None

    def by_way_of_the_cpu(options: Any, *operands: Array) -> Any:
        return hand_over(name, partial(apply, op, options), *operands)

    op = Op(name, rule, prepare, on_status, by_way_of_the_cpu, derivative)
    HOST_OPERATIONS.append(name)
    return op


def hand_over(name: str, function: Callable[..., Any], *operands: Array) -> Any:
    """Run `function` on the CPU for operands on another device. `name` must be in `HOST_OPERATIONS`."""
    device = operands[0].device
    count_handover(device, name)
    result = function(*(x.to_device("cpu") for x in operands))
    if isinstance(result, tuple):
        return tuple(x.to_device(device) for x in result)
    return result.to_device(device)
