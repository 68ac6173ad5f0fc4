"""How incomplete factors are stored, and the words that Python and the kernels exchange.

The factors are L D U, where L and U have unit diagonals that are not stored. An elimination writes columns:
column `j` has U's entries in `starts[j]:splits[j]`, and L's in `splits[j]:starts[j + 1]`.

Substitution reads each triangle by rows, as a list of steps. A step `s >= 0` is `LANES` rows of `s` entries,
interleaved, none of which needs another. A step `s < 0` is one row of `~s` entries, after the zeros that make
all but its last entry fill whole vectors.
"""

LANES = 4

#: An elimination's `report`.
LOWER_ENTRIES, UPPER_ENTRIES, REPAIRED, BAD_COLUMN, REPORT_WORDS = range(5)

FINISHED, OUT_OF_ROOM, BAD_PIVOT, OVERFLOWED = range(4)
