"""The keyword options of `read_table`, checked once."""

import operator
from collections.abc import Container, Iterable
from dataclasses import dataclass

from numr.io.cells import MISSING_MARKERS


@dataclass(frozen=True)
class Options:
    """What the caller has settled. None leaves a choice to the reader."""

    delimiter: str | None
    decimal: str | None
    header: bool | None
    comment: str | None
    missing: frozenset[str]
    text_columns: frozenset[int]
    skipped_lines: Container[int]
    skip_footer: int | None
    pad_rows: bool
    encoding: str | None


def check_options(
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    comment: str | None = "#",
    missing: str | Iterable[str] = (),
    text_columns: Iterable[int] = (),
    skip_lines: int | Iterable[int] = 0,
    skip_footer: int | None = None,
    pad_rows: bool = False,
    encoding: str | None = None,
) -> Options:
    """Return the options in the form that the parser uses, or raise for one that makes no sense."""
    if delimiter is not None and not _is_delimiter(delimiter):
        raise ValueError(
            f"read_table: delimiter must be one character that cannot be part of a number or a quote, "
            f"not {delimiter!r}. Pass ' ' for any run of spaces and tabs."
        )
    if decimal not in (None, ".", ","):
        raise ValueError(f"read_table: decimal must be '.' or ',', not {decimal!r}.")
    if header is not None and not isinstance(header, bool):
        raise TypeError(
            f"read_table: header must be True, False or None, not {header!r}. "
            "Use skip_lines= to pass over the lines above it."
        )
    if comment is not None and (not isinstance(comment, str) or not comment.strip() or comment == delimiter):
        raise ValueError(
            f"read_table: comment must be None or a visible mark other than the delimiter, not {comment!r}."
        )
    if not isinstance(text_columns, Iterable):
        raise TypeError(f"read_table: text_columns must be a list of positions, not {text_columns!r}.")
    return Options(
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        comment=comment,
        missing=MISSING_MARKERS | _markers(missing),
        text_columns=frozenset(_at_least(0, position, "text_columns") for position in text_columns),
        skipped_lines=_line_numbers(skip_lines),
        skip_footer=None if skip_footer is None else _at_least(0, skip_footer, "skip_footer"),
        pad_rows=pad_rows,
        encoding=encoding,
    )


def _is_delimiter(mark: object) -> bool:
    return isinstance(mark, str) and len(mark) == 1 and not mark.isalnum() and mark not in '"\r\n.+-'


def _markers(missing: str | Iterable[str]) -> frozenset[str]:
    markers = list(missing) if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    for marker in markers:
        if not isinstance(marker, str):
            raise TypeError(
                f"read_table: missing takes strings, spelled as in the file. Pass '{marker}', not {marker!r}."
            )
    return frozenset(marker.strip() for marker in markers)


def _line_numbers(skip_lines: int | Iterable[int]) -> Container[int]:
    if isinstance(skip_lines, Iterable):
        return frozenset(_at_least(1, line, "skip_lines") for line in skip_lines)
    return range(1, _at_least(0, skip_lines, "skip_lines") + 1)


def _at_least(lowest: int, value: int, option: str) -> int:
    try:
        integer = operator.index(value)
    except TypeError:
        raise TypeError(f"read_table: {option} takes integers, not {value!r}.") from None
    if integer < lowest:
        raise ValueError(f"read_table: {option} counts from {lowest}, but got {integer}.")
    return integer
