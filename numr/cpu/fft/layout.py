"""What a plan holds. Each record here is a view of words in the plan's memory, in the order declared."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import types

from numr.cpu.fft.split import cell_size
from numr.cpu.jit import Pointer, inline, record, staged
from numr.cpu.jit.types import PointerType
from numr.cpu.jit.values import as_value
from numr.cpu.simd import CACHE_LINE_BYTES, address_of, as_pointer, pointer_at, select

#: The routes: a line in each lane, a line folded into a grid, or Bluestein's convolution on a grid.
ABREAST, GRID, CHIRP = range(3)
HEADER_WORDS = 16


@staged
def as_words(pointer: Pointer) -> Any:
    return as_pointer(pointer, types.int64)


@staged
def write_words(memory: Pointer, *fields: Any) -> None:
    """Write ints, and the addresses of pointers and views."""
    for index, field in enumerate(fields):
        value = as_value(getattr(field, "memory", field))
        as_words(memory)[index] = address_of(value) if isinstance(value.type, PointerType) else value


def word(index: int) -> Any:
    return property(staged(lambda view: as_words(view.memory)[index]))


def _table(index: int, view_as: Callable[[Pointer], Any] = lambda reals: reals) -> Any:
    return property(staged(lambda view: view_as(pointer_at(as_words(view.memory)[index], view.memory))))


@record
class Schedule:
    """The passes that transform `length` cells, each lane on its own, by decimation in time."""

    memory: Pointer

    length = word(0)
    #: At least two. The first and last have butterflies of their own, if only that of radix 1.
    passes = word(1)
    radices = _table(2, as_words)
    #: The address of each pass's twiddles. The radix's own roots follow them.
    twiddles = _table(3, as_words)
    #: The cell of each input, and so of the first pass's results: the digit reversal. One more is spare.
    places = _table(4, as_words)
    #: The reals from one group's cells to the next's. The spare cell keeps them in different cache sets.
    pitch = word(5)


@record
class Sweep:
    """Transforms down the columns of a matrix. A *group* of columns fills the lanes.

    A last group that would be short starts early instead, and overlaps the one before. A *panel* of
    groups is read or written together, so that each row gives several cache lines.
    """

    memory: Pointer

    schedule = _table(0, Schedule)
    columns = word(1)
    #: The columns in a group: one for each lane, or two if they are real.
    reach = word(2)
    groups = word(3)
    whole_groups = word(4)
    panels = word(5)
    panel_groups = word(6)
    #: The rows that are twiddled afterwards. A small grid has every twiddle, as `fine[group, row, column]`.
    #: A large one saves memory by factoring them, as `coarse[group, row] * (1 + fine[row, column])`.
    twisted_rows = word(7)
    is_factored = word(8)
    coarse = _table(9)
    fine = _table(10)


@record
class Plan:
    memory: Pointer

    route = word(0)
    kind = word(1)
    length = word(2)
    first = _table(3, Sweep)
    second = _table(4, Sweep)
    #: Abreast, the roots that join the halves of a real line; for Bluestein, the chirp.
    roots = _table(5)
    #: The spectrum of Bluestein's filter, in the second sweep's cells.
    filter = _table(6)
    #: The reals in each of a thread's two panels, and in the cells between two sweeps.
    panel_size = word(7)
    middle_size = word(8)


@staged
def plan_at(address: int, like: Pointer) -> Plan:
    """Return the plan in the block at this address. It starts on the first whole cache line."""
    return Plan(pointer_at((address + (CACHE_LINE_BYTES - 1)) & -CACHE_LINE_BYTES, like))


@staged
def group_start(sweep: Sweep, group: int) -> Any:
    """Return a group's first column."""
    start, last = group * sweep.reach, sweep.columns - sweep.reach
    return select(start < last, start, last)


@inline
def panel_extent(sweep: Sweep, panel: int) -> tuple[int, int]:
    """Return a panel's first group and how many it has. An overlapping group is a panel of its own."""
    first = min(panel * sweep.panel_groups, sweep.whole_groups)
    return first, max(1, min(sweep.panel_groups, sweep.whole_groups - first))


@staged
def pitch_for(length: int, like: Pointer) -> Any:
    return (length + 1) * cell_size(like)
