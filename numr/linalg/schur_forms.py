"""The Hessenberg and Schur forms. They are found on the CPU whatever the device."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, overload

import numpy as np

import numr.ops as ops
from numr.contract import complex_dtype, int64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import BUILT_ON_SCHUR, Call, Gradient, derivative, reads_result, through
from numr.core.errors import LinAlgError, raise_if_late
from numr.core.spec import Spec
from numr.linalg.operands import as_floating, as_floating_pair, check_square, locate_failure
from numr.linalg.reflectors import hessenberg_gradient
from numr.linalg.spectra import Eigenproblem
from numr.ops.host import host_op

__all__ = ["hessenberg", "rsf2csf", "schur"]

Sort: TypeAlias = str | Callable[..., Any]

_REGIONS: dict[str, Callable[[Array], Array]] = {
    "lhp": lambda values: values.real < 0,
    "rhp": lambda values: values.real >= 0,
    "iuc": lambda values: abs(values) <= 1,
    "ouc": lambda values: abs(values) > 1,
}


def _form_rule(problem: Eigenproblem, a: Spec) -> Specs:
    check_square(problem.name, a)
    return a, a if problem.with_vectors else a.replace((*a.shape[:-1], 0))


def _form_failed(status: int, problem: Eigenproblem, inputs: Specs) -> None:
    matrix, _, diverged = locate_failure(status, inputs[0].shape[:-2], 2)
    if diverged:
        raise LinAlgError(f"{problem.name}: the Schur form of {matrix} did not converge. Perturb it.")
    raise LinAlgError(f"{problem.name}: {matrix} holds NaN or infinity. Replace those elements.")


def _check_pair(name: str, t: Spec, z: Spec) -> None:
    check_square(name, t)
    if z.ndim != t.ndim or z.shape[:-2] != t.shape[:-2] or z.shape[-1] != t.shape[-1] or z.dtype != t.dtype:
        raise ValueError(
            f"{name}: Z must have a column for each of T, but the shapes are {z.shape} and {t.shape}"
        )


def _transposed(z: Spec) -> Spec:
    return z.replace((*z.shape[:-2], z.shape[-1], z.shape[-2]))


def _reorder_rule(name: str, t: Spec, z: Spec, keys: Spec) -> Specs:
    _check_pair(name, t, z)
    if keys.shape != t.shape[:-1]:
        raise ValueError(
            f"{name}: needs a key for each eigenvalue, but the shapes are {keys.shape} and {t.shape}"
        )
    return t, _transposed(z)


def _reorder_failed(status: int, name: str, inputs: Specs) -> None:
    matrix = locate_failure(status, inputs[0].shape[:-2], 2)[0]
    raise LinAlgError(
        f"{name}: two eigenvalues of {matrix} are too close to be reordered in the real Schur form. "
        "Choose both or neither, or use the complex form."
    )


def _complex_rule(name: str, t: Spec, z: Spec) -> Specs:
    _check_pair(name, t, z)
    dtype = complex_dtype(t.dtype)
    return t.replace(t.shape, dtype), z.replace(_transposed(z).shape, dtype)


def _complex_failed(status: int, name: str, inputs: Specs) -> None:
    matrix, _, is_misshapen = locate_failure(status, inputs[0].shape[:-2], 2)
    if is_misshapen:
        raise LinAlgError(f"{name}: {matrix} is no Schur form: T must be triangular but for 2 x 2 blocks.")
    raise LinAlgError(f"{name}: T or Z of {matrix} holds NaN or infinity. Replace those elements.")


def _eigenvalues_rule(_: None, t: Spec) -> Spec:
    check_square("schur", t)
    return t.replace(t.shape[:-1], complex_dtype(t.dtype))


@derivative(reads_result)
def _hessenberg_derivative(g: tuple[Array | None, Array | None], call: Call) -> list[Gradient]:
    h, q = call.result
    return [hessenberg_gradient(h, q.mT, g[0], None if g[1] is None else g[1].mT)]


def _keeping_q(problem: Eigenproblem, a: Array) -> tuple[Array, Array]:
    h, q = apply(_WITH_Q, problem._replace(with_vectors=True), a)
    return h, q if problem.with_vectors else q[..., :0]


_HESSENBERG = host_op("hessenberg", _form_rule, "hessenberg", _form_failed, through(_keeping_q))
_WITH_Q = dataclasses.replace(_HESSENBERG, derivative=_hessenberg_derivative)
_SCHUR = host_op("schur", _form_rule, "schur", _form_failed, BUILT_ON_SCHUR)
_EIGENVALUES = host_op("schur_eigenvalues", _eigenvalues_rule, "schur_eigenvalues", derivative=BUILT_ON_SCHUR)
_REORDER = host_op("reorder_schur", _reorder_rule, "reorder_schur", _reorder_failed, BUILT_ON_SCHUR)
_COMPLEX = host_op("rsf2csf", _complex_rule, "rsf2csf", _complex_failed, BUILT_ON_SCHUR)


def schur_form(name: str, a: Array, as_complex: bool = False) -> tuple[Array, Array]:
    """Return T and Z of a floating array, for the public function `name`."""
    t, z = apply(_SCHUR, Eigenproblem(name, True), a)
    if as_complex and a.dtype.kind != "c":
        t, z = apply(_COMPLEX, name, t, z.mT)
    return t, z.mT


def schur_eigenvalues(t: Array) -> Array:
    """Return the complex eigenvalues of a form that `schur` gave, in the order of its diagonal."""
    return apply(_EIGENVALUES, None, t)


def reorder_schur(name: str, t: Array, z: Array, keys: Array) -> tuple[Array, Array]:
    """Return T and Z with the eigenvalues sorted stably by integer `keys`, or with the true ones first.

    A real 2 x 2 block moves whole, by the earlier of its two keys. Z may have any number of rows.
    """
    t, z = apply(_REORDER, name, t, z, (~keys if keys.dtype.kind == "b" else keys).astype(int64, copy=False))
    return t, z.mT


@overload
def hessenberg(a: ArrayLike, calc_q: Literal[False] = ..., *_: Any, **__: Any) -> Array: ...
@overload
def hessenberg(a: ArrayLike, calc_q: Literal[True], *_: Any, **__: Any) -> tuple[Array, Array]: ...
def hessenberg(
    a: ArrayLike, calc_q: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Array | tuple[Array, Array]:
    """Return `H`, which is zero below its subdiagonal, and with `calc_q` the unitary `Q` of `a = Q H Qᴴ`.

    NaN or infinity is always an error. SciPy's other keywords change nothing.

    >>> hessenberg([[1.0, 2.0, 3.0], [0.0, 4.0, 5.0], [2.0, 6.0, 7.0]])
    Array([[ 1., -3., -2.],
           [-2.,  7.,  6.],
           [ 0.,  5.,  4.]])
    """
    h, q = apply(_HESSENBERG, Eigenproblem("hessenberg", bool(calc_q)), as_floating(a))
    return (h, q.mT) if calc_q else h


@overload
def schur(a: ArrayLike, output: str = ..., *, sort: None = ..., **_: Any) -> tuple[Array, Array]: ...
@overload
def schur(a: ArrayLike, output: str = ..., *, sort: Sort, **_: Any) -> tuple[Array, Array, Any]: ...
@overload
def schur(a: ArrayLike, output: str, lwork: int | None, *_: Any, **__: Any) -> tuple[Any, ...]: ...
def schur(  # type: ignore[misc]
    a: ArrayLike,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: Sort | None = None,
    check_finite: bool = True,
) -> tuple[Any, ...]:
    """Return the upper triangular `T` and the unitary `Z` of `a = Z T Zᴴ`.

    A real matrix has a real `T`, with a 2 x 2 block for each complex pair, unless `output="complex"`.
    `sort` brings some eigenvalues to the top, and their number `sdim` is then a third result. It is "lhp",
    "rhp", "iuc" or "ouc", or a test of one eigenvalue, which for a real form may take its two parts. NaN or
    infinity is always an error. SciPy's other keywords change nothing.

    >>> t, z, sdim = schur([[1.0, 2.0], [0.0, -3.0]], sort="lhp")
    >>> t.diagonal(), sdim
    (Array([-3.,  1.]), 1)
    """
    if not isinstance(output, str) or output not in ("real", "complex", "r", "c"):
        raise ValueError(f"schur: output must be 'real' or 'complex', not {output!r}")
    if not (sort is None or callable(sort) or (isinstance(sort, str) and sort in _REGIONS)):
        raise ValueError(f"schur: sort must be None, a function or one of {tuple(_REGIONS)}, not {sort!r}")
    t, z = schur_form("schur", as_floating(a), output[0] == "c")
    if sort is None:
        return t, z
    chosen = _choose(sort, schur_eigenvalues(t), t.dtype.kind != "c")
    count = ops.count_nonzero(chosen, axis=-1)
    return *reorder_schur("schur", t, z, chosen), int(count) if t.ndim == 2 else count


def _choose(sort: Sort, values: Array, is_real: bool) -> Array:
    """In a real form, a pair is chosen if either of its eigenvalues is."""
    if isinstance(sort, str):
        return _REGIONS[sort](values)
    numbers, takes_parts = values.reshape(-1).tolist(), is_real and _takes_two(sort)
    if takes_parts:
        chosen = [bool(sort(x.real, x.imag)) for x in numbers]
    else:
        # A real number stays one, and NumPy's complex numbers can be compared with it.
        chosen = [bool(sort(x.real if is_real and x.imag == 0 else np.complex128(x))) for x in numbers]
    for at, x in enumerate(numbers):
        if is_real and x.imag > 0:
            chosen[at] = chosen[at + 1] = chosen[at] or chosen[at + 1]
    return ops.asarray(chosen, dtype=bool, device=values.device).reshape(values.shape)


def _takes_two(function: Callable[..., Any]) -> bool:
    if isinstance(function, np.ufunc):
        return function.nin == 2
    try:
        inspect.signature(function).bind(0.0, 0.0)
    except (TypeError, ValueError):
        raise_if_late()
        return False
    return True


def rsf2csf(T: ArrayLike, Z: ArrayLike, check_finite: bool = True) -> tuple[Array, Array]:
    """Return the complex Schur form `T, Z` of the matrix that has this real one.

    >>> rsf2csf([[1.0, -2.0], [2.0, 1.0]], [[1.0, 0.0], [0.0, 1.0]])[0].diagonal()
    Array([1.+2.j, 1.-2.j])
    """
    t, z = as_floating_pair(T, Z)
    check_square("rsf2csf", z._spec)
    t, z = apply(_COMPLEX, "rsf2csf", t, z)
    return t, z.mT
