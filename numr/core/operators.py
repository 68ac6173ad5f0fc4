"""Python's operators on arrays. Each is the function of the same meaning."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from numr.core.late import ops
from numr.core.op import MOST_READY, enrol

if TYPE_CHECKING:
    from numr.core.array import Array, ArrayLike

Operator: TypeAlias = Callable[[Any, "ArrayLike"], "Array"]

#: `Array` and `Scalar` add themselves.
ARRAY_TYPES: set[type] = set()
_NUMBER_TYPES = frozenset({bool, int, float, complex})
_new = object.__new__


def _is_ours(array: Array, other: object) -> bool:
    """By NumPy's conventions, a Series, a sparse or masked array and the like answer for themselves."""
    if type(other) in ARRAY_TYPES or type(other) in _NUMBER_TYPES:
        return True
    if type(other) is np.ndarray:
        return array._is_mutable  # beside NumPy's arrays a scalar is a number, as pandas expects
    opts_out = getattr(type(other), "__array_ufunc__", True) is None
    return not opts_out and getattr(other, "__array_priority__", 0) <= 0


def _is_comparable(array: Array, other: object) -> bool:
    """`x == None` and the like must be false, and no error."""
    if isinstance(other, str | bytes) or not _is_ours(array, other):
        return False
    return hasattr(other, "__array__") or isinstance(other, int | float | complex | Sequence)


def _quick(name: str, *, reflected: bool = False, accepts: Callable[..., bool] = _is_ours) -> Operator:
    """Return the operator of a function that does no more than launch its element-wise operation.

    Operators are most of a program's tiny calls, so a repeated one takes a single Python frame.
    """
    shortcuts: dict[object, Any] = {}
    enrol(shortcuts)

    def first_time(self: Array, other: Any, key: object) -> Array:
        if not accepts(self, other):
            return NotImplemented  # type: ignore[no-any-return]
        function, operands = getattr(ops, name), (other, self) if reflected else (self, other)
        result = function(*operands)
        is_plain = type(other) in ARRAY_TYPES or type(other) in _NUMBER_TYPES
        if is_plain and (shortcut := ops.find_shortcut(function, *operands)):
            if len(shortcuts) >= MOST_READY:
                shortcuts.clear()
            shortcuts[key] = shortcut
        return result

    def operator(self: Any, other: Any) -> Array:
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
        result._data = out = allocate()
        result._spec = spec
        result._owner = None
        if reflected:
            launch(other._data, self._data, out)
        else:
            launch(self._data, other._data, out)
        return result

    return operator


def _plain(name: str) -> Operator:
    return lambda self, other: getattr(ops, name)(self, other) if _is_ours(self, other) else NotImplemented


def _reflected(name: str) -> Operator:
    return lambda self, other: getattr(ops, name)(other, self)


def _in_place(name: str) -> Operator:
    """A scalar cannot change, so its name is bound to a new one."""
    return lambda self, other: getattr(ops, name)(self, other, self if self._is_mutable else None)


def _family(name: str, *, quick: bool = True) -> tuple[Operator, Operator, Operator]:
    if quick:
        return _quick(name), _quick(name, reflected=True, accepts=lambda *_: True), _in_place(name)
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
    # These choose their kernel by the value of a number, or are not element-wise.
    __floordiv__, __rfloordiv__, __ifloordiv__ = _family("floor_divide", quick=False)
    __mod__, __rmod__, __imod__ = _family("remainder", quick=False)
    __pow__, __rpow__, __ipow__ = _family("power", quick=False)
    __matmul__, __rmatmul__, __imatmul__ = _family("matmul", quick=False)

    __lt__, __le__ = _quick("less"), _quick("less_equal")
    __gt__, __ge__ = _quick("greater"), _quick("greater_equal")
    __eq__: Callable[[Any, Any], Any] = _quick("equal", accepts=_is_comparable)
    __ne__: Callable[[Any, Any], Any] = _quick("not_equal", accepts=_is_comparable)

    def __divmod__(self: Any, other: ArrayLike) -> tuple[Array, ...]:
        return ops.divmod(self, other) if _is_ours(self, other) else NotImplemented

    def __rdivmod__(self: Any, other: ArrayLike) -> tuple[Array, ...]:
        return ops.divmod(other, self)

    def __neg__(self: Any) -> Array:
        return ops.negative(self)

    def __pos__(self: Any) -> Array:
        return ops.positive(self)

    def __abs__(self: Any) -> Array:
        return ops.abs(self)

    def __invert__(self: Any) -> Array:
        return ops.bitwise_invert(self)
