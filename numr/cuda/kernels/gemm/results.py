"""The end of every product's kernel: finishing sums, and writing them with any strides."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from numr.contract import bool_, int32, real_dtype
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Number,
    Value,
    constant,
    convert,
    evaluate,
    fma,
    leave_if,
    maximum,
    minimum,
    select,
    when,
)
from numr.gpu.gemm.forms import Ending
from numr.scalar.folds import CLAMPED


def clipped(count: Value, most: int) -> Value:
    """Return the nearest int32 from 0 to `most`."""
    return convert(maximum(minimum(count, most), 0), int32)


class Results:
    """Reads the words that `numr.gpu.gemm.plans.Geometry.result_words` spells, after their views."""

    def __init__(self, given: Arguments, ending: Ending, ndim: int) -> None:
        self._ending = ending
        self._starts = given.pointers((*ending.extras, *ending.results))
        self._status = given.status() if ending.reports else None
        if ending.is_gated:
            leave_if(~given.pointer(bool_)[0])
        if ending.finish is None:
            self._scale, self._adds = given.number(real_dtype(ending.sums[0])), given.integer(bool_)
        self.rows, self.columns, self._triangle = given.integers(3)
        self._strides = [given.integers(2) for _ in self._starts]
        self._batch = given.walk(ndim, 2 + len(self._starts))
        self._matrices: list[Matrix] = []

    def choose(self, number: Value, skipped: Number = 0) -> list[Value]:
        """Turn to one matrix, so many elements on. Return the bytes to that of each operand."""
        offsets = self._batch.offsets(number)
        self._matrices = [
            Matrix(start.shifted(offset) + skipped, *strides)
            for start, offset, strides in zip(self._starts, offsets[2:], self._strides, strict=True)
        ]
        return offsets[:2]

    def skips(self, top: Value, left: Value, rows: int, columns: int) -> Value:
        """Return whether a rectangle lies wholly outside the triangle that is wanted."""
        return ((self._triangle > 0) & (left >= top + rows)) | (
            (self._triangle < 0) & (top >= left + columns)
        )

    def _corners(self, row: Value, column: Value) -> list[Matrix]:
        return [x.from_(row, column) for x in self._matrices]

    def write(self, row: Value, column: Value, step: int, states: Sequence[Sequence[Number]]) -> None:
        """Finish the sums of every `step`-th row of a column. All loads come first, so that they overlap."""
        reach = step * len(states)
        first = clipped(select(self._triangle > 0, column - row, 0), reach)
        end = select(self._triangle < 0, minimum(self.rows, column + 1), self.rows)
        end = select(column < self.columns, clipped(end - row, reach), 0)
        wanted = [(first <= at) & (end > at) for at in range(0, reach, step)]
        corners = self._corners(row, column)
        places = [[x.start.shifted(at * x.row_stride) for x in corners] for at in range(0, reach, step)]
        if (finish := self._ending.finish) is None:
            zero = constant(self._ending.sums[0], 0)
            before = [x.get(0, self._adds & flag, zero) for (x,), flag in zip(places, wanted, strict=True)]
            for (place,), flag, (total,), old in zip(places, wanted, states, before, strict=True):
                with when(flag):
                    place[0] = fma(self._scale, total, old)
            return
        count, clamps = len(self._ending.extras), []
        extras = [[x.get(0, flag) for x in each[:count]] for each, flag in zip(places, wanted, strict=True)]
        for each, flag, state, loaded in zip(places, wanted, states, extras, strict=True):
            finished = evaluate(finish, *state, *loaded)
            with when(flag):
                for place, x in zip(each[count:], finished, strict=False):
                    place[0] = x
            clamps += [finished[-1] & flag] if self._status else []
        if self._status:
            self._status.flag(functools.reduce(operator.or_, clamps), CLAMPED)
