"""The matrices of a hierarchy, as kernels see them. They are our own, so no index is checked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from numr.contract import DType, int32
from numr.cpu.jit import Entry, Pointer, record, staged
from numr.cpu.jit.types import is_complex
from numr.cpu.simd import copysign, modulus, quotient


@record
class Rows:
    """Compressed rows, in any order and without duplicates."""

    count: int
    starts: Pointer
    columns: Pointer
    values: Pointer
    capacity: int

    def first(self, row: int) -> int:
        return self.starts[row]

    def last(self, row: int) -> int:
        return self.starts[row + 1]


class RowsOf(NamedTuple):
    """Marks a parameter for which Python passes `indptr, indices, data`."""

    dtype: DType


def entry(function: Callable[..., Any], *parameters: RowsOf | DType | type) -> Entry:
    """Return the entry point of a kernel that takes `Rows`, a pointer for each dtype, and numbers."""

    def enter(*given: Any) -> Any:
        rest = iter(given)

        def take(parameter: RowsOf | DType | type) -> Any:
            if isinstance(parameter, RowsOf):
                starts, columns, values = next(rest), next(rest), next(rest)
                return Rows(starts.shape[0] - 1, starts.data, columns.data, values.data, values.shape[0])
            return next(rest).data if isinstance(parameter, DType) else next(rest)

        return function(*map(take, parameters))

    arrays = [(int32, int32, x.dtype) if isinstance(x, RowsOf) else (x,) for x in parameters]
    return Entry(enter, *(kind for group in arrays for kind in group))


@staged
def phase(value: Any) -> Any:
    """Return `value / |value|`. A complex zero gives NaN."""
    return quotient(value, modulus(value)) if is_complex(value.type) else copysign(1, value)
