"""Element-wise elementary functions, and the parts of complex numbers.

Real results are within 2 ulp. Integers of any width give the default float, and nothing warns.
"""

from __future__ import annotations

from numr.contract import real_dtype
from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.op import View
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import elementwise, unary
from numr.ops.signatures import inexact, promoted
from numr.ops.views import broadcast_to
from numr.scalar import functions

SQRT = elementwise(functions.sqrt, inexact)


def sqrt(x: ArrayLike, /, out: Array | None = None) -> Array:
    """Return the square root. That of a negative real number is NaN, with no warning.

    >>> sqrt([4, -1]), sqrt([-4 + 0j])
    (Array([ 2., nan]), Array([0.+2.j]))
    """
    return unary(SQRT, x, out)


EXP = elementwise(functions.exp, inexact)


def exp(x: ArrayLike, /, out: Array | None = None) -> Array:
    """Return e to the power `x`. Overflow gives infinity, with no warning.

    >>> exp([0, 1])
    Array([1.        , 2.71828183])
    """
    return unary(EXP, x, out)


LOG = elementwise(functions.log, inexact)


def log(x: ArrayLike, /, out: Array | None = None) -> Array:
    """Return the natural logarithm: -inf for zero and NaN for a negative real, with no warning.

    >>> log([1, 0, -1])
    Array([  0., -inf,  nan])
    """
    return unary(LOG, x, out)


SIN = elementwise(functions.sin, inexact)


def sin(x: ArrayLike, /, out: Array | None = None) -> Array:
    """Return the sine of an angle in radians, accurately however large it is.

    >>> sin([0, 1e22])
    Array([ 0.        , -0.85220085])
    """
    return unary(SIN, x, out)


COS = elementwise(functions.cos, inexact)


def cos(x: ArrayLike, /, out: Array | None = None) -> Array:
    """Return the cosine of an angle in radians, accurately however large it is.

    >>> cos([0, 1e22])
    Array([1.        , 0.52321479])
    """
    return unary(COS, x, out)


CONJ = elementwise(functions.conj, promoted(bools_as_int8=True))


def conj(x: ArrayLike, /, out: Array | None = None) -> Array:
    """Return the complex conjugate.

    >>> conj([1 + 2j])
    Array([1.-2.j])
    """
    return unary(CONJ, x, out)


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
