"""Arrays as text and as HTML. NumPy lays the numbers out, under its own print options."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from numr.core.late import ops
from numr.core.launch import HostArray

if TYPE_CHECKING:
    from numr.core.array import Array

_IMPLIED_DTYPES = ("bool", "int64", "float64", "complex128")
#: A table in a notebook shows this many rows and columns at each end.
_TABLE_EDGE = 5


def as_text(x: Array, **options: Any) -> str:
    """Return what `numpy.array2string` does with these options."""
    given = {key: value for key, value in options.items() if value is not None}
    settings: dict[str, Any] = {**np.get_printoptions(), **given}
    is_numpys = x.device == "cpu" and x.dtype.storage.kind == x.dtype.kind  # so printing needs no kernel
    if is_numpys or x.size <= settings["threshold"]:
        return np.array2string(x._readable(), **options)
    options["threshold"] = 0
    return np.array2string(_corners(x, settings["edgeitems"])._readable(), **options)


def as_str(x: Array) -> str:
    return as_text(x) if x.ndim else str(x._readable())


def as_repr(x: Array) -> str:
    settings = np.get_printoptions()
    text = "Array(" + (as_text(x, separator=", ", prefix="Array(", suffix=")") if x.size else "[]")
    extras = []
    if x.size > settings["threshold"] or (x.size == 0 and x.ndim != 1):
        extras.append(f"shape={x.shape}")
    if x.size == 0 or x.dtype.name not in _IMPLIED_DTYPES:
        extras.append(f"dtype={x.dtype}")
    if x.device != "cpu":
        extras.append(f"device={x.device.name!r}")
    if not extras:
        return text + ")"
    ending = ", ".join(extras) + ")"
    fits = len(text.rpartition("\n")[2]) + len(", ") + len(ending) <= settings["linewidth"]
    return text + (", " if fits else ",\n      ") + ending


def as_html(x: Array) -> str:
    """Return a table of a vector or a matrix, and the text of anything else, under a caption."""
    caption = _escape(f"numr.Array: shape {x.shape}, {x.dtype}, on {x.device}")
    if x.ndim > 2 or x.size == 0:
        return f"<div><p>{caption}</p><pre>{_escape(as_str(x))}</pre></div>"
    matrix = x if x.ndim == 2 else x[None]
    cells, (rows, columns) = _cell_texts(_corners(matrix, _TABLE_EDGE)._readable()), map(_shown, matrix.shape)
    lines = [_row("th", "" if x.ndim == 2 else None, ["…" if at is None else str(at) for at in columns])]
    for row, texts in zip(rows, cells, strict=True):
        texts = ["…" if None in (row, column) else text for column, text in zip(columns, texts, strict=True)]
        lines.append(_row("td", None if x.ndim == 1 else "…" if row is None else str(row), texts))
    return f"<table><caption>{caption}</caption>{''.join(lines)}</table>"


def _escape(text: str) -> str:
    import html  # its tables are slow to load, and only notebooks need them

    return html.escape(text)


def _corners(x: Array, edge: int) -> Array:
    """Drop all but one of the elements that a summary hides, so that few are converted or downloaded."""
    for axis in sorted(range(x.ndim), key=lambda axis: -x.shape[axis]):
        if (length := x.shape[axis]) > 2 * edge + 1:
            x = ops.take(x, [*range(edge + 1), *range(length - edge, length)], axis)
    return x


def _shown(length: int) -> list[int | None]:
    if length <= 2 * _TABLE_EDGE + 1:
        return list(range(length))
    return [*range(_TABLE_EDGE), None, *range(length - _TABLE_EDGE, length)]


def _cell_texts(matrix: HostArray) -> list[list[str]]:
    """Format all the cells together, so that they share one precision and notation."""
    text = np.array2string(matrix.ravel(), sys.maxsize, separator="\0", threshold=sys.maxsize)
    cells, width = text[1:-1].split("\0"), matrix.shape[1]
    return [[cell.strip() for cell in cells[at : at + width]] for at in range(0, matrix.size, width)]


def _row(tag: str, heading: str | None, texts: list[str]) -> str:
    cells = "".join(f"<{tag}>{_escape(text)}</{tag}>" for text in texts)
    return f"<tr>{'' if heading is None else f'<th>{heading}</th>'}{cells}</tr>"
