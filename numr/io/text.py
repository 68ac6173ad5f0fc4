"""`loadtxt`, `genfromtxt` and `savetxt`. NumPy parses and prints the numbers."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any, TypeAlias

import numpy as np

from numr.contract import DType, DTypeLike, as_dtype, float64, is_narrow_float
from numr.core.array import Array, ArrayLike
from numr.core.device import Device, DeviceLike
from numr.core.tally import count_handover
from numr.io.atomic import FilePath, path_of
from numr.io.streams import text_source, text_target
from numr.ops.conversion import CPU, as_operand, asarray

Text: TypeAlias = FilePath | Iterable[str] | Iterable[bytes]

#: The first pattern that matches counts.
_REMEDIES = {
    "could not convert string '\"": """For quoted cells pass quotechar='"'""",
    r"could not convert string '\s*'": "For empty cells or rows use genfromtxt",
    "could not convert": "Check delimiter= and skiprows=, use genfromtxt for cells that are no numbers",
    "invalid column index|number of columns": "Check delimiter= and skiprows=, remove lines of spaces",
}


def loadtxt(
    fname: Text,
    dtype: DTypeLike | None = float,
    comments: str | Sequence[str] | None = "#",
    delimiter: str | None = None,
    converters: Any = None,
    skiprows: int = 0,
    usecols: int | Sequence[int] | None = None,
    unpack: bool = False,
    ndmin: int = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    *,
    quotechar: str | None = None,
    device: DeviceLike | None = None,
) -> Array:
    r"""Read a table of numbers from a path, an open file or a sequence of lines.

    A byte order mark is accepted, and then gives the encoding. A URL is refused. A path that ends in .gz,
    .bz2, .xz or .lzma is decompressed. For a file whose layout is not known, see `numr.io.read_table`.

    >>> loadtxt(["\ufeff1, 2  # a comment", "3, 4"], delimiter=",")
    Array([[1., 2.],
           [3., 4.]])
    """
    options = {
        "comments": comments,
        "delimiter": delimiter,
        "converters": converters,
        "skiprows": skiprows,
        "usecols": usecols,
        "unpack": unpack,
        "ndmin": ndmin,
        "max_rows": max_rows,
        "quotechar": quotechar,
    }
    return _parse(np.loadtxt, fname, float if dtype is None else dtype, encoding, device, options)


def genfromtxt(
    fname: Text,
    dtype: DTypeLike | None = float,
    comments: str | None = "#",
    delimiter: str | int | Sequence[int] | None = None,
    skip_header: int = 0,
    skip_footer: int = 0,
    converters: Any = None,
    missing_values: Any = None,
    filling_values: Any = None,
    usecols: int | Sequence[int] | None = None,
    names: None = None,
    *,
    autostrip: bool = False,
    unpack: bool | None = None,
    loose: bool = True,
    invalid_raise: bool = True,
    max_rows: int | None = None,
    encoding: str | None = None,
    ndmin: int = 0,
    device: DeviceLike | None = None,
) -> Array:
    """As `loadtxt`, for a table with gaps. A cell that is missing, or no number, becomes NaN or -1.

    The result has one numeric dtype, so there are no masks and no `names`: `numr.io.read_table` gives those.

    >>> genfromtxt(["1,,3", "4,5,n/a"], delimiter=",")
    Array([[ 1., nan,  3.],
           [ 4.,  5., nan]])
    """
    if names is not None and names is not False:
        raise TypeError(
            "genfromtxt: an Array has no named columns; pass skip_header=1, or use numr.io.read_table"
        )
    options = {
        "comments": comments,
        "delimiter": delimiter,
        "skip_header": skip_header,
        "skip_footer": skip_footer,
        "converters": converters,
        "missing_values": missing_values,
        "filling_values": filling_values,
        "usecols": usecols,
        "autostrip": autostrip,
        "unpack": unpack,
        "loose": loose,
        "invalid_raise": invalid_raise,
        "max_rows": max_rows,
        "ndmin": ndmin,
    }
    return _parse(np.genfromtxt, fname, dtype, encoding, device, options)


def savetxt(
    fname: FilePath | IO[Any],
    X: ArrayLike,
    fmt: str | Sequence[str] = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
) -> None:
    """Write a vector or a matrix as text. A path is replaced atomically, and compressed as its suffix says.

    >>> import sys
    >>> savetxt(sys.stdout, [[1, 2], [3, 4]], fmt="%d", delimiter=",", header="x,y")
    # x,y
    1,2
    3,4
    """
    array = as_operand(X)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"savetxt: X must have 1 or 2 dimensions, not the shape {array.shape}; reshape it, or use save"
        )
    arguments: Any = array._readable(), fmt, delimiter, newline, header, footer, comments, encoding
    if hasattr(fname, "write"):
        return np.savetxt(fname, *arguments)
    with text_target(path_of("savetxt", fname), encoding) as file:
        return np.savetxt(file, *arguments)


def _parse(
    parser: Callable[..., Any],
    source: Text,
    dtype: DTypeLike | None,
    encoding: str | None,
    device: DeviceLike | None,
    options: dict[str, Any],
) -> Array:
    name, target = parser.__name__, CPU if device is None else Device(device)
    wanted = None if dtype is None else _numeric_dtype(name, dtype, target)
    # A narrow float is rounded by our own cast, so that it overflows as the contract says.
    parsed_as = wanted and (float64 if is_narrow_float(wanted) else wanted).storage
    options = {key: x.tolist() if isinstance(x, Array) else x for key, x in options.items()}
    where = f"{name}: {os.fsdecode(source)}" if isinstance(source, str | bytes | os.PathLike) else name
    with text_source(name, source, encoding) as text:
        try:
            values = parser(text, dtype=parsed_as, encoding=encoding, **options)
        except UnicodeDecodeError as error:
            error.add_note(f"{where}: pass the file's encoding=, such as 'cp1252' or 'latin-1'")
            raise
        except ValueError as error:
            raise ValueError(f"{where}: {_explained(str(error))}") from error.__cause__
    if isinstance(values, list) or values.dtype.kind not in "biufc":
        raise TypeError(
            f"{where}: the columns are not all numbers of one dtype; pass dtype=float, or usecols="
        )
    if target is not CPU:
        count_handover(target, name)
    return asarray(values, wanted, device=target)


def _numeric_dtype(name: str, dtype: DTypeLike, device: Device) -> DType:
    try:
        return as_dtype(dtype, device._backend.default_float)
    except TypeError:
        raise TypeError(
            f"{name}: dtype={dtype!r} is no dtype of numbers; pick the numeric columns with usecols=, "
            "or read text and mixed columns with numr.io.read_table"
        ) from None


def _explained(message: str) -> str:
    """Add to a parser's complaint about the text what may cure it."""
    for complaint, remedy in _REMEDIES.items():
        if re.search(complaint, message):
            return f"{message.rstrip('.')}. {remedy}; or let numr.io.read_table work out the layout"
    return message
