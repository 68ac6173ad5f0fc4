"""The methods of an array that are functions of the same name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex

from numr.contract import DTypeLike
from numr.core.late import ops
from numr.core.layout import wants_columns
from numr.core.operators import Operators
from numr.core.shapes import Axes, ShapeLike

if TYPE_CHECKING:
    from numr.core.array import Array, ArrayLike


class Methods(Operators):
    """A base of `Array`. Further arguments are those of the function."""

    __slots__ = ()

    def reshape(self: Any, *shape: Any, **keywords: Any) -> Array:
        """See `numr.reshape`."""
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape, **keywords)

    def ravel(self: Any, order: str = "C") -> Array:
        """See `numr.ravel`."""
        return ops.ravel(self, order)

    def flatten(self: Any, order: str = "C") -> Array:
        """Return a copy with one axis. See `numr.ravel`."""
        if order == "K":
            return ops.ravel(self, order).copy()
        return ops.ravel((self.T if wants_columns("flatten", self, order) else self).copy())

    def transpose(self: Any, *axes: Any) -> Array:
        """See `numr.transpose`."""
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self: Any, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
        """See `numr.swapaxes`."""
        return ops.swapaxes(self, axis1, axis2)

    def squeeze(self: Any, axis: ShapeLike | None = None) -> Array:
        """See `numr.squeeze`."""
        return ops.squeeze(self, axis)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """See `numr.diagonal`."""
        return ops.diagonal(self, offset, axis1, axis2)

    def view(self: Any, dtype: DTypeLike | None = None) -> Array:
        """Return a view that reads the same bytes as `dtype`. Only the last axis may change its length."""
        return self[...] if dtype is None or dtype is type(self) else ops.view(self, dtype)

    def astype(
        self: Any,
        dtype: DTypeLike,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
        *,
        saturate: bool = False,
    ) -> Array:
        """See `numr.astype`. `casting` names the rule of NumPy's that the conversion must obey."""
        if casting != "unsafe" and not ops.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"astype: the rule {casting!r} does not allow {self.dtype} to become {dtype}")
        if order == "K":
            return ops.astype(self, dtype, copy=copy, saturate=saturate)
        by_columns = wants_columns("astype", self, order) and self.ndim > 1
        rows = self.T if by_columns else self
        converted = ops.astype(rows, dtype, copy=copy or not rows.flags.c_contiguous, saturate=saturate)
        return self if converted is rows else converted.T if by_columns else converted

    def copy(self: Any, order: str = "C") -> Array:
        """See `numr.copy`."""
        return ops.copy(self, order)

    def fill(self: Any, value: ArrayLike) -> None:
        """Set every element to one number."""
        if ops.ndim(value):
            raise ValueError(f"fill: the value must be one number, not of shape {ops.shape(value)}")
        self[...] = value

    def conj(self: Any) -> Array:
        """See `numr.conj`. As in NumPy, a real array is returned as it is."""
        return ops.conj(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def clip(self: Any, min: Any = None, max: Any = None, out: Array | None = None, **keywords: Any) -> Array:
        """See `numr.clip`."""
        return ops.clip(self, min, max, out=out, **keywords)

    def round(self: Any, decimals: int = 0, out: Array | None = None) -> Array:
        """See `numr.round`."""
        return ops.round(self, decimals, out)

    def dot(self: Any, b: ArrayLike, out: Array | None = None) -> Array:
        """See `numr.dot`."""
        return ops.dot(self, b, out)

    def sum(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.sum`."""
        return ops.sum(self, axis, *arguments, **keywords)

    def prod(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.prod`."""
        return ops.prod(self, axis, *arguments, **keywords)

    def mean(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.mean`."""
        return ops.mean(self, axis, *arguments, **keywords)

    def var(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.var`."""
        return ops.var(self, axis, *arguments, **keywords)

    def std(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.std`."""
        return ops.std(self, axis, *arguments, **keywords)

    def max(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.max`."""
        return ops.max(self, axis, *arguments, **keywords)

    def min(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.min`."""
        return ops.min(self, axis, *arguments, **keywords)

    def argmax(self: Any, axis: int | None = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.argmax`."""
        return ops.argmax(self, axis, *arguments, **keywords)

    def argmin(self: Any, axis: int | None = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.argmin`."""
        return ops.argmin(self, axis, *arguments, **keywords)

    def any(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.any`."""
        return ops.any(self, axis, *arguments, **keywords)

    def all(self: Any, axis: Axes = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.all`."""
        return ops.all(self, axis, *arguments, **keywords)

    def cumsum(self: Any, axis: int | None = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.cumsum`."""
        return ops.cumsum(self, axis, *arguments, **keywords)

    def cumprod(self: Any, axis: int | None = None, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.cumprod`."""
        return ops.cumprod(self, axis, *arguments, **keywords)

    def trace(self: Any, offset: int = 0, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.trace`."""
        return ops.trace(self, offset, *arguments, **keywords)

    def sort(self: Any, axis: int = -1, *arguments: Any, **keywords: Any) -> None:
        """Sort in place. See `numr.sort`."""
        self[...] = ops.sort(self, _one_axis("sort", axis), *arguments, **keywords)

    def argsort(self: Any, axis: int | None = -1, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.argsort`."""
        return ops.argsort(self, axis, *arguments, **keywords)

    def partition(self: Any, kth: Any, axis: int = -1, *arguments: Any, **keywords: Any) -> None:
        """Partition in place. See `numr.partition`."""
        self[...] = ops.partition(self, kth, _one_axis("partition", axis), *arguments, **keywords)

    def argpartition(self: Any, kth: Any, axis: int | None = -1, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.argpartition`."""
        return ops.argpartition(self, kth, axis, *arguments, **keywords)

    def searchsorted(self: Any, v: ArrayLike, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.searchsorted`."""
        return ops.searchsorted(self, v, *arguments, **keywords)

    def nonzero(self: Any) -> tuple[Array, ...]:
        """See `numr.nonzero`."""
        return ops.nonzero(self)

    def take(self: Any, indices: ArrayLike, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.take`."""
        return ops.take(self, indices, *arguments, **keywords)

    def put(self: Any, indices: ArrayLike, values: ArrayLike, mode: Any = "raise") -> None:
        """See `numr.put`."""
        ops.put(self, indices, values, mode)

    def compress(self: Any, condition: ArrayLike, *arguments: Any, **keywords: Any) -> Array:
        """See `numr.compress`."""
        return ops.compress(condition, self, *arguments, **keywords)

    def choose(self: Any, *choices: Any, **keywords: Any) -> Array:
        """See `numr.choose`. The choices may be given one by one."""
        return ops.choose(self, choices[0] if len(choices) == 1 else choices, **keywords)

    def repeat(self: Any, repeats: ArrayLike, axis: int | None = None) -> Array:
        """See `numr.repeat`."""
        return ops.repeat(self, repeats, axis)


def _one_axis(name: str, axis: int | None) -> int:
    if axis is None:
        raise TypeError(f"{name}: in place, the axis must be an integer; numr.{name} can flatten")
    return axis
