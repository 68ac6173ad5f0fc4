"""The numbers that choose between equally correct ways. Numba is not imported here."""

from __future__ import annotations

import numpy as np

#: The places in `TUNING`, which kernels read at run time so that tests can shrink it.
BALANCE, PIECE, LONG = range(3)

TUNING = np.zeros(3, np.int64)
#: A split is poor if it takes less than `count >> BALANCE` keys from a side that needs more work.
TUNING[BALANCE] = 4
#: The fewest elements that are worth handing to another thread.
TUNING[PIECE] = 1 << 13
#: About this many elements are sorted between looks for Ctrl-C.
TUNING[LONG] = 1 << 21

#: Lines of up to so many elements for each 64-bit lane of a vector are ranked side by side.
SHORT_VALUES_PER_LANE, SHORT_POSITIONS_PER_LANE = 2, 6
#: The same, when there are too few lines to fill the lanes.
SHORT_ALONE = 12

#: Strided lines are copied so many at a time, if they fit in so many bytes.
PANEL_LINES, PANEL_BYTES = 32, 256 << 10
#: A panel may grow to this, to use the whole of each cache line that it reads.
MOST_PANEL_BYTES = 4 << 20
#: The widest digit whose positions are sorted by counting: each of its values is a stream of writes.
COUNTED_DIGIT_BITS = 11
#: From this length on, it costs next to nothing to see whether a line has few distinct keys.
HASHED_FROM = 4096
