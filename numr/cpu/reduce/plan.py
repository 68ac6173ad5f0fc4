"""How a reduction is cut up.

The reduced elements are cut into leaves, and the outputs into panels. One call of a loop folds one
leaf for each output of a panel, and leaves are combined pairwise. Only the leaves affect rounding,
and they follow from shapes, strides and dtypes alone.
"""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline, kernel, record
from numr.cpu.map.axes import Axes, Operands, exchange, longest, simplify
from numr.cpu.map.tiles import BUFFER_BYTES
from numr.cpu.threads.workspace import ceil_div

#: The logical lanes of every loop, at every SIMD level.
LANES = 16
#: The most elements that are combined one after another.
RUN = 16
#: The room for the states of unfinished subtrees.
STATES_BYTES = 64 * 1024

WIDEST_PANEL = 1024
#: Long rows may all fall in one set of the cache, so no more are read at once than a set holds.
_LONG_ROW, _CACHE_WAYS = 128, 8
_TALLEST_LEAF = 32
_ELEMENTS_PER_PANEL = 16 * 1024


@record
class Loops:
    """The functions that are compiled for one reduction; kernel.py describes them."""

    fold_along: int
    fold_across: int
    merge: int
    finish: int
    #: The address of the table of the parameters' addresses.
    parameters: int
    #: The most consecutive elements that each fold loads at once.
    along_lanes: int
    across_lanes: int
    #: Of one vector of states.
    state_bytes: int
    work_per_element: int
    uses_position: bool
    #: Whether a leaf can decide the result.
    may_stop: bool


@record
class Plan:
    """The strides of both sets of axes are those of the inputs, the output, and the elements' positions."""

    loops: Loops
    operands: Operands
    #: A panel lies along the first of these.
    kept: Axes
    #: A leaf lies along the first of these.
    reduced: Axes
    #: Whether the lanes hold different outputs, rather than different elements of one.
    across: bool
    #: The elements that each input's buffer holds.
    capacity: int
    #: Across, the rows that are read at once.
    run_rows: int
    leaf: int
    leaves: int
    panel: int
    panels: int

    @property
    def panel_bytes(self) -> int:
        return ceil_div(self.panel, LANES) * self.loops.state_bytes


@kernel
def make_plan(loops: Loops, operands: Operands, kept: Axes, reduced: Axes) -> Plan:
    outputs, length = kept.extent(0), reduced.extent(0)
    outputs_are_closer = 0 < abs(kept.stride(0, 0)) < abs(reduced.stride(0, 0))
    across = outputs >= LANES // 2 and (length < LANES or outputs_are_closer)
    item_bytes, repeats, in_place = 0, False, across or length >= LANES
    for operand in range(operands.inputs):
        item_bytes += operands.itemsize(operand)
        stride = kept.stride(0, operand) if across else reduced.stride(0, operand)
        repeats |= stride == 0
        in_place &= stride == 0 or stride == operands.itemsize(operand)
    capacity = (BUFFER_BYTES // max(item_bytes, 1)) & -LANES
    run_rows = RUN if outputs < _LONG_ROW else _CACHE_WAYS
    leaf = min(_TALLEST_LEAF, capacity // loops.across_lanes) if in_place else run_rows
    if not across:
        # A few outputs whose elements lie together share a tile, so that their memory is fetched once.
        share = (capacity // outputs) & -LANES if outputs_are_closer else capacity
        leaf = loops.along_lanes * RUN * RUN
        leaf = leaf if in_place else min(leaf, share)
    leaves = max(1, ceil_div(length, leaf) * reduced.size(1))

    depth = max(1, min(length, leaf))
    if across:
        panel = WIDEST_PANEL if in_place else (capacity // depth) & -LANES
    else:
        # Even in place, a last leaf that is shorter than a vector is buffered.
        packed_row = (loops.along_lanes if repeats else LANES) if in_place else (depth + LANES - 1) & -LANES
        panel = min(capacity // packed_row, ceil_div(_ELEMENTS_PER_PANEL, depth * leaves))
        panel = outputs if outputs_are_closer and not in_place else panel
    levels = 2
    while leaves >> levels > 0:
        levels += 1
    panel = min(
        min(panel, outputs), min(WIDEST_PANEL, STATES_BYTES // ((levels + 1) * loops.state_bytes) * LANES)
    )
    panels = ceil_div(outputs, panel) * kept.size(1)
    return Plan(loops, operands, kept, reduced, across, capacity, run_rows, leaf, leaves, panel, panels)


@kernel
def split_axes(
    operands: Operands, mask: int, positions: bool, kept: Pointer, reduced: Pointer
) -> tuple[Axes, Axes]:
    """Fill the two tables. Bit `k` of the mask reduces the axis that is `k` places before the last."""
    output, width = operands.inputs, operands.inputs + 3
    ndim = kept_count = reduced_count = output_back = 0
    for operand in range(operands.inputs):
        ndim = max(ndim, operands.ndim(operand))
    position_stride = 1 if positions else 0
    for back in range(ndim):
        is_reduced = (mask >> back) & 1 == 1
        row = reduced + reduced_count * width if is_reduced else kept + kept_count * width
        row[0] = 1
        for operand in range(operands.inputs):
            row[1 + operand] = operands.stride(operand, back)
            if operands.extent(operand, back) != 1:
                row[0] = operands.extent(operand, back)
        if is_reduced:
            row[1 + output], row[2 + output] = 0, position_stride
            position_stride *= row[0]
            reduced_count += int(row[0] != 1)
        else:
            row[1 + output], row[2 + output] = operands.stride(output, output_back), 0
            kept_count += int(row[0] != 1)
        output_back += int(not is_reduced or operands.ndim(output) == ndim)
    return arranged(kept, width, kept_count), arranged(reduced, width, reduced_count)


@inline
def arranged(table: Pointer, width: int, count: int) -> Axes:
    """Return the axes in the first operand's order, but with the longest in front of a very short one."""
    axes = Axes(table, width, simplify(table, width, count, 0))
    if axes.size(0) == 0:
        table[0] = 0
        return Axes(table, width, 1)
    if axes.extent(0) < LANES // 2:
        exchange(axes, 0, longest(axes, 0))
    return axes
