"""Calling the kernels. Nothing is checked here: a matrix is square, not empty, finite and canonical."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from numr.contract import as_dtype
from numr.core.backend import HostArray
from numr.cpu.memory import with_scratch
from numr.cpu.sparse.lu import layout
from numr.cpu.sparse.orderings.launch import amd_order, colamd_order
from numr.cpu.sparse.symbolic.analysis import (
    NUMBER,
    POSITION,
    elimination_tree,
    sum_graph,
    supernodes,
    vector,
)
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

_PACKAGE = "numr.cpu.sparse.lu."
SCALE = np.dtype(np.float64)
#: No task is cut smaller than this many multiply-adds. The tests lower it.
LEAST_TASK_WORK = 2_000_000
#: The first room of the left-looking elimination, for each entry and for each column of the matrix.
ROOM_FOR_ENTRY, ROOM_FOR_COLUMN = 8, 32
#: Room for the few delays that can double a small factorisation.
_SPARE = 4096


class Pattern(NamedTuple):
    """Compressed columns, with int64 positions and int32 rows."""

    indptr: HostArray
    indices: HostArray


class Survey(NamedTuple):
    """Counts of entries."""

    diagonal: int
    nonzero_diagonal: int
    above: int
    #: Those off the diagonal whose mirror image is an entry too.
    mirrored: int


class Factors(NamedTuple):
    """The factors of the scaled matrix, in the format of `layout.py`."""

    upper_by_rows: bool
    table: HostArray
    indices: HostArray
    values: HostArray
    #: Where each row of the matrix goes, and then each column; and likewise their scales.
    places: HostArray
    scales: HostArray


class Outcome(NamedTuple):
    """`factors` is None if there was no room, or if `bad_column` had no pivot."""

    factors: Factors | None
    #: The greatest element or multiplier that the pivots met. NaN counts as infinite.
    growth: float = 1.0
    bad_column: int | None = None


class FrontPlan(NamedTuple):
    order: HostArray
    parent: HostArray
    needs: HostArray
    #: The kernel's arguments that depend on the pattern alone.
    arguments: tuple[HostArray, ...]

    @property
    def elements(self) -> int:
        """Those of the factors, if no pivot is delayed."""
        return self.needs.item(layout.ALL_VALUES)


class ColumnPlan(NamedTuple):
    order: HostArray
    #: The rows of the first pivots, which the pattern dictates.
    forced_rows: HostArray


@cache
def _launch(module: str, name: str, dtype: np.dtype[Any] | None = None) -> Callable[..., int]:
    return with_scratch(_entry(module, name, dtype))


@cache
def _entry(module: str, name: str, dtype: np.dtype[Any] | None = None) -> Callable[..., int]:
    return load_entry(_PACKAGE + module, name, *(() if dtype is None else (as_dtype(dtype),)))


def survey(pattern: Pattern, a: HostArray) -> Survey | int:
    """Return the counts, or the position of a value that is not finite."""
    counts = np.empty(len(Survey._fields), POSITION)
    status = _launch("survey", "survey", a.dtype)(*pattern, a, counts)
    return status - 1 if status else Survey._make(counts.tolist())


def equilibrate(pattern: Pattern, a: HostArray, sweeps: int) -> tuple[HostArray, HostArray]:
    """Return the scales, and the scaled values."""
    scales, scaled = vector(2 * len(pattern.indptr) - 2, SCALE), vector(len(a), a.dtype)
    _launch("scaling", "equilibrate", a.dtype)(sweeps, *pattern, a, scales, scaled)
    return scales, scaled


def plan_fronts(pattern: Pattern) -> FrontPlan:
    graph = sum_graph(*pattern)
    nodes = supernodes(graph, elimination_tree(graph, amd_order(*pattern)))
    count, entries = len(nodes.parent), len(pattern.indices)
    sorted_entries = vector(count + 1, POSITION), vector(entries, POSITION), vector(2 * entries, NUMBER)
    _launch("plan", "sort_entries")(*pattern, nodes.order, nodes.first, *sorted_entries)
    family, tasks = vector(2 * count, NUMBER), vector(count * layout.TASK_COLUMNS, POSITION)
    needs, tree = np.empty(layout.NEEDS_WORDS, POSITION), (nodes.first, nodes.parent, nodes.row_starts)
    _launch("plan", "schedule")(LEAST_TASK_WORK, *tree, family, tasks, needs)
    tasks = tasks[: needs.item(layout.TASKS) * layout.TASK_COLUMNS].copy()
    return FrontPlan(
        nodes.order, nodes.parent, needs, (*tree, nodes.rows, family, *sorted_entries, tasks, needs)
    )


def eliminate_fronts(
    plan: FrontPlan, a: HostArray, scales: HostArray, preferred: float, least: float, margin: float
) -> Outcome:
    """Factor in at most `margin` times the planned room."""
    settings, progress = np.array((preferred, least, margin, 1.0)), np.zeros(layout.PROGRESS_WORDS, POSITION)
    table = _table(len(plan.parent))
    indices = vector(int(margin * plan.needs.item(layout.ALL_INDICES)) + _SPARE, NUMBER)
    values = vector(int(margin * plan.elements) + _SPARE, a.dtype)
    factor = _launch("multifrontal", "factor", a.dtype)
    if factor(TUNING, settings, *plan.arguments, a, table, indices, values, progress) == layout.OUT_OF_ROOM:
        return Outcome(None)
    places = vector(len(scales), NUMBER)
    status = _launch("numbering", "number_fronts")(plan.order, plan.parent, table, indices, places, progress)
    return _outcome(status, Factors(True, table, indices, values, places, scales), settings, progress)


def plan_columns(pattern: Pattern) -> ColumnPlan:
    """Take the singletons first, and the rest in COLAMD's order."""
    size = len(pattern.indptr) - 1
    order, rows = vector(size, NUMBER), vector(size, NUMBER)
    indptr, indices = vector(size + 1, POSITION), vector(len(pattern.indices), NUMBER)
    peeled = _launch("singletons", "peel_singletons")(*pattern, order, rows, indptr, indices)
    if left := size - peeled:
        rest = colamd_order(indptr[: left + 1], indices[: indptr.item(left)], left)
        order[peeled:] = order[peeled:].take(rest)
    return ColumnPlan(order, rows[:peeled])


