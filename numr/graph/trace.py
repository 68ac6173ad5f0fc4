"""What every trace does: it gives views and writes NumPy's meaning, over values that never change.

A traced array and its views share a `Memory`. A write gives that a new value, from which each view is taken
again when it is next used. So a subclass sees only operations that return new values.
"""

from __future__ import annotations

import gc
import itertools
import operator
import sys
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

from numr.contract import is_inexact
from numr.core.apply import apply, check_same_device
from numr.core.array import Array, Owner
from numr.core.errors import TracedReadError
from numr.core.op import Op, View
from numr.core.spec import Spec
from numr.core.tracing import Memory, Traced, TracedNumber, TracedScalar, plain_spec, traced_spec
from numr.graph import layouts
from numr.graph.aliases import aliases_of, common_base
from numr.ops.casting import CAST, assign
from numr.ops.functional import WRITE, Place, Steps, take_view
from numr.ops.mapped import Elementwise, WeakSpec
from numr.ops.views import SLICE

_levels = itertools.count(1)
_new = object.__new__


class Variable:
    """A value that depends on a trace's inputs."""

    __slots__ = ("_spec",)

    _spec: Spec


#: Any other value is an array that an outer trace, or none, looks after.
Value: TypeAlias = Variable | Array


class _Viewing:
    """How a traced array is a view of its memory, and its value as of so many writes."""

    __slots__ = ("layout", "steps", "value", "writes")

    def __init__(self, steps: Steps, layout: Any, value: Value | None = None, writes: int = -1) -> None:
        self.steps, self.layout, self.value, self.writes = steps, layout, value, writes


class _Adopted(NamedTuple):
    """Memory from outside the trace, into which its values have been written."""

    memory: weakref.ref[Memory]
    #: The trace that it belonged to, or else the plain array that it was, with each alias as that was.
    outer: Any
    aliases: Sequence[tuple[weakref.ref[Array], Any, Owner]] = ()


