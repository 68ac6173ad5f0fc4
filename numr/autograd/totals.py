"""Adding up the gradients that reach each value, in place wherever that is safe."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.core.array import Array
from numr.core.derivative import Fresh, Update
from numr.core.spec import Spec
from numr.core.tracing import Traced, tracer_of
from numr.ops.gradients import fitted, zeros_beside

#: So many updates wait for a dense gradient to be added into, which spares them an array of zeros.
_MOST_WAITING = 4


class Totals:
    """The gradient of each value so far."""

    def __init__(self) -> None:
        self._arrays: dict[int, Array] = {}
        #: Those that nothing else holds, which can be added to in place.
        self._owned: set[int] = set()
        self._waiting: dict[int, list[tuple[Update, Spec]]] = {}

    def owns(self, number: int) -> bool:
        return number in self._owned or number in self._waiting

    def _settle(self, number: int) -> None:
        for update, spec in self._waiting.pop(number, ()):
            self._update(number, self._arrays.get(number), update, spec)

    def take(self, number: int) -> Array | None:
        if number in self._waiting:
            self._settle(number)
        self._owned.discard(number)
        return self._arrays.pop(number, None)

    def add(self, number: int, gradient: Array | Update | Fresh, spec: Spec) -> None:
        total = self._arrays.get(number)
        if isinstance(gradient, Update):
            (waiting := self._waiting.setdefault(number, [])).append((gradient, spec))
            return self._settle(number) if total is not None or len(waiting) > _MOST_WAITING else None
        g = gradient.array if isinstance(gradient, Fresh) else gradient
        if total is None:
            self._arrays[number] = fit = fitted(g, spec)
            if isinstance(gradient, Fresh) and fit is g and g._is_mutable:
                self._owned.add(number)
        elif number in self._owned and type(total) is Array and not tracer_of((g,)):
            total += fitted(g, spec)
        else:
            self._arrays[number] = total + fitted(g, spec)
            self._owned |= {number} if spec.shape else set()
        return None

    def _update(self, number: int, total: Array | None, update: Update, spec: Spec) -> None:
        tracer: Any = tracer_of((update.values, total))
        if total is None and tracer is None:
            total = ops.zeros(spec.shape, spec.dtype, device=spec.device)
        elif total is None:
            total = tracer.array(zeros_beside(spec), Traced)
        elif number not in self._owned:
            total = total.copy()
        if tracer:
            tracer.adopt(total)
        update.add_into(total, update.values)
        self._arrays[number] = total
        self._owned.add(number)

    def finished(self, number: int, spec: Spec, taken: set[int]) -> Array:
        """Return a gradient that shares no memory. `taken` has the ids of those that others hold."""
        is_owned, total = self.owns(number), self.take(number)
        if total is None:
            total = ops.zeros(spec.shape, spec.dtype, device=spec.device)
        elif isinstance(total, Traced):
            total = total.tracer.alone(total, Traced) if total._place is None else total.copy()
        elif spec.shape and not is_owned and (total._owner is not None or id(total) in taken):
            total = total.copy()
        taken.add(id(total))
        return total if spec.shape else total[()]
