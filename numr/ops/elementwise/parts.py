"""The parts of complex numbers."""

from __future__ import annotations

from typing import Unpack

from numr.contract import real_dtype
from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.derivative import NO_FLOAT_RESULTS, PASSED_ON, Derivative, reads_nothing
from numr.core.op import View
from numr.ops.conversion import as_operand, asarray
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, Out, elementwise, unary
from numr.ops.signatures import predicate, promoted
from numr.ops.ufuncs import ufunc
from numr.ops.views import broadcast_to
from numr.scalar import functions

CONJ: Elementwise = elementwise(
    functions.conj,
    promoted(bools_as_int8=True),
    derivative=slopes(lambda g: unary(CONJ, g), holomorphic=False),
)


@ufunc(CONJ)
def conj(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the complex conjugate.

    >>> conj([1 + 2j])
    Array([1.-2.j])
    """
    return unary(CONJ, x, out, options)


conjugate = conj

REAL = View("real", lambda _, storage, __: storage.real, real_dtype, PASSED_ON)


def real(val: ArrayLike) -> Array:
    """Return the real part, as a view.

    >>> real([1 + 2j])
    Array([1.])
    """
    val = as_operand(val)
    return _like(val, apply_view(REAL, None, val)) if val.dtype.kind == "c" else val


IMAG = View(
    "imag", lambda _, storage, __: storage.imag, real_dtype, Derivative(lambda g, _: [g * 1j], reads_nothing)
)


def imag(val: ArrayLike) -> Array:
    """Return the imaginary part, as a view. That of a real array is read-only zeros.

    >>> imag([1 + 2j]), imag([1.5])
    (Array([2.]), Array([0.]))
    """
    val = as_operand(val)
    if val.dtype.kind == "c":
        return _like(val, apply_view(IMAG, None, val))
    return _like(val, broadcast_to(asarray(0, val.dtype, device=val.device), val.shape))


ISREAL = elementwise(functions.isreal, predicate, derivative=NO_FLOAT_RESULTS)


def isreal(x: ArrayLike) -> Array:
    """Return whether each element's imaginary part is zero.

    >>> isreal([1 + 0j, 1j])
    Array([ True, False])
    """
    return unary(ISREAL, x)


ISCOMPLEX = elementwise(functions.iscomplex, predicate, derivative=NO_FLOAT_RESULTS)


def iscomplex(x: ArrayLike) -> Array:
    """Return whether each element's imaginary part is other than zero.

    >>> iscomplex([1 + 0j, 1j])
    Array([False,  True])
    """
    return unary(ISCOMPLEX, x)


def iscomplexobj(x: ArrayLike) -> bool:
    """Return whether the dtype is complex, whatever the values are.

    >>> iscomplexobj([1 + 0j]), iscomplexobj(1.5)
    (True, False)
    """
    return as_operand(x).dtype.kind == "c"


def isrealobj(x: ArrayLike) -> bool:
    """Return whether the dtype is other than complex.

    >>> isrealobj([1 + 0j]), isrealobj(1.5)
    (False, True)
    """
    return not iscomplexobj(x)


def _like(whole: Array, part: Array) -> Array:
    return part[()] if isinstance(whole, Scalar) else part
