"""The Fourier transforms along one axis."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.op import Op
from numr.fft.arguments import Norm, Out, checked, chosen_out
from numr.fft.operations import FFT, IFFT, Form, apply_to_out, transform_op
from numr.fft.shortcuts import apply_and_learn, shortcuts
from numr.ops.conversion import as_operand

__all__ = ["fft", "hfft", "ifft", "ihfft", "irfft", "rfft"]

RFFT = transform_op("rfft", Form.TO_HALF, inverse=False)
IRFFT = transform_op("irfft", Form.FROM_HALF, inverse=True)
HFFT = transform_op("hfft", Form.FROM_HALF, inverse=False)
IHFFT = transform_op("ihfft", Form.TO_HALF, inverse=True)

_new = object.__new__


def _run(
    op: Op, x: Any, n: Any, axis: Any, norm: Any, overwrite_x: Any, workers: Any, plan: Any, out: Any
) -> Array:
    # Short transforms are mostly overhead, so the commonest call is written out.
    if n is norm is workers is plan is out is None and overwrite_x is False and type(axis) is int:
        if type(x) is not Array:
            x = as_operand(x)
        if axis != -1:
            return apply(op, (None, axis, None), x)
        if shortcut := shortcuts.get((op, x._spec)):
            launch, allocate, spec = shortcut
            if not launch(x._storage, data := allocate()):
                result = _new(Array)
                result._storage, result._spec, result._owner = data, spec, None
                return result
        return apply_and_learn(op, x)
    out = chosen_out(op.name, overwrite_x, out)
    return apply_to_out(op, checked(op.name, n, axis, norm, workers, plan), as_operand(x), out)


def fft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the discrete Fourier transform along `axis`, after cutting `x` or padding it with zeros to `n`.

    Unlike in SciPy, `x` is never overwritten, and `numr.set_num_threads`, not `workers`, says how many
    threads there are. As in NumPy there is `out`, which may also come fifth.

    >>> fft([1, 2, 3, 5]).tolist()
    [(11+0j), (-2+3j), (-3+0j), (-2-3j)]
    """
    return _run(FFT, x, n, axis, norm, overwrite_x, workers, plan, out)


def ifft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the inverse of `fft`, which also says how it differs from SciPy's.

    >>> ifft([11, -2 + 3j, -3, -2 - 3j]).real
    Array([1., 2., 3., 5.])
    """
    return _run(IFFT, x, n, axis, norm, overwrite_x, workers, plan, out)


def rfft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the first `n // 2 + 1` terms of the `fft` of real `x`; the others are their conjugates.

    It differs from SciPy's as `fft` does.

    >>> rfft([1, 2, 3, 5]).tolist()
    [(11+0j), (-2+3j), (-3+0j)]
    """
    return _run(RFFT, x, n, axis, norm, overwrite_x, workers, plan, out)


def irfft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the real signal of length `n`, by default `2 * (m - 1)`, whose `rfft` is the `m` terms of `x`.

    It differs from SciPy's as `fft` does.

    >>> irfft([11, -2 + 3j, -3])
    Array([1., 2., 3., 5.])
    """
    return _run(IRFFT, x, n, axis, norm, overwrite_x, workers, plan, out)


def hfft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the real `fft` of the Hermitian signal of length `n` whose first half is `x`.

    The length is by default that of `irfft`. It differs from SciPy's as `fft` does.

    >>> hfft([1, 2 + 2j, 4])
    Array([ 9.,  1.,  1., -7.])
    """
    return _run(HFFT, x, n, axis, norm, overwrite_x, workers, plan, out)


def ihfft(
    x: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Out = None,
) -> Array:
    """Return the inverse of `hfft`: the first `n // 2 + 1` terms of the `ifft` of real `x`.

    It differs from SciPy's as `fft` does.

    >>> complex(ihfft([9, 1, 1, -7])[1])
    (2+2j)
    """
    return _run(IHFFT, x, n, axis, norm, overwrite_x, workers, plan, out)
