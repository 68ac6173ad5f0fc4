"""Taking a matrix for Cholesky, and saying why it cannot have a factor."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from numr import ops
from numr.contract import linalg_dtype
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import LinAlgError, NotPositiveDefiniteError
from numr.core.tally import count_handover
from numr.cpu.sparse.cholesky import launch
from numr.cpu.sparse.cholesky.columns import LOPSIDED, NOT_HERMITIAN, NOT_POSITIVE
from numr.cpu.sparse.cholesky.launch import Hermitian
from numr.cpu.sparse.symbolic.analysis import (
    NUMBER,
    POSITION,
    Graph,
)
from numr.ops.conversion import CPU
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.linalg.factorisation import from_host
from numr.sparse.operands import as_sparse, canonical

NAME = "sparse cholesky"
HOST_OPERATIONS.append(NAME)
#: By the bytes of a real: how far mirror images may differ, which is 64 eps of their diagonal's scale.
_ROUNDING = {4: 2.0**-17, 8: 2.0**-46}


def on_host(a: object, name: str = NAME) -> tuple[Hermitian, Device]:
    """Return the matrix on the CPU, by rows or by columns as it came. It may share the user's memory."""
    given = as_sparse(name, a)
    shape, device = given.shape, given.device
    if len(shape) != 2 or shape[0] != shape[1]:
        raise LinAlgError(f"{name}: the matrix must be square, but the shape is {shape}")
    if shape[0] >= 2**31:
        raise LinAlgError(f"{name}: a matrix has fewer than 2**31 rows, not {shape[0]}")
    dtype = linalg_dtype(given.dtype, default_float=given.data._spec.default_float)
    by_rows = given.format == "csr"
    lines = canonical(name, given, "csr", dtype) if by_rows else canonical(name, given, "csc", dtype)
    if device is not CPU:
        count_handover(device, name)
    graph = Graph(lines.indptr._download().astype(POSITION), lines.indices._download().astype(NUMBER))
    return Hermitian(graph, lines.data._download(), dtype, by_rows), device


def compare_triangles(matrix: Hermitian) -> tuple[int, HostArray]:
    real_bytes = matrix.dtype.itemsize // (2 if matrix.dtype.kind == "c" else 1)
    return launch.compare_triangles(matrix, _ROUNDING[real_bytes])


def if_plausible(matrix: Hermitian) -> Hermitian | None:
    """As `checked`, with None for any error."""
    finding, _ = compare_triangles(matrix)
    return None if finding >= NOT_POSITIVE else launch.mirror(matrix, True) if finding == LOPSIDED else matrix


def checked(matrix: Hermitian, lower: bool | None, name: str = NAME) -> Hermitian:
    """Return the matrix with a symmetric pattern, or raise the error that it deserves."""
    if lower is not None:
        if not isinstance(lower, bool | np.bool_):
            raise TypeError(f"{name}: lower must be True, False or None, not {lower!r}")
        matrix = launch.mirror(matrix, lower)
    finding, culprit = compare_triangles(matrix)
    if finding == NOT_HERMITIAN:
        _refuse_entry(name, matrix, *culprit.tolist())
    if finding == NOT_POSITIVE:
        refuse_pivot(name, int(culprit[0]), "diagonal entry")
    return launch.mirror(matrix, True) if finding == LOPSIDED else matrix


def _refuse_entry(name: str, matrix: Hermitian, line: int, index: int) -> NoReturn:
    if not ops.all(ops.isfinite(from_host(matrix.data))):
        raise LinAlgError(f"{name}: the matrix holds NaN or infinity")

    def entry(row: int, column: int) -> str:
        line, index = (row, column) if matrix.by_rows else (column, row)
        span = slice(*matrix.graph.indptr[line : line + 2])
        stored = dict(zip(matrix.graph.indices[span].tolist(), matrix.data[span], strict=True))
        return f"entry [{row}, {column}] is {stored.get(index, 0)!s}"

    if line == index:
        raise LinAlgError(f"{name}: the matrix is not Hermitian: {entry(line, line)}, which is not real")
    row, column = max(line, index), min(line, index)
    raise LinAlgError(
        f"{name}: the matrix is not {'Hermitian' if matrix.dtype.kind == 'c' else 'symmetric'}: "
        f"{entry(row, column)}, but {entry(column, row)}. To read just one triangle, pass lower=True or "
        "lower=False. For a general matrix, use splu."
    )


def refuse_pivot(name: str, column: int, what: str) -> NoReturn:
    raise NotPositiveDefiniteError(
        f"{name}: the matrix is not positive definite (the {what} of column {column} is not positive). "
        "Add a small multiple of the identity, or use splu.",
        (),
        column,
    )
