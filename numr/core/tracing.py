"""The seam through which derivatives and recorded graphs see every operation."""

from __future__ import annotations

import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any, NoReturn, Protocol

from numr.core.array import Array, ArrayLike, Owner, Scalar
from numr.core.device import Device, DeviceLike
from numr.core.late import ops
from numr.core.op import Op, View
from numr.core.spec import Spec


class Tracer(Protocol):
    #: Where traces nest, the highest level is asked first.
    level: int

    def process(self, op: Op, options: Any, operands: tuple[Array, ...]) -> Any:
        """Return the result of an operation, one of whose operands is this tracer's."""

    def view(self, view: View, options: Any, source: Traced) -> Array: ...

    def write(self, target: Array, value: Array) -> None:
        """Record `target[...] = value`, which has its shape and dtype. Either is this tracer's."""

    def adopt(self, target: Array) -> None:
        """Make an array, and all that share its memory, this tracer's."""

    def alone(self, x: Traced, kind: type[Traced]) -> Traced:
        """Return an array with the present value of `x`, which no write to either can change in the other."""

    def layout(self, x: Traced) -> Any:
        """Return the strides that `x` would have, and `is_writable`."""

    def known(self, x: Traced, function: str) -> Array:
        """Return what `x` is outside the trace, for a function that no gradient can pass, or raise."""

    def describe(self, x: Traced) -> str: ...

    def refuse_reading(self, x: Traced) -> NoReturn: ...


class Memory(Owner):
    """What a traced array and its views share. A write gives it a new `value`, and counts."""

    __slots__ = ("__weakref__", "is_private", "mirror", "refusal", "spec", "tracer", "value")

    def __init__(self, tracer: Tracer, spec: Spec, value: Any) -> None:
        super().__init__()
        self.tracer, self.spec, self.value = tracer, spec, value
        #: Why it must not be written.
        self.refusal: str | None = None
        #: A write made the value, and nothing but this holds it.
        self.is_private = False
        #: What keeps it equal to a part of another array: see `numr.ops.indexing.mirrors`.
        self.mirror: Any = None


class TracedSpec(Spec):
    """No prepared launch is ever kept under one of these, so plain calls pay nothing for the seam."""

    __slots__ = ()


@lru_cache(maxsize=4096)
def traced_spec(spec: Spec) -> TracedSpec:
    return TracedSpec(spec.shape, spec.dtype, spec.device)


def plain_spec(spec: Spec) -> Spec:
    return spec.replace(spec.shape) if type(spec) is TracedSpec else spec


class Traced(Array):
    """An array that stands for a value in a trace. It has no storage.

    It adds no slots, so that a plain array can become one when a traced value is written into it.
    """

    __slots__ = ()

    _owner: Memory

    @property
    def tracer(self) -> Tracer:
        return self._owner.tracer

    @property
    def strides(self) -> tuple[int, ...]:
        return self.tracer.layout(self).strides

    def _is_writable(self) -> bool:
        return self._is_mutable and not self._owner.refusal and self.tracer.layout(self).is_writable

    def __getitem__(self, index: Any) -> Array:
        return ops.get_item(self, index)

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        if stream is not None or Device(device) is self.device:
            return super().to_device(device, stream=stream)
        moved = ops.transfer(self, Device(device))
        return moved._thawed() if self._is_mutable else moved

    def __bool__(self) -> bool:
        return bool(self.tracer.known(self, "bool")) if self.size == 1 else super().__bool__()

    def __int__(self) -> int:
        with suppress(TypeError):  # reading raises too, and names the function that the user called
            return int(self.tracer.known(self, "int"))
        return super().__int__()

    def __repr__(self) -> str:
        return self.tracer.describe(self)

    __str__ = __repr__

    def __format__(self, specification: str) -> str:
        if specification and not self.ndim:
            with suppress(TypeError):  # it has no value
                return format(self.tracer.known(self, "format"), specification)
        return repr(self)

    def _repr_html_(self) -> None:
        return None

    def __getattr__(self, name: str) -> Any:
        if name == "_storage":
            self.tracer.refuse_reading(self)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class TracedScalar(Traced, Scalar):
    __slots__ = ()

    _is_mutable = False

    def _thawed(self) -> Array:
        return self.tracer.alone(self, Traced)

    def __mul__(self, other: ArrayLike) -> Any:
        return Array.__mul__(self, other)

    def __rmul__(self, other: ArrayLike) -> Any:
        return Array.__rmul__(self, other)


class TracedNumber(TracedScalar):
    """It stands for a Python float or complex, and so takes the dtype of the arrays that it meets."""

    __slots__ = ()


def tracer_of(operands: tuple[Any, ...]) -> Tracer | None:
    """Return the innermost tracer among the operands', or None."""
    innermost = None
    for operand in operands:
        if isinstance(operand, Traced):
            tracer = operand._owner.tracer
            if innermost is None or tracer.level > innermost.level:
                innermost = tracer
    return innermost


class _Recordings(threading.local):
    #: How many graphs this thread is recording. What would differ in each run of one must be refused.
    count = 0


class _Tapes(threading.local):
    #: How many functions this thread is running in order to differentiate them.
    count = 0


recordings, tapes = _Recordings(), _Tapes()
#: An item for each recording in any thread. It is read in a fifth of the time that a thread's count is.
all_recordings: list[None] = []


def refuse_drawing() -> NoReturn:
    raise TypeError(
        "random: numbers drawn while a graph is recorded would be the same in every run of it. "
        "Draw them outside the function, and pass them in as an argument"
    )


def is_recorded(x: object) -> bool:
    """Return whether this may be an array with no values, so that a check of them must be left out."""
    return isinstance(x, Traced) and recordings.count > 0
