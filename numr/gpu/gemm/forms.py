"""What the kernels of a product are specialised on."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType
from numr.scalar.expression import Expression

WARP = 32
#: Blocks take so many rows of tiles together, so that those running at once share operands in the cache.
BAND = 8


class Tile(NamedTuple):
    """A block's share of the result, and of the depth at each turn of its loop."""

    rows: int
    columns: int
    depth: int
    warp_rows: int
    warp_columns: int
    #: How many turns' operands shared memory holds.
    stages: int
    #: How many blocks must fit a processor at once.
    resident: int

    @property
    def threads(self) -> int:
        return self.rows // self.warp_rows * (self.columns // self.warp_columns) * WARP


class Fold(NamedTuple):
    """A sum of any kind."""

    #: () -> state
    start: Expression
    #: (*state, *elements) -> state
    absorb: Expression
    #: (*state, *state) -> state
    combine: Expression


class Arithmetic(NamedTuple):
    """How pairs of elements become sums."""

    words: tuple[DType, DType]
    sums: tuple[DType, ...]
    #: None means multiplying and adding, in the dtype of the sums.
    fold: Fold | None = None
    uses_tensor_cores: bool = False
    conjugates: tuple[bool, bool] = (False, False)
    #: The name of a selective semiring of floats, which a kernel may do more quickly than by the fold.
    picking: str = ""


class Reading(NamedTuple):
    """How a tile of an operand is fetched. A line is a row of `a`, or a column of `b`."""

    #: Whether memory is contiguous along each line, rather than across the lines.
    is_along: bool
    #: The elements in one copy.
    width: int


class Ending(NamedTuple):
    """What becomes of the sums."""

    sums: tuple[DType, ...]
    #: `(*sums, *extras) -> (*results[, whether clamped])`. None means `scale * sum [+ result]`.
    finish: Expression | None = None
    #: Whether `finish` has that flag.
    reports: bool = False
    #: Whether a bool on the device says if the kernel is to run at all.
    is_gated: bool = False

    @property
    def extras(self) -> tuple[DType, ...]:
        return self.finish.inputs[len(self.sums) :] if self.finish else ()

    @property
    def results(self) -> tuple[DType, ...]:
        return self.finish.outputs[: -1 if self.reports else None] if self.finish else self.sums
