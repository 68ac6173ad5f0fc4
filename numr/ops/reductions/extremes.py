"""The greatest and least elements, their positions, and whether any or all are true."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, SupportsIndex

from numr.contract import bool_
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.ops.conversion import as_operand
from numr.ops.reductions.arguments import Out, one_axis
from numr.ops.reductions.derivatives import of_extreme, of_spread
from numr.ops.reductions.reducing import Reduction, Request, reduce_by, reduction, varied
from numr.scalar import monoids
from numr.scalar.folds import Monoid
from numr.scalar.monoids import Which


def extreme(
    name: str, which: Which, *, skips_nan: bool = False, too_few: Callable[[str], None] | None = None
) -> Reduction:
    def choose(request: Request) -> Monoid:
        element = request.dtype or request.source
        monoid = monoids.extreme(element, which, skip_nan=request.skips_nan and element.kind in "fc")
        return varied(request._replace(skips_nan=False), monoid)

    return reduction(
        name,
        choose,
        skips_nan=skips_nan,
        needs_elements=True,
        too_few=too_few,
        derivative=of_extreme(skips_nan),
    )


def position(name: str, which: Which, *, all_nan: Callable[[str], None] | None = None) -> Reduction:
    def choose(request: Request) -> Monoid:
        return monoids.position_of_extreme(request.source, which, skip_nan=request.skips_nan)

    return reduction(
        name,
        choose,
        skips_nan=all_nan is not None,
        needs_elements=True,
        too_few=all_nan,
        derivative=NO_FLOAT_RESULTS,
    )


def logical(name: str, which: Literal["any", "all"]) -> Reduction:
    def choose(request: Request) -> Monoid:
        return varied(request, monoids.logical(bool_ if request.has_initial else request.source, which))

    return reduction(name, choose, derivative=NO_FLOAT_RESULTS)


MAX, MIN = extreme("max", "max"), extreme("min", "min")


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the greatest element, or NaN if there is one.

    >>> max([[1, 5], [3, 4]], axis=0)
    Array([3, 5])
    """
    return reduce_by(MAX, as_operand(a, out), axis, out, keepdims, None, initial, where)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the least element, or NaN if there is one.

    >>> min([[1, 5], [3, 4]], axis=0)
    Array([1, 4])
    """
    return reduce_by(MIN, as_operand(a, out), axis, out, keepdims, None, initial, where)


amax, amin = max, min


def _choose_spread(request: Request) -> Monoid:
    if request.source is bool_:
        raise TypeError("ptp: bools cannot be subtracted; convert with astype() first")
    return monoids.spread(request.source)


PTP = reduction("ptp", _choose_spread, needs_elements=True, derivative=of_spread)


def ptp(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
    """Return the greatest element less the least. Integers wrap, as they do in any subtraction.

    >>> ptp([[1.0, 5.0], [3.0, 4.0]], axis=1)
    Array([4., 1.])
    """
    return reduce_by(PTP, as_operand(a, out), axis, out, keepdims)


ARGMAX, ARGMIN = position("argmax", "max"), position("argmin", "min")


def argmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Out = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first greatest element or the first NaN; with no axis, in row-major order.

    >>> argmax([[1.0, 5.0], [5.0, 4.0]])
    Array(1)
    """
    return reduce_by(ARGMAX, as_operand(a, out), one_axis("argmax", axis), out, keepdims)


def argmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Out = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first least element or the first NaN; with no axis, in row-major order.

    >>> argmin([[1.0, 5.0], [5.0, 4.0]], axis=1)
    Array([0, 1])
    """
    return reduce_by(ARGMIN, as_operand(a, out), one_axis("argmin", axis), out, keepdims)


ANY, ALL = logical("any", "any"), logical("all", "all")


def any(
    a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Return whether some element is not zero.

    >>> any([[False, True], [False, False]], axis=1)
    Array([ True, False])
    """
    return reduce_by(ANY, as_operand(a, out), axis, out, keepdims, None, None, where)


def all(
    a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Return whether no element is zero.

    >>> all([[True, True], [True, False]], axis=1)
    Array([ True, False])
    """
    return reduce_by(ALL, as_operand(a, out), axis, out, keepdims, None, None, where)
