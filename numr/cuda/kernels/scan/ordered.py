"""Folds that are not associative. A thread takes a line, or one segment of one, from left to right."""

from __future__ import annotations

from numr.contract import bool_, int64
from numr.cuda.jit import (
    Arguments,
    Number,
    Variable,
    Variables,
    constant,
    evaluate,
    global_index,
    leave_if,
    loop,
    minimum,
    when,
)
from numr.cuda.kernels.scan.segments import Segments
from numr.scalar.expression import Expression
from numr.scalar.folds import CLAMPED, OUT_OF_RANGE, Scan


def fold_in_order(
    given: Arguments, scan: Scan, expression: Expression, ndim: int, run: int, folds: bool, reports: bool
) -> None:
    """Load `run` elements before the first is needed. A kernel that `folds` writes only the last result."""
    starts = given.pointers((*expression.inputs, scan.result))
    status = given.status() if reports else None
    segments = Segments.read(given) if folds else None
    items, length = given.integers(2)
    steps, walk = given.integers(len(starts)), given.walk(ndim, len(starts) + 2 * folds)
    leave_if(global_index() >= items)
    offsets = walk.offsets(global_index())
    *sources, target = (start.shifted(offset) for start, offset in zip(starts, offsets, strict=False))
    start, stop, is_outside = constant(int64, 0), length, constant(bool_, False)
    if segments:
        start, stop, is_outside = segments.bounds(offsets[-1])
    carry, is_clamped = Variables(evaluate(scan.identity)), Variable(constant(bool_, False))

    def write(offset: Number) -> None:
        target.shifted(offset)[0], flag = evaluate(scan.finish, *carry.values)
        is_clamped.value |= flag

    for first in loop(start, stop, run):
        positions = [minimum(first + at, stop - 1) for at in range(run)]
        loaded = [
            [x.shifted(at * step)[0] for x, step in zip(sources, steps, strict=False)] for at in positions
        ]
        for at, each in enumerate(loaded):
            with when(first + at < stop):
                is_first = first == start if at == 0 else constant(bool_, False)
                carry.values = evaluate(scan.step, *carry.values, *evaluate(expression, *each), is_first)
                if not folds:
                    write(positions[at] * steps[-1])
        carry.values = evaluate(scan.settle, *carry.values)
    if folds:
        write(0)
    if status:
        status.flag(is_clamped.value, CLAMPED)
        status.flag(is_outside, OUT_OF_RANGE)
