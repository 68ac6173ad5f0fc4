"""The path of a call: find what is ready for these operands, allocate, and launch."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from numr.core.array import Array, Scalar, wrap
from numr.core.backend import Launch, Specs
from numr.core.errors import OperandError
from numr.core.launch import Deferred
from numr.core.op import MOST_READY, Op, View, enrol
from numr.core.spec import Spec, spec_of
from numr.core.tracing import Traced, Tracer, plain_spec, tracer_of

_new = object.__new__
_spec_of_array, _storage_of_array = attrgetter("_spec"), attrgetter("_storage")


class Ready(NamedTuple):
    """All that an operation's rule and its backend have decided."""

    launch: Launch | None
    outputs: Specs
    allocators: tuple[Callable[[], Any], ...]
    is_tuple: bool


def apply(op: Op, options: Any, *operands: Array) -> Any:
    """Return the result of `op`. A result with no axes is a `Scalar`.

    The rule runs only the first time that these options, shapes and dtypes meet. Options are compared
    with `==`, so they must not rely on telling 1 from 1.0.
    """
    # Tiny calls are mostly overhead, so the two commonest arities are written out.
    if len(operands) == 2:
        a, b = operands
        direct = op.direct.get((options, a._spec, b._spec))
        if direct is None:
            return _apply_any(op, options, operands)
        launch, allocate, spec, kind = direct
        data = allocate()
        status = launch(a._storage, b._storage, data)
    elif len(operands) == 1:
        (a,) = operands
        direct = op.direct.get((options, a._spec))
        if direct is None:
            return _apply_any(op, options, operands)
        launch, allocate, spec, kind = direct
        data = allocate()
        status = launch(a._storage, data)
    else:
        direct = op.direct.get((options, *map(_spec_of_array, operands)))
        if direct is None:
            return _apply_any(op, options, operands)
        launch, allocate, spec, kind = direct
        data = allocate()
        status = launch(*map(_storage_of_array, operands), data)
    if status:
        report_status(op, status, options, operands)
    result = _new(kind)
    result._storage, result._spec, result._owner = data, spec, None
    return result


def _apply_any(op: Op, options: Any, operands: tuple[Array, ...]) -> Any:
    ready = op.ready.get(_key(options, operands))
    if ready is None:
        if tracer := tracer_of(operands):
            return tracer.process(op, options, operands)
        ready = _prepare(op, options, operands)
    if ready.launch is None:
        assert op.composed is not None
        return op.composed(options, *operands)
    outputs = [allocate() for allocate in ready.allocators]
    if status := ready.launch(*map(_storage_of_array, operands), *outputs):
        report_status(op, status, options, operands)
    results = tuple(map(_result, outputs, ready.outputs))
    return results if ready.is_tuple else results[0]


def apply_into(op: Op, options: Any, out: Array, *operands: Array) -> None:
    """Run an element-wise `op` into `out`, reading the operands as they were before.

    The rule must give the shape and dtype of `out`, so the options have to carry both.
    """
    key = (options, operands[0]._spec, operands[1]._spec) if len(operands) == 2 else _key(options, operands)
    direct = op.direct.get(key)
    if direct is None or direct[2] is not out._spec or type(out) is not Array:
        if tracer := tracer_of((out, *operands)):
            return _write_traced(tracer, op, options, out, operands)
        launch = _launch_into(op, options, out, operands)
    else:
        launch = direct[0]
    backend, target = out._spec.device._backend, out._storage
    if not backend.is_writable(target):
        check_writable(op.name, out)
    inputs = []
    for x in operands:
        is_safe = x is out or type(x) is Scalar or backend.overlap(x._storage, target) != "partial"
        inputs.append(x._storage if is_safe else x.copy()._storage)
    (out._owner or out._owned()).writes += 1
    if status := launch(*inputs, target):
        report_status(op, status, options, operands)
    return None


def _write_traced(tracer: Tracer, op: Op, options: Any, out: Array, operands: tuple[Array, ...]) -> None:
    check_writable(op.name, out)
    check_same_device(op, (*operands[:1], out))
    result = apply(op, options, *operands)
    _check_fit(op, result._spec, out)
    tracer.write(out, result)


