"""From the arguments of an element-wise call to arrays. A Python number becomes a weak 0-d operand."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from numr.contract import ALL_DTYPES, Promotable, as_dtype
from numr.core.array import Array, ArrayLike, Scalar, wrap
from numr.core.device import Device
from numr.core.errors import warn
from numr.core.spec import Spec, spec_of
from numr.core.tracing import TracedNumber
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.mapped import NO_KEYWORDS, Elementwise, Keywords, WeakSpec, signature_of
from numr.ops.meeting import met
from numr.scalar.representation import greatest_float

#: Exactly these types are weak. NumPy's float64 is a subclass of float, and is not.
PYTHON_SCALARS = frozenset({bool, int, float, complex})

#: NumPy's scalars take the same quick path, but keep their own dtypes.
_NUMBERS = PYTHON_SCALARS | {x.storage.type for x in ALL_DTYPES}
_MOST_CALLS = 4096
_MOST_SHOWN_BITS = 256
#: NumPy lacks these formats, and so does not warn of a number that is too large for one.
_GREATEST = {x: greatest_float(x) for x in ALL_DTYPES if x.storage.kind != x.kind}


class WeakPlace:
    """Where a number stands in a call. A constant in a loop is converted, and uploaded, only once."""

    __slots__ = ("greatest", "last", "position", "spec")

    def __init__(self, position: int, spec: Spec) -> None:
        self.position, self.spec, self.greatest = position, spec, _GREATEST.get(spec.dtype)
        #: One tuple, so that no thread sees a number beside another's array.
        self.last: tuple[object, Any] = None, None

    def convert(self, number: Any) -> Array:
        if self.greatest and self.greatest < abs(number) < math.inf:
            problem = f"overflow: {number} is beyond the range of {self.spec.dtype}, in which it is used"
            warn(f"{problem}; convert the array with astype() first", RuntimeWarning)
        array = from_number(number, self.spec, Scalar)
        self.last = number, array
        return array


#: The places of the numbers in the calls seen so far, by `(op, keywords, *specs and types of numbers)`.
#: A call that names a device by another array has that device's name at the end.
weak_places: dict[tuple[Any, ...], tuple[WeakPlace, ...]] = {}


def operands_of(
    op: Elementwise, keywords: Keywords | None, values: tuple[ArrayLike, ...], beside: object = None
) -> list[Array]:
    """Return the values as arrays, on the device of the first Array among them, or else of `beside`."""
    key: list[Any] = [op, keywords]
    for value in values:
        key.append(value._spec if isinstance(value, Array) else type(value))
    if isinstance(beside, Array):
        key.append(beside._spec.device.name)
    places = weak_places.get(tuple(key))
    if places is None:
        anchor = first_array((*values, beside))
        if not all(isinstance(x, Array) or type(x) in _NUMBERS for x in values):
            converted = [x if type(x) in _NUMBERS else as_operand(x, anchor) for x in values]
            if anchor is not None and not (keywords and keywords.dtype):
                meet_lists(op, anchor, values, converted)
            return operands_of(op, keywords, tuple(converted))
        kinds: list[Any] = [x.dtype.name if isinstance(x, Array) else type(x) for x in values]
        places = _places(op, keywords or NO_KEYWORDS, (CPU if anchor is None else anchor.device).name, *kinds)
        if len(weak_places) >= _MOST_CALLS:
            weak_places.clear()
        weak_places[tuple(key)] = places
    operands: list[Any] = [*values]
    for place in places:
        number, array = place.last
        position = place.position
        operands[position] = array if number is values[position] else place.convert(values[position])
    return operands


def meet_lists(op: Elementwise, anchor: Array, given: tuple[ArrayLike, ...], operands: list[Any]) -> None:
    """Cast, in their places, the operands that only a list would take to a dtype that the device lacks."""
    if anchor._spec.device is CPU:
        return
    kinds = [type(x) if type(x) in PYTHON_SCALARS else as_dtype(x.dtype) for x in operands]
    if (signature := op.typing(anchor._spec.default_float, *kinds)) is None:
        return
    places = [
        place
        for place, wanted in enumerate(signature.operands)
        if wanted not in anchor.device._backend.dtypes and isinstance(operands[place], Array)
    ]
    if places:
        ready = met([given[place] for place in places], [operands[place] for place in places])
        for place, x in zip(places, ready, strict=True):
            operands[place] = x


def promotable(value: Any) -> Promotable:
    """Return an array's dtype, or the type of a Python number, which may be a traced one."""
    if type(value) is TracedNumber:
        return complex if value.dtype.kind == "c" else float
    return value.dtype if isinstance(value, Array) else type(value)


def first_array(values: Iterable[Any]) -> Array | None:
    """Return the array whose device the host values among these should go to."""
    for value in values:
        if isinstance(value, Array):
            return value
    return None


def from_number(number: Any, spec: Spec, kind: type[Array] = Array) -> Array:
    """Return a Python number as a 0-d array. An integer that does not fit is an OverflowError."""
    dtype = spec.dtype
    if dtype.storage.kind != dtype.kind:
        return wrap(asarray(number, dtype, device=spec.device)._storage, spec, kind)
    try:
        return wrap(spec.device._backend.upload(np.array(number, dtype.storage)), spec, kind)
    except OverflowError:
        is_vast = isinstance(number, int) and number.bit_length() > _MOST_SHOWN_BITS
        shown = f"integer of {number.bit_length()} bits" if is_vast else f"number {number}"
        raise OverflowError(
            f"the Python {shown} does not fit {dtype}; use astype() or dtype= for a wider dtype"
        ) from None


@cache
def _places(op: Elementwise, keywords: Keywords, device: str, *kinds: str | type) -> tuple[WeakPlace, ...]:
    """Each kind is the name of an array's dtype, or the type of a number."""
    target = Device(device)
    operands = [x if isinstance(x, type) and x in PYTHON_SCALARS else as_dtype(x) for x in kinds]
    signature = signature_of(op, keywords, target, *operands)
    places = []
    for position, (kind, operand) in enumerate(zip(kinds, operands, strict=True)):
        if isinstance(operand, type):
            places.append(WeakPlace(position, WeakSpec(operand, signature.operands[position], target)))
        elif isinstance(kind, type):
            places.append(WeakPlace(position, spec_of((), operand, target)))
    return tuple(places)
