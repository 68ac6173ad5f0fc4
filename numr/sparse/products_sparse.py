"""The product of two sparse matrices."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.contract import DType, int64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import COMPOSED, NO_FLOAT_RESULTS
from numr.core.launch import Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import tracer_of
from numr.sparse.products_dense import STRIDED_PRODUCT, arithmetic_of, check_vectors, report
from numr.sparse.structure.assembly import kept_before, line_numbers
from numr.sparse.structure.checking import last_pointer, survey
from numr.sparse.structure.records import Lines, index_dtype, worth_storing

#: The kernels keep a dense row. Where that would be mostly unused, the columns are numbered afresh.
_MOST_EMPTY_COLUMNS = 1 << 20

#: Its options are the number of columns.
COUNT = Op(
    "count_sparse_product",
    lambda _, indices, indptr, *right: indptr.replace(dtype=int64),
    lambda backend, columns, inputs, outputs: backend.count_sparse_product(columns, inputs, outputs),  # type: ignore[attr-defined]
    on_status=lambda status, *_: report("matmul", status, int64),
    derivative=NO_FLOAT_RESULTS,
)


def _rule(options: tuple[Any, ...], *inputs: Spec) -> Specs:
    _, _, entries, dtype, index = options
    check_vectors(*inputs[:2])
    check_vectors(*inputs[3:5])
    starts = inputs[-1]
    return starts.replace((entries,), dtype), starts.replace((entries,), index), starts.replace(dtype=index)


def _filled(options: tuple[Any, ...], *operands: Array) -> tuple[Array, Array, Array]:
    name, width, _, dtype, index = options
    a_data, a_indices, a_indptr, b_data, b_indices, b_indptr, _ = operands
    b = Lines(b_indptr, b_indices, b_data, width)
    product = _by_expansion(name, Lines(a_indptr, a_indices, a_data, b.height), b, dtype).indexed_by(index)
    return product.data, product.indices, product.indptr


#: Its options are the public name, the columns and the entries of the result, and its two dtypes.
FILL = Op(
    "fill_sparse_product",
    _rule,
    lambda backend, options, inputs, outputs: backend.fill_sparse_product(options[1], inputs, outputs),  # type: ignore[attr-defined]
    on_status=lambda status, options, _: report(options[0], status, options[3]),
    composed=_filled,
    derivative=COMPOSED,
)


def times_lines(name: str, a: Lines, b: Lines, dtype: DType | None) -> Lines:
    """Return the rows of a product, which hold no zeros and no duplicates, but may be unsorted."""
    common, stored, result = arithmetic_of(name, a.data._spec, b.data._spec, dtype)
    a, b = (x if x.data.dtype is common else x.holding(x.data.astype(common)) for x in (a, b))
    if a.indices.dtype is not b.indices.dtype:
        a, b = a.indexed_by(int64), b.indexed_by(int64)
    if not hasattr(a.data.device._backend, "fill_sparse_product") or tracer_of((a.data, b.data)):
        product = _by_expansion(name, survey(name, a)[0], survey(name, b)[0], stored)
    elif b.width > 8 * b.entries + _MOST_EMPTY_COLUMNS:
        product = _by_used_columns(name, a, survey(name, b)[0], stored)
    else:
        product = _by_rows(name, a, b, stored)
    return product if stored is result else product.holding(product.data.astype(result))


def _by_rows(name: str, a: Lines, b: Lines, dtype: DType) -> Lines:
    starts = apply(COUNT, b.width, a.indices, a.indptr, b.indices, b.indptr)
    entries = last_pointer(starts)
    # The kernel's marks count the entries from 1, and a damaged row may add a whole width before it is seen.
    options = name, b.width, entries, dtype, index_dtype(a.height, b.width + entries + 1)
    data, indices, indptr = apply(
        FILL, options, a.data, a.indices, a.indptr, b.data, b.indices, b.indptr, starts
    )
    if (kept := last_pointer(indptr)) < entries:
        data, indices = data[:kept], indices[:kept]
        if 2 * kept < entries:
            data, indices = data.copy(), indices.copy()
    return Lines(indptr, indices, data, b.width)


def _by_used_columns(name: str, a: Lines, b: Lines, dtype: DType) -> Lines:
    used, ranks = ops.unique_inverse(b.indices)
    indptr, indices, data, _ = _by_rows(
        name, a, Lines(b.indptr, ranks.astype(used.dtype), b.data, len(used)), dtype
    )
    index = index_dtype(a.height, b.width, len(data))
    return Lines(indptr.astype(index), used[indices].astype(index), data, b.width)


def _by_expansion(name: str, a: Lines, b: Lines, dtype: DType) -> Lines:
    """List every term, and sort them by their place in the result. A sparse product then sums each run."""
    device, starts = a.data.device, b.indptr[:-1][a.indices]
    lengths = b.indptr[1:][a.indices] - starts
    ends = ops.cumulative_sum(lengths, dtype=int64)
    in_a = ops.repeat(ops.arange(a.entries, device=device), lengths)
    in_b = ops.arange(len(in_a), device=device) + (starts + lengths - ends)[in_a]
    row, col = line_numbers(a)[in_a], b.indices[in_b]
    order = ops.lexsort((col, row))
    col = col[order]
    is_bound = ops.ones(len(order) + 1, bool, device=device)
    is_bound[1:-1] = (row[1:] != row[:-1]) | (col[1:] != col[:-1])
    runs = ops.flatnonzero(is_bound)
    options = name, "csr", len(runs) - 1, b.entries, dtype
    sums: Array = apply(STRIDED_PRODUCT, options, a.data[in_a[order]], in_b[order], runs, b.data)
    is_kept, index = worth_storing(sums), index_dtype(a.height, b.width, len(sums))
    indptr = ops.searchsorted(row[runs[:-1]], ops.arange(a.height + 1, device=device)).astype(index)
    return Lines(kept_before(indptr, is_kept), col[runs[:-1]][is_kept].astype(index), sums[is_kept], b.width)
