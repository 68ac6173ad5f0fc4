"""The element-wise methods and operators of sparse arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from numr import ops
from numr.contract import DTypeLike
from numr.sparse.arithmetic import binary, map_linearly, map_values, power, scale_in_place
from numr.sparse.stored import Stored


def _operator(name: str, *, reflected: bool = False) -> Callable[[Any, Any], Any]:
    return lambda self, other: binary(name, self, other, reflected)


def _keeping_zeros(name: str) -> Callable[[Any], Any]:
    def method(self: Any) -> Any:
        return map_values(name, self, getattr(ops, name))

    method.__name__, method.__doc__ = name, f"Return `numr.{name}` of each element."
    return method


def _required(name: str, a: Stored, other: Any) -> Any:
    if (result := binary(name, a, other)) is NotImplemented:
        raise TypeError(f"{name}: the operand must be a number or an array, not a {type(other).__name__}")
    return result


class Operators(Stored):
    """A base of `sparray`."""

    __slots__ = ()

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", reflected=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", reflected=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", reflected=True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__: Callable[[Any, Any], Any] = _operator("equal")
    __ne__: Callable[[Any, Any], Any] = _operator("not_equal")

    def __imul__(self, other: Any) -> Any:
        return scale_in_place("multiply", self, other)

    def __itruediv__(self, other: Any) -> Any:
        return scale_in_place("divide", self, other)

    def __pow__(self, exponent: Any) -> Self:
        return power(self, exponent, None)

    def __neg__(self) -> Self:
        return map_linearly("negative", self, lambda entries: -entries.data)

    def __pos__(self) -> Self:
        return map_linearly("positive", self, lambda entries: +entries.data)

    def __abs__(self) -> Self:
        return map_values("abs", self, ops.abs)

    def __round__(self, digits: int = 0) -> Self:
        return map_values("round", self, lambda values: ops.round(values, digits))

    def multiply(self, other: Any) -> Any:
        """Return `self * other`, which is sparse. Rows and columns broadcast.

        >>> from numr.sparse import csr_array
        >>> csr_array([[1, 0], [2, 3]]).multiply([[10], [100]]).data
        Array([ 10, 200, 300])
        """
        return _required("multiply", self, other)

    def maximum(self, other: Any) -> Any:
        """Return the greater of each pair of elements. The result is dense if `other` is."""
        return _required("maximum", self, other)

    def minimum(self, other: Any) -> Any:
        """Return the lesser of each pair of elements. The result is dense if `other` is."""
        return _required("minimum", self, other)

    def power(self, n: Any, dtype: DTypeLike | None = None) -> Self:
        """Raise the stored entries to a power, after converting them to `dtype`. The others stay zero.

        >>> from numr.sparse import csr_array
        >>> csr_array([[4.0, 0.0]]).power(-0.5).toarray()
        Array([[0.5, 0. ]])
        """
        return power(self, n, dtype)

    def conjugate(self, copy: bool = True) -> Self:
        """Return the complex conjugate. Without `copy`, a real array is returned itself."""
        if self.dtype.kind != "c" and not copy:
            return self
        return map_linearly(
            "conjugate",
            self,
            lambda entries: ops.conj(entries.data) if self.dtype.kind == "c" else entries.data.copy(),
        )

    conj = conjugate

    @property
    def real(self) -> Self:
        return map_linearly("real", self, lambda entries: entries.data.real.copy())

    @property
    def imag(self) -> Self:
        return map_linearly("imag", self, lambda entries: entries.data.imag.copy())

    sin, tan, arcsin, arctan = map(_keeping_zeros, ("sin", "tan", "arcsin", "arctan"))
    sinh, tanh, arcsinh, arctanh = map(_keeping_zeros, ("sinh", "tanh", "arcsinh", "arctanh"))
    ceil, floor, rint, trunc, sign = map(_keeping_zeros, ("ceil", "floor", "rint", "trunc", "sign"))
    sqrt, expm1, log1p, deg2rad, rad2deg = map(
        _keeping_zeros, ("sqrt", "expm1", "log1p", "deg2rad", "rad2deg")
    )
