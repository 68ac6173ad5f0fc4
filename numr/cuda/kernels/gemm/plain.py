"""One thread for each element of a product."""

from numr.contract import DType
from numr.cuda.jit import Arguments, Variable, constant, fma, global_index, leave_if, loop


def plain_product(given: Arguments, dtype: DType, conjugates: tuple[bool, bool]) -> None:
    stacks = [given.stack(dtype) for _ in range(3)]
    count, rows, columns, depth, adds, lower = given.integers(6)
    scale, at = given.number(dtype), global_index()
    number, row, column = at // (rows * columns), at // columns % rows, at % columns
    leave_if((number >= count) | ((lower != 0) & (column > row)))
    (a, b, c), total = (x.matrix(number) for x in stacks), Variable(constant(dtype, 0))
    for k in loop(0, depth):
        x, y = (
            z.conj() if flag else z for z, flag in zip((a[row, k], b[k, column]), conjugates, strict=True)
        )
        total.value = fma(x, y, total.value)
    c[row, column] = fma(scale, total.value, c.at(row, column).get(0, adds != 0))
