"""Between sparse arrays and the matrices that the set-up keeps on the CPU."""

from __future__ import annotations

from bisect import bisect_right
from typing import NoReturn

import numpy as np

from numr import ops
from numr.contract import DType
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import LinAlgError
from numr.core.tally import count_handover
from numr.cpu.sparse.cholesky.columns import NOT_HERMITIAN
from numr.cpu.sparse.cholesky.launch import Hermitian
from numr.cpu.sparse.multigrid import launch
from numr.cpu.sparse.multigrid.arena import passing
from numr.cpu.sparse.multigrid.launch import MOST_ENTRIES, Matrix, Survey
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, Graph, copy_of
from numr.ops.conversion import CPU
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.base import sparray
from numr.sparse.compressed import csr_array
from numr.sparse.linalg.factorisation import from_host
from numr.sparse.linalg.hermitian import compare_triangles
from numr.sparse.operands import canonical
from numr.sparse.stored import made_of
from numr.sparse.structure.records import Lines

NAME = "amg"
HOST_OPERATIONS.append(NAME)


def rows_of(a: sparray, dtype: DType) -> Matrix:
    """Return the canonical rows. The values may be the user's, but not the indices, which kernels trust."""
    indptr, indices, data, width = canonical(NAME, a, "csr", dtype)._entries
    if width >= 2**29 or len(data) > MOST_ENTRIES:
        raise ValueError(f"{NAME}: the matrix is too large: it needs under 2**29 rows and 2**31 entries")
    if a.device is not CPU:
        count_handover(a.device, NAME)
    columns = passing(len(data), NUMBER)
    columns[...] = indices._download()
    values = np.require(data._download(), dtype.storage, ("C", "A"))
    return Matrix(copy_of(indptr._download(), NUMBER), columns, values, width)


def on_device(a: Matrix, device: Device) -> csr_array:
    """On the CPU the result shares the memory of `a`."""
    indptr, indices, data = (from_host(part, device) for part in a.arrays)
    return made_of("csr", (a.height, a.width), Lines(indptr, indices, data, a.width))


def conjugated(values: HostArray) -> HostArray:
    return ops.conj(from_host(values))._storage if values.dtype.kind == "c" else values


def adjoint(a: Matrix) -> Matrix:
    flipped = launch.transposed(a)
    return flipped.holding(conjugated(flipped.data))


def is_hermitian(a: Matrix) -> bool:
    """Up to rounding. The rows must be sorted."""
    graph = Graph(copy_of(a.indptr, POSITION), a.indices)
    return compare_triangles(Hermitian(graph, a.data, a.dtype, True))[0] != NOT_HERMITIAN


def surveyed(a: Matrix) -> Survey:
    """Return the survey of a matrix that Gauss-Seidel can sweep, or say why it cannot."""
    found = launch.survey(a)
    if isinstance(found, int):
        _refuse_row(a, found)
    if found.zero_rows:
        # An unknown that no equation mentions is harmless, like a lone vertex of a graph.
        is_used = (from_host(found.diagonal) == 0)[from_host(a.indices)] & (from_host(a.data) != 0)
        if ops.any(is_used):
            _refuse_row(a, int(a.indices[int(ops.argmax(is_used))]))
    return found


def _refuse_row(a: Matrix, row: int) -> NoReturn:
    is_finite = ops.isfinite(from_host(a.data))
    if not ops.all(is_finite):
        at = int(ops.argmin(is_finite))
        place = bisect_right(a.indptr, at) - 1, int(a.indices[at])
        raise LinAlgError(f"{NAME}: the matrix must be finite, but {list(place)} is {a.data[at]}")
    span = slice(*a.indptr[row : row + 2])
    diagonal = dict(zip(a.indices[span].tolist(), a.data[span], strict=True)).get(row, 0)
    if diagonal == 0:
        raise LinAlgError(
            f"{NAME}: the smoother divides by the diagonal, but [{row}, {row}] is zero. "
            "For such a matrix, use spilu or splu."
        )
    raise LinAlgError(f"{NAME}: row {row} overflows when it is divided by its diagonal, {diagonal}; scale it")
