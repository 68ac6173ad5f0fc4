"""Banded systems."""

from __future__ import annotations

import operator
from typing import NamedTuple, SupportsIndex

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import Call, Gradient, derivative
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.gradients import as_columns, as_given, padded
from numr.linalg.operands import Errors, as_floating_pair, as_pair, check_matrix, is_lenient
from numr.linalg.substitution import finite_solution, raise_singular, reads_system, solution_spec
from numr.ops.gradients import conjugated
from numr.ops.host import host_op

__all__ = ["solve_banded"]


class Band(NamedTuple):
    """The options of a banded solve: `below` and `above` count the diagonals beside the main one."""

    name: str
    lenient: bool
    below: int
    above: int


def _banded_rule(band: Band, ab: Spec, b: Spec) -> Spec:
    check_matrix(band.name, ab)
    if min(band.below, band.above) < 0 or ab.shape[-2] != band.below + band.above + 1:
        raise ValueError(
            f"{band.name}: l and u must not be negative, and ab needs l + u + 1 rows, "
            f"but they are {band.below} and {band.above} and its shape is {ab.shape}"
        )
    return solution_spec(band.name, ab, b)


def _moved(x: Array, offset: int) -> Array:
    """Return `x` with element `i + offset` at each place `i` of the last axis, and zero past its ends."""
    order = x.shape[-1]
    lost = min(abs(offset), order)
    return padded(x[..., lost:], 0, lost) if offset > 0 else padded(x[..., : order - lost], lost, 0)


@derivative(reads_system)
def _banded_derivative(g: Array, call: Call) -> list[Gradient]:
    (name, _, below, above), ab = call.options, call.operands[0]
    offsets = range(-below, above + 1)
    back = ops.stack([_moved(ab[..., above - offset, :], offset) for offset in offsets], -2)
    g_b = apply(SOLVE_BANDED, Band(name, True, above, below), conjugated(back), as_columns(g, call))
    if not call.needs[0]:
        return [None, as_given(g_b, call)]
    x = -conjugated(as_columns(call.result, call).mT)
    diagonals = [ops.sum(_moved(g_b.mT, -offset) * x, -2) for offset in reversed(offsets)]
    return [ops.stack(diagonals, -2), as_given(g_b, call)]


SOLVE_BANDED: Op = host_op("solve_banded", _banded_rule, "solve_banded", raise_singular, _banded_derivative)


def central_diagonals(a: Array, width: int) -> Array:
    """Return the main diagonal of a square matrix and `width` on either side, in banded form."""
    order = a.shape[-1]
    ab = ops.zeros((*a.shape[:-2], 2 * width + 1, order), a.dtype, device=a.device)
    for offset in range(-width, width + 1):
        ab[..., width - offset, max(offset, 0) : order + min(offset, 0)] = ops.diagonal(a, offset, -2, -1)
    return ab


def solve_banded(
    l_and_u: tuple[SupportsIndex, SupportsIndex],
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    errors: Errors = "raise",
) -> Array:
    """Return `x` with `a @ x == b`, where `a` has `l` diagonals below the main one and `u` above.

    As in SciPy, `ab[u + i - j, j] == a[i, j]`, and rows are pivoted. The corners of `ab` that lie outside
    `a` are not read. `check_finite` and `errors` are as in `solve_triangular`. It runs on the CPU.

    >>> solve_banded((1, 1), [[0.0, 1.0, 1.0], [2.0, 2.5, 2.0], [1.0, 1.0, 0.0]], [3.0, 4.5, 3.0])
    Array([1., 1., 1.])
    """
    name = "solve_banded"
    below, above = map(operator.index, as_pair(name, l_and_u, "(l, u)"))
    lenient = is_lenient(name, errors)
    x = apply(SOLVE_BANDED, Band(name, lenient, below, above), *as_floating_pair(ab, b))
    return finite_solution(name, x) if check_finite and not lenient else x
