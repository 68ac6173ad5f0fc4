"""The eigenproblem of a general matrix. It runs on the CPU whatever the device."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numr.ops as ops
from numr.contract import complex_dtype, float64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import BUILT_ON_SCHUR
from numr.core.spec import Spec
from numr.linalg.eigenpairs import refine_eigenpairs
from numr.linalg.operands import as_floating, as_floating_pair, check_square, is_lenient, public_result
from numr.linalg.pencils import pencil_eig
from numr.linalg.spectra import Eigenproblem, raise_unsolved
from numr.ops.host import hand_over, host_op
from numr.scalar.eigenpairs import GREATEST_UNCHECKED

__all__ = ["EigResult", "eig", "eigvals"]


@public_result
class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _eig_rule(options: tuple[Eigenproblem, bool, bool], a: Spec) -> Spec | Specs:
    """The eigenvectors are rows."""
    problem, left, right = options
    check_square(problem.name, a)
    values, vectors = (a.replace(shape, complex_dtype(a.dtype)) for shape in (a.shape[:-1], a.shape))
    return (values, *[vectors] * (left + right)) if left or right else values


def _failed(status: int, options: tuple[Eigenproblem, bool, bool], inputs: Specs) -> None:
    raise_unsolved(status, options[0], inputs[0].shape[:-2])


_EIG = host_op("eig", _eig_rule, "eig", _failed, BUILT_ON_SCHUR)


def eig(
    a: ArrayLike,
    b: ArrayLike | None = None,
    left: bool = False,
    right: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
    *,
    errors: str = "raise",
) -> Any:
    """Return the eigenvalues `w`, in no order, and the right eigenvectors `v`, with `a @ v == v * w`.

    Both are always complex. Each vector has length 1, and its largest element is real. The left eigenvectors
    come before the right ones if `left`, and with neither the result is `w` alone. `homogeneous_eigvals`
    gives each eigenvalue as a numerator above a denominator. NaN or infinity is always an error, unless
    `errors="nan"`, which makes the results of that matrix NaN. SciPy's other keywords change nothing.

    With `b` the equation is `a @ v == b @ v * w`, and the vectors have any phase. An eigenvalue is infinite
    where its denominator is zero, and NaN where its numerator is too.

    >>> w, v = eig([[0.0, -1.0], [1.0, 0.0]])
    >>> w, abs(v[:, 0])
    (Array([0.+1.j, 0.-1.j]), Array([0.70710678, 0.70710678]))
    """
    return _solve("eig", a, b, bool(left), bool(right), homogeneous_eigvals, errors)


def eigvals(
    a: ArrayLike,
    b: ArrayLike | None = None,
    overwrite_a: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
    *,
    errors: str = "raise",
) -> Array:
    """Return the eigenvalues alone, which are always complex. The arguments are those of `eig`.

    >>> eigvals([[2.0, 1.0], [1.0, 2.0]])
    Array([3.+0.j, 1.+0.j])
    """
    return _solve("eigvals", a, b, False, False, homogeneous_eigvals, errors)


def _solve(
    name: str, a: ArrayLike, b: ArrayLike | None, left: bool, right: bool, homogeneous: bool, errors: str
) -> Any:
    problem = Eigenproblem(name, left or right, is_lenient(name, errors))
    matrices = [as_floating(a)] if b is None else as_floating_pair(a, b)
    values, *vectors = _eigenpairs(problem, left, right, homogeneous, *matrices)
    if homogeneous and b is None:
        values = ops.stack([values, ops.ones_like(values)], axis=-2)
    if left and right:
        return values, *vectors
    return EigResult(values, *vectors) if vectors else values


def _eigenpairs(problem: Eigenproblem, left: bool, right: bool, homogeneous: bool, *matrices: Array) -> Any:
    a, is_pencil = matrices[0], len(matrices) == 2
    is_checked = problem.with_vectors and a.ndim >= 2 and a.shape[-1] > GREATEST_UNCHECKED
    if is_checked and a.device != "cpu" and a.device == matrices[-1].device:
        on_cpu = partial(_eigenpairs, problem, left, right, homogeneous)
        return hand_over("pencil_eig" if is_pencil else "eig", on_cpu, *matrices)
    if is_pencil:
        values, *vectors = pencil_eig(problem.name, a, matrices[1], left, right, homogeneous, problem.lenient)
    elif problem.with_vectors:
        values, *rows = apply(_EIG, (problem, left, right), a)
        vectors = [x.mT for x in rows]
    else:
        return (apply(_EIG, (problem, left, right), a),)
    if not is_checked:
        return values, *vectors
    # The right vectors come first, so that asking for the left ones too does not change them.
    sides = {False: vectors[-1], True: vectors[0]} if left and right else {left: vectors[0]}
    unmended, wider = refine_eigenpairs(list(matrices), values, sides), ops.promote_types(a.dtype, float64)
    # Newton's steps cannot part a large cluster that is a few hundred epsilons wide, but more digits can.
    for index in sorted(unmended) if wider != a.dtype else ():
        widened = (ops.broadcast_to(x, vectors[0].shape)[index].astype(wider) for x in matrices)
        again = _eigenpairs(problem, left, right, homogeneous, *widened)
        for whole, part in zip((values, *vectors), again, strict=True):
            whole[index] = part
    return values, *vectors
