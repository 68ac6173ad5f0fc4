"""Whether a matrix is Hermitian, and the Hermitian matrix of one triangle. Lines must be canonical."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.dense.triangular.pivots import is_finite
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.simd import as_reals, cast, conj, sqrt, taxicab_modulus
from numr.cpu.sparse.cholesky.columns import HERMITIAN, LOPSIDED, NOT_HERMITIAN, NOT_POSITIVE
from numr.cpu.threads.workspace import open_workspace


def compare_triangles(dtype: DType) -> Entry:
    return Entry(_compare_triangles, Scratch, float, int64, int32, dtype, int64)


def mirror(dtype: DType) -> Entry:
    return Entry(_mirror, int, int64, int32, dtype, int64, int32, dtype)


@kernel
def _compare_triangles(
    scratch: Tensor, tolerance: float, indptr: Tensor, indices: Tensor, data: Tensor, culprit: Tensor
) -> int:
    """Return a finding. `culprit` gets the line and index of a bad entry, which may be NaN or infinite.

    Mirror images may differ by `tolerance` times the geometric mean of their diagonal entries.
    """
    size = indptr.shape[0] - 1
    unmatched, space = open_workspace(scratch).take(indptr.data, size)
    roots, space = space.take(as_reals(data.data), size)
    if space.is_short:
        return space.request
    starts, others, values, finding = indptr.data, indices.data, data.data, HERMITIAN
    for line in range(size):
        middle, diagonal = starts[line], cast(0, values)
        while middle < starts[line + 1] and others[middle] < line:
            middle += 1
        unmatched[line] = middle
        if middle < starts[line + 1] and others[middle] == line:
            diagonal, unmatched[line] = values[middle], middle + 1
        if not (is_finite(diagonal) and abs(diagonal.imag) <= tolerance * abs(diagonal.real)):
            return _blame(culprit, line, line, NOT_HERMITIAN)
        if diagonal.real <= 0 and finding != NOT_POSITIVE:
            finding = _blame(culprit, line, line, NOT_POSITIVE)
        roots[line] = sqrt(abs(diagonal.real))
        for at in range(starts[line], middle):
            other, difference = others[at], values[at]
            twin = unmatched[other]
            while twin < starts[other + 1] and others[twin] < line:
                if not _is_slight(values[twin], tolerance, roots, other, others[twin]):
                    return _blame(culprit, other, others[twin], NOT_HERMITIAN)
                twin, finding = twin + 1, max(finding, LOPSIDED)
            if twin < starts[other + 1] and others[twin] == line:
                twin, difference = twin + 1, difference - conj(values[twin])
            else:
                finding = max(finding, LOPSIDED)
            if not _is_slight(difference, tolerance, roots, line, other):
                return _blame(culprit, line, other, NOT_HERMITIAN)
            unmatched[other] = twin
    for line in range(size):
        for at in range(unmatched[line], starts[line + 1]):
            if not _is_slight(values[at], tolerance, roots, line, others[at]):
                return _blame(culprit, line, others[at], NOT_HERMITIAN)
            finding = max(finding, LOPSIDED)
    return finding


@inline
def _is_slight(difference: Any, tolerance: float, roots: Pointer, line: int, other: int) -> bool:
    return taxicab_modulus(difference) <= tolerance * roots[line] * roots[other]


@inline
def _blame(culprit: Tensor, line: int, index: int, finding: int) -> int:
    culprit.data[0], culprit.data[1] = line, index
    return finding


@kernel
def _mirror(
    keeps_later: bool,
    indptr: Tensor,
    indices: Tensor,
    data: Tensor,
    starts: Tensor,
    others: Tensor,
    values: Tensor,
) -> None:
    """Keep the entries whose index is at least their line's number, or else at most, and mirror them."""
    size, sign, ends = indptr.shape[0] - 1, 1 if keeps_later else -1, starts.data
    for line in range(size + 1):
        ends[line] = 0
    for line in range(size):
        for at in range(indptr.data[line], indptr.data[line + 1]):
            ends[line] += sign * (indices.data[at] - line) >= 0
            ends[indices.data[at]] += sign * (indices.data[at] - line) > 0
    for line in range(size):
        ends[line + 1] += ends[line]
    # Going backwards fills each line from its end, in order.
    for line in range(size - 1, -1, -1):
        for at in range(indptr.data[line + 1] - 1, indptr.data[line] - 1, -1):
            other = indices.data[at]
            if sign * (other - line) >= 0:
                ends[line] -= 1
                others.data[ends[line]], values.data[ends[line]] = other, data.data[at]
            if sign * (other - line) > 0:
                ends[other] -= 1
                others.data[ends[other]], values.data[ends[other]] = line, conj(data.data[at])
