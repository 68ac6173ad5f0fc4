"""A correlation straight from global memory, for few filters or few terms."""

from __future__ import annotations

from numr.contract import int32
from numr.cuda.jit import (
    Arguments,
    Number,
    Value,
    Variables,
    added,
    cast,
    constant,
    convert,
    fma,
    global_index,
    leave_if,
    loop,
    minimum,
    warp_reduce,
    when,
)
from numr.cuda.kernels.convolution.windows import Windows
from numr.gpu.convolution.forms import Numbering
from numr.gpu.gemm.forms import Arithmetic, Ending


def direct_correlation(
    given: Arguments,
    arithmetic: Arithmetic,
    ending: Ending,
    ndim: int,
    numbering: Numbering,
    height: int,
    width: int,
    team: int,
) -> None:
    """A thread or a warp sums one part of the depth for neighbouring filters and spread windows."""
    starts, windows = given.pointers(arithmetic.words), Windows(given, ending, ndim, numbering)
    (span, part_size), down, across, count = given.integers(2), *(given.divisor() for _ in range(3))
    member, (dtype,) = convert(global_index() % team, int32), arithmetic.sums
    rest, left = across.divmod(global_index() // team)
    rest, top = down.divmod(rest)
    part, number = count.divmod(rest)
    first = part * span
    leave_if((first >= windows.depth) & (part > 0))
    windows.turn_to(number, part * part_size, starts)
    steps = [at * across.value for at in range(width)]
    lines = windows.lines(0, top * height, range(height)), windows.lines(1, left, steps)

    def load(side: int, k: Value) -> list[Number]:
        term = windows.term(side, first + k)
        places = [windows.element(starts[side], line, term) for line in lines[side]]
        return [cast(x.get(0, is_inside), arithmetic.words[side], dtype) for x, is_inside in places]

    sums = [Variables([constant(dtype, 0)] * height) for _ in steps]
    for k in loop(member, convert(minimum(windows.depth - first, span), int32), team, unroll=2):
        weights = load(0, k)
        for totals, y in zip(sums, load(1, k), strict=True):
            totals.values = [fma(x, y, total) for x, total in zip(weights, totals.values, strict=True)]
    joined = [warp_reduce(totals.values, added, team) for totals in sums]
    with when(member == 0):
        for step, each in zip(steps, joined, strict=True):
            windows.write(top * height, left + step, 1, [[x] for x in each])
