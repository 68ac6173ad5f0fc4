"""The plan of a multifrontal QR, as kernels see it. It depends on the pattern alone.

Each supernode of R has a *front*: a dense matrix with the supernode's pattern for columns. Its rows are
those of A that begin in its pivot columns, and the rows that its children pass up. They are sorted by
their first entries, so the lower left is a *staircase* of zeros that no reflector touches. Once the
front is triangular its top rows are rows of R, and the rest of the triangle is passed to its parent.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, record, staged
from numr.cpu.sparse.qr.table import (
    ENTRIES,
    FIELDS,
    FIRST_CHILD,
    R_ENTRIES,
    REFLECTORS,
    ROWS,
    SIBLING,
    WORK,
)

_ARRAYS = (int32, int32, int32, int64, int32, int64, *[int32] * 8, int64)


@record
class Plan:
    """`launch.PlanArrays` describes the arrays."""

    rows: int
    size: int
    fronts: int
    order: Pointer
    first: Pointer
    parent: Pointer
    column_starts: Pointer
    columns: Pointer
    table: Pointer
    row_places: Pointer
    stairs: Pointer
    parent_columns: Pointer
    slots: Pointer
    parent_rows: Pointer
    entry_rows: Pointer
    entry_columns: Pointer
    tasks: Pointer
    entry_places: Pointer

    def front(self, number: int) -> Front:
        fields, first, start = self.table + FIELDS * number, self.first[number], self.column_starts[number]
        height, width = fields[FIELDS + ROWS] - fields[ROWS], self.column_starts[number + 1] - start
        return Front(self, fields, first, start, self.first[number + 1] - first, height, width)


@record
class Front:
    plan: Plan
    fields: Pointer
    #: Its first pivot column, and where its columns are listed.
    first: int
    start: int
    pivots: int
    height: int
    width: int

    @property
    def steps(self) -> int:
        """How many reflectors make it triangular."""
        return min(self.height, self.width)

    @property
    def columns(self) -> Pointer:
        return self.plan.columns + self.start

    @property
    def stairs(self) -> Pointer:
        return self.plan.stairs + self.start

    @property
    def parent_columns(self) -> Pointer:
        return self.plan.parent_columns + self.start

    @property
    def slots(self) -> Pointer:
        return self.plan.slots + self.fields[ROWS]

    @property
    def parent_rows(self) -> Pointer:
        return self.plan.parent_rows + self.fields[ROWS]

    @property
    def entries(self) -> Any:
        return range(self.fields[ENTRIES], self.fields[FIELDS + ENTRIES])

    @property
    def first_child(self) -> int:
        return self.fields[FIRST_CHILD]

    @property
    def sibling(self) -> int:
        return self.fields[SIBLING]

    @property
    def work(self) -> int:
        return self.fields[WORK]

    @property
    def reflector_entries(self) -> int:
        return self.fields[FIELDS + REFLECTORS] - self.fields[REFLECTORS]

    def packed_before(self, row: int) -> int:
        """Return how many entries of the triangle are above that row."""
        return row * self.width - (row * (row - 1) >> 1)


@record
class Factors:
    """The numbers. A row of R starts at its diagonal, and a reflector has tau in place of its leading 1."""

    r: Pointer
    reflectors: Pointer
    #: The power of two by which each column of R has been multiplied, for a norm near 1.
    scales: Pointer

    def r_row(self, front: Front, row: int) -> Pointer:
        return self.r + (front.fields[R_ENTRIES] + front.packed_before(row))

    def reflectors_of(self, front: Front) -> Pointer:
        return self.reflectors + front.fields[REFLECTORS]


def entry_with_plan(function: Callable[..., Any], *parameters: DType | type) -> Entry:
    """Return an entry of scratch, a plan's arrays and `parameters`, for `function(plan, scratch, ...)`."""

    @staged
    def begin(scratch: Tensor, *arguments: Any) -> Any:
        arrays: tuple[Tensor, ...] = arguments[: len(_ARRAYS)]
        order, _, parent, _, _, _, row_places = (array.shape[0] for array in arrays[:7])
        plan = Plan(row_places, order, parent, *(array.data for array in arrays))
        return function(plan, scratch, *arguments[len(_ARRAYS) :])

    return Entry(begin, Scratch, *_ARRAYS, *parameters)
