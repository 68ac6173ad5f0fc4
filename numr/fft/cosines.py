"""The discrete cosine and sine transforms."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.op import Op
from numr.core.shapes import Axes, ShapeLike, as_integer
from numr.fft.arguments import Norm, Options, Out, checked, checked_axes
from numr.fft.cosine_operations import cosine_op
from numr.fft.operations import apply_to_out
from numr.ops.conversion import as_operand

__all__ = ["dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn"]

DCT = cosine_op("dct", is_sine=False, inverse=False)
IDCT = cosine_op("idct", is_sine=False, inverse=True)
DST = cosine_op("dst", is_sine=True, inverse=False)
IDST = cosine_op("idst", is_sine=True, inverse=True)
DCTN = cosine_op("dctn", is_sine=False, inverse=False)
IDCTN = cosine_op("idctn", is_sine=False, inverse=True)
DSTN = cosine_op("dstn", is_sine=True, inverse=False)
IDSTN = cosine_op("idstn", is_sine=True, inverse=True)


def _run(op: Op, x: Any, number: Any, options: Options, orthogonalize: Any, out: Any) -> Array:
    if type(number) is not int:
        number = as_integer(op.name, "type", number)
    orthogonalize = options[2] == "ortho" if orthogonalize is None else bool(orthogonalize)
    settings, x = (options, number, orthogonalize), x if type(x) is Array else as_operand(x)
    return apply(op, settings, x) if out is None else apply_to_out(op, settings, x, out)


def dct(
    x: ArrayLike,
    type: SupportsIndex = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the cosine transform of `type` 1 to 4 along `axis`, after cutting or padding `x` to `n`.

    `orthogonalize`, by default true if `norm` is "ortho", weights the ends so that the matrix is orthogonal.
    The parts of complex `x` are transformed separately; unlike SciPy's, they too obey `orthogonalize`.
    Otherwise it differs from SciPy's as `fft` does.

    >>> dct([1, 2, 4], type=1)
    Array([ 9., -3.,  1.])
    """
    return _run(DCT, x, type, checked("dct", n, axis, norm, workers, None), orthogonalize, out)


def idct(
    x: ArrayLike,
    type: SupportsIndex = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the inverse of the `dct` with the same arguments.

    >>> idct([9, -3, 1], type=1)
    Array([1., 2., 4.])
    """
    return _run(IDCT, x, type, checked("idct", n, axis, norm, workers, None), orthogonalize, out)


def dst(
    x: ArrayLike,
    type: SupportsIndex = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the sine transform of `type` 1 to 4, with the arguments of `dct`.

    >>> dst([1, 2]).round(3)
    Array([ 4.243, -2.   ])
    """
    return _run(DST, x, type, checked("dst", n, axis, norm, workers, None), orthogonalize, out)


def idst(
    x: ArrayLike,
    type: SupportsIndex = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the inverse of the `dst` with the same arguments.

    >>> idst(dst([1, 2, 4])).round(3)
    Array([1., 2., 4.])
    """
    return _run(IDST, x, type, checked("idst", n, axis, norm, workers, None), orthogonalize, out)


def dctn(
    x: ArrayLike,
    type: SupportsIndex = 2,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the `dct` along each of `axes`, which with the lengths `s` are as in `fftn`.

    >>> dctn([[1, 2], [3, 5]], norm="ortho").round(3).tolist()
    [[5.5, -1.5], [-2.5, 0.5]]
    """
    return _run(DCTN, x, type, checked_axes("dctn", s, axes, norm, workers, None), orthogonalize, out)


def idctn(
    x: ArrayLike,
    type: SupportsIndex = 2,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the inverse of the `dctn` with the same arguments.

    >>> idctn([[5.5, -1.5], [-2.5, 0.5]], norm="ortho").round(3).tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return _run(IDCTN, x, type, checked_axes("idctn", s, axes, norm, workers, None), orthogonalize, out)


def dstn(
    x: ArrayLike,
    type: SupportsIndex = 2,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the `dst` along each of `axes`, which with the lengths `s` are as in `fftn`.

    >>> dstn([[1, 2], [3, 5]], type=1).round(3).tolist()
    [[33.0, -9.0], [-15.0, 3.0]]
    """
    return _run(DSTN, x, type, checked_axes("dstn", s, axes, norm, workers, None), orthogonalize, out)


def idstn(
    x: ArrayLike,
    type: SupportsIndex = 2,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Out = None,
) -> Array:
    """Return the inverse of the `dstn` with the same arguments.

    >>> idstn([[33, -9], [-15, 3]], type=1).round(3).tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return _run(IDSTN, x, type, checked_axes("idstn", s, axes, norm, workers, None), orthogonalize, out)
