"""What follows from the singular values: rank, conditioning, the pseudo-inverse, subspaces and polar form."""

from __future__ import annotations

import math
from typing import Any, Literal, overload

import numr.ops as ops
from numr.contract import float64, int64, real_dtype
from numr.contract.formats import FLOAT_FORMATS
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError
from numr.core.tracing import Traced
from numr.linalg.gradients import adjoint
from numr.linalg.norms import matrix_norm
from numr.linalg.operands import as_floating, check_matrix, check_square
from numr.linalg.singular import SVD, Decomposition, svd
from numr.linalg.singular_functions import polar_factor, pseudo_inverse
from numr.linalg.systems import completed, inv
from numr.ops.functional import held
from numr.ops.meeting import as_pair

__all__ = ["cond", "matrix_rank", "null_space", "orth", "pinv", "polar"]

#: Rows that are made Hermitian at once.
_BAND = 128


def epsilon(a: Array) -> float:
    return 2.0 ** -FLOAT_FORMATS[real_dtype(a.dtype)].fraction_bits


def default_tolerance(a: Array) -> float:
    """Return the share of the greatest singular value that rounding alone could account for."""
    return max(a.shape[-2:]) * epsilon(a)


def _inverting_tolerance(a: Array) -> float:
    """Return NumPy's tolerance for `pinv`, or more where rounding errors can exceed that and be inverted."""
    if real_dtype(a.dtype) is not float64:
        return default_tolerance(a)
    return max(1e-15, min(default_tolerance(a), 4 * math.sqrt(max(a.shape[-2:])) * epsilon(a)))


def _decompose(
    name: str, a: Array, mode: Literal["values", "reduced", "full"], hermitian: bool = False
) -> Any:
    if not hermitian:
        return apply(SVD, Decomposition(name, mode), a)
    check_square(name, a._spec)
    return svd(a, hermitian=True) if mode != "values" else svd(a, compute_uv=False, hermitian=True)


def _are_kept(name: str, a: Array, values: Array, rtol: Any, atol: Any = None) -> Array:
    """Return which singular values exceed `atol + rtol * greatest`. A tolerance may differ by matrix."""

    def beside_values(tolerance: Any) -> Any:
        if not isinstance(tolerance, int | float):
            return as_pair(tolerance, values)[0][..., None]
        if math.isnan(tolerance):
            raise ValueError(f"{name}: a tolerance must be a number, not {tolerance}")
        return tolerance

    cutoff = values[..., :1] * (default_tolerance(a) if rtol is None else beside_values(rtol))
    return values > (cutoff if atol is None else cutoff + beside_values(atol))


