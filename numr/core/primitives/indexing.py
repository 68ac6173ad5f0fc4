"""The primitives that gather and scatter."""

from __future__ import annotations

from typing import Literal, NamedTuple, Protocol, TypeAlias

from numr.core.launch import Launch, Specs
from numr.scalar.expression import Expression

#: What becomes of an index outside its axis. Only "raise" counts a negative one from the end.
Mode: TypeAlias = Literal["raise", "wrap", "clip"]

MOST_INDEX_ARRAYS = 30
#: The status of a scatter whose update raised its flag.
FLAGGED = 1
#: The status for the row-major element `e` of index array `k` is `BAD_INDEX + e * MOST_INDEX_ARRAYS + k`.
#: A `Late` one names any index that is out of range, takes `e` as 0, and has the index as its detail.
BAD_INDEX = 2


class Selection(NamedTuple):
    """How index arrays pick elements of an array `x`, and lay them out along `ndim` axes.

    For `x[:, i, j, :]` with 2-d `i` and `j`, it is `Selection((1, 2), ((0, 0), (3, 3)), 4, 1)`.
    """

    #: The axis of `x` that each index array subscripts.
    indexed: tuple[int, ...]
    #: Each other axis of `x`, with the selection's axis that runs along it. Length 1 broadcasts.
    kept: tuple[tuple[int, int], ...]
    ndim: int
    #: The index arrays broadcast against all but this many last axes of the selection.
    trailing: int
    mode: Mode = "raise"


class IndexingPrimitives(Protocol):
    """Part of `Backend`."""

    def gather(self, selection: Selection, inputs: Specs, outputs: Specs) -> Launch:
        """`x, *indices -> the selected elements`. The status names an index out of range: see `BAD_INDEX`."""

    def scatter(
        self, selection: Selection, update: Expression | None, inputs: Specs, outputs: Specs
    ) -> Launch:
        """`x, values, *indices -> x` with the values written in the selection's row-major order.

        The values broadcast to the selection. The output may be the very storage of `x`, with any strides,
        and an index out of range then leaves it unchanged. The status is as for `gather`, or `FLAGGED`.

        An `update` maps `(element, value)` to `(element, flag)`. It may take and return several words for
        an element; they then lie along a contiguous last axis of `x`, which the selection does not name.
        """

    def nonzero(self, inputs: Specs, outputs: Specs) -> Launch:
        """`mask -> int64 positions` of its true elements, of which there are as many as the output is long.

        A 1-d output takes row-major positions, and a 2-d one has a row for each axis of the mask.
        """
