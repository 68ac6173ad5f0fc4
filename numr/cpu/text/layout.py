"""What the kernels for lines of entries share with their callers. Numba is not imported here."""

#: The bytes after a text that a parser may read, and a printer may overwrite.
PADDING = 128
#: The most bytes that a number and the space after it are printed in, as "-2.2250738585072014e-308 " is.
NUMBER_BYTES = 25

#: How a value's words are read: as float64, int64 or uint64.
REAL, SIGNED, UNSIGNED = range(3)

#: What is reported of each piece of a text: where its entries start in the table and how many there are,
#: how many lines it has, and where the first starts that is no entry, or -1.
FIRST_SLOT, ENTRIES, LINES, BAD_LINE = range(4)
REPORT_WORDS = 4
