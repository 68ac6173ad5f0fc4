"""Write a plan into a block of memory. As in a driver, nothing is written once the memory is short."""

from __future__ import annotations

from typing import Any

from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.layout import (
    ABREAST,
    CHIRP,
    HEADER_WORDS,
    Plan,
    Schedule,
    Sweep,
    as_words,
    group_start,
    pitch_for,
    write_words,
)
from numr.cpu.fft.passes import LARGEST_BUTTERFLY
from numr.cpu.fft.roots import write_root, write_root_cell
from numr.cpu.fft.routes import choose_route, next_radix
from numr.cpu.fft.split import cell_size
from numr.cpu.fft.tuning import (
    FAR_BYTES,
    FAR_ROW_BYTES,
    GOOD_PANEL_BYTES,
    MOST_FAR_PANEL_BYTES,
    MOST_PANEL_BYTES,
    MOST_WHOLE_TWIDDLE_BYTES,
    ROW_BYTES,
)
from numr.cpu.jit import Pointer, inline, kernel, staged
from numr.cpu.simd import address_of, as_pointer, lanes_of, size_of, stack_array
from numr.cpu.threads.workspace import Workspace, ceil_div

_MOST_PASSES = 64


@inline
def write_plan(space: Workspace, like: Pointer, kind: int, length: int, lines: int, is_strided: bool) -> Any:
    """Return the plan, which starts the space and still lacks any filter, and the space that is left."""
    lanes = lanes_of(like)
    route, rows, columns = choose_route(kind, length, lanes, lines, is_strided)
    header, space = space.take(as_words(like), HEADER_WORDS)
    total = rows * columns
    # The length, columns, reach and twisted rows of each sweep.
    one, other = (rows, columns, lanes, rows), (columns, rows, lanes, 0)
    if route == ABREAST:
        one, other = (rows, lanes, lanes, 0), (1, lanes, lanes, 0)
    elif route != CHIRP and kind == FROM_REAL:
        one, other = (rows, columns, 2 * lanes, rows // 2 + 1), (columns, rows // 2 + 1, lanes, 0)
    elif route != CHIRP and kind == TO_REAL:
        one, other = (columns, rows // 2 + 1, lanes, columns), (rows, columns, 2 * lanes, 0)
    first, space = _write_sweep(space, like, one, total)
    second, space = _write_sweep(space, like, other, total)
    middle = max(_sweep_size(like, one), _sweep_size(like, other))
    joins = length // 4 + 1 if route == ABREAST and kind != COMPLEX else 0
    roots, space = space.take(like, 2 * (length + 2 * lanes if route == CHIRP else joins))
    spectrum, space = space.take(like, middle if route == CHIRP else 0)
    plan = Plan(as_pointer(header, like))
    if not space.is_short:
        panel = max(first.panel_groups * first.schedule.pitch, second.panel_groups * second.schedule.pitch)
        panel = max(panel, pitch_for(length, like) if route == ABREAST else 0)
        write_words(header, route, kind, length, first, second, roots, spectrum, panel, middle)
        for k in range(joins):
            write_root(roots + 2 * k, 1, k, length, 0)
    return plan, space


@staged
def _sweep_size(like: Pointer, shape: Any) -> Any:
    length, columns, reach, _ = shape
    return ceil_div(columns, reach) * pitch_for(length, like)


@kernel
def _write_sweep(space: Workspace, like: Pointer, shape: Any, total: int) -> Any:
    length, columns, reach, rows = shape
    groups, whole = ceil_div(columns, reach), columns // reach
    factored = int(2 * size_of(like) * rows * columns > MOST_WHOLE_TWIDDLE_BYTES)
    header, space = space.take(as_words(like), HEADER_WORDS)
    schedule, space = _write_schedule(space, like, length)
    coarse, space = space.take(like, 2 * rows * groups * factored)
    fine, space = space.take(like, 2 * rows * reach * (1 if factored else groups))
    sweep = Sweep(as_pointer(header, like))
    if not space.is_short:
        width = _panel_groups(length, groups, cell_size(like) * size_of(like))
        panels = ceil_div(whole, width) + groups - whole
        write_words(
            header, schedule, columns, reach, groups, whole, panels, width, rows, factored, coarse, fine
        )
        _write_twists(sweep, total)
    return sweep, space


@inline
def _panel_groups(length: int, groups: int, cell_bytes: int) -> int:
    """Longer rows stream better, above all from main memory, but smaller panels stay in the cache."""
    group_bytes = length * cell_bytes
    if groups * group_bytes > FAR_BYTES:
        return max(1, min(FAR_ROW_BYTES // cell_bytes, MOST_FAR_PANEL_BYTES // group_bytes))
    width = min(max(GOOD_PANEL_BYTES // group_bytes, ROW_BYTES // cell_bytes), 2 * ROW_BYTES // cell_bytes)
    return max(1, min(width, MOST_PANEL_BYTES // group_bytes))


@inline
def _write_twists(sweep: Sweep, total: int) -> None:
    lanes = lanes_of(sweep.memory)
    spacing, coarse, fine = sweep.reach // lanes, sweep.coarse, sweep.fine
    for group in range(sweep.groups):
        start = group_start(sweep, group)
        for row in range(sweep.twisted_rows):
            if sweep.is_factored:
                write_root(coarse, 1, row * start, total, 0)
                coarse += 2
            if group == 0 or not sweep.is_factored:
                for odd in range(spacing):
                    write_root_cell(fine, row, start + odd, spacing, total, sweep.is_factored)
                    fine += 2 * lanes


@inline
def _write_schedule(space: Workspace, like: Pointer, length: int) -> Any:
    chosen = stack_array(as_words(like), _MOST_PASSES)
    passes = _choose_radices(length, chosen)
    header, space = space.take(chosen, HEADER_WORDS + 2 * passes + length + 1)
    radices = header + HEADER_WORDS
    addresses, places = radices + passes, radices + 2 * passes
    span = 1
    for index in range(passes):
        radix = chosen[index]
        twiddles, space = space.take(like, 2 * (span * (radix - 1) + radix))
        if not space.is_short:
            radices[index], addresses[index] = radix, address_of(twiddles)
            _write_twiddles(twiddles, radix, span)
        span *= radix
    if not space.is_short:
        write_words(header, length, passes, radices, addresses, places, pitch_for(length, like))
        _write_places(places, radices, passes, length)
    return Schedule(as_pointer(header, like)), space


@inline
def _choose_radices(length: int, radices: Pointer) -> int:
    """Write the radices and return their count.

    The ends need butterflies of their own. The smallest comes last, where registers are scarcest
    and its rows of output, a multiple of 4 KiB apart if `length` is a power of two, share a cache set.
    """
    radices[0] = next_radix(length)
    if radices[0] > LARGEST_BUTTERFLY:
        radices[0] = 1
    length //= radices[0]
    count, last = 1, 1
    while length > 1:
        radix = next_radix(length)
        length //= radix
        if radix <= LARGEST_BUTTERFLY and (last == 1 or radix < last):
            radix, last = last, radix
        if radix > 1:
            radices[count] = radix
            count += 1
    radices[count] = last
    return count + 1


@inline
def _write_twiddles(twiddles: Pointer, radix: int, span: int) -> None:
    for k in range(span):
        for j in range(1, radix):
            write_root(twiddles + 2 * (k * (radix - 1) + j - 1), 1, j * k, span * radix, 0)
    for j in range(radix):
        write_root(twiddles + 2 * (span * (radix - 1) + j), 1, j, radix, 0)


@inline
def _write_places(places: Pointer, radices: Pointer, passes: int, length: int) -> None:
    """The last pass takes the lowest digit of an input's index, and has the widest span."""
    places[0], places[length] = 0, length
    count, span = 1, length
    for index in range(passes - 1, -1, -1):
        span //= radices[index]
        for at in range(count, count * radices[index]):
            places[at] = places[at - count] + span
        count *= radices[index]
