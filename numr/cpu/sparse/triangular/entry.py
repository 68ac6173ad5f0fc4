"""Substitution with a csr or csc triangle, in the result's own memory. Threads share the columns.

Entries of the other triangle are checked and passed over, and those on the diagonal are summed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType, int64
from numr.core.primitives.sparse import BAD_PIVOT, DAMAGED
from numr.cpu.dense.triangular.pivots import is_usable
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Const, Entry, Pointer, Scratch, Tensor, Variable, kernel, loop, record, staged, when
from numr.cpu.jit.types import element_type, is_complex
from numr.cpu.simd import cast, quotient, select, stack_array
from numr.cpu.sparse.products.entries import Guard, Sparse, is_within
from numr.cpu.sparse.products.jobs import (
    LINE_WORK,
    THREAD_WORK,
    as_matrix,
    check_first_pointer,
    copy_into_rows,
    pack_sparse,
    room_for_sparse,
    run_tasks,
)
from numr.cpu.sparse.products.sums import Sums, add_product, least, sum_of_any_length
from numr.cpu.sparse.products.tiles import ONE_ELEMENT, Tile, each_tile
from numr.cpu.threads.primitives import exchange
from numr.cpu.threads.workspace import ceil_div, open_workspace

#: The most and the fewest columns of a task, if there are so many.
_WIDEST, _NARROWEST = 64, 16


@record
class Triangle:
    a: Sparse
    #: Whether the first line is solved first, as in a lower triangle.
    ascends: bool
    has_unit_diagonal: bool


def triangular_solve(format: str, data: DType, index: DType, b: DType, is_vector: bool) -> Entry:
    def enter(scratch: Tensor, lower: Any, unit: Any, *arrays: Tensor) -> Any:
        matrix, (b, out) = arrays[:3], arrays[3:]
        return _solve(scratch, lower != 0, unit != 0, matrix, b, out, format == "csr", is_vector)

    return Entry(enter, Scratch, int, int, data, index, index, b, b)


@kernel
def _solve(
    scratch: Tensor,
    lower: bool,
    unit: bool,
    vectors: Any,
    b: Tensor,
    out: Tensor,
    by_rows: Const,
    is_vector: Const,
) -> int:
    x = as_matrix(out)
    work = work_of(vectors[0].shape[0] + LINE_WORK * x.rows, ceil_div(x.columns, 4), 1)
    space = open_workspace(scratch).with_threads(work // THREAD_WORK)
    a, space = room_for_sparse(vectors, x.rows, x.rows, x.data, space)
    if space.is_short:
        return space.request
    pack_sparse(vectors, a)
    copy_into_rows(x, as_matrix(b), space.threads)
    width = min(_WIDEST, _NARROWEST * max(1, ceil_div(x.columns, _NARROWEST * space.threads)))
    triangle = Triangle(a, lower, unit)
    return check_first_pointer(a) or _run(triangle, x, width, space.threads, work, by_rows, is_vector)


@staged
def _run(
    triangle: Triangle, x: Any, width: int, threads: int, work: int, by_rows: Const, is_vector: Const
) -> int:
    def task(index: Any, seat: Any, triangle: Triangle, x: Matrix, width: Any, failure: Pointer) -> Any:
        def take_tile(tile: Tile) -> None:
            substitute(guard, triangle, x.data, 1 if is_vector else x.row_stride, tile, by_rows)

        with Guard() as guard:
            if is_vector:
                take_tile(ONE_ELEMENT)
            else:
                each_tile(
                    index * width, least((index + 1) * width, x.columns), x.data.type.element, take_tile
                )
        with when(guard.status != 0):
            exchange(failure, guard.status)  # every task meets the same one first
        return select(guard.status != 0, DAMAGED, 0)

    failure = stack_array(int64, 1)
    failure[0] = 0
    run_tasks((x.columns + width - 1) // width, threads, work, task, triangle, x, width, failure)
    return failure[0]


def substitute(guard: Guard, triangle: Triangle, x: Pointer, stride: Any, tile: Tile, by_rows: bool) -> None:
    """Overwrite a tile of each row of `x` with the solution. For staged code."""
    order = triangle.a.lines
    with loop(0, order) as step:
        line = select(triangle.ascends, step, order - 1 - step)
        # The triangle has a row's entries among the lines already solved, and a column's among the others.
        is_before = triangle.ascends if by_rows else ~triangle.ascends
        others = select(is_before, 0, line + 1), select(is_before, line, order - 1 - line)
        take = _take_row if by_rows else _take_column
        take(_Line(guard, triangle, line, *others), x, stride, tile)


class _Line:
    """A row or a column, whose entries in the triangle have `count` possible indices from `first`."""

    def __init__(self, guard: Guard, triangle: Triangle, number: Any, first: Any, count: Any) -> None:
        self.guard, self.triangle, self.number, self._first, self._count = (
            guard,
            triangle,
            number,
            first,
            count,
        )
        self.start, self.stop = guard.span(triangle.a, number)

    def walk(self, start: Any, stop: Any, pivot: Variable | None, body: Callable[[Any, Any], None]) -> None:
        """Run `body(entry, index)` within the triangle, and add the diagonal's entries to any pivot."""
        a = self.triangle.a
        with loop(start, stop) as at:
            index = cast(a.indices[at], int64)
            is_inside = is_within(index - self._first, self._count)
            with when(is_inside):
                body(a.data[at], index)
            with when(~is_inside):
                self.guard.below(index, a.line_length)
                if pivot is not None:
                    pivot.value += select(index == self.number, cast(a.data[at], pivot.value), 0)

    def new_pivot(self, x: Pointer) -> Variable:
        return Variable(cast(0, x if is_complex(self.triangle.a.data.type) else x[0].real))

    def divide(self, values: Sums, pivot: Any) -> Sums:
        results = [Variable(value) for value in values]
        with when(~self.triangle.has_unit_diagonal):
            self.guard.require(is_usable(pivot), BAD_PIVOT * (self.number + 1))
            for result in results:
                result.value = quotient(result.value, pivot)
        return [result.value for result in results]


def _take_row(line: _Line, x: Pointer, stride: Any, tile: Tile) -> None:
    zeros, pivot, own = tile.zeros(element_type(x.type)), line.new_pivot(x), x + line.number * stride

    def leaf(start: Any, stop: Any) -> Sums:
        totals = [Variable(zero) for zero in zeros]

        def take_entry(entry: Any, column: Any) -> None:
            for total, value in zip(totals, tile.load(x + column * stride), strict=True):
                total.value = add_product(total.value, entry, value)

        line.walk(start, stop, pivot, take_entry)
        return [total.value for total in totals]

    sums = sum_of_any_length(zeros, line.start, line.stop, leaf)
    tile.store(
        own, line.divide([b - total for b, total in zip(tile.load(own), sums, strict=True)], pivot.value)
    )


def _take_column(line: _Line, x: Pointer, stride: Any, tile: Tile) -> None:
    a, pivot, own = line.triangle.a, line.new_pivot(x), x + line.number * stride
    with when(~line.triangle.has_unit_diagonal), loop(line.start, line.stop) as at:
        pivot.value += select(a.indices[at] == line.number, cast(a.data[at], pivot.value), 0)
    solved = line.divide(tile.load(own), pivot.value)
    tile.store(own, solved)
    negated = [-value for value in solved]

    def take_entry(entry: Any, row: Any) -> None:
        pairs = zip(tile.load(x + row * stride), negated, strict=True)
        tile.store(x + row * stride, [add_product(total, entry, value) for total, value in pairs])

    line.walk(line.start, line.stop, None, take_entry)
