"""Saying what is wrong with the lines of entries, once the kernel has refused them."""

from __future__ import annotations

import itertools
import re

import numpy as np

from numr.cpu.text.launch import ParsedLines
from numr.cpu.text.layout import PADDING
from numr.io.market.header import FIELDS, Header, quoted
from numr.io.market.source import LINE, Fault, Lines

_WORD = re.compile(rb"[^ \t]+")
_WHOLE = re.compile(rb"[+-]?[0-9]+")
_VALUES: tuple[list[str], ...] = ([], ["a value"], ["a real part", "an imaginary part"])


def surplus(lines: Lines, header: Header, wanted: int) -> Fault:
    """Return the fault of the entry after the `wanted` that were still to come."""
    numbered = enumerate(LINE.finditer(lines.text.data[: lines.length]), lines.number)
    filled = ((number, found[1]) for number, found in numbered if _words(found[1], 1))
    number, line = next(itertools.islice(filled, wanted, None))
    return Fault(f"the header promises {header.listed:,} entries, but {quoted(line)} follows them", number)


def malformed(lines: Lines, header: Header, position: int, number: int) -> Fault:
    line = next(LINE.finditer(lines.text.data[position : lines.length]))[1]
    axes = [("row", header.rows), ("column", header.columns)] if header.is_sparse else []
    roles = [f"a {axis}" for axis, _ in axes] + _VALUES[FIELDS[header.field][1]]
    words = _words(line, len(roles) + 1)
    if len(words) != len(roles):
        expected = " and ".join(filter(None, [", ".join(roles[:-1]), roles[-1]]))
        return Fault(f"expected {expected}, separated by spaces, not {quoted(line)}", number)
    for word, (axis, size) in zip(words, axes, strict=False):
        if not _WHOLE.fullmatch(word):
            return Fault(f"the {axis} {quoted(word)} is not written as an integer", number)
        if not _parses(word + b" 1", (size, 1), "pattern"):
            return Fault(f"the {axis} {quoted(word)} is outside the matrix's 1 to {size}", number)
    dtype = FIELDS[header.field][0]
    word = next((x for x in words[len(axes) :] if dtype.kind in "iu" or not _parses(x, None, "real")), line)
    if dtype.kind in "fc":
        return Fault(f"{quoted(word)} is not a number{'; write a decimal point' * (b',' in word)}", number)
    flaw = f"does not fit {dtype}" if _WHOLE.fullmatch(word) else "is not written as an integer"
    return Fault(f"{quoted(word)} {flaw}, and the header's field is {header.field}", number)


def _words(line: bytes, most: int) -> list[bytes]:
    return [found[0] for found in itertools.islice(_WORD.finditer(line.partition(b"%")[0]), most)]


def _parses(line: bytes, shape: tuple[int, int] | None, field: str) -> bool:
    text = np.frombuffer(line + b"\n" + bytes(PADDING), np.uint8)
    dtype, parts = FIELDS[field]
    return ParsedLines(text, len(line) + 1, shape, parts, dtype).bad_line is None
