"""Any function of a matrix, by the Schur-Parlett method with blocks, after Davies and Higham.

Close eigenvalues share a block, on which a Taylor series takes the place of differences. What is too close
depends on the function and the matrix, so the clusters widen until a measured error is small.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product
from typing import Any, Literal, overload

import numpy as np

import numr.ops as ops
from numr.contract import complex128, float64, int64, real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import BUILT_ON_SCHUR
from numr.core.errors import LinAlgError, warn
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.hermitian import EIGH
from numr.linalg.matrix_functions import structure_of
from numr.linalg.operands import as_floating, check_square, override
from numr.linalg.ranks import epsilon
from numr.linalg.schur_forms import reorder_schur, schur_eigenvalues, schur_form
from numr.linalg.spectra import Eigenproblem
from numr.linalg.substitution import adjoint
from numr.linalg.taylor import by_taylor_series
from numr.ops.host import HOST_OPERATIONS, hand_over
from numr.scalar.matrix_functions import HERMITIAN, REAL_VALUED

__all__ = ["funm"]

HOST_OPERATIONS.append("funm")

#: Relative errors, in epsilons times the order: one that ends the search, and one that deserves a warning.
_GOOD, _POOR = 8, 1000
#: A result with this relative error is refused.
_USELESS = 1e-3
#: Each try joins the clusters that are within so many times the least gap between any two.
_WIDENING, _MOST_TRIES = 8, 40


def _cluster_rule(width: float, t: Spec) -> Specs:
    return t.replace(t.shape[:1], int64), t.replace((), float64)


def _parlett_rule(_: None, t: Spec, *others: Spec) -> Specs:
    return t, t.replace((), float64)


_LARGEST = Op(
    "largest_part", lambda _, a: a.replace((), float64), override("largest_part"), derivative=BUILT_ON_SCHUR
)
_CLUSTER = Op(
    "cluster", _cluster_rule, override("cluster", lambda width: (width,)), derivative=BUILT_ON_SCHUR
)
_PARLETT = Op("parlett", _parlett_rule, override("parlett"), derivative=BUILT_ON_SCHUR)


def _largest(a: Array) -> float:
    """Return the size of a vector or a matrix, or NaN if it is not finite."""
    return float(apply(_LARGEST, None, a))


def _relative(doubt: float, size: float) -> float:
    return 0.0 if doubt == 0 else doubt / size if 0 < size < math.inf else math.inf


@dataclass(frozen=True)
class _Task:
    """The function of one matrix, which is worked out in complex128 whatever its own dtype."""

    func: Callable[[Array], Any]
    matrix: str
    #: The matrix's epsilon times its order.
    rounding: float

    def call(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            values = ops.asarray(self.func(points.copy()))
        if values.shape not in (points.shape, ()):
            raise ValueError(
                f"funm: func must act on each element, but gave {values.shape} for {points.shape}"
            )
        values = values.astype(complex128, copy=False)
        return values if values.ndim else ops.broadcast_to(values, points.shape)

    def at_eigenvalues(self, points: Array) -> Array:
        try:
            values = self.call(points)
        except TypeError as error:
            if ops.any(points.imag != 0):
                raise TypeError(
                    f"funm: {self.matrix} has complex eigenvalues, so func must take an array of complex "
                    f"numbers, but it says: {error}"
                ) from error
            values = self.call(points.real)
        if math.isnan(_largest(values)):
            point = complex(points[~ops.isfinite(values)][0])
            raise LinAlgError(f"funm: func is not finite at {point:.6g}, an eigenvalue of {self.matrix}.")
        return values

    def of_triangle(self, t: Array, values: Array) -> tuple[Array, float]:
        """Return the best f(T) of ever wider clusters, and its relative error."""
        widths, best, least = [0.0], t, math.inf
        for _ in range(_MOST_TRIES):
            f, doubt, gap = self._with_clusters(t, values, widths)
            error = _relative(doubt, _largest(f))
            is_stuck = least <= min(error, _POOR * self.rounding)
            if error < least:
                best, least = f, error
            if least <= _GOOD * self.rounding or is_stuck or gap == math.inf:
                break
            widths.append(max(_WIDENING * gap, 2.0**-48 * _largest(t.diagonal())))
        return best, least

    def _with_clusters(self, t: Array, values: Array, widths: list[float]) -> tuple[Array, float, float]:
        """Return f(T) for the last width, the error of an element, and the least gap between clusters."""
        labels, gap = apply(_CLUSTER, widths[-1], t)
        numbers, doubts, z = labels.tolist(), ops.zeros(len(t)), None
        if numbers != sorted(numbers):
            t, z = reorder_schur("funm", t, ops.eye(len(t), dtype=complex128), labels)
            order = ops.asarray(sorted(range(len(t)), key=numbers.__getitem__))
            labels, values = labels[order], values[order]
        blocks, stop = values if len(set(numbers)) == len(t) else ops.diag(values), 0
        for _, members in groupby(sorted(numbers)):
            own = slice(stop, stop := stop + len(list(members)))
            if own.stop - own.start > 1:
                blocks[own, own], doubts[own] = self._on_cluster(t[own, own], values[own], widths, t)
        f, doubt = apply(_PARLETT, None, t, blocks, labels, doubts)
        return f if z is None else z @ f @ adjoint(z), float(doubt), float(gap)

    def _on_cluster(self, t: Array, values: Array, widths: list[float], whole: Array) -> tuple[Array, float]:
        coupling = _largest(ops.triu(t, 1))
        if coupling <= self.rounding * _largest(t.diagonal()):
            return ops.diag(values), 0.0
        f, doubt = by_taylor_series(t, values, self.call)
        rounding = self.rounding * _largest(values)
        if doubt > _GOOD * rounding and len(widths) > 1:  # a singularity may lie within the cluster
            other, other_doubt, _ = self._with_clusters(t, values, widths[:-1])
            if other_doubt < doubt:
                f, doubt = other, other_doubt
        if doubt > _POOR * rounding and coupling <= self.rounding * _largest(whole):
            return ops.diag(values), 0.0  # it is normal but for rounding
        return f, doubt

    def real_part(self, f: Array, points: Array, values: Array) -> tuple[Array, float]:
        """Return that of f(A) for a real A, and the relative size of the rest, which must be mere error."""
        lost = _relative(_largest(f.imag), _largest(f))
        if lost > _POOR * self.rounding:
            # Adding zero keeps a real eigenvalue above a cut.
            mirrored = self.at_eigenvalues(points.conj() + 0j).conj()
            if lost > _USELESS or _largest(mirrored - values) > _POOR * self.rounding * _largest(values):
                raise LinAlgError(f"funm: func of {self.matrix} is not real. Pass it as complex.")
        return f.real, lost


def _evaluate(task: _Task, a: Array) -> tuple[Array, float]:
    structure = structure_of("funm", a)
    if structure == HERMITIAN:
        points, z = (x.astype(complex128, copy=False) for x in apply(EIGH, Eigenproblem("funm", True), a))
        values = task.at_eigenvalues(points)
        if a.dtype.kind == "f" and _largest(values.imag) > 0:
            # Rounding may have taken a zero eigenvalue over a branch point, as for a covariance's root.
            is_zero = abs(points) <= _GOOD * task.rounding * _largest(points)
            points = ops.where(is_zero & (values.imag != 0), 0, points)
            values = task.at_eigenvalues(points)
        f, error = (z * values) @ adjoint(z), 0.0
    else:
        form = schur_form("funm", a.real if structure == REAL_VALUED else a, as_complex=True)
        t, z = (x.astype(complex128, copy=False) for x in form)
        points = schur_eigenvalues(t) + 0j
        values = task.at_eigenvalues(points)
        f, error = task.of_triangle(t, values)
        if not error < _USELESS:
            raise LinAlgError(
                f"funm: {task.matrix} has close eigenvalues and is far from normal, so func must take "
                "complex numbers and be analytic in a circle round them. It is not, or it overflows."
            )
        f = z @ f @ adjoint(z)
    if a.dtype.kind == "c":
        return f, error
    f, lost = task.real_part(f, points, values)
    return f, max(error, lost)


def _of_matrix(func: Callable[[Array], Any], warns: bool, matrix: str, a: Array) -> tuple[Array, float]:
    if a.size == 0:
        return a.copy(), epsilon(a)
    if math.isnan(_largest(a)):
        raise LinAlgError(f"funm: {matrix} holds NaN or infinity. Replace those elements.")
    task = _Task(func, matrix, len(a) * epsilon(a))
    f, error = _evaluate(task, a)
    f = f.astype(a.dtype)
    if math.isnan(_largest(f)):
        raise LinAlgError(f"funm: func of {matrix} overflows {a.dtype}. Scale func.")
    if warns and error > _POOR * task.rounding:
        warn(f"funm: func of {matrix} may have a relative error of {error:.1e}", RuntimeWarning)
    return f, max(error, epsilon(a))


def _of_stack(func: Callable[[Array], Any], disp: bool, a: Array) -> Array | tuple[Array, Array]:
    batch = a.shape[:-2]
    if not batch:
        result, error = _of_matrix(func, disp, "the matrix", a)
        return result if disp else (result, ops.asarray(error, real_dtype(a.dtype))[()])
    result, errors = ops.empty(a.shape, a.dtype), ops.empty(batch, real_dtype(a.dtype))
    for index in product(*map(range, batch)):
        matrix = f"matrix {list(index)} of the batch"
        result[index], errors[index] = _of_matrix(func, disp, matrix, a[index])
    return result if disp else (result, errors)


@overload
def funm(A: ArrayLike, func: Callable[[Any], Any], disp: Literal[True] = ...) -> Array: ...
@overload
def funm(A: ArrayLike, func: Callable[[Any], Any], disp: Literal[False]) -> tuple[Array, Array]: ...
def funm(A: ArrayLike, func: Callable[[Any], Any], disp: bool = True) -> Array | tuple[Array, Array]:
    """Return the function of a matrix that extends `func`, which acts on each element of a complex array.

    Unlike SciPy's, it is safe for close or repeated eigenvalues: `func` is then called on circles round them,
    and it is an error if it is not analytic there. A real matrix gives a real result, or an error that says
    to pass it as complex. A poor result gives a RuntimeWarning; with `disp=False`, an estimate of the
    relative error is a second result instead.

    >>> funm([[3.0, 1.0], [0.0, 3.0]], lambda z: z**2).round(12)
    Array([[9., 6.],
           [0., 9.]])
    """
    a = as_floating(A)
    check_square("funm", a._spec)
    if not callable(func):
        raise TypeError(f"funm: func must be a function, not {func!r}")
    compute = partial(_of_stack, func, bool(disp))
    return compute(a) if a.device == "cpu" else hand_over("funm", compute, a)
