"""One array in NumPy's .npy format. NumPy's code reads and writes the header.

NumPy has no bfloat16 or FP8. Such an array is stored as records with one field of opaque little-endian
bytes, named as in "numr:1:bfloat16": NumPy loads that, and refuses to compute with it. The number is
the version of this convention, and every later numr must read all the earlier ones.
"""

from __future__ import annotations

import io
import math
import os
import re
import stat
import sys
import tokenize
from typing import IO, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.lib import format as npy

from numr.contract import DType, as_dtype
from numr.core.array import Array, wrap
from numr.core.backend import HostArray
from numr.core.shapes import MOST_DIMENSIONS, Shape
from numr.core.spec import spec_of
from numr.ops.conversion import CPU

MapMode: TypeAlias = Literal["r", "r+", "c"]

MAGIC = npy.MAGIC_PREFIX
FORMAT_VERSION = 1
_FIELD = re.compile(r"numr:([0-9]+):(.*)")
#: Compressed streams copy what passes through them, so it passes in pieces that stay in cache.
_PIECE_BYTES = 1 << 18


class Header(NamedTuple):
    shape: Shape
    is_column_major: bool
    dtype: DType
    is_swapped: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


def write_array(file: IO[bytes], array: Array) -> None:
    values, dtype = array._download(), array.dtype
    if dtype.storage.kind != dtype.kind:
        record = np.dtype([(f"numr:{FORMAT_VERSION}:{dtype.name}", f"V{dtype.itemsize}")])
        values = values.astype(dtype.storage.newbyteorder("<"), copy=False).view(record)
    fields = npy.header_data_from_array_1_0(values)
    npy.write_array_header_1_0(file, fields)
    values = values.T if fields["fortran_order"] else values
    run = values.reshape(-1) if values.flags.c_contiguous else values.flat  # whose slices are copies
    step = (
        max(values.size, 1)
        if values.flags.c_contiguous and _is_plain(file)
        else _PIECE_BYTES // dtype.itemsize
    )
    for start in range(0, values.size, step):
        rest = run[start : start + step].view(np.uint8).data
        while rest:
            written = file.write(rest)
            rest = rest[len(rest) if written is None else written :]


