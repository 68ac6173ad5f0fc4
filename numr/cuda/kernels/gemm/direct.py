"""Products straight from global memory, and the sum of a product's parts."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import int32
from numr.cuda.jit import (
    Arguments,
    Number,
    Variables,
    cast,
    constant,
    evaluate,
    fma,
    global_index,
    leave_if,
    loop,
    minimum,
    warp_reduce,
    when,
)
from numr.cuda.kernels.gemm.results import Results
from numr.gpu.gemm.forms import Arithmetic, Ending, Fold


def no_terms(arithmetic: Arithmetic) -> list[Number]:
    return evaluate(arithmetic.fold.start) if arithmetic.fold else [constant(arithmetic.sums[0], 0)]


def with_term(arithmetic: Arithmetic, state: Sequence[Number], x: Number, y: Number) -> list[Number]:
    return evaluate(arithmetic.fold.absorb, *state, x, y) if arithmetic.fold else [fma(x, y, state[0])]


def direct_product(
    given: Arguments, arithmetic: Arithmetic, ending: Ending, ndim: int, height: int, width: int
) -> None:
    """A thread sums a patch of neighbouring rows and spread columns, and leaves all reuse to the cache."""
    starts, results = given.pointers(arithmetic.words), Results(given, ending, ndim)
    count, depth, across, down = given.integer(), given.integer(int32), given.divisor(), given.divisor()
    strides = [given.integers(2) for _ in starts]
    rest, left = across.divmod(global_index())
    number, top = down.divmod(rest)
    leave_if(number >= count)
    rows = [top * height + at for at in range(height)]
    columns = [left + at * across.value for at in range(width)]
    lines = [
        [start.shifted(offset + minimum(line, length - 1) * stride) for line in each]
        for start, offset, each, length, (stride, _) in zip(
            starts,
            results.choose(number),
            (rows, columns),
            (results.rows, results.columns),
            strides,
            strict=True,
        )
    ]

    def load(side: int, k: Number) -> list[Number]:
        loaded = [line.shifted(k * strides[side][1])[0] for line in lines[side]]
        if arithmetic.fold:
            return loaded
        loaded = [cast(x, arithmetic.words[side], arithmetic.sums[0]) for x in loaded]
        return [x.conj() for x in loaded] if arithmetic.conjugates[side] else loaded

    sums = [[Variables(no_terms(arithmetic)) for _ in rows] for _ in columns]
    for k in loop(0, depth, unroll=1 if arithmetic.fold else 4):
        of_rows, of_columns = load(0, k), load(1, k)
        for states, y in zip(sums, of_columns, strict=True):
            for state, x in zip(states, of_rows, strict=True):
                state.values = with_term(arithmetic, state.values, x, y)
    for column, states in zip(columns, sums, strict=True):
        results.write(rows[0], column, 1, [state.values for state in states])


def join_parts(given: Arguments, fold: Fold, ending: Ending, ndim: int, team: int) -> None:
    """A team of lanes sums one element of each row-major part, in a fixed order."""
    sources, results = given.pointers(fold.absorb.inputs[len(ending.sums) :]), Results(given, ending, ndim)
    (size, parts), columns, rows = given.integers(2), given.divisor(), given.divisor()
    position, member = global_index() // team, global_index() % team
    state = Variables(evaluate(fold.start))
    for part in loop(member, parts, team, unroll=4):
        loaded = [x[part * size + minimum(position, size - 1)] for x in sources]
        state.values = evaluate(fold.absorb, *state.values, *loaded)
    total = warp_reduce(state.values, lambda a, b: evaluate(fold.combine, *a, *b), team)
    with when((member == 0) & (position < size)):
        rest, column = columns.divmod(position)
        number, row = rows.divmod(rest)
        results.choose(number)
        results.write(row, column, 1, [total])