class Trace:
    """See `numr.core.tracing.Tracer`. A subclass has `compute`, and says what its variables are."""

    #: The public function that is tracing, for errors.
    name: str

    def __init__(self, name: str) -> None:
        self.name, self.level, self.is_open = name, next(_levels), True
        self._adopted: list[_Adopted] = []

    def compute(self, op: Op | View, options: Any, values: Sequence[Value], view: Spec | None = None) -> Any:
        """Return the value, or tuple of them, of an operation on some variable. A view's spec is given."""
        raise NotImplementedError

    def outer_value(self, value: Variable) -> Array | None:
        """Return what a variable is outside the trace, if it is anything."""
        return None

    def explain_reading(self, value: Value, function: str) -> str:
        raise NotImplementedError

    def array(self, value: Value, kind: type[Traced] | None = None) -> Traced:
        """Return a traced array with memory of its own."""
        spec = plain_spec(value._spec)
        x = _new(kind or (Traced if spec.shape else TracedScalar))
        x._spec, x._owner, x._place = traced_spec(spec), Memory(self, spec, value), None
        return x

    def argument(self, value: Variable, kind: type[Traced]) -> Traced:
        x = self.array(value, kind)
        x._owner.refusal = f"a function under {self.name} cannot change its arguments"
        return x

    def check_open(self) -> None:
        if not self.is_open:
            raise TypeError(
                f"a traced array was used after the {self.name} that made it had returned. Return it from "
                "the function (has_aux=True does that under grad), rather than keep it in a variable outside"
            )

    def value_of(self, x: Array) -> Value:
        if not isinstance(x, Traced) or (memory := x._owner).tracer is not self:
            return x
        self.check_open()
        if memory.mirror:
            memory.mirror.refresh(memory)
        if (place := x._place) is None:
            return memory.value
        if place.writes != memory.writes:
            value, layout, spec = memory.value, layouts.row_major(memory.spec), memory.spec
            for view, options in place.steps:
                layout, spec = layouts.viewed(view, options, layout, spec)
                value = self._viewed(view, options, value, spec)
            place.value, place.writes = value, memory.writes
        return place.value

    def bind(self, op: Op, options: Any, values: Sequence[Value]) -> Any:
        for value in values:
            if isinstance(value, Variable):
                return self.compute(op, options, values)
        return apply(op, options, *values)  # type: ignore[arg-type]

    def process(self, op: Op, options: Any, operands: tuple[Array, ...]) -> Any:
        check_same_device(op, operands)
        values, kind = list(map(self.value_of, operands)), None
        if isinstance(op, Elementwise) and TracedNumber in map(type, operands):
            kind = self._settle_numbers(op, options, operands, values)
        result = self.bind(op, options, values)
        if isinstance(result, tuple):
            return tuple(self.array(x) if isinstance(x, Variable) else x for x in result)
        if isinstance(result, Variable):
            return self.array(result, kind if is_inexact(result._spec.dtype) else None)
        return result

    def _settle_numbers(
        self, op: Elementwise, options: Any, operands: tuple[Array, ...], values: list[Value]
    ) -> type[Traced] | None:
        """Cast each traced number as a Python one would be. Numbers alone give a number."""
        specs = tuple(
            WeakSpec(complex if x.dtype.kind == "c" else float, x.dtype, x.device)
            if type(x) is TracedNumber
            else x._spec
            for x in operands
        )
        for at, dtype in enumerate(op.signature(options, specs).operands):
            if type(operands[at]) is TracedNumber and dtype is not operands[at].dtype:
                values[at] = self.bind(CAST, (dtype, False, None), [values[at]])
        return TracedNumber if options is None and all(isinstance(x, WeakSpec) for x in specs) else None

    def layout(self, x: Traced) -> Any:
        return layouts.row_major(x._owner.spec) if x._place is None else x._place.layout

    def view(self, view: View, options: Any, source: Traced) -> Array:
        if not source._is_mutable:
            source = self.alone(source, Traced)
        if view is SLICE:
            options = tuple(map(_as_constant, options if type(options) is tuple else (options,)))
        layout, spec = layouts.viewed(view, options, self.layout(source), source._spec)
        steps = (*(source._place.steps if source._place else ()), (view, options))
        x, value = _new(Traced), self._viewed(view, options, self.value_of(source), spec)
        x._spec, x._owner = traced_spec(spec), source._owner
        x._place = _Viewing(steps, layout, value, source._owner.writes)
        return x

    def _viewed(self, view: View, options: Any, value: Value, spec: Spec) -> Any:
        if isinstance(value, Variable):
            return self.compute(view, options, [value], spec)
        return take_view(view, options, value)

    def alone(self, x: Traced, kind: type[Traced]) -> Traced:
        x._owner.is_private = False
        return self.array(self.value_of(x), kind)

    def write(self, target: Array, value: Array) -> None:
        if not target.size:
            return
        self.check_open()
        new = self.value_of(value)
        self.adopt(target)
        assert isinstance(target, Traced)
        if (memory := target._owner).mirror:
            memory.mirror.refresh(memory)
        if not _is_all_of_its_memory(target):
            new = self.overwritten(memory, Place(target._place.steps), new)
        memory.value, memory.is_private = new, not memory.mirror
        memory.writes += 1
        if memory.mirror:
            memory.mirror.store(self.array(new, Traced))

    def overwritten(self, memory: Memory, place: Place, value: Value) -> Value:
        return self.bind(WRITE, place, [memory.value, value])

    def adopt(self, target: Array) -> None:
        self.check_open()
        if not isinstance(target, Traced):
            if target.size and target._is_writable():
                self._adopt_plain(target)
        elif (memory := target._owner).tracer.level < self.level and not memory.refusal:
            outer: Any = memory.tracer
            self._adopted.append(_Adopted(weakref.ref(memory), outer))
            if isinstance(memory.value, Variable):
                memory.value = outer.array(memory.value, Traced)
            memory.tracer, memory.is_private = self, False
            memory.writes += 1

    def _adopt_plain(self, target: Array) -> None:
        if target._owner is not None and target._owner.is_exposed:
            raise TypeError(
                f"assignment: under {self.name}, a traced value cannot be written into memory that NumPy "
                "shares; make the array with numr.zeros() or the like, or write to a copy()"
            )
        aliases = aliases_of(target)
        base, steps = common_base(aliases)
        base._owner, memory = target._owned(), Memory(self, base._spec, base)
        self._adopted.append(
            _Adopted(weakref.ref(memory), base, [(weakref.ref(x), x._storage, x._owned()) for x in aliases])
        )
        for x, own in zip(aliases, steps, strict=True):
            layout, spec = layouts.row_major(base._spec), base._spec
            for view, options in own:
                layout, spec = layouts.viewed(view, options, layout, spec)
            del x._storage
            x.__class__, x._spec, x._owner = Traced, traced_spec(x._spec), memory
            x._place = _Viewing(own, layout) if own else None

    def close(self, is_failing: bool = False) -> None:
        """Give back the memory from outside that is still in use, with what has been written to it."""
        adopted, self._adopted, self.is_open = self._adopted, [], False
        if not is_failing and any(self._would_lose_writes(x) for x in adopted):
            gc.collect()  # a cycle may be all that keeps the function's own array
        has_lost = any([not self._give_back(x, is_failing) for x in adopted])  # noqa: C419  (each must run)
        if has_lost and not is_failing:
            raise TypeError(
                f"{self.name}: the function writes recorded values into an array that outlives it, which a "
                "replay could not do. Return the new values instead"
            )

    def _would_lose_writes(self, adopted: _Adopted) -> bool:
        memory = adopted.memory()
        return (
            memory is not None
            and isinstance(memory.value, Variable)
            and self.outer_value(memory.value) is None
        )

    def _give_back(self, adopted: _Adopted, is_failing: bool) -> bool:
        """Return whether it has all that was written."""
        if (memory := adopted.memory()) is None:
            return True
        value = self.outer_value(memory.value) if isinstance(memory.value, Variable) else memory.value
        if isinstance(adopted.outer, Trace):
            if value is not None:
                memory.tracer, memory.value = adopted.outer, adopted.outer.value_of(value)
                memory.is_private, memory.writes = False, memory.writes + 1
            return value is not None
        alive = [(alias(), storage, owner) for alias, storage, owner in adopted.aliases]
        alive = [each for each in alive if each[0] is not None]
        for x, storage, owner in alive:
            assert x is not None
            x.__class__, x._spec, x._storage, x._owner = Array, plain_spec(x._spec), storage, owner
        if alive and value is not None and value is not adopted.outer and not is_failing:
            assign(adopted.outer, value)
        return value is not None or not alive

    def known(self, x: Traced, function: str) -> Array:
        value = self.value_of(x)
        outer = self.outer_value(value) if isinstance(value, Variable) else value
        if outer is None:
            raise TypeError(self.explain_reading(value, function))
        return outer

    def describe(self, x: Traced) -> str:
        value = self.value_of(x) if self.is_open else None
        outer = self.outer_value(value) if isinstance(value, Variable) else value
        return (
            f"Traced({x.dtype}{list(x.shape)} under {self.name})" if outer is None else f"Traced({outer!r})"
        )

    def refuse_reading(self, x: Traced) -> NoReturn:
        raise TracedReadError(self.explain_reading(self.value_of(x), _called_function()))


def _is_all_of_its_memory(x: Traced) -> bool:
    """So is `x[...]`, a write to which needs nothing of the old value."""
    if x._place is None:
        return True
    whole = layouts.row_major(x._owner.spec)
    is_sliced = all(view is SLICE for view, _ in x._place.steps)
    return is_sliced and (x.shape, x.strides) == (whole.shape, whole.strides)


def _as_constant(part: Any) -> Any:
    """A slice's bounds may be arrays, which could change."""
    if type(part) is not slice:
        return part
    return slice(*(x if x is None else operator.index(x) for x in (part.start, part.stop, part.step)))


def _called_function() -> str:
    """Return the name of the function of numr's that the user's code called."""
    frame: Any = sys._getframe(1)
    while frame.f_back is not None and frame.f_back.f_globals.get("__name__", "").startswith("numr."):
        if frame.f_back.f_globals["__name__"].startswith(("numr.autograd", "numr.graph.rec")):
            break
        frame = frame.f_back
    name = frame.f_code.co_name.strip("_")
    return {"array": "converting to NumPy", "getitem": "indexing", "setitem": "assignment"}.get(name, name)
