"""Pencils: the QZ decomposition and the generalised eigenproblem. They run on the CPU whatever the device."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import spectrum_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import BUILT_ON_SCHUR
from numr.core.errors import LinAlgError
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.cpu.dense.qz.frames import frame_middle, frame_shape
from numr.linalg.operands import as_floating_pair, check_square, is_lenient, locate_failure, public_result
from numr.ops.host import host_op

__all__ = ["QZResult", "qz"]

#: From this order, AA and BB are views of the padded memory that they were made in, which saves two copies.
FRAMED_ORDER = 256
_CAUSES = (
    "{which}a holds NaN or infinity. Replace those elements",
    "{which}b holds NaN or infinity. Replace those elements",
    "{which}the QZ iteration did not converge. Perturb the matrices",
)


@public_result
class QZResult(NamedTuple):
    AA: Array
    BB: Array
    Q: Array
    Z: Array


class _Problem(NamedTuple):
    """`name` is the public function, for its errors. The last three are for eigenproblems."""

    name: str
    lenient: bool
    left: bool = False
    right: bool = False
    homogeneous: bool = False


def _batch_shape(name: str, a: Spec, b: Spec) -> Shape:
    check_square(name, a)
    check_square(name, b)
    if a.shape[-1] != b.shape[-1]:
        raise LinAlgError(
            f"{name}: the matrices must have one order, but the shapes are {a.shape} and {b.shape}"
        )
    return broadcast_together(name, (a.shape[:-2], b.shape[:-2]), shown=(a.shape, b.shape))


def _qz_rule(problem: _Problem, a: Spec, b: Spec) -> Specs:
    batch, order = _batch_shape(problem.name, a, b), a.shape[-1]
    square = order, order
    forms = (frame_shape(order, a.dtype), (0, 0)) if order >= FRAMED_ORDER else (square, square)
    return tuple(a.replace((*batch, *shape)) for shape in (*forms, square, square))


def _eig_rule(problem: _Problem, a: Spec, b: Spec) -> Specs:
    batch, order, dtype = _batch_shape(problem.name, a, b), a.shape[-1], spectrum_dtype(a.dtype)
    values = (2, order) if problem.homogeneous else (order,)
    shapes = values, (order, order * problem.left), (order, order * problem.right)
    return tuple(a.replace((*batch, *shape), dtype) for shape in shapes)


def _failed(status: int, problem: _Problem, inputs: Specs) -> None:
    _, index, cause = locate_failure(status, _batch_shape(problem.name, *inputs), len(_CAUSES))
    message = _CAUSES[cause].format(which=f"in pencil {list(index)} of the batch, " if index else "")
    raise LinAlgError(f'{problem.name}: {message}, or pass errors="nan" to keep the other results.')


_QZ = host_op("qz", _qz_rule, "qz", _failed, BUILT_ON_SCHUR)
_EIG = host_op("pencil_eig", _eig_rule, "pencil_eig", _failed, BUILT_ON_SCHUR)


def qz(
    A: ArrayLike,
    B: ArrayLike,
    output: str = "real",
    lwork: int | None = None,
    sort: None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    errors: str = "raise",
) -> QZResult:
    """Return the generalised Schur form `AA, BB, Q, Z`, with `A == Q @ AA @ Zᴴ` and `B == Q @ BB @ Zᴴ`.

    `Q` and `Z` are unitary, `AA` and `BB` are upper triangular, and `BB`'s diagonal is real and not negative.
    Real matrices give real results, unless `output="complex"`: then each conjugate pair of eigenvalues is a
    block of order 2 in `AA`, where `BB` is diagonal. NaN or infinity is always an error, unless
    `errors="nan"`, which makes the results of that pencil NaN. As in SciPy, `sort` must be None.

    >>> AA, BB, Q, Z = qz([[0.0, 2.0], [8.0, 0.0]], [[2.0, 0.0], [0.0, 2.0]])
    >>> abs(AA.diagonal() / BB.diagonal())
    Array([2., 2.])
    """
    if output not in ("real", "complex", "r", "c"):
        raise ValueError(f"qz: output must be 'real' or 'complex', not {output!r}")
    if sort is not None:
        raise ValueError(f"qz: the eigenvalues cannot be reordered, so sort must be None, not {sort!r}")
    a, b = as_floating_pair(A, B)
    if output[0] == "c":
        a, b = (x.astype(spectrum_dtype(x.dtype), copy=False) for x in (a, b))
    s, t, q, z = apply(_QZ, _Problem("qz", is_lenient("qz", errors)), a, b)
    if (order := a.shape[-1]) >= FRAMED_ORDER:
        middle = frame_middle(s.shape[-2])
        s, t = s[..., :order, middle : middle + order], s[..., :order, :order]
    return QZResult(s, t, q, z)


def pencil_eig(
    name: str, a: Array, b: Array, left: bool, right: bool, homogeneous: bool, lenient: bool
) -> list[Array]:
    """Return the eigenvalues of `a v = w b v`, and the left and right vectors that are asked for.

    If `homogeneous`, the values are two rows, α and β. Otherwise they are α / β: infinity where β is zero,
    and NaN where both are.
    """
    problem = _Problem(name, lenient, bool(left), bool(right), bool(homogeneous))
    values, lefts, rights = apply(_EIG, problem, a, b)
    return [values, *[lefts] * problem.left, *[rights] * problem.right]
