"""Sparse arrays made of other arrays: stacks, grids of blocks, and Kronecker products."""

from __future__ import annotations

from itertools import accumulate
from typing import Any, NamedTuple

from numr import ops
from numr.contract import DTypeLike
from numr.core.array import Array
from numr.ops.conversion import as_operand
from numr.ops.meeting import met
from numr.sparse.arguments import as_sparse_shape, dtype_on
from numr.sparse.diagonals import eye_array
from numr.sparse.forms import checked_format, empty, from_array
from numr.sparse.operands import as_sparse, issparse
from numr.sparse.stored import Stored, made_of
from numr.sparse.structure.combination import kronecker
from numr.sparse.structure.records import Lines, Triplets, index_dtype


class _Placed(NamedTuple):
    block: Any
    top: int
    left: int


def block_array(blocks: Any, *, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return the matrix with these rows of blocks, where None stands for zeros.

    Blocks may be sparse or dense. The result is by default CSR or CSC if all of them are, and otherwise COO.

    >>> block_array([[[[1, 2]], None], [None, [[3]]]]).toarray()
    Array([[1, 2, 0],
           [0, 0, 3]])
    """
    name = "block_array"
    grid = [_as_list(name, row) for row in _as_list(name, blocks)]
    if len(lengths := {len(row) for row in grid}) > 1:
        raise ValueError(f"{name}: each row needs as many blocks, not {sorted(lengths)}; fill up with None")
    return _of_grid(name, grid, format, dtype)


def hstack(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return the blocks side by side. A vector is a row, and the format is as in `block_array`.

    >>> hstack([[[1], [2]], eye_array(2)]).toarray()
    Array([[1., 1., 0.],
           [2., 0., 1.]])
    """
    return _of_grid("hstack", [_as_list("hstack", blocks)], format, dtype)


def vstack(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return the blocks one above another. A vector is a row, and the format is as in `block_array`.

    >>> vstack([[1, 2], eye_array(1, 2)]).toarray()
    Array([[1., 2.],
           [1., 0.]])
    """
    return _of_grid("vstack", [[block] for block in _as_list("vstack", blocks)], format, dtype)


def block_diag(mats: Any, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return the matrix with these blocks along its diagonal, by default as COO.

    >>> block_diag([[[1, 2]], 3]).toarray()
    Array([[1, 2, 0],
           [0, 0, 3]])
    """
    name = "block_diag"
    blocks = _as_blocks(name, _as_list(name, mats))
    tops, lefts = (list(accumulate((x._plane[axis] for x in blocks), initial=0)) for axis in (0, 1))
    placed = list(map(_Placed, blocks, tops, lefts))
    return _joined(name, placed, (tops[-1], lefts[-1]), checked_format(name, format, "coo"), dtype)


def _as_list(name: str, blocks: Any) -> list[Any]:
    if issparse(blocks) or not hasattr(blocks, "__iter__"):
        raise TypeError(f"{name}: needs a sequence of blocks, not a {type(blocks).__name__}")
    if not (listed := list(blocks)):
        raise ValueError(f"{name}: needs at least one block")
    return listed


def _as_blocks(name: str, given: list[Any]) -> list[Any]:
    """Return numr's sparse arrays. What came from outside numr joins the device of the rest."""
    own = [x.data if isinstance(x, Stored) else x for x in given if isinstance(x, Stored | Array)]
    if len(devices := {str(x.device) for x in own}) > 1:
        raise ValueError(f"{name}: the blocks are on the devices {sorted(devices)}; use to_device()")

    def convert(block: Any) -> Any:
        if issparse(block):
            return as_sparse(name, block).to_device(own[0].device) if own else as_sparse(name, block)
        dense = as_operand(block, *own[:1])
        return from_array(name, "coo", dense if dense.ndim else dense.reshape(1, 1))

    blocks = list(map(convert, given))
    return list(met(given, blocks)) if own else blocks


def _of_grid(name: str, grid: list[list[Any]], format: str | None, dtype: DTypeLike | None) -> Any:
    given = {(i, j): x for i, row in enumerate(grid) for j, x in enumerate(row) if x is not None}
    blocks = dict(zip(given, _as_blocks(name, list(given.values())), strict=True))
    tops, lefts = _bounds(name, blocks, 0, len(grid)), _bounds(name, blocks, 1, len(grid[0]))
    formats = {block.format for block in blocks.values()}
    is_uniform = len(formats) == 1 and len(blocks) == len(grid) * len(grid[0])
    format = checked_format(name, format, formats.pop() if is_uniform else "coo")
    placed = [_Placed(block, tops[i], lefts[j]) for (i, j), block in blocks.items()]
    return _joined(name, placed, (tops[-1], lefts[-1]), format, dtype)


def _bounds(name: str, blocks: dict[tuple[int, int], Any], axis: int, count: int) -> list[int]:
    """Return where each row of blocks starts, or each column, and where the last ends."""
    first: dict[int, tuple[int, int]] = {}
    for at, block in blocks.items():
        model = first.setdefault(at[axis], at)
        if block._plane[axis] != blocks[model]._plane[axis]:
            raise ValueError(
                f"{name}: block {list(at)} of shape {block.shape} must have as many "
                f"{('rows', 'columns')[axis]} as block {list(model)} of shape {blocks[model].shape}"
            )
    return list(
        accumulate((blocks[first[k]]._plane[axis] if k in first else 0 for k in range(count)), initial=0)
    )


def _joined(
    name: str, placed: list[_Placed], shape: tuple[int, int], format: str, dtype: DTypeLike | None
) -> Any:
    if not placed:
        return empty(name, format, shape, dtype, None)
    as_sparse_shape(name, shape)
    values = [x.block.data for x in placed]
    wanted = ops.result_type(*values) if dtype is None else dtype_on(values[0].device, dtype)
    placed = [x._replace(block=x.block.astype(wanted, copy=False)) for x in placed]
    for own, axis in (("csr", 1), ("csc", 0)):
        if format != "coo" and all(
            x.block.format == own and x.block._plane[axis] == shape[axis] > 0 for x in placed
        ):
            lines = _end_to_end([x.block._surveyed(name)[0] for x in placed])
            return made_of(own, shape, lines).asformat(format)
    parts = [x.block._triplets(name) for x in placed]
    index = index_dtype(*shape, sum(part.entries for part in parts))
    row = _shifted([part.row for part in parts], [x.top for x in placed], index)
    col = _shifted([part.col for part in parts], [x.left for x in placed], index)
    data = ops.concatenate([part.data for part in parts])
    return made_of("coo", shape, Triplets(row, col, data, *shape)).asformat(format)


def _end_to_end(parts: list[Lines]) -> Lines:
    *starts, entries = accumulate((part.entries for part in parts), initial=0)
    index = index_dtype(sum(part.height for part in parts), parts[0].width, entries)
    indptr = _shifted([parts[0].indptr[:1], *(part.indptr[1:] for part in parts)], [0, *starts], index)
    indices = ops.concatenate([part.indices.astype(index, copy=False) for part in parts])
    return Lines(indptr, indices, ops.concatenate([part.data for part in parts]), parts[0].width)


def _shifted(parts: list[Array], shifts: list[int], index: Any) -> Array:
    """Return the parts joined, each with its shift added."""
    joined, at = ops.empty(sum(map(len, parts)), index, device=parts[0].device), 0
    for part, shift in zip(parts, shifts, strict=True):
        ops.add(part.astype(index, copy=False), shift, joined[at : at + len(part)])
        at += len(part)
    return joined


def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """Return the Kronecker product, by default as COO. That of two vectors is a vector.

    >>> kron(eye_array(2), [[1, 2]]).toarray()
    Array([[1., 2., 0., 0.],
           [0., 0., 1., 2.]])
    """
    name = "kron"
    format, (a, b) = checked_format(name, format, "coo"), _as_blocks(name, [A, B])
    (height, width), (rows, columns) = a._plane, b._plane
    shape = as_sparse_shape(name, (height * rows, width * columns)[-max(a.ndim, b.ndim) :])
    product = kronecker(*(x._as_triplets(x._settled(name)) for x in (a, b)))
    return made_of("coo", shape, product).asformat(format)


def kronsum(A: Any, B: Any, format: str | None = None) -> Any:
    """Return `kron(I, A) + kron(B, I)` for two square matrices, by default as CSR.

    >>> kronsum([[1, 2], [3, 4]], [[10]]).toarray()
    Array([[11,  2],
           [ 3, 14]])
    """
    name = "kronsum"
    format, (a, b) = checked_format(name, format, "csr"), _as_blocks(name, [A, B])
    if any(x.shape != (x.shape[0],) * 2 for x in (a, b)):
        raise ValueError(f"{name}: needs two square matrices, but the shapes are {a.shape} and {b.shape}")
    dtype, lines = ops.result_type(a.data, b.data), "csc" if format == "csc" else "csr"
    like_a, like_b = (eye_array(x.shape[0], dtype=dtype, device=a.device) for x in (a, b))
    return (kron(like_b, a, lines) + kron(b, like_a, lines)).asformat(format)