@overload
def pinv(
    a: ArrayLike, rcond: Any = ..., hermitian: bool = ..., *, return_rank: Literal[False] = ..., **_: Any
) -> Array: ...
@overload
def pinv(
    a: ArrayLike, rcond: Any = ..., hermitian: bool = ..., *, return_rank: Literal[True], **_: Any
) -> tuple[Array, Array]: ...
def pinv(  # type: ignore[misc]
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
    atol: ArrayLike | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Array | tuple[Array, Array]:
    """Return the Moore-Penrose pseudo-inverse, and with `return_rank` the rank too.

    Singular values up to `atol + rtol * greatest` count as zero; `rcond` is another name for `rtol`. With
    no tolerance it is NumPy's 1e-15, raised so that rounding errors are not inverted: for a longer side `k`,
    to `eps * min(k, 4 * sqrt(k))`. In single precision, or beside `atol`, it is SciPy's `eps * k`.

    >>> pinv([[2.0, 0.0], [0.0, 0.0], [0.0, 0.0]]).tolist()
    [[0.5, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: rcond and rtol mean the same; give only one")
    a = as_floating(a)
    u, values, vh = _decompose("pinv", held(a), "reduced", hermitian)
    rtol = rtol if rcond is None else rcond
    if rtol is None and atol is None:
        rtol = _inverting_tolerance(a)
    is_kept = _are_kept("pinv", a, values, rtol, atol)
    if isinstance(a, Traced):
        inverse = pseudo_inverse(completed(a, "hermitian", True) if hermitian else a, u, values, vh, is_kept)
    else:
        inverse = _inverted(u, ops.where(is_kept, values, math.inf), vh)
    return (inverse, ops.sum(is_kept, axis=-1)) if return_rank else inverse


def _inverted(u: Array, divisors: Array, vh: Array) -> Array:
    if u.size < vh.size:  # only the smaller factor is copied
        inverse = vh.mT @ (u.mT / divisors[..., None])
    else:
        inverse = (vh.mT / divisors[..., None, :]) @ u.mT
    if inverse.dtype.kind == "c":
        ops.conj(inverse, out=inverse)
    return inverse


def matrix_rank(
    A: ArrayLike, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
    """Return how many singular values exceed `tol`, or `rtol` (`eps * max(m, n)`) times the greatest.

    >>> int(matrix_rank([[1, 2], [2, 4]]))
    1
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: tol is absolute and rtol is relative; give only one")
    a = as_floating(A)
    if a.ndim < 2:
        return ops.sum(ops.any(a != 0), dtype=int64)
    values = _decompose("matrix_rank", held(a), "values", hermitian)
    return ops.sum(_are_kept("matrix_rank", a, values, rtol if tol is None else 0, tol), axis=-1)


def cond(x: ArrayLike, p: Any = None) -> Array:
    """Return the condition number in the norm `p` of `matrix_norm`, or the 2-norm; infinity if singular.

    Only the 2-norm and its opposite, -2, take a matrix that is not square.

    >>> float(cond([[4.0, 0.0], [0.0, 0.5]])), float(cond([[1, 2], [2, 4]], 1))
    (8.0, inf)
    """
    a = as_floating(x)
    check_matrix("cond", a._spec)
    if getattr(p, "ndim", 0) or p not in (None, 2, -2, 1, -1, math.inf, -math.inf, "fro", "nuc"):
        raise ValueError(f"cond: p must be 'fro', 'nuc', ±1, ±2 or ±inf, not {p!r}")
    if 0 in a.shape[-2:]:
        raise LinAlgError(f"cond: an empty matrix has no condition number, and the shape is {a.shape}")
    if p in (None, 2, -2):
        values = _decompose("cond", a, "values")
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        return ops.where(ops.isnan(ratio), math.inf, ratio)[()]
    check_square("cond", a._spec)
    # The inverse of a tiny matrix could overflow. A power of two keeps a singular one exactly so.
    largest = ops.max(ops.abs(held(a)), axis=(-2, -1))
    a = a / ops.ldexp(ops.ones_like(largest), ops.frexp(largest)[1] - 1)[..., None, None]
    inverse = inv(a, errors="nan")
    is_lost = ~ops.all(ops.isfinite(inverse), axis=(-2, -1))
    is_spoilt = is_lost | ~ops.isfinite(largest)
    product = matrix_norm(a, ord=p) * matrix_norm(inverse, ord=p)
    return ops.where(is_spoilt, largest + math.inf, product)[()]


def _common_rank(name: str, a: Array, values: Array, rcond: Any) -> int:
    ranks = set(ops.sum(_are_kept(name, a, values, rcond), axis=-1).ravel().tolist())
    if len(ranks) > 1:
        raise ValueError(
            f"{name}: the matrices of the stack have ranks {sorted(ranks)}, so their bases differ in "
            "shape; pass one matrix at a time"
        )
    return int(ranks.pop()) if ranks else values.shape[-1]


def null_space(
    A: ArrayLike,
    rcond: float | None = None,
    *,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Array:
    """Return orthonormal columns that span the solutions of `A @ x == 0`. `rcond` is `matrix_rank`'s `rtol`.

    >>> abs(null_space([[1.0, 0.0]])).tolist()
    [[0.0], [1.0]]
    """
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f"null_space: lapack_driver must be 'gesdd' or 'gesvd', not {lapack_driver!r}")
    a = as_floating(A)
    check_matrix("null_space", a._spec)
    _, values, vh = _decompose("null_space", a, "full" if a.shape[-2] < a.shape[-1] else "reduced")
    return vh[..., _common_rank("null_space", a, values, rcond) :, :].mT.conj()


def orth(A: ArrayLike, rcond: float | None = None) -> Array:
    """Return orthonormal columns that span those of `A`. `rcond` is `matrix_rank`'s `rtol`.

    >>> abs(orth([[2.0, 3.0], [0.0, 0.0]])).tolist()
    [[1.0], [0.0]]
    """
    a = as_floating(A)
    u, values, _ = _decompose("orth", a, "reduced")
    return u[..., : _common_rank("orth", a, values, rcond)]


def polar(a: ArrayLike, side: Literal["right", "left"] = "right") -> tuple[Array, Array]:
    """Return `u`, with orthonormal columns or rows, and the positive semidefinite `p` with `u @ p == a`.

    With `side="left"`, `p @ u == a`.

    >>> [part.tolist() for part in polar([[-3.0]])]
    [[[-1.0]], [[3.0]]]
    """
    if side not in ("right", "left"):
        raise ValueError(f"polar: side must be 'right' or 'left', not {side!r}")
    a = as_floating(a)
    u, values, vh = _decompose("polar", held(a), "reduced")
    if isinstance(a, Traced):
        unitary = polar_factor(a, u, values, vh)
        p = adjoint(unitary) @ a if side == "right" else a @ adjoint(unitary)
        return unitary, (p + adjoint(p)) / 2
    basis = vh.mT if side == "right" else u
    scaled = basis * (values[..., None, :] / 2)
    if scaled.dtype.kind == "c":
        ops.conj(scaled, out=scaled)
    half = scaled @ basis.mT if side == "right" else basis @ scaled.mT
    del scaled
    return u @ vh, _add_adjoint(half)


def _add_adjoint(a: Array) -> Array:
    """Return `a + aᴴ`. A large `a` is overwritten, a band at a time."""
    if a.shape[-1] <= _BAND:
        return a + a.mT.conj()
    for start in range(0, a.shape[-1], _BAND):
        across, down = a[..., start : start + _BAND, start:], a[..., start:, start : start + _BAND].mT
        total = across + down.conj()
        down[...] = total.conj()
        across[...] = total
    return a
