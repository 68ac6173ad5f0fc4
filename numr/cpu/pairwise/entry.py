"""`out[row, column]` is a sum over `step`, in register tiles as in GEMM, with lanes along the columns.

A task is a block of rows, one tile wide. It goes through the steps by slices, and all that it packs stays on
its stack.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, loop, when
from numr.cpu.map.loops import on_vectors
from numr.cpu.pairwise.roles import Role
from numr.cpu.simd import (
    LEVEL,
    any_lane,
    first_lanes,
    lanes_of,
    load,
    load_first,
    prefetch,
    select,
    size_of,
    splat,
    stack_array,
    store,
    store_first,
)
from numr.cpu.sparse.products.jobs import run_tasks
from numr.cpu.sparse.products.sums import least
from numr.cpu.threads.pool import thread_count
from numr.scalar.expression import Expression

#: The steps whose terms are added one after another, and the rows of a task.
_SLICE, _BLOCK_ROWS = 128, 128
#: The vectors of sums in a tile, unless a term is so long that it fills the processor alone.
_TILE_VECTORS = {"avx512": 8, "avx2": 4, "neon": 8, "baseline": 4}[LEVEL.name]
_LONG_TERM = 24
#: A thread needs this many steps of one row of a tile.
_THREAD_WORK = 40_000


def pairwise_sum(absorb: Expression, roles: tuple[Role, ...], is_narrow: bool) -> Entry:
    """Each array has the axes `row, step, column`, broadcast. The output has one step."""

    def enter(*arrays: Tensor) -> Any:
        *operands, out = arrays
        rows, steps, columns = (operands[0].shape[axis] for axis in range(3))
        width = lanes_of(out.data) * (1 if is_narrow else 2)
        panels = (columns + (width - 1)) // width

        def task(number: Any, seat: Any, panels: Any, steps: Any, out: Matrix, *matrices: Matrix) -> Any:
            corner = number // panels * _BLOCK_ROWS, number % panels * width
            return _Block(absorb, list(zip(roles, matrices, strict=True)), out, *corner, width).run(steps)

        tasks, work = (rows + (_BLOCK_ROWS - 1)) // _BLOCK_ROWS * panels, rows * steps * panels
        threads = least(thread_count(), least(tasks, 1 + work // _THREAD_WORK))
        matrices = [_as_matrix(x, role) for x, role in zip(operands, roles, strict=True)]
        return run_tasks(tasks, threads, work, task, panels, steps, _as_matrix(out, "held"), *matrices)

    return Entry(enter, *[absorb.outputs[0]] * (len(roles) + 1))


def _as_matrix(x: Tensor, role: Role) -> Matrix:
    down, along = {"series": (0, 1), "spread": (0, 1), "packed": (1, 2)}.get(role, (0, 2))
    size = size_of(x.data)
    return Matrix(x.data, x.shape[down], x.shape[along], x.strides[down] // size, x.strides[along] // size)


def _at(x: Matrix, row: Any, column: Any) -> Pointer:
    return x.data + (row * x.row_stride + column * x.column_stride)


class _Block:
    def __init__(
        self,
        absorb: Expression,
        operands: Sequence[tuple[Role, Matrix]],
        out: Matrix,
        top: Any,
        left: Any,
        width: int,
    ) -> None:
        self._absorb, self._operands, self._out = on_vectors(absorb, width), operands, out
        self._top, self._left, self._width = top, left, width
        self._rows, self._columns = least(out.rows - top, _BLOCK_ROWS), least(out.columns - left, width)
        is_long = len(absorb.body.steps) > _LONG_TERM
        self._height = 1 if is_long else _TILE_VECTORS * lanes_of(out.data) // width
        self._sums = stack_array(out.data, _BLOCK_ROWS * width)
        #: By the operand's place, with rows as wide as a tile.
        self._copies = {
            at: stack_array(out.data, (_BLOCK_ROWS if role == "held" else _SLICE) * width)
            for at, (role, _) in enumerate(operands)
            if role in ("held", "packed")
        }

    def run(self, steps: Any) -> Any:
        """Return 1 if a sum is NaN, and else 0."""
        self._copy("held", self._top, self._rows)
        with loop(0, self._rows + (self._height - 1) & -self._height) as row:
            store(self._sums + row * self._width, self._splat(0))
        with loop(0, steps, _SLICE) as start:
            depth = least(steps - start, _SLICE)
            self._copy("packed", start, depth)
            with loop(0, self._rows, self._height) as row:
                self._fold(row, start, depth)
        return self._deliver()

    def _splat(self, number: Any) -> Any:
        return splat(number, self._sums, self._width)

    def _copied(self, at: int, row: Any) -> Any:
        return load(self._copies[at] + row * self._width, self._width)

    def _copy(self, wanted: Role, first: Any, count: Any) -> None:
        for at, (role, x) in enumerate(self._operands):
            if role == wanted:
                _copy_rows(self._copies[at], x, first, self._left, count, self._columns, self._width)

    def _fold(self, first: Any, start: Any, depth: Any) -> None:
        """Add a slice to a tile's sums. Beyond the last row, that one is taken again."""
        rows = [least(first + row, self._rows - 1) for row in range(self._height)]
        totals = [Variable(self._splat(0)) for _ in rows]
        kept = [[self._kept(at, row) for at in range(len(self._operands))] for row in rows]
        with loop(0, depth) as step:
            for role, x in self._operands:
                if (
                    role == "spread"
                ):  # a row in turn reaches all the lines of the next slice, in either layout
                    turn = self._top + first + (step & (self._height - 1))
                    prefetch(_at(x, turn, start + step + _SLICE), 2)
            for total, own in zip(totals, kept, strict=True):
                elements = [self._element(at, x, start, step) for at, x in enumerate(own)]
                (total.value,) = self._absorb(total.value, *elements)
        for row, total in enumerate(totals):
            sums = self._sums + (first + row) * self._width
            store(sums, load(sums, self._width) + total.value)

    def _kept(self, at: int, row: Any) -> Any:
        """Return what stays in a register for a row: an operand's value, or where its steps begin."""
        role, x = self._operands[at]
        if role in ("series", "spread"):
            return _at(x, self._top + row if role == "spread" else 0, 0)
        return self._copied(at, row) if role == "held" else self._splat(x.data[0])

    def _element(self, at: int, kept: Any, start: Any, step: Any) -> Any:
        role, x = self._operands[at]
        if role in ("series", "spread"):
            return self._splat(kept[(start + step) * x.column_stride])
        return self._copied(at, step) if role == "packed" else kept

    def _deliver(self) -> Any:
        out, has_nan = self._out, Variable(False)
        with loop(0, self._rows) as row:
            sums, target = self._sums + row * self._width, _at(out, self._top + row, self._left)
            values = load(sums, self._width)
            has_nan.value |= any_lane((values != values) & first_lanes(self._columns, self._width))
            with when(out.column_stride == 1):
                store_first(target, values, self._columns)
            with when(out.column_stride != 1), loop(0, self._columns) as column:
                target[column * out.column_stride] = sums[column]
        return select(has_nan.value, 1, 0)


def _copy_rows(target: Pointer, x: Matrix, top: Any, left: Any, rows: Any, columns: Any, width: int) -> None:
    """Lanes beyond the columns are zero, since stale bits might be slow to compute with."""
    with loop(0, rows) as row:
        source, copy = _at(x, top + row, left), target + row * width
        store(copy, load_first(source, select(x.column_stride == 1, columns, 0), width))
        with when(x.column_stride != 1), loop(0, columns) as column:
            copy[column] = source[column * x.column_stride]