def eliminate_columns(
    plan: ColumnPlan,
    pattern: Pattern,
    a: HostArray,
    scales: HostArray,
    preferred: float,
    least: float,
    is_too_full: Callable[[int], bool] | None = None,
) -> Outcome:
    """Factor, unless `is_too_full` says so of the elements stored when the room runs out."""
    size, forced = len(plan.order), len(plan.forced_rows)
    settings, progress = np.array((preferred, least, 1.0, 1.0)), np.zeros(layout.PROGRESS_WORDS, POSITION)
    table, places, pivot_rows = _table(size), vector(2 * size, NUMBER), vector(size, NUMBER)
    pivot_rows[:forced] = plan.forced_rows
    room = ROOM_FOR_ENTRY * len(a) + ROOM_FOR_COLUMN * size + 1
    indices, values = vector(room, NUMBER), vector(room, a.dtype)
    factor = _launch("left_looking", "factor", a.dtype)
    fixed = TUNING, settings, forced, *pattern, a, plan.order, pivot_rows, places, table
    while (status := factor(*fixed, indices, values, progress)) == layout.OUT_OF_ROOM:
        if is_too_full is not None and is_too_full(progress.item(layout.VALUES_USED)):
            return Outcome(None)
        indices = _with_more_room(indices, progress.item(layout.INDICES_USED), size)
        values = _with_more_room(values, progress.item(layout.VALUES_USED), size)
    return _outcome(status, Factors(False, table, indices, values, places, scales), settings, progress)


def _table(blocks: int) -> HostArray:
    return vector(blocks * layout.TABLE_COLUMNS, POSITION).reshape(blocks, layout.TABLE_COLUMNS)


def _with_more_room(array: HostArray, used: int, size: int) -> HostArray:
    least = used + layout.PANEL * size
    if len(array) >= least + used // 2:
        return array
    larger = vector(least + 2 * used, array.dtype)
    larger[:used] = array[:used]
    return larger


def _outcome(status: int, factors: Factors, settings: HostArray, progress: HostArray) -> Outcome:
    _, blocks, values, indices, bad_column = progress.tolist()
    if status == layout.SINGULAR:
        return Outcome(None, settings.item(layout.GROWTH), bad_column)
    used = factors.table[:blocks], factors.indices[:indices], factors.values[:values]
    return Outcome(Factors(factors.upper_by_rows, *used, *factors[4:]), settings.item(layout.GROWTH))


def unmatched_column(pattern: Pattern, a: HostArray, factors: Factors) -> int | None:
    """Return a column that would be dependent whatever values the nonzeros had, if there is one."""
    status = _launch("matching", "unmatched_column", a.dtype)(*pattern, a, factors.places)
    return status - 1 if status else None


def solve(factors: Factors, is_transposed: bool, is_conjugated: bool, b: HostArray, x: HostArray) -> None:
    """`b` and `x` are row-major matrices, and may be the same."""
    _launch("solve", "solve", b.dtype)(is_transposed, is_conjugated, *factors, b, x)


def count_entries(factors: Factors) -> int:
    """Return how many elements the blocks hold, or -1 if they are not those of two triangles."""
    sizes = len(factors.places) // 2, len(factors.values)
    return _entry("numbering", "count_entries")(*sizes, factors.upper_by_rows, factors.table, factors.indices)


def triangle(factors: Factors, is_upper: bool) -> tuple[HostArray, HostArray, HostArray]:
    """Return `data`, `indices` and `indptr` of the unscaled L or U, by columns that are not sorted."""
    launch, dtype = _launch("export", "triangle", factors.values.dtype), factors.values.dtype
    indptr = vector(len(factors.places) // 2 + 1, POSITION)
    launch(is_upper, *factors, indptr, np.empty(0, NUMBER), np.empty(0, dtype))
    rows, data = vector(indptr.item(-1), NUMBER), vector(indptr.item(-1), dtype)
    launch(is_upper, *factors, indptr, rows, data)
    return data, rows, indptr


def residual(
    pattern: Pattern, a: HostArray, trans: tuple[bool, bool], b: HostArray, x: HostArray, out: HostArray
) -> list[float]:
    """Write `b - A x`, and return the backward errors in norm and element by element."""
    errors = np.empty(2, SCALE)
    _launch("residual", "residual", a.dtype)(*trans, *pattern, a, b, x, out, errors)
    return errors.tolist()


def add_to(target: HostArray, other: HostArray) -> None:
    _entry("residual", "add_to", target.dtype)(target, other)
