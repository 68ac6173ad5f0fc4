"""Taking a square matrix for LU, and saying why it cannot be solved."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

from numr import ops
from numr.contract import DType, linalg_dtype
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import LinAlgError, SingularMatrixError
from numr.core.tally import count_handover
from numr.cpu.sparse.lu.launch import Factors, Pattern, Survey, survey
from numr.cpu.sparse.lu.strategy import Analysis
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, copy_of
from numr.ops.conversion import CPU
from numr.sparse.base import sparray
from numr.sparse.linalg.factorisation import from_host, too_much_fill
from numr.sparse.operands import as_sparse, canonical

USE_QR = "Raise diag_pivot_thresh if you set it, or else use qr."


class SingularFactorError(SingularMatrixError, RuntimeError):
    """Also a RuntimeError, which is what code written for SciPy catches around `splu`."""


class Square(NamedTuple):
    """A finite, canonical matrix by columns, on the CPU. The pattern is a copy, and the values may not be."""

    pattern: Pattern
    values: HostArray
    survey: Survey
    dtype: DType
    device: Device

    @property
    def order(self) -> int:
        return len(self.pattern.indptr) - 1


def as_square(name: str, a: object) -> sparray:
    matrix = as_sparse(name, a, "csc")
    shape = matrix._shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise LinAlgError(f"{name}: the matrix must be square, but the shape is {shape}; qr takes any")
    if shape[0] >= 2**30:
        raise ValueError(f"{name}: the shape {shape} is too large: the order must be under 2**30")
    return matrix


def factor_dtype(matrix: sparray) -> DType:
    spec = matrix._entries.data._spec
    return linalg_dtype(spec.dtype, default_float=spec.default_float)


def on_host(name: str, matrix: sparray, dtype: DType) -> Square:
    indptr, indices, data, _ = canonical(name, matrix, "csc", dtype)._entries
    device = data._spec.device
    if device is not CPU:
        count_handover(device, name)
        indptr, indices, data = indptr.to_device(CPU), indices.to_device(CPU), data.to_device(CPU)
    pattern = Pattern(copy_of(indptr._storage, POSITION), copy_of(indices._storage, NUMBER))
    found = survey(pattern, data._storage)
    if isinstance(found, int):
        row, column = pattern.indices[found], bisect_right(pattern.indptr, found) - 1
        raise LinAlgError(
            f"{name}: the matrix must be finite, but [{row}, {column}] is {data._storage[found]}"
        )
    return Square(pattern, data._storage, found, dtype, device)


def factor(name: str, a: Square, analysis: Analysis, is_strict: bool = False) -> tuple[Factors, float]:
    """Return the factors and their growth, or raise."""
    try:
        factors, growth, column = analysis.factor(a.values, a.survey, is_strict)
    except MemoryError as error:
        raise too_much_fill(name, error) from None
    if factors is None and column is None:
        raise LinAlgError(
            f"{name}: the elimination was unstable, and the elements grew until it broke down. {USE_QR}"
        )
    if factors is None:
        raise SingularFactorError(
            f"{name}: the matrix is exactly singular: column {column} has no nonzero pivot{_empty_line(a)}. "
            "For a least-squares solution, use qr.",
            pivot=column,
        )
    return factors, growth


def _empty_line(a: Square) -> str:
    """An empty row shows only as some column's failure, so it is named too."""
    is_used = ops.zeros(a.order, bool, device=CPU)
    is_used[from_host(a.pattern.indices)[from_host(a.values) != 0]] = True
    return "" if is_used.all() else f", and row {int(ops.argmin(is_used))} is all zeros"