def prepared(op: Op, options: Any, *operands: Array) -> Launch:
    """Return the launch of `op` for such operands, for a loop that keeps its own outputs."""
    if tracer_of(operands):
        raise NotImplementedError(f"{op.name}: a loop that works in place cannot be traced")
    launch = (op.ready.get(_key(options, operands)) or _prepare(op, options, operands)).launch
    assert launch is not None
    return launch


def _launch_into(op: Op, options: Any, out: Array, operands: tuple[Array, ...]) -> Launch:
    ready = op.ready.get(_key(options, operands)) or _prepare(op, options, operands)
    (spec,) = ready.outputs
    check_same_device(op, (*operands[:1], out))
    _check_fit(op, spec, out)
    check_writable(op.name, out)
    assert ready.launch is not None
    return ready.launch


def _check_fit(op: Op, spec: Spec, out: Array) -> None:
    if (spec.shape, spec.dtype) != (out.shape, out.dtype):
        result = f"{spec.dtype} result of shape {spec.shape}"
        raise ValueError(f"{op.name}: a {result} does not fit a {out.dtype} array of shape {out.shape}")


def _key(options: Any, operands: tuple[Array, ...]) -> tuple[Any, ...]:
    return (options, operands[0]._spec) if len(operands) == 1 else (options, *map(_spec_of_array, operands))


def apply_view(view: View, options: Any, source: Array) -> Array:
    """Return a view, which shares its source's owner. A view of a `Scalar` is of a copy."""
    if type(source) is not Array:
        if isinstance(source, Traced):
            return source.tracer.view(view, options, source)
        source = wrap(source._storage.copy(), source._spec)
    spec = source._spec
    result = _new(Array)
    data = result._storage = view.take(spec.device._backend, source._storage, options)
    if view.dtype:
        result._spec = spec_of(data.shape, view.dtype(spec.dtype), spec.device)
    else:
        result._spec = spec.kin.get(data.shape) or spec.replace(data.shape)
    result._owner = source._owner or source._owned()
    return result


def check_writable(name: str, target: Array) -> None:
    if isinstance(target, Scalar):
        raise TypeError(f"{name}: a scalar result cannot be changed; use copy() for a 0-d array that can")
    if isinstance(target, Traced) and target._owner.refusal:
        raise ValueError(f"{name}: {target._owner.refusal}; write to a copy()")
    if not target._is_writable():
        raise ValueError(f"{name}: the target of shape {target.shape} is read-only; write to a copy()")


def _prepare(op: Op, options: Any, operands: tuple[Array, ...]) -> Ready:
    check_same_device(op, operands)
    inputs = tuple(plain_spec(x._spec) for x in operands)
    ruled = op.rule(options, *inputs)
    outputs = tuple(map(plain_spec, ruled if isinstance(ruled, tuple) else (ruled,)))
    backend = outputs[0].device._backend
    allocators = tuple(map(backend.allocator, outputs))
    ready = Ready(
        op.prepare(backend, options, inputs, outputs), outputs, allocators, isinstance(ruled, tuple)
    )
    if not op.ready:
        enrol(op.ready)
        enrol(op.direct)
    elif len(op.ready) >= MOST_READY:
        op.ready.clear()
        op.direct.clear()
    op.ready[options, *inputs] = ready
    if ready.launch is not None and not ready.is_tuple:
        (spec,) = outputs
        op.direct[options, *inputs] = ready.launch, allocators[0], spec, Array if spec.shape else Scalar
    return ready


def check_same_device(op: Op, operands: tuple[Array, ...]) -> None:
    for operand in operands:
        if operand.device is not operands[0].device:
            raise ValueError(
                f"{op.name}: the operands are on two devices, {operands[0].device} and {operand.device}; "
                "move one with to_device()"
            )


def _result(data: Any, spec: Spec) -> Array:
    return wrap(data, spec, Array if spec.shape else Scalar)


def report_status(op: Op, status: int, options: Any, operands: tuple[Array, ...]) -> None:
    if op.on_status is None:
        raise RuntimeError(f"{op.name}: the kernel returned the unexpected status {status}")
    on_status, inputs = op.on_status, tuple(x._spec for x in operands)
    if isinstance(status, Deferred):
        status.then(lambda found: on_status(found, options, inputs))
        return
    try:
        on_status(status, options, inputs)
    except OperandError as error:
        error.describe(operands)
        raise
