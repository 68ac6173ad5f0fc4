"""Python's operators on arrays. Each is the function of the same meaning."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from numr.core.late import interop, ops
from numr.core.op import MOST_READY, enrol

if TYPE_CHECKING:
    from numr.core.array import Array, ArrayLike

Operator: TypeAlias = Callable[[Any, "ArrayLike"], "Array"]

#: `Array` and `Scalar` add themselves.
ARRAY_TYPES: set[type] = set()
_NUMBER_TYPES = frozenset({bool, int, float, complex})
_BLIND_TO_NUMBERS = (object.__eq__, type(None).__eq__)
_ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "divmod": divmod,
    "power": operator.pow,
    "matmul": operator.matmul,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_left_shift": operator.lshift,
    "bitwise_right_shift": operator.rshift,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
_new = object.__new__


def is_array_like(other: object) -> bool:
    if isinstance(other, str | bytes | np.timedelta64 | np.datetime64):
        return False
    is_exported = hasattr(other, "__array__") or hasattr(other, "__array_interface__")
    return is_exported or isinstance(other, int | float | complex | Sequence)


def _answers_for_itself(array: Array, other: object) -> bool:
    """By NumPy's conventions, a Series, a sparse or masked array and the like do."""
    if type(other) is np.ndarray:
        return not array._is_mutable  # beside NumPy's arrays a scalar is a number, as pandas expects
    opts_out = getattr(type(other), "__array_ufunc__", True) is None
    return opts_out or getattr(other, "__array_priority__", 0) > 0


def _operate(name: str, array: Array, other: Any, reflected: bool = False) -> Any:
    if type(other) not in ARRAY_TYPES and type(other) not in _NUMBER_TYPES:
        if type(other).__module__.startswith("dask.") and interop.is_dask_array(other):
            if not interop.register_with_dask():
                return NotImplemented
            return _ON_NUMBERS[name](other, array) if reflected else _ON_NUMBERS[name](array, other)
        if not reflected and _answers_for_itself(array, other):
            return NotImplemented
        if not is_array_like(other):
            return _operate_on_object(name, array, other, reflected)
    return getattr(ops, name)(other, array) if reflected else getattr(ops, name)(array, other)


def _operate_on_object(name: str, array: Array, other: Any, reflected: bool) -> Any:
    """Beside a fraction, a time span or None, a scalar is Python's number."""
    if not array._is_mutable:
        if name in ("equal", "not_equal") and (other is None or type(other) is str):
            return name == "not_equal"  # without the value, which a traced scalar keeps to itself
        number = array.item()
        return _ON_NUMBERS[name](other, number) if reflected else _ON_NUMBERS[name](number, other)
    if isinstance(other, numbers.Number):
        raise TypeError(f"{name}: numr has no dtype for a {type(other).__name__}; convert it to a float")
    equals_no_number = isinstance(other, str | bytes) or type(other).__eq__ in _BLIND_TO_NUMBERS
    if equals_no_number and name in ("equal", "not_equal"):
        answers = ops.full_like(array, name == "not_equal", bool)
        return answers if answers.ndim else answers[()]
    return NotImplemented


def _quick(name: str, *, reflected: bool = False) -> Operator:
    """Return the operator of a function that does no more than launch its operation.

    Operators are most of a program's tiny calls, so a repeated one takes a single Python frame.
    """
    shortcuts: dict[object, Any] = {}
    enrol(shortcuts)

    def first_time(self: Array, other: Any, key: object) -> Array:
        result, operands = (
            _operate(name, self, other, reflected),
            (other, self) if reflected else (self, other),
        )
        is_plain = type(self) in ARRAY_TYPES and (type(other) in ARRAY_TYPES or type(other) in _NUMBER_TYPES)
        if is_plain and (shortcut := ops.find_shortcut(getattr(ops, name), *operands)):
            if len(shortcuts) >= MOST_READY:
                shortcuts.clear()
            shortcuts[key] = shortcut
        return result

    def method(self: Any, other: Any) -> Array:
        key = self._spec
        if type(other) not in ARRAY_TYPES:
            key = key, type(other)
        elif other._spec is not key:
            key = key, other._spec
        shortcut = shortcuts.get(key)
        if shortcut is None:
            return first_time(self, other, key)
        launch, allocate, spec, kind, place = shortcut
        if place is not None:
            number, converted = place.last
            try:
                other = converted if number is other else place.convert(other)
            except OverflowError:
                return first_time(self, other, key)
        result = _new(kind)
        result._storage = out = allocate()
        result._spec = spec
        result._owner = None
        if (
            launch(other._storage, self._storage, out)
            if reflected
            else launch(self._storage, other._storage, out)
        ):
            return _operate(name, self, other, reflected)  # again, by the path that reports a status
        return result

    return method


def _plain(name: str) -> Operator:
    def method(self: Any, other: Any) -> Array:
        if type(other) in ARRAY_TYPES or type(other) in _NUMBER_TYPES:
            return getattr(ops, name)(self, other)
        return _operate(name, self, other)

    return method


def _reflected(name: str) -> Operator:
    return lambda self, other: _operate(name, self, other, reflected=True)


def _in_place(name: str) -> Operator:
    """A scalar cannot change, so Python goes on to the plain operator, and binds its name to the result."""

    def method(self: Any, other: Any) -> Any:
        try:
            return getattr(ops, name)(self, other, self) if self._is_mutable else NotImplemented
        except TypeError:
            if not hasattr(other, "toarray"):
                raise
        # A sparse operand answers for itself, and the result is written back.
        result = _ON_NUMBERS[name](self, other)
        ops.copyto(self, result.toarray() if hasattr(result, "toarray") else result)
        return self

    return method


def _family(name: str, *, quick: bool = True) -> tuple[Operator, Operator, Operator]:
    if quick:
        return _quick(name), _quick(name, reflected=True), _in_place(name)
    return _plain(name), _reflected(name), _in_place(name)


class Operators:
    """A base of `Array`."""

    __slots__ = ()

    __add__, __radd__, __iadd__ = _family("add")
    __sub__, __rsub__, __isub__ = _family("subtract")
    __mul__, __rmul__, __imul__ = _family("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _family("divide")
    __and__, __rand__, __iand__ = _family("bitwise_and")
    __or__, __ror__, __ior__ = _family("bitwise_or")
    __xor__, __rxor__, __ixor__ = _family("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _family("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _family("bitwise_right_shift")
    __matmul__, __rmatmul__, __imatmul__ = _family("matmul")
    # These choose their kernel by the value of a number.
    __floordiv__, __rfloordiv__, __ifloordiv__ = _family("floor_divide", quick=False)
    __mod__, __rmod__, __imod__ = _family("remainder", quick=False)
    __pow__, __rpow__, __ipow__ = _family("power", quick=False)

    __lt__, __le__ = _quick("less"), _quick("less_equal")
    __gt__, __ge__ = _quick("greater"), _quick("greater_equal")
    __eq__: Callable[[Any, Any], Any] = _quick("equal")
    __ne__: Callable[[Any, Any], Any] = _quick("not_equal")

    def __divmod__(self: Any, other: ArrayLike) -> tuple[Array, ...]:
        return _operate("divmod", self, other)

    def __rdivmod__(self: Any, other: ArrayLike) -> tuple[Array, ...]:
        return _operate("divmod", self, other, reflected=True)

    def __neg__(self: Any) -> Array:
        return ops.negative(self)

    def __pos__(self: Any) -> Array:
        return ops.positive(self)

    def __abs__(self: Any) -> Array:
        return ops.abs(self)

    def __invert__(self: Any) -> Array:
        return ops.bitwise_invert(self)
