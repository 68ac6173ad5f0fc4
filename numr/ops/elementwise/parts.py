"""The parts of complex numbers."""

from __future__ import annotations

from typing import Unpack

from numr.contract import real_dtype
from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.op import View
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import Options, elementwise, unary
from numr.ops.signatures import promoted
from numr.ops.ufuncs import ufunc
from numr.ops.views import broadcast_to
from numr.scalar import functions

CONJ = elementwise(functions.conj, promoted(bools_as_int8=True))


@ufunc(CONJ)
def conj(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the complex conjugate.

    >>> conj([1 + 2j])
    Array([1.-2.j])
    """
    return unary(CONJ, x, out, options)


REAL = View("real", lambda _, storage, __: storage.real, real_dtype)


def real(val: ArrayLike) -> Array:
    """Return the real part, as a view.

    >>> real([1 + 2j])
    Array([1.])
    """
    val = as_operand(val)
    return _like(val, apply_view(REAL, None, val)) if val.dtype.kind == "c" else val


IMAG = View("imag", lambda _, storage, __: storage.imag, real_dtype)


def imag(val: ArrayLike) -> Array:
    """Return the imaginary part, as a view. That of a real array is read-only zeros.

    >>> imag([1 + 2j]), imag([1.5])
    (Array([2.]), Array([0.]))
    """
    val = as_operand(val)
    if val.dtype.kind == "c":
        return _like(val, apply_view(IMAG, None, val))
    return _like(val, broadcast_to(asarray(0, val.dtype, device=val.device), val.shape))


def _like(whole: Array, part: Array) -> Array:
    return part[()] if isinstance(whole, Scalar) else part
