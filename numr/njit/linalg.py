"""What dense linear algebra returns inside `@njit`."""

from __future__ import annotations

from typing import Any

from numr import linalg
from numr.contract import DType, bool_, complex_dtype, int32, linalg_dtype, real_dtype
from numr.njit.rules import Operand, constant, rule


def _named(kind: Any, *results: Operand) -> Any:
    return kind(*results)


def _matrices(*operands: Operand) -> Operand:
    """Return the stack that these broadcast to, in the dtype that they are factored in."""
    return Operand(linalg_dtype(*(x.dtype for x in operands)), max(2, *(x.ndim for x in operands)))


def _fewer(stack: Operand, axes: int, dtype: DType | None = None) -> Operand:
    return Operand(dtype or stack.dtype, stack.ndim - axes)


def _spectra(stack: Operand) -> Operand:
    return _fewer(stack, 1, real_dtype(stack.dtype))


def _pencil(a: Operand, b: Any) -> Operand:
    return _matrices(a, b) if isinstance(b, Operand) else _matrices(a)


def _first_of(name: str, pair: Any) -> Operand:
    if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], Operand)):
        raise TypeError(f"{name} must be a tuple of two, whose first is an array")
    return pair[0]


@rule("numr.linalg.solve", "numr.linalg.solve_triangular")
def _solve(a: Operand, b: Operand, **_: Any) -> Operand:
    return _fewer(_matrices(a, b), b.ndim < 2)


@rule("numr.linalg.lu_solve")
def _lu_solve(lu_and_piv: Any, b: Operand, **_: Any) -> Operand:
    factors, swaps = _first_of("lu_and_piv", lu_and_piv), lu_and_piv[1]
    if not (isinstance(swaps, Operand) and swaps.dtype.kind in "iu"):
        raise TypeError("piv must be an array of integers, as lu_factor gives")
    return _solve(factors, b)


@rule("numr.linalg.cho_solve")
def _cho_solve(c_and_lower: Any, b: Operand, **_: Any) -> Operand:
    return _solve(_first_of("c_and_lower", c_and_lower), b)


@rule("numr.linalg.inv", "numr.linalg.cholesky")
def _same_shape(a: Operand, **_: Any) -> Operand:
    return _matrices(a)


@rule("numr.linalg.expm")
def _expm(A: Operand) -> Operand:
    return _matrices(A)


@rule("numr.linalg.det")
def _det(a: Operand, **_: Any) -> Operand:
    return _fewer(_matrices(a), 2)


@rule("numr.linalg.slogdet")
def _slogdet(a: Operand) -> Any:
    sign = _det(a)
    return _named(linalg.SlogdetResult, sign, Operand(real_dtype(sign.dtype), sign.ndim))


@rule("numr.linalg.lu_factor")
def _lu_factor(a: Operand, **_: Any) -> Any:
    return _named(linalg.LUFactors, _matrices(a), _fewer(_matrices(a), 1, int32))


@rule("numr.linalg.cho_factor")
def _cho_factor(a: Operand, **_: Any) -> Any:
    return _named(linalg.CholeskyFactor, _matrices(a), Operand(bool_, 0))


@rule("numr.linalg.qr")
def _qr(a: Operand, mode: Any = "reduced", pivoting: Any = False, **_: Any) -> Any:
    stack, mode, pivoting = _matrices(a), constant("mode", mode), constant("pivoting", pivoting)
    order = _fewer(stack, 1, int32)
    if mode == "raw" and pivoting:
        raise TypeError("mode='raw' is not supported together with pivoting")
    if mode == "raw":
        return stack, _fewer(stack, 1)
    if mode == "r":
        return (stack, order) if pivoting else stack
    return (
        _named(linalg.PivotedQRResult, stack, stack, order)
        if pivoting
        else _named(linalg.QRResult, stack, stack)
    )


@rule("numr.linalg.lstsq")
def _lstsq(a: Operand, b: Operand, **_: Any) -> tuple[Operand, ...]:
    stack = _matrices(a, b)
    return _solve(a, b), _spectra(stack), _fewer(stack, 2, int32), _spectra(stack)


@rule("numr.linalg.svd")
def _svd(a: Operand, compute_uv: Any = True, **_: Any) -> Any:
    stack = _matrices(a)
    if not constant("compute_uv", compute_uv):
        return _spectra(stack)
    return _named(linalg.SVDResult, stack, _spectra(stack), stack)


@rule("numr.linalg.svdvals", "numr.linalg.eigvalsh")
def _real_values(a: Operand, b: Any = None, **_: Any) -> Operand:
    return _spectra(_pencil(a, b))


@rule("numr.linalg.eigh")
def _eigh(a: Operand, b: Any = None, eigvals_only: Any = False, **_: Any) -> Any:
    values = _real_values(a, b)
    return (
        values if constant("eigvals_only", eigvals_only) else _named(linalg.EighResult, values, _pencil(a, b))
    )


@rule("numr.linalg.eigvals")
def _eigvals(a: Operand, b: Any = None, homogeneous_eigvals: Any = False, **_: Any) -> Operand:
    stack, is_paired = _pencil(a, b), constant("homogeneous_eigvals", homogeneous_eigvals)
    return _fewer(stack, not is_paired, complex_dtype(stack.dtype))


@rule("numr.linalg.eig")
def _eig(a: Operand, b: Any = None, left: Any = False, right: Any = True, **options: Any) -> Any:
    values, sides = _eigvals(a, b, **options), bool(constant("left", left)) + bool(constant("right", right))
    vectors = Operand(values.dtype, _pencil(a, b).ndim)
    return (values, _named(linalg.EigResult, values, vectors), (values, vectors, vectors))[sides]
