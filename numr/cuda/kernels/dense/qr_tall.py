"""Householder QR of a panel too tall for strips: a launch to each column, with many blocks."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from numr.contract import DType, int32, real_dtype
from numr.cuda.jit import (
    WARP,
    Arguments,
    Matrix,
    Number,
    Pointer,
    Value,
    Variable,
    added,
    block_index,
    block_reduce,
    block_size,
    constant,
    convert,
    fma,
    lane_index,
    leave_if,
    loop,
    select,
    thread_index,
    warp_index,
    warp_reduce,
    when,
)
from numr.cuda.kernels.dense.quotients import powers_near, taxicab_size
from numr.cuda.kernels.dense.reflectors import Reflector, inner_product, total
from numr.cuda.kernels.dense.relay import is_last


class _Sums(NamedTuple):
    """For each of a matrix's `parts` of rows: the tail's 1-norm there, and its scaled products."""

    sizes: Pointer
    products: Pointer
    parts: Value


def qr_column(given: Arguments, dtype: DType, slots: int, group: int) -> None:
    """Apply the last reflector and measure the next, in `group` columns of some rows to a block.

    The columns of `a` are contiguous. Every block needs the step's
    column as it was, so the new one goes to `tails`. A record has the scale, the factor and the multiples.
    """
    a, counters, sizes = given.stack(dtype), given.pointer(int32), given.pointer(real_dtype(dtype))
    taus, tails, records, products = given.pointers([dtype] * 4)
    height, steps, step, stop, reflects, width = given.integers(6)
    groups, parts = given.divisor(), given.divisor()
    rest, own = groups.divmod(block_index())
    (number, part), thread = parts.divmod(rest), thread_index()
    matrix, record = a.matrix(number).from_(0, step), records + number * (width + 2)
    earlier, tail = (tails + (2 * number + (x & 1)) * height for x in (step + 1, step))
    sums = _Sums(sizes + number * parts.value, products + number * parts.value * width, parts.value)
    rows = [step + part * (slots * block_size()) + thread + x * block_size() for x in range(slots)]
    is_reflected, columns = reflects != 0, stop - step
    scale, factor = record.get(0, is_reflected).real, record.get(1, is_reflected)
    vector = [earlier.get(x, is_reflected & (x < height)) * scale * factor for x in rows]

    def updated(at: Number) -> list[Number]:
        multiple, column = record.get(2 + at, is_reflected & (at < columns)), matrix.at(0, at)
        entries = [column.get(x, (at < columns) & (x < height)) for x in rows]
        return [fma(-v, multiple, x) for v, x in zip(vector, entries, strict=True)]

    def store(column: Pointer, values: list[Number], condition: Value) -> None:
        for row, x in zip(rows, values, strict=True):
            with when(condition & (row < height)):
                column[row] = x

    places = [own * group + at for at in range(group)]
    leading, others = updated(0), [updated(at) for at in places]
    store(matrix.at(0, -1), vector, is_reflected & (own == 0))
    leave_if(columns == 0)
    store(tail, leading, own == 0)
    for at, values in zip(places, others, strict=True):
        store(matrix.at(0, at), values, is_reflected & (at > 0) & (at < columns))
    leading = [select((row > step) & (row < height), x, 0) for row, x in zip(rows, leading, strict=True)]
    (size,) = block_reduce([total([taxicab_size(x) for x in leading])], added)
    leading = [x * powers_near(size)[1] for x in leading]
    others[0] = select(own == 0, leading, others[0])
    found = block_reduce([inner_product(leading, x) for x in others], added)
    with when(thread == 0):
        sums.sizes[part] = size
        for at, x in zip(places, found, strict=True):
            sums.products[at * sums.parts + part] = x
    leave_if(~is_last(counters + number, convert(groups.value * parts.value, int32)))
    _decide(sums, tail[step], matrix.from_(step, 0), columns, record, taus + (number * steps + step))


def _decide(sums: _Sums, head: Number, top: Matrix, columns: Value, record: Pointer, tau: Pointer) -> None:
    """Make the reflector and finish its row of R, with a warp to a column."""

    def summed(term: Callable[[Value], Number], dtype: DType) -> Number:
        found = Variable(constant(dtype, 0))
        for part in loop(lane_index(), sums.parts, WARP, unroll=4):
            found.value += term(part)
        return warp_reduce([found.value], added)[0]

    def ratio(part: Value) -> Value:
        return powers_near(sums.sizes[part])[0] * scale

    size = summed(lambda part: sums.sizes[part], sums.sizes.dtype)
    power, scale = powers_near(size + taxicab_size(head))
    squares = summed(lambda part: sums.products[part].real * ratio(part) * ratio(part), size.dtype)
    reflector = Reflector.of(head, size, squares, power, scale)
    with when(thread_index() == 0):
        record[0], record[1] = convert(scale, head.dtype), reflector.factor
        top[0, 0], tau[0] = reflector.beta, reflector.tau
    for at in loop(1 + warp_index(), columns, block_size() // WARP):
        products = sums.products + at * sums.parts
        product = summed(lambda part, products=products: products[part] * ratio(part), head.dtype)  # type: ignore[misc]
        with when(lane_index() == 0):
            # The next launch counts its columns from the next step.
            record[1 + at] = multiple = reflector.multiple(top[0, at], product)
            top[0, at] -= multiple
