"""`mmread` and `mminfo`."""

from __future__ import annotations

from typing import IO, Any

from numr import ops
from numr.contract import as_dtype
from numr.core.array import Array, wrap
from numr.core.backend import HostArray
from numr.core.device import Device, DeviceLike
from numr.core.spec import spec_of
from numr.core.tally import count_handover
from numr.cpu.memory import allocator
from numr.cpu.text.launch import Entries, ParsedLines, block_bytes, mirror_entries, unfold_triangle
from numr.io.atomic import FilePath
from numr.io.market import faults
from numr.io.market.header import FIELDS, FLIPS, Header, read_header
from numr.io.market.source import Fault, Lines, lines_of
from numr.ops.conversion import CPU
from numr.ops.nesting import NATIVE
from numr.sparse.stored import made_of
from numr.sparse.structure.records import Triplets, index_dtype

_HEADER_BLOCK = 4096
#: Where a file's size does not bear its header out, there is room for this many times the entries seen.
_GROWTH = 8


def mmread(source: FilePath | IO[Any], *, spmatrix: bool = False, device: DeviceLike | None = None) -> Any:
    """Read a Matrix Market file: a `coo_array` from the coordinate format, and an Array from the other.

    The file may be compressed. Values are float64, complex128, int64 or uint64, as its field says, and a
    symmetric matrix gets both triangles. numr has no matrix classes, so `spmatrix` makes no difference.
    On a device without float64, the text is read as its default float or complex, as in `loadtxt`.

    >>> import io
    >>> mmread(io.StringIO("%%MatrixMarket matrix coordinate real symmetric\\n2 2 1\\n2 1 1.5\\n")).toarray()
    Array([[0. , 1.5],
           [1.5, 0. ]])
    """
    target = CPU if device is None else Device(device)
    with lines_of("mmread", source, block_bytes()) as lines:
        header = read_header(lines)
        entries = _read_entries(lines, header)
        if header.symmetry == "skew-symmetric" and header.field == "integer":
            _check_negatives(entries.values[: header.listed])
        matrix = _coordinates(entries, header) if header.is_sparse else _dense(entries.values, header)
    if target is not CPU:
        count_handover(target, "mmread")
        if matrix.dtype not in target._backend.dtypes:
            field = complex if matrix.dtype.kind == "c" else float
            matrix = matrix.astype(as_dtype(field, target._backend.default_float))
    return matrix.to_device(target)


def mminfo(source: FilePath | IO[Any]) -> tuple[int, int, int, str, str, str]:
    """Return the rows, columns, entries, format, field and symmetry in a Matrix Market file's header.

    >>> import io
    >>> mminfo(io.StringIO("%%MatrixMarket matrix coordinate real symmetric\\n2 2 1\\n2 1 1.5\\n"))
    (2, 2, 1, 'coordinate', 'real', 'symmetric')
    """
    with lines_of("mminfo", source, _HEADER_BLOCK) as lines:
        return read_header(lines)[:]


def _read_entries(lines: Lines, header: Header) -> Entries:
    """Return the listed entries, and after them room for their mirror images if they have indices."""
    dtype, parts = FIELDS[header.field]
    shape, listed = (header.rows, header.columns) if header.is_sparse else None, header.listed
    is_credible = 2 * (parts + 2 * header.is_sparse) * listed <= (lines.size or 0)
    count, room = 0, listed if is_credible else 0
    entries = _allocate(header, room)
    while lines.length:
        parsed = ParsedLines(lines.text, lines.length, shape, parts, dtype)
        if count + parsed.count + (parsed.bad_line is not None) > listed:
            raise faults.surplus(lines, header, listed - count)
        if parsed.bad_line is not None:
            raise faults.malformed(lines, header, parsed.bad_line, lines.number + parsed.lines)
        has_more = lines.advance(lines.length, parsed.lines)
        if not has_more and count + parsed.count < listed:
            count += parsed.count
            break
        if count + parsed.count > room:
            room = min(listed, _GROWTH * (count + parsed.count))
            held, entries = entries.part(0, count), _allocate(header, room)
            for new, old in zip(entries, held, strict=True):
                new[: len(old)] = old
        parsed.place(entries, count)
        count += parsed.count
    if count < listed:
        message = f"the file is cut short: it ends after {count:,} of the {listed:,} entries in its header"
        raise Fault(message, lines.number - 1)
    return entries


def _allocate(header: Header, count: int) -> Entries:
    count *= 2 if header.is_sparse and header.symmetry != "general" else 1
    index = index_dtype(header.rows, header.columns, count).storage
    indices = allocator((count if header.is_sparse else 0,), index)
    return Entries(indices(), indices(), allocator((count,), FIELDS[header.field][0])())


def _coordinates(entries: Entries, header: Header) -> Any:
    count = header.listed
    if header.field == "pattern":
        entries.values[:count] = 1
    if header.symmetry != "general":
        below, above = mirror_entries(entries, count, FLIPS[header.symmetry])
        if below and above:
            _check_no_pair(entries.part(0, count), header)
        count += below + above
    rows, columns, values = map(_wrapped, entries.part(0, count))
    shape = header.rows, header.columns
    return made_of("coo", shape, Triplets(rows, columns, values, *shape))


def _dense(values: HostArray, header: Header) -> Array:
    if header.symmetry != "general":
        has_diagonal = header.symmetry != "skew-symmetric"
        return _wrapped(unfold_triangle(values, header.rows, has_diagonal, FLIPS[header.symmetry]))
    if max(header.rows, header.columns) * values.itemsize >= 1 << 62:
        raise Fault(f"no dense array has the shape {header.rows} x {header.columns}", 0)
    return ops.asarray(_wrapped(values.reshape(header.columns, header.rows).T), order="C")


def _wrapped(values: HostArray) -> Array:
    like = NATIVE[values.dtype]
    return wrap(values, spec_of(values.shape, like.dtype, CPU))


def _check_negatives(values: HostArray) -> None:
    if ops.any(_wrapped(values) == -(1 << 63)):
        raise Fault(f"the matrix is skew-symmetric, but the negative of {-(1 << 63)} does not fit int64", 0)


def _check_no_pair(entries: Entries, header: Header) -> None:
    """Refuse an entry that is listed in both triangles, since mirroring would double it."""
    rows, columns = _wrapped(entries.rows), _wrapped(entries.columns)
    larger, smaller = ops.maximum(rows, columns), ops.minimum(rows, columns)
    order = ops.lexsort((smaller, larger))
    larger, smaller, rows = larger[order], smaller[order], rows[order]
    is_pair = (larger[1:] == larger[:-1]) & (smaller[1:] == smaller[:-1]) & (rows[1:] != rows[:-1])
    if ops.any(is_pair):
        row, column = (int(x[int(ops.argmax(is_pair))]) + 1 for x in (larger, smaller))
        raise Fault(
            f"a {header.symmetry} file lists only one of the entries ({row}, {column}) and "
            f"({column}, {row}), but this has both; if it lists the whole matrix, call it general",
            1,
        )
