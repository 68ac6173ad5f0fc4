"""From a file's bytes to its lines of text."""

import codecs
import re

from numr.io.errors import TableError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x93NUMPY": "a NumPy .npy file. Load it with numr.load",
    b"\x89HDF": "an HDF5 file. Export the table as CSV",
    b"%PDF-": "a PDF document. Export the table as CSV",
}
_SAMPLE_BYTES = 4096
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19]")
# Text holds a stray control character at most; about one random byte in twelve is one.
_BINARY_SHARE = 0.04


def decode_lines(data: bytes, encoding: str | None) -> tuple[list[str], bool]:
    """Return the lines of a file, and whether its encoding had to be guessed.

    >>> decode_lines("a\\r\\nb".encode("utf-16"), None)
    (['a', 'b'], False)
    """
    for signature, description in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise TableError(f"this is not a text table: it is {description}.")
    known = encoding or _evident_encoding(data)
    try:
        text, guessed = data.decode(known or "utf-8"), False
    except UnicodeDecodeError as error:
        if known:
            line = len(_split_lines(error.object[: error.start].decode(known, "replace")))
            raise TableError(
                f"the text is not valid {known} ({error.reason}). Pass the right encoding=.", line
            ) from None
        # Digits are the same in every 8-bit encoding, so a wrong guess can spoil only names.
        text, guessed = data.decode("cp1252", "replace"), True
    if len(_CONTROL_CHARACTER.findall(text[:_SAMPLE_BYTES])) > 3 + _BINARY_SHARE * len(text[:_SAMPLE_BYTES]):
        raise TableError("this is binary data, not a text table. If it is text, pass its encoding=.")
    # DOS programs end a file with Ctrl-Z, and loggers pad one with NUL.
    return _split_lines(text.lstrip("\ufeff").rstrip("\x1a\x00")), guessed


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows itself by the zero in every other byte of digits and delimiters.
    even, odd = data[0:_SAMPLE_BYTES:2], data[1:_SAMPLE_BYTES:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if 2 * high.count(0) > len(high) and 10 * low.count(0) < len(low):
            return encoding
    return None


def _split_lines(text: str) -> list[str]:
    # str.splitlines would also break at form feeds and U+2028, which editors do not count as lines.
    # CR CR LF is what Python's csv module writes on Windows when newline="" is forgotten.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
