"""Python's operators on arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numr.core.late import ops

if TYPE_CHECKING:
    from numr.core.array import Array, ArrayLike

#: The types that need no further look. `Array` and `Scalar` add themselves.
PLAIN_OPERANDS: set[type] = {bool, int, float, complex}
_PLAIN = PLAIN_OPERANDS


class Operators:
    """The base of `Array`. Each operator is the function of the same meaning."""

    __slots__ = ()

    def __add__(self: Any, other: ArrayLike) -> Array:
        return ops.add(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __radd__(self: Any, other: ArrayLike) -> Array:
        return ops.add(other, self)

    def __iadd__(self: Any, other: ArrayLike) -> Array:
        return ops.add(self, other, out=self if self._is_mutable else None)

    def __sub__(self: Any, other: ArrayLike) -> Array:
        return ops.subtract(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rsub__(self: Any, other: ArrayLike) -> Array:
        return ops.subtract(other, self)

    def __isub__(self: Any, other: ArrayLike) -> Array:
        return ops.subtract(self, other, out=self if self._is_mutable else None)

    def __mul__(self: Any, other: ArrayLike) -> Array:
        return ops.multiply(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rmul__(self: Any, other: ArrayLike) -> Array:
        return ops.multiply(other, self)

    def __imul__(self: Any, other: ArrayLike) -> Array:
        return ops.multiply(self, other, out=self if self._is_mutable else None)

    def __truediv__(self: Any, other: ArrayLike) -> Array:
        return ops.divide(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rtruediv__(self: Any, other: ArrayLike) -> Array:
        return ops.divide(other, self)

    def __itruediv__(self: Any, other: ArrayLike) -> Array:
        return ops.divide(self, other, out=self if self._is_mutable else None)

    def __floordiv__(self: Any, other: ArrayLike) -> Array:
        return ops.floor_divide(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rfloordiv__(self: Any, other: ArrayLike) -> Array:
        return ops.floor_divide(other, self)

    def __ifloordiv__(self: Any, other: ArrayLike) -> Array:
        return ops.floor_divide(self, other, out=self if self._is_mutable else None)

    def __mod__(self: Any, other: ArrayLike) -> Array:
        return ops.remainder(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rmod__(self: Any, other: ArrayLike) -> Array:
        return ops.remainder(other, self)

    def __imod__(self: Any, other: ArrayLike) -> Array:
        return ops.remainder(self, other, out=self if self._is_mutable else None)

    def __divmod__(self: Any, other: ArrayLike) -> tuple[Array, Array]:
        return ops.divmod(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rdivmod__(self: Any, other: ArrayLike) -> tuple[Array, Array]:
        return ops.divmod(other, self)

    def __pow__(self: Any, other: ArrayLike) -> Array:
        return ops.power(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rpow__(self: Any, other: ArrayLike) -> Array:
        return ops.power(other, self)

    def __ipow__(self: Any, other: ArrayLike) -> Array:
        return ops.power(self, other, out=self if self._is_mutable else None)

    def __and__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_and(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rand__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_and(other, self)

    def __iand__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_and(self, other, out=self if self._is_mutable else None)

    def __or__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_or(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __ror__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_or(other, self)

    def __ior__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_or(self, other, out=self if self._is_mutable else None)

    def __xor__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_xor(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rxor__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_xor(other, self)

    def __ixor__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_xor(self, other, out=self if self._is_mutable else None)

    def __lshift__(self: Any, other: ArrayLike) -> Array:
        return (
            ops.bitwise_left_shift(self, other)
            if type(other) in _PLAIN or _is_ours(other)
            else NotImplemented
        )

    def __rlshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_left_shift(other, self)

    def __ilshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_left_shift(self, other, out=self if self._is_mutable else None)

    def __rshift__(self: Any, other: ArrayLike) -> Array:
        return (
            ops.bitwise_right_shift(self, other)
            if type(other) in _PLAIN or _is_ours(other)
            else NotImplemented
        )

    def __rrshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_right_shift(other, self)

    def __irshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_right_shift(self, other, out=self if self._is_mutable else None)

    def __matmul__(self: Any, other: ArrayLike) -> Array:
        return ops.matmul(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __rmatmul__(self: Any, other: ArrayLike) -> Array:
        return ops.matmul(other, self)

    def __imatmul__(self: Any, other: ArrayLike) -> Array:
        return ops.matmul(self, other, out=self if self._is_mutable else None)

    def __lt__(self: Any, other: ArrayLike) -> Array:
        return ops.less(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __le__(self: Any, other: ArrayLike) -> Array:
        return ops.less_equal(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __gt__(self: Any, other: ArrayLike) -> Array:
        return ops.greater(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __ge__(self: Any, other: ArrayLike) -> Array:
        return ops.greater_equal(self, other) if type(other) in _PLAIN or _is_ours(other) else NotImplemented

    def __eq__(self: Any, other: Any) -> Any:
        return ops.equal(self, other) if type(other) in _PLAIN or _is_comparable(other) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return (
            ops.not_equal(self, other) if type(other) in _PLAIN or _is_comparable(other) else NotImplemented
        )

    def __neg__(self: Any) -> Array:
        return ops.negative(self)

    def __pos__(self: Any) -> Array:
        return ops.positive(self)

    def __abs__(self: Any) -> Array:
        return ops.abs(self)

    def __invert__(self: Any) -> Array:
        return ops.bitwise_invert(self)


def _is_ours(other: object) -> bool:
    """By NumPy's conventions, a Series, a sparse or masked array and the like answer for themselves."""
    opts_out = getattr(type(other), "__array_ufunc__", True) is None
    return not opts_out and getattr(other, "__array_priority__", 0) <= 0


def _is_comparable(other: object) -> bool:
    """`x == None` and the like must be false, and no error."""
    if isinstance(other, str | bytes) or not _is_ours(other):
        return False
    return hasattr(other, "__array__") or isinstance(other, int | float | complex | Sequence)
