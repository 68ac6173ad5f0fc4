"""What a single cell holds: a number, a date, a missing value, a unit or a word."""

import re
from collections.abc import Sequence
from itertools import pairwise

# In every language a code is capitals and a closing mark, but for the translations of "#N/A".
# A row of hashes is a number too wide for its cell.
SPREADSHEET_ERROR = re.compile(
    r"#(?:[¡¿]?[A-ZÀ-ÞĀ-žΑ-ΩА-Я][A-ZÀ-ÞĀ-žΆ-ΩА-Я_/.0]{1,20}+[!?]|[A-ZΔН]/[A-ZΥД]"
    r"|NV|NB|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|GETTING_DATA|#{3,}+)"
)
DASHES = frozenset({"-", "--", "---", "–", "—"})
# Case matters: "Na" is sodium.
MISSING_MARKERS = frozenset(
    {"", "?", ".", "..", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "\\N"}
    | {"NaN", "nan", "NAN", "-nan", "-NaN", "NULL", "null", "Null", "None"}
    | DASHES
)

_SPACERS = " \u00a0\u2009\u202f'’"


def _number_pattern(decimal: str, thousands: str) -> str:
    mark = re.escape(decimal)
    # One kind of separator throughout, or "1 749,042" would be a million.
    groups = rf"(?:[{thousands}]\d{{3}})++|(?:[{_SPACERS}]\d{{3}})++"
    grouped = rf"[1-9]\d{{0,2}}(?:{groups})(?:{mark}\d++)?"
    # "5." and ".5" are numbers, but a comma with a digit on only one side is a delimiter.
    digits = r"\d++(?:\.\d*+)?|\.\d++" if decimal == "." else r"\d++(?:,\d++)?"
    # Fortran writes the exponent with a D. It needs a sign or a point, or "1d5" would be a number.
    fortran = r"\d++\.\d*+[dD]\d++|" if decimal == "." else ""
    plain = rf"{fortran}(?:{digits})(?:[eE][-+−]?\d++|[dD][-+]\d++)?"
    return rf"[-+−–]?(?:{plain}|{grouped}|inf|Inf|INF|[iI]nfinity)"


_POINT, _COMMA = _number_pattern(".", ","), _number_pattern(",", ".")
# Both tables are keyed by the decimal mark.
NUMBER_WITH = {".": re.compile(_POINT), ",": re.compile(_COMMA)}
_SPELLING = {"−": "-", "–": "-", "d": "e", "D": "e", **dict.fromkeys(_SPACERS)}
_TO_PYTHON = {
    ".": str.maketrans({**_SPELLING, ",": None}),
    ",": str.maketrans({**_SPELLING, ".": None, ",": "."}),
}
# MULTILINE, so that one search serves a whole block of cells.
NUMBER = re.compile(rf"^(?:{_POINT}|{_COMMA})$", re.MULTILINE)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}"
    rf"|(?:\d\d?[- ])?{_MONTH}[- ](?:\d\d?,? )?\d{{2,4}}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d++)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d:?\d\d))?"
_DATE = re.compile(rf"(?:{_DAY})(?:[t ]{_TIME})?|{_TIME}", re.IGNORECASE)

_SYMBOL = r"[kMGmµμunchd]?(?:m|s|g|A|K|V|W|J|N|Pa|Hz|mol|L|l|bar|Wh|eV|Ω)|min|h|d|yr|°[CF]?|deg ?[CF]?|[CF]"
_UNIT = re.compile(
    rf"\(.*\)|\[.*\]|%|pp[mb]|dB|rad|rpm|sec|psi|ft|lb|USD|EUR|[$€£]"
    rf"|(?:1|{_SYMBOL})(?:\^?-?[23²³])?(?:[/·*](?:{_SYMBOL})(?:\^?-?[23²³])?)*+"
)
# Anything may follow a fraction. An integer takes only a unit, to spare "2024Q1" and "12 Main Street".
_DECORATED_NUMBER = re.compile(
    r"(?:[^\w#]{1,4}?|(?:[A-Z]{3}|R\$|kr) ?)??"
    r"(?:(?:\d++[., ])*\d*+[.,．]\d++(?![.,]\d).{0,20}"
    r"|\d++(?:[eE][-+]\d++)?(?:[dD]\d++|\s?[^\s\d]{1,6}+(?:(?<=[ms])[23])?)?)"
)
_FAILED_READING = re.compile(
    r"[<>≤≥][^<>]*|n\.?[dm]\.?|b?[dq]l|b?lo[dq]|err|fail(?:ed)?|missing|off|trace|tbd", re.IGNORECASE
)


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark.

    >>> [is_number(cell) for cell in ("1.5e3", "1.234,5", "31.01.2024", "1_000")]
    [True, True, False, False]
    """
    return NUMBER.fullmatch(cell) is not None


def to_float(cell: str, decimal: str) -> float:
    """Return the value of a cell that matches `NUMBER_WITH[decimal]`.

    >>> to_float("−1.234,5", ",")
    -1234.5
    """
    return float(cell.translate(_TO_PYTHON[decimal]))


def is_date(cell: str) -> bool:
    """Whether `cell` has the shape of a date or a time of day."""
    return _DATE.fullmatch(cell) is not None


def is_value(cell: str) -> bool:
    """Whether `cell` is a number or a date, and so more likely data than a label."""
    return is_number(cell) or is_date(cell)


def is_unit(cell: str) -> bool:
    """Whether `cell` is a common unit symbol, or anything in brackets."""
    return _UNIT.fullmatch(cell) is not None


def is_decorated_number(cell: str) -> bool:
    """Whether `cell` would be a number but for a unit, a currency, quotes or other symbols."""
    return _DECORATED_NUMBER.fullmatch(cell) is not None and not is_value(cell)


def is_failed_reading(cell: str) -> bool:
    """Whether `cell` is what is commonly written in place of a measurement, such as "<LOD" or "n.d."."""
    return _FAILED_READING.fullmatch(cell) is not None


def is_ordered(values: Sequence[float]) -> bool:
    """Whether `values` only rise or only fall, as the marks on an axis do."""
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def is_evenly_spaced(values: Sequence[float]) -> bool:
    """Whether three or more values advance by a constant step."""
    return len(values) > 2 and is_ordered(values) and len({f"{b - a:.6g}" for a, b in pairwise(values)}) == 1
