"""Cutting an array into views."""

from __future__ import annotations

import itertools
from typing import Any, SupportsIndex

from numr.core.array import Array, ArrayLike
from numr.core.shapes import ShapeLike, as_integers, normalize_axis
from numr.ops.conversion import as_operand
from numr.ops.manipulation.axes import moveaxis
from numr.ops.manipulation.operands import as_count
from numr.ops.views import along


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[Array, ...]:
    """Return the arrays that `stack` along `axis` would make `x` from.

    >>> unstack([[1, 2], [3, 4]], axis=1)
    (Array([1, 3]), Array([2, 4]))
    """
    x = as_operand(x)
    return tuple(moveaxis(x, normalize_axis("unstack", axis, x.shape), 0))


def _split(name: str, ary: ArrayLike, cuts: Any, axis: SupportsIndex, evenly: bool = True) -> list[Array]:
    a = as_operand(ary)
    at = normalize_axis(name, axis, a.shape)
    if getattr(cuts, "ndim", 1) and hasattr(cuts, "__len__"):
        listed = cuts.tolist() if hasattr(cuts, "tolist") else cuts
        edges = [0, *as_integers(name, listed, "indices_or_sections"), a.shape[at]]
    else:
        count = as_count(name, "the number of sections", cuts)
        if count <= 0:
            raise ValueError(f"{name}: the number of sections must be positive, not {count}")
        each, longer = divmod(a.shape[at], count)
        if longer and evenly:
            raise ValueError(
                f"{name}: axis {at} of shape {a.shape} has no {count} equal sections; use array_split()"
            )
        edges = [section * each + min(section, longer) for section in range(count + 1)]
    return [along(a, at, slice(*ends)) for ends in itertools.pairwise(edges)]


def split(ary: ArrayLike, indices_or_sections: ShapeLike | Array, axis: SupportsIndex = 0) -> list[Array]:
    """Return the views between the given positions along `axis`, or so many equal ones.

    >>> split([1, 2, 3, 4], [1])
    [Array([1]), Array([2, 3, 4])]
    """
    return _split("split", ary, indices_or_sections, axis)


def array_split(
    ary: ArrayLike, indices_or_sections: ShapeLike | Array, axis: SupportsIndex = 0
) -> list[Array]:
    """As `split`, but where the sections cannot be equal, the first ones are longer by one.

    >>> array_split([1, 2, 3], 2)
    [Array([1, 2]), Array([3])]
    """
    return _split("array_split", ary, indices_or_sections, axis, evenly=False)


def hsplit(ary: ArrayLike, indices_or_sections: ShapeLike | Array) -> list[Array]:
    """As `split`, along the second axis; or along the only axis of a vector.

    >>> hsplit([[1, 2]], 2)
    [Array([[1]]), Array([[2]])]
    """
    a = as_operand(ary)
    return _split("hsplit", a, indices_or_sections, int(a.ndim > 1))


def vsplit(ary: ArrayLike, indices_or_sections: ShapeLike | Array) -> list[Array]:
    """As `split`, along the first of two or more axes.

    >>> vsplit([[1], [2]], 2)
    [Array([[1]]), Array([[2]])]
    """
    a = as_operand(ary)
    if a.ndim < 2:
        raise ValueError(f"vsplit: needs at least two axes, but the shape is {a.shape}; use split()")
    return _split("vsplit", a, indices_or_sections, 0)


def dsplit(ary: ArrayLike, indices_or_sections: ShapeLike | Array) -> list[Array]:
    """As `split`, along the third axis.

    >>> dsplit([[[1, 2]]], 2)
    [Array([[[1]]]), Array([[[2]]])]
    """
    return _split("dsplit", ary, indices_or_sections, 2)
