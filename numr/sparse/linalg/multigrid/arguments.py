"""Checking what `amg` is given."""

from __future__ import annotations

import numbers
from typing import Any

from numr import ops
from numr.contract import complex64, linalg_dtype
from numr.core.array import ArrayLike
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import LinAlgError
from numr.core.shapes import as_integer
from numr.cpu.sparse.multigrid.launch import MOST_ENTRIES, Matrix
from numr.ops.conversion import CPU, as_operand
from numr.sparse.linalg.matrix_operators import MatrixOperator
from numr.sparse.linalg.multigrid.coarsening import Options
from numr.sparse.linalg.multigrid.matrices import NAME, rows_of
from numr.sparse.linalg.square import factor_dtype
from numr.sparse.operands import as_sparse


def as_cycle(cycle: object) -> str:
    if not isinstance(cycle, str) or cycle.upper() not in ("V", "W"):
        raise ValueError(f"{NAME}: cycle must be 'V' or 'W', not {cycle!r}")
    return cycle.upper()


def _as_count(what: str, value: object, least: int) -> int:
    count = as_integer(NAME, what, value)
    if count < least:
        raise ValueError(f"{NAME}: {what} must be at least {least}, not {count}")
    return count


def as_options(
    method: Any, cycle: object, theta: Any, blocksize: object, max_levels: object, max_coarse: object
) -> Options:
    if not isinstance(method, str) or method not in ("aggregation", "classical"):
        raise ValueError(f"{NAME}: method must be 'aggregation' or 'classical', not {method!r}")
    if theta is not None and not (isinstance(theta, numbers.Real) and 0 <= float(theta) < 1):
        raise ValueError(f"{NAME}: theta must be a number from 0 to below 1, not {theta!r}")
    return Options(
        method,
        as_cycle(cycle),
        None if theta is None else float(theta),
        _as_count("blocksize", blocksize, 1),
        _as_count("max_levels", max_levels, 1),
        _as_count("max_coarse", max_coarse, 0),
    )


def as_rows(a: Any, b: ArrayLike | None) -> tuple[Matrix, Device]:
    """Return the matrix, which is made complex if the candidates are, and its device."""
    matrix = as_sparse(NAME, a.A if isinstance(a, MatrixOperator) else a)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise LinAlgError(f"{NAME}: the matrix must be square, but the shape is {matrix.shape}")
    dtype = factor_dtype(matrix)
    if b is not None and as_operand(b).dtype.kind == "c":
        dtype = linalg_dtype(dtype, complex64)
    return rows_of(matrix, dtype), matrix.device


def as_candidates(b: ArrayLike | None, a: Matrix, options: Options) -> HostArray | None:
    """Return row-major columns whose largest elements are 1, or None for the constant."""
    size, blocksize = a.height, options.blocksize
    if options.method == "classical" and (b is not None or blocksize > 1):
        raise ValueError(
            f"{NAME}: B and blocksize are for method='aggregation', not for classical coarsening"
        )
    if size % blocksize:
        raise ValueError(f"{NAME}: the order {size} is not a multiple of the blocksize {blocksize}")
    if b is None:
        if blocksize == 1:
            return None
        b = ops.tile(ops.eye(blocksize, dtype=a.dtype, device=CPU), (size // blocksize, 1))
    given = as_operand(b).to_device(CPU)
    if not 1 <= given.ndim <= 2 or len(given) != size or given.shape[1:] == (0,):
        raise ValueError(f"{NAME}: needs B of shape ({size},) or ({size}, k), not {given.shape}")
    if given.size > MOST_ENTRIES:
        raise ValueError(f"{NAME}: B is too large: it needs under 2**31 elements")
    if size == 0:
        return None
    columns = given.reshape(size, -1).astype(linalg_dtype(given.dtype, a.dtype), copy=False)
    largest = ops.max(ops.abs(columns), axis=0)
    for column, value in enumerate(largest.tolist()):
        if not 0 < value < float("inf"):
            raise ValueError(f"{NAME}: column {column} of B is {'all zeros' if value == 0 else 'not finite'}")
    return (columns / largest).astype(a.dtype, copy=False).copy(order="C")._storage
