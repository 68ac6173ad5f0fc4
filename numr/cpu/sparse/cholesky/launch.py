"""The Python side of the kernels. Nothing is checked here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from numr.contract import DType
from numr.core.backend import HostArray
from numr.cpu.memory import with_scratch
from numr.cpu.sparse.cholesky.columns import (
    BLOCK_FIELDS,
    SCHEDULE_FIELDS,
    TOTAL_FIELDS,
    TOTAL_WORK,
    UPDATE_FIELDS,
)
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, Graph, Tree, supernodes, vector
from numr.cpu.threads.state import get_num_threads
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry
from numr.store.target import host_target

_LINE_BYTES = 64
#: Wider supernodes are sliced, which bounds the buffers, the unused triangles and the wait for Ctrl-C.
WIDEST = 256
#: A block up to this width is worked on where it lies, and a wider one by GEMM.
WIDEST_LIGHT = 64
#: The zeros that a supernode may store: so many, and this share of its entries.
RELAXATION = 48, 0.05


class Hermitian(NamedTuple):
    """Both triangles of a matrix, by canonical columns or rows."""

    graph: Graph
    data: HostArray
    dtype: DType
    by_rows: bool


class Layout(NamedTuple):
    """Where a factor's values lie, as `blocks.py` describes. Column `j` of L is the matrix's `order[j]`."""

    order: HostArray
    table: HostArray
    rows: HostArray


class Plan(NamedTuple):
    """All that follows from a pattern, an order and the size of an element."""

    layout: Layout
    schedule: HostArray
    updates: HostArray
    widest: int
    work: int
    #: The values that are stored, and the entries of L among them.
    length: int
    entries: int


@cache
def _entry(module: str, name: str, *parameters: object) -> Callable[..., int]:
    return load_entry("numr.cpu.sparse.cholesky." + module, name, *parameters)


def compare_triangles(a: Hermitian, tolerance: float) -> tuple[int, HostArray]:
    """Return a finding of `columns.py`, and the line and the index of the entry that is to blame."""
    culprit, entry = np.empty(2, POSITION), _entry("symmetry", "compare_triangles", a.dtype)
    return with_scratch(entry)(tolerance, *a.graph, a.data, culprit), culprit


def mirror(a: Hermitian, lower: bool) -> Hermitian:
    """Return the matrix that one triangle of `a` stands for."""
    most = 2 * len(a.data)
    indptr, indices, data = (
        vector(len(a.graph.indptr), POSITION),
        vector(most, NUMBER),
        vector(most, a.data.dtype),
    )
    _entry("symmetry", "mirror", a.dtype)(lower != a.by_rows, *a.graph, a.data, indptr, indices, data)
    return Hermitian(Graph(indptr, indices[: indptr[-1]].copy()), data[: indptr[-1]], a.dtype, a.by_rows)


def make_plan(graph: Graph, tree: Tree, dtype: DType) -> Plan:
    order, first, parent, row_starts, rows = supernodes(graph, tree, *RELAXATION)
    most, widest = len(parent) + len(order) // WIDEST, WIDEST
    table, schedule = (
        np.empty((most, len(BLOCK_FIELDS)), POSITION),
        np.empty((most, len(SCHEDULE_FIELDS)), POSITION),
    )
    owner, totals = vector(len(order), NUMBER), np.empty(len(TOTAL_FIELDS), POSITION)
    line = _LINE_BYTES // dtype.itemsize
    _entry("plan", "cut_blocks")(
        widest, line, tree.counts, first, row_starts, rows, owner, table, schedule, totals
    )
    count, length, update_count, entries, _ = totals.tolist()
    table, updates = table[:count], vector(update_count * len(UPDATE_FIELDS), NUMBER)
    _entry("plan", "list_updates")(rows, owner, table, schedule, updates, totals)
    return Plan(
        Layout(order, table, rows), schedule, updates, widest, totals.item(TOTAL_WORK), length, entries
    )


def is_valid(layout: Layout, values: HostArray) -> bool:
    line = _LINE_BYTES // values.itemsize
    return bool(_entry("plan", "is_valid")(len(layout.order), line, len(values), layout.table, layout.rows))


def factor(a: Hermitian, plan: Plan) -> tuple[HostArray, int]:
    """Return the values of L, and the matrix's column at which it failed, or -1."""
    values = vector(plan.length, a.data.dtype)
    run = with_scratch(_entry("factor", "factor", a.dtype), TUNING, plan.widest, WIDEST_LIGHT, plan.work)
    status = run(a.by_rows, *a.graph, a.data, *plan.layout, plan.schedule, plan.updates, values)
    return values, int(plan.layout.order[status - 1]) if status else -1


def solve(dtype: DType, layout: Layout, values: HostArray, b: HostArray, x: HostArray) -> None:
    vectors = 0 if b.shape[1] == 1 else _vectors_in_a_row(dtype, b.shape[1])
    with_scratch(_entry("solve", "solve", dtype, vectors))(TUNING, *layout, values, b, x)


def _vectors_in_a_row(dtype: DType, columns: int) -> int:
    level = host_target().level
    wanted = -(-columns * dtype.itemsize // (level.vector_bytes * get_num_threads()))
    has_room = dtype.kind == "f" and level.name in ("avx512", "neon")  # 32 registers
    return 4 if wanted > 2 and has_room else min(wanted, 2)


def diagonal(dtype: DType, layout: Layout, values: HostArray) -> HostArray:
    found = vector(len(layout.order), values.dtype)
    _entry("export", "diagonal", dtype)(layout.table, layout.rows, values, found)
    return found


def columns(dtype: DType, layout: Layout, values: HostArray, shown: HostArray) -> tuple[HostArray, ...]:
    """Return the data, indices and indptr of L's nonzeros, for an order that fills as the layout's does."""
    run, indptr = with_scratch(_entry("export", "columns", dtype)), vector(len(shown) + 1, POSITION)
    run(True, shown, *layout, values, indptr, layout.rows[:0], values[:0])
    indices, data = vector(int(indptr[-1]), NUMBER), vector(int(indptr[-1]), values.dtype)
    run(False, shown, *layout, values, indptr, indices, data)
    return data, indices, indptr
