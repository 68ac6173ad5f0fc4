"""The reductions that leave out NaN, within the kernel."""

from __future__ import annotations

from typing import SupportsFloat, SupportsIndex

from numr.contract import DTypeLike
from numr.core.array import Array, ArrayLike, Axes
from numr.ops.conversion import as_operand
from numr.ops.reductions.arguments import Out, one_axis
from numr.ops.reductions.cofactors import of_product
from numr.ops.reductions.derivatives import of_sum
from numr.ops.reductions.extremes import extreme, position
from numr.ops.reductions.reducing import reduce_by, reduction, warning
from numr.ops.reductions.statistics import averaging, dispersion, dispersion_by, mean_by
from numr.ops.reductions.totals import choose_product, choose_sum, total_by

_ALL_NAN = warning("All-NaN slice encountered", "no number to choose")


def _no_position(name: str) -> None:
    raise ValueError(f"All-NaN slice encountered: {name} has no number to choose; check isnan() first")


NANSUM = reduction("nansum", choose_sum, skips_nan=True, derivative=of_sum(True))
NANPROD = reduction("nanprod", choose_product, skips_nan=True, derivative=of_product(True))
NANMEAN = averaging("nanmean", skips_nan=True)
NANVAR = dispersion("nanvar", root=False, skips_nan=True)
NANSTD = dispersion("nanstd", root=True, skips_nan=True)
NANMAX = extreme("nanmax", "max", skips_nan=True, too_few=_ALL_NAN)
NANMIN = extreme("nanmin", "min", skips_nan=True, too_few=_ALL_NAN)
NANARGMAX = position("nanargmax", "max", all_nan=_no_position)
NANARGMIN = position("nanargmin", "min", all_nan=_no_position)


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the sum of the elements that are not NaN.

    >>> nansum([2.0, float("nan"), 4.0])
    Array(6.)
    """
    return total_by(NANSUM, a, axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the product of the elements that are not NaN.

    >>> nanprod([2.0, float("nan"), 4.0])
    Array(8.)
    """
    return total_by(NANPROD, a, axis, dtype, out, keepdims, initial, where)


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Return the mean of the elements that are not NaN; if there are none, NaN with a warning.

    >>> nanmean([2.0, float("nan"), 4.0])
    Array(3.)
    """
    return mean_by(NANMEAN, a, axis, dtype, out, keepdims, where)


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: SupportsFloat = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: SupportsFloat | None = None,
) -> Array:
    """Return the variance of the elements that are not NaN; if too few, NaN with a warning.

    >>> nanvar([2.0, float("nan"), 4.0])
    Array(1.)
    """
    return dispersion_by(NANVAR, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: SupportsFloat = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: SupportsFloat | None = None,
) -> Array:
    """Return the standard deviation of the elements that are not NaN; if too few, NaN with a warning.

    >>> nanstd([2.0, float("nan"), 4.0])
    Array(1.)
    """
    return dispersion_by(NANSTD, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the greatest element that is not NaN; if there is none, NaN with a warning.

    >>> nanmax([2.0, float("nan"), 4.0])
    Array(4.)
    """
    return reduce_by(NANMAX, as_operand(a, out), axis, out, keepdims, None, initial, where)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the least element that is not NaN; if there is none, NaN with a warning.

    >>> nanmin([2.0, float("nan"), 4.0])
    Array(2.)
    """
    return reduce_by(NANMIN, as_operand(a, out), axis, out, keepdims, None, initial, where)


def nanargmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Out = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first greatest element that is not NaN. If there is none, it is a ValueError.

    >>> nanargmax([2.0, float("nan"), 4.0])
    Array(2)
    """
    return reduce_by(NANARGMAX, as_operand(a, out), one_axis("nanargmax", axis), out, keepdims)


def nanargmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Out = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first least element that is not NaN. If there is none, it is a ValueError.

    >>> nanargmin([2.0, float("nan"), 4.0])
    Array(0)
    """
    return reduce_by(NANARGMIN, as_operand(a, out), one_axis("nanargmin", axis), out, keepdims)
