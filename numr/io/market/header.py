"""The banner, comments and sizes with which a Matrix Market file begins."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from numr.io.errors import excerpt
from numr.io.market.source import LINE, Fault, Lines

#: The dtype that each field is read as, and the count of numbers in a value.
FIELDS: dict[str, tuple[np.dtype[Any], int]] = {
    "real": (np.dtype(np.float64), 1),
    "double": (np.dtype(np.float64), 1),
    "complex": (np.dtype(np.complex128), 2),
    "integer": (np.dtype(np.int64), 1),
    "unsigned-integer": (np.dtype(np.uint64), 1),
    "pattern": (np.dtype(np.float64), 0),
}
#: Whether an entry's mirror image changes the sign of its real part (bit 0), and of its imaginary part.
FLIPS = {"symmetric": 0b00, "skew-symmetric": 0b11, "hermitian": 0b10}
SYMMETRIES = ("general", *FLIPS)

_CHOICES = {"object": ["matrix"], "format": ["coordinate", "array"], "field": FIELDS, "symmetry": SYMMETRIES}
_EXAMPLE = "'%%MatrixMarket matrix coordinate real general'"
_SIZE = re.compile(rb"\+?0*([0-9]{1,19})")


class Header(NamedTuple):
    """What `mminfo` returns."""

    rows: int
    columns: int
    entries: int
    format: str
    field: str
    symmetry: str

    @property
    def is_sparse(self) -> bool:
        return self.format == "coordinate"

    @property
    def listed(self) -> int:
        """The number of entries that have a line."""
        if self.is_sparse or self.symmetry == "general":
            return self.entries
        return self.rows * (self.rows + (-1 if self.symmetry == "skew-symmetric" else 1)) // 2

    def text(self, comment: str) -> str:
        # Splitting at all that any reader takes for a break keeps a comment from becoming data.
        comments = "".join(f"%{line}\n" for line in comment.splitlines() or [""])
        sizes = " ".join(map(str, self[: 3 if self.is_sparse else 2]))
        return f"%%MatrixMarket matrix {self.format} {self.field} {self.symmetry}\n{comments}{sizes}\n"


def read_header(lines: Lines) -> Header:
    """Read the header, and move on to the lines after it."""
    filled = _filled_lines(lines)
    line, _ = next(filled, (None, 0))
    if line is None:
        raise Fault(f"the file is empty, but must begin with a line like {_EXAMPLE}", 1)
    format, field, symmetry = _parse_banner(line)
    line, end = next((found for found in filled if not found[0].startswith(b"%")), (None, 0))
    if line is None:
        raise Fault("the file is cut short: it ends before the line that gives the size", lines.number - 1)
    rows, columns, *entries = _parse_sizes(line, format)
    if symmetry != "general" and rows != columns:
        raise Fault(f"a {symmetry} matrix must be square, not {rows} x {columns}")
    lines.advance(end, 1)
    return Header(rows, columns, entries[0] if entries else rows * columns, format, field, symmetry)


def quoted(text: bytes) -> str:
    return excerpt(text[:1000].decode(errors="replace"))


def _filled_lines(lines: Lines) -> Iterator[tuple[bytes, int]]:
    """Yield each line that is not blank, and where it ends, while `lines.number` is its number."""
    while lines.length:
        for found in LINE.finditer(lines.text.data[: lines.length]):
            if line := found[1].strip():
                yield line, found.end()
            lines.number += 1
        lines.advance(lines.length, 0)


def _parse_banner(line: bytes) -> list[str]:
    words = [word.decode(errors="replace") for word in line.lstrip(b"%").lower().split(None, 5)]
    if not line.startswith(b"%") or words[:1] != ["matrixmarket"] or len(words) != 5:
        raise Fault(f"a Matrix Market file begins with a line like {_EXAMPLE}, not {quoted(line)}")
    for word, (role, choices) in zip(words[1:], _CHOICES.items(), strict=True):
        if word not in choices:
            raise Fault(f"the {role} must be {' or '.join(choices)}, not {excerpt(word)}")
    _, _, format, field, symmetry = words
    if (format, field) == ("array", "pattern"):
        raise Fault("a pattern must have the coordinate format, as an array lists nothing but values")
    if (field, symmetry) == ("unsigned-integer", "skew-symmetric"):
        raise Fault("a matrix of unsigned integers cannot be skew-symmetric")
    return words[2:]


def _parse_sizes(line: bytes, format: str) -> list[int]:
    count, meaning = (3, "rows, columns and entries") if format == "coordinate" else (2, "rows and columns")
    found = [_SIZE.fullmatch(word) for word in line.partition(b"%")[0].split(None, count)]
    sizes = [int(size[1]) for size in found if size]
    if not len(found) == len(sizes) == count or max(sizes) > sys.maxsize:
        raise Fault(f"expected the counts of {meaning}, as whole numbers below 2**63, not {quoted(line)}")
    return sizes
