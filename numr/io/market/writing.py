"""`mmwrite`."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

from numr import ops
from numr.contract import DType, as_dtype, float64, is_inexact, uint32, uint64
from numr.core.array import Array
from numr.core.shapes import as_integer
from numr.core.tally import count_handover
from numr.cpu.text.launch import Entries, printed_lines
from numr.io.atomic import FilePath, path_of, replacing
from numr.io.market.header import FIELDS, SYMMETRIES, Header
from numr.io.market.symmetry import FOUND, FOUND_EXACTLY, dense_triangle, sparse_triangle
from numr.io.streams import COMPRESSORS, through_compression
from numr.ops.conversion import CPU, as_operand
from numr.sparse.operands import as_sparse, issparse

#: "AUTO" looks for a symmetry only below this size, as SciPy does.
_SMALL_SIDE = 100
_MOST_DIGITS = 17
_NO_INDICES = np.empty(0, np.int32)


def mmwrite(
    target: FilePath | IO[Any],
    a: Any,
    comment: str | None = None,
    field: str | None = None,
    precision: int | None = None,
    symmetry: str | None = "AUTO",
) -> None:
    """Write a sparse or dense matrix as a Matrix Market file, from which it reads back exactly.

    `precision` rounds to that many digits instead, or to 17 at most. `symmetry=None` looks for one, and
    "AUTO" does so below 100 rows. A symmetry that the matrix lacks, or a field that cannot hold its values,
    is an error. A path is replaced atomically. It is compressed if it ends in .gz, .bz2 or .xz, and
    otherwise gets the suffix .mtx if it lacks it.

    >>> import sys
    >>> mmwrite(sys.stdout, [[1.5, 2], [2, 1e-30]], comment="stiffness")
    %%MatrixMarket matrix array real symmetric
    %stiffness
    2 2
    1.5
    2
    1e-30
    """
    if not isinstance(comment, str | None):
        raise TypeError(f"mmwrite: the comment must be a string, not a {type(comment).__name__}")
    digits, is_sparse = _digits(precision), issparse(a)
    matrix = as_sparse("mmwrite", a) if is_sparse else as_operand(a)
    if matrix.ndim != 2:
        raise ValueError(
            f"mmwrite: the format holds only matrices, but the shape is {matrix.shape}; reshape it"
        )
    if matrix.device is not CPU:
        count_handover(matrix.device, "mmwrite")
    field, request = _field(field, matrix.dtype), _request(symmetry, *matrix.shape)
    header, entries = (_coordinates if is_sparse else _columns)(matrix.to_device(CPU), field, request)
    with _writer(target) as write:
        write(header.text(comment or "").encode(errors="backslashreplace"))
        for piece in printed_lines(entries, field != "pattern", digits):
            write(piece)


def _digits(precision: int | None) -> int:
    """Return the digits to print, or 0 for the fewest that are exact. SciPy takes -1 for None."""
    count = -1 if precision is None else as_integer("mmwrite", "precision", precision)
    return 0 if count < 0 else min(max(count, 1), _MOST_DIGITS)


def _keyword(name: str, word: object, choices: Iterable[str]) -> str:
    if not isinstance(word, str) or word.lower() not in choices:
        raise ValueError(f"mmwrite: {name} must be None or one of {', '.join(choices)}, not {word!r}")
    return word.lower()


def _field(asked: str | None, dtype: DType) -> str:
    natural = {"f": "real", "c": "complex"}.get(dtype.kind, "integer")
    field = natural if asked is None else _keyword("field", asked, FIELDS)
    return "unsigned-integer" if field == "integer" and dtype in (uint32, uint64) else field


def _request(symmetry: str | None, rows: int, columns: int) -> str:
    word = FOUND if symmetry is None else _keyword("symmetry", symmetry, ("auto", *SYMMETRIES))
    if word == "auto":
        return FOUND_EXACTLY if rows == columns < _SMALL_SIDE else "general"
    if rows != columns and word not in (FOUND, "general"):
        raise ValueError(f"mmwrite: a {word} matrix must be square, but the shape is {(rows, columns)}")
    return word if rows == columns else "general"


def _coordinates(matrix: Any, field: str, request: str) -> tuple[Header, Entries]:
    # Duplicates stay only if they will have the same sum when they are read.
    is_as_read = field != "pattern" and matrix.dtype.storage == FIELDS[field][0]
    listed = matrix._triplets("mmwrite") if is_as_read else matrix._as_triplets(matrix._settled("mmwrite"))
    listed = listed.holding(ops.ones(listed.entries) if field == "pattern" else _as_field(listed.data, field))
    symmetry, listed = (request, listed) if request == "general" else sparse_triangle(listed, request)
    header = Header(
        listed.height, listed.width, listed.entries, "coordinate", field, _readable(symmetry, field)
    )
    return header, Entries(listed.row._storage, listed.col._storage, listed.data._storage)


def _columns(matrix: Any, field: str, request: str) -> tuple[Header, Entries]:
    if field == "pattern":
        raise ValueError("mmwrite: only a sparse array can be written as a pattern; pass sparse.coo_array(a)")
    matrix = _as_field(matrix, field)
    symmetry, listed = (request, None) if request == "general" else dense_triangle(matrix, request)
    values = ops.asarray(matrix.T, order="C") if listed is None else listed
    header = Header(matrix.shape[0], matrix.shape[1], matrix.size, "array", field, _readable(symmetry, field))
    return header, Entries(_NO_INDICES, _NO_INDICES, values._storage.reshape(-1))


def _readable(symmetry: str, field: str) -> str:
    if (field, symmetry) == ("unsigned-integer", "skew-symmetric"):
        raise ValueError("mmwrite: a file of unsigned integers cannot be skew-symmetric")
    return symmetry


def _as_field(values: Array, field: str) -> Array:
    """Return the values in the dtype that the field is read as, if none changes."""
    dtype = as_dtype(FIELDS[field][0])
    if values.dtype is dtype:
        return values
    converted = (values if dtype.kind == "c" else values.real).astype(dtype)
    if ops.any(changes := _changes(values, converted)):
        value = values[changes][0].item()
        raise ValueError(
            f"mmwrite: field={field!r} cannot hold the value {value}; convert it with astype first"
        )
    return converted


def _changes(values: Array, converted: Array) -> Array | bool:
    """Return the mask of the values that their conversion does not equal."""
    floats = [x.real for x in (values, converted) if is_inexact(x.dtype)]
    if len(floats) == 2:
        return values.dtype.kind == "c" and converted.dtype.kind == "f" and values.imag != 0
    if not floats:
        return converted != values
    # Comparing may round an integer, which casting back shows.
    changes = (converted != values) | (converted.real.astype(values.dtype) != values)
    # Both miss the float just past the largest integer, which a cast clamps.
    beyond = 2.0**64 if uint64 in (values.dtype, converted.dtype) else 2.0**63
    return changes | (floats[0].astype(float64, copy=False) >= beyond)


@contextlib.contextmanager
def _writer(target: Any) -> Iterator[Callable[[Any], object]]:
    """Give a function that writes bytes, which it does not keep."""
    if not hasattr(target, "write"):
        path = _with_suffix(path_of("mmwrite", target))
        with replacing(path) as file, through_compression(path, file, "wb") as stream:
            yield stream.write
    elif isinstance(target, io.BufferedIOBase):
        yield target.write
    elif isinstance(target, io.RawIOBase):  # which may take only a part
        buffered = io.BufferedWriter(target)
        try:
            yield buffered.write
        finally:
            buffered.detach()
    elif _takes_text(target):
        yield lambda piece: target.write(str(piece, "utf-8"))
    else:
        yield lambda piece: target.write(bytes(piece))


def _takes_text(file: Any) -> bool:
    try:
        file.write(b"")
    except TypeError:
        return True
    return isinstance(file, io.TextIOBase)


def _with_suffix(path: str) -> str:
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return path if is_special or path.endswith((".mtx", *COMPRESSORS)) else f"{path}.mtx"
