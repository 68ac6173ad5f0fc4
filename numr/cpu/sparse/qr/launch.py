"""Sparse QR of a checked matrix with no more columns than rows, stored by columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from numr.contract import as_dtype
from numr.core.backend import HostArray
from numr.cpu.memory import with_scratch
from numr.cpu.sparse.qr.table import FIELDS, R_ENTRIES, REFLECTORS, ROWS
from numr.cpu.sparse.symbolic.analysis import (
    NUMBER,
    POSITION,
    elimination_tree,
    gram_graph,
    supernodes,
    vector,
)
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

#: The zeros that a supernode may store: so many, and a share of its entries. Pickles record these.
PADDING = 32, 0.05
#: The most bytes that a small front's mean reflector acts on, and the narrowest panel of a large one.
LIGHT_BYTES, PANEL = 64 << 10, 16
#: The multiply-adds below which a subtree is never divided among threads.
LEAST_TASK = 100_000
#: Fewer right-hand sides go one at a time, and more in bands of this many registers.
_FEWEST_IN_A_BAND, _BAND_REGISTERS = 3, 2


class PlanArrays(NamedTuple):
    """What `plan.py` views. The first five are the supernodes of R."""

    order: HostArray
    first: HostArray
    parent: HostArray
    column_starts: HostArray
    columns: HostArray
    table: HostArray
    #: The row of Qᴴ A that each row of A becomes.
    row_places: HostArray
    #: Beside `columns`: the end of the rows that a column's reflector acts on, and its place in the parent.
    stairs: HostArray
    parent_columns: HostArray
    #: For each row of each front: its row of Qᴴ A, and its place in the parent.
    slots: HostArray
    parent_rows: HostArray
    #: Where the entries of A go in their fronts, front by front.
    entry_rows: HostArray
    entry_columns: HostArray
    tasks: HostArray
    #: The place in that list of each entry of A.
    entry_places: HostArray

    @property
    def r_size(self) -> int:
        return int(self.table[-1, R_ENTRIES])

    @property
    def reflectors_size(self) -> int:
        return int(self.table[-1, REFLECTORS])


class FactorArrays(NamedTuple):
    r: HostArray
    reflectors: HostArray
    scales: HostArray


class Failure(Exception):
    """Names the column of A at which a step failed."""

    def __init__(self, column: int) -> None:
        self.column = column


@cache
def _launch(module: str, name: str, *parameters: object) -> Callable[..., int]:
    return with_scratch(load_entry("numr.cpu.sparse.qr." + module, name, *parameters))


def _check(plan: PlanArrays, status: int) -> None:
    if status:
        raise Failure(int(plan.order[status - 1]))


def make_plan(
    indptr: HostArray, indices: HostArray, rows: int, order: HostArray, padding: tuple[int, float]
) -> PlanArrays:
    """Plan for a postorder of `order`. It fails at a column that the pattern alone makes dependent."""
    graph = gram_graph(indptr, indices, rows, order)
    nodes = supernodes(graph, elimination_tree(graph, order), *padding)
    fronts, listed, entries = len(nodes.parent), len(nodes.rows), len(indices)
    lengths = rows, listed, listed, 0, 0, entries, entries, 2 * fronts
    table = np.empty((fronts + 1, FIELDS), POSITION)
    plan = PlanArrays._make(
        (*nodes, table, *(vector(length, NUMBER) for length in lengths), vector(entries, POSITION))
    )
    _launch("planning", "measure")(*plan, indptr, indices)
    slots = int(table[-1, ROWS])
    plan = plan._replace(slots=vector(slots, NUMBER), parent_rows=vector(slots, NUMBER))
    _check(plan, _launch("planning", "arrange")(*plan, indptr, indices, LEAST_TASK))
    return plan


def factor(plan: PlanArrays, indptr: HostArray, values: HostArray, conjugated: bool) -> FactorArrays:
    """Factor the matrix, or its conjugate. It fails at a column that is not finite."""
    dtype = values.dtype
    factors = FactorArrays(
        vector(plan.r_size, dtype), vector(plan.reflectors_size, dtype), np.empty(len(plan.order))
    )
    options = TUNING, LIGHT_BYTES // dtype.itemsize, PANEL, conjugated
    _check(plan, _launch("factor", "factor", as_dtype(dtype))(*plan, *options, indptr, values, *factors))
    return factors


def check_rank(plan: PlanArrays, r: HostArray, tolerance: float) -> None:
    """Fail at a column that, at a norm near 1, is within `tolerance` of a combination of the others."""
    if len(r):
        _check(plan, _launch("inspection", "find_dependent", as_dtype(r.dtype))(*plan, tolerance, r))


def solve(plan: PlanArrays, factors: FactorArrays, action: int, b: HostArray, x: HostArray) -> None:
    """Do one of `table.py`'s actions. `b` and `x` are row-major and 2-d."""
    registers = _BAND_REGISTERS if b.shape[1] >= _FEWEST_IN_A_BAND else 0
    _launch("solve", "solve", as_dtype(b.dtype), registers)(*plan, TUNING, action, *factors, b, x)


def unpack_r(plan: PlanArrays, factors: FactorArrays) -> tuple[HostArray, HostArray, HostArray]:
    """Return the `data`, `indices` and `indptr` of R by rows."""
    r = factors.r
    data, indices, indptr = (
        vector(len(r), r.dtype),
        vector(len(r), NUMBER),
        vector(len(plan.order) + 1, POSITION),
    )
    count = _launch("inspection", "unpack_r", as_dtype(r.dtype))(
        *plan, r, factors.scales, data, indices, indptr
    )
    return data[:count], indices[:count], indptr
