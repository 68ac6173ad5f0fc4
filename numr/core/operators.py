"""Python's operators on arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numr.core.late import ops

if TYPE_CHECKING:
    from numr.core.array import Array, ArrayLike


class Operators:
    """The base of `Array`. Each operator is the function of the same meaning."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return ops.call_ufunc(ufunc, method, inputs, keywords)

    def __add__(self: Any, other: ArrayLike) -> Array:
        return ops.add(self, other)

    def __radd__(self: Any, other: ArrayLike) -> Array:
        return ops.add(other, self)

    def __iadd__(self: Any, other: ArrayLike) -> Array:
        return ops.add(self, other, out=self if self._is_mutable else None)

    def __sub__(self: Any, other: ArrayLike) -> Array:
        return ops.subtract(self, other)

    def __rsub__(self: Any, other: ArrayLike) -> Array:
        return ops.subtract(other, self)

    def __isub__(self: Any, other: ArrayLike) -> Array:
        return ops.subtract(self, other, out=self if self._is_mutable else None)

    def __mul__(self: Any, other: ArrayLike) -> Array:
        return ops.multiply(self, other)

    def __rmul__(self: Any, other: ArrayLike) -> Array:
        return ops.multiply(other, self)

    def __imul__(self: Any, other: ArrayLike) -> Array:
        return ops.multiply(self, other, out=self if self._is_mutable else None)

    def __truediv__(self: Any, other: ArrayLike) -> Array:
        return ops.divide(self, other)

    def __rtruediv__(self: Any, other: ArrayLike) -> Array:
        return ops.divide(other, self)

    def __itruediv__(self: Any, other: ArrayLike) -> Array:
        return ops.divide(self, other, out=self if self._is_mutable else None)

    def __floordiv__(self: Any, other: ArrayLike) -> Array:
        return ops.floor_divide(self, other)

    def __rfloordiv__(self: Any, other: ArrayLike) -> Array:
        return ops.floor_divide(other, self)

    def __ifloordiv__(self: Any, other: ArrayLike) -> Array:
        return ops.floor_divide(self, other, out=self if self._is_mutable else None)

    def __mod__(self: Any, other: ArrayLike) -> Array:
        return ops.remainder(self, other)

    def __rmod__(self: Any, other: ArrayLike) -> Array:
        return ops.remainder(other, self)

    def __imod__(self: Any, other: ArrayLike) -> Array:
        return ops.remainder(self, other, out=self if self._is_mutable else None)

    def __pow__(self: Any, other: ArrayLike) -> Array:
        return ops.power(self, other)

    def __rpow__(self: Any, other: ArrayLike) -> Array:
        return ops.power(other, self)

    def __ipow__(self: Any, other: ArrayLike) -> Array:
        return ops.power(self, other, out=self if self._is_mutable else None)

    def __and__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_and(self, other)

    def __rand__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_and(other, self)

    def __iand__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_and(self, other, out=self if self._is_mutable else None)

    def __or__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_or(self, other)

    def __ror__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_or(other, self)

    def __ior__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_or(self, other, out=self if self._is_mutable else None)

    def __xor__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_xor(self, other)

    def __rxor__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_xor(other, self)

    def __ixor__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_xor(self, other, out=self if self._is_mutable else None)

    def __lshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_left_shift(self, other)

    def __rlshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_left_shift(other, self)

    def __ilshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_left_shift(self, other, out=self if self._is_mutable else None)

    def __rshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_right_shift(self, other)

    def __rrshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_right_shift(other, self)

    def __irshift__(self: Any, other: ArrayLike) -> Array:
        return ops.bitwise_right_shift(self, other, out=self if self._is_mutable else None)

    def __matmul__(self: Any, other: ArrayLike) -> Array:
        return ops.matmul(self, other)

    def __rmatmul__(self: Any, other: ArrayLike) -> Array:
        return ops.matmul(other, self)

    def __imatmul__(self: Any, other: ArrayLike) -> Array:
        return ops.matmul(self, other, out=self if self._is_mutable else None)

    def __lt__(self: Any, other: ArrayLike) -> Array:
        return ops.less(self, other)

    def __le__(self: Any, other: ArrayLike) -> Array:
        return ops.less_equal(self, other)

    def __gt__(self: Any, other: ArrayLike) -> Array:
        return ops.greater(self, other)

    def __ge__(self: Any, other: ArrayLike) -> Array:
        return ops.greater_equal(self, other)

    def __eq__(self: Any, other: Any) -> Any:
        return ops.equal(self, other) if _is_array_like(other) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return ops.not_equal(self, other) if _is_array_like(other) else NotImplemented

    def __neg__(self: Any) -> Array:
        return ops.negative(self)

    def __pos__(self: Any) -> Array:
        return ops.positive(self)

    def __abs__(self: Any) -> Array:
        return ops.abs(self)

    def __invert__(self: Any) -> Array:
        return ops.bitwise_invert(self)


def _is_array_like(value: object) -> bool:
    """`x == None` and the like must be false, and no error."""
    if isinstance(value, str | bytes):
        return False
    return hasattr(value, "__array__") or isinstance(value, int | float | complex | Sequence)
