"""Roots, powers, the logarithm and the sign of a matrix. They are found on the CPU whatever the device."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from functools import partial
from itertools import product
from typing import Any, Literal, NamedTuple, overload

import numr.ops as ops
from numr.contract import int64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import BUILT_ON_SCHUR, NO_FLOAT_RESULTS
from numr.core.errors import LinAlgError, SingularMatrixError
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.linalg.chains import matrix_power
from numr.linalg.exponential import expm
from numr.linalg.gradients import composed_op
from numr.linalg.hermitian import EIGH
from numr.linalg.norms import matrix_norm
from numr.linalg.operands import Errors, as_floating, check_square, is_lenient, locate_failure, override
from numr.linalg.ranks import epsilon
from numr.linalg.schur_forms import schur_form
from numr.linalg.singular import svd
from numr.linalg.spectra import Eigenproblem
from numr.linalg.substitution import adjoint
from numr.linalg.systems import inv
from numr.ops.host import HOST_OPERATIONS, hand_over
from numr.scalar import matrix_functions as codes

__all__ = ["fractional_matrix_power", "logm", "signm", "sqrtm"]

HOST_OPERATIONS.extend(__all__)

#: A Hermitian stack with no more elements, or a lone matrix of no greater order, gains little from `eigh`'s
#: quicker method, and would lose the refinement that a small Schur form gets.
_TINY_STACK, _TINY_ORDER = 64, 32
#: Above this order, the eigenvalues under this share of the greatest are found again.
_SHARP_ORDER, _TAIL = 16, 1e-4
#: A singular value is zero if it is within so many epsilons of the greatest.
_NULL_ROUNDINGS = 16

_CAUSES = {
    codes.NOT_FINITE: "holds NaN or infinity. Replace those elements",
    codes.NOT_CONVERGED: "has a Schur form that did not converge. Perturb it",
    codes.OVERFLOWS: "has a {what} that overflows on the way. Scale it",
    codes.NOT_REAL: "has a negative eigenvalue, so its principal {what} is not real. Pass it as complex",
    codes.SINGULAR: "is singular to working precision, so it has no {what}. Add a multiple of the identity",
    codes.DEFECTIVE: "has a zero eigenvalue in a Jordan block, so it has no principal {what}. Shift it",
    codes.ON_AXIS: "has an eigenvalue within rounding of the imaginary axis, so it has no sign. Shift it",
    codes.INSEPARABLE: "has eigenvalues too ill-conditioned to be told apart. Pass it as complex",
}


class _Function(NamedTuple):
    name: str
    what: str
    kind: int
    exponent: float
    lenient: bool
    attempt: int = codes.FIRST_TRY
    #: Whether the operand is itself a computed Schur form, whose diagonal is not to be taken as exact.
    is_rounded: bool = False


class _HiddenZerosError(Exception):
    """Rounding has moved a zero eigenvalue too far for the Schur form to show the null space."""


#: By `lenient`. A tiny root takes so little time that making these would show.
_SQUARE_ROOTS = [_Function("sqrtm", "square root", codes.POWER, 0.5, lenient) for lenient in (False, True)]


def _rule(function: _Function, *operands: Spec) -> Spec:
    check_square(function.name, operands[-1])
    return operands[-1]


def _arguments(function: _Function) -> tuple[_Function]:
    return (function,)


def _failed(status: int, function: _Function, inputs: Specs) -> None:
    matrix, index, cause = locate_failure(status, inputs[-1].shape[:-2], codes.CAUSE_COUNT)
    if cause == codes.HIDDEN_ZEROS:
        raise _HiddenZerosError
    words = _CAUSES[cause].format(what=function.what)
    message = f'{function.name}: {matrix} {words}, or pass errors="nan" to keep the other results.'
    raise SingularMatrixError(message, index) if cause == codes.SINGULAR else LinAlgError(message)


def _structure_rule(name: str, a: Spec) -> Spec:
    check_square(name, a)
    return a.replace((), int64)


_STRUCTURE = Op(
    "matrix_structure", _structure_rule, override("matrix_structure"), derivative=NO_FLOAT_RESULTS
)
_OF_MATRIX = Op(
    "function_of_matrix",
    _rule,
    override("function_of_matrix", _arguments),
    _failed,
    derivative=BUILT_ON_SCHUR,
)
_OF_HERMITIAN = Op(
    "function_of_hermitian",
    _rule,
    override("function_of_hermitian", _arguments),
    _failed,
    derivative=BUILT_ON_SCHUR,
)


def structure_of(name: str, a: Array) -> int:
    """Return the code for what all matrices of a stack on the CPU are."""
    return int(apply(_STRUCTURE, name, a))


def _evaluate(function: _Function, a: Array) -> Array:
    if isinstance(a, Traced):
        return apply(_AS_ONE[function.name], function, a)
    spec = a._spec
    if spec.device.name != "cpu":
        return hand_over(function.name, partial(_evaluate, function), a)
    is_tiny = spec.size <= _TINY_STACK or (spec.ndim == 2 and spec.shape[0] <= _TINY_ORDER)
    structure = codes.GENERAL if is_tiny and spec.dtype.kind == "f" else structure_of(function.name, a)
    if structure == codes.HERMITIAN and not is_tiny:
        problem = Eigenproblem(function.name, True, function.lenient)
        w, v = apply(EIGH, problem, a)
        if spec.shape[-1] > _SHARP_ORDER:
            for index in product(*map(range, spec.shape[:-2])):
                _sharpen_tail(problem, a[index], w[index], v[index])
        return apply(_OF_HERMITIAN, function, w, v)
    if structure != codes.REAL_VALUED or function.kind == codes.SIGN:
        return _by_schur_form(function, a)
    # Only the real form keeps a real eigenvalue exactly on the axis, and so on the right side of the cut.
    t, z = schur_form(function.name, a.real, as_complex=True)
    return z @ _by_schur_form(function._replace(is_rounded=True), t) @ adjoint(z)


#: The route depends on values, so a trace sees each function as one operation.
_AS_ONE = {name: composed_op(name, _rule, _evaluate, BUILT_ON_SCHUR) for name in __all__}


def _sharpen_tail(problem: Eigenproblem, a: Array, w: Array, v: Array) -> None:
    """Find the small eigenpairs again in their own subspace, by Rayleigh and Ritz's method.

    `eigh` drops couplings of a few epsilons of the whole matrix, which a root or a logarithm magnifies.
    """
    values = w.tolist()
    bound = _TAIL * max(-values[0], values[-1])
    tail = slice(bisect_right(values, -bound), bisect_left(values, bound))
    if tail.start < tail.stop and math.isfinite(bound):
        basis = v[:, tail]
        w[tail], turn = apply(EIGH, problem, adjoint(basis) @ (a @ basis))
        v[:, tail] = basis @ turn


def _by_schur_form(function: _Function, a: Array) -> Array:
    try:
        return apply(_OF_MATRIX, function, a)
    except _HiddenZerosError:
        pass
    return _with_null_spaces_apart(function, a)


def _with_null_spaces_apart(function: _Function, a: Array) -> Array:
    """Take the matrices that hide zero eigenvalues to a basis in which their last rows are exactly zero.

    Rounding moves a singular value only by its own size, however ill-conditioned the eigenvalue is.
    """
    hides = ops.asarray(True, device=a.device)
    if a.ndim > 2:
        marked = apply(_OF_MATRIX, function._replace(attempt=codes.MARKING_TRY, lenient=True), a)
        hides = ops.isinf(marked[..., 0, 0])
    u, s, _ = svd(a[hides])
    is_null = s <= _NULL_ROUNDINGS * epsilon(a) * s[:, :1]
    deflated, others = ops.zeros_like(a), ops.where(hides[..., None, None], 0, a)
    deflated[hides] = ops.where(is_null[..., None], 0, adjoint(u) @ a[hides] @ u)
    # Both are whole stacks, so that an error names the right matrix.
    result = apply(_OF_MATRIX, function, others)
    powers = apply(_OF_MATRIX, function._replace(attempt=codes.DEFLATED_TRY), deflated)
    result[hides] = u @ powers[hides] @ adjoint(u)
    return result


@overload
def sqrtm(A: ArrayLike, disp: Literal[True] = ..., *_: Any, **__: Any) -> Array: ...
@overload
def sqrtm(A: ArrayLike, disp: Literal[False], *_: Any, **__: Any) -> tuple[Array, Array]: ...
def sqrtm(
    A: ArrayLike, disp: bool = True, blocksize: int | None = None, *, errors: Errors = "raise"
) -> Array | tuple[Array, Array]:
    """Return the principal square root, whose eigenvalues have no negative real part.

    That of a real matrix is real, so a negative eigenvalue is an error unless it is only rounding's:
    pass such a matrix as complex. With `disp=False`, ‖X² - A‖² / ‖A‖ in Frobenius norms is a second result.
    With `errors="nan"`, a matrix that fails gives NaN and the rest of the stack is kept.

    >>> sqrtm([[4.0, 5.0], [0.0, 9.0]])
    Array([[2., 1.],
           [0., 3.]])
    """
    a = as_floating(A)
    root = _evaluate(_SQUARE_ROOTS[is_lenient("sqrtm", errors)], a)
    if disp:
        return root
    residual = matrix_norm(root @ root - a)
    return root, residual * _relative(residual, matrix_norm(a))


def _relative(residual: Array, size: Array) -> Array:
    return residual / ops.where(size == 0, 1, size)


@overload
def logm(A: ArrayLike, disp: Literal[True] = ..., **_: Any) -> Array: ...
@overload
def logm(A: ArrayLike, disp: Literal[False], **_: Any) -> tuple[Array, Array]: ...
def logm(  # type: ignore[misc]
    A: ArrayLike, disp: bool = True, *, errors: Errors = "raise"
) -> Array | tuple[Array, Array]:
    """Return the principal logarithm, whose eigenvalues have imaginary parts in (-π, π].

    A singular matrix is an error, and so is a real one with a negative eigenvalue: pass that as complex.
    With `disp=False`, ‖expm(X) - A‖ / ‖A‖ in 1-norms is a second result. `errors` is as in `sqrtm`.

    >>> logm([[1.0, 2.0], [0.0, 1.0]])
    Array([[0., 2.],
           [0., 0.]])
    """
    a = as_floating(A)
    x = _evaluate(_Function("logm", "logarithm", codes.LOGARITHM, 0.0, is_lenient("logm", errors)), a)
    return x if disp else (x, _relative(matrix_norm(expm(x) - a, ord=1), matrix_norm(a, ord=1)))


@overload
def signm(A: ArrayLike, disp: Literal[True] = ..., **_: Any) -> Array: ...
@overload
def signm(A: ArrayLike, disp: Literal[False], **_: Any) -> tuple[Array, Array]: ...
def signm(  # type: ignore[misc]
    A: ArrayLike, disp: bool = True, *, errors: Errors = "raise"
) -> Array | tuple[Array, Array]:
    """Return the matrix that has the sign of each eigenvalue's real part in its place.

    An eigenvalue on the imaginary axis is an error, except that a Hermitian matrix's zeros have sign 0.
    With `disp=False`, the 1-norm of X³ - X is a second result. `errors` is as in `sqrtm`.

    >>> signm([[-1.0, 4.0], [0.0, 3.0]])
    Array([[-1.,  2.],
           [ 0.,  1.]])
    """
    x = _evaluate(_Function("signm", "sign", codes.SIGN, 0.0, is_lenient("signm", errors)), as_floating(A))
    return x if disp else (x, matrix_norm(x @ x @ x - x, ord=1))


def fractional_matrix_power(A: ArrayLike, t: float | ArrayLike, *, errors: Errors = "raise") -> Array:
    """Return the principal power of a matrix, for a real number `t`.

    Unless `t` is whole, a real matrix with a negative eigenvalue is an error: pass it as complex. A singular
    matrix has only positive powers. `errors` is as in `sqrtm`.

    >>> fractional_matrix_power([[1.0, 3.0], [0.0, 4.0]], 1.5)
    Array([[1., 7.],
           [0., 8.]])
    """
    name, a = "fractional_matrix_power", as_floating(A)
    exponent, lenient = _as_exponent(name, t), is_lenient(name, errors)
    if not exponent.is_integer():
        return _evaluate(_Function(name, f"power {exponent}", codes.POWER, exponent, lenient), a)
    check_square(name, a._spec)
    return matrix_power(inv(a, errors=errors) if exponent < 0 else a, abs(int(exponent)))


def _as_exponent(name: str, t: Any) -> float:
    is_complex = hasattr(t, "dtype") and t.dtype.kind == "c"
    if not hasattr(t, "__float__") or getattr(t, "shape", ()) != () or is_complex:
        raise TypeError(f"{name}: t must be one real number, not {t!r}")
    if not math.isfinite(exponent := float(t)):
        raise ValueError(f"{name}: t must be finite, not {t!r}")
    return exponent
