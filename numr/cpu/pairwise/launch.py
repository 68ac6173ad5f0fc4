"""The backend's sums over three axes, of which each operand lacks one. Numba is not imported here."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from numr.core.launch import HostArray, Launch, Specs
from numr.core.shapes import Shape
from numr.cpu.pairwise.roles import Role
from numr.scalar.expression import Expression
from numr.store.loader import load_entry

#: Fewer rows do not fill a tile, and fewer terms do not repay a kernel of their own.
_FEWEST_ROWS, _FEWEST_TERMS = 4, 1 << 14
#: So few bytes of columns go in a tile that is one vector wide.
_NARROW_BYTES = 64


class SummingPairs:
    def pairwise_sum(
        self, absorb: Expression, whole: Shape, axis: int, inputs: Specs, outputs: Specs
    ) -> Launch | None:
        """Fold `absorb(total, *elements)` from zero along one of the last three axes of the broadcast shape.

        All have one real dtype, and the output keeps the axis. The status is 1 if any sum is NaN.
        """
        shapes, axis = [(1, 1, 1, *x.shape)[-3:] for x in inputs], axis - len(whole) + 3
        extents, (first, second) = whole[-3:], (at for at in range(3) if at != axis)
        orders = [x for x in ((first, axis, second), (second, axis, first)) if extents[x[0]] >= _FEWEST_ROWS]
        if not orders or math.prod(extents) < _FEWEST_TERMS or any(min(shape) > 1 for shape in shapes):
            return None
        order = min(orders, key=lambda order: _packed_size(shapes, order))
        roles, dtype = tuple(_role(shape, order) for shape in shapes), outputs[0].dtype
        is_narrow = extents[order[2]] * dtype.itemsize <= _NARROW_BYTES
        entry = load_entry("numr.cpu.pairwise.entry", "pairwise_sum", absorb, roles, is_narrow)
        batch, axes = whole[:-3], (*range(len(whole) - 3), *(len(whole) - 3 + at for at in order))

        def launch(*arrays: HostArray) -> int:
            *operands, out = arrays
            views = [np.broadcast_to(x, whole).transpose(axes) for x in operands] + [out.transpose(axes)]
            return int(any(entry(*[x[at] for x in views]) for at in np.ndindex(batch)))

        return launch


def _role(shape: Shape, order: Sequence[int]) -> Role:
    row, step, column = (shape[at] > 1 for at in order)
    if step:
        return "packed" if column else "spread" if row else "series"
    return "held" if row or column else "number"


def _packed_size(shapes: Sequence[Shape], order: Sequence[int]) -> int:
    return sum(shape[order[1]] * shape[order[2]] for shape in shapes if _role(shape, order) == "packed")
