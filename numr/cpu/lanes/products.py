"""Products of thin matrices, whose rows would not fill a vector: one in each lane."""

from __future__ import annotations

from numr.contract import DType
from numr.cpu.jit import Entry
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import span, strips
from numr.cpu.lanes.numbers import Running, add_product
from numr.cpu.simd import select


def gemm(dtype: DType, shapes: Shapes = ()) -> Entry:
    return lanes_entry(_gemm, [dtype, dtype], [dtype], shapes=shapes)


def _gemm(group: Group, a: Stack, b: Stack, out: Stack) -> None:
    # A 1-d `a` is read as a column, which lies as its row would.
    left = group.read(a).shaped(select(a.tensor.ndim == 1, 1, a.rows), b.rows)
    right = group.read(b)
    product = group.take(left.rows, right.columns, left.is_complex)
    for rows in strips(0, left.rows):
        for column in span(0, right.columns):
            sums = [Running(product.zero) for _ in rows]
            for inner in span(0, right.rows):
                factor = right[inner, column]
                for row, total in zip(rows, sums, strict=True):
                    total.value = add_product(total.value, left[row, inner], factor)
            for row, total in zip(rows, sums, strict=True):
                product[row, column] = total.value
    group.write(out, product)