def read_header(file: IO[bytes], where: str, max_header_size: int) -> Header:
    """Read the header that follows the magic string. Each error begins with `where`."""
    version = tuple(_read_exactly(file, 2, where))
    if version not in ((1, 0), (2, 0), (3, 0)):
        raise ValueError(
            f"{where} claims the unknown .npy version {version}; it is damaged, or needs a later numr"
        )
    prefix = _read_exactly(file, 2 if version == (1, 0) else 4, where)
    length = int.from_bytes(prefix, "little")
    if length > max_header_size:
        raise ValueError(
            f"{where} claims a header of {length:,} bytes; if that is right, raise max_header_size"
        )
    text = io.BytesIO(prefix + _read_exactly(file, length, where))
    # Version 3 differs from 2 only in the encoding of records' field names.
    parse = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    try:
        shape, is_column_major, stored = parse(text, max_header_size=max_header_size)
    except (ValueError, TypeError, LookupError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise ValueError(f"{where} has a damaged header: {error}") from None
    dtype, is_swapped = _dtype_of(stored, where)
    extent = math.prod(max(length, 1) for length in shape) * dtype.itemsize
    if len(shape) > MOST_DIMENSIONS or min(shape, default=0) < 0 or extent > sys.maxsize // 2:
        raise ValueError(f"{where} has a damaged header: no array has the shape {shape}")
    return Header(tuple(map(int, shape)), is_column_major, dtype, is_swapped)


def read_values(file: IO[bytes], header: Header, where: str, available: int | None = None) -> Array:
    """Read the values that follow a header. `available` counts the bytes left, if that is known."""
    _check_length(header, bytes_left(file) if available is None else available, where)
    try:
        values = CPU._backend.allocator(spec_of((header.size,), header.dtype, CPU))()
    except MemoryError:
        raise MemoryError(f"{where} claims {_described(header)}, which is more than memory holds") from None
    _check_length(header, _fill(file, values.view(np.uint8).data), where)
    return _shaped(values.byteswap(inplace=True) if header.is_swapped else values, header)


def map_values(file: IO[bytes], header: Header, where: str, mode: MapMode) -> Array:
    """Return the values that follow a header, in the file's own memory."""
    storage = header.dtype.storage
    if header.is_swapped or file.tell() % storage.itemsize:
        flaw = "in the other byte order" if header.is_swapped else "not aligned"
        raise ValueError(f"{where} cannot be mapped, as its values are {flaw}; load it without mmap_mode")
    _check_length(header, bytes_left(file), where)
    if header.size:
        values = np.memmap(file, storage, mode, file.tell(), header.size).view(np.ndarray)
    else:  # the system maps no empty range
        values = np.empty(0, storage)
        values.flags.writeable = mode != "r"
    array = _shaped(values, header)
    array._owned().is_exposed = True  # to whoever else writes the file
    return array


def read_up_to(file: IO[bytes], count: int) -> bytes:
    """Read `count` bytes, or all that are left. A pipe may give them a few at a time."""
    room = bytearray(count)
    return bytes(room[: _fill(file, memoryview(room))])


def _dtype_of(stored: np.dtype[Any], where: str) -> tuple[DType, bool]:
    """Return the dtype, and whether its bytes are in the other order."""
    if stored.hasobject:
        raise ValueError(f"{where} holds Python objects, and numr never unpickles; save numbers instead")
    ours = _FIELD.fullmatch(stored.names[0]) if stored.names and len(stored.names) == 1 else None
    if ours and int(ours[1]) > FORMAT_VERSION:
        raise ValueError(f"{where} was saved in format {ours[1]}, by a later numr; upgrade to read it")
    try:
        dtype = as_dtype(ours[2] if ours else stored)
    except TypeError:
        remedy = "read it with NumPy's load, and pass the numbers in it to asarray"
        raise TypeError(f"{where} holds the dtype {stored}, which numr lacks; {remedy}") from None
    if dtype.itemsize != stored.itemsize:
        raise ValueError(f"{where} has a damaged header: {dtype} does not take {stored.itemsize} bytes")
    return dtype, not (dtype.storage.newbyteorder("<") if ours else stored).isnative


def _shaped(values: HostArray, header: Header) -> Array:
    values = values.reshape(header.shape, order="F" if header.is_column_major else "C")
    return wrap(values, spec_of(header.shape, header.dtype, CPU))


def _check_length(header: Header, available: int | None, where: str) -> None:
    if available is not None and available < header.nbytes:
        raise ValueError(
            f"{where} is cut short or damaged: its header claims {_described(header)}, "
            f"but only {available:,} follow"
        )


def _described(header: Header) -> str:
    return f"{header.nbytes:,} bytes ({header.dtype} of shape {header.shape})"


def _read_exactly(file: IO[bytes], count: int, where: str) -> bytes:
    data = read_up_to(file, count)
    if len(data) < count:
        raise ValueError(f"{where} is cut short: it ends inside its header")
    return data


def _fill(file: Any, room: memoryview) -> int:
    """Read until `room` is full or the file ends, and return the count of bytes."""
    filled, is_plain = 0, _is_plain(file)
    while filled < len(room):
        if is_plain:
            count = file.readinto(room[filled:])
        else:
            piece = file.read(min(len(room) - filled, _PIECE_BYTES))
            count = len(piece)
            room[filled : filled + count] = piece
        if not count:
            break
        filled += count
    return filled


def _is_plain(file: object) -> bool:
    """Return whether bytes go straight between this file and an array."""
    return isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO)


def bytes_left(file: IO[bytes]) -> int | None:
    """Return how many bytes are left, where that can be known without reading them."""
    if isinstance(getattr(file, "raw", file), io.FileIO):
        status = os.fstat(file.fileno())
        return status.st_size - file.tell() if stat.S_ISREG(status.st_mode) else None
    if not isinstance(file, io.BytesIO):
        return None
    here, end = file.tell(), file.seek(0, os.SEEK_END)
    return end - file.seek(here)
