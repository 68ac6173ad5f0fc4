"""What the eliminations share: their view of the matrix and of the factors."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.dense.triangular.pivots import is_finite, reciprocal
from numr.cpu.jit import Pointer, inline, kernel, record, staged
from numr.cpu.simd import size_of
from numr.cpu.sparse.incomplete.layout import BAD_COLUMN, LOWER_ENTRIES, UPPER_ENTRIES
from numr.cpu.threads.workspace import interrupted

#: The updates between two looks for Ctrl-C.
_SIGNAL_WORK = 1 << 26


@record
class Columns:
    size: int
    starts: Pointer
    rows: Pointer
    values: Pointer


@record
class Factors:
    #: The length of `rows` and `values`.
    room: int
    starts: Pointer
    splits: Pointer
    rows: Pointer
    values: Pointer
    pivots: Pointer
    inverses: Pointer
    report: Pointer

    def set_pivot(self, column: int, pivot: Any) -> Any:
        """Return its reciprocal."""
        self.pivots[column], self.inverses[column] = pivot, reciprocal(pivot)
        return self.inverses[column]

    def close(self, column: int, split: int, end: int) -> bool:
        """End a column whose entries are written, and return whether it is finite."""
        start, is_sound = self.starts[column], is_finite(self.pivots[column] * self.inverses[column])
        self.splits[column], self.starts[column + 1] = split, end
        self.report[UPPER_ENTRIES] += split - start
        self.report[LOWER_ENTRIES] += end - split
        for at in range(start, end):
            is_sound &= is_finite(self.values[at])
        return is_sound

    def fail(self, column: int, status: int) -> int:
        self.report[BAD_COLUMN] = column
        return status


def operands(dtype: DType) -> tuple[DType, ...]:
    """The last parameters of an elimination: the arrays of its `Columns`, and then of its `Factors`."""
    return int64, int32, dtype, int64, int64, int32, dtype, dtype, dtype, int64


@staged
def open_operands(arrays: Any) -> Any:
    factors = Factors(arrays[5].shape[0], *(x.data for x in arrays[3:]))
    factors.starts[0] = 0
    return Columns(arrays[0].shape[0] - 1, *(x.data for x in arrays[:3])), factors


@kernel
def should_stop(work_before: int, work: int) -> bool:
    return work_before // _SIGNAL_WORK != work // _SIGNAL_WORK and interrupted()


@staged
def epsilon_of(like: Pointer) -> Any:
    return 2.0**-23 if size_of(like[0].real) == 4 else 2.0**-52


@inline
def is_positive_enough(pivot: Any, diagonal: Any, shift: float, epsilon: float) -> bool:
    """Exact pivots of a definite matrix exceed the shift's part of the diagonal. Far less is a breakdown."""
    return pivot.real > max(0.5 * shift, 16 * epsilon) * diagonal.real
