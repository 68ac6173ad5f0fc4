"""The axes of a gather or a scatter, as kernels walk them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, integer_dtype
from numr.core.primitives.indexing import Mode, Selection
from numr.core.shapes import Shape, broadcast_together
from numr.gpu.views import VECTOR_BYTES, Strides, View, row_major_strides
from numr.gpu.words import Axes


def selected_shape(selection: Selection, x: Shape, indices: Sequence[Shape]) -> Shape:
    kept = [1] * selection.ndim
    for axis, place in selection.kept:
        kept[place] = x[axis]
    return broadcast_together("index", [tuple(kept), *(each + (1,) * selection.trailing for each in indices)])


def checked_mode(selection: Selection, x: Shape) -> Mode:
    """No mode can bring an index into an empty axis."""
    return selection.mode if all(x[axis] for axis in selection.indexed) else "raise"


def kept_strides(selection: Selection, shape: Shape, strides: Strides) -> Strides:
    """Return how a step along each axis of the selection moves in an array `x` of this shape."""
    found = [0] * selection.ndim
    for axis, place in selection.kept:
        found[place] = strides[axis] if shape[axis] != 1 else 0
    return tuple(found)


def index_strides(selection: Selection, shape: Shape, indices: Sequence[View]) -> list[Strides]:
    leading = shape[: selection.ndim - selection.trailing]
    return [index.strides_as(leading) + (0,) * selection.trailing for index in indices]


class Unit(NamedTuple):
    """What a thread copies at once."""

    word: DType
    words: int


def in_units(axes: Axes, itemsize: int, copied: int, offsets: Sequence[int]) -> tuple[Axes, Unit]:
    """Return the same walk in the widest units that are aligned. The first `copied` operands are copied.

    `offsets` are the addresses, and the other steps that a kernel takes from them.
    """
    steps = [1] * copied + [0] * (len(axes.strides) - copied)
    strides = tuple((*each, step) for each, step in zip(axes.strides, steps, strict=True))
    (*outer, row), strides = Axes((*axes.shape, itemsize), strides).merged()
    if [each[-1] for each in strides] != steps:  # a single byte merges away
        return axes.merged(), Unit(integer_dtype(8, signed=False), 1)
    size = math.gcd(VECTOR_BYTES, row, *offsets, *(x for each in strides[:copied] for x in each[:-1]))
    units = Axes((*outer, row // size), tuple((*each[:-1], each[-1] * size) for each in strides))
    return units.merged(), Unit(integer_dtype(8 * min(size, 4), signed=False), max(size // 4, 1))


class Split(NamedTuple):
    """A scatter as *positions*, each of which sends a *slice* of values to a *target*, known by its key.

    No index changes along a slice, and its elements, the *columns*, are distinct. So only positions can meet.
    """

    #: The bytes of `x` along the axes that a key numbers in row-major order.
    targets: Axes
    #: The bytes of the values.
    positions: Axes
    #: The bytes of `x` and of the values.
    slices: Axes
    #: Over the positions: the part of a key that the kept axes give, and the bytes of each index array.
    keys: Axes
    #: What a step of each index adds to a key.
    scales: tuple[int, ...]

    @classmethod
    def of(cls, selection: Selection, shape: Shape, x: View, values: View, indices: Sequence[View]) -> Split:
        subscripts = index_strides(selection, shape, indices)
        sliced = {
            place: axis
            for axis, place in selection.kept
            if x.shape[axis] > 1 and not any(each[place] for each in subscripts)
        }
        others = [place for place in range(selection.ndim) if place not in sliced]
        named = len(selection.kept) + len(selection.indexed)
        keyed = tuple(1 if axis in sliced.values() else x.shape[axis] for axis in range(named))
        steps, dense = row_major_strides(keyed, 1), values.strides_as(shape)
        return cls(
            Axes(keyed, (x.strides[:named],)).merged(),
            Axes(shape, (dense,)).taken(others).merged(),
            Axes(shape, (kept_strides(selection, x.shape, x.strides), dense)).taken(sorted(sliced)).merged(),
            Axes(shape, (kept_strides(selection, keyed, steps), *subscripts)).taken(others).merged(),
            tuple(steps[axis] for axis in selection.indexed),
        )

    @property
    def ndims(self) -> tuple[int, ...]:
        return self.targets.ndim, self.positions.ndim, self.slices.ndim

    def words(self) -> tuple[int, ...]:
        return *self.targets.words(), *self.positions.words(), *self.slices.words()
