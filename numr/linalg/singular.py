"""The singular value decomposition."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal, NamedTuple, overload

import numr.ops as ops
from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative, reads_result, through
from numr.core.errors import LinAlgError
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.bases import singular_gradient
from numr.linalg.hermitian import EIGH
from numr.linalg.operands import as_floating, check_matrix, is_lenient, locate_failure, public_result
from numr.linalg.spectra import Eigenproblem
from numr.linalg.substitution import adjoint

__all__ = ["SVDResult", "svd", "svdvals"]


@public_result
class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class Decomposition(NamedTuple):
    """The options of `SVD`. `name` is the public function, for its errors."""

    name: str
    mode: Literal["values", "reduced", "full"]
    lenient: bool = False


def _svd_rule(options: Decomposition, a: Spec) -> Spec | Specs:
    check_matrix(options.name, a)
    *batch, rows, columns = a.shape
    count = min(rows, columns)
    values = a.replace((*batch, count), real_dtype(a.dtype))
    if options.mode == "values":
        return values
    left, right = (rows, columns) if options.mode == "full" else (count, count)
    return a.replace((*batch, rows, left)), values, a.replace((*batch, right, columns))


def _prepare_svd(backend: Backend, options: Decomposition, inputs: Specs, outputs: Specs) -> Launch:
    return backend.svd(options.lenient, inputs, outputs)


def _failed(status: int, options: Decomposition, inputs: Specs) -> None:
    matrix, _, diverged = locate_failure(status, inputs[0].shape[:-2], 2)
    remedy = ', or pass errors="nan" to keep the other results' if options.name in __all__ else ""
    if diverged:
        raise LinAlgError(f"{options.name}: the SVD of {matrix} did not converge. Perturb it{remedy}.")
    raise LinAlgError(f"{options.name}: {matrix} holds NaN or infinity. Replace those elements{remedy}.")


@derivative(reads_result)
def _svd_derivative(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    (u, values, vh), (g_u, g_values, g_vh) = call.result, g
    v, g_v = adjoint(vh), None if g_vh is None else adjoint(g_vh)
    if u.shape[-2] >= v.shape[-2]:
        return [singular_gradient(u, values, v, g_u, g_values, g_v)]
    return [adjoint(singular_gradient(v, values, u, g_v, g_values, g_u))]


def _keeping_vectors(options: Decomposition, a: Array) -> Any:
    if options.mode == "values":
        return apply(_WITH_VECTORS, options._replace(mode="reduced"), a)[1]
    return apply(_WITH_VECTORS, options, a)


SVD = Op("svd", _svd_rule, _prepare_svd, on_status=_failed, derivative=through(_keeping_vectors))
_WITH_VECTORS = dataclasses.replace(SVD, derivative=_svd_derivative)


def _of_hermitian(a: Array, with_vectors: bool, lenient: bool) -> SVDResult | Array:
    """The singular values are the eigenvalues' sizes, whose signs go into `Vh`."""
    problem = Eigenproblem("svd", with_vectors, lenient)
    if not with_vectors:
        return ops.sort(ops.abs(apply(EIGH, problem, a)), descending=True)
    values, u = apply(EIGH, problem, a)
    order = ops.argsort(-ops.abs(values))
    values, u = ops.take_along_axis(values, order, -1), ops.take_along_axis(u, order[..., None, :], -1)
    signs = ops.where(values < 0, -1, ops.ones_like(values))
    return SVDResult(u, ops.abs(values), adjoint(u * signs[..., None, :]))


@overload
def svd(
    a: ArrayLike, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ..., **_: Any
) -> SVDResult: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool, compute_uv: Literal[False], hermitian: bool = ..., **_: Any
) -> Array: ...
@overload
def svd(a: ArrayLike, full_matrices: bool = ..., *, compute_uv: Literal[False], **_: Any) -> Array: ...
def svd(  # type: ignore[misc]
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
    errors: str = "raise",
) -> SVDResult | Array:
    """Return `U`, the descending singular values `S` and `Vh`, with `(U * S) @ Vh == a` in reduced form.

    `U` and `Vh` are square if `full_matrices`, and `compute_uv=False` returns `S` alone. With `hermitian`
    only the lower triangle is read. NaN or infinity is always an error, unless `errors="nan"`, which makes
    the results of that matrix NaN. SciPy's other keywords change nothing.

    >>> svd([[0.0, 2.0], [3.0, 0.0]]).S
    Array([3., 2.])
    """
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f"svd: lapack_driver must be 'gesdd' or 'gesvd', not {lapack_driver!r}")
    a, lenient = as_floating(a), is_lenient("svd", errors)
    if hermitian:
        return _of_hermitian(a, bool(compute_uv), lenient)
    if not compute_uv:
        return apply(SVD, Decomposition("svd", "values", lenient), a)
    return SVDResult(*apply(SVD, Decomposition("svd", "full" if full_matrices else "reduced", lenient), a))


def svdvals(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True, *, errors: str = "raise"
) -> Array:
    """Return the singular values, largest first. The other arguments are those of `svd`.

    >>> svdvals([[3.0, 0.0], [4.0, 0.0]])
    Array([5., 0.])
    """
    return apply(SVD, Decomposition("svdvals", "values", is_lenient("svdvals", errors)), as_floating(a))
