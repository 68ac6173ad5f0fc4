"""The Fourier transforms whose axes are by default the last two."""

from __future__ import annotations

from numr.core.array import Array, ArrayLike
from numr.core.shapes import Axes, ShapeLike
from numr.fft.arguments import Norm, Out
from numr.fft.multidimensional import run_over_axes
from numr.fft.operations import Form, transform_op

__all__ = ["fft2", "hfft2", "ifft2", "ihfft2", "irfft2", "rfft2"]

FFT2 = transform_op("fft2", Form.WHOLE, inverse=False)
IFFT2 = transform_op("ifft2", Form.WHOLE, inverse=True)
RFFT2 = transform_op("rfft2", Form.TO_HALF, inverse=False)
IRFFT2 = transform_op("irfft2", Form.FROM_HALF, inverse=True)
HFFT2 = transform_op("hfft2", Form.FROM_HALF, inverse=False)
IHFFT2 = transform_op("ihfft2", Form.TO_HALF, inverse=True)


def fft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the `fftn` over the last two axes, or over `axes`.

    >>> fft2([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return run_over_axes(FFT2, x, s, axes, norm, overwrite_x, workers, plan, out)


def ifft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the `ifftn` over the last two axes, or over `axes`.

    >>> ifft2([[11, -3], [-5, 1]]).real.tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return run_over_axes(IFFT2, x, s, axes, norm, overwrite_x, workers, plan, out)


def rfft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the `rfftn` over the last two axes, or over `axes`.

    >>> rfft2([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return run_over_axes(RFFT2, x, s, axes, norm, overwrite_x, workers, plan, out)


def irfft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the `irfftn` over the last two axes, or over `axes`.

    >>> irfft2([[11, -3], [-5, 1]]).tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return run_over_axes(IRFFT2, x, s, axes, norm, overwrite_x, workers, plan, out)


def hfft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the `hfftn` over the last two axes, or over `axes`.

    >>> hfft2([[1, 2], [3, 5]]).tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return run_over_axes(HFFT2, x, s, axes, norm, overwrite_x, workers, plan, out)


def ihfft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the `ihfftn` over the last two axes, or over `axes`.

    >>> ihfft2([[11, -3], [-5, 1]]).real.tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return run_over_axes(IHFFT2, x, s, axes, norm, overwrite_x, workers, plan, out)
