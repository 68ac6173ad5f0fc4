"""Reading index arrays, and bringing their indices into range."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, uint64
from numr.core.primitives.indexing import BAD_INDEX, Mode
from numr.cuda.jit import (
    Arguments,
    Pointer,
    Status,
    Value,
    all_of,
    bitcast,
    guarded,
    maximum,
    minimum,
    select,
    when,
    wide,
)


class Subscripts(NamedTuple):
    """Index arrays, with the length of each one's axis and what a step along that is worth."""

    arrays: Sequence[Pointer]
    lengths: Sequence[Value]
    scales: Sequence[Value]
    mode: Mode
    #: Only "raise" refuses an index. The other modes need axes that are not empty.
    status: Status | None

    @classmethod
    def read(cls, given: Arguments, dtypes: Sequence[DType], mode: Mode) -> Subscripts:
        arrays, status = given.pointers(dtypes), given.status() if mode == "raise" else None
        return cls(arrays, given.integers(len(dtypes)), given.integers(len(dtypes)), mode, status)

    def load(self, offsets: Sequence[Value]) -> list[Value]:
        return [array.shifted(offset)[0] for array, offset in zip(self.arrays, offsets, strict=True)]

    def locate(self, indices: Sequence[Value]) -> tuple[Value, Value]:
        """Return what the indices are worth together, and whether all are in range."""
        places = [self._confined(*pair) for pair in zip(indices, self.lengths, strict=True)]
        checked = zip(places, self.lengths, strict=True) if self.status else ()
        worth = [place * scale for place, scale in zip(places, self.scales, strict=True)]
        return sum(worth, wide(0)), all_of(_is_inside(*pair) for pair in checked)

    def report(self, indices: Sequence[Value], is_inside: Value) -> None:
        if self.status:
            with when(~is_inside):
                for which, (index, length) in enumerate(zip(indices, self.lengths, strict=True)):
                    with when(~_is_inside(self._confined(index, length), length)):
                        self.status.report_any(BAD_INDEX + which, index)

    def _confined(self, given: Value, length: Value) -> Value:
        index = wide(minimum(given, 2**63 - 1) if given.dtype is uint64 else given)
        if self.mode == "clip":
            return maximum(minimum(index, length - 1), 0)
        if self.mode == "wrap":
            index = guarded((index < -length) | (index >= length), lambda: index % length, index)
        return select(index < 0, index + length, index)


def _is_inside(index: Value, length: Value) -> Value:
    return bitcast(index, uint64) < bitcast(length, uint64)
