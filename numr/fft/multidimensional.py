"""The Fourier transforms over several axes."""

from __future__ import annotations

from typing import Any

from numr.core.array import Array, ArrayLike
from numr.core.op import Op
from numr.core.shapes import Axes, ShapeLike
from numr.fft.arguments import Norm, Out, checked_axes, chosen_out
from numr.fft.operations import Form, apply_to_out, transform_op
from numr.ops.conversion import as_operand

__all__ = ["fftn", "hfftn", "ifftn", "ihfftn", "irfftn", "rfftn"]

FFTN = transform_op("fftn", Form.WHOLE, inverse=False)
IFFTN = transform_op("ifftn", Form.WHOLE, inverse=True)
RFFTN = transform_op("rfftn", Form.TO_HALF, inverse=False)
IRFFTN = transform_op("irfftn", Form.FROM_HALF, inverse=True)
HFFTN = transform_op("hfftn", Form.FROM_HALF, inverse=False)
IHFFTN = transform_op("ihfftn", Form.TO_HALF, inverse=True)


def run_over_axes(
    op: Op, x: Any, s: Any, axes: Any, norm: Any, overwrite_x: Any, workers: Any, plan: Any, out: Any
) -> Array:
    out = chosen_out(op.name, overwrite_x, out)
    return apply_to_out(op, checked_axes(op.name, s, axes, norm, workers, plan), as_operand(x), out)


def fftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the `fft` along each of `axes`, after cutting `x` or padding it with zeros to the lengths `s`.

    A length of -1 is that of `x`. The axes are by default all, or the last `len(s)`. It differs from SciPy's
    as `fft` does, and with no axes it returns a complex copy.

    >>> fftn([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return run_over_axes(FFTN, x, s, axes, norm, overwrite_x, workers, plan, out)


def ifftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the inverse of `fftn`, whose arguments it takes.

    >>> ifftn([[11, -3], [-5, 1]]).real.tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return run_over_axes(IFFTN, x, s, axes, norm, overwrite_x, workers, plan, out)


def rfftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return half the `fftn` of real `x`: the first `s[-1] // 2 + 1` terms along the last of `axes`.

    >>> rfftn([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return run_over_axes(RFFTN, x, s, axes, norm, overwrite_x, workers, plan, out)


def irfftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the real array of lengths `s` whose `rfftn` is `x`.

    Along the last of `axes`, `m` terms give by default a length of `2 * (m - 1)`.

    >>> irfftn([[11, -3], [-5, 1]]).tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return run_over_axes(IRFFTN, x, s, axes, norm, overwrite_x, workers, plan, out)


def hfftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the real `fftn` of the Hermitian array whose first half is `x`, with the lengths of `irfftn`.

    >>> hfftn([[1, 2], [3, 5]]).tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return run_over_axes(HFFTN, x, s, axes, norm, overwrite_x, workers, plan, out)


def ihfftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the inverse of `hfftn`: half the `ifftn` of real `x`.

    >>> ihfftn([[11, -3], [-5, 1]]).real.tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return run_over_axes(IHFFTN, x, s, axes, norm, overwrite_x, workers, plan, out)
