"""Substitution with L D U, whose triangles `schedule.py` has laid out. Nothing is checked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.jit import Const, Entry, Pointer, Scratch, Tensor, Variable, kernel, loop, record, staged, when
from numr.cpu.simd import (
    cast,
    from_lanes,
    lanes_of,
    load,
    load_first,
    splat,
    store,
    store_first,
    sum_lanes,
)
from numr.cpu.sparse.incomplete.layout import LANES
from numr.cpu.sparse.incomplete.schedule import padding
from numr.cpu.sparse.products.sums import add_product
from numr.cpu.threads.workspace import interrupted, open_workspace


@record
class _Sweep:
    count: int
    steps: Pointer
    #: For each row in turn: its number, and its place in the right-hand side or the solution.
    rows: Pointer
    outer: Pointer
    indices: Pointer
    values: Pointer


def _entry(solve: Callable[..., int], dtype: DType, vectors: DType) -> Entry:
    def enter(scratch: Tensor, is_permuted: Any, *arrays: Tensor) -> Any:
        lower, upper = (_Sweep(x[0].shape[0], *(y.data for y in x)) for x in (arrays[:5], arrays[5:10]))
        return solve(scratch, is_permuted != 0, lower, upper, *arrays[10:])

    sweep = int32, int32, int32, int32, dtype
    return Entry(enter, Scratch, int, *sweep, *sweep, dtype, vectors, vectors)


def solve_vector(dtype: DType, vectors: DType) -> Entry:
    return _entry(_solve_vector, dtype, vectors)


def solve_matrix(dtype: DType, vectors: DType) -> Entry:
    return _entry(_solve_matrix, dtype, vectors)


@kernel
def _solve_vector(
    scratch: Tensor, is_permuted: bool, lower: _Sweep, upper: _Sweep, inverses: Tensor, b: Tensor, out: Tensor
) -> int:
    x, space = open_workspace(scratch).take(out.data, out.shape[0] * is_permuted)
    if space.is_short:
        return space.request
    x = x if is_permuted else out.data
    _sweep_vector(lower, inverses.data, x, b.data, False)
    _sweep_vector(upper, inverses.data, x, out.data, True)
    return 0


@staged
def _sweep_vector(sweep: _Sweep, inverses: Pointer, x: Pointer, outer: Pointer, is_last: Const) -> None:
    """The first sweep reads the right-hand side in `outer`, and the last writes the solution there."""
    turn, used = Variable(0), Variable(0)
    newest_row, newest = Variable(cast(-1, sweep.rows)), Variable(cast(0, x))

    def gather(source: Pointer, indices: Pointer) -> Any:
        return from_lanes([source[indices[lane]] for lane in range(LANES)])

    def products(total: Any, start: Any, stop: Any) -> Any:
        sums = Variable(total)
        with loop(start, stop, LANES) as at:
            sums.value = add_product(
                sums.value, load(sweep.values + at, LANES), gather(x, sweep.indices + at)
            )
        return sums.value

    def finish(at: Any, values: list[Any]) -> None:
        places = [(sweep.rows[at + lane], sweep.outer[at + lane]) for lane in range(len(values))]
        for (row, place), value in zip(places, values, strict=True):
            x[row] = value
            if is_last:
                outer[place] = value

    with loop(0, sweep.count) as number:
        step, at, start = cast(sweep.steps[number], int64), turn.value, used.value
        with when(step >= 0):
            given = gather(x, sweep.rows + at) if is_last else gather(outer, sweep.outer + at)
            given = _times(load(inverses + at, LANES), given) if is_last else given
            solved = -products(-given, start, start + LANES * step)
            finish(at, [solved[lane] for lane in range(LANES)])
            turn.value, used.value = at + LANES, start + LANES * step
        with when(step < 0):
            row, stop = sweep.rows[at], start + padding(~step) + ~step
            total = Variable(_times(inverses[at], x[row]) if is_last else outer[sweep.outer[at]])
            with when(~step > 1):
                total.value -= sum_lanes(products(splat(0, x, LANES), start, stop - 1))
            with when(~step > 0):
                # In a chain, the row before is still in a register.
                with when(sweep.indices[stop - 1] != newest_row.value):
                    newest.value = x[sweep.indices[stop - 1]]
                total.value = add_product(total.value, -sweep.values[stop - 1], newest.value)
            finish(at, [total.value])
            turn.value, used.value, newest_row.value, newest.value = at + 1, stop, row, total.value


def _times(entry: Any, x: Any) -> Any:
    return cast(entry, x) * x


@kernel
def _solve_matrix(
    scratch: Tensor, is_permuted: bool, lower: _Sweep, upper: _Sweep, inverses: Tensor, b: Tensor, out: Tensor
) -> int:
    """`b` and `out` are row-major. Each lane takes a column."""
    lanes, columns = lanes_of(out.data), out.shape[1]
    x, space = open_workspace(scratch).take(out.data, out.shape[0] * lanes)
    if space.is_short:
        return space.request
    for first in range(0, columns, lanes):
        width = min(lanes, columns - first)
        _sweep_panel(lower, inverses.data, x, b.data + first, columns, width, False)
        _sweep_panel(upper, inverses.data, x, out.data + first, columns, width, True)
        if first & 255 == 256 - lanes and interrupted():
            break
    return 0


@staged
def _sweep_panel(
    sweep: _Sweep, inverses: Pointer, x: Pointer, outer: Pointer, stride: int, width: int, is_last: Const
) -> None:
    turn, used, lanes = Variable(0), Variable(0), lanes_of(x)

    def take_rows(abreast: int, start: Any, stop: Any) -> None:
        def own(index: Any) -> Any:
            return x + cast(index, int64) * lanes

        turns = [turn.value + lane for lane in range(abreast)]
        places = [(own(sweep.rows[at]), outer + cast(sweep.outer[at], int64) * stride) for at in turns]
        sums = [
            Variable(-(_times(inverses[at], load(inner)) if is_last else load_first(place, width)))
            for at, (inner, place) in zip(turns, places, strict=True)
        ]
        # Each lane of the layout has a sum of its own, so that none waits for another.
        sums += [Variable(splat(0, x)) for _ in range(LANES - abreast)]

        def add(total: Variable, at: Any) -> None:
            total.value = add_product(total.value, sweep.values[at], load(own(sweep.indices[at])))

        with loop(start, stop - (abreast == 1), LANES) as at:
            for lane, total in enumerate(sums):
                add(total, at + lane)
        if abreast == 1:
            sums[0].value = sum((total.value for total in sums[1:]), sums[0].value)
            with when(stop > start):
                add(sums[0], stop - 1)
        for total, (inner, place) in zip(sums, places, strict=False):
            store(inner, -total.value)
            if is_last:
                store_first(place, -total.value, width)
        turn.value, used.value = turn.value + abreast, stop

    with loop(0, sweep.count) as number:
        step, start = cast(sweep.steps[number], int64), used.value
        with when(step >= 0):
            take_rows(LANES, start, start + LANES * step)
        with when(step < 0):
            take_rows(1, start, start + padding(~step) + ~step)
