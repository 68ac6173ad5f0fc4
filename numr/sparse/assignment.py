"""`a[index] = values`. Stored entries are overwritten where they lie, and stay stored if they become zero."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.core.apply import check_writable
from numr.core.array import Array
from numr.core.errors import warn
from numr.core.shapes import Shape, as_integer, broadcasts_to
from numr.ops.casting import as_stored_value
from numr.sparse.forms import from_array
from numr.sparse.indexing import stored_at
from numr.sparse.operands import as_sparse, issparse
from numr.sparse.reshaping import stretched
from numr.sparse.stored import SparseEfficiencyWarning, made_of
from numr.sparse.structure.assembly import as_triplets, assemble, line_numbers
from numr.sparse.structure.records import Lines, Triplets, worth_storing
from numr.sparse.structure.selection import diagonal_length, look_up
from numr.sparse.subscripts import Subscript, flattened, positions_of, read_subscript

_NAME = "assignment"
#: Beyond this many entries, a loop that inserts them one by one is slow enough to warn of.
_FEW_ENTRIES = 10_000


def set_item(a: Any, key: Any, value: Any) -> None:
    subscript = read_subscript(a, key)
    rows, columns = (positions_of(x, a.data) for x in subscript[:2])
    if issparse(value):
        value = as_sparse(_NAME, value).to_device(a.device)
        if not subscript.is_paired and _without_ones(value.shape) == _without_ones(subscript.shape):
            return _set_block(a, rows, columns, value.reshape(len(rows), len(columns)))
        _check_fit(value.shape, subscript.shape)
        value = value.toarray()
    values = _fitted(as_stored_value(_NAME, value, a.data).astype(a.dtype), subscript.shape)
    if not subscript.shape and a.format != "coo" and _set_stored(a, subscript, values):
        return None
    if subscript.is_paired:
        return _write(a, _own_lines(a), rows, columns, flattened(values, subscript.shape))
    if values.size == 1 and not worth_storing(values):
        return _set_block(a, rows, columns, None)
    block = len(rows), len(columns)
    if values.size < math.prod(block) and not ops.all(worth_storing(values)):
        # A row's zeros must not be repeated.
        return _set_block(a, rows, columns, stretched(from_array(_NAME, "csr", values), block))
    places = flattened(rows[:, None], block), flattened(columns, block)
    return _write(a, _own_lines(a), *places, flattened(values, subscript.shape))


def _without_ones(shape: Shape) -> list[int]:
    return [length for length in shape if length != 1]


def _check_fit(given: Shape, shape: Shape) -> None:
    if not broadcasts_to(given, shape) and _without_ones(given) != _without_ones(shape):
        raise ValueError(f"{_NAME}: a value of shape {given} does not fit the shape {shape}")


def _fitted(values: Array, shape: Shape) -> Array:
    _check_fit(values.shape, shape)
    return values if broadcasts_to(values.shape, shape) else values.reshape(shape)


def _set_stored(a: Any, subscript: Subscript, value: Array) -> bool:
    """Overwrite one element without reading other lines, if it is stored just once."""
    place: Any = subscript[:2] if a.format == "csr" else subscript[1::-1]
    values, is_there = stored_at(a._entries, *place)
    if (count := int(is_there.sum())) == 1:
        values[is_there] = value
    elif count == 0 and worth_storing(value) and len(a.data) > _FEW_ENTRIES:
        problem = "inserting one entry rebuilds the array; assign many at once, or build a coo_array"
        warn(f"{_NAME}: {problem}", SparseEfficiencyWarning)
    return count == 1 or (count == 0 and not worth_storing(value))


def _own_lines(a: Any) -> Lines:
    lines = a._lines(_NAME, "csc" if a.format == "csc" else "csr")
    check_writable(_NAME, lines.data)
    return lines


def _last_of_each(positions: Array, length: int) -> Array:
    """Return for each place of an axis where it last occurs among the positions, or -1."""
    table = ops.full(length, -1, device=positions.device)
    table[positions] = ops.arange(len(positions), device=positions.device)
    return table


def _set_block(a: Any, rows: Array, columns: Array, block: Any) -> None:
    """Clear where the rows meet the columns, and then write a sparse block there, if there is one."""
    new = None if block is None else block.astype(a.dtype, copy=False)._lines(_NAME, "csr").copy()
    lines, tables = (
        _own_lines(a),
        [_last_of_each(x, n) for x, n in zip((rows, columns), a._plane, strict=True)],
    )
    major, minor = (table >= 0 for table in (tables[::-1] if a.format == "csc" else tables))
    lines.data[major[line_numbers(lines)] & minor[lines.indices]] = False
    if new is None:
        return _store(a, lines)
    row, col, values = as_triplets(new)[:3]
    is_last = (tables[0][rows[row]] == row) & (tables[1][columns[col]] == col)
    return _write(a, lines, rows[row[is_last]], columns[col[is_last]], values[is_last])


def _write(a: Any, lines: Lines, rows: Array, columns: Array, values: Array) -> None:
    """Write values that share no memory with `a`. Of several for one element, the last stays."""
    major, minor = (columns, rows) if a.format == "csc" else (rows, columns)
    numbers = ops.arange(1, lines.entries + 1, dtype=lines.indices.dtype, device=a.device)
    places = look_up(lines.holding(numbers), major, minor)
    is_stored = places > 0
    lines.data[places[is_stored] - 1] = values[is_stored]
    if not ops.all(is_stored):
        is_new = ~is_stored
        lines = _inserted(lines, major[is_new], minor[is_new], values[is_new])
    _store(a, lines)


def _inserted(lines: Lines, major: Array, minor: Array, values: Array) -> Lines:
    order = ops.lexsort((minor, major))
    major, minor, values = major[order], minor[order], values[order]
    is_kept = worth_storing(values).copy()
    is_kept[:-1] &= (major[1:] != major[:-1]) | (minor[1:] != minor[:-1])
    if not ops.any(is_kept):
        return lines
    old = as_triplets(lines.widened_for(lines.entries + len(values)))
    pairs = zip(old[:3], (major, minor, values), strict=True)
    row, col, data = (ops.concatenate((x, new[is_kept].astype(x.dtype))) for x, new in pairs)
    return assemble(_NAME, Triplets(row, col, data, old.height, old.width))


def _store(a: Any, lines: Lines) -> None:
    a._entries = made_of("csr", a._shape, lines).tocoo()._entries if a.format == "coo" else lines


def set_diagonal(a: Any, values: Any, k: Any) -> None:
    offset = as_integer("setdiag", "the diagonal", k)
    if a.ndim != 2:
        raise ValueError(f"setdiag: needs a matrix, but the shape is {a.shape}")
    if not (length := diagonal_length(a.shape[0], a.shape[1], offset)) and offset:
        raise ValueError(f"setdiag: an array of shape {a.shape} has no diagonal {offset}")
    given = as_stored_value("setdiag", values, a.data).astype(a.dtype)
    if given.ndim > 1:
        raise ValueError(f"setdiag: the values must be a number or a vector, not of shape {given.shape}")
    given = given[:length] if given.ndim else flattened(given, (length,))
    rows = ops.arange(len(given), device=a.device) + max(-offset, 0)
    _write(a, _own_lines(a), rows, rows + offset, given)
