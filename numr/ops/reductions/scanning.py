"""From a choice of scan to the operations that run it along an axis, or over segments of one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from numr.contract import DType
from numr.core.apply import apply, apply_into
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Derivative
from numr.core.op import Op
from numr.core.shapes import normalize_axis
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.outputs import deliver, warn_of_clamping
from numr.ops.reductions.arguments import Out, casts
from numr.scalar import Expression
from numr.scalar.folds import OUT_OF_RANGE, Scan

#: The axis, the dtype asked for, and whether the results start with that of no elements.
Options: TypeAlias = tuple[int, DType | None, bool]
#: `(source, dtype asked for, length of the axis)`
Choice: TypeAlias = Callable[[Spec, DType | None, int], Scan]
#: `(the inputs' dtypes, the dtypes of the scan's elements)`
Reader: TypeAlias = Callable[[tuple[DType, ...], tuple[DType, ...]], Expression]


class _Chosen(NamedTuple):
    scan: Scan
    axis: int

    def expression(self, read: Reader, inputs: Specs) -> Expression:
        return read(tuple(x.dtype for x in inputs), self.scan.elements)

    def output(self, source: Spec, length: int) -> Spec:
        return source.replace(
            (*source.shape[: self.axis], length, *source.shape[self.axis + 1 :]), self.scan.result
        )


def _chosen(name: str, choose: Choice, options: Options, source: Spec) -> _Chosen:
    axis = normalize_axis(name, options[0], source.shape)
    return _Chosen(choose(source, options[1], source.shape[axis]), axis)


def scanning(name: str, choose: Choice, read: Reader = casts, derivative: Derivative | None = None) -> Op:
    """Return the operation that gives every running result."""

    def rule(options: Options, source: Spec, *_: Spec) -> Spec:
        chosen = _chosen(name, choose, options, source)
        return chosen.output(source, source.shape[chosen.axis] + options[2])

    def prepare(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch:
        chosen = _chosen(name, choose, options, inputs[0])
        return backend.scan(chosen.scan, chosen.expression(read, inputs), chosen.axis, inputs, outputs)

    def on_status(_: int, options: Options, inputs: Specs) -> None:
        warn_of_clamping(name, rule(options, *inputs).dtype)

    return Op(name, rule, prepare, on_status, derivative=derivative)


def scan_into(op: Op, options: Options, a: Array, out: Out) -> Array:
    """Return the running results, in `out` if there is one: directly, unless they must be cast or moved."""
    if out is not None:
        result, target = op.rule(options, a._spec), as_operand(out)
        assert isinstance(result, Spec)
        is_shared = target is out or np.may_share_memory(out, np.asarray(target))
        if is_shared and (target.shape, target.dtype, target.device) == (
            result.shape,
            result.dtype,
            a.device,
        ):
            apply_into(op, options, target, a)
            return cast(Array, out)
    return deliver(op.name, apply(op, options, a), out)


def segment_folding(name: str, choose: Choice, derivative: Derivative | None = None) -> Op:
    """Return the operation that gives one result for each segment. Its last operand holds their starts."""

    def rule(options: Options, *inputs: Spec) -> Spec:
        return _chosen(name, choose, options, inputs[0]).output(inputs[0], inputs[-1].size)

    def prepare(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch:
        chosen = _chosen(name, choose, options, inputs[0])
        expression = chosen.expression(casts, inputs[:-1])
        return backend.segment_reduce(chosen.scan, expression, chosen.axis, inputs, outputs)

    def on_status(status: int, options: Options, inputs: Specs) -> None:
        if status & OUT_OF_RANGE:
            length = inputs[0].shape[options[0]]
            raise IndexError(
                f"{name}: each index must be at least 0 and less than the axis's length, {length}"
            )
        warn_of_clamping(name, rule(options, *inputs).dtype)

    return Op(name, rule, prepare, on_status, derivative=derivative)
